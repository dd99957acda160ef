//! One tool call, read from any tool's hook payload.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::patch;
use crate::error::{Error, Result};

/// Tools that change a file, in lower case and without separators. They must say which.
const EDITORS: &str = "write edit multiedit delete create notebookedit editnotebook strreplace \
    strreplaceeditor strreplacebasededittool insert applypatch patch writetofile \
    replacefilecontent multireplacefilecontent";

const SHELLS: &str = "bash shell localshell execcommand runcommand runterminalcmd";

/// Words in the name of a tool that only looks, plans or answers.
const LOOKING: &str = "read view get list ls glob grep rg find search fetch query show describe \
    lsp tree outline diagnostics todo todowrite todoread task agent skill slash ask question \
    output plan navigate info status diff log";

/// Words that make a tool a writer, whatever else its name holds.
const CHANGING: &str =
    "write edit create delete remove move rename replace save update apply insert append";

#[rustfmt::skip]
const PATH_KEYS: &[&str] = &[
    "file_path", "filePath", "path", "notebook_path", "target_file", "target_notebook", "TargetFile",
    "destination",
];

pub struct Call {
    pub tool: String,
    pub input: Value,
    /// Where relative paths start.
    pub cwd: PathBuf,
    pub action: Action,
}

pub enum Action {
    /// It changes no file, as far as its name and arguments tell.
    Look,
    Edit(Vec<String>),
    Shell(String),
}

impl Call {
    pub fn parse(payload: &Value, root: &Path) -> Result<Self> {
        if !payload.is_object() {
            return Err(Error::failed("the payload is not a JSON object"));
        }
        let first = |pointers: &[&str]| pointers.iter().find_map(|at| payload.pointer(at));
        let tool = first(&["/tool_name", "/toolName", "/toolCall/name"]).and_then(Value::as_str);
        let input = first(&["/tool_input", "/toolInput", "/toolArgs", "/toolCall/args"]);
        let input = input.unwrap_or(payload);
        let decoded = input.as_str().and_then(|text| serde_json::from_str(text).ok());
        let input = decoded.filter(Value::is_object).unwrap_or_else(|| input.clone());

        let mut cwd = root.to_owned();
        cwd.extend(text(payload, &["cwd"]));
        cwd.extend(text(&input, &["workdir", "Cwd", "cwd", "working_directory"]));
        let tool = tool.unwrap_or_default().to_owned();
        Ok(Self { action: action(&tool, &input)?, tool, input, cwd })
    }
}

fn action(tool: &str, input: &Value) -> Result<Action> {
    let words = words_of(tool.rsplit("__").next().unwrap_or(tool));
    let is_one_of = |names: &str| names.split(' ').any(|name| name == words.concat());
    let mentions = |names: &str| names.split(' ').any(|name| words.iter().any(|it| it == name));
    let command = match &input["command"] {
        Value::Array(words) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok(),
        _ => text(input, &["command", "CommandLine", "cmd"]).map(str::to_owned),
    };
    if is_one_of(SHELLS) {
        let missing = || Error::failed(format!("the call of `{tool}` holds no command"));
        return command.map(Action::Shell).ok_or_else(missing);
    }
    if (mentions(LOOKING) && !mentions(CHANGING)) || command.as_deref() == Some("view") {
        return Ok(Action::Look);
    }

    let edits = input["edits"].as_array().into_iter().flatten();
    let named = [input].into_iter().chain(edits).flat_map(|arguments| {
        PATH_KEYS.iter().filter_map(|&key| text(arguments, &[key]).map(str::to_owned))
    });
    let mut paths: Vec<_> = named.collect();
    if mentions("move rename") {
        paths.extend(text(input, &["source"]).map(str::to_owned));
    }
    if mentions("patch") {
        let body = input.as_str().or(text(input, &["patchText", "patch", "input", "command"]));
        paths.extend(patch::envelope_paths(body.unwrap_or_default()));
    }
    match command {
        _ if !paths.is_empty() => Ok(Action::Edit(paths)),
        _ if is_one_of(EDITORS) => {
            Err(Error::failed(format!("the call of `{tool}` names no file")))
        }
        Some(command) => Ok(Action::Shell(command)),
        None if tool.is_empty() => Err(Error::failed("the payload names no tool")),
        None => Ok(Action::Look),
    }
}

/// The first of `keys` that holds some text.
fn text<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|&key| object[key].as_str().filter(|text| !text.is_empty()))
}

/// `NotebookEdit` and `notebook_edit` are both `notebook`, `edit`.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for letter in name.chars() {
        if after_lower && letter.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = letter.is_lowercase();
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fuzzed_calls_of_editors_and_shells_never_pass_for_a_look() {
        let patch =
            "*** Begin Patch\n*** Update File: a.txt\n*** Move to: ../b\n@@\n-x\n+y\n*** End Patch";
        let arguments = r#"{"file_path": "/a", "edits": [{"path": "b"}], "command": ["ls", "-l"]}"#;
        crate::mutation::fuzz(&[patch, arguments], |input| {
            for tool in ["apply_patch", "MultiEdit", "Bash"] {
                let payload = json!({"toolName": tool, "toolArgs": input});
                match Call::parse(&payload, Path::new("/root")).map(|call| call.action) {
                    Ok(Action::Look) => panic!("`{tool}` passes for a look"),
                    Ok(Action::Edit(paths)) => assert!(!paths.is_empty()),
                    Ok(Action::Shell(_)) | Err(_) => {}
                }
            }
        });
    }
}
