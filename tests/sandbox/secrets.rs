//! The files and variables that confined programs do not get. Every secret is a dummy.

use super::allow;
use super::namespace::isolated;
use crate::support::{APPROVE, World};

/// Writes files in the home, each holding its own name.
fn plant(world: &World, names: &[&str]) {
    names.iter().for_each(|name| world.write(world.home.join(name), format!("{name}\n")));
}

#[test]
fn credentials_are_hidden_from_agents_checks_and_reviewers_through_links_too() {
    isolated(|| {
        let world = World::new();
        let hidden = [".ssh/id", ".aws/credentials", ".codex/auth.json", ".mozilla/a/logins.json"];
        plant(&world, &hidden);
        plant(&world, &["dotfiles/netrc", ".tools/data"]);
        world.sh("wade cache key; ln -s .ssh ~/keys; ln -s dotfiles/netrc ~/.netrc");
        let read = format!(
            "(cd; ln .ssh/id $CTL/hard; cat {} keys/id .netrc dotfiles/netrc $CTL/hard \
             .local/share/wade/signing-key .tools/data) >> $CTL/read || true",
            hidden.join(" ")
        );
        world.configure(&read, "");
        world.script("implement", &[&format!("{read}; work")]);
        world.script("review", &[&format!("{read}; {APPROVE}")]);
        world.implement("42").exits(0);
        assert_eq!(world.read("../ctl/read"), ".tools/data\n".repeat(3));
    });
}

#[test]
fn a_refused_read_names_the_key_that_lifts_it() {
    isolated(|| {
        let world = World::new();
        plant(&world, &[".aws/config", ".aws/credentials"]);
        world.configure("cat ~/.aws/config && ! cat ~/.aws/credentials", "");
        let reason = world.implement("42").exits(1).task("42", "reason");
        assert!(reason.contains(".aws/config") && reason.contains("sandbox.readable"), "{reason}");
        allow(&world, "readable = ['~/.aws/config']");
        world.implement("42").exits(0);
        assert_eq!(world.calls(), "42.implement 42.review");
    });
}

#[test]
fn a_registry_s_address_is_visible_and_its_token_is_not() {
    isolated(|| {
        let world = World::new();
        world.write("../home/.npmrc", "registry=https://r.test/\n//r.test/:_authToken=dummy\n");
        world.set_env("PIP_INDEX_URL", "https://me:dummy@r.test/simple");
        let read =
            r#"(cat ~/.npmrc "$NPM_CONFIG_USERCONFIG"; echo $PIP_INDEX_URL) > $CTL/read; work"#;
        world.script("implement", &[read]);
        world.implement("42").exits(0);
        assert_eq!(
            world.read("../ctl/read"),
            "registry=https://r.test/\n\nhttps://r.test/simple\n"
        );
    });
}

#[test]
fn the_shared_copies_of_settings_hold_no_token_and_go_with_the_user_s() {
    isolated(|| {
        let world = World::new();
        let settings = world.home.join(".gradle/gradle.properties");
        world.write(&settings, "mirror=a\nrepoPassword=dummy\n");
        let seen = |config: &str| {
            world.configure("cat ~/.cache/wade/sandbox/gradle/* > $CTL/read || true", "");
            allow(&world, config);
            world.wade("run check --sandbox --redo check").exits(0);
            assert_eq!(world.sh("grep -rl dummy ~/.cache || true"), "");
            world.read("../ctl/read")
        };
        assert_eq!(
            seen("readable = ['~/.gradle/gradle.properties']"),
            "mirror=a\nrepoPassword=dummy\n"
        );
        assert_eq!(seen(""), "mirror=a\n");
        assert_eq!(world.read(&settings), "mirror=a\nrepoPassword=dummy\n");
        std::fs::remove_file(settings).unwrap();
        assert_eq!(seen(""), "");
    });
}

