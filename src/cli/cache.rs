//! `wade cache`.

use std::time::Duration;

use clap::{Args, Subcommand};
use wade_cache::Freed;
use wade_graph::CancellationToken;

use crate::cli::output;
use crate::error::{Context, Error, Result};
use crate::git::Remote;
use crate::journal::Journal;
use crate::project::{self, OUTPUT_BYTES, Project};
use crate::runtime;
use crate::sharing::{self, Exchange, Outgoing};
use crate::text;
use crate::workspace::{Limits, free_all};

#[derive(Subcommand)]
pub enum Cache {
    /// Print the public signing key, making the pair if need be
    Key,
    /// Share this key's receipts and journals through a git remote
    Push(Peer),
    /// Fetch the receipts and journals of the trusted keys
    Pull(Peer),
    /// Check every receipt, blob and journal
    Verify,
    /// Delete what is damaged or has not been used lately, old logs, and the clean checkouts
    Gc {
        /// Keep what was used within this many days
        #[arg(long, value_name = "DAYS", default_value_t = 30)]
        keep_days: u32,
    },
    /// Delete every receipt. Journals stay, so no implementer runs again
    Clear,
}

#[derive(Args)]
pub struct Peer {
    /// The git remote [default: `cache.remote`, or the one that branches go to]
    remote: Option<String>,
}

impl Peer {
    async fn name(self, project: &Project) -> Result<String> {
        if let Some(named) = self.remote.or(project.config.cache.remote.clone()) {
            return Ok(named);
        }
        let usual = Remote::choose(&project.repo.settings().await?, &project.repo)?;
        Ok(usual.ok_or_else(|| Error::usage("there is no remote to share receipts through"))?.name)
    }

    async fn pull(self, cancel: &CancellationToken) -> Result<()> {
        let project = Project::open()?;
        let remote = self.name(&project).await?;
        let keys = project.keyring()?.trusted();
        let exchange = Exchange::new(&project.repo, &project.state, &remote, cancel);
        exchange.pull_with_work(&project).await?.iter().for_each(|warning| output::warn(warning));
        let keys = text::count(keys.len(), "trusted key");
        output::data(format!("Pulled from `{remote}` what {keys} signed."));
        Ok(())
    }

    async fn push(self, cancel: &CancellationToken) -> Result<()> {
        let project = Project::open()?;
        let remote = self.name(&project).await?;
        let keys = project.keyring()?.trusted();
        let exchange = Exchange::new(&project.repo, &project.state, &remote, cancel);
        let warnings = match exchange.pull_with_work(&project).await {
            // What cannot be fetched of the others' must not keep this key's from being sent.
            Err(error) if !cancel.is_cancelled() => {
                exchange.pull(&keys[..1]).await?;
                vec![sharing::unreachable_cache("pulled", &error).message]
            }
            pulled => pulled?,
        };
        warnings.iter().for_each(|warning| output::warn(warning));
        let files = exchange.push(&project, &Outgoing::all(&project)?).await?;
        output::data(format!("Pushed {} to `{remote}`.", text::count(files, "new file")));
        Ok(())
    }
}

impl Cache {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Key => output::data(project::signing_key()?.public().to_string()),
            Self::Push(peer) => runtime::block_on(async |cancel| peer.push(cancel).await)?,
            Self::Pull(peer) => runtime::block_on(async |cancel| peer.pull(cancel).await)?,
            Self::Verify => verify(&*Project::open()?)?,
            Self::Gc { keep_days } => {
                let project = Project::open()?;
                let keep = Duration::from_secs(u64::from(keep_days) * 24 * 3600);
                let store =
                    project.store.gc(project.keyring()?, keep).could_not("collect garbage")?;
                let logs = project.state.prune_logs(keep)?;
                let outputs =
                    project.outputs().trim(keep, OUTPUT_BYTES).could_not("trim the outputs")?;
                let limits = Limits::new(&project);
                let checkouts = runtime::block_on(async |cancel| free_all(&limits, cancel).await)?;
                report(&[store, logs, outputs, checkouts, project.state.prune_landed(keep)?]);
            }
            Self::Clear => {
                let project = Project::open()?;
                runtime::block_on(async |_| Exchange::forget(&project.repo).await)?;
                let outputs = project.outputs().trim(Duration::ZERO, 0);
                report(&[
                    project.store.clear().could_not("clear the cache")?,
                    outputs.could_not("clear the outputs")?,
                ]);
            }
        }
        Ok(())
    }
}

fn report(parts: &[Freed]) {
    let files = text::count(parts.iter().map(|it| it.files).sum(), "file");
    let bytes = indicatif::HumanBytes(parts.iter().map(|it| it.bytes).sum());
    output::data(format!("Deleted {files}, {bytes}."));
}

fn verify(project: &Project) -> Result<()> {
    let audit = project.store.verify(project.keyring()?).could_not("read the cache")?;
    let tasks = project.state.task_ids();
    let journals = tasks
        .iter()
        .filter_map(|id| Journal::load(project, id, false).err())
        .map(|error| error.message);
    let faults: Vec<_> = audit
        .faults
        .iter()
        .map(|(path, why)| format!("{}: {why}", path.display()))
        .chain(journals)
        .collect();
    faults.iter().for_each(output::data);
    let counts = [(audit.receipts, "receipt"), (audit.blobs, "blob"), (tasks.len(), "journal")]
        .map(|(number, noun)| text::count(number, noun));
    output::data(format!("Checked {}.", counts.join(", ")));
    if faults.is_empty() {
        return Ok(());
    }
    Err(Error::failed(format!("{} cannot be used", text::count(faults.len(), "file")))
        .hint("a bad receipt is only a miss")
        .next("wade cache gc"))
}
