//! A pass is true of the commit: clean checkouts, outputs, setup, policy, and whose failure it is.

mod blame;
mod outputs;
mod policy;
mod pool;
mod random;

use crate::support::World;

const NO_FIXES: &str = "[run]\nfix_rounds = 0";

/// A published world that ignores these paths.
fn world(check: &str, config: &str, ignored: &str) -> World {
    let world = World::new();
    world.write(".gitignore", ignored.replace(' ', "\n"));
    world.configure(check, config);
    world.publish();
    world
}

/// The same with a setup script, where `config` ends in the table of hooks.
fn with_setup(check: &str, config: &str, ignored: &str, script: &str) -> World {
    let hooks = if config.contains("[hooks]") { "" } else { "\n[hooks]" };
    let world =
        world(check, &format!("{config}{hooks}\npost_worktree_create = 'bin/setup'"), ignored);
    world.write("bin/setup", format!("#!/bin/sh -e\nCTL='{}'\n{script}\n", world.ctl.display()));
    world.publish();
    world
}

/// The lines that scripts have added to `$CTL/name`.
fn lines(world: &World, name: &str) -> Vec<String> {
    let text = std::fs::read_to_string(world.ctl.join(name)).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

#[test]
fn a_check_cannot_rest_on_what_the_commit_lacks() {
    for (agent, check) in [
        ("mkdir lib; touch lib/util", "ls lib/util"),
        ("mkdir empty", "test -d empty"),
        (
            "git update-index --skip-worktree src/app.txt; echo four >> src/app.txt",
            "grep four src/app.txt",
        ),
        ("echo secret > \"$(git rev-parse --git-dir)/x\"; touch local.env", "ls local.env"),
    ] {
        let world = world(check, NO_FIXES, "lib/ *.env");
        world.script("implement", &[&format!("{agent}; work")]);
        world.implement("42").exits(1);
        assert_eq!(world.remote_branches(), "main", "{agent}");
    }
}

#[test]
fn the_fixer_is_told_of_ignored_files() {
    let world = world("ls lib/util", "", "lib/");
    world.script("implement", &["mkdir lib; touch lib/util; work"]);
    world.script("fix", &["git add -f lib"]);
    world.implement("42").exits(0);
    assert!(world.prompt("42.fix.0").contains("the worktree's ignored files: lib"));
}

#[test]
fn nothing_that_one_check_leaves_reaches_the_next() {
    let mess = "git update-index --skip-worktree src/app.txt; cp src/app.txt kept; chmod 0 kept; \
                mkdir -p deep/er; git init -q deep/repo; chmod 500 deep; git config --worktree a.b c || true";
    let check =
        format!("test ! -e deep -a ! -e kept; test -z \"$(git ls-files -v | grep ^S)\"; {mess}");
    let world = world(&check, "[run]\nfix_rounds = 0\ncheck_jobs = 1", "deep/");
    world.implement("42 43 44").exits(0);
    assert_eq!(world.checks_run(), 3);
}

#[test]
fn a_check_reaches_no_other_checkout() {
    let check = "test -z \"${VIRTUAL_ENV-}\"; ! which-checkout; ! cat \"$(cat \"$CTL/main\")/src/app.txt\" || exit 1; \
                 test \"$CARGO_TARGET_DIR\" = \"$PWD/target\"";
    let world = world(
        &check.replace("! which-checkout", "if which-checkout; then exit 1; fi"),
        NO_FIXES,
        "",
    );
    let (repo, venv) = (world.repo.display(), world.root.join("venv"));
    world.write(world.ctl.join("main"), repo.to_string());
    world.write(venv.join("lib/python3/site-packages/app.pth"), format!("{repo}/src\n"));
    world.write(venv.join("bin/which-checkout"), "#!/bin/sh\n");
    world.set_env("VIRTUAL_ENV", venv.to_str().unwrap());
    world.set_env("PATH", &format!("{}/bin:{}", venv.display(), world.bin.display()));
    world.set_env("CARGO_TARGET_DIR", world.ctl.to_str().unwrap());
    world.implement("42").exits(0);
    world.implement("43 --no-sandbox").exits(0);
}

#[test]
fn run_stops_at_the_first_failure() {
    let world = World::new();
    for check in ["false\ntrue", "false | cat"] {
        world.configure(check, "");
        world.wade("run check").exits(1);
    }
}

#[test]
fn toolchains_settings_and_what_links_lead_to_are_inputs() {
    let world = world("true", "inputs = ['src']", ".env data/");
    world.sh(
        "echo {} > package.json; mkdir data; ln -s ../docs/guide.txt src/in; ln -s ../data src/out",
    );
    world.write("../bin/node", "#!/bin/sh\necho v20\n");
    world.publish();
    assert!(crate::checks::reruns(&world));
    for change in [
        "sed -i.old s/20/22/ ../bin/node",
        "echo A=1 > .env",
        "echo A=2 > .env",
        "echo more >> docs/guide.txt",
        "touch data/new",
        "echo '{ }' > package.json",
    ] {
        world.sh(change);
        assert!(crate::checks::reruns(&world) && !crate::checks::reruns(&world), "{change}");
    }
}

#[test]
fn a_pass_in_place_counts_elsewhere_only_from_a_bare_tree() {
    let world = world("true", "", "generated");
    let clean_runs = || world.wade("run check --clean --json").exits(0).statuses("check") == "ran";
    world.write("generated", "");
    world.wade("run check").exits(0);
    assert!(clean_runs());
    world.sh("echo 1 >> src/app.txt; git commit -qam one");
    assert!(clean_runs() && !crate::checks::reruns(&world), "a clean pass counts in place");
    world.sh("rm generated; echo 2 >> src/app.txt; git commit -qam two");
    assert!(crate::checks::reruns(&world) && !clean_runs());
    world.sh("echo 3 >> src/app.txt; git commit -qam three; git sparse-checkout set src");
    assert!(crate::checks::reruns(&world) && clean_runs());
}

#[test]
fn the_pre_push_hook_judges_the_pushed_commit_without_tokens() {
    let world = world("true", "", "");
    let hook = "#!/bin/sh\nread -r ref commit _\ntest \"$commit\" = \"$(git rev-parse HEAD)\" && \
                test -z \"$GH_TOKEN\" && ! grep -r BROKEN src\n";
    world.write(".git/hooks/pre-push", hook);
    world.write("src/app.txt", "BROKEN\n");
    world.set_env("GH_TOKEN", "dummy");
    world.script("43.implement", &["echo BROKEN >> src/app.txt"]);
    let run = world.implement("42 43").exits(1);
    assert!(run.task("43", "reason").contains("pre-push hook refused"));
    world.wade("run merge 42").exits(0);
    assert!(!world.remote_branches().contains("43"));
}

#[test]
fn a_reviewer_sees_only_the_commit() {
    let world = world("true", "", "notes");
    world.script("implement", &["touch notes; work"]);
    world.script(
        "review",
        &[&format!("test -e task-42.txt -a ! -e notes && {}", crate::support::APPROVE)],
    );
    world.implement("42").exits(0);
}
