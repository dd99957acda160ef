//! A check of a commit in a clean checkout, which is what a gate rests on.

use std::rc::Rc;

use serde_json::json;
use wade_cache::{Digest, Manifest};

use super::command::{self, Checked, Definition, Outcome, Pass};
use super::key::Key;
use super::{flakes, outputs};
use crate::config::{Command, Profile};
use crate::engine::{Act, Claim, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::Result;
use crate::git::{CommitId, TreeId};
use crate::process::{Exit, Log};
use crate::state::{Trouble, logs};
use crate::steps::values::{Batch, Head, Verdict};
use crate::workspace::{Checkouts, Lease, Purpose, Wanted, Workspace};
use crate::{policy, text};

pub struct CleanCheck {
    pub definition: Definition,
    /// Tells it from the same check of another commit or config, in the same lane.
    pub prefix: &'static str,
    pub stake: Stake,
}

/// What follows from a failure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stake {
    /// It is trouble for a later step, and any gate of the commit is taken back.
    Gate,
    /// It says something of another commit, or of one to come, and is worked out once in a run.
    Evidence,
    /// It is expected, and so is kept like a pass.
    Trial,
    /// It is the command's error.
    Command,
}

/// A commit to check.
#[derive(Clone)]
pub struct Candidate {
    pub checkouts: Rc<Checkouts>,
    pub commit: CommitId,
    pub is_confined: bool,
    pub base: Option<String>,
    /// The worktree that is at the commit, if one is.
    pub worktree: Option<Workspace>,
}

impl Candidate {
    pub fn of(head: &Head) -> Result<Self> {
        let is_tip = head.batch.run.project.repo.branch(&head.branch)? == Some(head.commit);

        Ok(Self {
            checkouts: head.batch.checkouts.clone(),
            commit: head.commit,
            is_confined: head.workspace.as_ref().is_none_or(Workspace::is_confined),
            base: Some(head.base.name.clone()),
            worktree: if is_tip { head.workspace.clone() } else { None },
        })
    }

    /// A commit that no worktree has, in a run with nobody at hand.
    pub fn in_batch(batch: &Batch, commit: CommitId, base: &str) -> Self {
        let (config, flags) = (&batch.run.project.config, &batch.run.options.profile);
        let is_confined = Profile::confined(config, Command::Implement, flags);
        let checkouts = batch.checkouts.clone();
        Self { checkouts, commit, is_confined, base: Some(base.to_owned()), worktree: None }
    }

    /// Another commit, under the same limits.
    pub fn at(&self, commit: CommitId) -> Self {
        Self { commit, worktree: None, ..self.clone() }
    }

    pub fn wanted<'a>(&'a self, look: &'a Look, purpose: Purpose<'a>) -> Wanted<'a> {
        let Self { commit, is_confined, .. } = *self;
        let base = self.base.as_deref();
        Wanted { commit, purpose, is_confined, base, after: &[], cancel: look.cancel() }
    }
}

/// How one try ended.
enum Try {
    Passed(String),
    Failed(Trouble),
    Rewrote(Trouble, TreeId),
    /// The checkout could not be brought to where the check begins.
    Unready(Trouble),
}

impl Step for CleanCheck {
    /// With the checks that it needs.
    type In = (Candidate, Vec<Checked>);
    type Out = Checked;
    type Work = Manifest;

    fn label(&self) -> Label {
        NodeKind::Check.named(format!("{}{}", self.prefix, self.definition.name))
    }

