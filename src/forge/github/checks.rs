//! The checks of a pull request's head.

use futures_util::future::try_join_all;
use indexmap::IndexMap;
use serde_json::Value;

use super::Github;
use super::client::REFUSED;
use super::operation::items;
use crate::error::Result;
use crate::forge::Ci;
use crate::web::{entries, text};

const CONTEXTS: &str = "pageInfo { hasNextPage endCursor } nodes {
    ... on CheckRun { id databaseId name conclusion isRequired(pullRequestNumber: $number)
        checkSuite { workflowRun { event workflow { name } } } }
    ... on StatusContext { context state description isRequired(pullRequestNumber: $number) } }";

/// Workflows for these events leave checks on a commit without testing it, as wade's own does.
#[rustfmt::skip]
const ERRANDS: [&str; 9] = [
    "check_run", "check_suite", "issue_comment", "issues", "pull_request_review",
    "pull_request_review_comment", "schedule", "status", "workflow_run",
];

fn is_errand(run: &Value) -> bool {
    ERRANDS.iter().any(|event| run["event"] == *event)
}

/// The checks among the contexts of a rollup.
fn of_contexts<'a>(contexts: impl Iterator<Item = &'a Value>) -> Vec<Check> {
    let counts =
        |it: &&Value| it["isRequired"] == true || !is_errand(&it["checkSuite"]["workflowRun"]);
    contexts.filter(counts).map(Check::of_context).collect()
}

/// One run of a check, or a commit status.
#[derive(Default)]
pub(super) struct Check {
    pub name: String,
    /// `None` until it has ended.
    pub conclusion: Option<String>,
    pub is_required: bool,
    /// The id of a check run, by which its annotations are found.
    pub node: Option<String>,
    /// The id of a job of Actions, which has a log.
    pub job: Option<u64>,
    pub description: String,
    workflow: String,
    /// A later run has a higher one.
    serial: u64,
}

#[derive(Default)]
pub(super) struct Checks {
    /// The latest run of each, which is the one that GitHub judges.
    pub latest: Vec<Check>,
    /// What became of the workflows that made no check, as clauses.
    unstarted: Vec<String>,
    /// The token may not read check runs, so there may be more.
    pub is_partial: bool,
}

impl Check {
    fn of_context(context: &Value) -> Self {
        let is_required = context["isRequired"] == true;
        if let Some(name) = context["context"].as_str() {
            let state =
                context["state"].as_str().filter(|it| !matches!(*it, "PENDING" | "EXPECTED"));
            let (conclusion, description) =
                (state.map(str::to_owned), text(&context["description"]));
            return Self {
                name: name.into(),
                conclusion,
                is_required,
                description,
                ..Self::default()
            };
        }
        let (run, serial) = (&context["checkSuite"]["workflowRun"], context["databaseId"].as_u64());
        Self {
            name: text(&context["name"]),
            conclusion: context["conclusion"].as_str().map(str::to_owned),
            is_required,
            node: context["id"].as_str().map(str::to_owned),
            job: if run.is_object() { serial } else { None },
            description: String::new(),
            workflow: text(&run["workflow"]["name"]),
            serial: serial.unwrap_or(0),
        }
    }

    /// A job or a run of a workflow, as REST has them.
    fn of_actions(item: &Value, workflow: &Value) -> Self {
        Self {
            name: text(&item["name"]),
            conclusion: item["conclusion"].as_str().map(str::to_uppercase),
            job: item["id"].as_u64(),
            workflow: text(workflow),
            serial: item["id"].as_u64().unwrap_or(0),
            ..Self::default()
        }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.conclusion.as_deref(), Some("FAILURE" | "ERROR" | "TIMED_OUT"))
    }
}

/// How a run that gave no verdict ended.
fn stalled(name: &str, conclusion: &str) -> String {
    match conclusion {
        "CANCELLED" | "STALE" => format!("`{name}` was cancelled"),
        "ACTION_REQUIRED" => format!("`{name}` waits for a person to let it run"),
        _ => format!("`{name}` failed to start"),
    }
}

/// What became of a workflow that has no job, if that is final.
fn unstarted(name: &str, conclusion: Option<&str>) -> Option<String> {
    let is_final = |it: &&str| matches!(*it, "STARTUP_FAILURE" | "FAILURE" | "ACTION_REQUIRED");
    Some(stalled(name, conclusion.filter(is_final)?))
}

fn latest(mut checks: Vec<Check>) -> Vec<Check> {
    checks.sort_by_key(|check| check.serial);
    let named = checks.into_iter().map(|it| ((it.workflow.clone(), it.name.clone()), it));
    named.collect::<IndexMap<_, _>>().into_values().collect()
}

