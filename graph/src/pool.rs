//! Semaphores that serve the most urgent waiter first, and taking several of them at once.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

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
pub struct Pool {
    /// Counts up over all pools, which gives claims their fixed order.
    serial: u64,
    size: usize,
    queue: Rc<RefCell<Queue>>,
}

#[derive(Debug)]
struct Queue {
    free: usize,
    issued: u64,
    waiting: BTreeMap<(Priority, Reverse<u64>), (usize, oneshot::Sender<Slot>)>,
}

/// A part of a pool that a node asks for.
#[derive(Clone, Debug)]
pub struct Claim {
    pool: Pool,
    amount: usize,
}

/// A place in a pool's queue. Dropping it gives up the place, or the slot that it had won.
#[derive(Debug)]
pub struct Ticket(oneshot::Receiver<Slot>);

/// The right to work. Dropping it passes that on to the most urgent waiter.
#[derive(Debug)]
pub struct Slot(Option<Claim>);

impl Pool {
    /// A pool with `size` slots.
    pub fn new(size: NonZeroUsize) -> Self {
        static POOLS: AtomicU64 = AtomicU64::new(0);
        let queue = Queue { free: size.get(), issued: 0, waiting: BTreeMap::new() };
        Self {
            serial: POOLS.fetch_add(1, Ordering::Relaxed),
            size: size.get(),
            queue: Rc::new(RefCell::new(queue)),
        }
    }

    /// A lock, for any number of readers ([`Pool::one`]) or one writer ([`Pool::all`]).
    pub fn lock() -> Self {
        Self::new(NonZeroUsize::MAX)
    }

    /// One slot.
    pub fn one(&self) -> Claim {
        Claim { pool: self.clone(), amount: 1 }
    }

    /// Every slot.
    pub fn all(&self) -> Claim {
        Claim { pool: self.clone(), amount: self.size }
    }

    /// Hands out what is free. Nobody passes a more urgent waiter, so a writer is not starved.
    fn serve(&self) {
        let queue = &mut *self.queue.borrow_mut();
        while let Some(next) = queue.waiting.last_entry() {
            let (amount, waiter) = next.get();
            if *amount > queue.free && !waiter.is_closed() {
                return;
            }
            let (amount, waiter) = next.remove();
            match waiter.send(Slot(Some(Claim { pool: self.clone(), amount }))) {
                Ok(()) => queue.free -= amount,
                // The ticket was dropped. Disarm the slot, which was never taken from the pool.
                Err(mut unwanted) => unwanted.0 = None,
            }
        }
    }
}

impl Claim {
    /// Joins the queue at once, so a place can be taken ahead of the work that needs it.
    pub fn ticket(&self, priority: Priority) -> Ticket {
        let (sender, receiver) = oneshot::channel();
        let mut queue = self.pool.queue.borrow_mut();
        queue.issued += 1;
        let place = (priority, Reverse(queue.issued));
        queue.waiting.insert(place, (self.amount, sender));
        drop(queue);
        self.pool.serve();
        Ticket(receiver)
    }
}

/// Takes all of `claims`, each on another pool. Everyone takes them in one order, the newest pool
/// first, so nodes that hold nothing else cannot deadlock.
pub async fn take(mut claims: Vec<Claim>, priority: Priority) -> Vec<Slot> {
    claims.sort_by_key(|claim| Reverse(claim.pool.serial));
    let mut slots = Vec::new();
    for claim in claims {
        slots.push(claim.ticket(priority).slot().await);
    }
    slots
}

impl Ticket {
    /// Waits for the slot.
    pub async fn slot(self) -> Slot {
        self.0.await.expect("the slots that a waiter is behind keep its pool alive")
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if let Some(Claim { pool, amount }) = self.0.take() {
            pool.queue.borrow_mut().free += amount;
            pool.serve();
        }
    }
}
