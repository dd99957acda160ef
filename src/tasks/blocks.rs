//! The blocks that wade manages in task and pull request bodies: `<!-- wade:NAME:start -->` to
//! `<!-- wade:NAME:end -->`, each on a line of its own.

use std::ops::Range;

use super::outline;

struct Block<'a> {
    name: &'a str,
    /// With both markers.
    whole: Range<usize>,
}

fn marker(line: &str) -> Option<(&str, &str)> {
    line.trim().strip_prefix("<!-- wade:")?.strip_suffix(" -->")?.rsplit_once(':')
}

fn blocks(text: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut open) = (Vec::new(), None);
    if !text.contains("<!-- wade:") {
        return blocks;
    }
    for line in outline::lines(text) {
        match (marker(line.text), open) {
            (Some((name, "start")), _) => open = Some((name, line.range.start)),
            (Some((name, "end")), Some((opened, start))) if name == opened => {
                blocks.push(Block { name, whole: start..line.range.end });
                open = None;
            }
            _ => {}
        }
    }
    blocks
}

/// `text` without the blocks that wade writes about a task. A plan is part of the task, and stays.
pub fn strip(text: &str) -> String {
    let (mut kept, mut from) = (Vec::new(), 0);
    for block in blocks(text).into_iter().filter(|block| block.name != "plan") {
        kept.push(&text[from..block.whole.start]);
        from = block.whole.end;
    }
    kept.push(&text[from..]);
    let parts: Vec<_> = kept
        .into_iter()
        .map(|part| part.trim_matches(['\r', '\n']))
        .filter(|part| !part.is_empty())
        .collect();
    parts.join("\n\n")
}
