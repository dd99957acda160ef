//! A session's `docs`: the decision about the documentation that `done` asks for.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use serde_json::json;
use wade_cache::Receipt;

use crate::attended::readiness::Phase;
use crate::cli::output;
use crate::error::{Error, Result};
use crate::lifecycle::request::attended::docs_manifest;
use crate::project::Project;

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Docs {
    /// The docs were updated
    #[arg(long)]
    updated: bool,
    /// No doc is affected, for this reason
    #[arg(long, value_name = "REASON", value_parser = NonEmptyStringValueParser::new())]
    not_needed: Option<String>,
}

impl Docs {
    pub fn run(self, phase: Phase) -> Result<()> {
        let project = Project::open().map_err(Error::into_failure)?;
        let session = super::attended(phase, None).session();
        let (id, branch) = super::task_here(&project)?;
        let commit = project.repo.branch(&branch)?;
        let commit = commit.ok_or_else(|| Error::failed("the branch has no commit"))?;
        // Unattended, whether the docs kept up is the reviewer's question.
        if !super::is_unattended() {
            let decision = json!({"not_needed": self.not_needed});
            project.keep(&Receipt::new(docs_manifest(&id, session, commit), decision))?;
        }
        let decision = if self.updated { "updated" } else { "not-needed" };
        output::data(format!(
            "documentation={decision} session={} commit={commit}",
            session.name()
        ));
        Ok(())
    }
}
