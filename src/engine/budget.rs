//! Whether another agent may start: what has been spent, and which tools have run out.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;

use super::daily::DailyBudget;
use crate::error::{Error, Kind, Result};

/// How long a quota that names no reset is left alone, at first and at most.
const FIRST_REST: Duration = Duration::from_secs(60);
const LONGEST_REST: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Budget {
    limit_usd: Option<f64>,
    spent_usd: Cell<f64>,
    daily: Option<DailyBudget>,
    /// Why no agent at all may start.
    ban: OnceCell<Error>,
    /// Tools that are out of quota or logged out, and the error for each further task.
    unusable: RefCell<HashMap<String, Error>>,
    /// Why no agent at all would get anywhere.
    stopped: RefCell<Option<Error>>,
    /// For each tool, the last rest that it was given for such a quota, and when that ended.
    rests: RefCell<HashMap<String, (Duration, Timestamp)>>,
}

impl Budget {
    pub(super) fn new(limit_usd: Option<f64>, daily: Option<DailyBudget>) -> Self {
        Self { limit_usd, daily, ..Self::default() }
    }

    fn left_in_run(&self) -> Option<f64> {
        Some(self.limit_usd? - self.spent_usd.get())
    }

    pub fn left_usd(&self) -> Option<f64> {
        let today = self.daily.as_ref().map(DailyBudget::left_usd);
        self.left_in_run().into_iter().chain(today).reduce(f64::min)
    }

    /// Whether the run's own limit is reached, which no waiting changes.
    pub fn is_spent(&self) -> bool {
        self.left_in_run().is_some_and(|left| left <= 0.0)
    }

    pub fn spend(&self, usd: f64) -> Result<()> {
        self.spent_usd.update(|spent| spent + usd);
        self.daily.as_ref().map_or(Ok(()), |daily| daily.spend(usd))
    }

    /// The error for a task that the nearest limit stops, if there is a limit.
    pub fn exhausted(&self) -> Option<Error> {
        match &self.daily {
            Some(daily) if self.left_in_run().is_none_or(|left| daily.left_usd() < left) => {
                Some(daily.exhausted())
            }
            _ => Some(Error::paused(format!("the budget of ${:.2} is spent", self.limit_usd?))),
        }
    }

    /// Starts no agent in this run.
    pub fn forbid(&self, why: Error) {
        self.ban.get_or_init(|| why);
    }

    /// Starts `tool` no more, and returns `why` with the time at which it is worth another try.
    pub fn give_up_on(&self, tool: &str, mut why: Error) -> Error {
        let now = Timestamp::now();
        why.retry_at = why.retry_at.filter(|&reset| reset > now);
        if why.kind == Kind::Paused && why.retry_at.is_none() {
            why.retry_at = Some(self.rest(tool, now));
        }
        self.unusable.borrow_mut().insert(tool.to_owned(), why.clone());
        why
    }

    /// The end of a rest for `tool`, which doubles while its quota stays away.
    fn rest(&self, tool: &str, now: Timestamp) -> Timestamp {
        let mut rests = self.rests.borrow_mut();
        let length = match rests.get(tool) {
            Some(&(_, end)) if end > now => return end,
            Some(&(last, end)) if now < end + LONGEST_REST => LONGEST_REST.min(last * 2),
            _ => FIRST_REST,
        };
        rests.insert(tool.to_owned(), (length, now + length));
        now + length
    }

    /// Lets the tools start again whose quota is back, and those that may have been logged in.
    pub fn revive(&self, now: Timestamp) {
        self.unusable.borrow_mut().retain(|_, why| why.retry_at.is_some_and(|reset| reset > now));
    }

    /// Starts no agent while there is a reason `why` not.
    pub fn stop(&self, why: Option<Error>) {
        self.stopped.replace(why);
    }

    pub fn admit(&self, tool: &str) -> Result<()> {
        self.stopped.borrow().clone().map_or(Ok(()), Err)?;
        if let Some(error) = self.ban.get().or(self.unusable.borrow().get(tool)) {
            return Err(error.clone());
        }
        match self.left_usd() {
            Some(left) if left <= 0.0 => Err(self.exhausted().expect("there is a limit")),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_rests_until_its_reset_or_else_longer_each_time() {
        let (budget, now) = (Budget::default(), Timestamp::now());
        let hour = Duration::from_secs(3600);
        budget.give_up_on("a", Error::paused("out").retry_at(now + hour));
        budget.revive(now + hour / 2);
        assert!(budget.admit("a").is_err() && budget.admit("b").is_ok());
        budget.revive(now + hour);
        assert!(budget.admit("a").is_ok());

        let first = budget.rest("b", now);
        assert_eq!((first, budget.rest("b", now)), (now + FIRST_REST, first));
        assert_eq!(budget.rest("b", first), first + FIRST_REST * 2);
        assert_eq!(budget.rest("b", now + hour * 5), now + hour * 5 + FIRST_REST);
    }
}
