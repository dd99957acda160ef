//! `wade session`.

use clap::{Args, Subcommand};

use crate::cli::output;
use crate::cli::output::format::literal;
use crate::config::SkillRef;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::skills::bundle::{self, Manifest};
use crate::skills::{SkillFlags, Slot, resolve};

#[derive(Args)]
pub struct SessionCommand {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show the skills that were frozen for this worktree
    Describe,
    /// Freeze them again, from the flags and the main checkout as it is now
    RefreshSkills {
        /// A method for the work: builtin:NAME, project:NAME or path:DIRECTORY; may be repeated
        #[arg(long, value_name = "REF")]
        skill: Vec<SkillRef>,
        /// A method for the review; may be repeated
        #[arg(long, value_name = "REF")]
        review_skill: Vec<SkillRef>,
    },
}

impl SessionCommand {
    pub fn run(self) -> Result<()> {
        let project = Project::open()?;
        let here = &project.repo.here.root;
        let manifest = bundle::manifest(&project, here)?.ok_or_else(|| {
            Error::failed("no session has begun in this checkout")
                .hint("run this in a worktree that `wade implement` or `wade plan` made")
        })?;
        let (session, task) = (manifest.session, manifest.task_id.as_deref());
        match self.command {
            Command::Describe => {
                output::data(format!("session={}", session.name()));
                output::data(format!("workflow_revision={}", manifest.workflow_revision));
                output::data(format!("task_id={}", literal(task.unwrap_or_default())));
                output::data(format!("ai_command={}", literal(&manifest.ai_command)));
                print_slots(&manifest);
            }
            Command::RefreshSkills { skill, review_skill } => {
                let flags = SkillFlags { skill, review_skill, refresh_skills: true };
                let bindings = resolve::session(&project, Some(here), session, &flags)?;
                let manifest = bundle::freeze(&project, here, &bindings, task)?;
                output::data(format!("refreshed session={}", session.name()));
                print_slots(&manifest);
            }
        }
        Ok(())
    }
}

fn print_slots(manifest: &Manifest) {
    for slot in Slot::ALL {
        let listing = manifest.slot(slot);
        output::data(format!("slot={slot} digest={}", literal(&listing.digest)));
        for (at, skill) in listing.skills.iter().enumerate() {
            let (reference, path) = (&skill.canonical_ref, &skill.materialized_path);
            output::data(literal(&format!("  {at}: {reference} {} {path}", skill.content_digest)));
        }
    }
}
