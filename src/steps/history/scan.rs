//! `gate:scan`: looks through what a push would publish. A finding goes to a fix round.

use std::collections::HashSet;

use super::findings;
use crate::engine::{Done, Label, Look, Need, NodeKind, Step};
use crate::error::{Error, Result};
use crate::git::{Addition, Repo, submodules};
use crate::state::Trouble;
use crate::steps::values::{Evidence, Head, Verdict};
use crate::text;

pub struct Scan;

impl Step for Scan {
    type In = Evidence;
    type Out = Evidence;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Gate.named("scan")
    }

    async fn inspect(&self, look: &Look, evidence: &Evidence) -> Result<Need<Self>> {
        let (repo, head) = (look.repo(), &evidence.head);
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        for commit in head.unpublished()? {
            for addition in repo.additions(&commit)? {
                let Some(entry) = repo.entry(head.commit, &addition.path)? else { continue };
                found.extend(leftover_conflict(repo, head, &addition)?);
                if !seen.insert(addition.path.clone()) {
                    continue;
                }
                // Only the last version is for a fixer to mend. The others are folded away.
                let last = Addition { entry, ..addition };
                if entry.is_submodule() {
                    found.extend(dangling_link(look, head, &last).await?);
                } else {
                    found.extend(findings::of(look, head, &last).await?);
                }
            }
        }
        let Some(first) = found.first() else { return Ok(Done::skipped(evidence.clone()).into()) };
        let headline = format!("the change cannot be published: {first}");
        let advice = "Take each of these out of the change. A secret belongs in the environment or in \
            an ignored file. If one is made up, a person can list its path in `secrets.allow`.";
        let listed = text::join(found.iter().take(100).map(|finding| format!("- {finding}")), "\n");
        let trouble =
            Trouble { headline: headline.clone(), evidence: format!("{listed}\n\n{advice}") };
        Ok(Done::failed(evidence.with("scan", Verdict::Failed(trouble)), headline).into())
    }
}

/// Markers that git wrote, as opposed to a text about them: a merge added them, or they name a commit.
fn leftover_conflict(repo: &Repo, head: &Head, addition: &Addition) -> Result<Option<String>> {
    let Some(last) = repo.entry(head.commit, &addition.path)? else { return Ok(None) };
    let is_git_s = |line: &Vec<u8>| {
        let Some(label) = line.strip_prefix(b">>>>>>> ") else { return false };
        let label = String::from_utf8_lossy(label);
        let id = label.trim_start_matches("parent of ").split(' ').next().unwrap_or_default();
        // `core.abbrev` can make an id this short.
        let is_id = id.len() >= 4 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        addition.is_by_merge || (is_id && repo.commit(id).is_ok_and(|it| it.is_some()))
    };
    let marks = |entry| repo.lines_only_in(entry, &addition.before).iter().any(is_git_s);
    let is_left = marks(addition.entry) && marks(last);
    Ok(is_left.then(|| format!("`{}` has conflict markers", addition.path.display())))
}

/// A link to a commit that nobody else could fetch.
async fn dangling_link(look: &Look, head: &Head, link: &Addition) -> Result<Option<String>> {
    let path = link.path.display();
    if !submodules::declared(&look.git(), head.commit).await?.contains(&link.path) {
        return Ok(Some(format!(
            "`{path}` is a repository of its own, committed as a link and without its files"
        )));
    }
    let Some(workspace) = &head.workspace else { return Ok(None) };
    if submodules::is_unpushed(&workspace.git()?, &link.path, link.entry.id).await? {
        // No agent can push, so no fix round could help.
        let inside = text::shell_word(workspace.root().join(&link.path));
        return Err(Error::blocked(format!(
            "the submodule `{path}` is at a commit that no remote has"
        ))
        .hint(format!("push that commit from {inside}, and run again")));
    }
    Ok(None)
}
