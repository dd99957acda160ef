//! One reviewer's verdict as a node. Only a valid verdict leaves a receipt.

use std::path::Path;

use futures_util::join;
use serde_json::json;
use wade_cache::{Digest, Manifest, Receipt};

use super::{brief, diff, key};
use crate::agents::{self, Decision, Finding, Reply, Role};
use crate::config::{Command, FurtherReview, ProfileFlags, SkillRef};
use crate::engine::{Act, Claim, Done, Label, Look, Need, NodeKind, Run, Step, Todo};
use crate::error::{Error, Result};
use crate::git::FileChange;
use crate::globs::Inputs;
use crate::journal::Work;
use crate::manifest_kind::ManifestKind;
use crate::process::Exit;
use crate::state::{Trouble, Waiver};
use crate::steps::agent::allowance::Allowance;
use crate::steps::agent::delegate::Delegate;
use crate::steps::agent::prompt::{self, Prompt};
use crate::steps::agent::{Agent, headless, work};
use crate::steps::check::Candidate;
use crate::steps::gate;
use crate::steps::shared::talk::Talk;
use crate::steps::values::{Evidence, Head, Verdict};
use crate::workspace::Purpose;
use crate::{policy, text};

/// The usual reviewer's name among the verdicts.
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
    /// Set for a reviewer beside the usual one.
    pub further: Option<(&'static str, &'static FurtherReview)>,
}

/// Who is asked, and about what. Comments, earlier rounds and the evidence about tests are in the
/// prompt but not in the key, so one change has one verdict.
pub struct Question {
    reviewer: Agent,
    manifest: Manifest,
    v1: Option<Manifest>,
}

impl Step for Review {
    type In = Evidence;
    type Out = Evidence;
    type Work = Question;

    fn label(&self) -> Label {
        self.name().map_or(NodeKind::Review.into(), |name| NodeKind::Review.named(name))
    }

    fn is_switched_off(&self) -> bool {
        !self.is_on
    }

    async fn inspect(&self, look: &Look, evidence: &Evidence) -> Result<Need<Self>> {
        if let Some(done) = self.without_asking(look, evidence)? {
            return Ok(done.into());
        }
        let evidence = Evidence { waiver: self.waiver(look), ..evidence.clone() };
        let question = self.question(look, &evidence.head)?;
        // Before any approval, and whatever `--redo` says: asking again must not roll the dice.
        if let Some(rejection) = key::rejection(look, &evidence.head, &question.manifest).await? {
            return Ok(self.rejected(&evidence, &rejection).keyed(question.manifest).into());
        }
        let (planned, review) = (evidence.with(&self.step(), Verdict::Planned), self.clone());
        let (manifest, v1) = (question.manifest.clone(), question.v1.clone());
        let profile = question.reviewer.profile.clone();
        let todo = Todo::new(manifest, question)
            .unless_receipt(move |receipt| Some(review.approved(&evidence, receipt)))
            .also_under(v1)
            .assuming(planned);
        if self.is_interactive {
            return Ok(todo.into());
        }
        Ok(todo.claiming(Claim::Reviewer).starting(&profile).into())
    }

