//! Which entries a search shows.

use std::fmt::Write;

use super::Query;
use super::document::{self, Entry};
use super::notes::notes;
use super::ratings::{self, Score};

/// Entries with this many stale votes are hidden.
const STALE_VOTES: i64 = 2;
/// With fewer votes than this, a low score may be chance.
const ENOUGH_VOTES: i64 = 5;

pub struct Filter {
    pub search: Option<Query>,
    pub tags: Vec<String>,
    pub min_score: Option<i64>,
    /// Whether votes hide nothing.
    pub unfiltered: bool,
}

impl Filter {
    /// The matching entries of `text` as Markdown, each heading with its score from `log`.
    pub(super) fn apply(&self, text: &str, log: &str) -> String {
        let (entries, scores) = (document::entries(text), ratings::scores(log));
        let score = |entry: &Entry| entry.id.and_then(|id| scores.get(id)).copied();
        let floor = floor(entries.iter().filter_map(score));
        let mut found = self.matching_notes(text);
        for entry in &entries {
            let score = score(entry).unwrap_or_default();
            if self.hides(score, floor) || !self.selects(entry) {
                continue;
            }
            let written = match entry.id {
                Some(_) => write!(found, "## {} {score}\n\n", entry.heading),
                None => write!(found, "## {}\n\n", entry.heading),
            };
            written.expect("a string accepts any text");
            found.extend(entry.body.lines().flat_map(|line| [line, "\n"]));
            found += "\n---\n\n";
        }
        found.pop();
        found
    }

    /// The plain notes that match, under their headings. They have no tags and no votes.
    fn matching_notes(&self, text: &str) -> String {
        let (mut found, mut heading) = (String::new(), "");
        if self.hides(Score::default(), None) {
            return found;
        }
        for note in notes(text).into_iter().filter(|note| self.finds(note.heading, note.text)) {
            if note.heading != heading {
                heading = note.heading;
                found += &format!("{heading}\n\n");
            }
            found.extend(note.text.lines().flat_map(|line| [line, "\n"]));
            found.push('\n');
        }
        found
    }

    fn selects(&self, entry: &Entry) -> bool {
        let has_tag = |wanted: &String| entry.tags().any(|tag| tag.eq_ignore_ascii_case(wanted));
        self.tags.iter().any(has_tag) || self.finds(entry.heading, entry.body)
    }

    fn finds(&self, heading: &str, body: &str) -> bool {
        match &self.search {
            Some(query) => {
                query.matches(&format!("{heading}\n{body}").to_lowercase().replace('\u{a0}', " "))
            }
            None => self.tags.is_empty(),
        }
    }

    fn hides(&self, score: Score, floor: Option<f64>) -> bool {
        let is_low = match self.min_score {
            Some(least) => score.net() < least,
            None => is_settled(&score) && floor.is_some_and(|floor| (score.net() as f64) < floor),
        };
        !self.unfiltered && (is_low || score.stale >= STALE_VOTES)
    }
}

fn is_settled(score: &Score) -> bool {
    score.up + score.down >= ENOUGH_VOTES
}

/// The higher of the tenth percentile and two deviations below the mean, given three scores.
fn floor(scores: impl Iterator<Item = Score>) -> Option<f64> {
    let mut nets: Vec<f64> = scores.filter(is_settled).map(|score| score.net() as f64).collect();
    if nets.len() < 3 {
        return None;
    }
    nets.sort_by(f64::total_cmp);
    let count = nets.len() as f64;
    let mean = nets.iter().sum::<f64>() / count;
    let variance = nets.iter().map(|net| (net - mean).powi(2)).sum::<f64>() / (count - 1.0);
    let rank = (count - 1.0) / 10.0;
    let (below, above) = (nets[rank as usize], nets[rank as usize + 1]);
    Some((below + (above - below) * rank.fract()).max(mean - 2.0 * variance.sqrt()))
}
