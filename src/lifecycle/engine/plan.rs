//! The graph of a run. Fix rounds are unrolled, so it has no cycle and is known before it starts.

use wade_graph::{Dag, NodeId};

use crate::lifecycle::Target;
use crate::lifecycle::node::{Node, NodeKind};
use crate::lifecycle::request::selection::Dependencies;
use crate::lifecycle::run::Run;

/// The name of the two nodes that deal with review threads.
pub const THREADS: &str = "threads";
/// The names of the nodes that only a session has.
pub const DRAFT: &str = "draft";
pub const SESSION: &str = "session";

/// The nodes of a task that its children wait for.
#[derive(Clone, Copy, Default)]
struct Anchors {
    /// Before they can start.
    start: Option<NodeId>,
    /// Before they can have a pull request, whose base is this task's branch.
    pushed: Option<NodeId>,
}

pub fn graph(run: &Run<'_>, dependencies: &Dependencies) -> Dag<Node> {
    let mut dag = Dag::new();
    let fetch = dag.add(Node::new(None, NodeKind::Fetch), []);
    let mut anchors = vec![Anchors::default(); dependencies.order.len()];
    for &task in &dependencies.order {
        let parents = dependencies.parents[task].iter().filter(|_| run.target.follows_parents());
        let parents: Vec<Anchors> = parents.map(|&parent| anchors[parent]).collect();
        let read = dag.add(Node::new(Some(task), NodeKind::Task), []);
        let inputs = [fetch, read]
            .into_iter()
            .chain(parents.iter().filter_map(|parent| parent.start))
            .collect();
        anchors[task] = Chain { dag: &mut dag, run, task, inputs }.build(&parents);
    }
    dag
}

/// A task's nodes. They run one after another, since they share its worktree.
struct Chain<'a> {
    dag: &'a mut Dag<Node>,
    run: &'a Run<'a>,
    task: usize,
    inputs: Vec<NodeId>,
}

impl Chain<'_> {
    fn build(mut self, parents: &[Anchors]) -> Anchors {
        use NodeKind::{Gate, Hooks, Merge, Pr, Push, Setup, Sync, Trigger, Worktree};
        let (run, target) = (self.run, self.run.target);
        self.then(Worktree);
        self.then(Hooks);
        if !matches!(target, Target::Sync | Target::SessionReview) {
            self.then(Setup);
        }
        match target {
            Target::Implement | Target::Address | Target::Merge => {}
            Target::Enter => {
                self.then(Sync);
                self.add(Pr, Some(DRAFT), None);
                self.add(Setup, Some(SESSION), None);
            }
            Target::Sync => drop(self.then(Sync)),
            Target::SessionReview => drop(self.then(NodeKind::Review)),
            Target::Review => self.proof(None),
            Target::Done => {
                self.add(Gate, Some(SESSION), None);
                self.then(Sync);
                self.proof(None);
            }
        }
        match target {
            Target::Enter | Target::Sync | Target::SessionReview => return Anchors::default(),
            Target::Review | Target::Done => {}
            Target::Implement | Target::Address | Target::Merge => self.unattended_work(),
        }
        let mut anchors = Anchors { start: Some(self.then(Gate)), pushed: None };
        if run.options.safe || target == Target::Review {
            return anchors;
        }
        anchors.pushed = Some(self.then(Push));
        if run.services.forge.is_some() {
            self.inputs.extend(parents.iter().filter_map(|parent| parent.pushed));
            self.then(Pr);
            if target == Target::Address {
                self.add(Pr, Some(THREADS), None);
            }
            if target != Target::Merge && run.options.triggers_bots(&run.project.config) {
                self.then(Trigger);
            }
        }
        if target == Target::Merge {
            anchors = Anchors { start: Some(self.then(Merge)), pushed: None };
        }
        anchors
    }

    /// From the agent's work to a head that is proved, or out of rounds.
    fn unattended_work(&mut self) {
        if self.run.target == Target::Implement {
            self.then(NodeKind::Launch);
        }
        self.add(NodeKind::Fix, None, Some(0));
        if self.run.target == Target::Address {
            // The threads may be about commits that others pushed.
            self.add(NodeKind::Sync, None, Some(0));
            self.add(NodeKind::Fix, Some(THREADS), None);
        }
        self.then(NodeKind::Sync);
        self.proof_with_fix_rounds();
    }

    fn add(&mut self, kind: NodeKind, name: Option<&str>, round: Option<u32>) -> NodeId {
        let node = Node { task: Some(self.task), kind, name: name.map(str::to_owned), round };
        let id = self.dag.add(node, self.inputs.drain(..));
        self.inputs.push(id);
        id
    }

    fn then(&mut self, kind: NodeKind) -> NodeId {
        self.add(kind, None, None)
    }

    fn proof(&mut self, round: Option<u32>) {
        for name in self.run.project.config.check_order().expect("the config has no cycle") {
            self.add(NodeKind::Check, Some(name), round);
        }
        self.add(NodeKind::Review, None, round);
    }

    fn proof_with_fix_rounds(&mut self) {
        let config = &self.run.project.config;
        for round in 0..=config.run.fix_rounds {
            if round > 0 {
                self.add(NodeKind::Fix, None, Some(round));
            }
            if config.hooks.post_worktree_create.is_some() {
                // For a lockfile that the agent or the base has changed.
                self.add(NodeKind::Setup, None, Some(round));
            }
            self.proof((round > 0).then_some(round));
        }
    }
}