    async fn act(&self, act: &mut Act, input: &Evidence, work: Question) -> Result<Done<Self>> {
        let (Question { reviewer, manifest, .. }, head) = (work, &input.head);
        reviewer.check_installed()?;
        let (mut prompt, look) = (self.prompt(act, input)?, Look::clone(act));
        let lease = async {
            if self.is_interactive {
                return Ok(None);
            }
            let candidate = Candidate::of(head)?;
            let wanted = candidate.wanted(&look, Purpose::Read);
            candidate.checkouts.lease(&wanted, &mut act.log).await.map(Some)
        };
        let (talk, lease) = join!(Talk::of(&look, head), lease);
        let talk = talk?;
        prompt.values["comments"] = talk.shown(&[]);
        let (mut reply, verdict) = if let Some(lease) = lease? {
            let mut workspace = lease.workspace.clone();
            workspace.variables.clone_from(&head.workspace().variables);
            workspace.variables.extend(self.name().map(|name| ("WADE_REVIEW", name.to_owned())));
            let head = Head { workspace: Some(workspace), ..head.clone() };
            headless(act, &head, &reviewer, prompt).await?
        } else {
            (Reply::default(), self.interactively(act, head, &reviewer, &prompt).await?)
        };
        reply.answer = Some(json!(verdict));
        let work = Work { reply, description: None, ..work::of(head)? };
        let evidence = Evidence { waiver: self.waiver(act), ..input.clone() };
        if verdict.verdict == Decision::Changes {
            let heard = talk.digests().into_iter().chain(act.journal().heard());
            let manifest = manifest.with_all(heard.map(|it| (format!("{}{it}", key::HEARD), "")));
            act.append(work.clone().into_receipt(manifest).took(act.took()))?;
            return Ok(self.rejected(&evidence, &work));
        }
        let mut receipt = work.into_receipt(manifest);
        if !evidence.about_tests.is_empty() {
            receipt.output["tests"] = json!(evidence.about_tests);
        }
        Ok(Done::ran(self.approved(&evidence, &receipt)).keeping(receipt.output))
    }

    async fn finish(&self, act: &mut Act, _: &Evidence, evidence: &mut Evidence) -> Result<()> {
        match evidence.verdict(&self.step()) {
            Some(Verdict::Failed(_)) => gate::withdraw(act, &evidence.head),
            _ => Ok(()),
        }
    }
}

/// Whether any of these reviewers will be asked, and so has a use for more evidence.
pub struct IsOpen(pub Vec<Review>);

