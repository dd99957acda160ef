//! `setup`: the project's script for a task's worktree, again whenever it or a manifest changes.

use std::path::PathBuf;

use wade_cache::Manifest;

use super::hooks;
use super::values::Head;
use crate::engine::{Act, Claim, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::{Error, Result};
use crate::git::CommitId;
use crate::manifest_kind::ManifestKind;
use crate::state::{Maker, SetupRuns, Trouble};
use crate::text;
use crate::workspace::script::{self, Script};
use crate::workspace::toolchain_of;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setup {
    ForPerson,
    ForAgent,
    /// Only for a manifest that the agent or the base has changed.
    BeforeFixer,
}

impl Step for Setup {
    type In = Head;
    type Out = Head;
    type Work = (Script, Manifest);

    fn label(&self) -> Label {
        NodeKind::Setup.into()
    }

    async fn inspect(&self, look: &Look, head: &Head) -> Result<Need<Self>> {
        let skipped = Done::skipped(head.clone());
        if look.run.options.safe {
            return Ok(skipped.because("`--safe` runs no setup script").into());
        }
        let Some(script) = Script::setup(look.project(), head.tree()?)? else {
            return Ok(skipped.because("no setup script is configured").into());
        };
        let manifest = ManifestKind::Setup.manifest().with("script", script.digest());
        let manifest = manifest.with("commit", head.commit);
        let todo = Todo::new(manifest.clone(), (script, manifest.clone()));
        let todo = todo.claiming(Claim::Setup).assuming(head.clone());

        let last = if head.workspace.is_some() { look.record().setup.clone() } else { None };
        Ok(match last {
            None if *self == Self::BeforeFixer => skipped.into(),
            None => todo.because("this worktree has not been set up").into(),
            Some(last) if last.get("script") != manifest.get("script") => todo.into(),
            Some(last) => match changed_manifest(look, head, &last)? {
                Some(path) => todo.because(format!("`{path}` changed")).into(),
                None if *self == Self::BeforeFixer => skipped.into(),
                None => {
                    let receipt = look.project().receipt(&last)?;
                    todo.unless(Done::cached(head.clone()).saving(&receipt).keyed(last)).into()
                }
            },
        })
    }

    async fn act(&self, act: &mut Act, head: &Head, work: Self::Work) -> Result<Done<Self>> {
        let (script, manifest) = work;
        if act.record().setup.is_some() {
            let failure = script::tear_down(head.workspace(), head.tree()?, &mut act.log).await;
            failure.iter().for_each(|failure| act.warn(failure));
        }
        act.update(|record| record.setup = None)?;
        let Some(Trouble { headline, evidence }) = execute(act, head, &script).await? else {
            act.update(|record| record.setup = Some(manifest))?;
            return Ok(Done::ran(head.clone()).keeping(()));
        };
        // The branch may have broken it, which its checks will show and a fixer can mend.
        if *self != Self::ForPerson && !head.change()?.is_empty() {
            return Ok(Done::failed(head.clone(), headline));
        }
        Err(Error::failed(headline).detail(text::last_lines(&evidence, 12)))
    }

    async fn finish(&self, act: &mut Act, _: &Head, head: &mut Head) -> Result<()> {
        if head.workspace().is_fresh && *self != Self::BeforeFixer && head.change()?.is_empty() {
            warm(act, head).await?;
        }
        Ok(())
    }
}

async fn execute(act: &mut Act, head: &Head, script: &Script) -> Result<Option<Trouble>> {
    let workspace = head.workspace();
    let (before, mut generated) = (workspace.status().await?, workspace.generated_files()?);
    let stamps = generated.stamps();
    let mut runs = SetupRuns::load(&act.project().state, &workspace.checkout);
    let began = runs.begin()?;
    let trouble = script.run(workspace, &workspace.setup_confinement()?, &mut act.log).await;
    let mut after = workspace.status().await?;
    runs.note(began, &before, &after)?;
    generated.update(&stamps, &after.take_created_since(&before), Maker::Setup)?;
    workspace.write_excludes()?;
    workspace.set_clean(after.is_clean());
    let trouble = trouble?;
    // Installers such as husky's set the project's hooks directory.
    head.batch.hooks_dir.replace(act.repo().settings().await?.hooks_dir(act.repo()));
    hooks::restore(act, head).await.map(|()| trouble)
}

/// Gives a new worktree a copy of the build directories that a clean checkout has.
async fn warm(act: &Act, head: &Head) -> Result<()> {
    let (workspace, checkouts) = (head.workspace(), &head.batch.checkouts);
    let is_confined = workspace.is_confined();
    let mut directories = checkouts.built(head.tree()?, is_confined)?;
    if directories.is_empty() {
        return Ok(());
    }
    // One that git does not ignore would be committed as the agent's work.
    let ignored: Vec<PathBuf> = workspace.git()?.would_ignore(&directories).await?;
    directories.retain(|directory| ignored.contains(directory));
    if is_confined && !directories.is_empty() {
        workspace.distrust();
        act.update(|record| record.untrusted = true)?;
    }
    checkouts.seed(workspace.root(), directories, is_confined).await;
    Ok(())
}

fn changed_manifest(look: &Look, head: &Head, last: &Manifest) -> Result<Option<String>> {
    let then = last.get("commit").and_then(|commit| commit.parse::<CommitId>().ok());
    let Some(then) = then.filter(|&then| look.repo().has_commit(then)) else {
        return Ok(Some("the branch".into()));
    };
    let mut changed = look.repo().changes(then, head.commit)?.into_iter().map(|change| change.path);
    Ok(changed.find(|path| toolchain_of(path).is_some()).map(|path| path.display().to_string()))
}
