//! Joins requests that are ready at the same time into one, without making any wait for another.

use std::cell::RefCell;
use std::collections::VecDeque;

use tokio::sync::{Mutex, oneshot};

use crate::error::{Error, Result};

pub struct Batcher<In, Out> {
    queue: RefCell<VecDeque<(In, oneshot::Sender<Result<Out>>)>>,
    turn: Mutex<()>,
    most: usize,
}

impl<In, Out> Batcher<In, Out> {
    /// A batcher that sends at `most` this many requests together.
    pub fn new(most: usize) -> Self {
        Self { queue: RefCell::default(), turn: Mutex::new(()), most }
    }

    /// Sends `request` at once if nothing is under way, and otherwise with all that queue up.
    ///
    /// Whoever has the turn calls its `send`, which returns one result for each request.
    pub async fn submit(
        &self,
        request: In,
        send: impl AsyncFn(&[In]) -> Vec<Result<Out>>,
    ) -> Result<Out> {
        let (sender, mut receiver) = oneshot::channel();
        self.queue.borrow_mut().push_back((request, sender));
        // Lets in the requests that are made in this same instant.
        tokio::task::yield_now().await;
        loop {
            let _turn = tokio::select! {
                biased;
                result = &mut receiver => return result.unwrap_or_else(|_| Err(Error::interrupted())),
                turn = self.turn.lock() => turn,
            };
            let (requests, senders): (Vec<_>, Vec<_>) = {
                let mut queue = self.queue.borrow_mut();
                let count = queue.len().min(self.most);
                queue.drain(..count).unzip()
            };
            for (sender, result) in senders.into_iter().zip(send(&requests).await) {
                sender.send(result).ok();
            }
        }
    }
}
