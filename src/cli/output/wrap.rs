//! Breaking lines between words, where a terminal would break them anywhere.

use console::{Term, measure_text_width};

/// `text` after `start`, with its further lines below its first. A longer word keeps its own line.
pub fn beside(start: &str, text: &str, width: usize) -> String {
    lines(start, text, &" ".repeat(measure_text_width(start)), width, "")
}

/// Each line of `text`, if it goes to a terminal.
pub fn fitted(text: &str, stream: &Term) -> String {
    let Some((_, width)) = stream.size_checked() else { return text.to_owned() };
    crate::text::join(text.split('\n').map(|line| fitted_line(line, width.into())), "\n")
}

/// Quoted output keeps its bar, and a command stays one that can be pasted.
fn fitted_line(line: &str, width: usize) -> String {
    let plain = console::strip_ansi_codes(line);
    let rest = plain.trim_start();
    let indent = &plain[..plain.len() - rest.len()];
    if rest.starts_with('|') {
        lines("", line, &format!("{indent}|   "), width, "")
    } else if !rest.starts_with("next: ") {
        lines("", line, &format!("{indent}  "), width, "")
    } else if rest.contains(['\'', '"']) {
        line.to_owned()
    } else {
        lines("", line, &format!("{indent}  "), width, " \\")
    }
}

/// Each line but the first starts with `margin`, and each but the last has `ending`.
fn lines(start: &str, text: &str, margin: &str, width: usize, ending: &str) -> String {
    let (mut all, mut column) = (start.to_owned(), measure_text_width(start));
    for (at, word) in text.split(' ').enumerate() {
        let length = measure_text_width(word);
        if at > 0 && column > margin.len() && column + 1 + length + ending.len() > width {
            all += &format!("{ending}\n{margin}");
            column = margin.len();
        } else if at > 0 {
            all.push(' ');
            column += 1;
        }
        all += word;
        column += length;
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_breaks_only_between_words() {
        assert_eq!(
            beside("a: ", "one two three-and-four é", 10),
            "a: one two\n   three-and-four\n   é"
        );
        assert_eq!(fitted_line("  next: wade run ship", 18), "  next: wade run \\\n    ship");
        assert_eq!(fitted_line("  | npm: not found", 14), "  | npm: not\n  |   found");
    }
}
