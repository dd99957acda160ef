//! `review`: an independent agent's verdict on the change. Only a valid verdict leaves a receipt.

use std::path::Path;

use serde_json::json;
use wade_cache::Manifest;

use super::agent::allowance::Allowance;
use super::agent::delegate::{self, Delegate};
use super::agent::prompt::{self, Prompt};
use super::agent::{Agent, headless, work};
use super::check::Candidate;
use super::gate;
use super::values::{Evidence, Head, Verdict};
use crate::agents::{self, Decision, Finding, Reply, Role};
use crate::config::{Command, ProfileFlags, SkillRef};
use crate::engine::{Act, Claim, Done, Label, Look, Need, NodeKind, Run, Step, Todo};
use crate::error::{Error, Result};
use crate::git::FileChange;
use crate::journal::Work;
use crate::manifest_kind::ManifestKind;
use crate::process::Exit;
use crate::state::{Trouble, Waiver};
use crate::workspace::Purpose;
use crate::{policy, text};

/// Its name among the verdicts.
pub const STEP: &str = "review";

#[derive(Clone)]
pub struct Review {
    pub is_on: bool,
    /// The flags that choose the reviewer.
    pub flags: ProfileFlags,
    pub skills: Vec<SkillRef>,
    /// The reviewer runs in the person's terminal.
    pub is_interactive: bool,
    /// What `done` let through without an approval stays through.
    pub honours_waiver: bool,
}

impl Step for Review {
    type In = Evidence;
    type Out = Evidence;
    type Work = (Agent, Manifest);

    fn label(&self) -> Label {
        NodeKind::Review.into()
    }

    fn is_switched_off(&self) -> bool {
        !self.is_on
    }

    async fn inspect(&self, look: &Look, evidence: &Evidence) -> Result<Need<Self>> {
        let (head, mut evidence) = (&evidence.head, evidence.clone());
        if !self.is_on {
            return Ok(Done::skipped(evidence).because("reviews are switched off").into());
        }
        if !evidence.troubles().is_empty() {
            return Ok(Done::skipped(evidence).because("a check did not pass").into());
        }
        if let Some((change, waiver)) = look.record().waived
            && self.honours_waiver
            && change == FileChange::digest(&head.require_change()?)
        {
            return Ok(Done::skipped(Evidence { waiver: Some(waiver), ..evidence }).into());
        }
        let (reviewer, manifest) = self.question(look, head)?;
        evidence.waiver = self.waiver(look);
        // Before any approval, and whatever `--redo` says: asking again must not roll the dice.
        if let Some(rejection) = look.journal().rejection(&manifest).and_then(Work::of) {
            return Ok(rejected(&evidence, &rejection).keyed(manifest).into());
        }
        let (approved, profile) = (approved(&evidence, &manifest), reviewer.profile.clone());
        let todo = Todo::new(manifest.clone(), (reviewer, manifest))
            .unless_receipt(move |_| Some(approved.clone()))
            .assuming(evidence.with(STEP, Verdict::Planned));
        if self.is_interactive {
            return Ok(todo.into());
        }
        Ok(todo.claiming(Claim::Reviewer).starting(&profile).into())
    }

    async fn act(&self, act: &mut Act, input: &Evidence, work: Self::Work) -> Result<Done<Self>> {
        let ((reviewer, manifest), head) = (work, &input.head);
        reviewer.check_installed()?;
        let prompt = self.prompt(act, input).await?;
        let (mut reply, verdict) = if self.is_interactive {
            (Reply::default(), self.interactively(act, head, &reviewer, &prompt).await?)
        } else {
            let (look, candidate) = (Look::clone(act), Candidate::of(head)?);
            let wanted = candidate.wanted(&look, Purpose::Read);
            let lease = candidate.checkouts.lease(&wanted, &mut act.log).await?;
            let mut workspace = lease.workspace.clone();
            workspace.variables.clone_from(&head.workspace().variables);
            headless(act, &Head { workspace: Some(workspace), ..head.clone() }, &reviewer, prompt)
                .await?
        };
        reply.answer = Some(json!(verdict));
        let work = Work { reply, description: None, ..work::of(head)? };
        let evidence = Evidence { waiver: self.waiver(act), ..input.clone() };
        if verdict.verdict == Decision::Changes {
            act.append(work.clone().into_receipt(manifest).took(act.took()))?;
            return Ok(rejected(&evidence, &work));
        }
        Ok(Done::ran(approved(&evidence, &manifest)).keeping(json!(work)))
    }

    async fn finish(&self, act: &mut Act, _: &Evidence, evidence: &mut Evidence) -> Result<()> {
        match evidence.verdict(STEP) {
            Some(Verdict::Failed(_)) => gate::withdraw(act, &evidence.head),
            _ => Ok(()),
        }
    }
}

impl Review {
    /// The usual reviewer, to whom the run's profile flags do not apply.
    pub fn usual(run: &Run) -> Self {
        Self {
            is_on: run.project.config.reviews(),
            flags: run.options.profile.sandbox_only(),
            skills: Vec::new(),
            is_interactive: false,
            honours_waiver: false,
        }
    }

