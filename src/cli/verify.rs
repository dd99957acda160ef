//! `wade verify`.

use clap::Args;

use crate::cli::output::format::literal;
use crate::cli::output::{self, Table};
use crate::error::{Error, Result};
use crate::files;
use crate::git::Repo;
use crate::runtime;
use crate::sharing::verify::verify;

#[derive(Args)]
pub struct Verify {
    /// The commit
    #[arg(value_name = "REV", default_value = "HEAD")]
    revision: String,
    /// Whose wade.toml holds the policy and the trusted keys [default: the remote's main branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
}

impl Verify {
    pub fn run(self) -> Result<()> {
        let repo = Repo::discover(&files::current_dir()?).map_err(Error::into_failure)?;
        let warn = output::warn;
        let verified = runtime::block_on(async |cancel| {
            verify(&repo, &self.revision, self.base.as_deref(), cancel, warn).await
        })
        .map_err(Error::into_failure)?;
        let mut table = Table::new(&["STEP", "SIGNED BY"]);
        for (step, signer) in verified.steps {
            table.row([
                literal(&step),
                signer.map_or("(the gate vouches for it)".into(), |key| key.to_string()),
            ]);
        }
        output::data(format!(
            "Commit {} passed the gate under the policy of `{}`.\n\n{}",
            verified.commit,
            literal(&verified.base),
            table.render(None)
        ));
        Ok(())
    }
}
