//! A session's `docs`: the decision about the documentation that `done` asks for.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use crate::attended::here;
use crate::attended::readiness::Phase;
use crate::cli::{deferral, output};
use crate::error::{Error, Result};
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
        let session = phase.session();
        let (receipt, commit) = here::docs_decision(&project, session, self.not_needed.as_deref())?;
        // Unattended, whether the docs kept up is the reviewer's question.
        if !deferral::is_unattended() {
            project.keep(&receipt)?;
        }
        let decision = if self.updated { "updated" } else { "not-needed" };
        output::data(format!(
            "documentation={decision} session={} commit={commit}",
            session.name()
        ));
        Ok(())
    }
}
