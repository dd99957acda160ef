//! Any program as an agent: the prompt on stdin, and a JSON object as the last line of stdout.

use std::path::{Path, PathBuf};

use serde_json::Value;
use wade_cache::Digest;

use super::abilities::{Abilities, Ignores, Interface, Resuming};
use super::invocation::Invocation;
use super::needs::Needs;
use super::reply::Reading;
use super::{Failure, Presence, Tool};
use crate::config::{Effort, Permission, Profile};
use crate::error::Result;
use crate::files;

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

    fn needs(&self, _profile: &Profile) -> Needs {
        let files = self.words.iter().filter(|word| word.is_absolute() && word.is_file());
        Needs { readable: files.cloned().collect(), ..Needs::default() }
    }

    fn abilities(&self, _presence: Presence) -> Abilities {
        Abilities {
            interface: Interface::Plain,
            plan_mode: false,
            resuming: Resuming::No,
            highest_effort: Some(Effort::Max),
            tiers: &[Permission::AcceptEdits, Permission::Auto, Permission::Yolo],
            reports_dollars: true,
            // What it loads is its author's choice, and it always starts in the worktree.
            ignores: Ignores::Everything,
            markers: &[],
        }
    }

    fn prepare(&self, call: &mut Invocation<'_>) -> Result<()> {
        let profile = call.request.profile;
        call.args(&self.words[1..]);
        call.env("WADE_MODEL_EFFORT", profile.effort.map(|it| it.to_string()).unwrap_or_default());
        call.env("WADE_PERMISSION_MODE", profile.permission.to_string());
        call.prompt_on_stdin = true;
        Ok(())
    }

    fn conclude(&self, _call: &Invocation<'_>, reading: &mut Reading<'_>) {
        let reply = &mut reading.reply;
        let output = std::mem::take(&mut reply.summary);
        let (before, last) = output.rsplit_once('\n').unwrap_or(("", &output));
        reply.answer = serde_json::from_str(last).ok().filter(Value::is_object);
        reply.summary = match &reply.answer {
            Some(answer) => {
                reply.usage.usd = answer["cost_usd"].as_f64().filter(|usd| *usd >= 0.0);
                answer["summary"].as_str().unwrap_or(before).to_owned()
            }
            None => output.clone(),
        };
        if reading.code == Some(OUT_OF_QUOTA) {
            reading.fail(Failure::Quota(format!("it exited with status {OUT_OF_QUOTA}")));
        }
    }
}
