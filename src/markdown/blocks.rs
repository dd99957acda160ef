//! The blocks that wade manages in task and pull request bodies: `<!-- wade:NAME:start -->` to
//! `<!-- wade:NAME:end -->`, each on a line of its own.

use std::ops::Range;

use super::outline;
use crate::error::{Error, Result};

struct Block<'a> {
    name: &'a str,
    /// With both markers.
    whole: Range<usize>,
    content: Range<usize>,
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
            (Some((name, "start")), _) => open = Some((name, line.range.start, line.range.end)),
            (Some((name, "end")), Some((opened, start, inside))) if name == opened => {
                blocks.push(Block {
                    name,
                    whole: start..line.range.end,
                    content: inside..line.range.start,
                });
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

/// The content of the block `name`.
pub fn get<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    blocks(text)
        .into_iter()
        .find(|block| block.name == name)
        .map(|block| text[block.content].trim())
}

/// `text` with this content in the block `name`. A new block goes before the first of `before`
/// that exists, or last.
///
/// Where markers are missing or doubled, there is no telling whose text is whose, so it fails.
pub fn set(text: &str, name: &str, content: &str, before: &[&str]) -> Result<String> {
    let all = blocks(text);
    let old = all.iter().find(|block| block.name == name);
    let markers = outline::lines(text)
        .filter(|line| marker(line.text).is_some_and(|(marked, _)| marked == name))
        .count();
    let new = format!("<!-- wade:{name}:start -->\n\n{content}\n\n<!-- wade:{name}:end -->");
    let changed = match (old, all.iter().find(|block| before.contains(&block.name))) {
        (Some(old), _)
            if text[old.content.clone()].trim().replace("\r\n", "\n")
                == content.replace("\r\n", "\n") =>
        {
            text.to_owned()
        }
        (Some(old), _) => format!("{}{new}\n{}", &text[..old.whole.start], &text[old.whole.end..]),
        (None, Some(next)) => {
            format!("{}{new}\n\n{}", &text[..next.whole.start], &text[next.whole.start..])
        }
        (None, None) => format!("{}\n\n{new}\n", outline::close_fence(text.trim_end()))
            .trim_start_matches('\n')
            .to_owned(),
    };
    if markers != 2 * usize::from(old.is_some()) || get(&changed, name).is_none() {
        return Err(Error::failed(format!(
            "the `wade:{name}` markers in its text do not form one pair, so wade cannot update it"
        ))
        .hint("restore the pair, or delete the block"));
    }
    Ok(changed)
}
