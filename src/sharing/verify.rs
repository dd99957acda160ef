//! Whether a commit passed the gate, judged by nothing that its own branch can change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use wade_cache::{Digest, Manifest, Miss, PublicKey, Receipt, Store};
use wade_graph::CancellationToken;

use super::Exchange;
use crate::config::{self, Config};
use crate::error::{Error, Result};
use crate::files::{self, TextFile};
use crate::git::{CommitId, Remote, Repo};
use crate::manifest_kind::ManifestKind;
use crate::policy::{self, Gate};
use crate::state::{Mirror, State, is_withdrawal};
use crate::{agents, text};

/// A commit that passed, and who says so.
pub struct Verified {
    pub commit: CommitId,
    pub base: String,
    /// The gate and then each step that it rests on, with the signer where its receipt is at hand.
    pub steps: Vec<(String, Option<PublicKey>)>,
}

struct Base {
    name: String,
    config: Config,
}

pub async fn verify(
    repo: &Repo,
    revision: &str,
    base: Option<&str>,
    cancel: &CancellationToken,
    warn: impl Fn(&str),
) -> Result<Verified> {
    let here = crate::git::Git::new(&repo.here.root);
    let named = here
        .query([
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
        .id()
        .await;
    let commit = named.map_err(|_| {
        Error::failed(format!("`{revision}` is not a commit in this clone")).hint("fetch it first")
    })?;
    let remote = Remote::choose(&repo.settings().await?, repo)?;
    let base = find_base(repo, remote.as_ref(), base, cancel).await?;
    let trusted: Vec<PublicKey> =
        base.config.cache.trusted_keys.iter().filter_map(|key| key.parse().ok()).collect();

    let state = State::new(&repo.common);
    let source = base.config.cache.remote.clone().or(remote.map(|remote| remote.name));
    let exchange = source.map(|source| Exchange::new(repo, &state, &source, cancel));
    if let Some(exchange) = &exchange
        && !trusted.is_empty()
    {
        match exchange.pull(&trusted).await {
            Ok(warnings) => warnings.iter().for_each(|warning| warn(warning)),
            Err(error) => warn(&super::unreachable_cache("pulled", &error).message),
        }
    }
    let mut receipts = Receipts {
        store: Store::new(state.root()),
        mirror: Mirror::of(repo, trusted.iter().copied()),
        trusted: &trusted,
    };
    let key = policy::gate_manifest(&base.config, commit).key();
    let Some((receipt, signer)) = receipts.newest(key) else {
        // Only to say what is missing. Damage under a key that nobody trusts explains nothing.
        let damage = receipts.copies(key).into_iter().find_map(Result::err);
        if let Some(exchange) = &exchange {
            exchange.pull_all().await.ok();
        }
        receipts.mirror = Mirror::of_all(repo)?;
        return Err(receipts.explain(&base, commit, damage));
    };

    let failed = |why: String| {
        Error::failed(format!("commit {} did not pass the gate: {why}", commit.short()))
    };
    // A withdrawal has none of a gate's fields.
    let gate = Gate::deserialize(&receipt.output).map_err(|_| {
        failed(format!(
            "{signer} withdrew its receipt, after a check or review that ran again failed"
        ))
    })?;
    if let Some(waiver) = gate.waiver {
        return Err(failed(format!("{waiver}, and only an independent review counts here"))
            .next(format!("wade run review {}", gate.task)));
    }
    let steps = gate.receipts.into_iter().map(|(step, key)| (step, receipts.newest(key)));
    let steps: Vec<_> = steps.collect();
    if let Some((step, _)) = steps
        .iter()
        .find(|(_, found)| found.as_ref().is_some_and(|(receipt, _)| is_withdrawal(receipt)))
    {
        return Err(failed(format!("`{step}` has failed since")));
    }
    let steps = steps.into_iter().map(|(step, found)| (step, found.map(|(_, signer)| signer)));
    Ok(Verified {
        commit,
        base: base.name,
        steps: [("gate".into(), Some(signer))].into_iter().chain(steps).collect(),
    })
}

/// The base with its config as the remote has them now. The checkout's own config is never read.
async fn find_base(
    repo: &Repo,
    remote: Option<&Remote>,
    named: Option<&str>,
    cancel: &CancellationToken,
) -> Result<Base> {
    let git = repo.git().cancelled_by(cancel);
    let inside = subdirectory(repo)?;
    let load = async |name: &str| {
        let mut commit = None;
        if let Some(remote) = remote {
            let branch = name.strip_prefix(&format!("{}/", remote.name)).unwrap_or(name);
            if git2::Branch::name_is_valid(branch)? && branch.parse::<CommitId>().is_err() {
                remote.fetch(&git, &[branch.to_owned()]).await.map_err(unknown_policy)?;
                commit = remote.tip(repo, branch)?;
            }
        }
        let commit = commit.or(repo.commit(name)?).ok_or_else(|| {
            Error::failed(format!("there is no base `{name}`")).hint("name one with `--base`")
        })?;
        let names = [config::TOML_FILE, config::YAML_FILE];
        for file in inside.ancestors().flat_map(|directory| names.map(|name| directory.join(name)))
        {
            let file = file.display();
            let shown =
                git.query(["cat-file", "blob", &format!("{commit}:{file}")]).output().await?;
            if shown.exit.success() {
                let path = format!("{name}:{file}");
                let text = TextFile::decode(&shown.stdout, Path::new(&path))?.text;
                return Ok(Base {
                    name: name.to_owned(),
                    config: config::parse(&text, path.into(), &agents::built_in_names())?.config,
                });
            }
        }
        Err(Error::failed(format!(
            "`{name}` has no wade.toml, so it has no policy and trusts no key"
        )))
    };
    if let Some(name) = named {
        return load(name).await;
    }
    let head = match remote {
        Some(remote) => remote.ask_head(&git).await.map_err(unknown_policy)?,
        None => None,
    };
    let base = load(&head.map_or_else(|| repo.usual_main(), Ok)?).await?;
    match base.config.project.main_branch.as_ref().filter(|main| **main != base.name) {
        Some(main) => load(main).await,
        None => Ok(base),
    }
}

/// Where the search for the base's config begins, from the root of the repository.
///
/// It is the path that was typed, since a link on the branch must not choose another config.
fn subdirectory(repo: &Repo) -> Result<PathBuf> {
    if let Some(noted) = State::new(&repo.common).config_dir(&repo.here)? {
        return Ok(noted);
    }
    let real = files::current_dir()?;
    let typed = PathBuf::from(std::env::var_os("PWD").unwrap_or_default());
    let start = if files::real(&typed) == real { typed } else { real };
    let roots = start.ancestors().filter(|it| files::real(it) == repo.here.root);
    let inside = roots.last().and_then(|root| start.strip_prefix(root).ok());
    Ok(inside.map_or_else(PathBuf::new, Path::to_owned))
}

/// A remembered base may still trust a key that has been revoked, so it is never used unasked.
fn unknown_policy(error: Error) -> Error {
    Error { message: format!("the base's policy could not be fetched: {error}"), ..error }
        .hint("to judge by a commit that is here already, give its id as `--base`")
}

struct Receipts<'a> {
    store: Store,
    mirror: Mirror<'a>,
    trusted: &'a [PublicKey],
}

impl Receipts<'_> {
    fn copies(&self, key: Digest) -> Vec<Result<(Receipt, PublicKey), Miss>> {
        let local = self.store.sealed(key).and_then(|line| Receipt::unseal_for(&line, key));
        self.mirror
            .receipts(key)
            .into_iter()
            .chain([local])
            .filter(|copy| *copy != Err(Miss::Absent))
            .collect()
    }

    /// This machine's own key counts for nothing here, unless the base lists it.
    fn newest(&self, key: Digest) -> Option<(Receipt, PublicKey)> {
        let trusted = self
            .copies(key)
            .into_iter()
            .flatten()
            .filter(|(_, signer)| self.trusted.contains(signer));
        trusted.max_by_key(|(receipt, _)| receipt.created_ms)
    }

    fn explain(&self, base: &Base, commit: CommitId, damage: Option<Miss>) -> Error {
        let name = &base.name;
        let failed =
            |why: &str| Error::failed(format!("commit {} is not verified: {why}", commit.short()));
        let intact = |manifest: Manifest| self.copies(manifest.key()).into_iter().flatten().next();
        if let Some(miss) = damage {
            return failed(&miss.to_string())
                .hint("share it again, from the machine that ran the gate")
                .next("wade cache push");
        }
        if let Some((_, signer)) = intact(policy::gate_manifest(&base.config, commit)) {
            return failed(&format!(
                "its gate is signed by {signer}, which `{name}` does not trust"
            ))
            .hint(format!("if that key is yours, add it to `cache.trusted_keys` on `{name}`"));
        }
        let theirs = intact(policy::index_manifest(commit))
            .and_then(|(index, _)| BTreeMap::<String, Digest>::deserialize(&index.output).ok());
        let differing = theirs.map_or(Vec::new(), |theirs| {
            policy::parts(&base.config).diff(&ManifestKind::Policy.manifest().with_all(theirs))
        });
        if !differing.is_empty() {
            let parts = text::list(differing.iter().map(|change| &change.field));
            return failed(&format!("it passed a policy that differs from `{name}`'s in {parts}"))
                .hint(format!(
                    "bring the main checkout's wade.toml in line with `{name}`, and run the task \
                     again"
                ));
        }
        // By the variables, since a shallow checkout hides the commit's parents.
        let variable = |name| std::env::var(name).unwrap_or_default();
        if variable("GITHUB_REF").ends_with("/merge")
            && variable("GITHUB_SHA") == commit.to_string()
        {
            return failed("it is GitHub's test merge, which no gate has seen")
                .hint("check out `github.event.pull_request.head.sha` instead");
        }
        failed("no gate receipt for it has been shared").hint(
            "a commit made after the gate needs its own; a receipt arrives through `cache.remote` \
             or `wade cache push`",
        )
    }
}
