//! `wade skills`.

use std::process::ExitCode;

use clap::{Args, Subcommand};

use super::setup::check_config::INVALID;
use crate::cli::output;
use crate::cli::output::format::literal;
use crate::error::Result;
use crate::project::Project;
use crate::skills::resolve::{self, Candidate};
use crate::skills::{Binding, Delegation, Library, SessionKind, SkillFlags, Slot, bundle};

#[derive(Args)]
pub struct Skills {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the built-in skills and the project's
    List,
    /// Show which skills a session or delegation gets, and why
    Resolve(Resolve),
    /// Check the project's skills, and every ref in the config
    Check,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Resolve {
    /// A kind of session
    #[arg(long, value_name = "KIND")]
    session: Option<SessionKind>,
    /// A kind of delegation
    #[arg(long, value_name = "KIND")]
    delegation: Option<Delegation>,
}

impl Skills {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::List => list(&*Project::open()?)?,
            Command::Resolve(command) => command.run(&*Project::open()?)?,
            Command::Check => return check(),
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn list(project: &Project) -> Result<()> {
    let found = Library::new(&project.config, &project.repo.main.root).discover()?;
    output::data("BUILTIN_SKILLS");
    for skill in Library::built_in() {
        output::data(format!("{}\t{}", skill.reference, skill.description()));
    }
    output::data("PROJECT_SKILLS");
    for skill in &found.skills {
        let (reference, source) = (literal(&skill.reference), literal(&skill.source));
        output::data(format!("{reference}\tmain:{source}\t{}", skill.digest()));
    }
    found.warnings.iter().for_each(|warning| output::warn(warning));
    Ok(())
}

fn check() -> Result<ExitCode> {
    let mut found = 0;
    let mut warnings = Vec::new();
    let errors = match Project::open() {
        Ok(project) => {
            let library = Library::new(&project.config, &project.repo.main.root);
            let discovered = library.discover()?;
            (found, warnings) = (discovered.skills.len(), discovered.warnings);
            library.faults()
        }
        Err(error) => error.to_string().lines().map(str::to_owned).collect(),
    };
    output::data(if errors.is_empty() { "VALID_SKILLS" } else { "INVALID_SKILLS" });
    output::data(format!("builtins={}\nproject={found}", Library::built_in().len()));
    super::setup::check_config::print_findings(&warnings, &errors);
    Ok(if errors.is_empty() { ExitCode::SUCCESS } else { INVALID.into() })
}

impl Resolve {
    fn run(self, project: &Project) -> Result<()> {
        let (config, here) = (&project.config, project.repo.here.root.as_path());
        let frozen = bundle::frozen(project, here)?.map(|frozen| frozen.session);
        if let Some(session) = self.session {
            let bindings = resolve::session(project, Some(here), session, &SkillFlags::default())?;
            output::data(format!("session:{}", session.name()));
            for slot in Slot::ALL {
                let candidates = resolve::session_candidates(config, session, slot);
                print(slot, bindings.slot(slot), frozen == Some(session), candidates);
            }
        }
        if let Some(delegation) = self.delegation {
            let binding = resolve::delegation(project, Some(here), delegation, &[])?;
            output::data(format!("delegation:{}", delegation.name()));
            let is_frozen = frozen.map(SessionKind::review) == Some(delegation);
            print(
                Slot::Work,
                &binding,
                is_frozen,
                resolve::delegation_candidates(config, delegation),
            );
        }
        Ok(())
    }
}

fn print(slot: Slot, binding: &Binding, is_frozen: bool, others: Vec<Candidate>) {
    output::data(format!("slot={slot} digest={}", binding.digest()));
    let frozen =
        is_frozen.then(|| Candidate { rank: 1, source: "frozen".into(), refs: binding.refs() });
    for (at, Candidate { rank, source, refs }) in frozen.into_iter().chain(others).enumerate() {
        let standing = if at == 0 { "WINNER" } else { "candidate" };
        output::data(format!(
            "  rank={rank} {standing} source={source} refs={}",
            literal(&refs.join(","))
        ));
    }
}
