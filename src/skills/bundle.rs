//! A session's workflow and skills, frozen as files under `.wade/session/`.
//!
//! An agent can edit its worktree, so a task's bundle has a second copy among wade's state, and
//! only that one is ever read back for a reviewer.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::skill::{self, Files, MAIN_FILE};
use super::{Binding, Bindings, Library, SessionKind, Skill, Slot, built_in};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::git::worktrees;
use crate::project::Project;

pub const DIRECTORY: &str = ".wade/session";
const MANIFEST: &str = "manifest.json";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    schema_version: u32,
    pub session: SessionKind,
    pub workflow_revision: u32,
    bundle_digest: String,
    pub task_id: Option<String>,
    pub ai_command: String,
    bindings: Slots,
}

#[derive(Serialize, Deserialize)]
struct Slots {
    work: Listing,
    review: Listing,
}

#[derive(Serialize, Deserialize)]
pub struct Listing {
    pub digest: String,
    pub skills: Vec<Listed>,
}

#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub canonical_ref: String,
    source_path: String,
    /// From the root of the worktree.
    pub materialized_path: String,
    pub content_digest: String,
    files: Vec<String>,
}

impl Manifest {
    pub fn slot(&self, slot: Slot) -> &Listing {
        if slot == Slot::Work { &self.bindings.work } else { &self.bindings.review }
    }
}

/// The manifest of the session in `worktree`, even one that wade-cli began.
pub fn manifest(project: &Project, worktree: &Path) -> Result<Option<Manifest>> {
    let without_it = "without it, reviews use the skills that the config names";
    let trusted = trusted_copy(project, worktree)
        .map(|copy| files::read_vital_json(&copy.join(MANIFEST), without_it));
    match trusted.transpose()?.flatten() {
        Some(manifest) => Ok(Some(manifest)),
        None => files::read_json(&worktree.join(DIRECTORY).join(MANIFEST)),
    }
}

/// The skills that wade froze for `worktree`, as they were then.
pub fn frozen(project: &Project, worktree: &Path) -> Result<Option<Bindings>> {
    let Some(manifest) = manifest(project, worktree)? else { return Ok(None) };
    let directory = match trusted_copy(project, worktree).filter(|it| it.join(MANIFEST).exists()) {
        Some(copy) => copy,
        // Planning judges no branch, and its worktree should leave no state behind.
        None if manifest.session == SessionKind::Plan && !is_task(project, worktree)? => {
            worktree.join(DIRECTORY)
        }
        None => return Ok(None),
    };
    let skill = |listed: &Listed| {
        let path = Path::new(&listed.materialized_path).strip_prefix(DIRECTORY).ok()?;
        let skill = Skill::read(listed.canonical_ref.clone(), &directory, path).ok()?;
        (skill.digest() == listed.content_digest)
            .then(|| Skill { source: listed.source_path.clone(), ..skill })
    };
    let binding = |slot| {
        let skills = manifest.slot(slot).skills.iter().map(skill).collect::<Option<_>>();
        skills.map(|skills| Binding { skills }).ok_or_else(|| {
            Error::failed(format!("the frozen {slot} skills are damaged"))
                .next("wade session refresh-skills")
        })
    };
    let work = binding(Slot::Work)?;
    let review = binding(Slot::Review)?;
    Ok(Some(Bindings { session: manifest.session, work, review }))
}

/// Writes the bundle into `worktree`, in place of any other, and repairs one that was edited.
///
/// A planning session may pass any directory.
pub fn freeze(
    project: &Project,
    worktree: &Path,
    bindings: &Bindings,
    task: Option<&str>,
) -> Result<Manifest> {
    let target = files::real(worktree).join(DIRECTORY);
    if files::real(&target) != target {
        return Err(Error::failed(format!("`{}` is behind a link", target.display())).hint(
            "remove the link, since wade writes its session files only inside the worktree",
        ));
    }
    let mut content = content(project, bindings)?;
    let session = bindings.session;
    let manifest = Manifest {
        schema_version: 1,
        session,
        workflow_revision: 1,
        bundle_digest: skill::digest(&content),
        task_id: task.map(str::to_owned),
        ai_command: session.command().settings(&project.config).0.into(),
        bindings: Slots { work: listing(&bindings.work), review: listing(&bindings.review) },
    };
    let json =
        serde_json::to_string_pretty(&manifest).could_not("encode the session's manifest")?;
    content.insert(MANIFEST.into(), json.into());
    let trusted = trusted_copy(project, worktree);
    if let Some(copy) = trusted.filter(|copy| session != SessionKind::Plan || copy.exists()) {
        replace(&copy, &content)?;
    }
    replace(&target, &content).map(|()| manifest)
}

