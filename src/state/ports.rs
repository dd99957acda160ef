//! `WADE_PORT`: ten ports for each task.

use std::fs::{self, File};
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};

use wade_cache::Digest;

use super::{Record, State};
use crate::error::{Error, Result};
use crate::files;
use crate::tasks::TaskId;

/// Blocks of ten from here end below the range that systems use for outgoing connections.
const FIRST: u16 = 10_000;
const BLOCKS: u16 = 2_276;

impl State {
    pub fn free_ports(&self, id: &TaskId, port: Option<u16>) {
        let Some(claim) = port.map(|port| self.root.join("ports").join(port.to_string())) else {
            return;
        };
        if fs::read_to_string(&claim).is_ok_and(|owner| owner == id.as_str()) {
            fs::remove_file(claim).ok();
        }
    }

    /// The first of ten ports that are free now and that no other task has.
    ///
    /// A task keeps `current` unless another has had to take it over.
    pub fn claim_ports(&self, id: &TaskId, current: Option<u16>) -> Result<u16> {
        let directory = self.root.join("ports");
        let claim = |port: u16| directory.join(port.to_string());
        let owner = |port| fs::read_to_string(claim(port)).ok()?.parse::<TaskId>().ok();
        if let Some(port) = current.filter(|&port| owner(port).as_ref() == Some(id)) {
            return Ok(port);
        }
        files::make_dir(&directory)?;
        // Starting at a hash keeps the search short, and different repositories apart.
        let hash =
            Digest::of_parts([self.root.as_os_str().as_encoded_bytes(), id.as_str().as_bytes()]);
        let start =
            u16::from_str_radix(&format!("{hash:.4}"), 16).expect("a digest is hex") % BLOCKS;
        let blocks = || (0..BLOCKS).map(|step| FIRST + (start + step) % BLOCKS * 10);
        let is_free = |first: u16| {
            (first..first + 10).all(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        };
        let take = |port| {
            is_free(port)
                && File::create_new(claim(port)).and_then(|mut file| write!(file, "{id}")).is_ok()
        };
        let is_abandoned = |port| {
            let Some(owner) = owner(port) else { return true };
            Record::load(self, &owner)
                .is_ok_and(|record| record.is_none_or(|it| !it.worktree.exists()))
        };
        blocks()
            .find(|&port| !claim(port).exists() && take(port))
            .or_else(|| {
                blocks().find(|&port| {
                    is_abandoned(port) && fs::remove_file(claim(port)).is_ok() && take(port)
                })
            })
            .ok_or_else(|| {
                Error::failed("no ten free ports are left for `WADE_PORT`")
                    .hint("remove the worktrees of finished tasks")
            })
    }
}
