//! Working in a checkout: its limits, its checks, its commits, its repair and its removal.

pub mod checks;
pub mod commit;
pub mod limits;
pub mod preflight;
pub mod removal;
pub mod repair;
pub mod workplace;