impl Step for IsOpen {
    type In = Evidence;
    type Out = bool;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Review.named("evidence")
    }

    async fn inspect(&self, look: &Look, evidence: &Evidence) -> Result<Need<Self>> {
        let (options, head, mut is_open) = (&look.run.options, &evidence.head, false);
        for review in &self.0 {
            is_open |= review.without_asking(look, evidence)?.is_none()
                && review.rejection(look, head).await?.is_none()
                && (options.redoes(NodeKind::Review) || !review.has_approved(look, head)?);
        }
        Ok(Done::skipped(is_open && !options.dry_run).into())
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
            further: None,
        }
    }

    /// The config's further reviewers, which work beside this one.
    pub fn further(&self, run: &Run) -> Vec<Self> {
        let beside = |(name, review): (&'static String, &'static FurtherReview)| Self {
            flags: self.flags.for_reviewer(review),
            is_interactive: false,
            further: Some((name, review)),
            ..self.clone()
        };
        run.project.config.get().reviews.iter().map(beside).collect()
    }

    fn name(&self) -> Option<&'static str> {
        self.further.map(|(name, _)| name)
    }

    /// Its name among the verdicts.
    pub fn step(&self) -> String {
        self.label().step()
    }

    fn waiver(&self, look: &Look) -> Option<Waiver> {
        let is_another = policy::names_another_reviewer(look.config(), &self.flags);
        (is_another && self.further.is_none()).then_some(Waiver::OtherReviewer)
    }

    fn without_asking(&self, look: &Look, evidence: &Evidence) -> Result<Option<Done<Self>>> {
        let skipped = |why| Ok(Some(Done::skipped(evidence.clone()).because(why)));
        if !self.is_on {
            return skipped("reviews are switched off");
        }
        if !evidence.troubles().is_empty() {
            return skipped("a check did not pass");
        }
        if let Some((_, review)) = self.further {
            let inputs = Inputs::new(&review.inputs)?;
            if !evidence.head.change()?.iter().any(|change| inputs.covers(&change.path)) {
                return skipped("the change touches none of its inputs");
            }
        }
        if let Some((change, waiver)) = look.record().waived
            && self.honours_waiver
            && change == FileChange::digest(&evidence.head.require_change()?)
        {
            return Ok(Some(Done::skipped(Evidence { waiver: Some(waiver), ..evidence.clone() })));
        }
        Ok(None)
    }

    /// What any verdict on the head is about.
    fn subject(&self, look: &Look, head: &Head) -> Result<Manifest> {
        let manifest = ManifestKind::Review.manifest().with("task", head.task.digest());
        let manifest = manifest.with_all(self.name().map(|name| (key::NAME, name)));
        Ok(manifest.with_all(key::patch(look.repo(), &head.change()?)?))
    }

    fn question(&self, look: &Look, head: &Head) -> Result<Question> {
        let (changes, command) = (head.require_change()?, Command::ReviewImplementation);
        let reviewer = if self.is_interactive {
            Agent::for_command(look.project(), command, &self.flags, true, None)?
        } else {
            Agent::reviewer(&look.run, &self.flags, look.journal().implementer())?
        };
        let skills = prompt::skills(look, head, Role::Review, &self.skills)?;
        let asked = ManifestKind::Review
            .manifest()
            .with("task", head.task.digest())
            .with_all(skills.map(|skills| ("skills", skills.digest())))
            .with_all(self.further.map(|(_, review)| ("focus", Digest::of(&review.prompt))))
            .with_all(reviewer.as_judge());
        let v1 = self.further.is_none().then(|| key::v1(&asked, &changes));
        Ok(Question { reviewer, manifest: asked.with_all(self.subject(look, head)?.fields()), v1 })
    }

    pub async fn rejection(&self, look: &Look, head: &Head) -> Result<Option<Work>> {
        key::rejection(look, head, &self.subject(look, head)?).await
    }

    pub fn has_approved(&self, look: &Look, head: &Head) -> Result<bool> {
        let Question { manifest, v1, .. } = self.question(look, head)?;
        let receipts = [manifest].into_iter().chain(v1).map(|it| look.project().receipt(&it));
        Ok(receipts.collect::<Result<Vec<_>>>()?.iter().any(Option::is_some))
    }

    pub fn prompt(&self, look: &Look, evidence: &Evidence) -> Result<Prompt> {
        let head = &evidence.head;
        head.refuse_copied_files()?;
        let passed = evidence.verdicts.iter().filter_map(|(step, _)| step.strip_prefix("check:"));
        let values = json!({
            "diff": diff::shown(look.repo(), head.fork()?, head.commit)?,
            "checks": text::list(passed),
            "instructions": brief::instructions(look, head)?,
            "earlier_rounds": brief::earlier_rounds(look, head, self.name()),
            "test_evidence": evidence.about_tests.join("\n"),
            "focus": self.further.map_or("", |(_, review)| review.prompt.trim()),
            "minutes": 0,
        });
        let skills = prompt::skills(look, head, Role::Review, &self.skills)?;
        Ok(Prompt { role: Role::Review, skills, values })
    }

    /// The end of a step that found `review` to have asked for changes.
    pub fn rejected<S: Step<Out: From<Evidence>>>(
        &self,
        evidence: &Evidence,
        review: &Work,
    ) -> Done<S> {
        let findings = findings(review);
        let headline = match self.name() {
            Some(name) => format!("the reviewer `{name}` asked for changes"),
            None => "the reviewer asked for changes".into(),
        };
        let trouble = Trouble { headline: headline.clone(), evidence: Finding::list(&findings) };
        let evidence =
            Evidence { findings, ..evidence.with(&self.step(), Verdict::Failed(trouble)) };
        Done::failed(evidence.into(), headline)
    }

    fn approved(&self, evidence: &Evidence, receipt: &Receipt) -> Evidence {
        Evidence {
            reviewer: receipt.manifest.get("tool").map(str::to_owned),
            remarks: Work::of(receipt).as_ref().map(findings).unwrap_or_default(),
            about_tests: serde_json::from_value(receipt.output["tests"].clone())
                .unwrap_or_default(),
            ..evidence.with(&self.step(), Verdict::Passed(receipt.manifest.key()))
        }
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

fn findings(review: &Work) -> Vec<Finding> {
    let verdict = review.reply.answer.as_ref().and_then(agents::Verdict::from_answer);
    verdict.map(|verdict| verdict.findings).unwrap_or_default()
}
