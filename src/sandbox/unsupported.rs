//! Stands in for Landlock on other systems.

use std::io;
use std::path::PathBuf;

use crate::process::Launch;

pub fn restrict(_launch: &mut Launch, _writable: &[PathBuf]) -> io::Result<()> {
    Err(io::Error::other("wade has no write boundary for this system"))
}
