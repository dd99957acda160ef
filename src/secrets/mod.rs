//! Secrets: recognising them, finding them in a change, and masking them in text.

mod formats;
mod known;
mod values;

pub use formats::unclosed_key;
pub use known::{find, mask, mask_bytes, mask_json, remember, remember_files};
pub use values::is_secret;
