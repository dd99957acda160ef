//! One push for all the tasks that are ready for it, with none waiting for another.

use std::cell::RefCell;

use tokio::sync::{Mutex, oneshot};

use crate::error::Result;
use crate::git::{Git, Push, Remote};

#[derive(Default)]
pub struct Pusher {
    queue: RefCell<Vec<(Push, oneshot::Sender<Result<()>>)>>,
    turn: Mutex<()>,
}

impl Pusher {
    /// Pushes at once if no push is under way, and otherwise with all that queue up behind it.
    pub async fn push(&self, remote: &Remote, git: &Git, push: Push) -> Result<()> {
        let (sender, mut receiver) = oneshot::channel();
        self.queue.borrow_mut().push((push, sender));
        let _turn = self.turn.lock().await;
        if let Ok(result) = receiver.try_recv() {
            return result;
        }
        let (pushes, senders): (Vec<_>, Vec<_>) = self.queue.take().into_iter().unzip();
        let mut results =
            remote.push(git, &pushes).await.unwrap_or_else(|error| vec![Err(error); pushes.len()]);
        // A pre-push hook that objects to one branch stops them all, so then each goes alone.
        if pushes.len() > 1 && results.iter().all(Result::is_err) {
            for (push, result) in pushes.chunks(1).zip(&mut results) {
                *result = remote.push(git, push).await.and_then(|mut alone| alone.remove(0));
            }
        }
        for (sender, result) in senders.into_iter().zip(results) {
            sender.send(result).ok();
        }
        receiver.try_recv().expect("this push was in the queue")
    }
}