    fn waiver(&self, look: &Look) -> Option<Waiver> {
        policy::names_another_reviewer(look.config(), &self.flags).then_some(Waiver::OtherReviewer)
    }

    /// Who is asked, and about what. Earlier findings are in the prompt but not in the key, so one
    /// change has one verdict.
    pub fn question(&self, look: &Look, head: &Head) -> Result<(Agent, Manifest)> {
        let changes = head.require_change()?;
        let reviewer = if self.is_interactive {
            Agent::for_command(
                look.project(),
                Command::ReviewImplementation,
                &self.flags,
                true,
                None,
            )?
        } else {
            Agent::reviewer(&look.run, &self.flags, look.journal().implementer())?
        };
        let file = |change: &[FileChange]| {
            let path = &change[0].path;
            let name = path.to_str().map_or_else(|| format!("{path:?}"), str::to_owned);
            (format!("file:{name}"), FileChange::digest(change))
        };
        let skills = prompt::skills(look, head, Role::Review, &self.skills)?;
        let manifest = ManifestKind::Review
            .manifest()
            .with_all(skills.map(|skills| ("skills", skills.digest())))
            .with_all(changes.chunks(1).map(file))
            .with("task", head.task.digest())
            .with("prompt", agents::prompt::review_digest())
            .with_all(reviewer.as_judge());
        Ok((reviewer, manifest))
    }

    pub async fn prompt(&self, look: &Look, evidence: &Evidence) -> Result<Prompt> {
        let head = &evidence.head;
        head.refuse_copied_files()?;
        let passed = evidence.verdicts.iter().filter_map(|(step, _)| step.strip_prefix("check:"));
        let values = json!({
            "diff": delegate::diff(&look.repo().git(), head.fork()?, head.commit).await?,
            "checks": text::list(passed),
            "earlier_findings": Finding::list(&look.journal().findings()),
            "minutes": 0,
        });
        let skills = prompt::skills(look, head, Role::Review, &self.skills)?;
        Ok(Prompt { role: Role::Review, skills, values })
    }

    async fn interactively(
        &self,
        act: &Act,
        head: &Head,
        reviewer: &Agent,
        prompt: &Prompt,
    ) -> Result<agents::Verdict> {
        let prompt = prompt.render(act, head, false).await?;
        let delegate = Delegate {
            project: &act.run.project,
            command: Command::ReviewImplementation,
            flags: &self.flags,
            directory: head.workspace().root(),
            cancel: act.cancel(),
            tell: &|words| act.run.warn(words),
        };
        let in_file = |file: &Path| {
            format!("{prompt}\nWrite that object, and nothing else, to `{}`.\n", file.display())
        };
        let answer = serde_json::from_str(&delegate.interactively(reviewer, in_file).await?).ok();
        let verdict = answer.as_ref().and_then(agents::Verdict::from_answer);
        verdict.ok_or_else(|| Error::failed("the reviewer gave no verdict"))
    }
}

async fn headless(
    act: &mut Act,
    head: &Head,
    reviewer: &Agent,
    mut prompt: Prompt,
) -> Result<(Reply, agents::Verdict)> {
    let size = prompt.values["diff"].as_str().map_or(0, str::len);
    let mut allowance = Allowance::new(&reviewer.profile, size);
    let turn = loop {
        prompt.values["minutes"] = allowance.limit.as_secs().div_ceil(60).into();
        let turn = headless::run(act, head, reviewer, &prompt, Some(allowance.limit)).await?;
        if !(matches!(turn.exit, Exit::TimedOut(_)) && allowance.extend()) {
            break turn.succeeded(act, head, reviewer)?;
        }
        let seconds = allowance.limit.as_secs();
        act.warn(format!("the reviewer {}, and gets one more try of {seconds} s", turn.exit));
        act.start(&reviewer.profile)?;
    };
    match turn.reply.answer.as_ref().and_then(agents::Verdict::from_answer) {
        Some(verdict) => Ok((turn.reply, verdict)),
        None => Err(turn.failure(act, head, "gave no verdict")),
    }
}

/// The end of a step that found `review` to have asked for changes.
pub fn rejected<S: Step<Out: From<Evidence>>>(evidence: &Evidence, review: &Work) -> Done<S> {
    let verdict = review.reply.answer.as_ref().and_then(agents::Verdict::from_answer);
    let findings = verdict.map(|verdict| verdict.findings).unwrap_or_default();
    let headline = "the reviewer asked for changes";
    let trouble = Trouble { headline: headline.into(), evidence: Finding::list(&findings) };
    Done::failed(
        Evidence { findings, ..evidence.with(STEP, Verdict::Failed(trouble)) }.into(),
        headline,
    )
}

fn approved(evidence: &Evidence, review: &Manifest) -> Evidence {
    let reviewer = review.get("tool").map(str::to_owned);
    Evidence { reviewer, ..evidence.with(STEP, Verdict::Passed(review.key())) }
}
