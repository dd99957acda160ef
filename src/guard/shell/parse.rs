//! Parsing a script, around the few things that brush-parser gets wrong.

use std::panic::{UnwindSafe, catch_unwind};

use brush_parser::ast::Program;
use brush_parser::{Parser, ParserOptions};
use regex_lite::{Captures, Regex};

use crate::error::{Error, Result};

/// Stands on both sides of the number of a body that was taken out.
const MARK: char = '\u{fffb}';

/// The bodies of here-documents that were opened inside `$(…)`.
///
/// The parser counts the quotes and brackets in those, and commit messages balance neither.
#[derive(Default)]
pub struct Documents(Vec<String>);

impl Documents {
    pub fn parse(&mut self, script: &str) -> Result<Program> {
        // The parser takes `( (` for the `((` of arithmetic.
        let text = format!("\n{}", self.lift(script))
            .replace("\n( (", "\n( :; (")
            .replace(" ( (", " ( :; (");
        let mut text = text[1..].to_owned();
        // It also takes the `)` of a `case` pattern for the end, unless the pattern has its `(`.
        if text.contains("$(") && text.contains("esac") {
            text = Regex::new(r"(\bcase\s+\S+\s+in\s+|;;\s+)([^()\n;]+\))")
                .expect("the pattern is valid")
                .replace_all(&text, |found: &Captures<'_>| {
                    let open = if found[2].starts_with("esac") { "" } else { "(" };
                    format!("{}{open}{}", &found[1], &found[2])
                })
                .into_owned();
        }
        let parsed =
            contained(|| Parser::new(text.as_bytes(), &ParserOptions::default()).parse_program())?;
        parsed.map_err(|error| {
            Error::failed(format!("the command is not valid bash: {error}"))
                .hint("check its quotes, or put it in a script file")
        })
    }

    /// `body` with whatever was taken out of it.
    pub fn restore(&self, body: &str) -> String {
        let parts = body.split(MARK).enumerate().map(|(at, part)| match part.parse::<usize>() {
            Ok(number) if at % 2 == 1 => self.0.get(number).map_or(part, String::as_str),
            _ => part,
        });
        parts.collect()
    }

    fn lift(&mut self, script: &str) -> String {
        let lines: Vec<_> = script.split('\n').collect();
        let mut text = String::new();
        let mut at = 0;
        while let Some(line) = lines.get(at) {
            text.extend([line, "\n"]);
            let is_inside = at > 0 && lines[at - 1].trim_end().ends_with("$(");
            at += 1;
            let opened = if is_inside { Some(*line) } else { line.split_once("$(").map(|it| it.1) };
            let Some(tag) = opened.and_then(delimiter) else { continue };
            if let Some(length) =
                lines[at..].iter().position(|it| it.trim_start_matches('\t') == tag)
            {
                text += &format!("{MARK}{}{MARK}\n", self.0.len());
                self.0.push(self.restore(&lines[at..at + length].join("\n")));
                at += length;
            }
        }
        text
    }
}

/// Calls the parser, which panics on a number that is too large, as in `9999999999>file`.
pub fn contained<T>(parse: impl FnOnce() -> T + UnwindSafe) -> Result<T> {
    catch_unwind(parse).map_err(|_| Error::failed("the command cannot be parsed"))
}

/// The delimiter of the here-document that `line` opens.
fn delimiter(line: &str) -> Option<&str> {
    let rest = line.split_once("<<")?.1.trim_start_matches(['-', ' ', '\'', '"', '\\']);
    rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().filter(|tag| !tag.is_empty())
}
