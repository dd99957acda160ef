//! Finding the config file and reading either format into one [`Config`].

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Config;
use super::locate::line_of;
use super::validate::{Problem, Severity, validate};
use crate::error::{Error, Result};
use crate::files::{TextFile, line_at};
use crate::text;

/// A key of later wade-cli versions that has no effect here. Only `.wade.yml` may hold it quietly.
const WADE_CLI_ONLY: &[&str] = &["github_projects"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Toml,
    /// wade-cli's format, in which an unknown key or value is only a warning.
    Yaml,
}

/// A valid config, and where it came from.
#[derive(Default)]
pub struct Loaded {
    pub config: Config,
    pub path: Option<PathBuf>,
    pub warnings: Vec<String>,
}

/// Reads the nearest config in `start` or a parent. With none, everything has its default.
///
/// `built_in` are the ids of the tools that need no definition.
pub fn load(start: &Path, built_in: &[&str]) -> Result<Loaded> {
    for directory in start.ancestors() {
        for name in ["wade.toml", ".wade.yml"] {
            let path = directory.join(name);
            if let Some(file) = TextFile::read(&path).map_err(Error::into_usage)? {
                return parse(&file.text, path, built_in);
            }
        }
    }
    Ok(Loaded::default())
}

pub fn parse(text: &str, path: PathBuf, built_in: &[&str]) -> Result<Loaded> {
    let format = if path.extension().is_some_and(|ending| ending == "toml") {
        Format::Toml
    } else {
        Format::Yaml
    };
    let located = |line: Option<usize>, message: &str| match line {
        Some(line) => format!("{}:{line}: {message}", path.display()),
        None => format!("{}: {message}", path.display()),
    };
    let value = match format {
        Format::Toml => toml::from_str(text).map_err(|error| {
            let line = error.span().map(|span| line_at(text, span.start));
            let source = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default();
            Error::usage(located(line, error.message())).detail(source)
        })?,
        Format::Yaml => from_wade_cli(serde_saphyr::from_str(text).map_err(|error| {
            let line = error.location().map(|location| location.line() as usize);
            Error::usage(located(line, "this is not valid YAML")).detail(error.to_string())
        })?),
    };

    let (config, mut problems) = deserialize(value, format);
    problems.extend(config.iter().flat_map(|config| validate(config, built_in)));
    let describe =
        |problem: &Problem| located(line_of(text, format, &problem.key), &problem.message);
    let (errors, warnings): (Vec<_>, Vec<_>) =
        problems.iter().partition(|problem| match problem.severity {
            Severity::Error => true,
            Severity::Unknown => format == Format::Toml,
        });
    if let Some((first, rest)) = errors.split_first() {
        let rest: Vec<_> = rest.iter().copied().map(describe).collect();
        return Err(Error::usage(describe(first)).detail(rest.join("\n")));
    }
    let warnings = warnings.into_iter().map(describe).collect();
    Ok(Loaded {
        config: config.expect("a config that did not load has an error"),
        path: Some(path),
        warnings,
    })
}

fn deserialize(value: Value, format: Format) -> (Option<Config>, Vec<Problem>) {
    let mut problems = Vec::new();
    let mut on_unknown = |path: serde_ignored::Path<'_>| {
        let key = segments(&path);
        if format == Format::Toml || !WADE_CLI_ONLY.contains(&key.join(".").as_str()) {
            problems.push(unknown_key(key));
        }
    };
    match serde_path_to_error::deserialize(serde_ignored::Deserializer::new(value, &mut on_unknown))
    {
        Ok(config) => (Some(config), problems),
        Err(error) => {
            let key = error.path().iter().map(ToString::to_string).collect();
            let message =
                format!("`{}`: {}", error.path(), plain_types(&error.inner().to_string()));
            problems.push(Problem { key, message, severity: Severity::Error });
            (None, problems)
        }
    }
}

