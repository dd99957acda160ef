//! `wade completion`.

#[derive(clap::Args)]
pub struct Completion {}

impl Completion {
    pub fn run(self) -> crate::error::Result<std::process::ExitCode> {
        Err(crate::error::Error::usage("this command is not built yet"))
    }
}
