//! Secrets: recognising them, finding them in a change, and masking them in text.

mod formats;
mod values;

pub use values::is_secret;
