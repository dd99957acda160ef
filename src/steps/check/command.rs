//! A check's command: running it once, and what came of that.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::time::Duration;

use indexmap::IndexMap;
use wade_cache::{Digest, Receipt};

use crate::config::{Check, Config};
use crate::engine::{Look, Reported};
use crate::error::{Error, Result};
use crate::process::{Exit, Launch, Log, Nature};
use crate::sandbox::environment::{self, CheckEnvironment};
use crate::sandbox::{Confinement, Witness};
use crate::state::{Trouble, logs};
use crate::steps::values::Verdict;
use crate::text;
use crate::workspace::Workspace;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
const FINGERPRINT_TIMEOUT: Duration = Duration::from_secs(300);
/// How much of a failed check's output goes back to the agent.
const EVIDENCE: usize = 16 << 10;

/// A check as one version of the config has it.
#[derive(Clone, Copy)]
pub struct Definition {
    pub name: &'static str,
    pub config: &'static Config,
}

/// How a check ended, for the gate and for the checks that need it.
#[derive(Clone)]
pub struct Checked {
    pub verdict: Verdict,
    /// It passed only when it was tried again.
    pub is_flaky: bool,
    /// All the checks that it needs, each after its own needs, and then itself.
    pub(super) lineage: Vec<Pass>,
}

#[derive(Clone)]
pub(super) struct Pass {
    pub check: Definition,
    pub key: Digest,
    /// Its key in this checkout alone, for a check that ran in place.
    pub local_key: Option<Digest>,
    /// The bundle of its `outputs`.
    pub outputs: Option<Digest>,
}

/// One run of a check's command.
pub(super) struct Outcome {
    pub exit: Exit,
    pub output: String,
    /// `None` if it exited well.
    pub trouble: Option<Trouble>,
}

impl Reported for Checked {}

impl Checked {
    pub(super) fn new(verdict: Verdict) -> Self {
        Self { verdict, is_flaky: false, lineage: Vec::new() }
    }

    pub(super) fn passed(earlier: &[Pass], pass: Pass, is_flaky: bool) -> Self {
        let verdict = Verdict::Passed(pass.key);
        Self { verdict, is_flaky, lineage: [earlier, &[pass]].concat() }
    }

    /// The pass that `receipt` records.
    pub(super) fn stored(earlier: &[Pass], pass: Pass, receipt: &Receipt) -> Self {
        let outputs = receipt.output["outputs"].as_str().and_then(|it| it.parse().ok());
        Self::passed(earlier, Pass { outputs, ..pass }, receipt.output["flaky"] == true)
    }

    /// Every check that `needs` stand on, each once and after its own needs.
    pub(super) fn all_before(needs: &[Self]) -> Vec<Pass> {
        let passes = needs.iter().flat_map(|need| &need.lineage);
        let by_name: IndexMap<_, _> = passes.map(|pass| (pass.check.name, pass.clone())).collect();
        by_name.into_values().collect()
    }
}

impl Definition {
    /// The `wanted` checks of `config` and those that they need, each after its needs.
    pub fn with_needs(config: &'static Config, wanted: impl Fn(&str) -> bool) -> Vec<Self> {
        let mut names = config.check_order().expect("the config has no cycle");
        let mut needed = Vec::new();
        for name in names.iter().rev() {
            if wanted(name) || needed.contains(name) {
                needed.extend(config.checks[*name].needs.iter().map(String::as_str).chain([*name]));
            }
        }
        names.retain(|name| needed.contains(name));
        names.into_iter().map(|name| Self { name, config }).collect()
    }

