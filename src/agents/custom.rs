//! Any program as an agent: the prompt on stdin, and a JSON object as the last line of stdout.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tokio::process::Command;
use wade_cache::Digest;

use super::tool::Reader;
use super::{Failure, Reply, Request, Tool, Usage};
use crate::files;
use crate::process::{Exit, Log};

/// `EX_TEMPFAIL`: the tool is out of quota.
const OUT_OF_QUOTA: i32 = 75;

pub struct Custom {
    words: Vec<PathBuf>,
    definition: Digest,
}

impl Custom {
    /// The program, and the script that it is given first, are the main checkout's, so that a
    /// branch cannot replace its own reviewer.
    pub fn new(command: &[String], main: &Path) -> Self {
        let script =
            command.iter().skip(1).position(|word| !word.starts_with('-')).map(|at| at + 1);
        let word = |(at, word): (usize, &String)| {
            let is_program = at == 0 && word.contains('/');
            let is_script = (Some(at) == script || word.starts_with("./"))
                && at > 0
                && main.join(word).is_file();
            match word.strip_prefix("~/") {
                // Links are left alone: a virtual environment's `python` is one.
                Some(rest) => files::resolve(main, "~").join(rest),
                None if is_program || is_script => main.join(word.trim_start_matches("./")),
                None => word.into(),
            }
        };
        Self {
            words: command.iter().enumerate().map(word).collect(),
            definition: Digest::of_parts(command),
        }
    }
}

impl Tool for Custom {
    fn program(&self) -> &Path {
        &self.words[0]
    }

    fn definition(&self) -> Option<Digest> {
        Some(self.definition)
    }

    fn headless(&self, _request: &Request<'_>, command: &mut Command) {
        command.args(&self.words[1..]);
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::new(LastLine(String::new()))
    }
}

struct LastLine(String);

impl Reader for LastLine {
    fn is_plain(&self) -> bool {
        true
    }

    fn line(&mut self, line: &str, _log: &mut Log) -> ControlFlow<()> {
        if !line.is_empty() {
            line.clone_into(&mut self.0);
        }
        ControlFlow::Continue(())
    }

    fn finish(self: Box<Self>, exit: Exit) -> Reply {
        let answer = serde_json::from_str(&self.0).ok().filter(Value::is_object);
        let field = |name| answer.as_ref().and_then(|answer| answer.get(name));
        Reply {
            usage: Usage {
                usd: field("cost_usd").and_then(Value::as_f64).filter(|usd| *usd >= 0.0),
                ..Usage::default()
            },
            summary: match answer {
                Some(_) => field("summary").and_then(Value::as_str).unwrap_or_default().to_owned(),
                None => self.0,
            },
            failure: (exit == Exit::Code(OUT_OF_QUOTA))
                .then(|| Failure::Quota(format!("it {exit}"))),
            answer,
            session: None,
        }
    }
}
