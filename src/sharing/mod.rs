//! Receipts and journals that travel between machines, as git objects under `refs/wade/v1/`.
//!
//! Each signing key has one ref, whose tree holds its receipts and journals. Anyone who can push can
//! write any of those refs, so nothing in them is unpacked or believed: a lookup reads one blob from
//! the fetched tree, and it counts only if a trusted key signed it.

mod ending;
mod exchange;
mod mirror;
mod outgoing;
pub mod verify;

pub use exchange::{Exchange, unreachable_cache};
pub use mirror::Mirror;
pub use outgoing::Outgoing;
use serde_json::{Value, json};
use wade_cache::{Manifest, Receipt};

/// A receipt that takes back an earlier one, which other machines may have too.
pub fn withdrawal(manifest: Manifest) -> Receipt {
    Receipt::new(manifest, json!({"withdrawn": true}))
}

pub fn is_withdrawal(receipt: &Receipt) -> bool {
    receipt.output.get("withdrawn") == Some(&Value::Bool(true))
}