    pub fn check(self) -> &'static Check {
        &self.config.checks[self.name]
    }

    pub(super) fn environment(self) -> Result<CheckEnvironment> {
        CheckEnvironment::new(self.check(), &environment::secrets(self.config))
    }

    pub(super) async fn run(self, workspace: &Workspace, log: &mut Log) -> Result<Outcome> {
        let (name, check, environment) = (self.name, self.check(), self.environment()?);
        let timeout = check.timeout.map_or(DEFAULT_TIMEOUT, |it| Duration::from_secs(it.get()));
        let start = || {
            let launch = Launch::strict_shell(&check.run, workspace.root(), Nature::Unattended);
            furnished(launch.timeout(timeout), workspace, &environment.visible)
        };
        log.line(format!("$ {}", check.run));
        log.take_tail();
        let mut launch = start();
        let witness = self.confine(&mut launch, workspace.hiding_others()?)?;
        let exit = launch.log(log).await?;
        let output = log.take_tail();
        match exit {
            Exit::Code(0) => return Ok(Outcome { exit, output, trouble: None }),
            Exit::Cancelled => return Err(Error::interrupted()),
            _ => {}
        }
        let cause = witness.cause(&output, start).await?;
        if let Some(refusal) = cause.or_else(|| environment.refusal(name, &output)) {
            return Err(refusal.error(&format!("check `{name}`"), &output));
        }
        let mut what = exit.to_string();
        let withheld = environment.withheld_in(&output);
        if !withheld.is_empty() {
            let withheld = text::list(withheld);
            what += &format!(
                " (it cannot see {withheld}; declare what it needs in its `env` or `pass_env`)"
            );
        }
        if let Some(name) = workspace.isolation.as_ref().and_then(|it| it.dropped_environment()) {
            what += &format!(" (it runs without your `{name}`, which leads to another checkout)");
        }
        Ok(Outcome { exit, trouble: Some(self.trouble(&what, &output)), output })
    }

    pub(super) fn trouble(self, what: &str, output: &str) -> Trouble {
        let headline = format!("check `{}` {what}", self.name);
        Trouble { headline, evidence: text::end_of(output, EVIDENCE).to_owned() }
    }

    /// The digest of what the check's `fingerprint` prints in `workspace`, if it has one.
    pub(super) async fn fingerprint(self, workspace: &Workspace) -> Result<Option<Digest>> {
        let Check { fingerprint: Some(command), env, pass_env, .. } = self.check() else {
            return Ok(None);
        };
        // The same command may print something else under other declared variables.
        let asked = workspace.fingerprint(format!("{command} {env:?} {pass_env:?}"));
        asked.get_or_try_init(|| self.ask(command, workspace)).await.map(|digest| Some(*digest))
    }

    async fn ask(self, command: &str, workspace: &Workspace) -> Result<Digest> {
        let launch = Launch::shell(command, workspace.root(), Nature::Unattended);
        let visible = self.environment()?.visible;
        let mut launch = furnished(launch.timeout(FINGERPRINT_TIMEOUT), workspace, &visible);
        self.confine(&mut launch, workspace.confinement()?)?;
        let output = launch.capture(16 << 20).await?;
        match output.exit {
            // `java -version` and others print to stderr.
            Exit::Code(0) => Ok(Digest::of_parts([output.stdout, output.stderr])),
            Exit::Cancelled => Err(Error::interrupted()),
            exit => {
                let said = text::last_lines(&String::from_utf8_lossy(&output.stderr), 10);
                let failed = format!("the fingerprint of check `{}` {exit}: {command}", self.name);
                Err(Error::failed(failed).detail(said))
            }
        }
    }

    fn confine(self, launch: &mut Launch, confinement: Confinement) -> Result<Witness> {
        let check = self.check();
        confinement.passing(check.env.iter().chain(&check.pass_env)).apply(launch)
    }

    /// A failure as the end of `wade run check`, where `flags` would repeat it.
    pub(super) fn error(self, look: &Look, trouble: Trouble, flags: &str) -> Error {
        let again = format!("wade run check{flags} {}", text::shell_word(self.name));
        let error = Error::failed(trouble.headline).detail(trouble.evidence).next(again);
        match logs::list(&look.logs_dir()).into_iter().rfind(|log| log.node == look.label.step()) {
            Some(log) => error.hint(format!("all its output is in `{}`", log.path.display())),
            None => error,
        }
    }
}

fn furnished(
    launch: Launch,
    workspace: &Workspace,
    visible: &BTreeMap<String, OsString>,
) -> Launch {
    let mut variables = visible.clone();
    if let Some(isolation) = &workspace.isolation {
        isolation.narrow(&mut variables);
    }
    let mut launch = launch.cancelled_by(workspace.cancel());
    launch.clear_environment().envs(variables).env("PWD", workspace.root());
    launch.command.envs(workspace.variables.clone());
    launch
}

/// What a passed check printed, as the blobs of its receipt.
pub(super) fn blobs(look: &Look, output: &str) -> BTreeMap<String, Digest> {
    if output.is_empty() {
        return BTreeMap::new();
    }
    let blob = look.project().store.put_blob(output.as_bytes()).ok();
    blob.map(|digest| ("output".to_owned(), digest)).into_iter().collect()
}
