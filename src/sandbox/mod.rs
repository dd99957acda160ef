//! What an unattended child may write, and what it may see of the environment.

mod boundary;
mod confinement;
pub mod environment;
mod grants;
pub mod parent;
#[cfg(target_os = "linux")]
#[path = "landlock.rs"]
mod platform;
#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
mod platform;
mod reads;
mod seatbelt;

pub use boundary::Boundary;
pub use confinement::Confinement;
pub use grants::Grants;
