//! The jobs that GitHub Actions, or Gitea's, runs for a pull request.

use serde_json::{Value, json};

use super::expression::{fill, holds};
use super::job::{Job, Step, Variables, each, entries, has_other_purpose, text};
use super::matrix;
use super::source::{Source, within};
use crate::forge::ci_files::WORKFLOWS;

/// An action's inputs, with their defaults.
type Inputs = &'static [(&'static str, &'static str)];

/// How deep workflows and actions may call each other.
const DEEPEST: usize = 3;
/// Actions that stand for a command: the command, and the inputs that follow it.
#[rustfmt::skip]
const ACTIONS: &[(&str, &str, Inputs)] = &[
    ("actions-rs/cargo", "cargo", &[("command", ""), ("args", "")]),
    ("actions-rs/clippy-check", "cargo clippy", &[("args", "")]),
    ("actions-rust-lang/rustfmt", "cargo fmt --all --check", &[]),
    ("astral-sh/ruff-action", "ruff", &[("args", "check"), ("src", "")]),
    ("chartboost/ruff-action", "ruff", &[("args", "check"), ("src", "")]),
    ("crate-ci/typos", "typos", &[]),
    ("dominikh/staticcheck-action", "staticcheck ./...", &[]),
    ("golangci/golangci-lint-action", "golangci-lint run", &[("args", "")]),
    ("gradle/gradle-build-action", "./gradlew", &[("arguments", "")]),
    ("j178/prek-action", "prek run", &[("extra-args", "--all-files")]),
    ("pre-commit/action", "pre-commit run", &[("extra_args", "--all-files")]),
    ("psf/black", "black", &[("options", "--check --diff"), ("src", ".")]),
];

pub fn jobs(source: &Source) -> Vec<Job> {
    let mut jobs = Vec::new();
    for path in WORKFLOWS.iter().flat_map(|directory| source.below(directory)) {
        let workflow = source.yaml(path);
        // YAML 1.1 reads a bare `on` as true.
        let events = workflow.get("on").unwrap_or(&workflow["true"]);
        if is_for_pull_requests(events)
            && !has_other_purpose(path.rsplit('/').next().unwrap_or(path))
        {
            add_workflow(source, path, json!({}), 0, &mut jobs);
        }
    }
    jobs
}

fn is_for_pull_requests(events: &Value) -> bool {
    let is_only_for_itself = |filter: &Value| {
        let paths = each(&filter["paths"]);
        !paths.is_empty() && paths.iter().all(|path| text(path).starts_with(".github"))
    };
    let takes_pushes = |filter: &Value| {
        filter.get("types").is_none_or(|types| each(types).contains(&"synchronize".into()))
    };
    let is_for_any_branch = |filter: &Value| match filter.get("branches") {
        Some(branches) => each(branches).iter().any(|it| *it == "*" || *it == "**"),
        None => filter.get("tags").is_none(),
    };
    each(events).iter().any(|event| *event == "push" || *event == "pull_request")
        || entries(events).any(|(event, filter)| match event.as_str() {
            _ if is_only_for_itself(filter) => false,
            "pull_request" => takes_pushes(filter),
            "push" => is_for_any_branch(filter),
            _ => false,
        })
}

/// What a job knows at one of its levels.
#[derive(Clone)]
struct Scope {
    context: Value,
    variables: Variables,
    directory: String,
}

impl Scope {
    fn new(inputs: Value) -> Self {
        let pull = json!({"draft": false, "merged": false, "labels": {"*": {"name": []}}});
        let github = json!({
            "event_name": "pull_request",
            "ref": "refs/pull/1/merge",
            "actor": "someone",
            "workspace": ".",
            "event": {"pull_request": pull},
        });
        let context = json!({"github": github, "runner": {"os": "Linux"}, "inputs": inputs});
        Self { context, variables: Variables::new(), directory: String::new() }
    }

    fn fill(&self, value: &Value) -> String {
        fill(&text(value), &self.context)
    }

    fn known(&self, map: &Value) -> Variables {
        let known = |value| Some(self.fill(value)).filter(|it| !it.contains("${{"));
        entries(map).map(|(name, value)| (name.clone(), known(value))).collect()
    }

    /// Takes on the variables and the directory of a workflow, a job or a step.
    fn enter(&self, level: &Value) -> Self {
        let mut inner = self.clone();
        for (name, value) in self.known(&level["env"]) {
            if let Some(value) = &value {
                inner.context["env"][&name] = json!(value);
            }
            inner.variables.insert(name, value);
        }
        let directory = level.pointer("/defaults/run/working-directory");
        if let Some(directory) = directory.or(level.get("working-directory")) {
            inner.directory = within("", &inner.fill(directory));
        }
        inner
    }

