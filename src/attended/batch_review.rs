//! One review of how the children of a tracking issue fit together, paid for once per result.

use wade_cache::{Digest, Receipt};
use wade_graph::CancellationToken;

use super::throwaway::Throwaway;
use crate::config::Mode;
use crate::error::{Error, Result};
use crate::forge::{NewPull, Pull, inert};
use crate::git::{CommitId, FileChange, Push, Remote};
use crate::lifecycle::crew::delegate::{self, Delegate, Question};
use crate::lifecycle::{Said, World};
use crate::manifest_kind::ManifestKind;
use crate::markdown::blocks;
use crate::project::Project;
use crate::services::Services;
use crate::skills::{Binding, Delegation};
use crate::tasks::{Task, TaskId};
use crate::text;
use crate::web::repeatable;

/// How much of the findings a comment holds, in bytes.
const MAX_COMMENT: usize = 48 << 10;

/// The children's branches merged into one commit, which no checkout has had to show.
pub struct Integration<'a> {
    project: &'a Project,
    services: &'a Services,
    cancel: &'a CancellationToken,
    world: World,
    tracker: Task,
    base: CommitId,
    commit: CommitId,
    merged: Vec<Task>,
    /// Each with the paths that conflict.
    conflicting: Vec<(Task, String)>,
    without_branch: Vec<Task>,
}

impl<'a> Integration<'a> {
    pub async fn build(
        project: &'a Project,
        services: &'a Services,
        id: &TaskId,
        cancel: &'a CancellationToken,
    ) -> Result<Self> {
        let tracker = services.provider.read_one(id).await?;
        let children = services.provider.read(&tracker.tracked(true)).await?;
        if children.is_empty() {
            return Err(Error::failed(format!("task {id} lists no other tasks"))
                .hint("a tracking issue has a checklist of lines such as `- [ ] #42`"));
        }
        let world = super::fetch(project, None, cancel).await?;
        let base = world.base(&project.repo, &world.main_branch)?;
        let mut built = Self {
            project,
            services,
            cancel,
            world,
            tracker,
            base,
            commit: base,
            merged: Vec::new(),
            conflicting: Vec::new(),
            without_branch: Vec::new(),
        };
        for task in children {
            built.add(task).await?;
        }
        Ok(built)
    }

    async fn add(&mut self, task: Task) -> Result<()> {
        let (repo, git) = (&self.project.repo, self.project.repo.git());
        let branch = super::branch_of(self.project, &self.world, &task)?;
        let Ok(tip) = self.world.base(repo, &branch) else {
            self.without_branch.push(task);
            return Ok(());
        };
        if !repo.contains(self.commit, tip)? && !repo.has_landed(self.base, tip)? {
            let (tree, conflicts) = git.merge_tree(self.commit, tip).await?;
            if !conflicts.is_empty() {
                self.conflicting.push((task, text::paths(&conflicts)));
                return Ok(());
            }
            let message = format!("Merge task {}", task.id);
            self.commit = git.commit_tree(tree, &[self.commit, tip], &message, false).await?;
        }
        self.merged.push(task);
        Ok(())
    }

    /// Which children are in, and which are not.
    pub fn listing(&self, name: impl Fn(&Task) -> String) -> String {
        let line = |task: &Task| format!("\n- {} — {}", name(task), inert(&task.title));
        let conflict = |(task, paths): &(Task, String)| format!("{}: {paths}", line(task));
        let lists: [(_, String); 3] = [
            ("Merged", self.merged.iter().map(line).collect()),
            ("Conflicts", self.conflicting.iter().map(conflict).collect()),
            ("Skipped (no branch)", self.without_branch.iter().map(line).collect()),
        ];
        let lists = lists.iter().filter(|(_, items)| !items.is_empty());
        lists.map(|(title, items)| format!("### {title}\n{items}")).collect::<Vec<_>>().join("\n\n")
    }

