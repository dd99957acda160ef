//! One check in one workspace: its key, and what counts as passing.

use std::collections::HashSet;
use std::env::consts;
use std::time::Duration;

use wade_cache::{Digest, Manifest};

use crate::config::Check;
use crate::engine::Look;
use crate::error::{Error, Result};
use crate::git::{Entry, Status, TreeId};
use crate::globs::Inputs;
use crate::manifest_kind::ManifestKind;
use crate::process::{Exit, Launch, Log, Nature};
use crate::sandbox::Witness;
use crate::sandbox::environment::CheckEnvironment;
use crate::state::{Maker, Trouble};
use crate::workspace::Workspace;
use crate::{files, text};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
const FINGERPRINT_TIMEOUT: Duration = Duration::from_secs(300);
/// How much of a failed check's output goes back to the agent.
const EVIDENCE: usize = 16 << 10;

pub struct CheckCommand<'a> {
    place: &'a Workspace,
    look: &'a Look,
    name: &'a str,
    check: &'a Check,
    environment: CheckEnvironment,
}

/// A check that ran to its end.
pub struct Checked {
    /// `None` if it passed.
    pub trouble: Option<Trouble>,
    /// What the workspace shows now.
    pub tree: TreeId,
    pub output: String,
    /// Whether a pass is true of the tree that it began with.
    pub is_reusable: bool,
}

impl<'a> CheckCommand<'a> {
    pub fn new(look: &'a Look, place: &'a Workspace, name: &'a str) -> Result<Self> {
        let check = &place.project.config.checks[name];
        Ok(Self {
            place,
            look,
            name,
            check,
            environment: CheckEnvironment::new(check, &place.confinement()?.secrets)?,
        })
    }

    pub async fn manifest(&self, tree: TreeId) -> Result<Manifest> {
        let (project, visible) = (&self.place.project, &self.environment.visible);
        let variables = self
            .environment
            .keyed
            .iter()
            .map(|name| (format!("env:{name}"), Digest::of(visible[name].as_encoded_bytes())));
        let mut manifest = ManifestKind::Check
            .manifest()
            .with("run", &self.check.run)
            .with("platform", format!("{}-{}", consts::OS, consts::ARCH))
            .with_all(variables);
        manifest = match self.inputs_digest(tree)? {
            Some(digest) => manifest.with("inputs", digest),
            None => manifest.with("tree", tree),
        };
        if let Some(command) = &self.check.fingerprint {
            manifest = manifest.with("fingerprint", self.fingerprint(command).await?);
        }
        let unwatched = project.state.unwatched(&self.place.checkout, &self.place.git()?).await?;
        let copied = project.config.hooks.copy_to_worktree.iter().map(|path| ("copied", path));
        for (kind, path) in copied.chain(unwatched.iter().map(|path| ("unwatched", path))) {
            if let Ok(Some(bytes)) = files::read(&self.place.checkout.root.join(path)) {
                manifest = manifest.with(
                    format!("{kind}:{}", path.display()),
                    project.keyring()?.private_digest(&bytes),
                );
            }
        }
        Ok(manifest)
    }

    /// The digest of the files that `inputs` names, or `None` where the whole tree counts.
    fn inputs_digest(&self, tree: TreeId) -> Result<Option<Digest>> {
        if self.check.inputs.is_empty() {
            return Ok(None);
        }
        let (inputs, files) = (Inputs::new(&self.check.inputs)?, self.place.files(tree)?);
        let selected = inputs.select(&files, |(path, _)| path).map_err(|unused| {
            let (name, unused) = (self.name, text::list(unused));
            self.look.run.warn(format!(
                "check `{name}`: no file matches the input {unused}, so the whole tree counts"
            ));
        });
        Ok(selected.ok().map(|selected| {
            Entry::digest(selected.into_iter().map(|at| (files[at].0.as_path(), Some(files[at].1))))
        }))
    }

    async fn fingerprint(&self, command: &str) -> Result<Digest> {
        // The same command may print something else under other declared variables.
        let asked = format!("{command} {:?} {:?}", self.check.env, self.check.pass_env);
        self.place.fingerprint(asked).get_or_try_init(|| self.ask(command)).await.copied()
    }

