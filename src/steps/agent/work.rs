//! An agent that changes the branch, from its start to its entry in the journal.
//!
//! Each stage is written to the task's record first. So whenever wade dies, the next run knows
//! whose the loose files are, and never pays again for an agent that had finished.

use serde_json::{Value, json};
use wade_cache::{Digest, Manifest};

use super::briefing::{self, Briefing};
use super::choice::Agent;
use super::headless::{self, Turn};
use super::preflight;
use super::prompt::{self, Prompt};
use crate::agents::{Reply, Role};
use crate::engine::{Act, Look, Step, Todo};
use crate::error::{Error, Result};
use crate::git::FileChange;
use crate::journal::Work;
use crate::manifest_kind::ManifestKind;
use crate::state::{Attempt, Trouble};
use crate::steps::hooks;
use crate::steps::shared::neighbours::Neighbours;
use crate::steps::shared::question::Question;
use crate::steps::shared::talk::Talk;
use crate::steps::shared::{commit, merging, pull_text, repair};
use crate::steps::values::Head;
use crate::tasks::naming;
use crate::text;

/// What an agent is asked to do.
pub struct Assignment {
    pub role: Role,
    pub agent: Agent,
    /// What the work is journalled under.
    pub manifest: Manifest,
    /// For its prompt.
    pub values: Value,
    /// For a fix, what it is to fix.
    pub troubles: Vec<Trouble>,
    /// What people have said that its `values` hold.
    pub hears: Vec<Digest>,
    /// Whether it takes up an attempt of its kind that is on record.
    pub continues: bool,
    /// The comments, if they have been read just now.
    pub talk: Option<Talk>,
}

impl Assignment {
    pub fn new(role: Role, agent: Agent, manifest: &Manifest, values: Value) -> Self {
        Self {
            role,
            agent,
            manifest: manifest.clone(),
            values,
            troubles: Vec::new(),
            hears: Vec::new(),
            continues: true,
            talk: None,
        }
    }
}

/// Has the agent work, commits what it leaves, and journals the result.
pub async fn perform(act: &mut Act, head: &mut Head, assignment: Assignment) -> Result<()> {
    let Assignment { role, agent, manifest, mut values, troubles, hears, continues, talk } =
        assignment;
    preflight::check(act, head).await?;
    let talk = match talk {
        Some(talk) => talk,
        None => Talk::of(act, head).await?,
    };
    let Briefing { comments, heard, told } = briefing::read(act, head, &talk, role, &hears)?;
    values["comments"] = comments;
    let mut attempt = Attempt {
        manifest,
        from: head.commit,
        troubles,
        reply: None,
        duration_ms: 0,
        conversation: None,
        heard,
    };
    if let Some(earlier) = &act.record().attempt
        && continues
        && earlier.manifest.kind() == attempt.manifest.kind()
    {
        attempt.from = earlier.from;
        let has_asked = act.journal().question().is_some();
        if (earlier.manifest == attempt.manifest || has_asked) && !act.is_redo {
            attempt.conversation.clone_from(&earlier.conversation);
        }
    }
    act.update(|record| record.attempt = Some(attempt))?;

    let turn = turn(act, head, role, &agent, values).await?;
    let duration_ms = act.took().as_millis() as u64;
    act.update(|record| {
        if let Some(attempt) = &mut record.attempt {
            attempt.reply = Some(turn.reply.clone());
            attempt.duration_ms = duration_ms;
            if turn.reply.stop().is_some() {
                attempt.heard = told;
            }
        }
    })?;
    if conclude(act, head).await? {
        Ok(())
    } else {
        Err(turn.failure(act, head, "changed nothing"))
    }
}

/// One turn of the agent, with the worktree saved before it and, if it goes wrong, after.
async fn turn(
    act: &mut Act,
    head: &Head,
    role: Role,
    agent: &Agent,
    mut values: Value,
) -> Result<Turn> {
    let workspace = head.workspace();
    if !workspace.was_clean() {
        head.snapshot(&format!("before {}", act.label)).await?;
    }
    workspace.distrust();
    workspace.set_clean(false);
    act.update(|record| record.untrusted = true)?;

    values["minutes"] = headless::time_limit(agent).as_secs().div_ceil(60).into();
    values["asked"] = Question::last(act).map(|it| it.stop.words().to_owned()).into();
    let prompt = Prompt { role, skills: prompt::skills(act, head, role, &[])?, values };
    let neighbours = Neighbours::of(head)?;
    let turn = headless::run(act, head, agent, &prompt, None).await;
    neighbours.protect(act, head).await;
    let turn = turn.and_then(|turn| turn.succeeded(act, head, agent));
    // A tool ends a command that takes too long, and may catch git in the middle.
    repair::clear_locks(act, head).await.ok();
    if turn.is_err()
        && let Err(error) = head.snapshot(&format!("after {} stopped", act.label)).await
    {
        act.warn(format!("the worktree keeps the agent's work, but no snapshot was made: {error}"));
    }
    turn
}

