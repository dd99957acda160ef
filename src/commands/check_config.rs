//! `wade check-config`.

#[derive(clap::Args)]
pub struct CheckConfig {}

impl CheckConfig {
    pub fn run(self) -> crate::error::Result<std::process::ExitCode> {
        Err(crate::error::Error::usage("this command is not built yet"))
    }
}