    async fn inspect(&self, look: &Look, (candidate, needs): &Self::In) -> Result<Need<Self>> {
        // The other checks still run, so that one fix round sees every failure.
        if needs.iter().any(|need| need.verdict.stops_others()) {
            let why = "an earlier check did not pass";
            return Ok(Done::skipped(Checked::new(Verdict::Skipped)).because(why).into());
        }
        let (definition, check) = (self.definition, self.definition.check());
        let is_unknown = |need: &Checked| need.lineage.is_empty();
        let needs_checkout = check.fingerprint.is_some() && candidate.worktree.is_none();
        if look.run.options.dry_run && (needs_checkout || needs.iter().any(is_unknown)) {
            let why = "its key needs a checkout";
            return Ok(Done::planned(Checked::new(Verdict::Planned)).because(why).into());
        }
        let (tree, checkouts) = (look.repo().tree_of(candidate.commit)?, &candidate.checkouts);
        let (basis, earlier) = (checkouts.basis(tree).await?, Checked::all_before(needs));
        let fingerprint = self.fingerprint(look, candidate).await?;
        let key = Key::of(look, definition, &basis, checkouts.isolation(), &earlier, fingerprint);
        let manifest = key.await?.manifest;
        let pass = self.pass(&manifest, None);
        let planned =
            Checked { verdict: Verdict::Planned, ..Checked::passed(&earlier, pass.clone(), false) };
        let todo = Todo::new(manifest.clone(), manifest)
            .unless_receipt(move |receipt| Some(Checked::stored(&earlier, pass.clone(), receipt)))
            .reading(tree, &check.inputs)
            .assuming(planned)
            .claiming(Claim::Check);
        Ok(if self.stake == Stake::Command { todo.showing(&check.run) } else { todo }.into())
    }

    async fn act(&self, act: &mut Act, input: &Self::In, manifest: Manifest) -> Result<Done<Self>> {
        let ((candidate, needs), definition, key) = (input, self.definition, manifest.key());
        let (look, checkouts) = (Look::clone(act), &candidate.checkouts);
        let known = match self.stake {
            Stake::Evidence => checkouts.failures.borrow().get(&key).cloned(),
            Stake::Trial => flakes::last_failure(&look, key)?,
            // Only once, so that a fixer that changes nothing earns another try.
            Stake::Gate | Stake::Command => checkouts.failures.borrow_mut().remove(&key),
        };
        if let Some(trouble) = known {
            return self.failed(&look, candidate, Verdict::Failed(trouble)).await;
        }
        let earlier = Checked::all_before(needs);
        let after: Vec<_> = earlier.iter().map(|pass| pass.key).collect();
        let wanted =
            Wanted { after: &after, ..candidate.wanted(&look, Purpose::Run(definition.name)) };
        let mut lease = checkouts.lease(&wanted, &mut act.log).await?;

        let mut retries = flakes::retries(&look, definition)?;
        let verdict = loop {
            match self.try_once(&look, &mut lease, &earlier, key, &mut act.log).await? {
                Try::Passed(output) => {
                    let tree = look.repo().tree_of(candidate.commit)?;
                    let (basis, root) = (checkouts.basis(tree).await?, lease.workspace.root());
                    let outputs = outputs::keep(&look, definition, root, &basis.listing).await?;
                    let is_flaky = flakes::note_pass(&look, definition, key)?;
                    let receipt =
                        json!({"tree": tree, "clean": true, "outputs": outputs, "flaky": is_flaky});
                    let checked =
                        Checked::passed(&earlier, self.pass(&manifest, outputs), is_flaky);
                    return Ok(
                        Done::ran(checked).keeping_with(receipt, command::blobs(&look, &output))
                    );
                }
                Try::Failed(trouble) => {
                    flakes::note_failure(&look, definition, &manifest, &trouble)?;
                    if retries == 0 {
                        break Verdict::Failed(trouble);
                    }
                    retries -= 1;
                    act.log.line(format!("wade: {}, and is tried again", trouble.headline));
                    lease.clean(&wanted, &mut act.log).await?;
                }
                Try::Rewrote(trouble, tree) => break Verdict::Rewrote(trouble, tree),
                Try::Unready(trouble) => break Verdict::Failed(trouble),
            }
        };
        drop(lease);
        if let (Verdict::Failed(trouble), Stake::Evidence) = (&verdict, self.stake) {
            checkouts.failures.borrow_mut().insert(key, trouble.clone());
        }
        self.failed(&look, candidate, verdict).await
    }
}

impl CleanCheck {
    fn pass(&self, manifest: &Manifest, outputs: Option<Digest>) -> Pass {
        Pass { check: self.definition, key: manifest.key(), local_key: None, outputs }
    }

    async fn fingerprint(&self, look: &Look, candidate: &Candidate) -> Result<Option<Digest>> {
        if self.definition.check().fingerprint.is_none() {
            return Ok(None);
        }
        if let Some(worktree) = &candidate.worktree {
            return self.definition.fingerprint(worktree).await;
        }
        let wanted = candidate.wanted(look, Purpose::Run(self.definition.name));
        let mut log = logs::open(look.logs_dir(), "setup");
        let lease = candidate.checkouts.lease(&wanted, &mut log).await?;
        self.definition.fingerprint(&lease.workspace).await
    }

