//! Runs a graph: the states of a node, and the one loop that moves nodes between them.

use std::cmp::Reverse;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio_util::sync::CancellationToken;

use crate::{Dag, NodeId, Priority};

/// How a node ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State<T, E> {
    /// Its work returned this output.
    Done(T),
    /// Its work returned this error.
    Failed(E),
    /// It never started, because the node named here, which it needs, failed.
    Blocked(NodeId),
    /// It never started, because the run was cancelled first.
    Cancelled,
}

/// What the scheduler reports while it runs.
#[derive(Debug)]
pub enum Event<'a, T, E> {
    /// The node's work is about to be called.
    Started(NodeId),
    /// The node reached its final state. Every node is reported once, started or not.
    Settled(NodeId, &'a State<T, E>),
}

/// What a failed node does to nodes that do not need it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnFailure {
    /// They carry on.
    #[default]
    KeepGoing,
    /// The run is cancelled.
    Cancel,
}

/// A node that is ready, as its work receives it.
#[derive(Debug)]
pub struct Job<'a, N, T> {
    /// The node's id.
    pub id: NodeId,
    /// The node.
    pub node: &'a N,
    /// The outputs of its inputs, in the order that they were declared.
    pub inputs: Vec<T>,
    /// Its claim on a [`Pool`](crate::Pool).
    pub priority: Priority,
}

/// Runs the nodes of a [`Dag`] concurrently, on the task that awaits it.
///
/// Work may borrow and need not be `Send`. Work that computes should hand that to
/// `tokio::task::spawn_blocking` or another thread pool.
#[derive(Debug)]
pub struct Scheduler<'a, N> {
    dag: &'a Dag<N>,
    cancel: CancellationToken,
    on_failure: OnFailure,
}

impl<'a, N> Scheduler<'a, N> {
    /// A scheduler that keeps going after a failure.
    pub fn new(dag: &'a Dag<N>) -> Self {
        Self { dag, cancel: CancellationToken::new(), on_failure: OnFailure::default() }
    }

    /// Starts no node once `token` is cancelled.
    ///
    /// Running work is awaited and never dropped, so it can save its state. It should watch the
    /// token too.
    pub fn cancelled_by(mut self, token: CancellationToken) -> Self {
        self.cancel = token;
        self
    }

    /// Sets what a failure does to the rest of the graph.
    pub fn on_failure(mut self, on_failure: OnFailure) -> Self {
        self.on_failure = on_failure;
        self
    }

    /// Runs the graph and returns each node's state, indexed by [`NodeId::index`].
    pub async fn run<T, E, F>(self, work: impl FnMut(Job<'a, N, T>) -> F) -> Vec<State<T, E>>
    where
        T: Clone,
        F: Future<Output = Result<T, E>>,
    {
        self.run_observed(work, |_| {}).await
    }

    /// Like [`Scheduler::run`], and calls `observe` with each event.
    ///
    /// Nodes that become ready together are given to `work` in order of priority.
    pub async fn run_observed<T, E, F>(
        self,
        mut work: impl FnMut(Job<'a, N, T>) -> F,
        mut observe: impl FnMut(Event<'_, T, E>),
    ) -> Vec<State<T, E>>
    where
        T: Clone,
        F: Future<Output = Result<T, E>>,
    {
        let chains = self.dag.chain_lengths();
        let priority =
            |id: NodeId| Priority { chain: chains[id.index()], position: Reverse(id.index()) };
        let mut board = Board::new(self.dag);
        let mut running = FuturesUnordered::new();
        loop {
            let mut ready = std::mem::take(&mut board.ready);
            ready.sort_unstable_by_key(|&id| Reverse(priority(id)));
            for id in ready {
                if self.cancel.is_cancelled() {
                    board.settle(id, State::Cancelled, &mut observe);
                    continue;
                }
                observe(Event::Started(id));
                let inputs = board.outputs_for(id);
                let future = work(Job { id, node: &self.dag[id], inputs, priority: priority(id) });
                running.push(async move { (id, future.await) });
            }
            let Some((id, result)) = running.next().await else { break };
            if result.is_err() && self.on_failure == OnFailure::Cancel {
                self.cancel.cancel();
            }
            board.settle(id, result.map_or_else(State::Failed, State::Done), &mut observe);
        }
        board.states.into_iter().map(|state| state.expect("every node is settled")).collect()
    }
}

/// Which nodes are settled, and which may start.
struct Board<'a, N, T, E> {
    dag: &'a Dag<N>,
    states: Vec<Option<State<T, E>>>,
    missing_inputs: Vec<u32>,
    ready: Vec<NodeId>,
}

impl<'a, N, T: Clone, E> Board<'a, N, T, E> {
    fn new(dag: &'a Dag<N>) -> Self {
        let mut missing_inputs = vec![0; dag.len()];
        for next in dag.ids().flat_map(|id| dag.dependents(id)) {
            missing_inputs[next.index()] += 1;
        }
        let ready = dag.ids().filter(|id| missing_inputs[id.index()] == 0).collect();
        Self { dag, states: dag.ids().map(|_| None).collect(), missing_inputs, ready }
    }

    fn outputs_for(&self, id: NodeId) -> Vec<T> {
        let output = |input: NodeId| match &self.states[input.index()] {
            Some(State::Done(output)) => output.clone(),
            _ => unreachable!("a node is ready only when its inputs are done"),
        };
        self.dag.inputs(id).into_iter().map(output).collect()
    }

    /// Gives a node its final state, and with it every node that can no longer start.
    fn settle(
        &mut self,
        id: NodeId,
        state: State<T, E>,
        observe: &mut impl FnMut(Event<'_, T, E>),
    ) {
        let mut pending = vec![(id, state)];
        while let Some((id, state)) = pending.pop() {
            if self.states[id.index()].is_some() {
                continue;
            }
            for next in self.dag.dependents(id) {
                match state {
                    State::Done(_) => {
                        self.missing_inputs[next.index()] -= 1;
                        if self.missing_inputs[next.index()] == 0 {
                            self.ready.push(next);
                        }
                    }
                    State::Failed(_) => pending.push((next, State::Blocked(id))),
                    State::Blocked(cause) => pending.push((next, State::Blocked(cause))),
                    State::Cancelled => pending.push((next, State::Cancelled)),
                }
            }
            observe(Event::Settled(id, self.states[id.index()].insert(state)));
        }
    }
}
