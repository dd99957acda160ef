//! What a child that runs a branch's code may read, write and reach, and which variables it gets.

mod boundary;
mod caches;
mod cargo_home;
mod confinement;
mod credentials;
pub mod environment;
mod grants;
#[cfg(target_os = "linux")]
mod linux;
mod network;
mod orders;
pub mod parent;
pub mod places;
mod reads;
mod redaction;
mod refusal;
mod screen;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod support;
mod witness;

pub use boundary::Boundary;
pub use caches::Trust;
pub use confinement::Confinement;
pub use grants::Grants;
#[cfg(target_os = "linux")]
use linux as platform;
pub use network::{Network, Registries, hosts_in};
pub use orders::Support;
pub use refusal::Refusal;
#[cfg(not(target_os = "linux"))]
use seatbelt as platform;
pub use witness::Witness;
