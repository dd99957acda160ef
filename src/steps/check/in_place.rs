//! A check of a checkout as it stands, for the edit loop. Its pass counts elsewhere only if the
//! checkout held nothing but its whole tree.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use futures_util::join;
use serde_json::json;
use tokio::sync::OnceCell;
use wade_cache::{Digest, Manifest, Receipt};

use super::command::{self, Checked, Definition, Pass};
use super::key::Key;
use super::{flakes, links, outputs};
use crate::engine::{Act, Claim, Done, Label, Look, Need, NodeKind, Run, Step, Todo};
use crate::error::{Error, Result};
use crate::files::{self, Stamp};
use crate::git::{Status, TreeId};
use crate::manifest_kind::LOCAL_FIELD;
use crate::process::Log;
use crate::state::{Maker, Trouble};
use crate::steps::values::Verdict;
use crate::workspace::{Basis, Isolation, Workspace};
use crate::{text, wait};

/// Ignored files that programs load by themselves.
const SETTINGS_FILES: &[&str] = &[
    ".env",
    ".env.local",
    ".env.development",
    ".env.development.local",
    ".env.test",
    ".env.test.local",
];

pub struct CheckInPlace(pub Definition);

/// The checkout, as all its checks share it.
pub struct Place {
    workspace: Workspace,
    isolation: Isolation,
    /// As the run found it.
    status: Status,
    tree: TreeId,
    basis: Basis,
    /// Tracked files whose edits git overlooks, and ignored files of settings, as fields of a key.
    unwatched: Vec<(String, Digest)>,
    settings: Vec<(String, Digest)>,
    /// The checks whose files are there, or on their way.
    made: RefCell<HashMap<&'static str, Rc<OnceCell<()>>>>,
    begun: Cell<usize>,
    is_rewritten: Cell<bool>,
}

/// The keys of one check.
pub struct Keys {
    portable: Manifest,
    local: Manifest,
    /// Whether it rests on anything that its portable key leaves out.
    has_more: bool,
}

impl Place {
    pub async fn new(run: &Run, workspace: Workspace, status: Status) -> Result<Rc<Self>> {
        let (project, root) = (&run.project, workspace.root());
        let (tree, isolation) = (workspace.tree(&status).await?, Isolation::of(project));
        let basis = Basis::of(project, &run.options, tree, root, |it| isolation.narrow(it)).await?;
        let digests = |kind: &str, paths: Vec<PathBuf>| {
            let mut fields = Vec::new();
            for path in paths {
                if let Ok(Some(bytes)) = files::read(&root.join(&path)) {
                    let digest = project.keyring()?.private_digest(&bytes);
                    fields.push((format!("{kind}:{}", path.display()), digest));
                }
            }
            Ok::<_, Error>(fields)
        };
        let unwatched = project.state.unwatched(&workspace.checkout, &workspace.git()?).await?;
        let packages = basis.listing.manifests().filter_map(Path::parent);
        let directories: BTreeSet<_> = packages.chain([Path::new("")]).collect();
        let settings =
            directories.iter().flat_map(|it| SETTINGS_FILES.iter().map(|name| it.join(name)));
        let is_loose = |path: &PathBuf| {
            root.join(path).exists()
                && !basis.copied.contains(path)
                && matches!(project.repo.entry(tree, path), Ok(None))
        };
        Ok(Rc::new(Self {
            unwatched: digests("unwatched", unwatched)?,
            settings: digests("ignored", settings.filter(is_loose).collect())?,
            workspace,
            isolation,
            status,
            tree,
            basis,
            made: RefCell::default(),
            begun: Cell::new(0),
            is_rewritten: Cell::new(false),
        }))
    }

