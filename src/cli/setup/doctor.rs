//! `wade doctor`.

use std::process::ExitCode;

use console::style;

use crate::cli::output::format::literal;
use crate::cli::output::{self, wrap};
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
    let width = output::width().unwrap_or(usize::MAX);
    let subjects = diagnoses.iter().map(|it| it.subject.len()).max().unwrap_or(0);
    for diagnosis in diagnoses {
        let health = match diagnosis.health {
            Health::Ok => style("ok").green(),
            Health::Warning => style("warning").yellow(),
            Health::Problem => style("problem").red().bold(),
        };
        let mut labels = format!("{health:7}  {:subjects$}  ", literal(&diagnosis.subject));
        let fix =
            diagnosis.fix.as_ref().map(|fix| format!("{} {}", style("fix:").cyan(), literal(fix)));
        for line in diagnosis.message.lines().map(literal).chain(fix) {
            output::data(wrap::beside(&labels, &line, width));
            labels = " ".repeat(console::measure_text_width(&labels));
        }
    }
}
