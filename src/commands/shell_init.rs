//! `wade shell-init`.

use std::process::ExitCode;

use clap::Args;

use crate::error::Result;
use crate::output;
use crate::setup::shell::Shell;

#[derive(Args)]
pub struct ShellInit {
    /// The shell [default: from $SHELL]
    #[arg(long)]
    shell: Option<Shell>,
}

impl ShellInit {
    pub fn run(self) -> Result<ExitCode> {
        output::data(self.shell.unwrap_or_else(Shell::current).function());
        Ok(ExitCode::SUCCESS)
    }
}
