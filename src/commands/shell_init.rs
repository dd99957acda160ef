//! `wade shell-init`.

#[derive(clap::Args)]
pub struct ShellInit {}

impl ShellInit {
    pub fn run(self) -> crate::error::Result<std::process::ExitCode> {
        Err(crate::error::Error::usage("this command is not built yet"))
    }
}