    /// Whether it holds every file of its tree, and nothing else but the copied files.
    async fn is_bare(&self) -> Result<bool> {
        let (root, repo) = (self.workspace.root(), &self.workspace.project.repo);
        // A program there may find the packages of the checkout above.
        if self.basis.script.is_some()
            || (root != repo.main.root && root.starts_with(&repo.main.root))
        {
            return Ok(false);
        }
        let files = self.basis.listing.files.iter().map(|(path, _)| path);
        let (root, wanted) = (root.to_owned(), files.chain(&self.basis.copied).cloned().collect());
        Ok(wait::blocking(move || files::holds_exactly(&root, &wanted)).await)
    }

    fn made(&self, name: &'static str) -> Rc<OnceCell<()>> {
        self.made.borrow_mut().entry(name).or_default().clone()
    }

    /// Runs one check's command, and says whether a pass is still true of the tree.
    async fn run(
        &self,
        look: &Look,
        definition: Definition,
        log: &mut Log,
    ) -> Result<(Result<String, Trouble>, bool)> {
        let (workspace, name) = (&self.workspace, definition.name);
        self.begun.update(|begun| begun + 1);
        let stamps = workspace.generated_files()?.stamps();
        let outcome = definition.run(workspace, log).await;
        let mut status = workspace.status().await?;
        let created = status.take_created_since(&self.status);
        let mut generated = workspace.generated_files()?;
        generated
            .update(&stamps, &created, Maker::Check)
            .unwrap_or_else(|it| look.run.warn(it.message));
        status.untracked.retain(|path| !generated.holds(path));
        if !created.is_empty() {
            let created = text::paths(&created);
            look.run.warn(format!(
                "check `{name}` left {created}, which wade will not commit or key; list such \
                 files in .gitignore"
            ));
        }
        let outcome = outcome?;
        let changes = look.repo().changes(self.tree, workspace.tree(&status).await?)?;
        let untracked: HashSet<_> = self.status.untracked.iter().collect();
        let changed = changes.into_iter().map(|change| change.path);
        let (loose, tracked): (Vec<_>, Vec<_>) = changed.partition(|path| untracked.contains(path));
        self.is_rewritten.set(self.is_rewritten.get() || !tracked.is_empty());
        if let Some(trouble) = outcome.trouble {
            return Ok((Err(trouble), false));
        }
        if !tracked.is_empty() {
            let what = format!("changed tracked files: {}", text::paths(&tracked));
            return Ok((Err(definition.trouble(&what, &outcome.output)), false));
        }
        if !loose.iter().all(|path| generated.knows(path)) {
            let loose = text::paths(&loose);
            look.run
                .warn(format!("{loose} changed while check `{name}` ran, so its pass is not kept"));
        }
        Ok((Ok(outcome.output), loose.is_empty() && self.status.dirty_submodules.is_empty()))
    }

    /// The note of which outputs wade last left here, and how it left them.
    fn outputs_note(&self, definition: Definition) -> PathBuf {
        let name = format!("outputs/{:.16}.json", Digest::of(definition.name));
        self.workspace.project.state.checkout_file(&self.workspace.checkout, &name)
    }

    fn note_outputs(&self, definition: Definition, bundle: Digest, paths: &[PathBuf]) {
        let stamp = outputs::stamp(self.workspace.root(), paths);
        files::write_json(&self.outputs_note(definition), &(bundle, stamp)).ok();
    }

    /// The outputs that are there and, if they are as wade left them, their bundle.
    async fn present_outputs(
        &self,
        definition: Definition,
    ) -> Result<(Vec<PathBuf>, Option<Digest>)> {
        if definition.check().outputs.is_empty() {
            return Ok(Default::default());
        }
        let root = self.workspace.root();
        let present = outputs::find(definition, root, &self.basis.listing).await?;
        let noted: Option<(Digest, Digest)> = files::read_json(&self.outputs_note(definition))?;
        let last = noted.filter(|(_, stamp)| *stamp == outputs::stamp(root, &present));
        Ok((present, last.map(|(bundle, _)| bundle)))
    }

