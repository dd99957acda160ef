//! Taking back a receipt.

use serde_json::{Value, json};
use wade_cache::{Manifest, Receipt};

/// A receipt that takes back an earlier one, which other machines may have too.
pub fn withdrawal(manifest: Manifest) -> Receipt {
    Receipt::new(manifest, json!({"withdrawn": true}))
}

pub fn is_withdrawal(receipt: &Receipt) -> bool {
    receipt.output.get("withdrawn") == Some(&Value::Bool(true))
}
