//! `wade knowledge`.

#[derive(clap::Args)]
pub struct Knowledge {}

impl Knowledge {
    pub fn run(self) -> crate::error::Result<std::process::ExitCode> {
        Err(crate::error::Error::usage("this command is not built yet"))
    }
}
