//! `check`: one configured check, in a clean checkout or in place.

mod clean;
mod command;
mod flakes;
mod in_place;
mod key;
mod links;
mod outputs;

pub use clean::{Candidate, CleanCheck, Stake};
pub use command::{Checked, Definition};
pub use in_place::{CheckInPlace, Place};
