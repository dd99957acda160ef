//! `wade deinit`.

#[derive(clap::Args)]
pub struct Deinit {}

impl Deinit {
    pub fn run(self) -> crate::error::Result<std::process::ExitCode> {
        Err(crate::error::Error::usage("this command is not built yet"))
    }
}
