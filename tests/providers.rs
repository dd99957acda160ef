//! What every provider has to do, and then what is particular to each.

mod cases;
mod clickup;
mod jira;
mod linear;
mod markdown;
mod tracker;

use crate::github::fake::Github;
use crate::support::World;

macro_rules! all_conform {
    ([$($case:ident),*], [$($on_the_web:ident),*]) => {
        conforms!(in_markdown, super::markdown::start, [$($case),*]);
        conforms!(in_github, crate::forges::github::start, [$($case,)* $($on_the_web),*]);
        conforms!(in_gitlab, crate::forges::gitlab::start, [$($case,)* $($on_the_web),*]);
        conforms!(in_gitea, crate::forges::gitea::start, [$($case,)* $($on_the_web),*]);
        conforms!(in_clickup, super::clickup::start, [$($case,)* $($on_the_web),*]);
        conforms!(in_linear, super::linear::start, [$($case,)* $($on_the_web),*]);
        conforms!(in_jira, super::jira::start, [$($case,)* $($on_the_web),*]);
    };
}

all_conform!(
    [
        a_task_lives_and_closes_with_its_text,
        a_list_is_whole_in_order_and_has_only_its_label,
        a_stack_is_marked_landed_and_closed,
        a_question_is_posted_once_and_a_member_s_answer_resumes_the_task,
        a_block_of_wade_s_is_found_again,
        a_task_that_does_not_exist_is_named
    ],
    [
        no_fault_makes_a_task_or_a_comment_twice,
        a_long_rate_limit_pauses_the_command,
        a_wrong_token_is_never_taken_for_an_empty_list
    ]
);

/// The ids that `wade task list` gives.
fn listed(world: &World, flags: &str) -> Vec<String> {
    let tasks = world.wade(&format!("task list --json {flags}")).exits(0).json();
    tasks.as_array().unwrap().iter().map(|it| it["number"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_oversized_issue_is_not_sent() {
    let world = World::new();
    let github = Github::serve(&world);
    world.write("../body.md", "x".repeat(70_000));
    world.wade("task create -t 'feat: big' --body-file ../body.md").exits(1).stderr_has("65536");
    assert!(!github.requests().concat().contains("mutation"));
}