    async fn ask(&self, command: &str) -> Result<Digest> {
        let output = self.confined(command, FINGERPRINT_TIMEOUT)?.0.capture(16 << 20).await?;
        match output.exit {
            Exit::Code(0) => {}
            Exit::Cancelled => return Err(Error::interrupted()),
            exit => {
                let error = Error::failed(format!(
                    "the fingerprint of check `{}` {exit}: {command}",
                    self.name
                ));
                return Err(
                    error.detail(text::last_lines(&String::from_utf8_lossy(&output.stderr), 10))
                );
            }
        }
        // `java -version` and others print to stderr.
        Ok(Digest::of_parts([output.stdout, output.stderr]))
    }

    fn confined(&self, script: &str, timeout: Duration) -> Result<(Launch, Witness)> {
        let mut launch = self.launch(script, timeout);
        let own = self.check.env.iter().chain(&self.check.pass_env);
        let witness = self.place.confinement()?.passing(own).apply(&mut launch, false)?;
        Ok((launch, witness))
    }

    fn launch(&self, script: &str, timeout: Duration) -> Launch {
        let (place, root) = (self.place, &self.place.checkout.root);
        let mut launch = Launch::shell(script, root, Nature::Unattended)
            .timeout(timeout)
            .cancelled_by(self.look.cancel());
        launch
            .command
            .env_clear()
            .envs(&self.environment.visible)
            .env("PWD", root)
            .envs(place.variables.clone());
        launch
    }

    /// Runs the check on a workspace that has the status `before` and shows `tree`.
    pub async fn run(&self, before: &Status, tree: TreeId, log: &mut Log) -> Result<Checked> {
        let (place, name) = (self.place, self.name);
        let timeout = self
            .check
            .timeout
            .map_or(DEFAULT_TIMEOUT, |seconds| Duration::from_secs(seconds.get()));
        let mut generated = place.generated_files()?;
        let stamps = generated.stamps();
        log.line(format!("$ {}", self.check.run));
        log.take_tail();
        let (launch, witness) = self.confined(&self.check.run, timeout)?;
        let exit = launch.log(log).await?;
        let output = log.take_tail();

        let mut status = place.status().await?;
        let created = status.take_created_since(before);
        if let Err(error) = generated.update(&stamps, &created, Maker::Check) {
            self.look.run.warn(error.message);
        }
        status.untracked.retain(|path| !generated.holds(path));
        if !created.is_empty() {
            let created = text::paths(&created);
            self.look.run.warn(format!(
                "check `{name}` left {created}, which wade will not commit or key; list such \
                 files in .gitignore"
            ));
        }
        if exit == Exit::Cancelled {
            return Err(Error::interrupted());
        }
        let after = place.look(status).await?;
        let untracked: HashSet<_> = before.untracked.iter().collect();
        let changed =
            place.project.repo.changes(tree, after)?.into_iter().map(|change| change.path);
        let (loose, tracked): (Vec<_>, Vec<_>) = changed.partition(|path| untracked.contains(path));

        let trouble = match (exit, tracked.is_empty()) {
            (Exit::Code(0), true) => None,
            (Exit::Code(0), false) => Some(
                self.trouble(format!("changed tracked files: {}", text::paths(&tracked)), &output),
            ),
            _ => {
                let cause =
                    witness.cause(&output, || self.launch(&self.check.run, timeout)).await?;
                if let Some(refusal) = cause.or_else(|| self.environment.refusal(name, &output)) {
                    return Err(refusal.error(&format!("check `{name}`"), &output));
                }
                Some(self.trouble(exit.to_string(), &output))
            }
        };
        if trouble.is_none() && !loose.iter().all(|path| generated.knows(path)) {
            let loose = text::paths(&loose);
            self.look
                .run
                .warn(format!("{loose} changed while check `{name}` ran, so its pass is not kept"));
        }
        let is_reusable = loose.is_empty() && before.dirty_submodules.is_empty();
        Ok(Checked { trouble, tree: after, output, is_reusable })
    }

    fn trouble(&self, what: String, output: &str) -> Trouble {
        let mut headline = format!("check `{}` {what}", self.name);
        let withheld = self.environment.withheld_in(output);
        if !withheld.is_empty() {
            headline += &format!(
                " (it cannot see {}; declare what it needs in its `env` or `pass_env`)",
                text::list(withheld)
            );
        }
        Trouble { headline, evidence: text::end_of(output, EVIDENCE).to_owned() }
    }
}
