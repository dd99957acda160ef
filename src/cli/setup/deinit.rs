//! `wade deinit`.

use clap::Args;

use crate::cli::ask;
use crate::cli::output;
use crate::error::{Error, Result};
use crate::setup::{self, remove};

#[derive(Args)]
pub struct Deinit {
    /// Do not ask
    #[arg(short, long)]
    force: bool,
}

impl Deinit {
    pub fn run(self) -> Result<()> {
        let (repo, config) = setup::locate()?;
        let removals = remove::everything(&repo, config.as_deref());
        let names: Vec<_> = removals.iter().map(|it| it.describe(&repo.main.root)).collect();
        if removals.is_empty() {
            output::data("wade has nothing to remove here.");
            return Ok(());
        }
        if !self.force && !ask::confirm(&format!("Remove {}?", names.join(", ")), false)? {
            return Err(Error::failed("nothing was removed")
                .hint(format!("this would remove {}", names.join(", ")))
                .next("wade deinit --force"));
        }
        for (removal, name) in removals.iter().zip(names) {
            removal.apply()?;
            output::data(format!("Removed {name}."));
        }
        output::data("Tasks, knowledge, worktrees and journals are kept.");
        Ok(())
    }
}
