//! A batch with people at work: `wade implement-batch` and `wade review batch`.

use std::rc::Rc;

use super::selection::{Dependencies, Selection};
use crate::branches::Branches;
use crate::engine::{Output, Plan, Run};
use crate::error::{Error, Result};
use crate::forge::Pull;
use crate::services::{self, Services};
use crate::steps::agent::delegate::Answer;
use crate::steps::batch::integrate::Integrate;
use crate::steps::batch::publish::Publish;
use crate::steps::batch::review::BatchReview;
use crate::steps::batch::window::{AwaitGate, Window, has_passed};
use crate::steps::shared::terminal;
use crate::steps::values::Batch;
use crate::tasks::Items;
use crate::tasks::TaskId;
use crate::text;

pub enum Windows {
    /// Each task has one, and nothing waits for their gates.
    Open,
    /// With the tasks' tracking issue, if they have one.
    AllPassed(Option<TaskId>),
    /// The wait was given up, and these tasks have no window.
    Unopened(Vec<TaskId>),
}

/// Opens a window for each task, once its parents have passed the gate.
pub async fn windows(
    run: &Rc<Run>,
    ids: &[TaskId],
    arguments: impl Fn(&TaskId) -> Vec<String>,
) -> Result<Windows> {
    let (project, plan) = (&run.project, Plan::new(run));
    let provider = services::provider(project, &run.cancel).await?;
    let tasks = Selection::from(ids.to_vec()).tasks(&*provider).await?;
    let Dependencies { order, parents, .. } = Dependencies::of(&tasks)?;
    let Some(opener) = terminal::opener(&project.config) else {
        let ids = text::join(order.iter().map(|&at| &tasks[at].id), " ");
        return Err(Error::failed("there is no tmux or terminal here to open windows in")
            .hint("start wade in tmux, set `terminal.command`, or run the tasks unattended")
            .next(format!("wade run implement {ids}")));
    };
    let named = ids.iter().find(|id| tasks.iter().all(|task| task.id != **id));
    let tracker = named.or(tasks.iter().find_map(|task| task.parent.as_ref()));

    let mut gates: Vec<Option<Output<()>>> = vec![None; tasks.len()];
    let mut windows = Vec::new();
    for at in order {
        let task = &tasks[at];
        let after: Vec<_> =
            parents[at].iter().filter_map(|&parent| gates[parent].clone()).collect();
        let window =
            Window { task: task.clone(), opener: opener.clone(), arguments: arguments(&task.id) };
        let window = plan.step(window, after);
        if tracker.is_some() || parents.iter().flatten().any(|&parent| parent == at) {
            gates[at] = Some(plan.step(AwaitGate(task.clone()), window.clone()));
        }
        windows.push((&task.id, window));
    }
    let summary = plan.execute().await;
    if let Some(error) = summary.errors.iter().find(|error| error.kind.exit_code() == 1) {
        return Err(error.clone());
    }
    if !summary.errors.is_empty() {
        windows.retain(|(_, window)| window.result().is_err());
        return Ok(Windows::Unopened(windows.into_iter().map(|(id, _)| id.clone()).collect()));
    }
    for task in &tasks {
        if !has_passed(project, task)? {
            return Ok(Windows::Open);
        }
    }
    Ok(Windows::AllPassed(tracker.cloned()))
}

/// The review of a tracking issue's tasks together, and how its publishing went.
pub async fn review(
    run: &Rc<Run>,
    id: &TaskId,
    review: BatchReview,
) -> Result<(Answer, Result<Option<Pull>>)> {
    let (services, plan) = (Services::open(&run.project, &run.cancel).await?, Plan::new(run));
    let tracker = services.provider.read_one(id).await?;
    let children = services.provider.read(&tracker.tracked(Items::All)).await?;
    if children.is_empty() {
        return Err(Error::failed(format!("task {id} lists no other tasks"))
            .hint("a tracking issue has a checklist of lines such as `- [ ] #42`"));
    }
    let batch =
        Batch::new(run, Branches::fetched(&run.project, None, &run.cancel).await?, services);
    let integration = plan.step(Integrate { batch, tracker }, plan.value(children));
    let answer = plan.step(review, integration.clone());
    let published = plan.produce(plan.step(Publish, (integration, answer.clone()))).await;
    Ok((plan.produce(answer).await?, published))
}
