//! A step's script as separate commands, each with what it needs to run outside CI.

use std::sync::LazyLock;

use brush_parser::Token;
use regex_lite::{Captures, Regex};

use super::job::{Step, Variables};
use super::source::within;
use crate::text;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$(?:\{(\w+)\}|(\w+))").unwrap());
static OF_CI: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{\{|\$\{?(GITHUB|RUNNER|CI)_").unwrap());
/// Inherited variables that change a result although no command names them.
const TELLING: [&str; 4] = ["FLAGS", "NODE_ENV", "RAILS_ENV", "SETTINGS_MODULE"];

#[derive(Clone, Default, PartialEq)]
pub struct Line {
    /// Empty for the root.
    pub directory: String,
    /// Such as `NAME=value `, for each.
    pub assignments: String,
    pub command: String,
    /// The name of its step, if it is all that the step runs.
    pub name: String,
    /// Whether it uses a value that only CI has.
    pub needs_ci: bool,
}

impl Line {
    pub fn new(directory: &str, command: impl Into<String>) -> Self {
        Self { directory: directory.to_owned(), command: command.into(), ..Self::default() }
    }

    /// As it is typed at the root.
    pub fn whole(&self) -> String {
        let Self { directory, assignments, command, .. } = self;
        let is_simple = !command.contains(['\n', '|', ';', '(']);
        let command = if is_simple || assignments.is_empty() {
            format!("{assignments}{command}")
        } else {
            format!("export {assignments}&& {command}")
        };
        match directory.as_str() {
            "" => command,
            _ => format!("cd {} && {command}", text::shell_word(directory)),
        }
    }
}

pub fn lines(step: &Step) -> Vec<Line> {
    let (mut directory, mut variables) = (step.directory.clone(), step.inherited.clone());
    let is_telling = |name: &&String| {
        step.own.contains_key(*name) || TELLING.iter().any(|end| name.ends_with(end))
    };
    let mut passed: Vec<_> = step.inherited.keys().filter(is_telling).cloned().collect();
    let mut lines = Vec::new();
    for command in commands(&step.script) {
        let (command, is_known) = substitute(&command, &variables);
        let words = shlex::split(&command).unwrap_or_default();
        match &Vec::from_iter(words.iter().map(String::as_str))[..] {
            ["cd" | "pushd", path] => directory = within(&directory, path),
            ["popd"] => directory.clone_from(&step.directory),
            ["export", assignment] | [assignment]
                if let Some((name, value)) = assignment.split_once('=') =>
            {
                variables.insert(name.into(), (!value.contains('$')).then(|| value.into()));
                passed.extend((words.len() > 1).then(|| name.into()));
            }
            _ => {
                // A version is that of one row of a matrix.
                let is_fixed = |value: &&String| {
                    !value.is_empty() && !is_version(value) && !value.contains('$')
                };
                let assignment = |name: &String| {
                    let value = variables[name].as_ref().filter(is_fixed)?;
                    Some(format!("{name}={} ", text::shell_word(value)))
                };
                let assignments = passed.iter().filter_map(assignment).collect();
                let needs_ci = !is_known || OF_CI.is_match(&command) || directory.contains('$');
                lines.push(Line { assignments, needs_ci, ..Line::new(&directory, command) });
            }
        }
    }
    if let [only] = &mut lines[..] {
        only.name.clone_from(&step.name);
    }
    lines
}

fn is_version(value: &str) -> bool {
    value.as_bytes().windows(3).any(|it| matches!(it, [b'0'..=b'9', b'.', b'0'..=b'9']))
}

/// `command` with the values of `variables`, and whether all of those were known.
fn substitute(command: &str, variables: &Variables) -> (String, bool) {
    let mut is_known = true;
    let replaced = VARIABLE.replace_all(command, |found: &Captures<'_>| {
        let name = found.get(1).or(found.get(2)).map_or("", |it| it.as_str());
        let value = variables.get(name).filter(|_| name != "PATH");
        is_known &= value.is_none_or(Option::is_some);
        value.cloned().flatten().unwrap_or_else(|| found[0].to_owned())
    });
    (replaced.trim().to_owned(), is_known)
}

/// The commands that follow one another in `script`. A condition or a loop is one command.
pub fn commands(script: &str) -> Vec<String> {
    let joined = text::join(script.split("\\\n").map(|part| part.trim_matches([' ', '\t'])), " ");
    let Ok(tokens) = brush_parser::tokenize_str(&joined) else {
        return joined.lines().map(str::to_owned).collect();
    };
    let letters: Vec<_> = joined.chars().collect();
    let (mut commands, mut current) = (Vec::new(), None::<(usize, usize)>);
    let (mut depth, mut is_at_start) = (0, true);
    for token in &tokens {
        let (word, is_operator) = (token.to_str(), matches!(token, Token::Operator(..)));
        match word {
            "if" | "for" | "while" | "until" | "case" | "{" if is_at_start => depth += 1,
            "fi" | "done" | "esac" | "}" if is_at_start => depth -= 1,
            "(" => depth += 1,
            ")" if depth > 0 && !joined.contains("esac") => depth -= 1,
            // What follows is no command, and the tokens do not say how far it goes.
            "<<" | "<<-" => return vec![joined.trim().to_owned()],
            _ => {}
        }
        is_at_start = is_operator || matches!(word, "then" | "do" | "else");
        if depth == 0 && is_operator && matches!(word, "\n" | ";" | "&&") {
            commands.extend(current.take());
        } else {
            let span = token.location();
            current.get_or_insert((span.start.index, 0)).1 = span.end.index;
        }
    }
    let text = |(start, end)| Some(String::from_iter(letters.get(start..end)?).trim().to_owned());
    commands.into_iter().chain(current).filter_map(text).collect()
}

#[cfg(test)]
mod tests {
    use super::commands;

    #[test]
    fn a_script_is_split_only_between_whole_commands() {
        let script = "# é\na 'b && c' 2>&1 | d && e \\\n  f # why\nif g; then\n h\nfi; (i; j)";
        assert_eq!(
            commands(script),
            ["a 'b && c' 2>&1 | d", "e f", "if g; then\n h\nfi", "(i; j)"]
        );
    }
}
