//! The project's setup and teardown scripts: which version runs, and running it in a checkout.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wade_cache::Digest;

use super::checkout::Workspace;
use crate::error::{Context, Error, Result};
use crate::git::TreeId;
use crate::process::{Exit, Launch, Log, Marker, Nature, stop};
use crate::project::Project;
use crate::sandbox::Confinement;
use crate::state::Trouble;
use crate::{files, text, wait};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);

pub struct Script {
    /// Such as "the setup script".
    name: &'static str,
    /// From the root of a checkout, or absolute if it lies outside the repository.
    path: PathBuf,
    content: Vec<u8>,
}

impl Script {
    pub fn setup(project: &Project, tree: TreeId) -> Result<Option<Self>> {
        let configured = project.config.hooks.post_worktree_create.as_deref();
        configured.map(|path| Self::find(project, "the setup script", path, tree)).transpose()
    }

    /// The version in `tree`, as a clone of it would have, unless the person is trying another.
    fn find(project: &Project, name: &'static str, path: &Path, tree: TreeId) -> Result<Self> {
        let (repo, in_main) = (&project.repo, project.repo.main.root.join(path));
        let inside = repo.in_main(path);
        let mut content = None;
        if let Some(path) = &inside {
            content = project.stand_in(path)?.or(repo.read_file(tree, path)?);
        }
        let content = content.or(files::read(&in_main)?).ok_or_else(|| {
            Error::failed(format!("{name} `{}` does not exist", in_main.display()))
        })?;
        Ok(Self { name, path: inside.unwrap_or(in_main), content })
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.content)
    }

    /// Runs it in `workspace`, and says what went wrong, unless that was the sandbox's doing.
    pub async fn run(
        &self,
        workspace: &Workspace,
        confinement: &Confinement,
        log: &mut Log,
    ) -> Result<Option<Trouble>> {
        let copy = self.copy_into(workspace.root())?;
        let program = copy.clone().unwrap_or_else(|| workspace.root().join(&self.path));
        let result = self.launch(&program, workspace, confinement, log).await;
        copy.iter().try_for_each(|copy| files::remove(copy))?;
        result
    }

    /// A script finds the project from its own path, so it runs from the checkout even where that
    /// has another version of it, or none.
    fn copy_into(&self, root: &Path) -> Result<Option<PathBuf>> {
        let own = root.join(&self.path);
        if self.path.is_absolute()
            || (own.is_file() && files::read(&own)?.as_ref() == Some(&self.content))
        {
            return Ok(None);
        }
        let copy = own.with_file_name(".wade-script");
        if !files::real(&copy).starts_with(root) {
            let (name, path) = (self.name, self.path.display());
            return Err(Error::failed(format!("a link leads {name} `{path}` out of the checkout")));
        }
        files::ensure(&copy, &self.content)?;
        fs::set_permissions(&copy, Permissions::from_mode(0o700))
            .could_not(format_args!("copy {}", self.name))?;
        Ok(Some(copy))
    }

    async fn launch(
        &self,
        program: &Path,
        workspace: &Workspace,
        confinement: &Confinement,
        log: &mut Log,
    ) -> Result<Option<Trouble>> {
        let (root, hooks) = (workspace.root(), &workspace.project.config.hooks);
        let timeout =
            hooks.setup_timeout.map_or(DEFAULT_TIMEOUT, |it| Duration::from_secs(it.get()));
        let start = || {
            let launch =
                Launch::new(program, root, Nature::Script).marked(Marker::of_checkout(root));
            let mut launch = launch.timeout(timeout).cancelled_by(workspace.cancel());
            if let Some(isolation) = &workspace.isolation {
                isolation.narrow_inherited(&mut launch.command);
            }
            launch.command.envs(workspace.variables.clone());
            launch
        };
        let mut launch = start();
        let witness = confinement.passing(&hooks.setup_env).apply(&mut launch)?;
        log.line(format!("wade: running {}", self.name));
        log.take_tail();
        let exit = launch.log(log).await;
        let exit = exit.map_err(|error| error.hint("it must be executable, with a `#!` line"))?;
        let output = log.take_tail();
        match exit {
            Exit::Code(0) => return Ok(None),
            Exit::Cancelled => return Err(Error::interrupted()),
            _ => {}
        }
        let cause = witness.cause(&output, start).await?;
        if let Some(refusal) = cause.or_else(|| witness.missed_variable(&output, "hooks.setup_env"))
        {
            return Err(refusal.error(self.name, &output));
        }
        let evidence = text::end_of(&output, 16 << 10).to_owned();
        Ok(Some(Trouble { headline: format!("{} {exit}", self.name), evidence }))
    }
}

/// Undoes a setup of `tree`: runs the teardown script, and ends what the setup left running.
///
/// It says what went wrong, which never keeps a checkout from being set up again or removed.
pub async fn tear_down(workspace: &Workspace, tree: TreeId, log: &mut Log) -> Option<String> {
    let project = &workspace.project;
    let run = async {
        let Some(path) = &project.config.hooks.teardown else { return Ok(None) };
        let script = Script::find(project, "the teardown script", path, tree)?;
        script.run(workspace, &workspace.setup_confinement()?, log).await
    };
    let failure = match run.await {
        Ok(trouble) => trouble.map(|trouble| trouble.headline),
        Err(error) => Some(error.message),
    };
    if project.config.hooks.post_worktree_create.is_some() {
        let marker = Marker::of_checkout(workspace.root());
        wait::blocking(move || stop::kill_marked(marker)).await;
    }
    failure
}
