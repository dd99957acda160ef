//! The service that holds pull requests: what wade asks of it, and a folder for each one.

mod api;
pub mod body;
pub mod bots;
mod comment;
mod feedback;
pub mod github;
mod inert;
mod pull;
mod standing;
pub mod waiting;

pub use api::{Access, Forge};
pub use comment::{Author, AuthorKind, Comment, unique_marker};
pub use feedback::{Feedback, Reaction, Review, ReviewState, Thread};
pub use inert::inert;
pub use pull::{NewPull, Pull, PullState, Squash};
pub use standing::{Ci, Prospect, Standing};
