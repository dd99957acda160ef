//! The targets of one task with a person, or an agent that they watch, at hand.

use std::rc::Rc;

use super::lane::Lane;
use super::prepare::{self, Request};
use super::proof;
use crate::agents::attended::Visit;
use crate::config::{Command, Mode, SkillRef};
use crate::engine::{Halt, Output, Plan, Run};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::skills::{SessionKind, SkillFlags};
use crate::state::{Record, Trouble};
use crate::steps::agent::delegate::Answer;
use crate::steps::draft_pr::DraftPr;
use crate::steps::gate::Remedy;
use crate::steps::pr::Pr;
use crate::steps::push::Pushed;
use crate::steps::review::Review;
use crate::steps::session::attend::Attend;
use crate::steps::session::catch_up::{CatchUp, CaughtUp};
use crate::steps::session::checklist::{CarryDocs, Checklist, Listed, RecordSession};
use crate::steps::session::enter::Enter;
use crate::steps::session::reviews::{
    IncludeEdits, NoteReview, RecallReview, Recalled, SelfReview,
};
use crate::steps::setup::Setup;
use crate::steps::values::{Evidence, Head, Verdict};
use crate::steps::worktree::Worktree;
use crate::tasks::TaskId;

/// The task that a command is about.
pub struct Subject {
    pub id: TaskId,
    /// Its branch, where the command was typed on one that wade may not know.
    pub branch: Option<String>,
}

pub enum Reached<T> {
    At(T),
    /// There was nothing to do, since the task is "landed" or "closed".
    Finished(&'static str),
}

impl Subject {
    /// Whether neither wade nor wade-cli has worked in its worktree.
    fn is_made_by_hand(&self, run: &Run) -> Result<bool> {
        let Project { repo, state, .. } = &*run.project;
        Ok(Record::load(state, &self.id)?.is_none() && !repo.here.root.join(".wade").exists())
    }

    /// Runs the graph that `wire` makes of the task's lane.
    async fn reach<T: Clone + 'static>(
        &self,
        run: &Rc<Run>,
        target: &'static str,
        wire: impl FnOnce(&Lane) -> Output<T>,
    ) -> Result<Reached<T>> {
        let selection = vec![self.id.clone()].into();
        let request = Request {
            is_attended: true,
            // Nothing is proved or pushed on these paths.
            may_be_offline: matches!(target, "enter" | "session-review"),
            needs_task: target != "sync" || !self.is_made_by_hand(run)?,
            typed_on: self.branch.as_deref(),
            ..Request::new(target, &selection)
        };
        let prepared = prepare::prepare(run, &request, |_| Ok(())).await?;
        let [lane] = &prepared.lanes[..] else {
            return Err(Error::failed(format!("task {} is a tracking issue", self.id)));
        };
        let wanted = wire(lane);
        let mut headline = String::new();
        if target == "done" {
            headline = format!("Finishing 1 task{}", prepare::what_is_off(&run.project.config));
        }
        let report = prepared.execute(headline, Vec::new()).await?.tasks.remove(0);
        match (wanted.result(), report.failure()) {
            (Ok(value), _) => Ok(Reached::At(value)),
            (Err(_), Some(error)) => Err(error),
            (Err(_), None) => Ok(Reached::Finished(report.result)),
        }
    }
}

/// A worktree that is ready for a person.
#[derive(Clone)]
pub struct Entered {
    pub head: Head,
    /// Why the branch could not catch up.
    pub behind: Option<String>,
}

pub struct EnterRequest {
    pub session: SessionKind,
    pub skills: SkillFlags,
    /// A person has agreed to move work that is under way to another base.
    pub may_move_work: bool,
}

pub async fn enter(
    run: &Rc<Run>,
    subject: &Subject,
    request: EnterRequest,
) -> Result<Reached<Entered>> {
    let EnterRequest { session, skills, may_move_work } = request;
    let wire = |lane: &Lane| {
        let (plan, parents) = (&lane.plan, lane.parents(Vec::new()));
        let worktree = Worktree {
            may_start: true,
            needs_pull: false,
            must_sync: true,
            may_move_work,
            ..lane.worktree()
        };
        let start = plan.step(worktree, (lane.open(), parents.clone()));
        let head = plan.step(Setup::ForPerson, lane.head(&start));
        let synced =
            plan.step(CatchUp { session, aborts: true, stashes: true, is_thorough: false }, head);
        let run = run.clone();
        let head = plan.map(synced.clone(), move |CaughtUp { head, error, .. }| {
            if let Some(error) = error {
                run.warn(format!(
                    "task {}: the branch is still behind: {}",
                    head.id(),
                    error.message
                ));
            }
            Ok(head)
        });
        let head = plan.step(Enter { session, skills }, (plan.step(DraftPr, head), parents));
        plan.end(head.clone(), lane.target, format!("wade implement {}", lane.id()));
        plan.map((head, synced), |(head, synced)| {
            Ok(Entered { head, behind: synced.error.map(|error| error.message) })
        })
    };
    subject.reach(run, "enter", wire).await
}

/// A person's agent in a worktree that has been entered.
pub async fn attend(run: &Rc<Run>, head: &Head, attend: Attend) -> Result<Visit> {
    let plan = Plan::new(run);
    plan.produce(plan.step(attend, plan.value(head.clone()))).await
}

