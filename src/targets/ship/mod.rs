//! `wade run ship`: takes each task as far as it can go, and with `--watch` keeps doing so.
//!
//! It works in passes, each a graph of its own on the run's pools. One kind tends tasks until they
//! wait or are ready, and the other lands those that are ready. A graph is dropped when it has run,
//! so a watch does not grow.

mod board;
mod pass;
mod poll;
mod run;
mod tend;

pub use run::ship;
