//! A config before it has types: nulls, retired keys and characters that cannot be seen.

use serde_json::Value;

use super::validate::{Problem, Problems, Severity};

/// Keys that hold a command or a comment, where space at either end does no harm.
const FREE_TEXT: [&str; 6] = ["run", "fingerprint", "lint", "test", "command", "trigger"];

/// Makes null mean unset and retired keys mean what took their place.
pub(super) fn normalise(value: &mut Value) -> Vec<Problem> {
    let mut problems = Problems::default();
    for (name, setting) in value["done"].as_object().into_iter().flatten() {
        if setting.is_null() {
            let message = format!("`done.{name}` has no value; give it one or remove it");
            problems.add(Severity::Tolerated, &["done", name], message);
        }
    }
    for key in [&["models"][..], &["hooks", "copy_to_worktree"]] {
        let is_empty = get(value, key).is_some_and(|it| {
            it.as_object().is_some_and(|table| table.is_empty())
                || it.as_array().is_some_and(Vec::is_empty)
        });
        if is_empty {
            let message = format!("`{}` is empty; fill it in or remove it", key.join("."));
            problems.add(Severity::Tolerated, key, message);
        }
    }
    for key in network_access_keys(value) {
        let message = format!("`{}` has no effect; `wade update` removes it", key.join("."));
        remove(value, &key);
        problems.0.push(Problem { key, message, severity: Severity::Ignored });
    }
    drop_nulls(value);
    if let Some(Value::Object(ai)) = value.get_mut("ai")
        && let Some(work) = ai.shift_remove("work")
    {
        if ai.contains_key("implement") {
            let message = "`ai.work` is the old name of `ai.implement`; keep only one".into();
            problems.add(Severity::Tolerated, &["ai", "work"], message);
        }
        ai.entry("implement").or_insert(work);
    }
    hidden_characters(value, &mut Vec::new(), &mut problems);
    problems.0
}

/// Where the retired `network_access` is set, be it to null.
pub(super) fn network_access_keys(value: &Value) -> Vec<Vec<String>> {
    const KEY: &str = "network_access";
    let key = |(name, table): (&String, &Value)| match name.as_str() {
        KEY => Some(vec!["ai".into(), KEY.into()]),
        _ => table.get(KEY).map(|_| vec!["ai".into(), name.clone(), KEY.into()]),
    };
    value["ai"].as_object().into_iter().flatten().filter_map(key).collect()
}

pub(super) fn get<'a>(value: &'a Value, key: &[impl AsRef<str>]) -> Option<&'a Value> {
    key.iter().try_fold(value, |value, part| value.get(part.as_ref()))
}

/// Sets `key`, making tables on the way in place of whatever else is there.
pub(super) fn set(value: &mut Value, key: &[&str], new: Value) {
    *key.iter().fold(value, |value, part| {
        if !value.is_object() {
            *value = Value::Null;
        }
        &mut value[part]
    }) = new;
}

pub(super) fn remove(value: &mut Value, key: &[impl AsRef<str>]) -> Option<Value> {
    let (name, parents) = key.split_last()?;
    let table = parents.iter().try_fold(value, |value, part| match value {
        Value::Array(items) => {
            items.get_mut(part.as_ref().trim_matches(['[', ']']).parse::<usize>().ok()?)
        }
        _ => value.get_mut(part.as_ref()),
    })?;
    table.as_object_mut()?.shift_remove(name.as_ref())
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(table) => {
            table.retain(|_, value| !value.is_null());
            table.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn hidden_characters<'a>(value: &'a Value, key: &mut Vec<&'a str>, problems: &mut Problems) {
    match value {
        Value::Object(table) => {
            for (name, value) in table {
                key.push(name);
                hidden_characters(value, key, problems);
                key.pop();
            }
        }
        Value::Array(items) => items.iter().for_each(|it| hidden_characters(it, key, problems)),
        Value::String(text) => {
            let is_invisible = |c: &char| {
                (c.is_whitespace() && !c.is_ascii())
                    || matches!(c, '\u{200b}' | '\u{2060}' | '\u{feff}' | '\u{ad}')
            };
            let is_free = key.last().is_some_and(|name| FREE_TEXT.contains(name));
            let what = match text.chars().find(is_invisible) {
                Some(c) => format!("holds the invisible character U+{:04X}", u32::from(c)),
                None if !is_free && text.trim() != text => "starts or ends with whitespace".into(),
                None => return,
            };
            problems.add(Severity::Warning, key, format!("`{}` {what}", key.join(".")));
        }
        _ => {}
    }
}
