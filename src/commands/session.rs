//! `wade session`.

#[derive(clap::Args)]
pub struct Session {}

impl Session {
    pub fn run(self) -> crate::error::Result<std::process::ExitCode> {
        Err(crate::error::Error::usage("this command is not built yet"))
    }
}
