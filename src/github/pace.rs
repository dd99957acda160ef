//! Spacing writes so that a large batch stays under GitHub's limits and a small one never waits.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// A limit on how many things happen within any span of time.
pub struct Window {
    limit: usize,
    span: Duration,
    recent: VecDeque<Instant>,
}

impl Window {
    pub fn new(limit: usize, span: Duration) -> Self {
        Self { limit, span, recent: VecDeque::new() }
    }

    /// When `count` more will fit.
    pub fn free_at(&self, count: usize, now: Instant) -> Instant {
        let must_expire = (self.recent.len() + count).checked_sub(self.limit + 1);
        must_expire
            .and_then(|at| self.recent.get(at))
            .map_or(now, |&moment| now.max(moment + self.span))
    }

    pub fn record(&mut self, count: usize, now: Instant) {
        self.recent.extend(std::iter::repeat_n(now, count));
        self.recent.drain(..self.recent.len().saturating_sub(self.limit));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_exceeds_the_limit_waits() {
        let (start, second) = (Instant::now(), Duration::from_secs(1));
        let mut window = Window::new(3, second * 60);
        window.record(1, start);
        window.record(1, start + second);
        let now = start + second * 2;
        assert_eq!(
            [1, 2, 3].map(|count| (window.free_at(count, now) - start).as_secs()),
            [2, 60, 61]
        );
    }
}
