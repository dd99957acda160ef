//! Which nodes wait, which may start and which have ended.

use std::cmp::Reverse;

use futures_util::future::LocalBoxFuture;
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::Priority;

/// A node of one graph. Ids count up from zero, in the order of adding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(NodeIndex);

impl NodeId {
    /// The node's position in the order of adding.
    pub fn index(self) -> usize {
        self.0.index()
    }
}

pub(crate) type Work = Box<dyn FnOnce(NodeId, Priority) -> LocalBoxFuture<'static, NodeId>>;

struct Node<N> {
    label: N,
    /// Taken when the node starts.
    work: Option<Work>,
    priority: Priority,
    open_inputs: u32,
    has_ended: bool,
}

pub(crate) struct Board<N> {
    nodes: DiGraph<Node<N>, ()>,
    ready: Vec<NodeId>,
    /// The node that is adding others. They inherit its priority, and follow it.
    pub growing: Option<NodeId>,
}

impl<N> Board<N> {
    pub fn new() -> Self {
        Self { nodes: DiGraph::new(), ready: Vec::new(), growing: None }
    }

    pub fn add(&mut self, label: N, inputs: &[NodeId], work: Work) -> NodeId {
        let priority = self.growing.map(|id| self.nodes[id.0].priority).unwrap_or_default();
        let node = Node { label, work: Some(work), priority, open_inputs: 0, has_ended: false };
        let id = NodeId(self.nodes.add_node(node));
        for &input in inputs {
            self.link(input, id);
        }
        if let (Some(grower), []) = (self.growing, inputs) {
            self.link(grower, id);
        }
        if self.nodes[id.0].open_inputs == 0 {
            self.ready.push(id);
        }
        id
    }

    /// Makes `node`, which is not ready yet, wait for `input` too.
    pub fn link(&mut self, input: NodeId, node: NodeId) {
        self.nodes.add_edge(input.0, node.0, ());
        if !self.nodes[input.0].has_ended {
            self.nodes[node.0].open_inputs += 1;
        }
    }

    /// Ranks the nodes by the longest chain that each starts. Until the graph grows, every node
    /// comes after its inputs.
    pub fn rank(&mut self) {
        for index in self.nodes.node_indices().rev() {
            let chains = self.nodes.neighbors(index).map(|next| self.nodes[next].priority.chain);
            let chain = 1 + chains.max().unwrap_or(0);
            self.nodes[index].priority = Priority { chain, position: Reverse(index.index()) };
        }
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    /// The work of the nodes that may start, most urgent first.
    pub fn start_ready(&mut self) -> Vec<LocalBoxFuture<'static, NodeId>> {
        let mut ready = std::mem::take(&mut self.ready);
        ready.sort_by_key(|id| (Reverse(self.nodes[id.0].priority), *id));
        let start = |id: NodeId| {
            let node = &mut self.nodes[id.0];
            node.work.take().expect("a node is ready only once")(id, node.priority)
        };
        ready.into_iter().map(start).collect()
    }

    pub fn end(&mut self, id: NodeId) {
        self.nodes[id.0].has_ended = true;
        let mut dependents = self.nodes.neighbors(id.0).detach();
        while let Some(next) = dependents.next_node(&self.nodes) {
            self.nodes[next].open_inputs -= 1;
            if self.nodes[next].open_inputs == 0 {
                self.ready.push(NodeId(next));
            }
        }
    }

    pub fn labels(&self) -> impl Iterator<Item = (&N, Vec<NodeId>)> {
        self.nodes.node_indices().map(|index| {
            let newest_first = self.nodes.neighbors_directed(index, Direction::Incoming);
            let mut inputs: Vec<_> = newest_first.map(NodeId).collect();
            inputs.reverse();
            (&self.nodes[index].label, inputs)
        })
    }
}