    /// The findings, from their receipt if this result has been reviewed before.
    pub async fn review(
        &self,
        delegate: &Delegate<'_>,
        mode: Mode,
        methods: &Binding,
    ) -> Result<Said> {
        let (project, repo) = (self.project, &self.project.repo);
        let changes = repo.changes(self.base, self.commit)?;
        if changes.is_empty() {
            return Ok(Said::no_change());
        }
        let listing = self.listing(|task| task.id.to_string());
        let about = format!("{listing}\n\n{}", super::deps::input(&self.merged));
        let diff = delegate::diff(&repo.git(), self.base, self.commit).await?;
        let input = &format!("{about}\n\n## The integrated change\n\n{diff}");
        let question = &Question { delegation: Delegation::BatchReview, methods, input };
        if mode == Mode::Prompt {
            return delegate.ask(mode, question).await;
        }

        let agent = delegate.agent(mode == Mode::Interactive)?;
        let manifest = ManifestKind::Review
            .manifest()
            .with("batch", Digest::of(&about))
            .with("change", FileChange::digest(&changes))
            .with("skills", methods.digest())
            .with_all(agent.as_judge());
        if let Some(receipt) = project.receipt(&manifest)?
            && let Some(findings) = receipt.output.as_str()
        {
            (delegate.tell)("This result has been reviewed before.");
            return Ok(Said::Result(findings.to_owned()));
        }
        let tree = Throwaway::make(project, "batch", self.commit, self.cancel).await?;
        let said =
            Delegate { directory: &tree.checkout.root, ..*delegate }.ask(mode, question).await;
        tree.finish(project, &[]).await.unwrap_or_else(|error| (delegate.tell)(&error.message));
        if let Ok(Said::Result(findings)) = &said {
            project.keep(&Receipt::new(manifest, findings.as_str()))?;
        }
        said
    }

    /// Puts the result in a draft pull request with the findings, each once. `None` without a forge.
    pub async fn publish(&self, findings: &str) -> Result<Option<Pull>> {
        let (Some(forge), Some(remote)) = (&self.services.forge, &self.world.remote) else {
            return Ok(None);
        };
        if self.commit == self.base {
            return Ok(None);
        }
        let branch = format!("batch-review/{}", self.tracker.id);
        self.push(remote, &branch).await?;

        let name = |task: &Task| match self.services.provider.is_the_forge() {
            true => format!("#{}", task.id),
            false => format!("task `{}`", task.id),
        };
        let listing = format!("## Batch coherence review\n\n{}", self.listing(name));
        let with_listing = |text: &str| blocks::set(text, "batch", &listing, &[]);
        let new = NewPull {
            title: format!("Batch review: tracking {}", name(&self.tracker)),
            body: with_listing(&format!("Part of {}", name(&self.tracker)))?,
            base: self.world.main_branch.clone(),
            is_draft: true,
        };
        let pull = match forge.pull_of(&branch).await?.filter(Pull::is_open) {
            Some(pull) => forge.edit_body(pull.number, with_listing).await?,
            None => repeatable(async || forge.open_pull(&branch, &new).await).await?,
        };

        let tree = self.project.repo.tree_of(self.commit)?.to_string();
        let marker = format!("batch:{:.16}", Digest::of_parts([tree.as_str(), findings]));
        if !forge.comments(pull.number).await?.iter().any(|comment| comment.has_marker(&marker)) {
            let comment = inert(&text::start_of(findings, MAX_COMMENT));
            forge.comment(&pull, &comment, &marker).await?;
        }
        Ok(Some(pull))
    }

    async fn push(&self, remote: &Remote, branch: &str) -> Result<()> {
        let repo = &self.project.repo;
        self.world.fetch(self.project, [&branch.to_owned()], self.cancel).await?;
        let replacing = remote.tip(repo, branch)?;
        if let Some(there) = replacing {
            if repo.tree_of(there)? == repo.tree_of(self.commit)? {
                return Ok(());
            }
            // wade makes nothing but merges here, so any other tip is someone's work.
            if repo.parents(there)?.len() < 2 {
                let commit = there.short();
                let loss =
                    format!("someone has pushed {commit} to `{branch}`, which wade would replace");
                return Err(
                    Error::failed(loss).hint("move that work elsewhere, and delete the branch")
                );
            }
        }
        let push = Push { commit: self.commit, branch: branch.to_owned(), replacing };
        remote.push(&repo.git().cancelled_by(self.cancel), &push).await
    }
}
