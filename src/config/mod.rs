//! `wade.toml` and `.wade.yml`: their keys, how they are read, and the profile that they resolve to.

mod complexity;
mod convert;
mod derived;
mod edit;
mod format;
#[cfg(test)]
mod fuzz;
mod guards;
mod host;
mod load;
mod locate;
mod profile;
mod raw;
mod schema;
mod skill_ref;
mod validate;
mod yaml;

pub use complexity::Complexity;
pub use convert::to_toml;
pub use edit::Editor;
pub use host::Host;
pub use load::{TOML_FILE, YAML_FILE, check, find, load, parse};
pub use profile::{Command, Effort, Mode, Permission, Profile, ProfileFlags};
pub use schema::*;
pub use skill_ref::SkillRef;