    /// Makes the checkout's outputs those of `bundle`.
    async fn restore(&self, look: &Look, definition: Definition, bundle: Digest) -> Result<()> {
        let (workspace, root) = (&self.workspace, self.workspace.root());
        let (present, last) = self.present_outputs(definition).await?;
        let gone = || Error::failed(format!("the outputs of check `{}` are gone", definition.name));
        let loaded = outputs::load(look, Some(bundle)).await.ok_or_else(gone)?;
        let paths: Vec<_> = loaded.paths().map(Path::to_owned).collect();
        let aside = files::unused_name(
            &look.project().state.checkout_file(&workspace.checkout, "set-aside"),
        );
        // What is inside a directory comes first.
        for path in present.iter().rev().filter(|path| paths.binary_search(path).is_err()) {
            let file = root.join(path);
            if Stamp::at(&file) == Some(Stamp::DIRECTORY) {
                std::fs::remove_dir(file).ok();
            } else if last.is_some() {
                files::remove(&file)?;
            } else {
                files::relocate(&file, &aside.join(path))?;
                let (name, aside) = (definition.name, aside.display());
                look.run.warn(format!(
                    "files that check `{name}` does not build went from its `outputs` to `{aside}`"
                ));
            }
        }
        outputs::restore(definition, loaded, root).await?;
        let note = async { self.note_outputs(definition, bundle, &paths) };
        let (status, ()) = join!(workspace.status(), note);
        // Those that git does not ignore must not count as the person's.
        let created = status?.take_created_since(&self.status);
        workspace.generated_files()?.update(&HashMap::new(), &created, Maker::Check)
    }
}

impl Step for CheckInPlace {
    /// With the checks that it needs.
    type In = (Rc<Place>, Vec<Checked>);
    type Out = Checked;
    type Work = Keys;

    fn label(&self) -> Label {
        NodeKind::Check.named(self.0.name)
    }

    async fn inspect(&self, look: &Look, (place, needs): &Self::In) -> Result<Need<Self>> {
        let (check, earlier) = (self.0.check(), Checked::all_before(needs));
        let keys = self.keys(look, place, &earlier).await?;
        let pass = self.pass(&keys, None);
        let planned =
            Checked { verdict: Verdict::Planned, ..Checked::passed(&earlier, pass.clone(), false) };
        // No tree describes a submodule's own edits.
        let is_described = place.status.dirty_submodules.is_empty();
        let (has_settings, bundles) = (!place.settings.is_empty(), look.project().outputs());
        let (made, (_, present)) = (place.made(self.0.name), place.present_outputs(self.0).await?);
        let reuse = move |receipt: &Receipt| {
            let is_from_here = receipt.manifest.get(LOCAL_FIELD).is_some();
            if !is_described || (has_settings && !is_from_here && receipt.output["clean"] != true) {
                return None;
            }
            let checked = Checked::stored(&earlier, pass.clone(), receipt);
            match checked.lineage.last()?.outputs {
                Some(bundle) if present == Some(bundle) => drop(made.set(())),
                Some(bundle) => drop(bundles.get(bundle)?),
                None if !check.outputs.is_empty() => return None,
                None => {}
            }
            Some(checked)
        };
        let (local, portable) =
            (keys.local.clone(), (!keys.has_more).then(|| keys.portable.clone()));
        let todo = Todo::new(local, keys).unless_receipt(reuse).also_under(portable);
        let todo = todo.reading(place.tree, &check.inputs).assuming(planned);
        Ok(todo.claiming(Claim::Check).showing(&check.run).into())
    }

