//! How the config and the command line name a skill.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use crate::files::is_inside;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SkillRef {
    BuiltIn(String),
    Project(String),
    /// A directory, from the root of the repository.
    Path(PathBuf),
}

impl FromStr for SkillRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':').filter(|(_, rest)| !rest.is_empty()) {
            Some(("builtin", name)) => Ok(Self::BuiltIn(name.into())),
            Some(("project", name)) => Ok(Self::Project(name.into())),
            Some(("path", path)) => {
                let parts = Path::new(path).components();
                let path: PathBuf = parts.filter(|part| *part != Component::CurDir).collect();
                if is_inside(&path) && path.file_name().is_some() {
                    return Ok(Self::Path(path));
                }
                Err(format!("`{text}` must name a directory inside the project"))
            }
            _ => Err(format!(
                "`{text}` names no skill; write `builtin:NAME`, `project:NAME` or `path:DIRECTORY`"
            )),
        }
    }
}

impl fmt::Display for SkillRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn(name) => write!(f, "builtin:{name}"),
            Self::Project(name) => write!(f, "project:{name}"),
            Self::Path(path) => write!(f, "path:{}", path.display()),
        }
    }
}
