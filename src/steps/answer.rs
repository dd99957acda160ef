//! `task:answer`: holds a task whose agent has asked something, until a person has spoken.

use std::rc::Rc;

use super::shared::question::Question;
use super::shared::talk::Talk;
use super::values::{Batch, Located};
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::Result;
use crate::forge::PullState;
use crate::manifest_kind::ManifestKind;
use crate::tasks::TaskState;

pub struct AwaitAnswer(pub Rc<Batch>);

impl Step for AwaitAnswer {
    type In = Located;
    type Out = Located;
    /// A question that a run died before it could post.
    type Work = Question;

    fn label(&self) -> Label {
        NodeKind::Task.named("answer")
    }

    async fn inspect(&self, look: &Look, located: &Located) -> Result<Need<Self>> {
        let (task, go_on) = (&located.task, Done::skipped(located.clone()));
        let Some(question) = Question::last(look) else { return Ok(go_on.into()) };
        if is_overtaken(look, located, &question)? {
            return Ok(go_on.into());
        }
        let talk = Talk::read(look, &self.0.services, task, located.open_pull()).await?;
        if question.is_answered(&talk) {
            return Ok(go_on.into());
        }
        let options = &look.run.options;
        if question.is_posted(task, &talk) || options.safe || options.dry_run {
            return Err(question.error(task));
        }
        let todo = Todo::new(ManifestKind::Question.manifest(), question);
        Ok(todo.because("the question has not been posted").into())
    }

    async fn act(&self, _: &mut Act, located: &Located, question: Question) -> Result<Done<Self>> {
        question.post(&*self.0.services.provider, &located.task).await?;
        Err(question.error(&located.task))
    }

    /// A run may have died between journalling the question and noting that it had.
    async fn finish(&self, act: &mut Act, _: &Located, _: &mut Located) -> Result<()> {
        let Some(Question { work, .. }) = Question::last(act) else { return Ok(()) };
        act.update(|record| {
            if let Some(attempt) = record.attempt.as_mut().filter(|it| it.heard == work.heard) {
                attempt.reply.take_if(|reply| reply.stop() == work.reply.stop());
            }
        })
    }
}

/// Whether a person has answered by deed: an edit, a commit, a merge or a flag.
fn is_overtaken(look: &Look, located: &Located, question: &Question) -> Result<bool> {
    let (repo, options, asked_at) = (look.repo(), &look.run.options, question.work.to);
    let has_commits = match repo.branch(&located.branch)? {
        Some(tip) => tip != asked_at && repo.contains(tip, asked_at)?,
        None => false,
    };
    Ok(has_commits
        || !question.is_about(&located.task)
        || located.task.state == TaskState::Closed
        || located
            .pull
            .as_ref()
            .is_some_and(|pull| pull.state == PullState::Merged && pull.head == asked_at)
        || options.redoes(NodeKind::Launch)
        || options.redoes(NodeKind::Fix))
}
