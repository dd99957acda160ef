//! How long a headless reviewer may take.

use std::time::Duration;

use crate::config::{Effort, Profile};

/// What is configured, or an estimate and one longer try.
pub struct Allowance {
    pub limit: Duration,
    may_extend: bool,
}

impl Allowance {
    const EXTENSION: f64 = 1.5;

    pub fn new(profile: &Profile, bytes: usize) -> Self {
        Self { limit: time_limit(profile, bytes), may_extend: profile.timeout.is_none() }
    }

    /// After a timeout: says whether there is another try, and sets its limit.
    pub fn extend(&mut self) -> bool {
        let extends = std::mem::take(&mut self.may_extend);
        if extends {
            self.limit = self.limit.mul_f64(Self::EXTENSION);
        }
        extends
    }

    pub fn at_worst(&self) -> Duration {
        self.limit.mul_f64(if self.may_extend { 1.0 + Self::EXTENSION } else { 1.0 })
    }
}

/// The configured limit, or one that grows with the prompt and the effort.
fn time_limit(profile: &Profile, bytes: usize) -> Duration {
    let factor = match profile.effort {
        Some(Effort::High) => 1.5,
        Some(Effort::Xhigh | Effort::Max) => 1.75,
        _ => 1.0,
    };
    let seconds = ((600.0 + (0.0075 * bytes as f64).round()) * factor).round().min(1500.0);
    profile.timeout.unwrap_or(Duration::from_secs_f64(seconds))
}
