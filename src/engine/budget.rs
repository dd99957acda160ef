//! Whether another agent may start: what the run has spent, and which tools have run out.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use crate::error::{Error, Result};

#[derive(Default)]
pub struct Budget {
    limit_usd: Option<f64>,
    spent_usd: Cell<f64>,
    /// Tools that are out of quota or logged out, and the error for each further task.
    unusable: RefCell<HashMap<String, Error>>,
    /// Why no agent at all would get anywhere.
    stopped: RefCell<Option<Error>>,
}

impl Budget {
    pub fn new(limit_usd: Option<f64>) -> Self {
        Self { limit_usd, ..Self::default() }
    }

    pub fn left_usd(&self) -> Option<f64> {
        Some(self.limit_usd? - self.spent_usd.get())
    }

    pub fn spend(&self, usd: f64) {
        self.spent_usd.update(|spent| spent + usd);
    }

    /// The error for a task that the limit stops, if there is a limit.
    pub fn exhausted(&self) -> Option<Error> {
        Some(Error::paused(format!("the budget of ${:.2} is spent", self.limit_usd?)))
    }

    /// Starts `tool` no more.
    pub fn give_up_on(&self, tool: &str, why: &Error) {
        self.unusable.borrow_mut().insert(tool.to_owned(), why.clone());
    }

    /// Starts no agent while there is a reason `why` not.
    pub fn stop(&self, why: Option<Error>) {
        self.stopped.replace(why);
    }

    pub fn admit(&self, tool: &str) -> Result<()> {
        self.stopped.borrow().clone().map_or(Ok(()), Err)?;
        if let Some(error) = self.unusable.borrow().get(tool) {
            return Err(error.clone());
        }
        match (self.left_usd(), self.exhausted()) {
            (Some(left), Some(error)) if left <= 0.0 => Err(error),
            _ => Ok(()),
        }
    }
}