pub(super) fn ci<'a>(checks: impl IntoIterator<Item = &'a Check>) -> Ci {
    let mut ci = Ci::default();
    for check in checks {
        match check.conclusion.as_deref() {
            None => ci.running.push(check.name.clone()),
            Some("SUCCESS" | "NEUTRAL" | "SKIPPED") => ci.passed.push(check.name.clone()),
            Some(_) if check.has_failed() => ci.failed.push(check.name.clone()),
            Some(conclusion) => ci.stalled.push(stalled(&check.name, conclusion)),
        }
    }
    ci
}

/// The checks on the tip of a base, and whether it has any. The token may not see them all.
pub(super) fn of_base(rollup: &Value) -> (Ci, bool) {
    let listed = items(&rollup["contexts"]).count();
    let ci = ci(&latest(of_contexts(items(&rollup["contexts"]))));
    let has_any = !ci.is_empty() || (rollup.is_object() && listed == 0);
    (ci, has_any)
}

impl Checks {
    pub fn ci(&self) -> Ci {
        let mut ci = ci(&self.latest);
        ci.stalled.extend_from_slice(&self.unstarted);
        ci
    }
}

/// The fields of a pull request that [`Github::checks_of`] reads.
pub(super) fn selection() -> String {
    format!(
        "headRefOid commits(last: 1) {{ nodes {{ commit {{
            statusCheckRollup {{ contexts(first: 100) {{ {CONTEXTS} }} }}
            checkSuites(last: 50) {{ nodes {{ conclusion workflowRun {{ event workflow {{ name }} }} }} }}
        }} }} }}"
    )
}

impl Github {
    /// The checks in the reply to a query with [`selection`], and those that it could not hold.
    pub(super) async fn checks_of(&self, number: u64, repository: &Value) -> Result<Checks> {
        let pull = &repository["pullRequest"];
        let (head, commit) = (text(&pull["headRefOid"]), &pull["commits"]["nodes"][0]["commit"]);
        let first_page = &commit["statusCheckRollup"]["contexts"];
        let mut contexts: Vec<_> = items(first_page).cloned().collect();
        if first_page["pageInfo"]["hasNextPage"] == true {
            let query = format!(
                "object(oid: $head) {{ ... on Commit {{ statusCheckRollup {{
                    contexts(first: $page, after: $after) {{ {CONTEXTS} }} }} }} }}"
            );
            let query = self.numbered(number, &query).with("head", "GitObjectID!", &head);
            contexts = self.read_pages(query, "/object/statusCheckRollup/contexts").await?;
        }
        let mut checks = Checks { latest: of_contexts(contexts.iter()), ..Checks::default() };

        let suites = items(&commit["checkSuites"])
            .filter(|suite| !is_errand(&suite["workflowRun"]))
            .filter_map(|suite| Some((suite["workflowRun"]["workflow"]["name"].as_str()?, suite)));
        for (name, suite) in suites.collect::<IndexMap<_, _>>() {
            if checks.latest.iter().all(|check| check.workflow != name) {
                checks.unstarted.extend(unstarted(name, suite["conclusion"].as_str()));
            }
        }
        let mut refused = entries(&repository[REFUSED]);
        if refused.any(|field| field == "statusCheckRollup" || field == "checkSuites") {
            checks.is_partial = true;
            self.add_actions(&head, &mut checks).await?;
        }
        Ok(Checks { latest: latest(checks.latest), ..checks })
    }

    /// A fine-grained token can never read check runs, but may read those of Actions as jobs.
    async fn add_actions(&self, head: &str, checks: &mut Checks) -> Result<()> {
        let list = async |path: &[&str], key: &str, query: &[(&str, &str)]| {
            let reply = self.transport.get(path, &[query, &[("per_page", "100")]].concat()).await?;
            Result::<_>::Ok(reply.body[key].as_array().cloned().unwrap_or_default())
        };
        let mut runs = list(&["actions", "runs"], "workflow_runs", &[("head_sha", head)]).await?;
        runs.retain(|run| !is_errand(run));
        let jobs_of = async |run: &Value| {
            list(&["actions", "runs", &run["id"].to_string(), "jobs"], "jobs", &[]).await
        };
        for (run, jobs) in runs.iter().zip(try_join_all(runs.iter().map(jobs_of)).await?) {
            checks.latest.extend(jobs.iter().map(|job| Check::of_actions(job, &run["name"])));
            let run = Check::of_actions(run, &run["name"]);
            if jobs.is_empty() {
                checks.unstarted.extend(unstarted(&run.name, run.conclusion.as_deref()));
            }
        }
        Ok(())
    }
}