/// Where a skill's files are, from the root of the worktree.
pub(super) fn path_of(skill: &Skill) -> String {
    format!("{DIRECTORY}/{}", place(skill))
}

fn place(skill: &Skill) -> String {
    match skill.reference.split_once(':') {
        Some(("builtin", name)) => format!("skills/builtin/{name}"),
        Some(("project", name)) => format!("skills/project/{name}"),
        // Two paths may end in the same name.
        _ => {
            format!("skills/project/{}-{:.8}", skill.name(), wade_cache::Digest::of(&skill.source))
        }
    }
}

fn trusted_copy(project: &Project, worktree: &Path) -> Option<PathBuf> {
    Some(project.state.checkout_file(&worktrees::open(&project.repo, worktree)?, "session"))
}

fn is_task(project: &Project, worktree: &Path) -> Result<bool> {
    let checkout = worktrees::open(&project.repo, worktree);
    Ok(checkout.map(|it| project.state.task_at(&it)).transpose()?.flatten().is_some())
}

fn listing(binding: &Binding) -> Listing {
    let listed = |skill: &Skill| Listed {
        canonical_ref: skill.reference.clone(),
        source_path: skill.source.clone(),
        materialized_path: path_of(skill),
        content_digest: skill.digest(),
        files: skill.files.keys().cloned().collect(),
    };
    Listing { digest: binding.digest(), skills: binding.skills.iter().map(listed).collect() }
}

fn content(project: &Project, bindings: &Bindings) -> Result<Files> {
    let line = |skill: &Skill| format!("- `{}/{MAIN_FILE}`\n", path_of(skill));
    let methods: String = bindings.work.skills.iter().map(line).collect();
    let workflow = format!(
        "{}\n{}\n## Your methods\n\nRead these before the work, in this order:\n\n{methods}",
        built_in::workflow(bindings.session),
        built_in::RULES
    );
    let mut content = Files::from([
        ("WORKFLOW.md".into(), workflow.into()),
        ("AVAILABLE_SKILLS.md".into(), available(project)?.into()),
    ]);
    for (name, text) in built_in::REFERENCES {
        content.insert(format!("reference/{name}.md"), text.to_string().into());
    }
    for (name, text) in built_in::SUPPORT {
        content.insert(format!("support/{name}/{MAIN_FILE}"), text.to_string().into());
    }
    for skill in bindings.work.skills.iter().chain(&bindings.review.skills) {
        let placed = skill
            .files
            .iter()
            .map(|(path, file)| (format!("{}/{path}", place(skill)), file.clone()));
        content.extend(placed);
    }
    Ok(content)
}

fn available(project: &Project) -> Result<String> {
    let main = &project.repo.main.root;
    let line = |skill: &Skill| {
        let path = main.join(&skill.source).join(MAIN_FILE);
        format!("- `{}`: {}\n", path.display(), crate::text::start_of(&skill.description(), 300))
    };
    let skills = Library::new(&project.config, main).discover()?.skills;
    let list: String = skills.iter().map(line).collect();
    let list = if list.is_empty() { "There are none.\n" } else { &list };
    Ok(format!("# The project's skills\n\nRead one only when the work calls for it.\n\n{list}"))
}

/// Makes `target` hold `content`. It is built aside, so that no reader sees half of it.
fn replace(target: &Path, content: &Files) -> Result<()> {
    let is_there = |(path, file): (&String, &skill::File)| {
        fs::read(target.join(path)).is_ok_and(|bytes| bytes == file.bytes)
    };
    let present = WalkDir::new(target).into_iter().flatten().filter(|it| !it.file_type().is_dir());
    if content.iter().all(is_there) && present.count() == content.len() {
        return Ok(());
    }
    let parent = target.parent().expect("a bundle is inside a directory");
    let write = || {
        fs::create_dir_all(parent)?;
        let scratch = tempfile::tempdir_in(parent)?;
        let new = scratch.path().join("new");
        for (path, file) in content {
            let path = new.join(path);
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(&path, &file.bytes)?;
            if file.executable {
                fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
            }
        }
        if target.exists() {
            fs::rename(target, scratch.path().join("old"))?;
        }
        fs::rename(new, target)
    };
    write().could_not(format_args!("write `{}`", target.display()))
}
