//! The lines of the ratings log, and the scores that they add up to.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// It helped
    Up,
    /// It misled, or is not worth reading
    Down,
    /// It is no longer true
    Stale,
}

#[derive(Clone, Copy, Default)]
pub struct Score {
    pub up: i64,
    pub down: i64,
    pub stale: i64,
}

impl Score {
    pub fn net(self) -> i64 {
        self.up - self.down
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stale {
            0 => write!(f, "[+{}/-{}]", self.up, self.down),
            stale => write!(f, "[+{}/-{}/stale:{stale}]", self.up, self.down),
        }
    }
}

/// The score of each entry that has one, by id.
pub type Scores<'a> = HashMap<Cow<'a, str>, Score>;

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    id: Cow<'a, str>,
    #[serde(borrow, default)]
    event_id: Option<Borrowed<'a>>,
    dir: Option<Direction>,
    #[serde(default)]
    seed: bool,
    up: Option<u32>,
    down: Option<u32>,
    stale: Option<u32>,
}

/// serde borrows a `Cow` only where it is a field itself.
#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

/// Adds up a log. A union merge repeats lines, so each event and each seed counts once.
///
/// Lines of any other shape, such as those of later formats, count for nothing.
pub fn scores(log: &str) -> Scores<'_> {
    let (mut scores, mut events, mut seeded) = (Scores::new(), HashSet::new(), HashSet::new());
    for line in log.lines().filter_map(|line| serde_json::from_str::<Line>(line).ok()) {
        if line.seed {
            if seeded.insert(line.id.clone()) {
                let score = scores.entry(line.id).or_default();
                score.up += i64::from(line.up.unwrap_or(0));
                score.down += i64::from(line.down.unwrap_or(0));
                score.stale += i64::from(line.stale.unwrap_or(0));
            }
        } else if let Some(direction) = line.dir
            && line.event_id.is_none_or(|event| events.insert(event))
        {
            let score = scores.entry(line.id).or_default();
            match direction {
                Direction::Up => score.up += 1,
                Direction::Down => score.down += 1,
                Direction::Stale => score.stale += 1,
            }
        }
    }
    scores
}

pub fn vote(id: &str, direction: Direction) -> String {
    let event = format!("{:032x}", fastrand::u128(..));
    line([("dir", json!(direction)), ("event_id", json!(event)), ("id", json!(id)), ("ts", now())])
}

pub fn supersession(old: &str, new: &str) -> String {
    line([("id", json!(old)), ("superseded_by", json!(new)), ("ts", now())])
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Totals {
    up: u32,
    down: u32,
    stale: u32,
    superseded_by: Option<String>,
}

/// The legacy totals as lines. Every clone writes the same bytes, so that merges agree.
pub fn seeds(legacy: &str) -> Result<String, serde_saphyr::Error> {
    let totals: Option<BTreeMap<String, Option<Totals>>> = serde_saphyr::from_str(legacy)?;
    let seed = |(id, totals): (String, Option<Totals>)| {
        let totals = totals.unwrap_or_default();
        line([
            ("down", json!(totals.down)),
            ("event_id", json!(format!("legacy-seed:{id}"))),
            ("id", json!(id)),
            ("seed", json!(true)),
            ("stale", json!(totals.stale)),
            ("superseded_by", json!(totals.superseded_by)),
            ("up", json!(totals.up)),
        ]) + "\n"
    };
    Ok(totals.into_iter().flatten().map(seed).collect())
}

/// Sorted `fields`, spaced as wade-cli spaces them.
fn line<const N: usize>(fields: [(&str, Value); N]) -> String {
    format!("{{{}}}", fields.map(|(key, value)| format!("\"{key}\": {value}")).join(", "))
}

fn now() -> Value {
    json!(jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6f+00:00").to_string())
}
