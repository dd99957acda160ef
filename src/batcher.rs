//! Joins requests that are ready at the same time into one, without making any wait for another.

use std::cell::RefCell;
use std::collections::VecDeque;

use tokio::sync::{Mutex, oneshot};

use crate::error::{Cause, Error, Result};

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
    /// If that one is dropped meanwhile, the reply counts as lost.
    pub async fn submit(
        &self,
        request: In,
        send: impl AsyncFn(&[In]) -> Vec<Result<Out>>,
    ) -> Result<Out> {
        self.try_submit(request, &send).await.unwrap_or_else(|| {
            Err(Error::failed("the reply to a shared request was lost").cause(Cause::Transient))
        })
    }

    /// Like [`Batcher::submit`], for a request that is simply made again if its sender is dropped.
    pub async fn submit_repeatable(
        &self,
        request: In,
        send: impl AsyncFn(&[In]) -> Vec<Result<Out>>,
    ) -> Result<Out>
    where
        In: Clone,
    {
        loop {
            if let Some(result) = self.try_submit(request.clone(), &send).await {
                return result;
            }
        }
    }

    async fn try_submit(
        &self,
        request: In,
        send: &impl AsyncFn(&[In]) -> Vec<Result<Out>>,
    ) -> Option<Result<Out>> {
        let (sender, mut receiver) = oneshot::channel();
        self.queue.borrow_mut().push_back((request, sender));
        // Lets in the requests that are made in this same instant.
        tokio::task::yield_now().await;
        loop {
            let _turn = tokio::select! {
                biased;
                result = &mut receiver => return result.ok(),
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

#[cfg(test)]
mod tests {
    use std::future::pending;
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn a_request_outlives_the_one_that_was_sending_it() {
        let batcher = Batcher::<u8, u8>::new(3);
        let echo = async |all: &[u8]| match all {
            [only] => vec![Ok(*only)],
            _ => pending().await,
        };
        let (_, write, read) = futures_util::join!(
            tokio::time::timeout(Duration::from_millis(10), batcher.submit(1, echo)),
            batcher.submit(2, echo),
            batcher.submit_repeatable(3, echo),
        );
        assert!(write.unwrap_err().is(Cause::Transient));
        assert_eq!(read.unwrap(), 3);
    }
}
