//! `wade hook`.

#[derive(clap::Args)]
pub struct Hook {}

impl Hook {
    pub fn run(self) -> crate::error::Result<std::process::ExitCode> {
        Err(crate::error::Error::usage("this command is not built yet"))
    }
}
