//! Spacing writes so that a large batch stays under GitHub's limits and a small one never waits.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// GitHub's secondary limits, less a share for the user's browser, which counts too.
pub struct Pace {
    /// It allows 400 requests that write a minute.
    requests: Window,
    /// And 80 new issues, pull requests and comments a minute, 500 an hour.
    creations: [Window; 2],
}

impl Default for Pace {
    fn default() -> Self {
        let minute = Duration::from_secs(60);
        Self {
            requests: Window::new(300, minute),
            creations: [Window::new(75, minute), Window::new(470, minute * 60)],
        }
    }
}

impl Pace {
    /// When a request may go that creates this many things.
    pub fn free_at(&self, creating: usize, now: Instant) -> Instant {
        let moments = self.creations.iter().map(|window| window.free_at(creating, now));
        moments.fold(self.requests.free_at(1, now), Instant::max)
    }

    pub fn record(&mut self, creating: usize, now: Instant) {
        self.requests.record(1, now);
        self.creations.iter_mut().for_each(|window| window.record(creating, now));
    }
}

/// A limit on how many things happen within any span of time.
struct Window {
    limit: usize,
    span: Duration,
    recent: VecDeque<Instant>,
}

impl Window {
    fn new(limit: usize, span: Duration) -> Self {
        Self { limit, span, recent: VecDeque::new() }
    }

    /// When `count` more will fit.
    fn free_at(&self, count: usize, now: Instant) -> Instant {
        let must_expire = (self.recent.len() + count).checked_sub(self.limit + 1);
        must_expire
            .and_then(|at| self.recent.get(at))
            .map_or(now, |&moment| now.max(moment + self.span))
    }

    fn record(&mut self, count: usize, now: Instant) {
        self.recent.extend(std::iter::repeat_n(now, count));
        self.recent.drain(..self.recent.len().saturating_sub(self.limit));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_do_not_count_as_creations() {
        let mut pace = Pace::default();
        let now = Instant::now();
        (0..200).for_each(|_| pace.record(0, now));
        pace.record(75, now);
        assert_eq!([0, 1].map(|creating| (pace.free_at(creating, now) - now).as_secs()), [0, 60]);
    }

    #[test]
    fn only_what_exceeds_the_limit_waits() {
        let start = Instant::now();
        let second = Duration::from_secs(1);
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
