//! Expanding a word: braces, tildes, variables, substitutions and quotes. Globs stay as written.

use brush_parser::ParserOptions;
use brush_parser::word::{
    self, BraceExpressionMember, BraceExpressionOrText, Parameter, ParameterExpr, SpecialParameter,
    SubstringMatchKind, TildeExpr, WordPiece, WordPieceWithSource,
};

use super::parse::contained;
use super::{Shell, UNKNOWN};
use crate::error::{Context, Error, Result};
use crate::patterns;

/// Marks where an expansion ends one field and starts another. No argument can hold it.
const BREAK: &str = "\0";
/// Marks quotes, which make a field even of nothing.
const QUOTED: &str = "\u{1}";
const FIELD_LIMIT: usize = 10_000;

impl Shell {
    /// The arguments that a word becomes.
    pub(super) fn fields(&mut self, word: &str) -> Result<Vec<String>> {
        // The parser takes exponential time over braces that never close.
        let is_closed = || word.matches('{').count() <= word.matches('}').count();
        let braces = (word.contains('{') && word.contains(',') && is_closed()).then(|| {
            contained(|| word::parse_brace_expansions(word, &ParserOptions::default()).ok()?)
        });
        let words = match braces.transpose()?.flatten() {
            Some(parts) => alternatives(&parts)?,
            None => vec![word.to_owned()],
        };
        let mut fields = Vec::new();
        for word in words {
            let expanded = self.expand(&word, true)?;
            let split = expanded.split(BREAK).filter(|field| !field.is_empty());
            fields.extend(split.map(|field| field.replace(QUOTED, "")));
        }
        Ok(fields)
    }

    /// A word that is not split, as in an assignment.
    pub(super) fn text(&mut self, word: &str) -> Result<String> {
        Ok(unmarked(&self.expand(word, false)?))
    }

    /// The body of a here-document whose delimiter has no quotes.
    pub(super) fn document(&mut self, body: &str) -> Result<String> {
        if !body.contains(['$', '`']) {
            return Ok(body.to_owned());
        }
        let pieces = contained(|| word::parse_heredoc(body, &ParserOptions::default()))?;
        Ok(unmarked(&self.pieces(&pieces.could_not("parse a here-document")?, false)?))
    }

    fn expand(&mut self, word: &str, split: bool) -> Result<String> {
        if !word.contains(['$', '`', '\'', '"', '\\', '~']) {
            return Ok(word.to_owned());
        }
        let pieces = contained(|| word::parse(word, &ParserOptions::default()))?;
        self.pieces(&pieces.could_not("parse the command")?, split)
    }