    async fn act(
        &self,
        act: &mut Act,
        (place, needs): &Self::In,
        keys: Keys,
    ) -> Result<Done<Self>> {
        let (definition, look, earlier) = (self.0, Look::clone(act), Checked::all_before(needs));
        if place.is_rewritten.get() {
            let why = "another check has changed tracked files";
            return Ok(Done::skipped(Checked::new(Verdict::Skipped)).because(why));
        }
        let is_plain =
            !keys.has_more && !place.isolation.would_change(&definition.environment()?.visible);
        let was_bare = is_plain && place.is_bare().await?;
        let begun = place.begun.get();
        for pass in &earlier {
            let make = async || match place.run(&look, pass.check, &mut act.log).await?.0 {
                Ok(_) => Ok(()),
                Err(trouble) => Err(pass.check.error(&look, trouble, "")),
            };
            place.made(pass.check.name).get_or_try_init(make).await?;
        }
        let (mut tries, retries) = (0, flakes::retries(&look, definition)?);
        let (output, is_reusable) = loop {
            match place.run(&look, definition, &mut act.log).await? {
                (Ok(output), is_reusable) => break (output, is_reusable),
                (Err(_), _) if tries < retries && !place.is_rewritten.get() => tries += 1,
                (Err(trouble), _) => return Ok(Done::error(definition.error(&look, trouble, ""))),
            }
        };
        place.made(definition.name).set(()).ok();
        let is_flaky = tries > 0;
        if is_flaky {
            flakes::note_flake(&look, definition, "passed only on a second try")?;
        }
        let outputs =
            outputs::keep(&look, definition, place.workspace.root(), &place.basis.listing).await?;
        if let Some(bundle) = outputs {
            let paths =
                outputs::find(definition, place.workspace.root(), &place.basis.listing).await?;
            place.note_outputs(definition, bundle, &paths);
        }
        let done = Done::ran(Checked::passed(&earlier, self.pass(&keys, outputs), is_flaky));
        if !is_reusable {
            return Ok(done);
        }
        // What another check, or an earlier try, has left beside it may be what it passed on.
        let was_alone = begun == 0 && place.begun.get() == 1;
        let is_portable = was_bare && (was_alone || place.is_bare().await?);
        let receipt = json!({"tree": place.tree, "outputs": outputs, "flaky": is_flaky});
        let done = done.keyed(if is_portable { keys.portable } else { keys.local });
        Ok(done.keeping_with(receipt, command::blobs(&look, &output)))
    }

    async fn finish(
        &self,
        act: &mut Act,
        (place, _): &Self::In,
        checked: &mut Checked,
    ) -> Result<()> {
        let (definition, made) = (self.0, place.made(self.0.name));
        let Some(bundle) = checked.lineage.last().and_then(|pass| pass.outputs) else {
            return Ok(());
        };
        if made.initialized() {
            return Ok(());
        }
        place.restore(act, definition, bundle).await?;
        made.set(()).ok();
        Ok(())
    }
}

impl CheckInPlace {
    fn pass(&self, keys: &Keys, outputs: Option<Digest>) -> Pass {
        Pass { check: self.0, key: keys.portable.key(), local_key: Some(keys.local.key()), outputs }
    }

    async fn keys(&self, look: &Look, place: &Place, earlier: &[Pass]) -> Result<Keys> {
        let (root, fingerprint) =
            (place.workspace.root(), self.0.fingerprint(&place.workspace).await?);
        let Key { manifest: portable, loose_links } =
            Key::of(look, self.0, &place.basis, &place.isolation, earlier, fingerprint).await?;
        let links = loose_links.iter().filter(|link| root.join(link).exists());
        let behind = |link: &PathBuf| {
            (format!("link:{}", link.display()), Stamp::below(&root.join(link), links::DEPTH))
        };
        let more: Vec<_> = links.map(behind).chain(place.unwatched.clone()).collect();

        // The portable key leaves out the variables that lead into a checkout.
        let environment = self.0.environment()?;
        let variables =
            environment.keyed.iter().map(|name| format!("{name}={:?}", environment.visible[name]));
        let needs = earlier.iter().filter_map(|pass| Some(pass.local_key?.to_string()));
        let here = Digest::of_parts(
            [root.display().to_string()].into_iter().chain(variables).chain(needs),
        );
        let here = look.project().keyring()?.private_digest(here.to_string().as_bytes());
        let local = portable.clone().with(LOCAL_FIELD, here).with_all(place.settings.clone());
        Ok(Keys { has_more: !more.is_empty(), local: local.with_all(more), portable })
    }
}
