//! What agents are told: a fixed workflow for each session, and replaceable methods for its slots.
//!
//! Skills are policy, so they are read from the main checkout and never from a task's branch.

mod binding;
mod built_in;
pub mod bundle;
pub mod carriers;
mod kind;
mod library;
pub mod prompt;
pub mod resolve;
mod skill;

pub use binding::{Binding, Bindings};
pub use kind::{Delegation, SessionKind, Slot};
pub use library::Library;
pub use resolve::SkillFlags;
pub use skill::Skill;
