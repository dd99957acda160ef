//! `worktree`: the task's branch, checked out in a directory of its own.

mod adopt;
mod create;
mod furnish;
mod landing;
mod retarget;
mod stack;
mod step;
mod upstream;
mod withdrawn;

pub use adopt::base_in;
pub use landing::{Finish, Finished};
pub use stack::{Parents, Stacking};
pub use step::{Start, Worktree};
pub use upstream::{Progress, Upstream};
