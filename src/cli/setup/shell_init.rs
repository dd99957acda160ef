//! `wade shell-init`.

use clap::Args;

use crate::cli::output;
use crate::setup::shell::Shell;

#[derive(Args)]
pub struct ShellInit {
    /// The shell [default: from $SHELL]
    #[arg(long)]
    shell: Option<Shell>,
}

impl ShellInit {
    pub fn run(self) {
        output::data(self.shell.unwrap_or_else(Shell::current).function());
    }
}
