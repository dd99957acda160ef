//! One review of how a batch fits together, paid for once for each result.

use std::path::Path;

use wade_cache::Digest;

use super::integrate::Integration;
use crate::config::{Command, Mode, ProfileFlags};
use crate::engine::{Act, Claim, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::Result;
use crate::git::FileChange;
use crate::manifest_kind::ManifestKind;
use crate::skills::{Binding, Delegation};
use crate::steps::agent::Agent;
use crate::steps::agent::delegate::{self, Answer, Delegate, Question};
use crate::steps::review::diff;
use crate::workspace::Throwaway;

pub struct BatchReview {
    pub mode: Mode,
    pub flags: ProfileFlags,
    pub methods: Binding,
}

impl Step for BatchReview {
    type In = Integration;
    type Out = Answer;
    /// What the reviewer is given.
    type Work = String;

    fn label(&self) -> Label {
        NodeKind::Review.into()
    }

    async fn inspect(&self, look: &Look, batch: &Integration) -> Result<Need<Self>> {
        let changes = look.repo().changes(batch.base, batch.commit)?;
        if changes.is_empty() {
            return Ok(Done::skipped(Answer::no_change()).into());
        }
        let listing = batch.listing(|task| task.id.to_string());
        let about = format!("{listing}\n\n{}", delegate::describe(&batch.merged));
        let diff = diff::shown(look.repo(), batch.base, batch.commit)?;
        let input = format!("{about}\n\n## The integrated change\n\n{diff}");
        if self.mode == Mode::Prompt {
            return Ok(Done::ran(self.ask(look, &look.repo().here.root, &input).await?).into());
        }
        let is_attended = self.mode == Mode::Interactive;
        let agent = Agent::for_command(
            look.project(),
            Command::ReviewBatch,
            &self.flags,
            is_attended,
            None,
        )?;
        let manifest = ManifestKind::Review
            .manifest()
            .with("batch", Digest::of(&about))
            .with("change", FileChange::digest(&changes))
            .with("skills", self.methods.digest())
            .with_all(agent.as_judge());
        let look = look.clone();
        let todo = Todo::new(manifest, input).unless_receipt(move |receipt| {
            let findings = receipt.output.as_str()?;
            look.tell("This result has been reviewed before.");
            Some(Answer::Given(findings.to_owned()))
        });
        Ok(todo.claiming(Claim::Reviewer).into())
    }

    async fn act(&self, act: &mut Act, batch: &Integration, input: String) -> Result<Done<Self>> {
        let tree = Throwaway::make(act.project(), "batch", batch.commit, act.cancel()).await?;
        let answer = self.ask(act, &tree.checkout.root, &input).await;
        tree.finish(&act.run.project, &[]).await.unwrap_or_else(|error| act.tell(&error.message));
        let answer = answer?;
        Ok(Done::ran(answer.clone()).keeping(answer.text()))
    }
}

impl BatchReview {
    async fn ask(&self, look: &Look, directory: &Path, input: &str) -> Result<Answer> {
        let delegate = Delegate {
            project: &look.run.project,
            command: Command::ReviewBatch,
            flags: &self.flags,
            directory,
            cancel: look.cancel(),
            tell: &|words| look.tell(words),
        };
        let question =
            Question { delegation: Delegation::BatchReview, methods: &self.methods, input };
        delegate.ask(self.mode, &question).await
    }
}
