//! The jobs that GitLab CI runs for a merge request.

use serde_json::{Map, Value};

use super::job::{Job, Step, Variables, each, entries, has_other_purpose, text};
use super::matrix::is_foreign;
use super::source::{Source, within};
use crate::forge::ci_files::GITLAB;

/// How deep includes, `extends` and references may go.
const DEEPEST: usize = 5;

pub fn jobs(source: &Source) -> Vec<Job> {
    let file = Value::Object(with_includes(source, GITLAB, 0));
    let mut jobs = Vec::new();
    for (name, own) in entries(&file).filter(|(name, _)| !name.starts_with('.')) {
        let job = extended(&file, own, 0);
        let setting = |key| job.get(key).or(file["default"].get(key)).unwrap_or(&file[key]);
        let is_other = has_other_purpose(name) || has_other_purpose(&text(&job["stage"]));
        if job.get("script").is_none() || is_other || !runs_for_changes(&file, &job) {
            continue;
        }
        let lines =
            [setting("before_script"), &job["script"]].map(|it| flat(&file, it, 0)).concat();
        let mut inherited = variables(&file["variables"]);
        inherited.extend(variables(&job["variables"]));
        inherited.extend(variables(&job["parallel"]["matrix"][0]));
        inherited.insert("CI_PROJECT_DIR".into(), Some(".".into()));
        let script = crate::text::join(lines.iter().map(|line| text(line)), "\n");
        jobs.push(Job {
            origin: GITLAB.into(),
            is_further_row: false,
            steps: vec![Step { script, inherited, ..Step::default() }],
            has_services: !each(setting("services")).is_empty(),
            takes_artifacts: job
                .get("dependencies")
                .or(job.get("needs"))
                .is_none_or(|it| !each(it).is_empty()),
            artifacts: each(&job["artifacts"]["paths"])
                .iter()
                .map(|it| within("", &text(it)))
                .collect(),
        });
    }
    jobs
}

fn with_includes(source: &Source, path: &str, depth: usize) -> Map<String, Value> {
    let (file, mut all) = (source.yaml(path), Map::new());
    for include in each(&file["include"]).iter().filter(|_| depth < DEEPEST) {
        let path = within("", &text(include.get("local").unwrap_or(include)));
        let Ok(glob) = globset::Glob::new(&path).map(|it| it.compile_matcher()) else { continue };
        for path in source.files.iter().filter(|file| glob.is_match(file)) {
            all.extend(with_includes(source, path, depth + 1));
        }
    }
    all.extend(entries(&file).map(|(key, value)| (key.clone(), value.clone())));
    all
}

fn extended(file: &Value, job: &Value, depth: usize) -> Value {
    let parents = each(&job["extends"]).iter().filter(|_| depth < DEEPEST);
    let levels = parents.map(|name| extended(file, &file[text(name)], depth + 1));
    let mut all = Map::new();
    for level in levels.chain([job.clone()]) {
        for (key, value) in entries(&level) {
            match (all.get_mut(key), value) {
                (Some(Value::Object(old)), Value::Object(new)) => old.extend(new.clone()),
                _ => drop(all.insert(key.clone(), value.clone())),
            }
        }
    }
    all.into()
}

/// The items of nested lists. One that names a key of a job is a `!reference`, less its tag.
fn flat<'a>(file: &'a Value, list: &'a Value, depth: usize) -> Vec<&'a Value> {
    let Value::Array(items) = list else { return each(list).iter().collect() };
    let referred = items.iter().try_fold(file, |at, key| at.get(key.as_str()?));
    match referred.filter(|_| items.len() > 1) {
        _ if depth > DEEPEST => Vec::new(),
        Some(target) => flat(file, target, depth + 1),
        None => items.iter().flat_map(|item| flat(file, item, depth + 1)).collect(),
    }
}

fn runs_for_changes(file: &Value, job: &Value) -> bool {
    let is_binding = |level: &Value| {
        level["when"] != "manual" && level["when"] != "never" && level["allow_failure"] != true
    };
    let applies = |rule: &&Value| {
        let condition = text(&rule["if"]).to_lowercase();
        matches!(condition.as_str(), "" | "$ci_commit_branch")
            || ["merge_request", "!=", "\"push\"", "'push'"].iter().any(|it| condition.contains(it))
    };
    let (rules, only) =
        (flat(file, &job["rules"], 0), job["only"].get("refs").unwrap_or(&job["only"]));
    let is_change = |it: &Value| it.is_object() || *it == "merge_requests" || *it == "branches";
    is_binding(job)
        && job.get("environment").is_none()
        && !is_foreign(&job["tags"])
        && (rules.is_empty() || rules.into_iter().filter(applies).any(is_binding))
        && (only.is_null() || each(only).iter().any(is_change))
}

fn variables(map: &Value) -> Variables {
    let known = |value: &Value| {
        let value = text(each(value.get("value").unwrap_or(value)).first()?);
        (!value.contains('$')).then_some(value)
    };
    entries(map).map(|(name, value)| (name.clone(), known(value))).collect()
}
