//! The confinement that every child of a command starts from.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;

use crate::engine::Options;
use crate::error::Result;
use crate::files;
use crate::git::{Checkout, Settings, worktrees};
use crate::project::{self, Project};
use crate::sandbox::{Confinement, Grants, environment};

pub struct Limits {
    pub project: Rc<Project>,
    options: Options,
    grants: OnceCell<Grants>,
}

impl Limits {
    /// Outside a run, only the config grants more.
    pub fn new(project: &Rc<Project>) -> Rc<Self> {
        Self::of_run(project, &Options::default())
    }

    pub fn of_run(project: &Rc<Project>, options: &Options) -> Rc<Self> {
        Rc::new(Self {
            project: project.clone(),
            options: options.clone(),
            grants: OnceCell::new(),
        })
    }

    /// No secrets, and no boundary.
    pub fn without_secrets(&self) -> Confinement {
        Confinement {
            secrets: environment::secrets(&self.project.config),
            ..Confinement::default()
        }
    }

    /// No secrets, no pushing and, if `confined`, a boundary that holds no worktree yet.
    pub fn unattended(&self, settings: &Settings, confined: bool) -> Result<Confinement> {
        let mut confinement =
            Confinement { git_config: settings.without_push(), ..self.without_secrets() };
        if confined {
            let grants = self.grants(settings)?;
            confinement.boundary = Some(grants.boundary.clone());
            confinement.temp = grants.private_temp().map(PathBuf::from);
            // Housekeeping would fail on the files that it cannot write.
            confinement.git_config.extend(
                [("gc.auto", "0"), ("maintenance.auto", "false")]
                    .map(|(key, value)| (key.into(), value.into())),
            );
        }
        Ok(confinement)
    }

    /// The same, for a child that may change `checkout` and commit on its `branch`.
    pub fn in_checkout(
        &self,
        settings: &Settings,
        confined: bool,
        checkout: &Checkout,
        branch: Option<&str>,
    ) -> Result<Confinement> {
        let grants =
            worktrees::git_grants(&self.project.repo, checkout, branch.unwrap_or("wade/none"));
        Ok(self.unattended(settings, confined)?.granting(grants))
    }

    fn grants(&self, settings: &Settings) -> Result<&Grants> {
        if let Some(grants) = self.grants.get() {
            return Ok(grants);
        }
        let (project, main) = (&self.project, &self.project.repo.main.root);
        let protected = [
            main.clone(),
            project.repo.common.clone(),
            project.worktrees_dir(),
            project::signing_key_path(),
        ];
        let configured = project
            .config
            .sandbox
            .writable
            .iter()
            .filter(|_| !self.options.safe)
            .map(|path| files::resolve(main, path));
        let from_flags = self.options.writable()?;
        let signs_with_gpg =
            settings.is_on("commit.gpgsign") && settings.get("gpg.format") != Some("ssh");
        let keys = signs_with_gpg.then(|| files::directory("GNUPGHOME", "~/.gnupg"));
        let grants =
            Grants::new(&protected, &configured.chain(from_flags).chain(keys).collect::<Vec<_>>())?;
        Ok(self.grants.get_or_init(|| grants))
    }
}
