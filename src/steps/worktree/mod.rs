//! `worktree`: the task's branch, checked out in a directory of its own.

mod adopt;
mod create;
mod furnish;
mod landing;
mod retarget;
mod stack;
mod step;

pub use adopt::base_in;
pub use landing::{Finish, Finished};
pub use stack::{Parents, Progress, Stacking, Upstream};
pub use step::{Start, Worktree};
