//! The checks and the setup that `init` proposes for a project.

mod choice;
mod expression;
mod job;
mod keys;
mod language;
mod matrix;
mod pipeline;
mod purpose;
mod script;
mod source;
mod workflows;

use self::choice::Choice;
use self::language::Language;
use self::purpose::Kind;
use self::source::Source;
use crate::error::Result;
use crate::git::Repo;

/// `pip install` in CI fills a machine that is thrown away. Here each checkout has an environment.
const MAKE_VENV: &str = "python3 -m venv .venv\necho '*' >.venv/.gitignore\n. .venv/bin/activate";
const ENTER_VENV: &str = ". .venv/bin/activate && ";

#[derive(Clone, Default)]
pub struct Check {
    pub name: String,
    pub run: String,
    /// The file that it was taken from.
    pub origin: String,
    pub needs: Option<String>,
    pub outputs: Vec<String>,
    pub tests: Vec<String>,
    /// Its program, if nothing here provides that.
    pub missing: Option<String>,
}

#[derive(Clone, Default)]
pub struct Proposal {
    pub checks: Vec<Check>,
    /// The commands of a setup script.
    pub setup: Option<String>,
    pub setup_inputs: Vec<String>,
    pub copies: Vec<String>,
    /// Commands of CI that cannot be checks, and why.
    pub left_out: Vec<(String, &'static str)>,
}

impl Proposal {
    pub async fn of(repo: &Repo) -> Result<Self> {
        let source = Source::of(repo).await?;
        let jobs =
            Vec::from_iter(workflows::jobs(&source).into_iter().chain(pipeline::jobs(&source)));
        let choice = Choice::of(&source, &jobs);
        let has_venv = choice
            .setup
            .iter()
            .any(|it| purpose::fills_python(&source, &it.directory, &it.command));
        let names = keys::names(&choice.checks);
        let mut checks = Vec::new();
        for (at, chosen) in choice.checks.iter().enumerate() {
            let is_needed = choice.checks.iter().any(|other| other.needs == Some(at));
            let is_first_test = choice.checks.iter().position(|other| {
                other.kind == Kind::Test && other.line.directory == chosen.line.directory
            }) == Some(at);
            let program = purpose::words(&chosen.line.command).first().map(|it| it.to_string());
            let in_venv =
                has_venv && choice::language(&chosen.line).is_none_or(|it| it == Language::Python);
            let is_missing = |program: &String| {
                let is_plain = program.chars().all(|c| c.is_alphanumeric() || c == '-');
                is_plain && !in_venv && which::which(program).is_err()
            };
            checks.push(Check {
                name: names[at].clone(),
                run: format!("{}{}", if in_venv { ENTER_VENV } else { "" }, chosen.line.whole()),
                origin: chosen.origin.clone(),
                needs: chosen.needs.map(|at| names[at].clone()),
                outputs: if is_needed { keys::outputs(&source, chosen) } else { Vec::new() },
                tests: if is_first_test {
                    keys::tests(&source, &chosen.line.directory)
                } else {
                    Vec::new()
                },
                missing: program.filter(is_missing),
            });
        }
        let mut setup = Vec::from_iter(has_venv.then(|| MAKE_VENV.to_owned()));
        setup.extend(choice.setup.iter().map(|line| match line.directory.as_str() {
            "" => line.whole(),
            _ => format!("({})", line.whole()),
        }));
        Ok(Self {
            checks,
            setup: (!setup.is_empty()).then(|| setup.join("\n")),
            setup_inputs: keys::setup_inputs(&source, &choice.setup),
            copies: keys::copies(&source, &choice.checks),
            left_out: choice.left_out,
        })
    }
}
