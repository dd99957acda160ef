//! The skills that a ref can name: the built-in ones, and those of the main checkout.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::skill::MAIN_FILE;
use super::{Binding, Skill, built_in};
use crate::config::{Config, SkillRef};
use crate::error::{Error, Result};
use crate::files::{self, name};
use crate::{globs, text};

const ROOTS: [&str; 4] = [".claude/skills", ".agents/skills", ".cursor/skills", ".github/skills"];

/// The characters of method that fit a session's work slot.
pub(super) const WORK_LIMIT: usize = 6000;
/// Those that fit a delegation, and so a review slot.
pub(super) const DELEGATION_LIMIT: usize = 8000;

pub struct Library<'a> {
    config: &'a Config,
    main: &'a Path,
}

/// The project's skills, and what is wrong with those that are missing or unclear.
#[derive(Default)]
pub struct Discovered {
    pub skills: Vec<Skill>,
    pub warnings: Vec<String>,
}

impl<'a> Library<'a> {
    pub fn new(config: &'a Config, main: &'a Path) -> Self {
        Self { config, main }
    }

    pub fn built_in() -> Vec<Skill> {
        built_in::METHODS.iter().filter_map(|(name, _)| built_in::method(name)).collect()
    }

    /// Identical copies are one skill. Those that share only a name go by their paths.
    pub fn discover(&self) -> Result<Discovered> {
        let mut found = Discovered::default();
        let directories = self.directories()?;
        let names: BTreeSet<_> = directories.iter().map(|it| name(it)).collect();
        for name in names {
            let (mut skills, errors) = self.read_named(&directories, &name);
            found.warnings.extend(errors.into_iter().map(|error| error.message));
            if skills.len() > 1 {
                found.warnings.push(ambiguous(&name, &skills).message);
                skills.iter_mut().for_each(|it| it.reference = format!("path:{}", it.source));
            }
            found.skills.extend(skills);
        }
        Ok(found)
    }

    /// A message for each list of skills in the config that cannot be used.
    pub fn faults(&self) -> Vec<String> {
        let fault = |(key, refs): ([&str; 4], &[String])| {
            let is_work = key[0] == "sessions" && key[3] == "work";
            // A ref of the wrong form is a fault of the config itself.
            let refs: Vec<_> = refs.iter().filter_map(|text| text.parse().ok()).collect();
            let error =
                self.bind(&refs, if is_work { WORK_LIMIT } else { DELEGATION_LIMIT }).err()?;
            Some(format!("`{}`: {}", key.join("."), error.message))
        };
        self.config.skill_lists().filter_map(fault).collect()
    }

    /// Reads only what `refs` name, so built-in methods cost no look at the disk.
    pub(super) fn bind(&self, refs: &[SkillRef], limit: usize) -> Result<Binding> {
        Binding::new(refs.iter().map(|it| self.get(it)).collect::<Result<_>>()?, limit)
    }

    fn get(&self, reference: &SkillRef) -> Result<Skill> {
        let unknown = |name: &str, valid: Vec<String>| {
            Error::failed(format!(
                "there is no skill `{reference}`; {}",
                text::suggest(name, valid)
            ))
            .next("wade skills list")
        };
        match reference {
            SkillRef::BuiltIn(name) => built_in::method(name).ok_or_else(|| {
                unknown(name, built_in::METHODS.iter().map(|it| it.0.into()).collect())
            }),
            SkillRef::Path(path) => Skill::read(reference.to_string(), self.main, path),
            SkillRef::Project(wanted) => {
                let directories = self.directories()?;
                let (mut skills, mut errors) = self.read_named(&directories, wanted);
                if skills.len() > 1 {
                    return Err(ambiguous(wanted, &skills));
                }
                if let Some(error) = errors.pop() {
                    return Err(error);
                }
                skills.pop().ok_or_else(|| {
                    unknown(wanted, directories.iter().map(|it| name(it)).collect())
                        .hint("skills are read from the main checkout, as `skills.project` allows")
                })
            }
        }
    }

    fn read_named(&self, directories: &[PathBuf], wanted: &str) -> (Vec<Skill>, Vec<Error>) {
        let mut skills = Vec::<Skill>::new();
        let mut errors = Vec::new();
        for directory in directories.iter().filter(|it| name(it) == wanted) {
            match Skill::read(format!("project:{wanted}"), self.main, directory) {
                Ok(skill) if skills.iter().any(|other| other.digest() == skill.digest()) => {}
                Ok(skill) => skills.push(skill),
                Err(error) => errors.push(error),
            }
        }
        (skills, errors)
    }

    /// The directories with a `SKILL.md` that the config lets wade find.
    fn directories(&self) -> Result<Vec<PathBuf>> {
        let settings = &self.config.skills.project;
        if !settings.discover {
            return Ok(Vec::new());
        }
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        ROOTS.iter().for_each(|root| self.walk(root.into(), &mut seen, &mut found));
        let include = globs::names(&settings.include)?;
        let exclude = globs::names(&settings.exclude)?;
        found.retain(|path| {
            let names = [name(path).into(), format!("project:{}", name(path)).into(), path.clone()];
            names.iter().any(|it| include.is_match(it))
                && !names.iter().any(|it| exclude.is_match(it))
        });
        Ok(found)
    }

    fn walk(&self, directory: PathBuf, seen: &mut HashSet<PathBuf>, found: &mut Vec<PathBuf>) {
        let real = files::real(&self.main.join(&directory));
        if !real.is_dir() || !seen.insert(real.clone()) {
            return;
        }
        if real.join(MAIN_FILE).exists() {
            found.push(directory);
        } else if real.starts_with(self.main) && real != self.main {
            for path in files::entries(&real) {
                self.walk(directory.join(path.file_name().unwrap_or_default()), seen, found);
            }
        }
    }
}

fn ambiguous(name: &str, skills: &[Skill]) -> Error {
    let paths = text::list(skills.iter().map(|skill| format!("path:{}", skill.source)));
    Error::failed(format!("different skills are called `{name}`; name one of {paths}"))
}
