//! One review of how the children of a tracking issue fit together, paid for once per result.

use std::collections::BTreeSet;

use wade_cache::{Digest, Manifest, Receipt};

use super::throwaway::Throwaway;
use crate::error::{Error, Result};
use crate::git::{FileChange, Push, Settings, Sha};
use crate::github::{NewPull, Pull, inert};
use crate::lifecycle::attended::Mode;
use crate::lifecycle::delegate::Delegate;
use crate::lifecycle::{Said, World};
use crate::services::Services;
use crate::skills::{Binding, Delegation, prompt};
use crate::state::Record;
use crate::tasks::{Task, TaskId, blocks, naming};
use crate::text;
use crate::web::repeatable;

const MAX_DIFF: usize = 4 << 20;

/// The children's branches merged into one commit, which no checkout has had to show.
pub struct Integration {
    world: World,
    tracker: Task,
    base: Sha,
    commit: Sha,
    merged: Vec<Task>,
    conflicting: Vec<(Task, String)>,
    without_branch: Vec<Task>,
}

impl Integration {
    pub async fn build(delegate: &Delegate<'_>, services: &Services, id: &TaskId) -> Result<Self> {
        let (project, repo) = (delegate.project, &delegate.project.repo);
        let tracker = services.provider.read_one(id).await?;
        let children = services.provider.read(&tracker.tracked(true)).await?;
        if children.is_empty() {
            return Err(Error::failed(format!("task {id} lists no other tasks"))
                .hint("a tracking issue has a checklist of lines such as `- [ ] #42`"));
        }
        let world = World::observe(
            project,
            Settings::read(&repo.git()).await?,
            BTreeSet::new(),
            delegate.cancel,
        )
        .await?;
        world.fetched.clone()?;
        let base = world.base(repo, &world.main_branch)?;
        let mut built = Self {
            world,
            tracker,
            base,
            commit: base,
            merged: Vec::new(),
            conflicting: Vec::new(),
            without_branch: Vec::new(),
        };
        for task in children {
            let prefix = &project.config.project.branch_prefix;
            let recorded = Record::load(&project.state, &task.id)?.map(|record| record.branch);
            let branch = recorded.or_else(|| {
                built
                    .world
                    .branch_of(prefix, &task.id, &naming::branch(prefix, &task))
                    .map(str::to_owned)
            });
            let Some(tip) = branch.and_then(|branch| built.world.base(repo, &branch).ok()) else {
                built.without_branch.push(task);
                continue;
            };
            if !repo.contains(built.commit, tip)? && !repo.has_landed(base, tip)? {
                let (tree, conflicts) = repo.git().merge_tree(built.commit, tip).await?;
                if !conflicts.is_empty() {
                    built.conflicting.push((task, text::paths(&conflicts)));
                    continue;
                }
                built.commit = repo
                    .git()
                    .commit_tree(
                        tree,
                        &[built.commit, tip],
                        &format!("Merge task {}", task.id),
                        false,
                    )
                    .await?;
            }
            built.merged.push(task);
        }
        Ok(built)
    }

