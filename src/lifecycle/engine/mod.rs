//! Driving a run: reading the world, building the graph, and recording what each node did.

pub mod driver;
pub mod ledger;
pub mod local;
pub mod plan;
pub mod prepare;
pub mod restart;
