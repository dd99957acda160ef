//! Breaking lines between words, where a terminal would break them anywhere.

use console::{Term, measure_text_width};

/// `text` after `start`, with its further lines below its first. A longer word keeps its own line.
pub fn beside(start: &str, text: &str, width: usize) -> String {
    lines(start, text, measure_text_width(start), width, "")
}

/// Each line of `text`, if it goes to a terminal. Quoted output stays as it is, and a command stays
/// one that can be pasted.
pub fn fitted(text: &str, stream: &Term) -> String {
    let Some((_, width)) = stream.size_checked() else { return text.to_owned() };
    let line = |line: &str| {
        let plain = console::strip_ansi_codes(line);
        let (rest, width) = (plain.trim_start(), usize::from(width));
        let indent = plain.len() - rest.len();
        let is_command = rest.starts_with("next: ");
        if rest.starts_with('|') || (is_command && rest.contains(['\'', '"'])) {
            return line.to_owned();
        }
        lines("", line, indent + 2, width, if is_command { " \\" } else { "" })
    };
    Vec::from_iter(text.split('\n').map(line)).join("\n")
}

fn lines(start: &str, text: &str, indent: usize, width: usize, ending: &str) -> String {
    let (mut all, mut column) = (start.to_owned(), measure_text_width(start));
    for (at, word) in text.split(' ').enumerate() {
        let length = measure_text_width(word);
        if at > 0 && column > indent && column + 1 + length + ending.len() > width {
            all += &format!("{ending}\n{:indent$}", "");
            column = indent;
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
        assert_eq!(lines("", "  wade run ship 42", 4, 14, " \\"), "  wade run \\\n    ship 42");
    }
}
