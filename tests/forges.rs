//! What every forge has to do. Each case runs against GitHub's fake, GitLab's fake and, where
//! `gitea` is on PATH, the real Gitea.

mod cases;
pub mod gitea;
pub mod github;
pub mod gitlab;
pub mod host;
mod rest;

macro_rules! all_conform {
    ($cases:tt) => {
        conforms!(on_github, super::github::start, $cases);
        conforms!(on_gitlab, super::gitlab::start, $cases);
        conforms!(on_gitea, super::gitea::start, $cases);
    };
}

all_conform!([
    a_stack_lands_and_closes_its_issues,
    a_task_takes_few_requests_and_a_rerun_writes_nothing,
    no_fault_opens_two_pull_requests_or_merges_twice,
    threads_are_answered_once_and_only_those_of_writers,
    a_draft_with_the_plan_is_adopted_and_made_ready,
    a_failed_check_holds_the_merge,
    an_agent_s_words_do_nothing,
    ship_asks_mends_ci_and_lands_only_what_was_approved,
    an_idle_watch_asks_little_and_notices_an_approval,
    a_token_that_is_missing_or_wrong_is_named_before_any_agent
]);
