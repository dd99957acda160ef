//! What a clean checkout holds besides its tree, which every check there rests on.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use wade_cache::Digest;

use super::listing::{Listing, toolchain_of};
use super::script::Script;
use super::toolchain;
use crate::config::Check;
use crate::engine::Options;
use crate::error::Result;
use crate::files;
use crate::git::TreeId;
use crate::globs::Inputs;
use crate::project::Project;
use crate::sandbox::environment::{self, CheckEnvironment};

pub struct Basis {
    pub listing: Rc<Listing>,
    pub script: Option<Script>,
    /// The files of `copy_to_worktree` that the tree lacks and the source has.
    pub copied: Vec<PathBuf>,
    /// What decides which dependencies are installed, as the fields of a key.
    pub fields: BTreeMap<String, String>,
    /// The digest of `hooks.setup_inputs`, if they are declared.
    pub setup_inputs: Option<Digest>,
}

impl Basis {
    /// `source` is the checkout whose copied files count.
    pub async fn of(
        project: &Project,
        options: &Options,
        tree: TreeId,
        source: &Path,
        narrow: impl Fn(&mut BTreeMap<String, OsString>),
    ) -> Result<Self> {
        let (listing, hooks) = (Listing::of(&project.repo, tree)?, &project.config.hooks);
        let script = if options.safe { None } else { Script::setup(project, tree)? };
        let mut fields = BTreeMap::new();
        fields.insert("manifests".into(), listing.digest_of_manifests().to_string());
        fields.extend(script.iter().map(|it| ("setup".into(), it.digest().to_string())));

        let mut copied = Vec::new();
        for path in hooks.copy_to_worktree.iter().filter_map(|path| project.repo.in_main(path)) {
            if project.repo.entry(tree, &path)?.is_none()
                && let Ok(Some(bytes)) = files::read(&source.join(&path))
            {
                let digest = project.keyring()?.private_digest(&bytes);
                fields.insert(format!("copied:{}", path.display()), digest.to_string());
                copied.push(path);
            }
        }
        let needed: BTreeSet<_> = listing.manifests().filter_map(toolchain_of).collect();
        if !needed.is_empty() {
            let secrets = environment::secrets(&project.config);
            let mut variables = CheckEnvironment::new(&Check::default(), &secrets)?.visible;
            narrow(&mut variables);
            fields.extend(toolchains(project, options, needed, &variables).await?);
        }
        let mut setup_inputs = None;
        if script.is_some() && !hooks.setup_inputs.is_empty() {
            let inputs = Inputs::new(&hooks.setup_inputs)?;
            // A pattern that matches nothing may be a mistake, so then the whole tree counts.
            let selected = inputs.select(&listing.files, |(path, _)| path);
            let all = || (0..listing.files.len()).collect();
            setup_inputs = Some(listing.digest(selected.unwrap_or_else(|_| all())));
        }
        Ok(Self { listing, script, copied, fields, setup_inputs })
    }

    /// While this stays the same, installed dependencies may stay.
    pub fn installs(&self) -> Digest {
        Digest::of_parts(self.fields.iter().flat_map(|(name, value)| [name, value]))
    }

    /// While this stays the same, the setup need not run again.
    pub fn setup(&self) -> Digest {
        let inputs = match (&self.script, self.setup_inputs) {
            (None, _) => String::new(),
            (Some(_), Some(digest)) => digest.to_string(),
            (Some(_), None) => self.listing.tree.to_string(),
        };
        Digest::of_parts([self.installs().to_string(), inputs])
    }
}

/// The versions of those toolchains that are installed, as the fields of a key.
pub async fn toolchains(
    project: &Project,
    options: &Options,
    names: BTreeSet<&str>,
    variables: &BTreeMap<String, OsString>,
) -> Result<Vec<(String, String)>> {
    let directory = if options.safe { Path::new("/") } else { &project.repo.main.root };
    let mut fields = Vec::new();
    for name in names {
        let version = toolchain::version(project, name, variables, directory).await?;
        fields.extend(version.map(|version| (format!("toolchain:{name}"), version)));
    }
    Ok(fields)
}
