//! Whether GitLab will merge a merge request, and having it do so.

use futures_util::future::try_join3;
use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Gitlab;
use super::requests::Request;
use crate::error::{Cause, Error, Result};
use crate::forge::{Ci, Prospect, Pull, PullState, Squash, Standing};
use crate::git::CommitId;
use crate::rest::segment;
use crate::web::Reply;

/// What `detailed_merge_status` is while GitLab has yet to make up its mind.
const UNDECIDED: [&str; 4] = ["preparing", "unchecked", "checking", "approvals_syncing"];

#[derive(Deserialize)]
struct Branch {
    commit: Tip,
}

#[derive(Deserialize)]
struct Tip {
    id: CommitId,
}

/// GitLab names one obstacle at a time, and the pipeline last.
fn prospect(request: &Request, ci: &Ci, requires_ci: bool) -> Prospect {
    let blocked = |why: &str| Prospect::Blocked(why.into());
    if request.is_draft() {
        return blocked("it is a draft");
    }
    if requires_ci && let Some(failure) = Prospect::of_required_failure(ci) {
        return failure;
    }
    match &*request.detailed_merge_status {
        status if UNDECIDED.contains(&status) => {
            Prospect::Waiting("GitLab to test the merge".into())
        }
        "not_approved" => blocked("it needs an approval"),
        "requested_changes" => blocked("a reviewer has requested changes"),
        "discussions_not_resolved" => blocked("it has unresolved threads"),
        "ci_still_running" | "ci_must_pass" => Prospect::Waiting("the required pipeline".into()),
        "mergeable" if request.user.as_ref().is_some_and(|user| !user.can_merge) => {
            blocked(&format!("the token's account may not merge into `{}`", request.target_branch))
        }
        "mergeable" => Prospect::Ready,
        "conflict" | "need_rebase" => Prospect::Behind,
        "not_open" => Prospect::Held,
        other => blocked(&format!("GitLab holds it back for `{other}`")),
    }
}

impl Gitlab {
    pub(super) async fn read_standing(&self, number: u64) -> Result<Standing> {
        let request = self.request(number).await?;
        let base =
            self.path(format_args!("repository/branches/{}", segment(&request.target_branch)));
        let (project, mut ci, base) =
            try_join3(self.project(), self.ci(&request), self.rest.find::<Branch>(&base)).await?;
        let base = base.map(|branch| branch.commit.id);
        let requires_ci = project.only_allow_merge_if_pipeline_succeeds == Some(true);
        if ci.is_empty() && requires_ci && request.detailed_merge_status != "mergeable" {
            ci.running.push("pipeline".into());
        }
        if ci.is_empty()
            && let Some(base) = base
        {
            ci.runs_on_base = self.has_pipeline(base).await?;
        }
        Ok(Standing {
            state: request.state(),
            head: request.head(),
            base,
            uses_queue: false,
            is_queued: false,
            prospect: prospect(&request, &ci, requires_ci),
            needs_approval: matches!(
                &*request.detailed_merge_status,
                "not_approved" | "requested_changes"
            ),
            ci,
            updated_at: request.updated_at,
            size: None,
        })
    }

    pub(super) async fn merge(&self, pull: &Pull, head: CommitId, message: &Squash) -> Result<()> {
        let (number, subject) = (pull.number, &message.subject);
        let text = format!("{subject} (!{number})\n\n{}", message.body);
        // wade deletes the branch itself, once it has moved what is stacked on it.
        let body = json!({
            "sha": head, "squash": true, "squash_commit_message": text.trim_end(),
            "should_remove_source_branch": false,
        });
        let is_undecided = async |reply: &Reply| {
            let is_so = |now: Request| {
                let status = &*now.detailed_merge_status;
                now.state() == PullState::Open
                    && (status == "mergeable" || UNDECIDED.contains(&status))
            };
            reply.status == StatusCode::METHOD_NOT_ALLOWED
                && self.request(number).await.is_ok_and(is_so)
        };
        let path = self.request_path(number, "/merge");
        let reply = self.rest.send_patiently(Method::PUT, &path, &body, is_undecided).await?;
        let refused = |why: &str| format!("GitLab did not merge !{number}: {why}");
        match reply.status {
            StatusCode::UNAUTHORIZED => Err(Error::blocked(refused(&format!(
                "the token's account may not merge into `{}`",
                pull.base
            )))),
            StatusCode::CONFLICT => {
                Err(Error::failed(refused("someone pushed to it after the gate")))
            }
            // Neither says why.
            StatusCode::METHOD_NOT_ALLOWED | StatusCode::UNPROCESSABLE_ENTITY => {
                match &*self.request(number).await?.detailed_merge_status {
                    status @ ("conflict" | "need_rebase") => {
                        Err(Error::failed(refused(status)).cause(Cause::BaseMoved))
                    }
                    status if status == "mergeable" || UNDECIDED.contains(&status) => {
                        Err(Error::failed(refused("it tried and failed")).cause(Cause::Transient))
                    }
                    status => Err(Error::failed(refused(status))),
                }
            }
            _ => self.rest.accept::<Value>(reply).map(drop),
        }
    }
}
