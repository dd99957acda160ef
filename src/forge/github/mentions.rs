//! The pull requests that come along with an issue, which saves a request for them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::forge::Pull;

/// Long enough for the fetch that runs beside the lookup of a batch.
const FRESH_FOR: Duration = Duration::from_secs(10);

/// By branch. Each is handed out once, and any write forgets them all.
#[derive(Default)]
pub(super) struct Mentions(HashMap<String, (Instant, Pull)>);

impl Mentions {
    pub fn keep(&mut self, pull: Pull) {
        self.0.insert(pull.branch.clone(), (Instant::now(), pull));
    }

    pub fn take(&mut self, branch: &str) -> Option<Pull> {
        self.0.remove(branch).filter(|(seen, _)| seen.elapsed() < FRESH_FOR).map(|(_, pull)| pull)
    }
}
