//! `wade doctor`.

#[derive(clap::Args)]
pub struct Doctor {}

impl Doctor {
    pub fn run(self) -> crate::error::Result<std::process::ExitCode> {
        Err(crate::error::Error::usage("this command is not built yet"))
    }
}
