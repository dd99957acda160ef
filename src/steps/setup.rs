//! `setup`: the project's script for a new worktree, again whenever it or a lockfile changes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use wade_cache::{Digest, Manifest};

use super::hooks;
use super::shared::{commit, repair};
use super::values::Head;
use crate::engine::{Act, Claim, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::{Error, Result};
use crate::git::CommitId;
use crate::manifest_kind::ManifestKind;
use crate::process::{Exit, Launch, Nature};
use crate::state::{Maker, SetupRuns};
use crate::{files, text};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setup {
    /// What it changes is left to the person who works there.
    ForPerson,
    /// What it changes is left to the agent.
    ForAgent,
    /// For a lockfile that the agent or the base has changed. What it changes is committed.
    BeforeChecks,
}

impl Step for Setup {
    type In = Head;
    type Out = Head;
    type Work = (PathBuf, Manifest);

    fn label(&self) -> Label {
        NodeKind::Setup.into()
    }

    async fn inspect(&self, look: &Look, head: &Head) -> Result<Need<Self>> {
        let skipped = Done::skipped(head.clone());
        if look.run.options.safe {
            return Ok(skipped.because("`--safe` runs no setup script").into());
        }
        let Some(script) = &look.config().hooks.post_worktree_create else {
            return Ok(skipped.because("no setup script is configured").into());
        };
        let script = look.repo().main.root.join(script);
        let content = files::read(&script)?.ok_or_else(|| {
            Error::failed(format!("the setup script `{}` does not exist", script.display()))
        })?;
        let manifest = ManifestKind::Setup.manifest().with("script", Digest::of(content));
        let manifest = manifest.with("commit", head.commit);
        let todo = Todo::new(manifest.clone(), (script, manifest.clone()));
        let todo = todo.claiming(Claim::Setup).assuming(head.clone());

        let last = if head.workspace.is_some() { look.record().setup.clone() } else { None };
        Ok(match last {
            None if *self == Self::BeforeChecks => skipped.into(),
            None => todo.because("this worktree has not been set up").into(),
            Some(last) if last.get("script") != manifest.get("script") => todo.into(),
            Some(last) => match changed_lockfile(look, head, &last)? {
                Some(lockfile) => todo.because(format!("`{lockfile}` changed")).into(),
                None if *self == Self::BeforeChecks => skipped.into(),
                None => {
                    let receipt = look.project().receipt(&last)?;
                    todo.unless(Done::cached(head.clone()).saving(&receipt).keyed(last)).into()
                }
            },
        })
    }

    async fn act(&self, act: &mut Act, head: &Head, work: Self::Work) -> Result<Done<Self>> {
        let ((script, manifest), mut head) = (work, head.clone());
        act.update(|record| record.setup = None)?;
        let result = self.execute(act, &mut head, &script).await;
        if result.is_err() && *self != Self::ForPerson {
            repair::after_error(act, &head).await;
        }
        result?;
        let manifest = manifest.with("commit", head.commit);
        act.update(|record| record.setup = Some(manifest.clone()))?;
        Ok(Done::ran(head).keyed(manifest).keeping(()))
    }
}

impl Setup {
    async fn execute(self, act: &mut Act, head: &mut Head, script: &Path) -> Result<()> {
        let workspace = head.workspace().clone();
        let seconds = act.config().hooks.setup_timeout;
        let timeout = seconds.map_or(DEFAULT_TIMEOUT, |seconds| Duration::from_secs(seconds.get()));
        let (root, cancel) = (workspace.root(), act.cancel().clone());
        let start = || {
            let mut launch =
                Launch::new(script, root, Nature::Script).timeout(timeout).cancelled_by(&cancel);
            launch.command.envs(workspace.variables.clone());
            launch
        };
        let mut launch = start();
        let witness = workspace.setup_confinement()?.apply(&mut launch, true)?;

        let (before, mut generated) = (workspace.status().await?, workspace.generated_files()?);
        let stamps = generated.stamps();
        let mut runs = SetupRuns::load(&act.project().state, &workspace.checkout);
        let began = runs.begin()?;
        let exit = launch.log(&mut act.log).await;
        let exit = exit.map_err(|error| error.hint("it must be executable, with a `#!` line"))?;
        let mut after = workspace.status().await?;
        runs.note(began, &before, &after)?;
        generated.update(&stamps, &after.take_created_since(&before), Maker::Setup)?;
        workspace.write_excludes()?;
        workspace.set_clean(after.is_clean());

        let output = act.log.take_tail();
        if exit == Exit::Cancelled {
            return Err(Error::interrupted());
        }
        if !exit.success() {
            let cause = witness.cause(&output, start).await?;
            return Err(
                match cause.or_else(|| witness.missed_variable(&output, "sandbox.pass_env")) {
                    Some(refusal) => refusal.error("the setup script", &output),
                    None => Error::failed(format!("the setup script {exit}"))
                        .detail(text::last_lines(&output, 12)),
                },
            );
        }
        // Installers such as husky's set the project's hooks directory.
        head.batch.hooks_dir.replace(act.repo().settings().await?.hooks_dir(act.repo()));
        hooks::restore(act, head).await?;
        if self == Self::BeforeChecks
            && before.is_clean()
            && !after.is_clean()
            && let Some(said) =
                commit::all(act, head, "chore: update files that setup rewrote").await?
        {
            let error = Error::failed("the commit hook refused the files that setup changed");
            return Err(error.detail(said));
        }
        Ok(())
    }
}

fn changed_lockfile(look: &Look, head: &Head, last: &Manifest) -> Result<Option<String>> {
    let then = last.get("commit").and_then(|commit| commit.parse::<CommitId>().ok());
    let Some(then) = then.filter(|&then| look.repo().has_commit(then)) else {
        return Ok(Some("the branch".into()));
    };
    let mut changed = look.repo().changes(then, head.commit)?.into_iter().map(|change| change.path);
    Ok(changed.find(|path| is_lockfile(path)).map(|path| path.display().to_string()))
}

fn is_lockfile(path: &Path) -> bool {
    #[rustfmt::skip]
    const ENDINGS: &[&str] = &[
        ".lock", ".lockb", ".lockfile", "lock.json", "lock.yaml", ".lock.hcl", "shrinkwrap.json", "go.sum",
        "Package.resolved",
    ];
    let name = files::name(path);
    ENDINGS.iter().any(|ending| name.ends_with(ending))
        || (name.starts_with("requirements") && name.ends_with(".txt"))
}
