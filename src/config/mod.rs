//! `wade.toml` and `.wade.yml`: their keys, how they are read, and the profile that they resolve to.

mod load;
mod locate;
mod profile;
mod schema;
mod validate;

pub use load::load;
pub use profile::{Command, Effort, Permission, Profile, ProfileFlags};
pub use schema::*;
