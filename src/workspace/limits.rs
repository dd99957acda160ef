//! The confinement that every child of a command starts from.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use tempfile::TempDir;

use crate::config::{NetworkMode, Sandbox};
use crate::engine::Options;
use crate::error::Result;
use crate::git::pin::Pin;
use crate::git::{Checkout, CommitId, Git, Remote, Settings, worktrees};
use crate::project::{self, Project};
use crate::sandbox::{Confinement, Grants, Network, Registries, Trust, environment};
use crate::{agents, files};

/// Housekeeping would fail on the files that it cannot write, and signing on the hidden key.
const CONFINED_GIT: [(&str, &str); 4] = [
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("commit.gpgSign", "false"),
    ("tag.gpgSign", "false"),
];

pub struct Limits {
    pub project: Rc<Project>,
    pub options: Options,
    /// What all confined children share, with the directory that it needs.
    common: OnceCell<(Confinement, TempDir)>,
    registries: OnceCell<Arc<Registries>>,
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
            common: OnceCell::new(),
            registries: OnceCell::new(),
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
            if confined { self.common(settings)?.clone() } else { Confinement::default() };
        confinement.secrets = environment::secrets(&self.project.config);
        confinement.git_config = settings.without_push();
        if confined {
            confinement
                .git_config
                .extend(CONFINED_GIT.map(|(key, value)| (key.into(), value.into())));
        }
        Ok(confinement)
    }

    /// No limit at all, for the main branch's own setup. The hosts that it reaches are open to
    /// confined programs from then on.
    pub fn learning(&self, settings: &Settings) -> Result<Confinement> {
        let is_listed = self.project.config.sandbox.network == NetworkMode::Listed;
        let learner = if is_listed { Some(self.registries(settings)?) } else { None };
        Ok(Confinement { learner, copies_installs: true, ..Confinement::default() })
    }

    /// The same, for a child that may change `checkout` and commit on its `branch`.
    pub fn in_checkout(
        &self,
        settings: &Settings,
        confined: bool,
        checkout: &Checkout,
        branch: Option<&str>,
    ) -> Result<Confinement> {
        if confined {
            Pin::set(checkout)?;
        }
        let grants = worktrees::git_grants(
            &self.project.repo,
            settings,
            checkout,
            branch.unwrap_or("wade/none"),
        );
        Ok(self.unattended(settings, confined)?.granting(grants))
    }

    /// git in a checkout that is no task's: confined, if confined code could ever write there.
    pub async fn git_in(&self, checkout: &Checkout) -> Result<Git> {
        let git = Git::new(&checkout.root);
        if Pin::at(&checkout.root).is_none() {
            return Ok(git);
        }
        let settings = self.project.repo.settings().await?;
        Ok(git.confined(Some(self.in_checkout(&settings, true, checkout, None)?)))
    }

    fn trust(&self) -> Trust {
        if self.options.safe { Trust::None } else { Trust::Usual }
    }

    fn common(&self, settings: &Settings) -> Result<&Confinement> {
        if let Some((common, _)) = self.common.get() {
            return Ok(common);
        }
        let (project, main) = (&self.project, &self.project.repo.main.root);
        let nothing = Sandbox::default();
        let asked = match self.trust() {
            Trust::Usual => &project.config.sandbox,
            Trust::None => &nothing,
        };
        let resolve =
            |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|it| files::resolve(main, it)));
        let (abstract_sockets, sockets): (Vec<_>, Vec<_>) =
            asked.sockets.iter().cloned().partition(|it| it.to_string_lossy().starts_with('@'));
        let own_data = project::signing_key_path().parent().map(PathBuf::from);
        let grants = Grants {
            trust: self.trust(),
            repository: [main.clone(), project.repo.common.clone()],
            worktrees: project.worktrees_dir(),
            hidden: agents::logins()
                .into_iter()
                .chain(own_data)
                .chain([project::signing_key_path()])
                .collect(),
            readable: resolve(&asked.readable),
            writable: [resolve(&asked.writable), self.options.writable()?].concat(),
            pass_env: asked.pass_env.clone(),
            network: Network {
                mode: asked.network,
                udp: asked.udp,
                hosts: asked.hosts.clone(),
                sockets: [resolve(&sockets), abstract_sockets].concat(),
                registries: Some(self.registries(settings)?),
            },
        };
        let made = grants.confinement()?;
        Ok(&self.common.get_or_init(|| made).0)
    }

    fn registries(&self, settings: &Settings) -> Result<Arc<Registries>> {
        if let Some(registries) = self.registries.get() {
            return Ok(registries.clone());
        }
        let (project, repo) = (&self.project, &self.project.repo);
        let trusted = match self.trust() {
            Trust::Usual => self.main_tip(settings)?,
            Trust::None => None,
        };
        let read = repo.read_later(trusted, Registries::is_named_in);
        let learnt = project.state.root().join("setup-hosts.json");
        let registries = Registries::new(Box::new(read), settings.remote_hosts(), learnt);
        Ok(self.registries.get_or_init(|| registries).clone())
    }

    /// The main branch as last fetched.
    fn main_tip(&self, settings: &Settings) -> Result<Option<CommitId>> {
        let repo = &self.project.repo;
        let remote = Remote::choose(settings, repo)?;
        let configured = self.project.config.project.main_branch.clone();
        let main = configured.map_or_else(|| repo.known_main(remote.as_ref()), Ok)?;
        match remote {
            Some(remote) => remote.tip(repo, &main),
            None => repo.branch(&main),
        }
    }
}
