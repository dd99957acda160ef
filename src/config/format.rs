//! The two formats of a config file.

use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Toml,
    /// wade-cli's format, in which an unknown key or value is only a warning.
    Yaml,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        if path.extension().is_some_and(|it| it == "toml") { Self::Toml } else { Self::Yaml }
    }
}
