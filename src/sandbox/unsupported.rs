//! Stands in for Landlock on other systems.

use std::io;
use std::path::PathBuf;

use super::reads::Rule;
use crate::process::Launch;

pub fn limit_writes(_launch: &mut Launch, _writable: &[PathBuf]) -> io::Result<()> {
    Err(io::Error::other("wade has no boundary for this system"))
}

pub fn limit_reads(launch: &mut Launch, _rules: Vec<(PathBuf, Rule)>) -> io::Result<()> {
    limit_writes(launch, &[])
}