/// A session's `sync` or `catchup`.
pub async fn sync(
    run: &Rc<Run>,
    subject: &Subject,
    catch_up: CatchUp,
) -> Result<Reached<CaughtUp>> {
    let adopts = !subject.is_made_by_hand(run)?;
    let wire = |lane: &Lane| {
        let plan = &lane.plan;
        let worktree = Worktree { needs_pull: false, must_sync: true, adopts, ..lane.worktree() };
        let start = plan.step(worktree, (lane.open(), lane.parents(Vec::new())));
        let head = if adopts { lane.head(&start) } else { lane.bare_head(&start) };
        let synced = plan.step(catch_up, head);
        let ended =
            plan.map(synced.clone(), |it| it.error.map_or(Ok(()), |error| Err(error.into())));
        plan.end(ended, lane.target, format!("{} sync", catch_up.session.phase().commands()));
        synced
    };
    subject.reach(run, "sync", wire).await
}

pub struct ReviewRequest {
    pub mode: Option<Mode>,
    pub skills: Vec<SkillRef>,
    pub only_staged: bool,
    /// The caller has answered the prompt itself.
    pub acknowledges: bool,
}

/// `wade review implementation`.
pub async fn review(
    run: &Rc<Run>,
    subject: &Subject,
    request: ReviewRequest,
) -> Result<Reached<Answer>> {
    const AGAIN: &str = "wade review implementation";
    let ReviewRequest { mode, skills, only_staged, acknowledges } = request;
    let mode = Mode::of(&run.project, Command::ReviewImplementation, mode, Mode::Prompt);
    let review = Review {
        is_on: true,
        flags: run.options.profile.clone(),
        skills,
        is_interactive: mode == Mode::Interactive,
        honours_waiver: false,
        further: None,
    };
    let ask = move |plan: &Plan, change: Option<Evidence>| {
        let Some(change) = change else { return plan.value(Answer::no_change()) };
        if acknowledges || mode == Mode::Prompt {
            return plan.step(SelfReview { review, acknowledges }, plan.value(change));
        }
        let change = proof::with_trials(plan, vec![review.clone()], plan.value(change));
        let judged = plan.step(NoteReview(review.clone()), plan.step(review, change));
        plan.map(judged, |judged| match judged.troubles().pop() {
            Some(trouble) => Err(Error::failed(trouble.headline).detail(trouble.evidence).into()),
            None => Ok(Answer::Given("The reviewer approved the change.".into())),
        })
    };
    let wire = |lane: &Lane| {
        let plan = &lane.plan;
        let worktree = Worktree { needs_pull: false, ..lane.worktree() };
        let head = lane.head(&plan.step(worktree, (lane.open(), lane.parents(Vec::new()))));
        let answer = match Answer::if_switched_off(&run.project, Command::ReviewImplementation) {
            Some(answer) => plan.map(head, |_| Ok(answer)),
            None => plan.grow(plan.step(IncludeEdits { only_staged }, head), ask),
        };
        plan.end(answer.clone(), lane.target, AGAIN.into());
        answer
    };
    subject.reach(run, "session-review", wire).await
}

#[derive(Clone, Copy)]
pub struct DoneRequest {
    pub session: SessionKind,
    pub skips_review: bool,
    pub pr: Pr,
    pub leaves_task_open: bool,
}

/// A session's `done`: the tail of `implement`, with no agent to send the work back to.
pub async fn done(
    run: &Rc<Run>,
    subject: &Subject,
    request: DoneRequest,
) -> Result<Reached<Pushed>> {
    let DoneRequest { session, skips_review, pr, leaves_task_open } = request;
    let wire = |lane: &Lane| {
        let (plan, review) = (&lane.plan, Review::usual(run));
        let start = plan.step(lane.worktree(), (lane.open(), lane.parents(Vec::new())));
        let head = plan.step(Setup::ForPerson, lane.head(&start));
        let listed = plan.step(Checklist { session, leaves_task_open }, head);
        let checked = plan.grow(listed, move |plan, listed| sync_and_check(plan, listed, session));

        let further = if skips_review { Vec::new() } else { review.further(run) };
        let has_cap = session == SessionKind::Implementation;
        let recall = RecallReview { review: review.clone(), is_skipped: skips_review, has_cap };
        let judged = plan.grow(plan.step(recall, checked), |plan, recalled| match recalled {
            Recalled::Decided(evidence) => plan.value(evidence),
            Recalled::Open(evidence) => {
                let evidence = proof::with_trials(plan, vec![review.clone()], plan.value(evidence));
                plan.step(NoteReview(review.clone()), plan.step(review, evidence))
            }
        });
        let judged = proof::beside(plan, judged.clone(), further, judged);
        let gated = plan.step(RecordSession, proof::gate(plan, judged, Remedy::Person));
        let pushed = proof::trigger(lane, proof::pull_request(lane, proof::push(lane, gated), pr));
        plan.end(pushed.clone(), lane.target, format!("{} done", session.phase().commands()));
        pushed
    };
    subject.reach(run, "done", wire).await
}

/// Nothing can be checked while a person's edits or merge are unfinished.
fn sync_and_check(plan: &Plan, listed: Listed, session: SessionKind) -> Output<Evidence> {
    let Listed { evidence: unmet, is_settled } = listed;
    if !is_settled {
        return plan.value(unmet);
    }
    let catch_up = CatchUp { session, aborts: false, stashes: true, is_thorough: false };
    let synced = plan.step(catch_up, plan.value(unmet.head.clone()));
    plan.grow(synced, move |plan, CaughtUp { head, error, .. }| {
        let head = plan.step(CarryDocs(session), plan.value((unmet.head.commit, head)));
        let checked = match error {
            None => proof::check_head(plan, head),
            Some(Error { message, hint, .. }) => plan.map(head, |head| {
                let trouble = Trouble { headline: message, evidence: hint.unwrap_or_default() };
                Ok(Evidence::new(head, vec![("sync".into(), Verdict::Failed(trouble))]))
            }),
        };
        plan.map(checked, |checked| {
            Ok::<_, Halt>(Evidence {
                verdicts: [unmet.verdicts, checked.verdicts].concat(),
                ..checked
            })
        })
    })
}
