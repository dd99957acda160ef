//! What wade adds under GitHub Actions: log groups, annotations, outputs and a step summary.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::{env, io};

use super::format::literal_lines;
use super::markdown;
use super::streams::is_in_actions;
use crate::engine::{NodeReport, NodeStatus, Summary};
use crate::git::Repo;
use crate::state::{State, TaskStatus, logs};
use crate::text;

/// How much of the end of each log goes into a group.
const LOG_TAIL: u64 = 64 << 10;

fn command(name: &str, properties: &[(&str, String)], message: &str) {
    let data = |text: &str| {
        literal_lines(text).replace('%', "%25").replace('\n', "%0A").replace("##[", "## [")
    };
    let property = |(name, value): &(&str, String)| {
        format!("{name}={}", data(value).replace(':', "%3A").replace(',', "%2C"))
    };
    let properties = text::join(properties.iter().map(property), ",");
    writeln!(io::stderr(), "::{}::{}", format!("{name} {properties}").trim_end(), data(message))
        .ok();
}

fn append(variable: &str, text: &str) {
    if is_in_actions()
        && let Some(path) = env::var_os(variable)
        && let Err(error) = File::options()
            .create(true)
            .append(true)
            .open(path)
            .and_then(|mut file| file.write_all(text.as_bytes()))
    {
        super::warn(&format!("could not write `{variable}`: {error}"));
    }
}

/// Sets an output of the step. The value is one line.
pub fn set_output(name: &str, value: &str) {
    append("GITHUB_OUTPUT", &format!("{name}={}\n", value.replace(['\n', '\r'], " ")));
}

pub fn report(summary: &Summary, state: &State) {
    if !is_in_actions() {
        return;
    }
    if summary.tasks.is_empty()
        && let Ok(repo) = Repo::discover(Path::new("."))
    {
        let acted =
            |node: &&NodeReport| matches!(node.status, NodeStatus::Ran | NodeStatus::Failed);
        let labels = summary.nodes.iter().filter(acted).map(|node| node.label.to_string());
        groups("", &state.checkout_file(&repo.here, "logs"), labels.collect());
    }
    for task in &summary.tasks {
        let labels = task.timeline.iter().map(|span| span.node.clone());
        groups(&format!("{}/", task.id), &state.task_file(&task.id, "logs"), labels.collect());
        let title = ("title", format!("Task {} {}", task.id, task.status));
        for finding in &task.findings {
            let mut properties = Vec::new();
            properties.extend(finding.path.clone().map(|path| ("file", path)));
            properties.extend(finding.line.map(|line| ("line", line.to_string())));
            properties.push(title.clone());
            command("error", &properties, &finding.message);
        }
        if let Some(reason) = &task.reason {
            let level = match task.status {
                TaskStatus::Failed => "error",
                TaskStatus::Waiting => "notice",
                _ => "warning",
            };
            command(level, &[title], reason);
        }
    }
    summary.errors.iter().for_each(|error| command("error", &[], &error.message));

    let (done, unfinished): (Vec<_>, Vec<_>) =
        summary.tasks.iter().partition(|task| task.status == TaskStatus::Done);
    let pulls = summary.tasks.iter().filter_map(|task| task.pr.as_ref());
    set_output("done", &text::join(done.iter().map(|task| &task.id), " "));
    set_output("unfinished", &text::join(unfinished.iter().map(|task| &task.id), " "));
    set_output("pull-requests", &text::join(pulls.map(|pull| pull.number), " "));
    set_output("cost-usd", &summary.cost.usd.to_string());
    set_output("exit-code", &summary.exit_code().to_string());
    append("GITHUB_STEP_SUMMARY", &markdown::summary(summary));
}

/// The end of the latest log of each of `nodes`, folded.
fn groups(prefix: &str, directory: &Path, nodes: Vec<String>) {
    for log in logs::latest(logs::list(directory)) {
        if nodes.contains(&log.node) {
            command("group", &[], &format!("{prefix}{}", log.node));
            super::note(literal_lines(tail(&log).unwrap_or_default().trim_end()));
            command("endgroup", &[], "");
        }
    }
}

fn tail(log: &logs::LogFile) -> io::Result<String> {
    let mut file = File::open(&log.path)?;
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LOG_TAIL)))?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