    fn skips(&self, level: &Value) -> bool {
        holds(&level["if"], &self.context) == Some(false)
            || holds(&level["continue-on-error"], &self.context) == Some(true)
    }

    /// The inputs that `caller` passes to something that `declares` some.
    fn inputs(&self, declares: &Value, caller: &Value) -> Value {
        let given = self.known(&caller["with"]);
        let input = |(name, declared): (&String, &Value)| {
            let value = match given.get(name) {
                Some(_) if caller["with"][name].is_boolean() => caller["with"][name].clone(),
                Some(value) => value.clone()?.into(),
                None => declared["default"].clone(),
            };
            Some((name.clone(), value))
        };
        Value::Object(entries(&declares["inputs"]).filter_map(input).collect())
    }
}

fn add_workflow(source: &Source, path: &str, inputs: Value, depth: usize, jobs: &mut Vec<Job>) {
    let workflow = source.yaml(path);
    let outer = Scope::new(inputs).enter(&workflow);
    let is_test = |(name, job): &(&String, &Value)| {
        !has_other_purpose(name) && job.get("environment").is_none()
    };
    for (_, job) in entries(&workflow["jobs"]).filter(is_test) {
        for (at, row) in matrix::rows(&job["strategy"]["matrix"]).into_iter().enumerate() {
            let mut scope = outer.clone();
            scope.context["matrix"] = row;
            let scope = scope.enter(job);
            let runner = scope.fill(&job["runs-on"]);
            if scope.skips(job) || (!runner.contains("${{") && matrix::is_foreign(&runner.into())) {
                continue;
            }
            if let Some(called) = job["uses"].as_str().and_then(|it| it.strip_prefix("./")) {
                let file = source.yaml(called);
                let declares = &file.get("on").unwrap_or(&file["true"])["workflow_call"];
                if depth < DEEPEST && !has_other_purpose(called) {
                    add_workflow(source, called, scope.inputs(declares, job), depth + 1, jobs);
                }
                continue;
            }
            let has_services = job.get("services").is_some();
            let mut found = Job { origin: path.to_owned(), has_services, ..Job::default() };
            found.is_further_row = at > 0;
            if add_steps(source, &job["steps"], &scope, 0, &mut found).is_some() {
                jobs.push(found);
            }
        }
    }
}

/// `None` for a job that turns out to use an unusual toolchain, or another project.
fn add_steps(
    source: &Source,
    steps: &Value,
    outer: &Scope,
    depth: usize,
    job: &mut Job,
) -> Option<()> {
    for step in each(steps).iter().filter(|step| !outer.skips(step)) {
        let (mut scope, with) = (outer.enter(step), &step["with"]);
        let uses = text(&step["uses"]);
        let (action, version) = uses.split_once('@').unwrap_or((&uses, ""));
        let toolchain = ["toolchain", "distribution"].map(|key| scope.fill(&with[key])).join(" ");
        let is_unusual = |word: &&str| version.contains(word) || toolchain.contains(word);
        let is_elsewhere = action == "actions/checkout" && with.get("path").is_some();
        if is_elsewhere || ["nightly", "msrv", "graal"].iter().any(is_unusual) {
            return None;
        }
        job.takes_artifacts |= action == "actions/download-artifact";
        if let Some(local) = action.strip_prefix("./").filter(|_| depth < DEEPEST) {
            let names = ["action.yml", "action.yaml"].map(|name| within(local, name));
            let file = source.yaml(&names[usize::from(!source.has("", &names[0]))]);
            scope.context["inputs"] = scope.inputs(&file, step);
            scope.directory.clear();
            add_steps(source, &file["runs"]["steps"], &scope, depth + 1, job)?;
            continue;
        }
        let script = match ACTIONS.iter().find(|(name, ..)| *name == action) {
            Some((_, command, inputs)) => {
                scope.directory = within("", &scope.fill(&with["working-directory"]));
                let value = |(name, usual): &(&str, &str)| {
                    with.get(name).map_or(usual.to_string(), |it| scope.fill(it))
                };
                format!("{command} {}", crate::text::join(inputs.iter().map(value), " "))
            }
            None if step["shell"].as_str().is_some_and(|it| !it.starts_with(['b', 's'])) => {
                continue;
            }
            None => scope.fill(&step["run"]),
        };
        let own = outer.known(&step["env"]);
        job.steps.push(Step {
            name: text(&step["name"]),
            script,
            directory: scope.directory,
            own,
            inherited: scope.variables,
        });
    }
    Some(())
}
