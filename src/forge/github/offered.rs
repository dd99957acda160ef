//! Fields that an older Enterprise Server lacks, or that a token may not read.
//!
//! One such field fails a whole request, so wade asks again without it and remembers that.

use super::Github;
use super::refusal::Refusal;
use crate::error::{Error, Result};

/// The fields that need a permission of their own, and that no decision depends on.
const GUARDED: [&str; 3] = ["projectItems", "mentionedBy", "closedByPullRequestsReferences"];

fn words(selection: &str) -> impl Iterator<Item = &str> {
    selection.split(|c: char| !c.is_ascii_alphanumeric())
}

fn name(selection: &str) -> &str {
    words(selection).next().unwrap_or_default()
}

/// Those of `asked` that `error` is about.
fn refused(asked: &[&'static str], error: &Error) -> Vec<&'static str> {
    let names = || asked.iter().map(|selection| name(selection));
    match error.source_as() {
        Some(Refusal::OutOfScope) => {
            Vec::from_iter(GUARDED.into_iter().find(|field| names().any(|it| it == *field)))
        }
        Some(Refusal::UnknownFields(unknown)) => {
            let has_unknown = |selection: &&&str| {
                unknown.iter().any(|it| words(selection).any(|word| word == it))
            };
            asked.iter().filter(has_unknown).map(|selection| name(selection)).collect()
        }
        _ => Vec::new(),
    }
}

impl Github {
    /// Calls `read` with those of the `optional` selections that this GitHub offers.
    pub(super) async fn with_offered<T>(
        &self,
        optional: &[&'static str],
        read: impl AsyncFn(&str) -> Result<T>,
    ) -> Result<T> {
        loop {
            let mut asked = optional.to_vec();
            asked.retain(|selection| !self.lacking.borrow().contains(name(selection)));
            let result = read(&asked.join(" ")).await;
            let refused = result.as_ref().err().map_or(Vec::new(), |error| refused(&asked, error));
            if refused.is_empty() {
                return result;
            }
            self.lacking.borrow_mut().extend(refused);
        }
    }
}
