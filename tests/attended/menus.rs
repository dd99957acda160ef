//! What a person at a terminal is asked, and where each answer leads.

use serde_json::json;

use super::terminal::Terminal;
use super::*;
use crate::github::fake::{comment, each, push};

const ONE_BOT: &str = "[bot_review]\nbots = [{ name = 'codex', trigger = '@codex review' }]";
const LAUNCH: &str = "Ready to launch";

#[test]
fn from_the_bare_menu_through_a_plan_to_a_merge() {
    let (world, github) = on_github("[bot_review]\nbots = []");
    world.write("../ctl/plan.md", PLAN);
    world.script("plan", &[r#"cp "$CTL/plan.md" .wade/plans/PLAN.md"#]);
    world.script("implement", &[FINISH]);
    let mut terminal = Terminal::start(&world, "");
    terminal.answer("What do you want to do?", "Plan").answer(LAUNCH, "");
    terminal.answer("Implement task 45 now?", "").answer(LAUNCH, "");
    terminal.answer("Task 45 has passed the gate", "Merge").exits(0);
    assert_eq!([45, 46].map(|number| field(&github, number, "state")), ["CLOSED", "MERGED"]);
    world.wade("worktree list").exits(0).stderr_has("no task worktrees");

    let mut terminal = Terminal::start(&world, "45");
    terminal.sees("Task 45 is finished");
    terminal.exits(0);
}

#[test]
fn the_profile_can_be_changed_unless_all_of_it_is_given() {
    let world = world("");
    install_claude(&world, "");
    let mut terminal = Terminal::start(&world, "42");
    terminal.answer("How do you want to go on?", "");
    terminal.answer(LAUNCH, "the tool").answer("Tool", "claude");
    terminal.answer(LAUNCH, "the model").answer("Model", "opus");
    terminal.answer(LAUNCH, "the effort").answer("Effort", "max");
    terminal.answer(LAUNCH, "the permission").answer("Permission mode", "auto");
    terminal.answer(LAUNCH, "").exits(0);
    holds(&last_claude(&world), &["--model opus --effort max --permission-mode=auto"]);

    let all = "42 --ai scripted --ai claude --model haiku --effort low --permission-mode default";
    Terminal::start(&world, all).answer("Which tool?", "claude").exits(0);
    holds(&last_claude(&world), &["--model haiku"]);

    let mut terminal = Terminal::start(&world, "43");
    terminal.sees("How do you want to go on?");
    terminal.press("\x1b");
    terminal.exits(1);
}

#[test]
fn a_task_without_a_plan_can_be_planned_first() {
    let world = world("");
    world.write("../ctl/plan.md", PLAN);
    world.script("plan", &[r#"cp "$CTL/plan.md" .wade/plans/PLAN.md"#]);
    world.script("implement", &[r#"cp PLAN.md "$CTL/seen""#]);
    let mut terminal = Terminal::start(&world, "task list");
    terminal.answer("Start a task?", "login").answer("How do you want to go on?", "Plan it first");
    terminal.answer(LAUNCH, "").answer(LAUNCH, "").exits(0);
    holds(&world.read(world.ctl.join("seen")), &["Work on 42.", "Index them."]);
}

#[test]
fn a_draft_offers_its_conversation_and_its_page_and_no_merge() {
    let (world, _github) = on_github("");
    install_claude(&world, "");
    for opener in ["xdg-open", "open"] {
        world.write(world.bin.join(opener), "#!/bin/sh\necho \"$1\" > \"$CTL/page\"\n");
    }
    world.wade("42 --ai claude").exits(0);
    let mut terminal = Terminal::start(&world, "42");
    terminal.answer("Task 42 is a draft", "browser");
    assert!(world.signalled("page").ends_with("/45"));
    assert!(!terminal.sees("Exit").contains("Merge"));
    terminal.press("\r");
    terminal.answer(LAUNCH, "").exits(0);
    holds(&last_claude(&world), &["--resume"]);
}

#[test]
fn bots_are_asked_once_and_their_comments_start_a_session() {
    let (world, github) = on_github(ONE_BOT);
    world.script("implement", &[FINISH]);
    world.script("address", &["true"]);
    let mut terminal = Terminal::start(&world, "42");
    terminal.answer("How do you want to go on?", "").answer(LAUNCH, "");
    terminal.answer("Task 42 has passed the gate", "bots").sees("Waiting for reviews");
    terminal.press("\x03");
    terminal.exits(130);

    let mut terminal = Terminal::start(&world, "r 42");
    terminal.answer("What next?", "bots").sees("codex: skipped (asked already)");
    let bot = "chatgpt-codex-connector[bot]";
    let mut review = comment(bot, "");
    review["state"] = json!("COMMENTED");
    review["commit"] = json!({"oid": field(&github, PULL, "headRefOid")});
    github.with(|it| {
        it.add_thread(PULL, "T1", bot, "Rename it.");
        push(&mut it.item(PULL)["reviews"], review);
    });
    terminal.answer(LAUNCH, "").answer("Task 42 has passed the gate", "Exit").exits(0);
    holds(&world.prompt("42.address.0"), &["PR #45", "1 unresolved thread"]);
    assert_eq!(github.with(|it| each(&it.item(PULL)["comments"], "body")).len(), 1);
}

#[test]
fn merging_keeps_a_waiver_an_open_task_and_loose_work() {
    let (world, github) = on_github("");
    let tree = Tree::with_work(&world);
    tree.session("done --skip-review --no-close").exits(0);
    tree.sh("echo idea > notes.txt");
    Terminal::start(&world, "42").answer("Task 42 is ready", "Merge").exits(0);
    assert_eq!([42, PULL].map(|number| field(&github, number, "state")), ["OPEN", "MERGED"]);
    assert_eq!((world.calls(), tree.sh("cat notes.txt")), ("".into(), "idea".into()));
}

#[test]
fn without_a_forge_a_task_that_passed_is_merged_into_the_remote() {
    let world = world("");
    let tree = Tree::with_work(&world);
    tree.session("done --skip-review").exits(0);
    tree.session("sync").exits(0);
    Terminal::start(&world, "42").answer("Task 42 is ready", "Merge").exits(0);
    assert_eq!(world.sh_in(&world.origin, "git show main:login.txt"), "more");
}

#[test]
fn a_requested_review_withholds_the_merge_and_an_approval_ends_the_wait() {
    let (world, github) = on_github("[bot_review]\nbots = []");
    world.implement("42").exits(0);
    github.with(|it| it.item(PULL)["reviewRequests"] = json!({"totalCount": 1}));
    let mut terminal = Terminal::start(&world, "r 42");
    assert!(!terminal.sees("Exit").contains("Merge"));
    terminal.press("\r");
    terminal.sees("Waiting for reviews");

    let mut review = comment("colleague", "");
    review["state"] = json!("APPROVED");
    review["commit"] = json!({"oid": field(&github, PULL, "headRefOid")});
    github.with(|it| {
        it.item(PULL)["reviewRequests"] = json!({"totalCount": 0});
        push(&mut it.item(PULL)["reviews"], review);
    });
    terminal.answer("What next?", "Merge").exits(0);
    assert_eq!(field(&github, PULL, "state"), "MERGED");
}

#[test]
fn init_writes_the_answers_and_deinit_asks_first() {
    let world = world("");
    world.sh("rm wade.toml");
    let mut terminal = Terminal::start(&world, "init");
    terminal.answer("Where do tasks live?", "github").answer("Main branch", "");
    terminal.answer("Command to test", "make check");
    terminal.answer("Command to prepare", "").answer("Let agents keep", "y");
    terminal.answer("Which review bots", " ").answer("Write this wade.toml?", "");
    terminal.answer("Run the checks now", "n").answer("Add `wade cd`", "").exits(0);
    holds(&world.read("wade.toml"), &["github", "make check", "@coderabbitai review"]);
    assert!(world.repo.join("KNOWLEDGE.md").exists() && !world.home.join(".bashrc").exists());
    world.wade("check-config").exits(0);
    world.wade("deinit").exits(1);
    assert!(world.repo.join("wade.toml").exists());
}

#[test]
fn init_asks_everything_again_and_keeps_no_answer_that_was_changed() {
    let world = world("");
    world.sh("rm wade.toml");
    let mut terminal = Terminal::start(&world, "init");
    for (command, bots, choice) in [("make first", " ", "Change"), ("make second", "", "Write")] {
        terminal.answer("Where do tasks live?", "github").answer("Main branch", "");
        terminal.answer("Command to test", command).answer("Command to prepare", "");
        terminal.answer("Let agents keep", "n").answer("Which review bots", bots);
        terminal.answer("Write this wade.toml?", choice);
    }
    terminal.answer("Run the checks now", "n").answer("Add `wade cd`", "").exits(0);
    let config = world.read("wade.toml");
    assert!(config.contains("make second"), "{config}");
    assert!(!config.contains("make first") && !config.contains("coderabbit"), "{config}");
}

#[test]
fn the_task_and_worktree_menus_create_close_and_remove() {
    let world = world("");
    let mut terminal = Terminal::start(&world, "task");
    terminal.answer("Tasks", "Create").answer("Title", "feat: typed").answer("Description", "Why.");
    terminal.exits(0);
    Terminal::start(&world, "task")
        .answer("Tasks", "Close")
        .answer("Which task?", "typed")
        .exits(0);
    world.wade("task list -s closed").exits(0).stdout_has("feat: typed");

    let tree = Tree::enter(&world, "42");
    for (answer, code) in [("", 1), ("y", 0)] {
        assert!(tree.root.exists());
        let mut terminal = Terminal::start(&world, "worktree");
        terminal.answer("Worktrees", "Remove").answer("Remove which worktree?", "");
        terminal.answer("Remove feat-42", answer).exits(code);
    }
    assert!(!tree.root.exists());
}
