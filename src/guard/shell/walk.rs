//! The walk over a parsed script: lists, pipelines, compound commands and redirections.

use std::rc::Rc;

use brush_parser::ast::{
    AndOr, Assignment, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Item,
    CompoundCommand, CompoundList, ExtendedTestExpr, IoFileRedirectKind as Kind,
    IoFileRedirectTarget as Target, IoRedirect, Pipeline, RedirectList, SeparatorOperator,
    SimpleCommand,
};

use super::{Shell, UNKNOWN, listed};
use crate::error::{Error, Result};

const DEPTH_LIMIT: usize = 40;

impl Shell {
    pub(super) fn script(&mut self, text: &str, stdin: &str) -> Result<String> {
        if self.depth == DEPTH_LIMIT {
            return Err(Error::failed("the command is nested too deeply"));
        }
        let program = self.documents.parse(text)?;
        self.depth += 1;
        let stdout = program.complete_commands.iter().map(|list| self.list(list, stdin)).collect();
        self.depth -= 1;
        stdout
    }

    fn list(&mut self, list: &CompoundList, stdin: &str) -> Result<String> {
        let mut stdout = String::new();
        for item in &list.0 {
            let run = |shell: &mut Self| -> Result<String> {
                let mut stdout = shell.pipeline(&item.0.first, stdin)?;
                for next in &item.0.additional {
                    match next {
                        AndOr::And(next) => stdout += &shell.pipeline(next, stdin)?,
                        // What follows goes on from where the first command succeeded.
                        AndOr::Or(next) => drop(shell.fallback(next, stdin)?),
                    }
                }
                Ok(stdout)
            };
            stdout += &match item.1 {
                SeparatorOperator::Async => self.subshell(run)?,
                SeparatorOperator::Sequence => run(self)?,
            };
        }
        Ok(stdout)
    }

    fn fallback(&mut self, pipeline: &Pipeline, stdin: &str) -> Result<String> {
        let cwd = self.scope.cwd.clone();
        let stdout = self.pipeline(pipeline, stdin);
        if cwd.is_dir() {
            self.scope.cwd = cwd;
        }
        stdout
    }

    fn pipeline(&mut self, pipeline: &Pipeline, stdin: &str) -> Result<String> {
        match &pipeline.seq[..] {
            [only] => self.command(only, stdin),
            stages => stages.iter().try_fold(stdin.to_owned(), |piped, stage| {
                self.subshell(|shell| shell.command(stage, &piped))
            }),
        }
    }

    fn command(&mut self, command: &Command, stdin: &str) -> Result<String> {
        match command {
            Command::Simple(simple) => self.simple(simple, stdin),
            Command::Compound(compound, redirects) => self.redirected(compound, redirects, stdin),
            Command::Function(function) => {
                let body = Rc::new(function.body.clone());
                self.scope.functions.insert(function.fname.value.clone(), body);
                Ok(String::new())
            }
            Command::ExtendedTest(test, redirects) => {
                self.redirects(redirects, stdin)?;
                self.test(&test.expr).map(|()| String::new())
            }
        }
    }

    fn redirected(
        &mut self,
        compound: &CompoundCommand,
        redirects: &Option<RedirectList>,
        stdin: &str,
    ) -> Result<String> {
        let stdin = self.redirects(redirects, stdin)?;
        self.compound(compound, &stdin)
    }

