//! The part of a job's log that says why it failed.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::FailedJob;
use crate::text;

/// The most of a log's end that a forge need hand over.
pub const MAX_LOG: usize = 4 << 20;
/// Of a long step: its first lines, its earlier complaints and its end, in bytes.
const START: usize = 1 << 10;
const COMPLAINTS: usize = 6 << 10;
const END: usize = 12 << 10;
const MAX_LINE: usize = 1000;
const MAX_NOTES: usize = 30;

/// Actions starts each step with this, and GitLab the job's own script with the other.
const STEP_STARTS: [&str; 2] = ["##[group]Run ", "Executing \"step_script\""];
const ERROR: &str = "##[error]";

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

impl FailedJob {
    /// The job as an agent reads it.
    pub fn report(&self) -> String {
        let notes = self.notes.iter().take(MAX_NOTES).map(|note| text::start_of(note, 2000));
        let parts: Vec<_> =
            notes.chain([failing_part(&self.log)]).filter(|it| !it.is_empty()).collect();
        if parts.is_empty() {
            "It left no log that can be read.".into()
        } else {
            parts.join("\n\n")
        }
    }
}

/// The steps that failed, without colour, timestamps, or what the runner did before and after.
fn failing_part(log: &str) -> String {
    // GitLab's marks may follow output on its line, which their carriage return does not erase.
    static SECTION: LazyLock<Regex> = LazyLock::new(|| regex(r"section_(start|end):\d+:[^\r\n]*"));
    let log = SECTION.replace_all(log, "\n");
    let lines: Vec<String> = log.trim_start_matches('\u{feff}').lines().map(clean).collect();
    let is_error = |line: &String| line.starts_with(ERROR);
    let end = lines.iter().rposition(is_error).map_or(lines.len(), |last| last + 1);
    let first_error = lines.iter().position(is_error).unwrap_or(end);
    let starts_step = |line: &String| STEP_STARTS.iter().any(|start| line.starts_with(start));
    let start = lines[..first_error].iter().rposition(starts_step).unwrap_or(0);
    let shown = lines[start..end].iter().map(|line| {
        line.replace(ERROR, "Error: ").replace("##[group]", "").replace("##[endgroup]", "")
    });
    shorten(&text::join(shown.filter(|line| !line.trim().is_empty()), "\n"))
}

fn clean(line: &str) -> String {
    static STAMP: LazyLock<Regex> =
        LazyLock::new(|| regex(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ?(\d\d[OE][ +])?"));
    let line = console::strip_ansi_codes(line);
    let line = STAMP.replace(&line, "");
    // A terminal would show only what follows the last carriage return.
    let shown = line.trim_end().rsplit('\r').next().unwrap_or_default();
    text::start_of(shown, MAX_LINE).replace(|c: char| c.is_control() && c != '\t', "")
}

/// The first failure of a long test run is often far from its end.
fn shorten(part: &str) -> String {
    static COMPLAINT: LazyLock<Regex> =
        LazyLock::new(|| regex(r"\b(FAIL|FAILED|ERROR|[Ee]rror|\w+Error|panicked|not ok)\b|✗|✕"));
    if part.len() <= START + COMPLAINTS + END {
        return part.to_owned();
    }
    let (start, rest) = part.split_at(part.floor_char_boundary(START));
    let (middle, end) = rest.split_at(rest.len() - text::end_of(rest, END).len());
    let (mut complaints, mut wanted) = (String::new(), 0);
    for line in middle.lines() {
        if complaints.len() > COMPLAINTS {
            break;
        }
        if COMPLAINT.is_match(line) {
            // The lines after it tell what was expected.
            wanted = 5;
        }
        if wanted > 0 {
            complaints += &format!("{line}\n");
            wanted -= 1;
        }
    }
    format!("{start}\n[…]\n{complaints}[…]\n{end}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_actions(output: &str) -> String {
        let lines = format!(
            "##[group]Run actions/checkout@v4\nHEAD is now\n##[group]Run npm test\n\
             \x1b[36;1mnpm test\x1b[0m\n##[endgroup]\n{output}\n\
             ##[error]Process completed with exit code 1.\nPost job cleanup."
        );
        let stamped = lines.split('\n').map(|line| format!("2027-01-04T10:00:00.0000000Z {line}"));
        format!("\u{feff}{}", text::join(stamped, "\r\n"))
    }

    #[test]
    fn only_the_failed_step_is_left_as_a_terminal_would_show_it() {
        assert_eq!(
            failing_part(&of_actions("10%\r100%\n\x1b[31mno button\x1b[0m")),
            "Run npm test\nnpm test\n100%\nno button\nError: Process completed with exit code 1."
        );
        let gitlab = "Fetching\n\x1b[0Ksection_start:1:step_script\r\x1b[0KExecuting \"step_script\"\n\
                      2027-01-04T10:00:00.000000Z 01O no buttonsection_end:2:step_script\r\x1b[0K\n";
        assert_eq!(failing_part(gitlab), "Executing \"step_script\"\nno button");
    }

    #[test]
    fn a_long_step_keeps_its_first_failure_and_its_end() {
        let passing = "ok é\n".repeat(50_000);
        let part = failing_part(&of_actions(&format!(
            "{passing}FAIL login\n  wanted 1\n{passing}1 failed"
        )));
        assert!(part.len() < 20 << 10 && part.contains("FAIL login\n  wanted 1"));
        assert!(part.starts_with("Run npm test") && part.contains("1 failed"));
    }

    #[test]
    fn fuzzed_logs_keep_no_control_character() {
        crate::mutation::fuzz(&[&of_actions("a\rb")], |log| {
            assert!(!failing_part(log).contains(|c: char| c.is_control() && !"\n\t".contains(c)));
        });
    }
}
