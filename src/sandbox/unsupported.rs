//! Stands in for Landlock on other systems.

use std::io;
use std::path::PathBuf;

use tokio::process::Command;

pub fn restrict(_command: &mut Command, _writable: &[PathBuf]) -> io::Result<()> {
    Err(io::Error::other("wade has no write boundary for this system"))
}
