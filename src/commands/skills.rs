//! `wade skills`.

#[derive(clap::Args)]
pub struct Skills {}

impl Skills {
    pub fn run(self) -> crate::error::Result<std::process::ExitCode> {
        Err(crate::error::Error::usage("this command is not built yet"))
    }
}
