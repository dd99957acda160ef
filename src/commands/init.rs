//! `wade init`.

#[derive(clap::Args)]
pub struct Init {}

impl Init {
    pub fn run(self) -> crate::error::Result<std::process::ExitCode> {
        Err(crate::error::Error::usage("this command is not built yet"))
    }
}
