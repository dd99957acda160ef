//! The lines in which two texts differ, whatever any attribute or setting says of their files.

use std::ops::Range;

use git2::{DiffOptions, Patch};

use crate::error::Result;

pub struct Hunk {
    /// The lines of the old text that it covers, counting from one. An insertion covers none.
    pub old: Range<u32>,
    pub new_start: u32,
    /// Each line after a space, a `+` or a `-`.
    pub lines: Vec<u8>,
}

pub fn hunks(old: &[u8], new: &[u8], context: u32) -> Result<Vec<Hunk>> {
    let mut options = DiffOptions::new();
    options.force_text(true).context_lines(context).indent_heuristic(true);
    let patch = Patch::from_buffers(old, None, new, None, Some(&mut options))?;
    let mut hunks = Vec::new();
    for at in 0..patch.num_hunks() {
        let (hunk, count) = patch.hunk(at)?;
        let mut lines = Vec::new();
        for line in 0..count {
            let line = patch.line_in_hunk(at, line)?;
            // Other origins are the note of a missing line end.
            if matches!(line.origin(), ' ' | '+' | '-') {
                lines.push(line.origin() as u8);
            }
            lines.extend(line.content());
        }
        let start = hunk.old_start() + u32::from(hunk.old_lines() == 0);
        hunks.push(Hunk {
            old: start..start + hunk.old_lines(),
            new_start: hunk.new_start(),
            lines,
        });
    }
    Ok(hunks)
}
