//! A semaphore that serves the most urgent waiter first.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::oneshot;

/// How urgent a node is: a longer chain behind it wins, then the node that was added first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Priority {
    pub(crate) chain: u32,
    pub(crate) position: Reverse<usize>,
}

impl Priority {
    /// Ahead of every node's own priority. Among equals, the earlier ticket wins.
    pub const FIRST: Self = Self { chain: u32::MAX, position: Reverse(0) };
}

/// A limit on how many holders work at once. Clones share the limit.
#[derive(Clone, Debug)]
pub struct Pool(Arc<Mutex<Queue>>);

#[derive(Debug)]
struct Queue {
    free: usize,
    issued: u64,
    waiting: BTreeMap<(Priority, Reverse<u64>), oneshot::Sender<Slot>>,
}

/// A place in a pool's queue. Dropping it gives up the place, or the slot that it had won.
#[derive(Debug)]
pub struct Ticket(oneshot::Receiver<Slot>);

/// The right to work. Dropping it passes the slot to the most urgent waiter.
#[derive(Debug)]
pub struct Slot(Option<Pool>);

impl Pool {
    /// A pool with `size` slots.
    pub fn new(size: NonZeroUsize) -> Self {
        let queue = Queue { free: size.get(), issued: 0, waiting: BTreeMap::new() };
        Self(Arc::new(Mutex::new(queue)))
    }

    /// Joins the queue at once, so a place can be taken ahead of the work that needs it.
    pub fn ticket(&self, priority: Priority) -> Ticket {
        let (sender, receiver) = oneshot::channel();
        let mut queue = self.queue();
        if queue.free > 0 {
            queue.free -= 1;
            sender.send(Slot(Some(self.clone()))).expect("the receiver is in scope");
        } else {
            queue.issued += 1;
            let place = (priority, Reverse(queue.issued));
            queue.waiting.insert(place, sender);
        }
        Ticket(receiver)
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().expect("no code panics while it holds the queue")
    }
}

impl Ticket {
    /// Waits for the slot.
    pub async fn slot(self) -> Slot {
        self.0.await.expect("the slots that a waiter is behind keep its pool alive")
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let Some(pool) = self.0.take() else { return };
        let mut queue = pool.queue();
        while let Some((_, waiter)) = queue.waiting.pop_last() {
            match waiter.send(Slot(Some(pool.clone()))) {
                Ok(()) => return,
                // The ticket was dropped. Disarm the slot, or its own drop would lock again.
                Err(mut unwanted) => unwanted.0 = None,
            }
        }
        queue.free += 1;
    }
}
