//! `wade check-config`.

use std::process::ExitCode;

use clap::Args;

use crate::cli::output;
use crate::cli::output::format::literal;
use crate::config::{self, Config};
use crate::error::Result;
use crate::files::TextFile;
use crate::git::Repo;
use crate::skills::Library;
use crate::{agents, files};

/// The exit status for a config or skills that cannot be used.
pub const INVALID: u8 = 3;

#[derive(Args)]
pub struct CheckConfig {
    /// Print the JSON Schema of wade.toml instead
    #[arg(long)]
    schema: bool,
}

impl CheckConfig {
    pub fn run(self) -> Result<ExitCode> {
        if self.schema {
            output::json(&Config::schema());
            return Ok(ExitCode::SUCCESS);
        }
        // The checkout here and not the main one, so that a branch can check its own change.
        let start = files::current_dir()?;
        let repo = Repo::discover(&start).ok();
        let Some(path) = config::find(&start).or_else(|| config::find(&repo.as_ref()?.main.root))
        else {
            output::data("CONFIG_NOT_FOUND\nhint: `wade init` writes a wade.toml");
            return Ok(ExitCode::FAILURE);
        };
        let (warnings, errors) = match TextFile::read(&path) {
            Ok(file) => {
                let text = file.unwrap_or_default().text;
                let mut found = config::check(&text, &path, &agents::built_in_names());
                let root =
                    repo.as_ref().map_or(path.parent().unwrap_or(&start), |it| &it.here.root);
                found
                    .errors
                    .extend(found.config.iter().flat_map(|it| Library::new(it, root).faults()));
                (found.warnings, found.errors)
            }
            Err(error) => (Vec::new(), vec![error.message]),
        };
        output::data(if errors.is_empty() { "VALID_CONFIG" } else { "INVALID_CONFIG" });
        output::data(format!("path={}", path.display()));
        print_findings(&warnings, &errors);
        Ok(if errors.is_empty() { ExitCode::SUCCESS } else { INVALID.into() })
    }
}

pub fn print_findings(warnings: &[String], errors: &[String]) {
    for (label, messages) in [("warning", warnings), ("error", errors)] {
        messages.iter().for_each(|message| output::data(format!("{label}: {}", literal(message))));
    }
}
