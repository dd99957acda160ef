//! The service that holds pull requests: what wade asks of it, and a folder for each one.

mod api;
pub mod body;
pub mod bots;
mod ci;
pub mod ci_files;
pub mod ci_log;
mod comment;
mod feedback;
pub mod gitea;
pub mod github;
pub mod gitlab;
mod inert;
mod issues;
mod pull;
mod pulse;
mod remembered;
pub mod site;
pub mod ssh;
mod standing;
pub mod waiting;

pub use api::{Access, Forge, LAG};
pub use ci::{Ci, FailedJob, Outlook};
pub use feedback::{Feedback, Reaction, Review, ReviewState, Thread};
pub use inert::inert;
pub use pull::{NewPull, Pull, PullState, Squash};
pub use standing::{Prospect, Size, Standing};

pub use crate::comment::{Author, AuthorKind, Comment, unique_marker};