#[test]
fn secret_variables_reach_only_those_that_they_are_passed_to() {
    isolated(|| {
        let world = World::new();
        for name in ["A_TOKEN", "B_TOKEN", "C_TOKEN"] {
            world.set_env(name, &format!("dummy-{name}"));
        }
        world.set_env("COPY", "dummy-A_TOKEN");
        world.set_env("DATABASE", "postgres://me:dummy@db.test/app");
        world.set_env("PLAIN", "dummy");
        let list =
            "echo $(cat /proc/$PPID/environ; env | grep dummy | cut -d= -f1 | sort) >> $CTL/read";
        world.configure(list, "pass_env = ['C_TOKEN']");
        allow(&world, "pass_env = ['B_*']");
        world.script("implement", &[&format!("{list}; work")]);
        world.implement("42").exits(0);
        assert_eq!(world.read("../ctl/read"), "B_TOKEN PLAIN\nC_TOKEN\n");
    });
}

#[test]
fn a_check_that_misses_a_variable_names_it_and_costs_no_round() {
    isolated(|| {
        let world = World::new();
        world.set_env("SERVICE_TOKEN", "dummy");
        world.configure(": ${SERVICE_TOKEN:?is not set}", "");
        let reason = world.implement("42").exits(1).task("42", "reason");
        assert!(reason.contains("`SERVICE_TOKEN`") && reason.contains("checks.test.pass_env"));
        assert_eq!(world.calls(), "42.implement");
    });
}

#[test]
fn caches_can_be_written_and_nothing_that_the_user_s_own_builds_run() {
    isolated(|| {
        let world = World::new();
        let closed = [
            ".cargo/bin/cargo",
            ".cargo/config.toml",
            ".cargo/registry/src/r/a/lib.rs",
            ".cache/uv/a.py",
            ".npm/_npx/a",
            ".gradle/init.d/a.gradle",
            ".m2/settings.xml",
        ];
        plant(&world, &closed);
        let script = format!(
            "for path in {}; do echo planted > ~/$path; done
             echo planted > $CARGO_HOME/bin/cargo; echo planted > $CARGO_HOME/config.toml
             mkdir -p $CARGO_HOME/registry/a $UV_CACHE_DIR/a $npm_config_cache/a && work",
            closed.join(" ")
        );
        world.script("implement", &[&script]);
        world.implement("42").exits(0);
        assert_eq!(world.sh("grep -rl planted ~ || true"), "");
    });
}

#[test]
fn a_program_s_own_complaint_is_no_refusal() {
    isolated(|| {
        let world = World::new();
        world.configure("[ -e fixed ] || { echo \"$HOME/.apprc: Permission denied\"; false; }", "");
        world.script("fix", &["touch fixed"]);
        world.implement("42").exits(0);
        assert_eq!(world.calls(), "42.implement 42.fix 42.review");
    });
}

#[test]
fn a_sandbox_inside_the_sandbox_is_named_as_the_cause() {
    isolated(|| {
        let world = World::new();
        world.admit("unshare");
        world.configure("unshare --map-root-user true", "");
        assert!(world.implement("42").exits(1).task("42", "reason").contains("--no-sandbox"));
        assert_eq!(world.calls(), "42.implement");
    });
}

#[test]
fn safe_mode_hides_the_home_and_ignores_what_the_config_would_open() {
    isolated(|| {
        let world = World::new();
        plant(&world, &["other/.env", ".ssh/id"]);
        allow(&world, "readable = ['~/.ssh']");
        world.script("implement", &["cat ~/other/.env ~/.ssh/id > $CTL/read; work"]);
        world.implement(&format!("42 --safe --writable {}", world.ctl.display())).exits(0);
        assert_eq!(world.read("../ctl/read"), "");
    });
}

#[test]
fn a_login_in_a_remote_s_address_cannot_be_hidden_so_a_run_warns() {
    isolated(|| {
        let world = World::new();
        world.sh("git remote add mirror https://me:dummy@forge.test/a.git");
        let run = world.implement("42").exits(0).stderr_has("credential helper");
        assert!(!run.err.contains("dummy"));
    });
}
