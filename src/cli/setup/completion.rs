//! `wade completion`.

use clap::{Args, Command};

use crate::cli::output;
use crate::error::Result;
use crate::setup::shell::Shell;

#[derive(Args)]
pub struct Completion {
    /// The shell [default: from $SHELL]
    shell: Option<Shell>,
    /// Have the shell's profile load the script, instead of printing it
    #[arg(long)]
    install: bool,
}

impl Completion {
    pub fn run(self, wade: Command) -> Result<()> {
        if self.install {
            install(self.shell)?
        } else {
            show(self.shell, wade)
        }
        Ok(())
    }
}

pub fn show(shell: Option<Shell>, mut wade: Command) {
    let (generator, start) = match shell.unwrap_or_else(Shell::current) {
        Shell::Bash => (clap_complete::Shell::Bash, ""),
        Shell::Fish => (clap_complete::Shell::Fish, ""),
        // The script ends by calling `compdef`, which a plain zsh has not loaded.
        Shell::Zsh => (
            clap_complete::Shell::Zsh,
            "#compdef wade\n(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }\n",
        ),
    };
    let mut script = Vec::from(start);
    clap_complete::generate(generator, &mut wade, "wade", &mut script);
    output::bytes(&script);
}

pub fn install(shell: Option<Shell>) -> Result<()> {
    let shell = shell.unwrap_or_else(Shell::current);
    shell.load(&format!("wade completion {shell}"))?;
    output::data(format!("{} loads completion in each new shell.", shell.profile().display()));
    Ok(())
}