    async fn try_once(
        &self,
        look: &Look,
        lease: &mut Lease,
        earlier: &[Pass],
        key: Digest,
        log: &mut Log,
    ) -> Result<Try> {
        if let Some(trouble) = lease.trouble.clone() {
            return Ok(Try::Unready(trouble));
        }
        for pass in &earlier[lease.holds().len()..] {
            if let Some(bundle) = outputs::load(look, pass.outputs).await {
                let restore =
                    async |it: &Workspace| outputs::restore(pass.check, bundle, it.root()).await;
                lease.run(Some(pass.key), restore, |()| true).await?;
                continue;
            }
            match run(look, lease, pass.check, pass.key, log).await? {
                Try::Passed(_) => {}
                Try::Failed(trouble) | Try::Rewrote(trouble, _) | Try::Unready(trouble) => {
                    return Ok(Try::Failed(trouble));
                }
            }
        }
        run(look, lease, self.definition, key, log).await
    }

    async fn failed(
        &self,
        look: &Look,
        candidate: &Candidate,
        mut verdict: Verdict,
    ) -> Result<Done<Self>> {
        let (Verdict::Failed(trouble) | Verdict::Rewrote(trouble, _)) = &mut verdict else {
            unreachable!("it has failed")
        };
        if let Some(worktree) = &candidate.worktree {
            trouble.evidence += &what_the_commit_lacks(look, worktree, candidate).await?;
        }
        match self.stake {
            Stake::Command => {
                return Ok(Done::error(self.definition.error(look, trouble.clone(), " --clean")));
            }
            Stake::Gate => {
                look.project()
                    .forget(&policy::gate_manifest(self.definition.config, candidate.commit))?;
            }
            Stake::Evidence | Stake::Trial => {}
        }
        let why = trouble.headline.clone();
        Ok(Done::failed(Checked::new(verdict), why))
    }
}

async fn run(
    look: &Look,
    lease: &mut Lease,
    definition: Definition,
    key: Digest,
    log: &mut Log,
) -> Result<Try> {
    let command = async |workspace: &Workspace| definition.run(workspace, log).await;
    let (outcome, rewritten) = lease.run(Some(key), command, |it| it.trouble.is_none()).await?;
    let Outcome { exit, output, trouble } = outcome;
    let Some(tree) = rewritten else { return Ok(trouble.map_or(Try::Passed(output), Try::Failed)) };
    let changes = look.repo().changes(lease.tree, tree)?;
    let paths = text::paths(changes.iter().map(|change| &change.path));
    let rewrote = definition.trouble(&format!("changed tracked files: {paths}"), &output);
    // Many a formatter fails when it has changed something, but none deletes a file and fails.
    let is_formatter = matches!(exit, Exit::Code(_)) && changes.iter().all(|it| it.new.is_some());
    Ok(match trouble {
        Some(trouble) if !is_formatter => Try::Failed(trouble),
        trouble => Try::Rewrote(trouble.unwrap_or(rewrote), tree),
    })
}

/// Why a check may pass in the worktree and fail on its commit, as the end of a failure's evidence.
async fn what_the_commit_lacks(
    look: &Look,
    worktree: &Workspace,
    candidate: &Candidate,
) -> Result<String> {
    let (git, tree) = (worktree.git()?, look.repo().tree_of(candidate.commit)?);
    let builds = candidate.checkouts.build_directories(tree)?;
    let mut ignored = git.ignored().await.unwrap_or_default();
    ignored.retain(|path| {
        !worktree.owns(path) && !path.ends_with("__pycache__") && !builds.contains(path)
    });
    let hidden = look.project().state.unwatched(&worktree.checkout, &git).await.unwrap_or_default();
    let loose = Vec::from_iter(worktree.status().await.unwrap_or_default().paths().cloned());
    let mut words = String::new();
    for (paths, what) in [
        (loose, "uncommitted changes"),
        (ignored, "ignored files"),
        (hidden, "files whose edits git is told to overlook"),
    ] {
        if !paths.is_empty() {
            let paths = text::join(paths.iter().take(40).map(|path| path.display()), ", ");
            words += &format!(
                "\nThe check saw only the commit, and not the worktree's {what}: {paths}\n"
            );
        }
    }
    Ok(words)
}
