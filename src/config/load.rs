//! Finding the config file and reading either format into one [`Config`].

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::format::Format;
use super::locate::{line_of, repeated_keys};
use super::validate::{Problem, Severity, validate};
use super::{Config, guards, raw, yaml};
use crate::error::{Error, Result};
use crate::files::{TextFile, line_at};
use crate::text;

pub const TOML_FILE: &str = "wade.toml";
pub const YAML_FILE: &str = ".wade.yml";

/// A key of later wade-cli versions that has no effect here. Only `.wade.yml` may hold it quietly.
const WADE_CLI_ONLY: &[&str] = &["github_projects"];

/// A valid config, and where it came from.
#[derive(Default)]
pub struct Loaded {
    pub config: Config,
    pub path: Option<PathBuf>,
    pub text: String,
    pub warnings: Vec<String>,
}

/// All that is wrong with a config, each message with its file and line.
#[derive(Default)]
pub struct Findings {
    /// `None` where the syntax or a type is wrong.
    pub config: Option<Config>,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

/// The nearest config file in `start` or a parent.
pub fn find(start: &Path) -> Option<PathBuf> {
    let in_directory = |directory: &Path| [TOML_FILE, YAML_FILE].map(|name| directory.join(name));
    // A file that cannot be looked at is found, so that reading it says why.
    start.ancestors().flat_map(in_directory).find(|path| path.try_exists().unwrap_or(true))
}

/// Reads the nearest config in `start` or a parent. With none, everything has its default.
///
/// `built_in` are the ids of the tools that need no definition.
pub fn load(start: &Path, built_in: &[&str]) -> Result<Loaded> {
    let Some(path) = find(start) else { return Ok(Loaded::default()) };
    let file = TextFile::read(&path).map_err(Error::into_usage)?.unwrap_or_default();
    parse(&file.text, path, built_in)
}

/// Reads `text` as the config file at `path`, whose name decides the format.
pub fn parse(text: &str, path: PathBuf, built_in: &[&str]) -> Result<Loaded> {
    let Findings { config, errors, warnings } = judge(text, &path, built_in, Rigour::Lenient)?;
    if let Some((first, rest)) = errors.split_first() {
        return Err(Error::usage(first).detail(rest.join("\n")));
    }
    let config = config.expect("a config that did not load has an error");
    Ok(Loaded { config, path: Some(path), text: text.to_owned(), warnings })
}

/// Like [`parse`], but it also refuses what loading puts up with.
pub fn check(text: &str, path: &Path, built_in: &[&str]) -> Findings {
    judge(text, path, built_in, Rigour::Strict)
        .unwrap_or_else(|error| Findings { errors: vec![error.message], ..Findings::default() })
}

#[derive(PartialEq)]
enum Rigour {
    Lenient,
    Strict,
}

fn judge(text: &str, path: &Path, built_in: &[&str], rigour: Rigour) -> Result<Findings> {
    let strict = rigour == Rigour::Strict;
    let format = Format::of(path);
    let (config, problems) = examine(read_value(text, path)?, format, built_in);
    let mut findings = Findings { config, ..Findings::default() };
    if format == Format::Yaml {
        for repeat in repeated_keys(text) {
            let (key, earlier) = (repeat.key, repeat.earlier_line);
            let message = format!("`{key}` is set again here, so line {earlier} has no effect");
            findings.warnings.push(located(path, Some(repeat.line), &message));
        }
    }
    for problem in problems {
        let list = match problem.severity {
            Severity::Tolerated | Severity::Ignored if !strict => continue,
            Severity::Unknown if !strict && format == Format::Yaml => &mut findings.warnings,
            Severity::Warning | Severity::Ignored => &mut findings.warnings,
            Severity::Error | Severity::Unknown | Severity::Tolerated => &mut findings.errors,
        };
        list.push(located(path, line_of(text, format, &problem.key), &problem.message));
    }
    Ok(findings)
}

/// The file's keys and values as they are written.
pub(super) fn read_value(text: &str, path: &Path) -> Result<Value> {
    let value = match Format::of(path) {
        Format::Toml => toml::from_str(text).map_err(|error| {
            let line = error.span().map(|span| line_at(text, span.start));
            let source = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default();
            Error::usage(located(path, line, &blame_spaces(error.message(), source))).detail(source)
        })?,
        Format::Yaml => yaml::read(text).map_err(|error| {
            let line = error.location().map(|location| location.line() as usize);
            let source = line.and_then(|line| text.lines().nth(line.checked_sub(1)?));
            let message = match source.unwrap_or_default() {
                source if source.starts_with('\t') => {
                    "YAML is indented with spaces, not tabs".into()
                }
                source => blame_spaces("this is not valid YAML", source),
            };
            Error::usage(located(path, line, &message)).detail(error.to_string())
        })?,
    };
    Ok(if Value::is_null(&value) { Value::Object(Default::default()) } else { value })
}

/// Names the cause of a syntax error that cannot be seen in its line.
fn blame_spaces(message: &str, line: &str) -> String {
    if line.contains('\u{a0}') {
        return format!("{message}; the line holds a no-break space");
    }
    message.to_owned()
}

pub(super) fn examine(
    mut value: Value,
    format: Format,
    built_in: &[&str],
) -> (Option<Config>, Vec<Problem>) {
    let as_written = raw::normalise(&mut value);
    let (config, mut problems) = deserialize(value, format);
    problems.extend(config.iter().flat_map(|config| validate(config, built_in)));
    problems.extend(as_written);
    (config, problems)
}

fn located(path: &Path, line: Option<usize>, message: &str) -> String {
    match line {
        Some(line) => format!("{}:{line}: {message}", path.display()),
        None => format!("{}: {message}", path.display()),
    }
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
    let valid: Vec<_> = valid.map(String::as_str).collect();
    let message = format!("unknown key `{}`; {}", key.join("."), text::suggest(name, &valid));
    // A mistake here would quietly change how work is reviewed.
    let binds_skills = ["skills", "sessions", "delegations"].contains(&key[0].as_str());
    let severity = if binds_skills || guards::is_near_miss(&key, valid) {
        Severity::Error
    } else {
        Severity::Unknown
    };
    Problem { key, message, severity }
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
    fn a_near_miss_of_a_guard_is_an_error_in_either_format() {
        for text in [
            "check: {test: {run: make}}",
            "Checks: {test: {run: make}}",
            "done: {require-review: true}",
            "permissions: {denny: [curl]}",
            "ai: {implement: {sandbx: true}}",
            "hook: {pre_commit: {lint: make}}",
            "project: {checks: {test: {run: make}}}",
        ] {
            assert!(error(".wade.yml", text).contains("unknown key"), "{text}");
        }
        for text in ["projct: {}", "ai: {default_modle: big}", "hooks: {later: x}"] {
            assert_eq!(parse(text, ".wade.yml".into(), &[]).unwrap().warnings.len(), 1, "{text}");
        }
    }

    #[test]
    fn the_later_of_two_equal_yaml_keys_wins() {
        let text = "run: {fix_rounds: 7}\nrun:\n  jobs: 1\n  jobs: 2\n";
        let loaded = parse(text, ".wade.yml".into(), &[]).unwrap();
        assert_eq!((loaded.config.run.jobs.get(), loaded.config.run.fix_rounds), (2, 2));
        let expected = [
            ".wade.yml:2: `run` is set again here, so line 1 has no effect",
            ".wade.yml:4: `run.jobs` is set again here, so line 3 has no effect",
        ];
        assert_eq!(loaded.warnings, expected);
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
