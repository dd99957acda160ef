//! All that decides whether a check passes on a tree, in whichever clone.

use std::env::consts;
use std::path::PathBuf;

use wade_cache::{Digest, Manifest};

use super::command::{Definition, Pass};
use super::links;
use crate::engine::Look;
use crate::error::Result;
use crate::files::Stamp;
use crate::globs::Inputs;
use crate::manifest_kind::ManifestKind;
use crate::text;
use crate::workspace::{Basis, Isolation, basis, toolchain};

pub struct Key {
    pub manifest: Manifest,
    /// The links among its inputs that lead to what the tree does not hold, in the same checkout.
    pub loose_links: Vec<PathBuf>,
}

impl Key {
    pub async fn of(
        look: &Look,
        definition: Definition,
        basis: &Basis,
        isolation: &Isolation,
        earlier: &[Pass],
        fingerprint: Option<Digest>,
    ) -> Result<Self> {
        let (check, listing) = (definition.check(), &basis.listing);
        let mut environment = definition.environment()?;
        isolation.narrow(&mut environment.visible);
        let visible = &environment.visible;
        let variable = |name: &String| {
            Some((format!("env:{name}"), Digest::of(visible.get(name)?.as_encoded_bytes())))
        };
        let mut named = toolchain::named_in(&check.run);
        named.retain(|name| !basis.fields.contains_key(&format!("toolchain:{name}")));
        let toolchains =
            basis::toolchains(look.project(), &look.run.options, named, visible).await?;

        let mut manifest = ManifestKind::Check
            .manifest()
            .with("run", &check.run)
            .with("platform", format!("{}-{}", consts::OS, consts::ARCH))
            .with_all(environment.keyed.iter().filter_map(variable))
            .with_all(&basis.fields)
            .with_all(toolchains)
            .with_all(basis.setup_inputs.map(|digest| ("setup_inputs", digest)))
            .with_all(fingerprint.map(|digest| ("fingerprint", digest)))
            .with_all(earlier.iter().map(|pass| (format!("needs:{}", pass.check.name), pass.key)));
        if !check.outputs.is_empty() {
            manifest = manifest.with("outputs", Digest::of_parts(&check.outputs));
        }

        let selected = select(look, definition, basis)?;
        let is_narrow = selected.is_some();
        let positions = selected.unwrap_or_else(|| (0..listing.files.len()).collect());
        let followed = links::follow(look.repo(), listing, positions)?;
        manifest = match is_narrow {
            true => manifest.with("inputs", listing.digest(followed.positions)),
            false => manifest.with("tree", listing.tree),
        };
        for (link, target) in followed.absolute {
            manifest = manifest
                .with(format!("link:{}", link.display()), Stamp::below(&target, links::DEPTH));
        }
        Ok(Self { manifest, loose_links: followed.loose })
    }
}

/// The positions of the files that `inputs` names, or `None` where the whole tree counts.
fn select(look: &Look, definition: Definition, basis: &Basis) -> Result<Option<Vec<usize>>> {
    let patterns = &definition.check().inputs;
    if patterns.is_empty() {
        return Ok(None);
    }
    let inputs = Inputs::new(patterns)?;
    let selected = inputs.select(&basis.listing.files, |(path, _)| path).map_err(|unused| {
        let (name, unused) = (definition.name, text::list(unused));
        look.run.warn(format!(
            "check `{name}`: no file matches the input {unused}, so the whole tree counts"
        ));
    });
    Ok(selected.ok())
}
