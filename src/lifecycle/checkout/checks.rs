//! One check in one workplace: its key, and what counts as passing.

use std::collections::HashSet;
use std::env::consts;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use wade_cache::{Digest, Manifest, Receipt};

use super::workplace::{Workplace, take_created};
use crate::config::Check;
use crate::error::{Error, Result};
use crate::git::{Entry, Status, TreeId};
use crate::globs::Inputs;
use crate::lifecycle::report::event::Voice;
use crate::manifest_kind::ManifestKind;
use crate::process::{Exit, Launch, Log, Nature};
use crate::sandbox::Boundary;
use crate::sandbox::environment::CheckEnvironment;
use crate::state::{Maker, Trouble};
use crate::{files, text};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
const FINGERPRINT_TIMEOUT: Duration = Duration::from_secs(300);
/// How much of a failed check's output goes back to the agent.
const EVIDENCE: usize = 16 << 10;

pub struct CheckRun<'a> {
    place: &'a Workplace<'a>,
    voice: &'a Voice<'a>,
    name: &'a str,
    check: &'a Check,
    environment: CheckEnvironment,
}

/// A checkout as it was at one moment.
#[derive(Clone)]
pub struct Snapshot {
    pub status: Status,
    pub tree: TreeId,
}

/// A check that ran to its end.
pub struct Checked {
    /// `None` if it passed.
    pub trouble: Option<Trouble>,
    pub after: Snapshot,
}

impl<'a> CheckRun<'a> {
    pub fn new(place: &'a Workplace<'a>, voice: &'a Voice<'a>, name: &'a str) -> Result<Self> {
        let check = &place.project.config.checks[name];
        Ok(Self {
            place,
            voice,
            name,
            check,
            environment: CheckEnvironment::new(check, &place.confinement.secrets)?,
        })
    }

    pub async fn manifest(&self, tree: TreeId) -> Result<Manifest> {
        let (project, visible) = (self.place.project, &self.environment.visible);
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
        let unwatched = project.state.unwatched(&self.place.checkout, &self.place.git).await?;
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
            self.voice.warn(format!(
                "check `{name}`: no file matches the input {unused}, so the whole tree counts"
            ));
        });
        Ok(selected.ok().map(|selected| {
            Entry::digest(selected.into_iter().map(|at| (files[at].0.as_path(), Some(files[at].1))))
        }))
    }

    /// The check's inputs that differ between two trees.
    pub fn changed_inputs(&self, old: TreeId, new: TreeId) -> Result<Vec<PathBuf>> {
        let inputs = Inputs::new(&self.check.inputs)?;
        let changed =
            self.place.project.repo.changes(old, new)?.into_iter().map(|change| change.path);
        Ok(changed.filter(|path| inputs.covers(path)).collect())
    }

    async fn fingerprint(&self, command: &str) -> Result<Digest> {
        // The same command may print something else under other declared variables.
        let asked = format!("{command} {:?} {:?}", self.check.env, self.check.pass_env);
        if let Some(&digest) = self.place.fingerprints.borrow().get(&asked) {
            return Ok(digest);
        }
        let output = self.launch(command, FINGERPRINT_TIMEOUT)?.capture(16 << 20).await?;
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
        let digest = Digest::of_parts([output.stdout, output.stderr]);
        self.place.fingerprints.borrow_mut().insert(asked, digest);
        Ok(digest)
    }

    fn launch(&self, script: &str, timeout: Duration) -> Result<Launch> {
        let (place, root) = (self.place, &self.place.checkout.root);
        let mut launch = Launch::shell(script, root, Nature::Unattended)
            .timeout(timeout)
            .cancelled_by(&place.cancel);
        launch
            .command
            .env_clear()
            .envs(&self.environment.visible)
            .env("PWD", root)
            .envs(place.variables.clone());
        place.confinement.apply(&mut launch, false)?;
        Ok(launch)
    }

    /// Runs the check on a checkout that stands as `before`, and keeps a receipt if it passes.
    pub async fn run(
        &self,
        manifest: &Manifest,
        before: &Snapshot,
        log: &mut Log,
    ) -> Result<Checked> {
        let (place, name) = (self.place, self.name);
        let timeout = self
            .check
            .timeout
            .map_or(DEFAULT_TIMEOUT, |seconds| Duration::from_secs(seconds.get()));
        let (mut generated, started) = (place.generated_files()?, Instant::now());
        let stamps = generated.stamps();
        log.line(format!("$ {}", self.check.run));
        log.take_tail();
        let exit = self.launch(&self.check.run, timeout)?.log(log).await?;
        let (output, took) = (log.take_tail(), started.elapsed());

        let mut status = place.status().await?;
        let created = take_created(&before.status, &mut status);
        if let Err(error) = generated.update(&stamps, &created, Maker::Check) {
            self.voice.warn(error.message);
        }
        status.untracked.retain(|path| !generated.holds(path));
        if !created.is_empty() {
            let created = text::paths(&created);
            self.voice.warn(format!(
                "check `{name}` left {created}, which wade will not commit or key; list such \
                 files in .gitignore"
            ));
        }
        if exit == Exit::Cancelled {
            return Err(Error::interrupted());
        }
        let after = Snapshot { tree: place.tree(&status).await?, status };
        let untracked: HashSet<_> = before.status.untracked.iter().collect();
        let changed = place
            .project
            .repo
            .changes(before.tree, after.tree)?
            .into_iter()
            .map(|change| change.path);
        let (loose, tracked): (Vec<_>, Vec<_>) = changed.partition(|path| untracked.contains(path));

        let trouble = match (exit, tracked.is_empty()) {
            (Exit::Code(0), true) => None,
            (Exit::Code(0), false) => Some(
                self.trouble(format!("changed tracked files: {}", text::paths(&tracked)), &output),
            ),
            _ => match place.confinement.refused_path(&output) {
                Some(path) => return Err(Boundary::refusal(&format!("check `{name}`"), &path)),
                None => Some(self.trouble(exit.to_string(), &output)),
            },
        };
        let remembered = match &trouble {
            // A pass from before `--redo` is no longer believed.
            Some(_) => place.project.forget(manifest),
            None if !before.status.dirty_submodules.is_empty() => Ok(()),
            None if !loose.is_empty() => {
                if !loose.iter().all(|path| generated.knows(path)) {
                    self.voice.warn(format!(
                        "{} changed while check `{name}` ran, so its pass is not kept",
                        text::paths(&loose)
                    ));
                }
                Ok(())
            }
            None => self.keep(manifest, before.tree, &output, took),
        };
        // A store that cannot be written, as inside a sandbox, costs only the reuse.
        remembered.unwrap_or_else(|error| self.voice.warn(error.message));
        Ok(Checked { trouble, after })
    }

    fn keep(&self, manifest: &Manifest, tree: TreeId, output: &str, took: Duration) -> Result<()> {
        let project = self.place.project;
        let mut receipt =
            Receipt::new(manifest.clone(), serde_json::json!({"tree": tree})).took(took);
        let blob =
            (!output.is_empty()).then(|| project.store.put_blob(output.as_bytes()).ok()).flatten();
        receipt.blobs.extend(blob.map(|digest| ("output".to_owned(), digest)));
        project.keep(&receipt)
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