/// Puts serde's names for types into the words of a config file.
fn plain_types(message: &str) -> String {
    let (found, expected) = message.rsplit_once(", expected ").unwrap_or((message, ""));
    let expected = match expected {
        "" => return message.to_owned(),
        "u32" | "u64" => "a whole number",
        "f64" => "a number",
        "a sequence" => "a list",
        "a boolean" => "true or false",
        "path string" => "a path",
        _ if expected.starts_with("a nonzero") => "a whole number above zero",
        _ if expected.starts_with("struct ") || expected == "a map" => "a table",
        _ => expected,
    };
    format!("{found}, expected {expected}")
}

fn segments(path: &serde_ignored::Path<'_>) -> Vec<String> {
    use serde_ignored::Path::{Map, NewtypeStruct, NewtypeVariant, Root, Seq, Some};
    match path {
        Root => Vec::new(),
        Map { parent, key } => [segments(parent), vec![key.clone()]].concat(),
        Seq { parent, index } => [segments(parent), vec![format!("[{index}]")]].concat(),
        Some { parent } | NewtypeStruct { parent } | NewtypeVariant { parent } => segments(parent),
    }
}

fn unknown_key(key: Vec<String>) -> Problem {
    let settings =
        schemars::generate::SchemaSettings::default().with(|it| it.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<Config>().to_value();
    let (name, parents) = key.split_last().expect("the root is never ignored");
    let table = parents.iter().fold(&schema, |table, part| {
        let child = table["properties"].get(part).or(table.get("additionalProperties"));
        child.unwrap_or(&table["items"])
    });
    let valid = table["properties"].as_object().into_iter().flat_map(|keys| keys.keys());
    let message = format!("unknown key `{}`; {}", key.join("."), text::suggest(name, valid));
    Problem { key, message, severity: Severity::Unknown }
}

/// Applies wade-cli's reading of its file: null is unset, and `ai.work` is `ai.implement`.
fn from_wade_cli(mut value: Value) -> Value {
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
    if value.is_null() {
        return Value::Object(Default::default());
    }
    drop_nulls(&mut value);
    if let Some(Value::Object(ai)) = value.get_mut("ai")
        && let Some(work) = ai.remove("work")
    {
        ai.entry("implement").or_insert(work);
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(name: &str, text: &str) -> String {
        parse(text, name.into(), &["claude"]).err().expect("the config is refused").to_string()
    }

    #[test]
    fn mistakes_are_named_with_their_line() {
        for (text, expected) in [
            (
                "[run]\n\nfix_ronuds = 1",
                "wade.toml:3: unknown key `run.fix_ronuds`; did you mean `fix_rounds`?",
            ),
            (
                "[checks.a]\nrun = 'x'\ninput = []",
                "wade.toml:3: unknown key `checks.a.input`; did you mean `inputs`?",
            ),
            (
                "[run]\njobs = 0",
                "wade.toml:2: `run.jobs`: invalid value: integer `0`, expected a whole number above zero",
            ),
            (
                "ai = { default_tool = 'cluade' }",
                "wade.toml:1: unknown tool `cluade`; did you mean `claude`?",
            ),
            ("[checks.a]\nrun = 'x'\nneeds = ['a']", "wade.toml:3: checks need each other: a -> a"),
            ("[checks.a]\ntimeout = 5", "wade.toml:1: check `a` has no `run` command"),
        ] {
            assert_eq!(error("wade.toml", text), expected);
        }
        assert!(error("wade.toml", "[run]\njobs = = 2").starts_with("wade.toml:2: "));
        assert!(
            error(".wade.yml", "run:\n  fix_rounds: 1\n  jobs: many\n")
                .starts_with(".wade.yml:3: `run.jobs`")
        );
    }

    #[test]
    fn wade_cli_s_file_loads_with_warnings() {
        let text = "version: 2\nhooks:\nai:\n  work: {tool: claude}\n  colour: red\nknowledge: {enabled: true}\n\
                    provider:\n  settings: {auto_commit: false, list_id: 7}\n";
        let loaded = parse(text, ".wade.yml".into(), &["claude"]).unwrap();
        assert_eq!(loaded.config.ai.implement.tool.as_deref(), Some("claude"));
        assert_eq!(loaded.warnings.len(), 1);
        assert!(loaded.warnings[0].starts_with(".wade.yml:5: unknown key `ai.colour`"));
        assert!(parse("# nothing\n", ".wade.yml".into(), &[]).is_ok());
    }
}
