//! Why GitHub refused an operation. It tells most reasons apart only by its words.

pub(super) const PERMISSIONS: &str =
    "the token needs write access to contents, issues and pull requests";
/// The type of the error for a request that asks for too much at once.
pub(super) const TOO_HEAVY: &str = "RESOURCE_LIMITS_EXCEEDED";

#[derive(Debug, thiserror::Error)]
#[error("GitHub refused the operation")]
pub(super) enum Refusal {
    NoRepository,
    /// The token lacks the permission for some field.
    OutOfScope,
    Forbidden,
    RateLimit,
    TooQuick,
    TooHeavy,
    Breakdown,
    BaseMoved,
    NoDrafts,
    /// An older Enterprise Server does not have these.
    UnknownFields(Vec<String>),
    Other,
}

impl Refusal {
    /// From the type of a reply's first error, and the messages of all.
    pub fn of(kind: &str, said: &str) -> Self {
        let unknown = said.split("Field '").filter_map(|rest| rest.split_once("' doesn't exist"));
        let unknown: Vec<_> = unknown.map(|(name, _)| name.to_owned()).collect();
        let says = |words| said.contains(words);
        match kind {
            "NOT_FOUND" if says("Repository") => Self::NoRepository,
            _ if says("not accessible by") || says("required scopes") => Self::OutOfScope,
            "FORBIDDEN" | "INSUFFICIENT_SCOPES" => Self::Forbidden,
            TOO_HEAVY => Self::TooHeavy,
            _ if kind.starts_with("RATE_LIMIT") || says("rate limit") => Self::RateLimit,
            _ if says("submitted too quickly") => Self::TooQuick,
            _ if says("Something went wrong") => Self::Breakdown,
            _ if says("Base branch was modified") => Self::BaseMoved,
            _ if says("Draft pull requests are not supported") => Self::NoDrafts,
            _ if !unknown.is_empty() => Self::UnknownFields(unknown),
            _ => Self::Other,
        }
    }
}
