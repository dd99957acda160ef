//! git, both ways: git2 reads refs, trees and history, and the CLI does whatever writes or must
//! honour the user's setup (credentials, filters, hooks, signing).

mod additions;
mod checkout;
mod cli;
mod combination;
mod commit;
mod content;
mod history;
pub mod hooks;
mod hunks;
mod id;
mod index;
mod landing;
mod later;
pub mod locks;
mod main_branch;
mod memo;
mod merge;
mod mirroring;
mod objects;
pub mod pin;
pub mod pointers;
pub mod private_config;
mod remote;
mod repo;
mod settings;
mod signing;
mod status;
pub mod submodules;
mod tree;
pub mod worktrees;

pub use additions::Addition;
pub use checkout::Checkout;
pub use cli::{Git, Refusal, Wait};
pub use content::Destination;
pub use history::{Commit, Replayed};
pub use hunks::{Hunk, hunks};
pub use id::{CommitId, ObjectId, TreeId, Treeish};
pub use main_branch::MainBranch;
pub use mirroring::Mirroring;
pub use remote::{Push, Remote};
pub use repo::Repo;
pub use settings::Settings;
pub use signing::Finish;
pub use status::{Conflict, Status};
pub use tree::{Entry, FileChange};