    fn pieces(&mut self, pieces: &[WordPieceWithSource], split: bool) -> Result<String> {
        let fielded =
            |text: String| if split { text.replace([' ', '\t', '\n'], BREAK) } else { text };
        let expand = |piece: &WordPieceWithSource| {
            Ok(match &piece.piece {
                WordPiece::Text(text) => text.clone(),
                WordPiece::SingleQuotedText(text) => format!("{QUOTED}{text}"),
                WordPiece::AnsiCQuotedText(text) => format!("{QUOTED}{}", unescape(text)),
                WordPiece::EscapeSequence(text) => {
                    text.strip_prefix('\\').unwrap_or(text).replace('\n', "")
                }
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    format!("{QUOTED}{}", self.pieces(inner, false)?)
                }
                WordPiece::TildeExpansion(tilde) => self.tilde(tilde).unwrap_or(UNKNOWN.into()),
                WordPiece::ParameterExpansion(expression) => fielded(self.parameter(expression)?),
                WordPiece::CommandSubstitution(script)
                | WordPiece::BackquotedCommandSubstitution(script) => {
                    let stdout = self.subshell(|shell| shell.script(script, UNKNOWN))?;
                    let stdout = stdout.trim_end_matches('\n');
                    fielded(if stdout.is_empty() { UNKNOWN } else { stdout }.to_owned())
                }
                WordPiece::ArithmeticExpression(sum) => {
                    self.document(&sum.value)?;
                    UNKNOWN.into()
                }
            })
        };
        pieces.iter().map(expand).collect()
    }

    fn tilde(&self, tilde: &TildeExpr) -> Option<String> {
        let home = || self.scalar("HOME").or_else(|| Some(std::env::home_dir()?.to_str()?.into()));
        match tilde {
            TildeExpr::Home => home(),
            TildeExpr::UserHome(user) => Some(format!("{}/../{user}", home()?)),
            TildeExpr::WorkingDir => self.scalar("PWD"),
            TildeExpr::OldWorkingDir => self.scalar("OLDPWD"),
            _ => None,
        }
    }

    fn parameter(&mut self, expression: &ParameterExpr) -> Result<String> {
        use ParameterExpr as E;
        let value = match expression {
            E::Parameter { parameter, indirect: false }
            | E::IndicateErrorIfNullOrUnset { parameter, .. } => self.value(parameter),
            E::UseDefaultValues { parameter, default_value, .. }
            | E::AssignDefaultValues { parameter, default_value, .. } => {
                let value = match self.value(parameter).filter(|value| !value.is_empty()) {
                    Some(value) => value,
                    None => self.text(default_value.as_deref().unwrap_or(UNKNOWN))?,
                };
                if let (E::AssignDefaultValues { .. }, Parameter::Named(name)) =
                    (expression, parameter)
                {
                    self.set(name, &value);
                }
                Some(value)
            }
            E::UseAlternativeValue { alternative_value, .. } => {
                Some(self.text(alternative_value.as_deref().unwrap_or_default())?)
            }
            E::RemoveSmallestSuffixPattern { parameter, pattern, .. }
            | E::RemoveLargestSuffixPattern { parameter, pattern, .. }
            | E::RemoveSmallestPrefixPattern { parameter, pattern, .. }
            | E::RemoveLargestPrefixPattern { parameter, pattern, .. } => {
                let pattern = self.text(pattern.as_deref().unwrap_or_default())?;
                self.value(parameter).map(|value| trimmed(expression, &value, &pattern).to_owned())
            }
            E::ReplaceSubstring { parameter, pattern, replacement, match_kind, .. } => {
                let old = self.text(pattern)?;
                let new = self.text(replacement.as_deref().unwrap_or_default())?;
                let times =
                    if matches!(match_kind, SubstringMatchKind::Anywhere) { usize::MAX } else { 1 };
                self.value(parameter).map(|value| value.replacen(&old, &new, times))
            }
            _ => None,
        };
        Ok(value.unwrap_or(UNKNOWN.into()))
    }

    fn value(&self, parameter: &Parameter) -> Option<String> {
        let positional = self.scope.positional.as_ref();
        match parameter {
            Parameter::Named(name) => self.scalar(name),
            Parameter::NamedWithIndex { name, index } => {
                self.variable(name)?.get(index.parse().unwrap_or(0)).cloned()
            }
            Parameter::NamedWithAllIndices { name, .. } => Some(self.variable(name)?.join(BREAK)),
            Parameter::Positional(0) | Parameter::Special(SpecialParameter::ShellName) => {
                self.scalar("0")
            }
            Parameter::Positional(number) => positional?.get(*number as usize - 1).cloned(),
            Parameter::Special(SpecialParameter::AllPositionalParameters { .. }) => {
                Some(positional?.join(BREAK))
            }
            Parameter::Special(_) => None,
        }
    }
}

fn unmarked(text: &str) -> String {
    text.replace(QUOTED, "").replace(BREAK, " ")
}

/// Undoes the common escapes of `$'…'` and `printf`.
pub fn unescape(text: &str) -> String {
    text.replace("\\n", "\n").replace("\\0", "\n").replace("\\t", "\t").replace("\\'", "'")
}

/// `${value%pattern}` and its three relatives.
fn trimmed<'a>(expression: &ParameterExpr, value: &'a str, pattern: &str) -> &'a str {
    let mut cuts = (0..=value.len()).filter_map(|at| value.split_at_checked(at));
    let suffix = |(kept, cut): (&'a str, &str)| patterns::matches(pattern, cut).then_some(kept);
    let prefix = |(cut, kept): (&str, &'a str)| patterns::matches(pattern, cut).then_some(kept);
    let kept = match expression {
        ParameterExpr::RemoveSmallestSuffixPattern { .. } => cuts.rev().find_map(suffix),
        ParameterExpr::RemoveLargestSuffixPattern { .. } => cuts.find_map(suffix),
        ParameterExpr::RemoveSmallestPrefixPattern { .. } => cuts.find_map(prefix),
        _ => cuts.rev().find_map(prefix),
    };
    kept.unwrap_or(value)
}

/// The words that `a{b,c}` stands for. One member of a sequence does for all.
fn alternatives(parts: &[BraceExpressionOrText]) -> Result<Vec<String>> {
    parts.iter().try_fold(vec![String::new()], |starts, part| {
        let mut ends = Vec::new();
        match part {
            BraceExpressionOrText::Text(text) => ends.push(text.clone()),
            BraceExpressionOrText::Expr(members) => {
                for member in members {
                    match member {
                        BraceExpressionMember::Child(parts) => ends.extend(alternatives(parts)?),
                        _ => ends.push(UNKNOWN.into()),
                    }
                }
            }
        }
        if starts.len() * ends.len() > FIELD_LIMIT {
            return Err(Error::failed("the command's braces expand to too many words"));
        }
        Ok(starts
            .iter()
            .flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")))
            .collect())
    })
}
