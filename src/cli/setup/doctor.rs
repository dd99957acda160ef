//! `wade doctor`.

use std::process::ExitCode;

use console::style;

use crate::cli::output::format::literal;
use crate::cli::output::{self, Table};
use crate::doctor::{self, Diagnosis, Health};
use crate::error::{Error, Result};
use crate::files;
use crate::runtime;

#[derive(clap::Args)]
pub struct Doctor {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub fn run(self) -> Result<ExitCode> {
        let start = files::current_dir()?;
        let diagnoses = runtime::block_on(async |cancel| {
            cancel.run_until_cancelled(doctor::examine(&start)).await.ok_or_else(Error::interrupted)
        })?;
        if self.json {
            output::json(&serde_json::json!({"version": 1, "diagnoses": diagnoses}));
        } else {
            print(&diagnoses);
        }
        Ok(u8::from(diagnoses.iter().any(|it| it.health == Health::Problem)).into())
    }
}

fn print(diagnoses: &[Diagnosis]) {
    let mut table = Table::default();
    for diagnosis in diagnoses {
        let health = match diagnosis.health {
            Health::Ok => style("ok").green(),
            Health::Warning => style("warning").yellow(),
            Health::Problem => style("problem").red().bold(),
        };
        let mut labels = [health.to_string(), literal(&diagnosis.subject)];
        let fix =
            diagnosis.fix.as_ref().map(|fix| format!("{} {}", style("fix:").cyan(), literal(fix)));
        for line in diagnosis.message.lines().map(literal).chain(fix) {
            table.row(std::mem::take(&mut labels).into_iter().chain([line]));
        }
    }
    output::data(table.render(None));
}
