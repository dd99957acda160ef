//! Results stored by the hash of everything that decides them, and signed by whoever proved them.
//!
//! - A [`Manifest`] lists the inputs of a step. Its [key](Manifest::key) finds the result, and its
//!   [diff](Manifest::diff) against an earlier one explains a miss.
//! - A [`Receipt`] is a manifest with the step's output. It counts only when a key in the reader's
//!   [`Keyring`] signed it.
//! - A [`Store`] keeps receipts and blobs, all of which may be lost: damage is a [`Miss`].
//! - [`Bundles`] keep sets of files, such as what a step built.
//! - A [`Journal`] keeps receipts of work that cannot be repeated: damage is an error.
//!
//! ```
//! use wade_cache::{Keyring, Manifest, Receipt, SecretKey, Store};
//!
//! let directory = tempfile::tempdir()?;
//! let (store, keyring) = (Store::new(directory.path()), Keyring::new(SecretKey::generate()?, []));
//!
//! let manifest = Manifest::new("double").with("input", "21");
//! assert!(store.get(manifest.key(), &keyring).is_err());
//! store.put(&Receipt::new(manifest.clone(), 42), &keyring)?;
//! assert_eq!(store.get(manifest.key(), &keyring)?.output, 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

pub mod atomic;
mod bundle;
mod cipher;
mod digest;
mod journal;
mod keyring;
mod manifest;
mod receipt;
mod store;
mod upkeep;

pub use bundle::{Bundle, Bundles};
pub use digest::Digest;
pub use journal::{Journal, JournalError};
pub use keyring::{BadKey, Keyring, PublicKey, SecretKey};
pub use manifest::{Change, Manifest};
pub use receipt::{Miss, Receipt};
pub use store::Store;
pub use upkeep::{Audit, Freed};

/// The version of the stored format. It is part of every key and heads every receipt.
pub const FORMAT: u32 = 1;
