//! Choosing the checks and the setup: from CI, and from each language where CI leaves a gap.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::job::Job;
use super::language::{self, Language, Part};
use super::purpose::{self, Kind, Purpose, words};
use super::script::{self, Line};
use super::source::Source;

/// The version of Python that one row of a matrix asks of tox or nox.
static PYTHON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\bpy3\.?\d+t?\b|-3\.\d+t?\b| (?:--python|-p)[ =]'?3\.\d+t?'?").unwrap()
});

/// The version of Java that one job asks of Maven or Gradle.
static JAVA: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r" -[DP] ?(?:maven\.compiler\.(?:source|target|release)|java\.?[vV]ersion)=[\d.]+")
        .unwrap()
});

pub struct Chosen {
    pub kind: Kind,
    pub line: Line,
    /// The file that it was taken from.
    pub origin: String,
    /// The position of the check whose files it uses.
    pub needs: Option<usize>,
    pub artifacts: Vec<String>,
}

#[derive(Default)]
pub struct Choice {
    pub checks: Vec<Chosen>,
    pub setup: Vec<Line>,
    /// Checks of CI that cannot be taken, and why.
    pub left_out: Vec<(String, &'static str)>,
    has_lost_tests: bool,
}

/// A job that adds a dependency gives only the kinds of check that no plain one has.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    UpToAddition,
    ForGaps,
}

fn is_pip(line: &Line) -> bool {
    purpose::is_pip(&line.command)
}

pub fn language(line: &Line) -> Option<Language> {
    Language::of_program(words(&line.command).first()?)
}

impl Choice {
    pub fn of(source: &Source, jobs: &[Job]) -> Self {
        let mut choice = Self::default();
        for reading in [Reading::UpToAddition, Reading::ForGaps] {
            jobs.iter().for_each(|job| choice.take_job(source, job, reading));
        }
        let is_ci_whole = choice.has_tests() && !choice.has_lost_tests;
        let has_ci = !choice.checks.is_empty();
        for part in language::parts(source) {
            choice.take_part(source, &part, has_ci, is_ci_whole);
        }
        for (kind, target) in [(Kind::Lint, "lint"), (Kind::Test, "test")] {
            let runners = [("just", "justfile"), ("make", "Makefile")];
            let runner = runners.iter().find(|it| source.recipe("", it.0, target).is_some());
            if !choice.has_tests()
                && let Some((runner, file)) = runner
            {
                choice.take_usual(source, kind, Line::new("", format!("{runner} {target}")), file);
            }
        }
        choice
    }

    fn has_tests(&self) -> bool {
        self.checks.iter().any(|check| check.kind == Kind::Test)
    }

    fn take_job(&mut self, source: &Source, job: &Job, reading: Reading) {
        let mut obstacle = job.has_services.then_some("CI starts a service for it");
        let earlier = self.checks.len();
        let (mut setup, mut taken) = (Vec::new(), Vec::<usize>::new());
        for mut line in job.steps.iter().flat_map(script::lines).map(without_clean) {
            let kind = match purpose::of(source, &line.directory, &line.command) {
                Purpose::Check(kind) => kind,
                Purpose::Unknown if let Some(kind) = purpose::of_name(&line.name) => kind,
                Purpose::Setup if !line.needs_ci => {
                    setup.push(with_any_version(line));
                    continue;
                }
                Purpose::Service => {
                    obstacle = Some("CI starts a container for it");
                    continue;
                }
                Purpose::Deploy => {
                    self.leave_out(&line, "it may deploy or publish");
                    continue;
                }
                Purpose::Variation => return,
                Purpose::Addition if reading == Reading::UpToAddition => return,
                Purpose::Addition | Purpose::Setup | Purpose::Unknown | Purpose::Other => continue,
            };
            let is_known = |it: &Chosen| it.kind == kind || it.line.command == line.command;
            if reading == Reading::ForGaps && self.checks[..earlier].iter().any(is_known) {
                continue;
            }
            let needs_service = matches!(kind, Kind::Test | Kind::Coverage | Kind::Check);
            let uses_ci = line.needs_ci.then_some("it uses values that only CI has");
            if let Some(why) = obstacle.filter(|_| needs_service).or(uses_ci) {
                self.has_lost_tests |= kind == Kind::Test;
                self.leave_out(&line, why);
                continue;
            }
            line = with_any_version(line);
            let extends = |it: &Chosen| {
                it.line.directory == line.directory
                    && line.command.starts_with(&format!("{} -", it.line.command))
            };
            if job.is_further_row && self.checks.iter().any(extends) {
                continue;
            }
            let last = |wanted| taken.iter().copied().rfind(|&at| self.checks[at].kind == wanted);
            let built_elsewhere = || {
                let hands_on = |it: &Chosen| it.kind == Kind::Build && !it.artifacts.is_empty();
                self.checks.iter().position(hands_on).filter(|_| job.takes_artifacts)
            };
            // These build for themselves.
            let is_compiled = matches!(
                language(&line),
                Some(Language::Rust | Language::Go | Language::Maven | Language::Gradle)
            );
            let (kind, needs) = match (kind, last(Kind::Test)) {
                (Kind::Coverage, None) if line.command.contains("report") => continue,
                (Kind::Coverage, None) => (Kind::Test, last(Kind::Build)),
                (Kind::Coverage, test) => (kind, test),
                _ => (kind, last(Kind::Build).or_else(built_elsewhere)),
            };
            let (origin, artifacts) = (job.origin.clone(), job.artifacts.clone());
            let needs = if is_compiled { None } else { needs };
            let count = self.checks.len();
            taken.push(self.take(Chosen { kind, line, origin, needs, artifacts }));
            if self.checks.len() > count {
                setup.iter().for_each(|line| self.take_setup(line, kind == Kind::Test));
            }
        }
    }

