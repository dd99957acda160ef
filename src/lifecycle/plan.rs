//! The graph of a run. Fix rounds are unrolled, so it has no cycle and is known before it starts.

use wade_graph::{Dag, NodeId};

use super::Target;
use super::node::{Node, NodeKind};
use crate::config::Config;

pub fn graph(config: &Config, target: Target, tasks: usize) -> Dag<Node> {
    let mut dag = Dag::new();
    let fetch = dag.add(Node::new(None, NodeKind::Fetch), []);
    for task in 0..tasks {
        let read = dag.add(Node::new(Some(task), NodeKind::Task), []);
        let mut chain = Chain { dag: &mut dag, config, task, inputs: vec![fetch, read] };
        chain.add_all([NodeKind::Worktree, NodeKind::Hooks, NodeKind::Setup]);
        match target {
            Target::Implement => {
                chain.add_all([NodeKind::Launch]);
                chain.add(NodeKind::Fix, None, Some(0));
                chain.add_all([NodeKind::Sync]);
                chain.proof_with_fix_rounds();
                chain.add_all([NodeKind::Gate, NodeKind::Push]);
            }
            Target::Review => {
                chain.proof(None);
                chain.add_all([NodeKind::Gate]);
            }
        }
    }
    dag
}

/// A task's nodes. They run one after another, since they share its worktree.
struct Chain<'a> {
    dag: &'a mut Dag<Node>,
    config: &'a Config,
    task: usize,
    inputs: Vec<NodeId>,
}

impl Chain<'_> {
    fn add(&mut self, kind: NodeKind, name: Option<&str>, round: Option<u32>) {
        let node = Node { task: Some(self.task), kind, name: name.map(str::to_owned), round };
        self.inputs = vec![self.dag.add(node, self.inputs.drain(..))];
    }

    fn add_all(&mut self, kinds: impl IntoIterator<Item = NodeKind>) {
        kinds.into_iter().for_each(|kind| self.add(kind, None, None));
    }

    fn proof(&mut self, round: Option<u32>) {
        for name in self.config.check_order().expect("the config has no cycle") {
            self.add(NodeKind::Check, Some(name), round);
        }
        self.add(NodeKind::Review, None, round);
    }

    fn proof_with_fix_rounds(&mut self) {
        for round in 0..=self.config.run.fix_rounds {
            if round > 0 {
                self.add(NodeKind::Fix, None, Some(round));
            }
            // For a lockfile that the agent or the base has changed.
            self.add(NodeKind::Setup, None, Some(round));
            self.proof((round > 0).then_some(round));
        }
    }
}
