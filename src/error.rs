//! The one error type: a message, a hint and the command to type next.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of stop an error is, which decides a task's status and the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Bad usage or config.
    Usage,
    /// Like [`Kind::Usage`], in every command.
    Refused,
    Failed,
    /// Something outside the task is in its way.
    Blocked,
    /// A budget, quota or rate limit: the same command will work later.
    Paused,
    /// Nothing is wrong, and the next move is somebody else's.
    Waiting(Awaited),
    Interrupted,
}

/// What a task waits for. Where several apply, the first counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Awaited {
    Answer,
    Draft,
    Ci,
    Threads,
    Approval,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    /// What a child printed, or other evidence of several lines.
    pub detail: Option<String>,
    pub hint: Option<String>,
    pub next: Option<String>,
    pub cause: Option<Cause>,
    /// When the passing of time alone may have changed things.
    pub retry_at: Option<Timestamp>,
    /// The error underneath, whose words the message already holds.
    pub source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// A cause of an error that some caller acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A service failed in a way that may pass at once.
    Transient,
    /// The base moved after the task was checked against it.
    BaseMoved,
    /// The forge merges only a branch that contains its base.
    Behind,
    /// What has landed is not what was checked.
    Unchecked,
    /// The branch that was named as a base does not exist.
    NoBase,
    /// The repository cannot have draft pull requests.
    NoDrafts,
    /// A person has to agree first.
    Unconfirmed,
    /// A task that this one depends on has stopped.
    Parent,
    /// The remote's own rules refuse a push, so the same command would fail again.
    Protected,
    /// A tool is not logged in.
    Login,
    /// The remote cannot be reached.
    Offline,
    /// An agent has said that it will not do the task.
    Declined,
    /// An agent was paid, and it came to nothing. Another try would be paid again.
    Agent,
}

impl Kind {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Failed | Self::Blocked => 1,
            Self::Usage | Self::Refused => 2,
            Self::Paused | Self::Waiting(_) => 75,
            Self::Interrupted => 130,
        }
    }
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            detail: None,
            hint: None,
            next: None,
            cause: None,
            retry_at: None,
            source: None,
        }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Kind::Usage, message)
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(Kind::Refused, message)
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Kind::Failed, message)
    }

    pub fn blocked(message: impl Into<String>) -> Self {
        Self::new(Kind::Blocked, message)
    }

    pub fn paused(message: impl Into<String>) -> Self {
        Self::new(Kind::Paused, message)
    }

    pub fn waiting(awaited: Awaited, message: impl Into<String>) -> Self {
        Self::new(Kind::Waiting(awaited), message)
    }

    pub fn interrupted() -> Self {
        Self::new(Kind::Interrupted, "interrupted")
    }

    pub fn detail(mut self, detail: impl AsRef<str>) -> Self {
        let detail = detail.as_ref().trim_end();
        self.detail = (!detail.is_empty()).then(|| detail.to_owned());
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn next(mut self, command: impl Into<String>) -> Self {
        self.next = Some(command.into());
        self
    }

    pub fn cause(mut self, cause: Cause) -> Self {
        self.cause = Some(cause);
        self
    }

    pub fn retry_at(mut self, time: Timestamp) -> Self {
        self.retry_at = Some(time);
        self
    }

    pub fn retry_in(self, wait: Duration) -> Self {
        self.retry_at(Timestamp::now().saturating_add(wait).unwrap_or(Timestamp::MAX))
    }

    pub fn awaited(&self) -> Option<Awaited> {
        match self.kind {
            Kind::Waiting(awaited) => Some(awaited),
            _ => None,
        }
    }

    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.source = Some(Arc::new(source));
        self
    }

    /// The error underneath, if it is a `T`.
    pub fn source_as<T: std::error::Error + 'static>(&self) -> Option<&T> {
        self.source.as_deref()?.downcast_ref()
    }

    pub fn is(&self, cause: Cause) -> bool {
        self.cause == Some(cause)
    }

    /// Whether another try of the same work may succeed.
    pub fn may_pass(&self) -> bool {
        self.is(Cause::BaseMoved) || self.is(Cause::Transient)
    }

    /// Whether it says nothing of the task, and waiting may well mend it.
    pub fn is_outage(&self) -> bool {
        self.may_pass() || self.is(Cause::Offline)
    }

    /// The same failure in one of wade-cli's commands, where only a wrong command line is exit 2.
    pub fn into_failure(mut self) -> Self {
        if self.kind == Kind::Usage {
            self.kind = Kind::Failed;
        }
        self
    }

    /// The same failure, found before anything started.
    pub fn into_usage(mut self) -> Self {
        if self.kind == Kind::Failed {
            self.kind = Kind::Usage;
        }
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.detail.iter().try_for_each(|detail| write!(f, "\n{detail}"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        Self::failed(format!("could not read the repository: {}", error.message()))
            .with_source(error)
    }
}

/// Says what was being done when a library call failed.
pub trait Context<T> {
    /// Turns the error into "could not `action`: cause".
    fn could_not(self, action: impl Display) -> Result<T>;
}

impl<T, E: std::error::Error + Send + Sync + 'static> Context<T> for Result<T, E> {
    fn could_not(self, action: impl Display) -> Result<T> {
        self.map_err(|cause| {
            Error::failed(format!("could not {action}: {cause}")).with_source(cause)
        })
    }
}
