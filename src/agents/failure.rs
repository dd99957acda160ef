//! Telling quota, login and crash apart.

use crate::patterns::says;

/// Why a tool did not finish, in its own words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Out of quota or rate-limited: the same launch will work later.
    Quota(String),
    /// It reached the cap that it was given.
    Budget(String),
    Login(String),
    /// The model cannot take this much, so the same request will fail again.
    TooLong(String),
    Other(String),
}

#[rustfmt::skip]
const EXHAUSTED: &[&str] = &[
    "credit balance", "usage limit", "hit your limit", "quota exceeded", "current quota", "insufficient_quota",
    "exhausted your", "resource_exhausted", "out of credits",
    "session limit", "weekly limit", "spend cap", "spend limit", "extra usage", "usage credits", "credits balance",
];
const RATE_LIMITED: &[&str] = &["too many requests", "rate limit", "at capacity"];
#[rustfmt::skip]
const LOGGED_OUT: &[&str] = &[
    "not logged in", "/login", "401 unauthorized", "no authentication information", "authentication required",
    "authentication failed", "invalid api key", "incorrect api key", "sign in again",
    "failed to authenticate", "authentication expired",
];
#[rustfmt::skip]
const TOO_LONG: &[&str] = &[
    "prompt is too long", "context window", "context length", "context_length_exceeded", "input is too long",
    "exceeds the maximum length", "prompt token count", "request too large",
];

impl Failure {
    /// The failure behind an error message and, where the tool gives it, the API's HTTP status.
    pub(super) fn of(status: Option<u64>, message: &str) -> Self {
        let kind = match status {
            Some(402 | 429) => Self::Quota,
            Some(401) => Self::Login,
            Some(413) => Self::TooLong,
            _ if says(message, EXHAUSTED) || says(message, RATE_LIMITED) => Self::Quota,
            _ if says(message, LOGGED_OUT) => Self::Login,
            _ if says(message, TOO_LONG) => Self::TooLong,
            _ => Self::Other,
        };
        kind(message.trim().to_owned())
    }

    /// The failure that a tool gave as its last message. An agent's own summary may well speak of
    /// limits, so only a short line in the tool's words counts.
    pub(super) fn in_place_of_answer(message: &str) -> Option<Self> {
        #[rustfmt::skip]
        const STARTS: &[&str] = &[
            "You've hit your ", "You're out of ", "Claude AI usage limit", "Credit balance is too low", "API Error: ",
            "Failed to authenticate", "Not logged in",
        ];
        let line = message.trim().replace('’', "'");
        let is_notice = !line.contains('\n') && STARTS.iter().any(|start| line.starts_with(start));
        match Self::of(None, message) {
            _ if !is_notice => None,
            failure @ (Self::Quota(_) | Self::Login(_)) => Some(failure),
            _ if line.starts_with("You'") && line.contains(" limit") => Some(Self::Quota(line)),
            _ => None,
        }
    }

    /// The failure behind an error that the tool is about to retry, if no retry can help.
    pub(super) fn exhausted(message: &str) -> Option<Self> {
        says(message, EXHAUSTED).then(|| Self::Quota(message.trim().to_owned()))
    }
}
