//! `fix:threads` has an agent deal with review threads, and `pr:threads` answers them after the push.

use std::rc::Rc;

use futures_util::future::join_all;
use serde_json::json;
use wade_cache::{Manifest, Receipt};

use super::agent::Agent;
use super::agent::work::{self, Assignment};
use super::push::Pushed;
use super::shared::threads::{self, Remark};
use super::values::Head;
use crate::agents::Role;
use crate::config::Command;
use crate::engine::{
    Act, Claim, Done, Label, Look, Need, NodeKind, Reported, Step, TaskReport, Todo,
};
use crate::error::Result;
use crate::forge::bots::{self, Arrival};
use crate::forge::inert;
use crate::manifest_kind::ManifestKind;
use crate::text;

/// The most of one thread that goes into a prompt.
const MAX_THREAD: usize = 32 << 10;

pub struct Address {
    pub waits_for_bots: bool,
}

#[derive(Clone)]
pub struct Addressed {
    pub head: Head,
    remarks: Rc<[Remark]>,
}

impl Reported for Addressed {
    fn report(&self, report: &mut TaskReport) {
        self.head.report(report);
    }
}

impl Step for Address {
    type In = Head;
    type Out = Addressed;
    type Work = Addressed;

    fn label(&self) -> Label {
        NodeKind::Fix.named("threads")
    }

    async fn inspect(&self, look: &Look, head: &Head) -> Result<Need<Self>> {
        let heard =
            Addressed { head: head.clone(), remarks: self.listen(look, head).await?.into() };
        let open = heard.open(look)?;
        let (count, manifest) = (open.len(), manifest(&open));
        let nothing = Done::cached(heard.clone()).because("no thread needs an agent");
        if heard.remarks.is_empty() {
            return Ok(nothing.keyed(manifest).into());
        }
        let todo = Todo::new(manifest, heard).claiming(Claim::Agent);
        let todo = todo.starting(&fixer(look, head)?.profile);
        if count == 0 {
            return Ok(todo.unless(nothing).into());
        }
        Ok(todo.because(format!("{} to deal with", text::count(count, "thread"))).into())
    }

    async fn act(&self, act: &mut Act, head: &Head, heard: Addressed) -> Result<Done<Self>> {
        let mut head = head.clone();
        if act.record().attempt.is_none() {
            head.require_clean().await?;
        }
        act.reset_rounds("threads")?;
        let open = if act.is_redo { heard.remarks.iter().collect() } else { heard.open(act)? };
        let shown = |remark: &&Remark| {
            let text = text::start_of(&remark.text(), MAX_THREAD);
            json!({"id": remark.is_thread.then_some(&remark.id), "text": text})
        };
        let values = json!({"remarks": Vec::from_iter(open.iter().map(shown))});
        let manifest = manifest(&open);
        let assignment = Assignment::new(Role::Address, fixer(act, &head)?, &manifest, values);
        work::perform(act, &mut head, assignment).await?;
        Ok(Done::ran(Addressed { head, ..heard }).keyed(manifest))
    }
}

impl Address {
    /// The open remarks, after waiting for the bots if asked to. No agent's slot is held meanwhile.
    async fn listen(&self, look: &Look, head: &Head) -> Result<Vec<Remark>> {
        let (forge, config) = (head.batch.services.require_forge()?, &look.config().bot_review);
        let number = head.require_open_pull()?.number;
        let feedback = if self.waits_for_bots {
            let mut awaited = Some("review bots");
            let waiting = |_: &_| awaited.take().into_iter().for_each(|what| look.waits_for(what));
            let heard = forge.await_bots(number, config, look.cancel(), waiting).await?;
            let commit = heard.feedback.head.short();
            for (bot, arrival) in heard.bots.iter().filter(|(_, it)| *it != Arrival::Arrived) {
                let name = &bot.name;
                look.warn(format!("the bot {name} is {arrival}, and has not reviewed {commit}"));
            }
            heard.feedback
        } else {
            forge.feedback(number).await?
        };
        let remarks = Remark::all(&feedback, &bots::all(config));
        let shown = remarks.iter().filter(|remark| remark.is_thread).count();
        let withheld = feedback.unresolved().count() - shown;
        if withheld > 0 {
            look.warn(format!(
                "{} from outside the repository's members and bots will not reach the agent",
                text::count(withheld, "thread")
            ));
        }
        Ok(remarks)
    }
}

impl Addressed {
    /// The remarks that no agent has dealt with.
    fn open(&self, look: &Look) -> Result<Vec<&Remark>> {
        let done = threads::addressed(look, &self.head)?;
        Ok(self.remarks.iter().filter(|it| it.work(&done).is_none() && !it.is_answered()).collect())
    }
}

fn manifest(open: &[&Remark]) -> Manifest {
    ManifestKind::Address.manifest().with_all(open.iter().map(|it| (it.field(), it.digest)))
}

fn fixer(look: &Look, head: &Head) -> Result<Agent> {
    Agent::unattended(&look.run, Command::ReviewPrComments, head.task.complexity())
}

pub struct Reply;

pub struct Answer {
    thread: String,
    marker: String,
    text: Option<String>,
    /// The manifest that records it, if the thread is to be resolved.
    resolves: Option<Manifest>,
}

impl Step for Reply {
    type In = (Pushed, Addressed);
    type Out = Pushed;
    type Work = Vec<Answer>;

    fn label(&self) -> Label {
        NodeKind::Pr.named("threads")
    }

    async fn inspect(&self, look: &Look, (pushed, addressed): &Self::In) -> Result<Need<Self>> {
        let (done, mut due) = (threads::addressed(look, pushed.gated.head())?, Vec::new());
        for remark in addressed.remarks.iter() {
            let Some(answer) = remark.work(&done).and_then(|work| remark.answer_in(work)) else {
                continue;
            };
            let text = answer.reply.filter(|it| !it.trim().is_empty() && !remark.is_answered());
            // With a receipt, the thread is open because a person has opened it again.
            let manifest = ManifestKind::Reply.manifest().with(remark.field(), remark.digest);
            let resolves = answer.resolved && look.project().receipt(&manifest)?.is_none();
            if text.is_some() || resolves {
                let (thread, marker) = (remark.id.clone(), remark.marker());
                due.push(Answer { thread, marker, text, resolves: resolves.then_some(manifest) });
            }
        }
        let manifest =
            ManifestKind::Reply.manifest().with_all(due.iter().map(|it| (&it.thread, &it.marker)));
        if due.is_empty() {
            return Ok(Done::cached(pushed.clone()).keyed(manifest).into());
        }
        let why = format!("{} to answer", text::count(due.len(), "thread"));
        Ok(Todo::new(manifest, due).because(why).assuming(pushed.clone()).into())
    }

    async fn act(&self, act: &mut Act, input: &Self::In, due: Vec<Answer>) -> Result<Done<Self>> {
        let (pushed, _) = input;
        let forge = pushed.gated.head().batch.services.require_forge()?;
        let send = async |Answer { thread, marker, text, resolves }| {
            if let Some(text) = text {
                forge.reply(&thread, &inert(&text::start_of(&text, 16 << 10)), &marker).await?;
            }
            let Some(manifest) = resolves else { return Ok(()) };
            forge.resolve(&thread).await?;
            act.project().keep(&Receipt::new(manifest, ()))
        };
        join_all(due.into_iter().map(send)).await.into_iter().collect::<Result<()>>()?;
        Ok(Done::ran(pushed.clone()))
    }
}
