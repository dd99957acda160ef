//! `launch`: the agent that implements the task. It is the costly node, so little makes it run again.

use std::rc::Rc;

use futures_util::join;
use serde_json::json;
use wade_cache::{Manifest, Receipt};

use super::agent::work::{self, Assignment};
use super::agent::{Agent, briefing, preflight};
use super::shared::{marks, merging, pull_text};
use super::values::Head;
use crate::agents::Role;
use crate::engine::{Act, Claim, Done, Label, Look, Need, NodeKind, Reservation, Step, Todo};
use crate::error::{Error, Result};
use crate::journal::Work;
use crate::manifest_kind::ManifestKind;
use crate::tasks::{IN_PROGRESS, Task};
use crate::text;

pub struct Launch;

pub enum Job {
    /// An agent had finished when its run died.
    Commit,
    Implement(Box<Assignment>),
}

impl Step for Launch {
    type In = (Head, Reservation);
    type Out = Head;
    type Work = Job;

    fn label(&self) -> Label {
        NodeKind::Launch.into()
    }

    async fn inspect(&self, look: &Look, (head, place): &Self::In) -> Result<Need<Self>> {
        let claim = Claim::FirstAgent(place.clone());
        if let Some(todo) = work::uncommitted(look, Job::Commit) {
            return Ok(todo.claiming(claim).into());
        }
        let (journal, agent) = (look.journal(), Agent::implementer(&look.run, &head.task)?);
        let manifest = manifest(&head.task, &agent);
        let is_interrupted = work::unfinished(look, head, ManifestKind::Launch).await?.is_some();

        // Work that another machine did counts too, since the sync is about to merge it.
        let mut last: Option<Receipt> = None;
        for tip in [head.commit].into_iter().chain(merging::by_others(look, head)?) {
            let launch = journal.launch(look.repo(), head.base.commit, tip)?.cloned();
            last = last.into_iter().chain(launch).max_by_key(|launch| launch.created_ms);
        }
        if last.is_none() && !is_interrupted {
            last = ready_pull(look, head)?;
        }
        if let (None, false, parts @ [_, ..]) =
            (&last, is_interrupted, &head.task.open_children[..])
        {
            return Err(Error::blocked("it is made of sub-issues, some of which are open")
                .next(format!("wade run implement {}", text::join(parts, " "))));
        }
        let earlier_work = match &last {
            _ if is_interrupted => "An earlier attempt stopped before it was done.",
            Some(last) if last.manifest.get("task") != manifest.get("task") => {
                "It was done for an earlier text of the task, which has changed since."
            }
            _ if !head.change()?.is_empty() => "It may be incomplete or wrong.",
            _ => "",
        };
        let values =
            json!({"earlier_work": earlier_work, "template": pull_text::template(look, head)?});
        let mut assignment = Assignment::new(Role::Implement, agent.clone(), &manifest, values);
        assignment.continues = is_interrupted;
        let todo = Todo::new(manifest, Job::Implement(assignment.into()));
        let todo = todo.claiming(claim).starting(&agent.profile);

        Ok(Need::Work(match last {
            _ if is_interrupted => todo.because("the last launch did not finish"),
            None => {
                let refused = look.project().refused_journal(head.id());
                refused.iter().for_each(|why| look.warn(why));
                todo.because(refused.unwrap_or("no agent has finished this task".into()))
            }
            Some(last) => match outdated(look, &head.task, &last.manifest) {
                Some(why) => todo.because(why),
                None => {
                    let done = Done::cached(head.clone()).saving([&last]);
                    todo.unless(done.saving(journal.after_launch()).keyed(last.manifest))
                }
            },
        }))
    }

    async fn act(&self, act: &mut Act, (head, place): &Self::In, job: Job) -> Result<Done<Self>> {
        let mut head = head.clone();
        let Job::Implement(mut assignment) = job else {
            work::conclude(act, &mut head).await?;
            return Ok(Done::again((head, place.clone())));
        };
        preflight::check(act, &head).await?;
        assignment.talk = Some(briefing::claim(act, &head).await?);
        let worktree = head.workspace();
        if worktree.checkout.is_merging() {
            return Err(Error::failed("the worktree has an unfinished merge")
                .hint(format!("finish or abort it in `{}`", worktree.root().display())));
        }
        // Beside the agent, which should not wait for a service.
        let (before, profile) = (head.clone(), assignment.agent.profile.clone());
        let (worked, is_marked) =
            join!(work::perform(act, &mut head, *assignment), marks::start(&before, &profile));
        if is_marked && !head.task.is_marked_in_progress() {
            Rc::make_mut(&mut head.task).labels.push(IN_PROGRESS.into());
        }
        worked.map(|()| Done::ran(head))
    }

    async fn finish(&self, act: &mut Act, _: &Self::In, head: &mut Head) -> Result<()> {
        ready_pull(act, head)?.map_or(Ok(()), |launch| act.append(launch))
    }
}

fn manifest(task: &Task, implementer: &Agent) -> Manifest {
    let manifest = ManifestKind::Launch.manifest().with("task", task.digest());
    manifest.with_all(implementer.profile.fields())
}

/// For a task with no launch, the work of a pull request that is ready, as a finished one. It was
/// done elsewhere, and has to pass the checks and the review here like any other.
fn ready_pull(look: &Look, head: &Head) -> Result<Option<Receipt>> {
    let is_ready = head.open_pull().is_some_and(|pull| !pull.is_draft);
    if !is_ready || look.journal().last_launch().is_some() {
        return Ok(None);
    }
    let Some(commit) = head.pushed()? else { return Ok(None) };
    let pushed = Head { commit, ..head.clone() };
    if pushed.change()?.is_empty() {
        return Ok(None);
    }
    let manifest = manifest(&head.task, &Agent::implementer(&look.run, &head.task)?);
    Ok(Some(Work { description: None, ..work::of(&pushed)? }.into_receipt(manifest)))
}

/// Why a finished launch is not enough. A new default in the config is never a reason.
pub fn outdated(look: &Look, task: &Task, last: &Manifest) -> Option<String> {
    if last.get("task") != Some(&task.digest().to_string()) {
        return Some("the task's text changed".into());
    }
    let mut named = look.run.options.profile.named_fields().peekable();
    named.peek()?;
    let now = manifest(task, &Agent::implementer(&look.run, task).ok()?);
    let field = named.find(|field| now.get(field) != last.get(field))?;
    Some(format!("a flag names another {field}"))
}
