//! Whether Gitea will merge a pull request, and having it do so.

use futures_util::future::try_join3;
use globset::Glob;
use http::{Method, StatusCode};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Gitea;
use super::pulls::Request;
use super::statuses::{self, Status};
use crate::error::{Cause, Error, Result};
use crate::forge::{Ci, Prospect, Pull, ReviewState, Size, Squash, Standing};
use crate::git::CommitId;
use crate::rest::{complaint, segment};
use crate::text::list;
use crate::web::Reply;

/// Actions has reported on a push by then, if it is going to.
const FIRST_STATUS: SignedDuration = SignedDuration::from_mins(2);

/// A branch with as much of its protection as a writer may see.
#[derive(Deserialize)]
struct Branch {
    commit: Tip,
    required_approvals: usize,
    enable_status_check: bool,
    /// Globs.
    status_check_contexts: Option<Vec<String>>,
    user_can_merge: bool,
}

#[derive(Deserialize)]
struct Tip {
    id: CommitId,
}

impl Branch {
    /// The checks that it requires, and the names of those among them that have not started.
    fn required(&self, statuses: &[Status]) -> (Ci, Vec<String>) {
        if !self.enable_status_check {
            return Default::default();
        }
        let mut patterns = self.status_check_contexts.clone().unwrap_or_default();
        if patterns.is_empty() {
            patterns.push("*".into());
        }
        let fits = |pattern: &String, status: &Status| {
            Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(&status.context))
        };
        let ci = statuses::ci(
            statuses.iter().filter(|status| patterns.iter().any(|it| fits(it, status))),
        );
        patterns.retain(|pattern| !statuses.iter().any(|status| fits(pattern, status)));
        (ci, patterns)
    }
}

fn prospect(request: &Request, base: &Branch, required: &Ci, needs_approval: bool) -> Prospect {
    if request.is_draft() {
        Prospect::Blocked("it is a draft".into())
    } else if let Some(failure) = Prospect::of_required_failure(required) {
        failure
    } else if needs_approval {
        Prospect::Blocked("it needs an approving review".into())
    } else if !required.running.is_empty() {
        Prospect::Waiting(format!("the required check {}", list(&required.running)))
    } else if !base.user_can_merge {
        Prospect::Blocked(format!(
            "the token's account may not merge into `{}`",
            request.base.label
        ))
    } else if !request.mergeable {
        // A conflict looks the same, and git has told of that before.
        Prospect::Waiting("Gitea to test the merge".into())
    } else {
        Prospect::Ready
    }
}

impl Gitea {
    pub(super) async fn read_standing(&self, number: u64) -> Result<Standing> {
        let request = self.request(number).await?;
        let head = request.head.commit();
        let path = self.path(format_args!("branches/{}", segment(&request.base.label)));
        let (settings, all, base) =
            try_join3(self.settings(), self.statuses_of(head), self.rest.find::<Branch>(&path))
                .await?;
        let mut ci = statuses::ci(&all);
        let mut prospects = Prospect::Held;
        let mut needs_approval = false;
        if let Some(base) = &base {
            let (mut required, unstarted) = base.required(&all);
            required.running.extend_from_slice(&unstarted);
            // A last job may never start once one before it has failed.
            if ci.failed.is_empty() && ci.stalled.is_empty() {
                ci.running.extend(unstarted);
            }
            ci.runs_on_base = ci.is_empty() && !self.statuses_of(base.commit.id).await?.is_empty();
            needs_approval = self.lacks_approvals(number, base).await?;
            prospects = prospect(&request, base, &required, needs_approval);
        }
        if !settings.allow_squash_merge {
            prospects = Prospect::Blocked("the repository does not allow squash merges".into());
        }
        let is_young = Timestamp::now().duration_since(request.updated_at) < FIRST_STATUS;
        let awaits_ci = if ci.is_empty() {
            ci.runs_on_base || (settings.has_actions && is_young)
        } else {
            !ci.has_only_passes()
        };
        self.statuses.borrow_mut().insert(number, (statuses::digest(&all), awaits_ci));
        let size = || {
            Some(Size {
                files: request.changed_files?,
                added: request.additions?,
                removed: request.deletions?,
            })
        };
        Ok(Standing {
            state: request.state(),
            head,
            base: base.map(|base| base.commit.id),
            uses_queue: false,
            is_queued: false,
            prospect: prospects,
            needs_approval,
            ci,
            updated_at: request.updated_at,
            size: size(),
        })
    }

    async fn lacks_approvals(&self, number: u64, base: &Branch) -> Result<bool> {
        if base.required_approvals == 0 {
            return Ok(false);
        }
        let reviews = self.reviews(number).await?;
        let approvals =
            reviews.iter().filter(|it| it.official && it.state() == Some(ReviewState::Approved));
        Ok(approvals.count() < base.required_approvals)
    }

    pub(super) async fn merge(&self, pull: &Pull, head: CommitId, message: &Squash) -> Result<()> {
        let number = pull.number;
        // wade deletes the branch itself, once it has moved what is stacked on it.
        let body = json!({
            "Do": "squash", "head_commit_id": head, "delete_branch_after_merge": false,
            "MergeTitleField": format!("{} (#{number})", message.subject), "MergeMessageField": message.body,
        });
        let is_checking = async |reply: &Reply| complaint(reply).contains("try again later");
        let path = self.pull_path(number, "/merge");
        let reply = self.rest.send_patiently(Method::POST, &path, &body, is_checking).await?;
        // Only its words tell one refusal from another.
        let said = complaint(&reply);
        let refused = format!("Gitea did not merge #{number}: {said}");
        match reply.status {
            StatusCode::METHOD_NOT_ALLOWED if said.contains("behind the base") => {
                Err(Error::failed(refused).cause(Cause::Behind))
            }
            StatusCode::CONFLICT if said.contains("push out of date") => {
                Err(Error::failed(refused).cause(Cause::BaseMoved))
            }
            StatusCode::METHOD_NOT_ALLOWED
                if !said.contains("already merged") && !said.contains("try again") =>
            {
                Err(Error::blocked(refused).hint(&pull.url))
            }
            _ => self.rest.accept::<Value>(reply).map(drop),
        }
    }
}
