//! Ticking a task off in its tracking issue, which is closed with the last of them.

use crate::engine::Act;
use crate::error::Result;
use crate::steps::values::Head;
use crate::tasks::{Closing, Edit, Filter, Items, Provider, Task, TaskState};

/// The task has landed, so a failure is only a warning.
pub async fn tick(act: &Act, head: &Head) {
    // Two tasks that land together must not both start from the same text.
    let _turn = head.batch.ticking.lock().await;
    let provider = &*head.batch.services.provider;
    let tick_all = async {
        for tracker in trackers(act, provider, &head.task).await? {
            tick_in(provider, &tracker, &head.task).await?;
        }
        Result::<()>::Ok(())
    };
    if let Err(error) = tick_all.await {
        act.warn(format!("its tracking issue was not brought up to date: {}", error.message));
    }
}

/// A forge links a task to its tracking issue. Elsewhere that is found by its label.
async fn trackers(act: &Act, provider: &dyn Provider, task: &Task) -> Result<Vec<Task>> {
    let mut found = match &task.parent {
        Some(parent) => {
            provider.find(std::slice::from_ref(parent)).await?.into_iter().flatten().collect()
        }
        None if provider.is_the_forge() => Vec::new(),
        None => {
            let filter = Filter::open_with(&act.config().project.issue_label);
            provider.list_tracking(&Filter { or_unlabelled: true, ..filter }).await?
        }
    };
    found.retain(|it| {
        it.is_tracking()
            && it.state != TaskState::Closed
            && it.tracked(Items::All).contains(&task.id)
    });
    Ok(found)
}

async fn tick_in(provider: &dyn Provider, tracker: &Task, landed: &Task) -> Result<()> {
    let mut closed = vec![landed.id.clone()];
    let mut others = tracker.tracked(Items::Unticked);
    others.retain(|id| *id != landed.id);
    if !others.is_empty() {
        let found = provider.find(&others).await?.into_iter().flatten();
        let is_done =
            |task: &Task| task.state == TaskState::Closed && task.closing != Closing::NotPlanned;
        closed.extend(found.filter(is_done).map(|task| task.id));
    }
    let (body, has_open_box) = tracker.with_ticks(&closed);
    if body != tracker.body {
        provider.update(tracker, &Edit { title: None, body: Some(body) }).await?;
    }
    if !has_open_box && others.iter().all(|id| closed.contains(id)) {
        provider.close(tracker, Closing::Completed).await?;
    }
    Ok(())
}
