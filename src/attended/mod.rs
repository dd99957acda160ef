//! The logic of the commands that need no graph: planning, worktrees, and where tasks stand.

pub mod deps;
pub mod here;
pub mod overview;
pub mod plan_session;
pub mod planning;
pub mod pulls;
pub mod readiness;
pub mod standing;
pub mod worktrees;
