//! `wade update`.

#[derive(clap::Args)]
pub struct Update {}

impl Update {
    pub fn run(self) -> crate::error::Result<std::process::ExitCode> {
        Err(crate::error::Error::usage("this command is not built yet"))
    }
}
