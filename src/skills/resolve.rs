//! Which methods fill a slot: the frozen ones, else those of the flags, the config or wade.

use std::path::Path;

use super::library::{DELEGATION_LIMIT, WORK_LIMIT};
use super::{Binding, Bindings, Delegation, Library, SessionKind, Slot, bundle};
use crate::config::{Config, SkillRef};
use crate::error::{Error, Result};
use crate::project::Project;

/// The skills as far as the command line names them.
#[derive(Clone, Debug, Default)]
pub struct SkillFlags {
    pub skill: Vec<SkillRef>,
    pub review_skill: Vec<SkillRef>,
    pub refresh_skills: bool,
}

/// One place that names methods for a slot. The lowest rank wins.
pub struct Candidate {
    pub rank: u8,
    pub source: String,
    pub refs: Vec<String>,
}

/// The methods of a session in `worktree`, which is `None` before there is one.
pub fn session(
    project: &Project,
    worktree: Option<&Path>,
    session: SessionKind,
    flags: &SkillFlags,
) -> Result<Bindings> {
    let frozen = if flags.refresh_skills { None } else { frozen(project, worktree)? };
    let frozen = frozen.filter(|frozen| frozen.session == session);
    let slot = |slot: Slot, named: &[SkillRef], limit: usize| {
        let Some(frozen) = frozen.as_ref().map(|frozen| frozen.slot(slot)) else {
            return bind(project, named, session_candidates(&project.config, session, slot), limit);
        };
        if named.is_empty() || bind(project, named, Vec::new(), limit)?.refs() == frozen.refs() {
            return Ok(frozen.clone());
        }
        Err(Error::failed(format!("the {slot} skills were frozen when this session began"))
            .hint("add `--refresh-skills` to replace them"))
    };
    let work = slot(Slot::Work, &flags.skill, WORK_LIMIT)?;
    Ok(Bindings {
        session,
        work,
        review: slot(Slot::Review, &flags.review_skill, DELEGATION_LIMIT)?,
    })
}

/// The methods of a delegation. A review inside its session's worktree gets that one's slot.
pub fn delegation(
    project: &Project,
    worktree: Option<&Path>,
    delegation: Delegation,
    named: &[SkillRef],
) -> Result<Binding> {
    match frozen(project, worktree)?.filter(|frozen| frozen.session.review() == delegation) {
        Some(frozen) if named.is_empty() => Ok(frozen.review),
        Some(_) => Err(Error::failed("this session's review skills were frozen when it began")
            .hint("leave out `--skill`, or replace them")
            .next(format!("wade session refresh-skills --review-skill {}", named[0]))),
        None => {
            let candidates = delegation_candidates(&project.config, delegation);
            bind(project, named, candidates, DELEGATION_LIMIT)
        }
    }
}

/// What the config and wade offer for a slot, best first. Ranks 1 and 2 are the bundle and flags.
pub fn session_candidates(config: &Config, session: SessionKind, slot: Slot) -> Vec<Candidate> {
    let settings = session.settings(config);
    let own = if slot == Slot::Work { &settings.work } else { &settings.review };
    let key = format!("sessions.{}.skills.{slot}", session.name().replace('-', "_"));
    let own = own.clone().map(|refs| Candidate { rank: 3, source: key, refs });
    let others = match slot {
        Slot::Work => vec![built_in(4, session.method())],
        Slot::Review => delegation_candidates(config, session.review()),
    };
    own.into_iter()
        .chain(others.into_iter().map(|it| Candidate { rank: it.rank + 1, ..it }))
        .collect()
}

pub fn delegation_candidates(config: &Config, delegation: Delegation) -> Vec<Candidate> {
    let key = format!("delegations.{}.skills.work", delegation.name().replace('-', "_"));
    let own = delegation.settings(config).work.clone();
    let own = own.map(|refs| Candidate { rank: 3, source: key, refs });
    own.into_iter().chain([built_in(4, delegation.name())]).collect()
}

fn built_in(rank: u8, name: &str) -> Candidate {
    Candidate { rank, source: "builtin".into(), refs: vec![format!("builtin:{name}")] }
}

fn frozen(project: &Project, worktree: Option<&Path>) -> Result<Option<Bindings>> {
    worktree.map_or(Ok(None), |worktree| bundle::frozen(project, worktree))
}

fn bind(
    project: &Project,
    named: &[SkillRef],
    candidates: Vec<Candidate>,
    limit: usize,
) -> Result<Binding> {
    let library = Library::new(&project.config, &project.repo.main.root);
    match candidates.first() {
        Some(best) if named.is_empty() => {
            let refs: Result<Vec<_>, _> = best.refs.iter().map(|text| text.parse()).collect();
            library.bind(&refs.map_err(|why: String| Error::usage(why))?, limit)
        }
        _ => library.bind(named, limit),
    }
}