    /// The position of `check`, or of an earlier one that runs the same.
    fn take(&mut self, check: Chosen) -> usize {
        let essence = |line: &Line| {
            let is_idle = |word: &&str| matches!(*word, "run" | "--verbose" | "-v" | "--locked");
            Vec::from_iter(words(&line.command).into_iter().filter(|it| !is_idle(it))).join(" ")
        };
        let is_same = |other: &Chosen| {
            other.line.directory == check.line.directory
                && essence(&other.line) == essence(&check.line)
        };
        self.checks.iter().position(is_same).unwrap_or_else(|| {
            self.checks.push(check);
            self.checks.len() - 1
        })
    }

    /// A second install by one manager would undo the first, so that of the tests wins.
    fn take_setup(&mut self, line: &Line, is_for_tests: bool) {
        let is_install =
            |line: &Line| language(line).is_some() && !is_pip(line) && is_plain_install(line);
        let is_rival = |other: &&mut Line| {
            let is_same_manager =
                is_install(line) && is_install(other) && language(line) == language(other);
            other.directory == line.directory && (is_same_manager || other.command == line.command)
        };
        let is_first_test =
            is_for_tests && self.checks.iter().filter(|it| it.kind == Kind::Test).count() == 1;
        match self.setup.iter_mut().find(is_rival) {
            Some(rival) if is_first_test => *rival = line.clone(),
            Some(_) => {}
            None => self.setup.push(line.clone()),
        }
    }

    fn leave_out(&mut self, line: &Line, why: &'static str) {
        let command = line.command.lines().next().unwrap_or_default().to_owned();
        if !self.left_out.iter().any(|(other, _)| *other == command) {
            self.left_out.push((command, why));
        }
    }

    fn take_part(&mut self, source: &Source, part: &Part, has_ci: bool, is_ci_whole: bool) {
        let covers = |line: &Line| {
            let is_here = line.directory == part.directory || (has_ci && line.directory.is_empty());
            is_here && language(line).is_none_or(|it| it == part.language)
        };
        let is_tested = self.checks.iter().any(|it| it.kind == Kind::Test && covers(&it.line));
        let install = Vec::from_iter(part.install.iter().map(|it| Line::new(&part.directory, it)));
        let count = self.checks.len();
        for (kind, command) in &part.checks {
            if !is_ci_whole && !is_tested && (!has_ci || *kind == Kind::Test) {
                let line = Line::new(&part.directory, command);
                self.take_usual(source, *kind, line, &part.manifest);
            }
        }
        let is_new = self.checks.len() > count;
        // An action may install for CI, as `ruby/setup-ruby` does.
        let is_used = self.checks.iter().any(|it| {
            it.line.directory == part.directory && language(&it.line) == Some(part.language)
        });
        let is_needed = is_new || ((is_used || !has_ci) && part.language != Language::Python);
        if is_needed && (!self.setup.iter().any(covers) || (is_new && install.iter().any(is_pip))) {
            self.setup.extend(install);
        }
    }

    fn take_usual(&mut self, source: &Source, kind: Kind, line: Line, origin: &str) {
        if purpose::of(source, &line.directory, &line.command) == Purpose::Deploy {
            return self.leave_out(&line, "it may deploy or publish");
        }
        self.take(Chosen { kind, line, origin: origin.into(), needs: None, artifacts: Vec::new() });
    }
}

/// Whether it only fetches what the manifests list.
pub fn is_plain_install(line: &Line) -> bool {
    let words = words(&line.command);
    let is_copy = is_pip(line)
        && !words.contains(&"-e")
        && words.iter().any(|it| *it == "." || it.starts_with(".["));
    let verbs = ["ci", "i", "install", "clean-install", "sync", "deps.get"];
    let installs = words[..] == ["yarn"] || words.iter().any(|word| verbs.contains(word));
    language(line).is_some() && installs && !is_copy && !words.contains(&"run")
}

/// Checks run side by side in your own checkout, where one must not empty another's directory.
fn without_clean(mut line: Line) -> Line {
    if matches!(language(&line), Some(Language::Maven | Language::Gradle)) {
        line.command = line.command.replace(" clean ", " ");
    }
    line
}

/// CI tries each version of Java or Python in turn. Here, the one that is installed stands for them.
fn with_any_version(mut line: Line) -> Line {
    line.command = JAVA.replace_all(&line.command, "").into_owned();
    if language(&line) == Some(Language::Python) {
        let any =
            |found: &regex_lite::Captures<'_>| if found[0].starts_with('p') { "py" } else { "" };
        line.command = PYTHON.replace_all(&line.command, any).replace(" --system", "");
        let runs_all = line.command.ends_with("tox") || line.command.ends_with("tox run");
        if runs_all && !line.command.contains(" install ") && !line.assignments.contains("TOX") {
            line.command += " -e py";
        }
    }
    line
}
