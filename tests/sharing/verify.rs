//! `wade verify`.

use super::*;

/// The branch as `actions/checkout` leaves it: one commit, detached, and no other ref.
fn checkout(world: &World) -> Machine<'_> {
    let machine = Machine::new(world, 9);
    machine.sh(&format!(
        "url=$(git remote get-url origin); rm -rf .git ./*; git init -q; git remote add origin \"$url\"
         git fetch -q --depth 1 origin refs/heads/{BRANCH} --refmap=; git checkout -q --detach FETCH_HEAD"
    ));
    machine
}

fn gated() -> World {
    let world = sharing("test ! -e \"$CTL/broken\"", "");
    world.implement("42").exits(0);
    world
}

#[test]
fn it_holds_for_exactly_the_gated_commit() {
    let world = gated();
    let passed =
        checkout(&world).wade("verify").exits(0).stdout_has("check:test").stdout_has("review");
    assert_eq!(passed.out.matches(&public(1)).count(), 3);
    world.teammate("main", "echo more >> docs/guide.txt");
    checkout(&world).wade("verify --base origin/main").exits(0);

    world.teammate(BRANCH, "echo late > late.txt");
    let late = checkout(&world);
    late.wade("verify").exits(1).stderr_has("no gate receipt for it has been shared");
    world.set_env("GITHUB_REF", "refs/pull/7/merge");
    world.set_env("GITHUB_SHA", &late.sh("git rev-parse HEAD"));
    late.wade("verify").exits(1).stderr_has("GitHub's test merge");
}

#[test]
fn the_config_on_the_branch_is_never_read() {
    let world = sharing("true", "");
    world.script("implement", &["echo '[[[' > wade.toml; work"]);
    world.implement("42").exits(0);
    checkout(&world).wade("verify").exits(0);
}

#[test]
fn a_branch_cannot_vouch_for_itself() {
    let world = sharing("true", "");
    let edit = format!("sed 's/{}/{}/' wade.toml > new; mv new wade.toml", public(8), public(9));
    world.script("implement", &[&edit]);
    let stranger = Machine::new(&world, 9);
    stranger.wade("run implement 42").exits(0);
    let why = format!("signed by {}, which `main` does not trust", public(9));
    checkout(&world).wade("verify").exits(1).stderr_has(&why);
    stranger.wade(&format!("verify {BRANCH}")).exits(1).stderr_has(&why);
}

#[test]
fn the_policy_and_the_keys_are_those_of_the_base_now() {
    let world = gated();
    let ci = checkout(&world);
    ci.wade("verify").exits(0);
    world.teammate("main", "printf '[checks.lint]\\nrun = \"true\"\\n' >> wade.toml");
    ci.wade("verify").exits(1).stderr_has("differs from `main`'s in").stderr_has("checks.lint");
    let revoke =
        format!("git show HEAD~1:wade.toml | sed 's/{}/{}/' > wade.toml", public(1), public(2));
    world.teammate("main", &revoke);
    ci.wade("verify").exits(1).stderr_has("does not trust");
    world.teammate("main", "rm wade.toml");
    ci.wade("verify").exits(1).stderr_has("`main` has no wade.toml");
}

#[test]
fn a_pass_that_was_withdrawn_does_not_verify() {
    let world = gated();
    world.write("../ctl/broken", "");
    let other = Machine::cloned(&world, 2, &format!("-b {BRANCH}"));
    other.wade("run check --redo check").exits(1);
    checkout(&world).wade("verify").exits(1).stderr_has("`check:test` has failed since");
    world.wade("run review 42").exits(1);
    checkout(&world).wade("verify").exits(1).stderr_has("withdrew its receipt");
}

#[test]
fn another_reviewer_than_the_configured_one_does_not_verify() {
    let lenient = "[tools.lenient]\ncommand = ['echo', '{\"verdict\": \"approve\"}']";
    for named in ["[ai.review_implementation]\ntool = 'scripted'", "# as the default tool"] {
        let world = sharing("true", &format!("{named}\n{lenient}"));
        world.implement("42").exits(0);
        world.wade("run review 42 --ai lenient").exits(0);
        checkout(&world).wade("verify").exits(1).stderr_has("not the configured one");
    }
}

#[test]
fn it_says_what_it_cannot_find_or_read() {
    let world = gated();
    let ci = checkout(&world);
    ci.wade("verify nothing").exits(1).stderr_has("`nothing` is not a commit");
    ci.wade("verify --base nothing").exits(1).stderr_has("there is no base `nothing`");
    super::hostile::tamper(&world, "receipts", "echo junk > $file");
    ci.wade("verify").exits(1).stderr_has("the receipt is damaged").stderr_has("wade cache push");
    world.wade("cache push").exits(0);
    ci.wade("verify").exits(0);

    world.sh("mv ../origin.git ../away.git");
    ci.wade("verify").exits(1).stderr_has("policy could not be fetched");
    let base = ci.sh("git rev-parse origin/main");
    ci.wade(&format!("verify --base {base}")).exits(0).stderr_has("could not be pulled");
}

#[test]
fn a_config_in_a_subdirectory_is_found_by_the_path_that_was_typed() {
    let world = sharing("true", "");
    world.sh("mkdir -p app/deep; touch app/deep/file; git mv wade.toml app");
    world.publish();
    let app = world.repo.join("app");
    let run = world.wade_in(&app, "run implement 42 --json").exits(0);
    let verify = format!("verify {}", run.task("42", "head"));
    for directory in [app.clone(), app.join("deep"), run.task("42", "worktree").into()] {
        world.wade_in(directory, &verify).exits(0);
    }
    world.wade(&verify).exits(1).stderr_has("has no wade.toml");
    world.sh(&format!("ln -s app link; cd link; ! wade {verify}"));
}
