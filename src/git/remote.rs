//! The remote that tasks are fetched from and pushed to.

use wade_graph::CancellationToken;

use super::cli::Wait;
use super::{CommitId, Git, Repo, Settings, TreeId, cli};
use crate::error::{Cause, Error, Result};
use crate::{runtime, text};

#[derive(Clone, Debug)]
pub struct Remote {
    pub name: String,
    has_push_hook: bool,
    skips_hook: bool,
}

/// One commit to put on one ref of the remote.
#[derive(Clone, Debug)]
pub struct Push {
    pub commit: CommitId,
    pub branch: String,
    /// Where the branch must still stand, and what is then replaced. Without it the push is a plain
    /// fast-forward, which would bring back commits that someone has just taken off.
    pub replacing: Option<CommitId>,
}

impl Remote {
    /// `origin`, else the one that git would push to, else the first.
    pub fn choose(settings: &Settings, repo: &Repo) -> Result<Option<Self>> {
        let head = repo.symbolic_target("HEAD")?.unwrap_or_default();
        let upstream =
            settings.get(&format!("branch.{}.remote", head.trim_start_matches("refs/heads/")));
        let preferred = [Some("origin"), settings.get("remote.pushdefault"), upstream];
        let remotes: Vec<_> = settings.remotes("url").collect();
        let chosen = preferred
            .into_iter()
            .flatten()
            .find_map(|wanted| remotes.iter().find(|(name, _)| *name == wanted));
        let has_push_hook = repo.main.root.join(settings.hooks_dir(repo)).join("pre-push").exists();
        Ok(chosen.or(remotes.first()).map(|&(name, _)| Self {
            name: name.into(),
            has_push_hook,
            skips_hook: false,
        }))
    }

    /// The same, for a push that the pre-push hook has judged already.
    pub fn without_hook(&self) -> Self {
        Self { has_push_hook: false, skips_hook: true, ..self.clone() }
    }

    /// The start of its remote-tracking refs.
    pub fn refs(&self) -> String {
        format!("refs/remotes/{}/", self.name)
    }

    /// Where `branch` stood at the last fetch or push.
    pub fn tip(&self, repo: &Repo, branch: &str) -> Result<Option<CommitId>> {
        repo.resolve(&format!("{}{branch}", self.refs()))
    }

    /// The default branch, as this clone remembers it.
    pub fn known_head(&self, repo: &Repo) -> Result<Option<String>> {
        let target = repo.symbolic_target(&format!("{}HEAD", self.refs()))?;
        Ok(target.and_then(|target| target.strip_prefix(&self.refs()).map(str::to_owned)))
    }

    /// Asks the remote for its default branch, and remembers the answer as `git clone` does.
    pub async fn ask_head(&self, git: &Git) -> Result<Option<String>> {
        let listing = git
            .command(["ls-remote", "--symref", "--", &self.name, "HEAD"])
            .waiting_for(Wait::Remote)
            .text()
            .await?;
        let branch = listing
            .lines()
            .find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"));
        if let Some(branch) = branch {
            git.command([
                "symbolic-ref",
                &format!("{}HEAD", self.refs()),
                &format!("{}{branch}", self.refs()),
            ])
            .run()
            .await?;
        }
        Ok(branch.map(str::to_owned))
    }

    /// Brings the remote-tracking refs of the branches that start with one of `starts` up to date.
    ///
    /// Patterns, unlike exact names, may match nothing, and let deleted branches be pruned.
    pub async fn fetch(&self, git: &Git, starts: &[String]) -> Result<()> {
        let refspecs =
            starts.iter().map(|start| format!("+refs/heads/{start}*:{}{start}*", self.refs()));
        git.fetch(&self.name, &[], refspecs).run().await
    }

    /// Fetches one commit, which no branch need have any more.
    pub async fn fetch_commit(&self, git: &Git, commit: CommitId) -> Result<()> {
        let wanted = [commit.to_string()].into_iter();
        git.fetch(&self.name, &[], wanted).run().await
    }

    /// Deletes a branch, unless it has moved on from `tip`.
    pub async fn delete(&self, git: &Git, branch: &str, tip: CommitId) -> Result<()> {
        let lease = format!("--force-with-lease=refs/heads/{branch}:{tip}");
        let refspec = format!(":refs/heads/{branch}");
        self.pushing(git).args(["--quiet", &lease, "--", &self.name, &refspec]).run().await
    }