    /// Which children are in, and which are not.
    pub fn listing(&self, name: impl Fn(&Task) -> String) -> String {
        let line =
            |task: &Task, more: &str| format!("\n- {} — {}{more}", name(task), inert(&task.title));
        let lists = [
            ("Merged", self.merged.iter().map(|task| line(task, "")).collect::<String>()),
            (
                "Conflicts",
                self.conflicting
                    .iter()
                    .map(|(task, paths)| line(task, &format!(": {paths}")))
                    .collect(),
            ),
            (
                "Skipped (no branch)",
                self.without_branch.iter().map(|task| line(task, "")).collect(),
            ),
        ];
        lists
            .into_iter()
            .filter(|(_, items)| !items.is_empty())
            .map(|(title, items)| format!("### {title}\n{items}"))
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    /// The findings, from their receipt if this result has been reviewed before.
    pub async fn review(
        &self,
        delegate: &Delegate<'_>,
        mode: Mode,
        methods: &Binding,
    ) -> Result<Said> {
        let (project, repo) = (delegate.project, &delegate.project.repo);
        let changes = repo.changes(self.base, self.commit)?;
        if changes.is_empty() {
            return Ok(Said::Result("There is no change to review.".into()));
        }
        let diff = repo.git().patch(self.base, self.commit, MAX_DIFF).await?.ok_or_else(|| {
            Error::failed(format!(
                "the batch's change is over {} MiB, which is too much to review",
                MAX_DIFF >> 20
            ))
        })?;
        let about = format!(
            "{}\n\n{}",
            self.listing(|task| task.id.to_string()),
            super::deps::input(&self.merged)
        );
        let (input, text) = (
            format!("{about}\n\n## The integrated change\n\n{diff}"),
            methods.methods(&repo.main.root),
        );
        let question = |budget, answer_file: Option<&std::path::Path>| {
            prompt::delegation(&prompt::Request {
                delegation: Delegation::BatchReview,
                methods: &text,
                input: &input,
                budget,
                answer_file,
            })
        };
        if mode == Mode::Prompt {
            return delegate.ask(mode, question).await;
        }
        let agent = delegate.agent(mode == Mode::Interactive)?;
        let manifest = Manifest::new("review")
            .with("batch", Digest::of(&about))
            .with("change", FileChange::digest(&changes))
            .with("skills", methods.digest())
            .with_all(agent.profile.fields().into_iter().take(3))
            .with_all(agent.tool.definition().map(|definition| ("command", definition)));
        if let Some(findings) = project
            .receipt(&manifest)?
            .and_then(|receipt| receipt.output.as_str().map(str::to_owned))
        {
            (delegate.tell)("This result has been reviewed before.");
            return Ok(Said::Result(findings));
        }
        let tree = Throwaway::make(project, "batch", self.commit, delegate.cancel).await?;
        let said =
            Delegate { directory: &tree.checkout.root, ..*delegate }.ask(mode, question).await;
        tree.finish(project, &[]).await.unwrap_or_else(|error| (delegate.tell)(&error.message));
        if let Ok(Said::Result(findings)) = &said {
            project.keep(&Receipt::new(manifest, findings.as_str()))?;
        }
        said
    }

    /// Puts the result in a draft pull request with the findings, each once. `None` without a forge.
    pub async fn publish(
        &self,
        delegate: &Delegate<'_>,
        services: &Services,
        findings: &str,
    ) -> Result<Option<Pull>> {
        let (Some(github), Some(remote)) = (&services.forge, &self.world.remote) else {
            return Ok(None);
        };
        let (project, repo, id) = (delegate.project, &delegate.project.repo, &self.tracker.id);
        if self.commit == self.base {
            return Ok(None);
        }
        let branch = format!("batch-review/{id}");
        self.world.fetch(project, [&branch], delegate.cancel).await?;
        let there = remote.tip(repo, &branch)?;
        if there.map(|there| repo.tree_of(there)).transpose()? != Some(repo.tree_of(self.commit)?) {
            // wade makes nothing but merges here, so any other tip is someone's work.
            if let Some(there) =
                there.filter(|&there| repo.parents(there).is_ok_and(|parents| parents.len() < 2))
            {
                return Err(Error::failed(format!(
                    "someone has pushed {} to `{branch}`, which wade would replace",
                    there.short()
                )));
            }
            remote
                .push(
                    &repo.git().cancelled_by(delegate.cancel),
                    &[Push { commit: self.commit, branch: branch.clone(), replacing: there }],
                )
                .await?
                .remove(0)?;
        }

        let name = |task: &Task| {
            if services.provider.is_the_forge() {
                format!("#{}", task.id)
            } else {
                format!("task `{}`", task.id)
            }
        };
        let listing = format!("## Batch coherence review\n\n{}", self.listing(name));
        let wanted = |body: &str| {
            let (title, body) = (
                format!("Batch review: tracking {}", name(&self.tracker)),
                blocks::set(body, "batch", &listing, &[])?,
            );
            Ok::<_, Error>(NewPull {
                title,
                body,
                base: self.world.main_branch.clone(),
                is_draft: true,
            })
        };
        let pull = repeatable(async || {
            match github.pull_of(&branch, false).await?.filter(Pull::is_open) {
                Some(pull) => github.change_pull(&pull, &wanted(&pull.body)?).await,
                None => {
                    github
                        .open_pull(&branch, &wanted(&format!("Part of {}", name(&self.tracker)))?)
                        .await
                }
            }
        })
        .await?;
        let marker = format!(
            "batch:{:.16}",
            Digest::of_parts([repo.tree_of(self.commit)?.to_string(), findings.to_owned()])
        );
        if !github.comments(pull.number).await?.iter().any(|comment| comment.has_marker(&marker)) {
            github
                .comment(
                    &pull.id,
                    pull.number,
                    &inert(&text::start_of(findings, 48 << 10)),
                    &marker,
                )
                .await?;
        }
        Ok(Some(pull))
    }
}