    fn compound(&mut self, compound: &CompoundCommand, stdin: &str) -> Result<String> {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list, stdin),
            CompoundCommand::Subshell(inner) => self.subshell(|it| it.list(&inner.list, stdin)),
            CompoundCommand::Coprocess(inner) => {
                self.subshell(|it| it.command(&inner.body, UNKNOWN))
            }
            CompoundCommand::Arithmetic(sum) => {
                self.document(&sum.expr.value).map(|_| String::new())
            }
            CompoundCommand::ArithmeticForClause(clause) => self.list(&clause.body.list, stdin),
            CompoundCommand::ForClause(clause) => {
                let mut values = Vec::new();
                for word in clause.values.iter().flatten() {
                    values.extend(self.fields(&word.value)?);
                }
                if clause.values.is_none() {
                    values.extend(self.scope.positional.iter().flatten().cloned());
                }
                if values.is_empty() {
                    values.push(UNKNOWN.into());
                }
                let turn = |value| {
                    self.set(&clause.variable_name, value);
                    self.list(&clause.body.list, stdin)
                };
                values.into_iter().map(turn).collect()
            }
            // One turn for each line that a `read` in the condition could get.
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                let lines = if stdin.trim().is_empty() { UNKNOWN } else { stdin };
                let turn = |line| {
                    self.list(&clause.0, line)?;
                    self.list(&clause.1.list, UNKNOWN)
                };
                lines.lines().map(turn).collect()
            }
            CompoundCommand::IfClause(clause) => {
                self.list(&clause.condition, stdin)?;
                for other in clause.elses.iter().flatten() {
                    let mut lists = other.condition.iter().chain([&other.body]);
                    self.subshell(|it| lists.try_for_each(|list| it.list(list, stdin).map(drop)))?;
                }
                self.list(&clause.then, stdin)
            }
            CompoundCommand::CaseClause(clause) => {
                self.text(&clause.value.value)?;
                let mut bodies = clause.cases.iter().filter_map(|case| case.cmd.as_ref());
                let Some(first) = bodies.next() else { return Ok(String::new()) };
                bodies.try_for_each(|body| self.subshell(|it| it.list(body, stdin)).map(drop))?;
                self.list(first, stdin)
            }
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr) -> Result<()> {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left).and_then(|()| self.test(right))
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                self.test(inner)
            }
            ExtendedTestExpr::UnaryTest(_, word) => self.text(&word.value).map(drop),
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                self.text(&left.value).and_then(|_| self.text(&right.value)).map(drop)
            }
        }
    }

    fn simple(&mut self, command: &SimpleCommand, stdin: &str) -> Result<String> {
        let mut words = Vec::new();
        let mut assignments = Vec::new();
        let mut stdin = stdin.to_owned();
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, _) => assignments.push(assignment),
                _ => self.item(item, &mut words, &mut stdin)?,
            }
        }
        if let Some(name) = &command.word_or_name {
            words.extend(self.fields(&name.value)?);
        }
        let declares =
            words.first().is_some_and(|it| listed("export local declare typeset readonly", it));
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            match item {
                Item::AssignmentWord(assignment, _) if declares => self.assign(assignment)?,
                _ => self.item(item, &mut words, &mut stdin)?,
            }
        }

        // Assignments before a command last as long as it does.
        let shadowed: Vec<_> = (assignments.iter().map(|it| name_of(it)))
            .map(|name| (name, self.scope.variables.get(name).cloned()))
            .collect();
        assignments.iter().try_for_each(|assignment| self.assign(assignment))?;
        if words.is_empty() {
            return Ok(String::new());
        }
        let stdout = self.call(&words, &stdin);
        for (name, values) in shadowed {
            self.scope.variables.remove(name);
            self.scope.variables.extend(values.map(|values| (name.to_owned(), values)));
        }
        stdout
    }

    /// Runs a function or a program. A function that calls itself shows nothing new.
    fn call(&mut self, words: &[String], stdin: &str) -> Result<String> {
        let body = match self.scope.functions.get(&words[0]) {
            Some(body) if !self.calling.contains(&words[0]) => body.clone(),
            _ => return self.run(words, stdin),
        };
        let outer = self.scope.positional.replace(words[1..].to_vec());
        self.calling.push(words[0].clone());
        let stdout = self.redirected(&body.0, &body.1, stdin);
        self.calling.pop();
        self.scope.positional = outer;
        stdout
    }

    fn item(&mut self, item: &Item, words: &mut Vec<String>, stdin: &mut String) -> Result<()> {
        match item {
            Item::Word(word) => words.extend(self.fields(&word.value)?),
            // bash expands the tilde in `dd of=~/file`.
            Item::AssignmentWord(_, word) => match word.value.split_once("=~") {
                Some((name, rest)) => {
                    words.push(format!("{name}={}", self.text(&format!("~{rest}"))?))
                }
                None => words.extend(self.fields(&word.value)?),
            },
            Item::IoRedirect(redirect) => self.redirect(redirect, stdin)?,
            Item::ProcessSubstitution(_, inner) => {
                self.subshell(|shell| shell.list(&inner.list, UNKNOWN))?;
                words.push("/dev/fd/63".into());
            }
        }
        Ok(())
    }

    fn assign(&mut self, assignment: &Assignment) -> Result<()> {
        let name = name_of(assignment);
        let is_element = matches!(assignment.name, AssignmentName::ArrayElementName(..));
        let kept = (assignment.append || is_element).then(|| self.variable(name)).flatten();
        let mut values = kept.unwrap_or_default();
        match &assignment.value {
            AssignmentValue::Scalar(word) => {
                let start = if is_element { None } else { values.pop() };
                values.push(start.unwrap_or_default() + &self.text(&word.value)?);
            }
            AssignmentValue::Array(items) => {
                for (_, word) in items {
                    values.extend(self.fields(&word.value)?);
                }
            }
        }
        self.scope.variables.insert(name.to_owned(), values);
        Ok(())
    }

    /// Returns the stdin that the redirections leave.
    fn redirects(&mut self, redirects: &Option<RedirectList>, stdin: &str) -> Result<String> {
        let mut stdin = stdin.to_owned();
        redirects.iter().flat_map(|it| &it.0).try_for_each(|it| self.redirect(it, &mut stdin))?;
        Ok(stdin)
    }

    fn redirect(&mut self, redirect: &IoRedirect, stdin: &mut String) -> Result<()> {
        match redirect {
            IoRedirect::HereDocument(_, here) => {
                let body = self.documents.restore(&here.doc.value);
                *stdin = if here.requires_expansion { self.document(&body)? } else { body };
            }
            IoRedirect::HereString(_, word) => *stdin = self.text(&word.value)?,
            IoRedirect::File(_, _, Target::Fd(_)) => {}
            IoRedirect::File(_, kind, Target::ProcessSubstitution(_, inner)) => {
                let stdout = self.subshell(|shell| shell.list(&inner.list, UNKNOWN))?;
                if matches!(kind, Kind::Read) {
                    *stdin = stdout;
                }
            }
            IoRedirect::File(_, kind, Target::Filename(word) | Target::Duplicate(word)) => {
                let target = self.text(&word.value)?;
                let is_descriptor = target.chars().all(|c| c.is_ascii_digit() || c == '-');
                match kind {
                    Kind::Read | Kind::DuplicateInput => *stdin = UNKNOWN.into(),
                    Kind::DuplicateOutput if is_descriptor || target == UNKNOWN => {}
                    _ => self.write(&target),
                }
            }
            IoRedirect::OutputAndError(word, _) => {
                let target = self.text(&word.value)?;
                self.write(&target);
            }
        }
        Ok(())
    }
}

fn name_of(assignment: &Assignment) -> &str {
    let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) =
        &assignment.name;
    name
}