/// The need to [`conclude`] the work of an agent that finished in a run that then died.
pub fn uncommitted<S: Step>(look: &Look, work: S::Work) -> Option<Todo<S>> {
    let attempt = look.record().attempt.clone().filter(|attempt| attempt.reply.is_some())?;
    let todo = Todo::new(attempt.manifest, work).showing("committing an agent's finished work");
    Some(todo.because("an agent finished, and only its commit is left"))
}

/// The attempt of this kind that stopped short, if it left anything that an agent has to finish.
pub async fn unfinished(look: &Look, head: &Head, kind: ManifestKind) -> Result<Option<Attempt>> {
    let attempt = look.record().attempt.clone();
    let Some(attempt) = attempt.filter(|it| kind.is_kind_of(&it.manifest)) else { return Ok(None) };
    let mut is_left = look.journal().question().is_some();
    if kind == ManifestKind::Launch {
        // An agent that only read so far has a conversation worth continuing.
        let has_read = attempt.conversation.is_some() && look.journal().last_launch().is_none();
        is_left |= has_read || attempt.from != head.commit;
    }
    if let (false, Some(workspace)) = (is_left, &head.workspace) {
        is_left = !workspace.status().await?.is_clean();
    }
    Ok(is_left.then_some(attempt))
}

/// The head's whole change, as work of which no agent said anything.
pub fn of(head: &Head) -> Result<Work> {
    Ok(Work {
        from: head.fork()?,
        to: head.commit,
        change: FileChange::digest(&head.change()?),
        reply: Reply::default(),
        description: pull_text::summary_file(head),
        upon: head.footings()?,
        heard: Vec::new(),
    })
}

/// Commits and journals the work of an agent that has finished. False for a launch with no change.
pub async fn conclude(act: &mut Act, head: &mut Head) -> Result<bool> {
    let record = act.record();
    let attempt = record.attempt.clone().expect("there is an attempt to conclude");
    let kind = ManifestKind::of(&attempt.manifest);
    hooks::restore(act, head).await?;
    if attempt.reply.as_ref().is_some_and(|reply| reply.stop().is_some()) {
        return Err(stop(act, head, attempt).await?);
    }
    let message = match (&record.merge, kind) {
        (Some(merge), _) => {
            if let Err(error) = merging::check_resolved(head, merge).await {
                return act.update(|record| record.attempt = None).and(Err(error));
            }
            merging::message(head, merge)
        }
        (None, Some(ManifestKind::Launch)) => {
            let commit = act.repo().branch(&head.branch)?.unwrap_or(head.commit);
            Head { commit, ..head.clone() }.subject()?
        }
        (None, Some(ManifestKind::Address)) => naming::ADDRESSED.into(),
        (None, _) => naming::FIXED.into(),
    };
    commit_or_mend(act, head, &message).await?;
    commit::set_aside_edited_generated_files(act, head)?;

    let counts = kind != Some(ManifestKind::Launch) || !head.change()?.is_empty();
    if counts {
        let work = Work {
            from: attempt.from,
            reply: attempt.reply.unwrap_or_default(),
            heard: attempt.heard,
            ..of(head)?
        };
        let mut receipt = work.into_receipt(attempt.manifest);
        receipt.duration_ms = attempt.duration_ms;
        act.append(receipt)?;
    }
    act.update(|record| record.attempt = None)?;
    Ok(counts)
}

/// Journals and posts the words of an agent that has stopped for a person, and returns them as the
/// task's end. The attempt stays on record, for the same conversation to go on.
async fn stop(act: &mut Act, head: &mut Head, attempt: Attempt) -> Result<Error> {
    // So that another machine can take it up. What cannot be committed stays in the worktree.
    if act.record().merge.is_none() {
        commit::work(act, head, &head.subject()?).await?;
    }
    let reply = attempt.reply.unwrap_or_default();
    let work = Work { from: attempt.from, reply, heard: attempt.heard, ..of(head)? };
    let manifest = ManifestKind::Question.manifest().with("task", head.task.digest());
    act.append(work.into_receipt(manifest))?;
    act.update(|record| record.attempt.iter_mut().for_each(|attempt| attempt.reply = None))?;
    let question = Question::last(act).expect("it has just been journalled");
    if !act.run.options.safe {
        question.post(&*head.batch.services.provider, &head.task).await?;
    }
    Ok(question.error(&head.task))
}

/// Commits everything. If something stands in the way, an agent gets one turn to mend it.
pub async fn commit_or_mend(act: &mut Act, head: &mut Head, message: &str) -> Result<()> {
    let mut obstacle = commit::work(act, head, message).await?;
    if let Some(trouble) = &obstacle
        && act.config().run.fix_rounds > 0
    {
        let fixer = Agent::implementer(&act.run, &head.task)?;
        act.start(&fixer.profile)?;
        turn(act, head, Role::Fix, &fixer, json!({"troubles": [trouble]})).await?;
        obstacle = commit::work(act, head, message).await?;
    }
    let Some(Trouble { headline, evidence }) = obstacle else { return Ok(()) };
    head.snapshot(&headline).await?;
    Err(Error::failed(headline)
        .detail(text::last_lines(&evidence, 12))
        .hint(format!("it is uncommitted in `{}`", head.workspace().root().display())))
}
