//! A check as a node: on a task's head, or on a checkout as it stands.

use wade_cache::Manifest;

use super::command::CheckCommand;
use crate::engine::{Act, Claim, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::{Error, Result};
use crate::git::TreeId;
use crate::state::{Trouble, logs};
use crate::steps::gate;
use crate::steps::shared::repair;
use crate::steps::values::{Head, Verdict};
use crate::text;
use crate::workspace::Workspace;

pub struct Check {
    pub name: String,
    /// A person is at hand, so what a stopped check leaves is theirs to deal with.
    pub is_attended: bool,
}

#[derive(Clone)]
pub enum Subject {
    /// A failure is trouble for a fix round.
    Commit(Box<Head>),
    /// With its uncommitted changes. A failure is an error.
    Checkout(Workspace),
}

impl Step for Check {
    /// With the verdicts of the checks that it needs.
    type In = (Subject, Vec<Verdict>);
    type Out = Verdict;
    type Work = (Workspace, TreeId, Manifest);

    fn label(&self) -> Label {
        NodeKind::Check.named(&self.name)
    }

    async fn inspect(&self, look: &Look, (subject, needs): &Self::In) -> Result<Need<Self>> {
        let (workspace, tree) = match subject {
            Subject::Commit(head) => (head.workspace.as_ref(), head.tree()?),
            Subject::Checkout(it) => (Some(it), it.as_seen().expect("it has been looked at").1),
        };
        // The other checks still run, so that one fix round sees every failure.
        if needs.iter().any(Verdict::stops_others)
            || workspace.is_some_and(Workspace::was_rewritten)
        {
            let why = "an earlier check did not pass";
            return Ok(Done::skipped(Verdict::Skipped).because(why).into());
        }
        let Some(workspace) = workspace else {
            return Ok(Done::planned(Verdict::Planned)
                .because("its key needs the worktree")
                .into());
        };
        let check = &look.config().checks[&self.name];
        let manifest = CheckCommand::new(look, workspace, &self.name)?.manifest(tree).await?;
        let passed = Verdict::Passed(manifest.key());
        // No tree describes a submodule's own edits.
        let is_described = workspace.as_seen().is_none_or(|(it, _)| it.dirty_submodules.is_empty());
        let todo = Todo::new(manifest.clone(), (workspace.clone(), tree, manifest))
            .unless_receipt(move |_| is_described.then_some(passed))
            .reading(tree, &check.inputs)
            .assuming(Verdict::Planned)
            .claiming(Claim::Check)
            // The checks of one checkout share its build directory, so they take turns.
            .claiming(Claim::Workspace(workspace.lock.all()));
        Ok(Need::Work(match subject {
            Subject::Commit(_) => todo,
            Subject::Checkout(_) => todo.showing(&check.run),
        }))
    }

    async fn act(&self, act: &mut Act, input: &Self::In, work: Self::Work) -> Result<Done<Self>> {
        let ((subject, _), (workspace, tree, manifest)) = (input, work);
        let before = match (subject, workspace.as_seen()) {
            (Subject::Checkout(_), Some((status, now))) if now == tree => status,
            (Subject::Commit(head), _) if !workspace.was_rewritten() => {
                repair::watch_for_death(act, head)?;
                head.require_clean().await?
            }
            // Another check changed it while this one waited.
            _ => return Ok(Done::again(input.clone())),
        };
        let look = Look::clone(act);
        let command = CheckCommand::new(&look, &workspace, &self.name)?;
        let checked = command.run(&before, tree, &mut act.log).await;
        if let Subject::Commit(head) = subject {
            workspace.write_excludes()?;
            match &checked {
                Ok(checked) => workspace.set_rewritten(checked.tree != tree),
                Err(_) if !self.is_attended => repair::after_error(act, head).await,
                Err(_) => {}
            }
            workspace.set_clean(!workspace.was_rewritten());
        }
        let (checked, passed) = (checked?, Verdict::Passed(manifest.key()));
        Ok(match (checked.trouble, subject) {
            (None, _) if !checked.is_reusable => Done::ran(passed),
            (None, _) => {
                let output = Some(checked.output).filter(|output| !output.is_empty());
                let blob = output.and_then(|it| act.project().store.put_blob(it.as_bytes()).ok());
                let blobs = blob.map(|digest| ("output".to_owned(), digest)).into_iter().collect();
                Done::ran(passed).keeping_with(serde_json::json!({"tree": tree}), blobs)
            }
            (Some(trouble), Subject::Commit(head)) => {
                gate::withdraw(act, head)?;
                Done::failed(Verdict::Failed(trouble.clone()), trouble.headline)
            }
            (Some(trouble), Subject::Checkout(_)) => Done::error(self.error(act, trouble)),
        })
    }
}

impl Check {
    fn error(&self, look: &Look, trouble: Trouble) -> Error {
        let error = Error::failed(trouble.headline)
            .detail(trouble.evidence)
            .next(format!("wade run check {}", text::shell_word(&self.name)));
        match logs::list(&look.logs_dir()).into_iter().rfind(|log| log.node == look.label.step()) {
            Some(log) => error.hint(format!("all its output is in `{}`", log.path.display())),
            None => error,
        }
    }
}
