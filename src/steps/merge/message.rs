//! The message of a squash. The agents' own messages stay out, since their keywords could close issues.

use crate::engine::Look;
use crate::error::Result;
use crate::forge::{Pull, Squash};
use crate::steps::shared::credit;
use crate::steps::values::Head;
use crate::tasks::{FINISHES, LEAVES_OPEN, naming};

pub fn of(look: &Look, head: &Head, pull: Option<&Pull>) -> Result<Squash> {
    let mut trailers = Vec::new();
    if !head.batch.services.provider.is_the_forge() {
        let name = if look.record().leaves_task_open { LEAVES_OPEN } else { FINISHES };
        trailers.push(format!("{name}: {}", head.id()));
    }
    let commits = head.own_commits()?;
    let merger = head.batch.branches.settings.get("user.email").unwrap_or_default();
    // A forge gives the squash to whoever opened the pull request, who need not be the one to merge it.
    let is_shared = commits.iter().any(|commit| !commit.email.eq_ignore_ascii_case(merger));
    trailers.extend(credit::co_authors(
        &commits,
        if pull.is_some() && is_shared { "" } else { merger },
    ));
    let subject = match pull {
        Some(pull) => naming::closing_nothing(&pull.title),
        None => head.subject()?,
    };
    Ok(Squash { subject, body: trailers.join("\n") })
}
