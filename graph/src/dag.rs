//! The graph, acyclic by construction.

use std::ops::Index;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};

/// A node of one [`Dag`]. Ids count up from zero, and every node comes after its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(NodeIndex);

impl NodeId {
    /// The node's position in the order of adding, for indexing a table of results.
    pub fn index(self) -> usize {
        self.0.index()
    }
}

/// Nodes of type `N`, with an edge from each input to the node that needs it.
#[derive(Clone, Debug)]
pub struct Dag<N> {
    graph: DiGraph<N, ()>,
}

impl<N> Default for Dag<N> {
    fn default() -> Self {
        Self { graph: DiGraph::new() }
    }
}

impl<N> Dag<N> {
    /// An empty graph.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a node that runs after `inputs`.
    ///
    /// # Panics
    ///
    /// If an input is not a node of this graph.
    pub fn add(&mut self, node: N, inputs: impl IntoIterator<Item = NodeId>) -> NodeId {
        let id = self.graph.add_node(node);
        for input in inputs {
            assert!(input.0 < id, "an input must be added before its dependents");
            self.graph.add_edge(input.0, id, ());
        }
        NodeId(id)
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.graph.node_count()
    }

    /// Whether there are no nodes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Every node, inputs first.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<N> {
        self.graph.node_indices().map(NodeId)
    }

    /// The nodes that `id` needs, in the order given to [`Dag::add`].
    pub fn inputs(&self, id: NodeId) -> Vec<NodeId> {
        let newest_first = self.graph.neighbors_directed(id.0, Direction::Incoming);
        let mut inputs: Vec<_> = newest_first.map(NodeId).collect();
        inputs.reverse();
        inputs
    }

    /// The nodes that need `id`.
    pub fn dependents(&self, id: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        self.graph.neighbors(id.0).map(NodeId)
    }

    /// For each node, how many nodes the longest chain that starts at it has.
    pub(crate) fn chain_lengths(&self) -> Vec<u32> {
        let mut lengths = vec![0; self.len()];
        for id in self.ids().rev() {
            let longest = self.dependents(id).map(|next| lengths[next.index()]).max();
            lengths[id.index()] = 1 + longest.unwrap_or(0);
        }
        lengths
    }
}

impl<N> Index<NodeId> for Dag<N> {
    type Output = N;

    fn index(&self, id: NodeId) -> &N {
        &self.graph[id.0]
    }
}
