//! Encryption to a keyring's own key.

use std::io;

use chacha20poly1305::aead::Aead;
use chacha20poly1305::{KeyInit, XChaCha20Poly1305, XNonce};

use crate::Keyring;

const NONCE: usize = 24;

impl Keyring {
    /// `bytes` in a form that only a keyring with the same secret key can read, and none can alter.
    pub fn encrypt(&self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        let mut nonce = [0; NONCE];
        getrandom::fill(&mut nonce).map_err(|error| io::Error::other(error.to_string()))?;
        let encrypted = self.cipher().encrypt(&XNonce::from(nonce), bytes);
        Ok([&nonce[..], &encrypted.map_err(|error| io::Error::other(error.to_string()))?].concat())
    }

    /// What [`Keyring::encrypt`] was given, unless `bytes` are damaged or for another key.
    pub fn decrypt(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let (nonce, encrypted) = bytes.split_first_chunk::<NONCE>()?;
        self.cipher().decrypt(&XNonce::from(*nonce), encrypted).ok()
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&self.derive("wade-cache encryption 1").into())
    }
}
