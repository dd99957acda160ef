//! What was found out about one subject.

use serde::Serialize;

use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    /// Something may not work, or could not be found out.
    Warning,
    /// Something that wade would use will not work.
    Problem,
}

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub subject: String,
    pub health: Health,
    pub message: String,
    pub fix: Option<String>,
}

impl Diagnosis {
    pub fn ok(subject: &str, message: impl Into<String>) -> Self {
        Self { subject: subject.into(), health: Health::Ok, message: message.into(), fix: None }
    }

    pub fn warning(subject: &str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { health: Health::Warning, fix: Some(fix.into()), ..Self::ok(subject, message) }
    }

    pub fn problem(subject: &str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { health: Health::Problem, ..Self::warning(subject, message, fix) }
    }

    /// The problem that `error` describes. `fix` serves if it has no advice of its own.
    pub fn of_error(subject: &str, error: Error, fix: &str) -> Self {
        let message = error.to_string();
        Self::problem(subject, message, error.next.or(error.hint).unwrap_or(fix.into()))
    }
}
