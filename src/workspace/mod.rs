//! The checkouts that wade works in: tasks' worktrees, and the clean ones in which commits are checked.

pub mod basis;
mod checkout;
mod clean;
mod isolation;
mod limits;
mod listing;
pub mod removal;
pub mod rescue;
pub mod script;
mod throwaway;
pub mod toolchain;

pub use basis::Basis;
pub use checkout::{SUMMARY_FILE, Sandbox, Workspace, own_files};
pub use clean::{Checkouts, Lease, Purpose, Wanted, free_all, is_clean_checkout};
pub use isolation::Isolation;
pub use limits::Limits;
pub use listing::{Listing, is_lockfile, toolchain_of};
pub use throwaway::Throwaway;
