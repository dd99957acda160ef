//! Telling quota, login and crash apart.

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
];
const RATE_LIMITED: &[&str] = &["too many requests", "rate limit"];
#[rustfmt::skip]
const LOGGED_OUT: &[&str] = &[
    "not logged in", "/login", "401 unauthorized", "no authentication information", "authentication required",
    "authentication failed", "invalid api key", "incorrect api key", "sign in again",
];
#[rustfmt::skip]
const TOO_LONG: &[&str] = &[
    "prompt is too long", "context window", "context length", "context_length_exceeded", "input is too long",
    "exceeds the maximum length", "prompt token count", "request too large",
];

fn says(message: &str, phrases: &[&str]) -> bool {
    let message = message.to_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}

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

    /// The failure behind an error that the tool is about to retry, if no retry can help.
    pub(super) fn exhausted(message: &str) -> Option<Self> {
        says(message, EXHAUSTED).then(|| Self::Quota(message.trim().to_owned()))
    }
}
