//! What a confined child may reach: loopback, listed sockets, and listed hosts through a proxy.

pub mod loopback;
mod managers;
mod policy;
pub mod proxy;
mod registries;
mod upstream;

pub use policy::Network;
pub use registries::{Registries, hosts_in};
