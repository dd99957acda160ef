//! The checkouts that wade works in: their limits, their status and their removal.

mod checkout;
mod limits;
pub mod removal;
pub mod rescue;
mod throwaway;

pub use checkout::{SUMMARY_FILE, Sandbox, Workspace, own_files};
pub use limits::Limits;
pub use throwaway::Throwaway;
