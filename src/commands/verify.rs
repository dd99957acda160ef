//! `wade verify`.

#[derive(clap::Args)]
pub struct Verify {}

impl Verify {
    pub fn run(self) -> crate::error::Result<std::process::ExitCode> {
        Err(crate::error::Error::usage("this command is not built yet"))
    }
}