    pub async fn push(&self, git: &Git, push: &Push) -> Result<()> {
        self.push_all(git, std::slice::from_ref(push)).await?.remove(0)
    }

    /// Sends all of `pushes` in one connection, and gives each its own result.
    pub async fn push_all(&self, git: &Git, pushes: &[Push]) -> Result<Vec<Result<()>>> {
        let refspec = |push: &Push| format!("{}:refs/heads/{}", push.commit, push.branch);
        let leases = pushes.iter().filter_map(|push| {
            Some(format!("--force-with-lease=refs/heads/{}:{}", push.branch, push.replacing?))
        });
        let command = self.pushing(git).args(["--porcelain", "--progress"]).args(leases);
        let output =
            command.args(["--", &self.name]).args(pushes.iter().map(refspec)).output().await?;

        let report = String::from_utf8_lossy(&output.stdout);
        let result = |push: &Push| {
            let line =
                report.lines().find_map(|line| line.split_once(&format!("\t{}\t", refspec(push))));
            match line {
                Some(("!", why)) => Err(self.refusal(push, why, &output.stderr)),
                Some(_) => Ok(()),
                None => Err(cli::failure("push", &output)),
            }
        };
        Ok(pushes.iter().map(result).collect())
    }

    fn refusal(&self, push: &Push, why: &str, said: &[u8]) -> Error {
        let Push { branch, .. } = push;
        let error = Error::failed(format!("`{}` refused the push of `{branch}`: {why}", self.name))
            .detail(text::last_lines(&cli::words(said), 12));
        if !why.contains("declined") {
            return error;
        }
        error.cause(Cause::Protected).hint(format!(
            "the remote's rules forbid it. Meet them, or get the right to push to `{branch}`; \
             where only pull requests may land, set `[forge]`"
        ))
    }

    fn pushing<'a>(&self, git: &'a Git) -> cli::GitCommand<'a> {
        let wait = if self.has_push_hook { Wait::Hook } else { Wait::Remote };
        let hook = if self.skips_hook { "--no-verify" } else { "--verify" };
        git.command(["push", "--no-follow-tags", hook]).waiting_for(wait)
    }
}

impl Repo {
    /// The main branch, as far as it can be told without asking the remote.
    pub fn known_main(&self, remote: Option<&Remote>) -> Result<String> {
        let learnt = remote.map_or(Ok(None), |remote| remote.known_head(self))?;
        learnt.map_or_else(|| self.usual_main(), Ok)
    }

    /// The tip of the main branch, without a process to ask: a remote's, or else the local one.
    pub fn main_as_last_seen(&self, configured: Option<&str>) -> Result<Option<CommitId>> {
        let remotes = self.inner.remotes()?;
        let names: Vec<_> = remotes.iter().flatten().collect();
        let name = names.iter().find(|name| **name == "origin").or(names.first());
        let remote =
            name.map(|&name| Remote { name: name.into(), has_push_hook: false, skips_hook: false });
        let main =
            configured.map_or_else(|| self.known_main(remote.as_ref()), |it| Ok(it.into()))?;
        let pushed = remote.map_or(Ok(None), |remote| remote.tip(self, &main))?;
        Ok(pushed.or(self.branch(&main)?))
    }

    /// Has git fetch a tree that a clone made with `--filter=tree:0` lacks.
    ///
    /// Trees are read by code that cannot yield, so this waits on a runtime of its own, which the
    /// time limit and Ctrl-C can end.
    pub(super) fn fetch_tree(&self, tree: TreeId) -> Result<()> {
        let git = self.git();
        let fetch = async move |cancel: &CancellationToken| {
            let git = git.cancelled_by(cancel);
            git.command(["cat-file", "-e", &tree.to_string()]).waiting_for(Wait::Remote).run().await
        };
        std::thread::spawn(|| runtime::block_on(fetch)).join().expect("a fetch does not panic")
    }
}

impl Git {
    /// A fetch of exactly these refspecs, pruned, with no tags and no housekeeping.
    pub fn fetch(
        &self,
        remote: &str,
        options: &[&str],
        refspecs: impl Iterator<Item = String>,
    ) -> cli::GitCommand<'_> {
        let always = [
            "--progress",
            "--prune",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-gc",
            "--no-recurse-submodules",
            "--refmap=",
        ];
        self.command(["-c", "fetch.pruneTags=false", "fetch"])
            .args(always)
            .args(options)
            .args(["--", remote])
            .args(refspecs)
            .waiting_for(Wait::Remote)
    }
}
