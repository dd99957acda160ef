//! Adding nodes, before and during a run, and the one loop that runs them.

use std::cell::{Cell, OnceCell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio_util::sync::CancellationToken;

use crate::board::{Board, Work};
use crate::{Inputs, NodeId, Output, Priority};

/// Nodes that are labelled with an `N` and may fail with an `E`. Clones share the graph.
///
/// The nodes run concurrently on the task that awaits [`Graph::run`], so their work need not be
/// `Send`. Work that blocks or computes should hand that to another thread.
pub struct Graph<N, E>(Rc<Shared<N, E>>);

struct Shared<N, E> {
    board: RefCell<Board<N>>,
    cancel: CancellationToken,
    cancelled: E,
}

impl<N, E> Clone for Graph<N, E> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<N: Clone + 'static, E: Clone + 'static> Graph<N, E> {
    /// An empty graph. Once `cancel` is cancelled no work starts, and its node ends with `cancelled`.
    ///
    /// Running work is awaited and never dropped, so it can save its state. It should watch the
    /// token too.
    pub fn new(cancel: CancellationToken, cancelled: E) -> Self {
        Self(Rc::new(Shared { board: RefCell::new(Board::new()), cancel, cancelled }))
    }

    /// Adds a node that starts once all its `inputs` have ended. If one of them failed, the node
    /// ends with that error, and `work` is not called.
    ///
    /// A node's work may add further nodes.
    pub fn add<I: Inputs<E>, T: 'static>(
        &self,
        label: N,
        inputs: I,
        work: impl AsyncFnOnce(I::Values, Priority) -> Result<T, E> + 'static,
    ) -> Output<T, E> {
        let graph = self.clone();
        self.insert(label, inputs, async move |values, priority| {
            if graph.0.cancel.is_cancelled() {
                return Err(graph.0.cancelled.clone());
            }
            work(values, priority).await
        })
    }

    /// Adds a node that only makes one value of others. It does no work, so it is never cancelled.
    pub fn map<I: Inputs<E>, T: 'static>(
        &self,
        label: N,
        inputs: I,
        make: impl FnOnce(I::Values) -> Result<T, E> + 'static,
    ) -> Output<T, E> {
        self.insert(label, inputs, async |values, _| make(values))
    }

    /// Calls `wire` with the values of `inputs` to add the nodes that they call for. The result
    /// stands for the output that `wire` returns, and can be an input before that is known.
    pub fn grow<I: Inputs<E>, T: Clone + 'static>(
        &self,
        label: N,
        inputs: I,
        wire: impl FnOnce(I::Values) -> Output<T, E> + 'static,
    ) -> Output<T, E> {
        let ids = Rc::new(Cell::new(None));
        let (graph, known) = (self.clone(), ids.clone());
        let grown = self.map(label.clone(), inputs, move |values| {
            let board = &graph.0.board;
            let (grower, follower) = known.get().expect("both were added at once");
            board.borrow_mut().growing = Some(grower);
            let output = wire(values);
            board.borrow_mut().growing = None;
            board.borrow_mut().link(output.id, follower);
            Ok(output)
        });
        let output = self.map(label, grown.clone(), |output| output.result());
        ids.set(Some((grown.id, output.id)));
        output
    }

    fn insert<I: Inputs<E>, T: 'static>(
        &self,
        label: N,
        inputs: I,
        work: impl AsyncFnOnce(I::Values, Priority) -> Result<T, E> + 'static,
    ) -> Output<T, E> {
        let ids = inputs.ids();
        let cell = Rc::new(OnceCell::new());
        let filled = cell.clone();
        let work: Work = Box::new(move |id, priority| {
            Box::pin(async move {
                let result = match inputs.values() {
                    Ok(values) => work(values, priority).await,
                    Err(error) => Err(error),
                };
                filled.get_or_init(|| result);
                id
            })
        });
        Output { id: self.0.board.borrow_mut().add(label, &ids, work), cell }
    }

    /// Runs until every node has ended. Nodes that become ready together start in order of priority.
    pub async fn run(&self) {
        let board = &self.0.board;
        board.borrow_mut().rank();
        let mut running = FuturesUnordered::new();
        poll_fn(|context| {
            loop {
                running.extend(board.borrow_mut().start_ready());
                match running.poll_next_unpin(context) {
                    Poll::Ready(Some(id)) => board.borrow_mut().end(id),
                    _ if board.borrow().has_ready() => {}
                    Poll::Ready(None) => return Poll::Ready(()),
                    Poll::Pending => return Poll::Pending,
                }
            }
        })
        .await;
    }

    /// Each node's label and inputs, by [`NodeId::index`].
    pub fn nodes(&self) -> Vec<(N, Vec<NodeId>)> {
        self.0.board.borrow().labels().map(|(label, inputs)| (label.clone(), inputs)).collect()
    }
}
