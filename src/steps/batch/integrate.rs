//! Merging the children of a tracking issue into one commit, which no checkout has to show.

use std::rc::Rc;

use crate::engine::{Done, Label, Look, Need, NodeKind, Reported, Step};
use crate::error::Result;
use crate::forge::inert;
use crate::git::CommitId;
use crate::steps::values::Batch;
use crate::tasks::Task;
use crate::text;

pub struct Integrate {
    pub batch: Rc<Batch>,
    pub tracker: Task,
}

#[derive(Clone)]
pub struct Integration {
    pub batch: Rc<Batch>,
    pub tracker: Task,
    pub base: CommitId,
    pub commit: CommitId,
    pub merged: Vec<Task>,
    /// Each with the paths that conflict.
    conflicting: Vec<(Task, String)>,
    without_branch: Vec<Task>,
}

impl Reported for Integration {}

impl Step for Integrate {
    type In = Vec<Task>;
    type Out = Integration;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Sync.into()
    }

    async fn inspect(&self, look: &Look, children: &Vec<Task>) -> Result<Need<Self>> {
        let branches = &self.batch.branches;
        let base = branches.base(look.repo(), &branches.main_branch)?;
        let mut integration = Integration {
            batch: self.batch.clone(),
            tracker: self.tracker.clone(),
            base,
            commit: base,
            merged: Vec::new(),
            conflicting: Vec::new(),
            without_branch: Vec::new(),
        };
        for task in children {
            integration.add(look, task.clone()).await?;
        }
        look.tell(&integration.listing(|task| task.id.to_string()));
        Ok(Done::ran(integration).into())
    }
}

impl Integration {
    async fn add(&mut self, look: &Look, task: Task) -> Result<()> {
        let (repo, git, branches) = (look.repo(), look.git(), &self.batch.branches);
        let Ok(tip) = branches.base(repo, &branches.of_task(look.project(), &task)) else {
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
        text::join(lists.map(|(title, items)| format!("### {title}\n{items}")), "\n\n")
    }
}
