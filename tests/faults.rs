//! Seeded faults at every step from a task to its merge. The same command must then finish the job.
//!
//! `WADE_FAULT_ROUNDS` sets how many faults each test injects, and `WADE_SEED` which.

mod leftovers;

use std::fs;
use std::process::Child;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use rustix::process::{Pid, Signal, getpgid, kill_process, kill_process_group};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::github::fake::Github;
use crate::server::{self, Server};
use crate::support::{HANG, Outcome, World, wait_until};

const COMMANDS: [&str; 2] = ["run implement 42 43", "run merge 42 43"];

#[derive(Clone, Copy, Debug)]
enum Fault {
    /// A signal to wade alone.
    Signal(Signal),
    /// wade and its child die at once, as in a power cut, so git leaves its locks.
    Crash,
    /// The child alone is killed, as when memory runs out.
    ChildKilled,
    /// wade is killed this many milliseconds after the point.
    Later(u64),
    /// The program fails: before its effect, in the middle, or with its reply lost.
    Fail,
    /// A second wade starts on the same tasks.
    Twin,
}

/// Two tasks whose agents, check, filter, ref updates and git commands all pass through `point`.
struct Scene {
    world: World,
    github: Option<Server<Github>>,
}

impl Scene {
    /// With a forge the tasks run side by side. Without one they are a stack.
    fn new(has_forge: bool) -> Self {
        let world = World::new();
        world.tasks(&[("42", "feat: one", "Work."), ("43", "feat: two", "Depends on #42")]);
        world.configure("touch report; point check", "");
        world.write(".gitattributes", "src/app.txt filter=point\n");
        world.publish();
        world.sh(
            "git config filter.point.smudge 'point smudge; cat'; echo unsaved >> docs/guide.txt",
        );
        let edit = r#"touch "edit-$who-$turn" && echo "edit-$who-$turn" >> "$CTL/edits""#;
        world.script("implement", &[&format!("{edit} && point agent")]);
        world.script("review", &[r#"point reviewer && echo '{"verdict": "approve"}'"#]);
        world.write("../bin/point", include_str!("faults/point.sh"));
        let hook = "#!/bin/sh\ncat > /dev/null; [ $1 != prepared ] || point ref update\n";
        world.write(".git/hooks/reference-transaction", hook);
        fs::rename(world.bin.join("git"), world.root.join("git")).unwrap();
        let git = format!("'{}/git' \"$@\"", world.root.display());
        let wrapper = format!(
            "#!/bin/sh\npoint before git \"$@\" || exit 128\n{git} || exit\npoint after git \"$@\" || exit 128\n"
        );
        world.write("../bin/git", wrapper);
        Self { github: has_forge.then(|| Github::serve(&world)), world }
    }

    /// The processes that run in this world.
    fn survivors(&self) -> usize {
        let (mut system, home) = (System::new(), format!("HOME={}", self.world.home.display()));
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let alive = system.processes().values().filter(|it| it.status() != ProcessStatus::Zombie);
        alive.filter(|it| it.environ().iter().any(|variable| *variable == *home)).count()
    }

    /// Runs both commands, with `fault` at the point numbered `chosen`.
    fn play(&self, chosen: usize, fault: Fault) {
        let (world, mut struck) = (&self.world, false);
        world.write("../ctl/chosen", chosen.to_string());
        for command in COMMANDS {
            let mut run = world.start(command);
            let is_reached = || !struck && world.ctl.join("reached").exists();
            wait_until("the point or the end", || {
                is_reached() || run.try_wait().unwrap().is_some()
            });
            if is_reached() {
                struck = true;
                self.strike(run, command, fault);
                run = world.start(command);
            }
            Outcome::from(run).exits(0);
        }
        fs::remove_file(world.ctl.join("chosen")).unwrap();
    }

    fn strike(&self, run: Child, command: &str, fault: Fault) {
        let (world, wade) = (&self.world, Pid::from_child(&run));
        let reached = world.signalled("reached");
        let (pid, place) = reached.split_once(' ').unwrap();
        println!("  at {place}");
        let go_on = |status: &str| world.write("../ctl/status", status);
        let group = || getpgid(Pid::from_raw(pid.parse().unwrap())).unwrap();
        let mut runs = vec![run];
        match fault {
            Fault::Signal(signal) => kill_process(wade, signal).unwrap(),
            Fault::ChildKilled => kill_process_group(group(), Signal::KILL).unwrap(),
            Fault::Crash => {
                kill_process(wade, Signal::STOP).unwrap();
                kill_process_group(group(), Signal::KILL).unwrap();
                kill_process(wade, Signal::KILL).unwrap();
            }
            Fault::Later(delay) => {
                go_on("0");
                sleep(Duration::from_millis(delay));
                kill_process(wade, Signal::KILL).unwrap();
            }
            Fault::Fail => go_on("1"),
            Fault::Twin => {
                runs.push(world.start(command));
                go_on("0");
            }
        }
        // A git query is left to end by itself. Anything else must be ended by wade.
        if place.contains(" git ") && !matches!(fault, Fault::Fail) {
            go_on("0");
        }
        for run in runs {
            let outcome = Outcome::from(run);
            println!("{}", outcome.err);
            assert!(matches!(outcome.code, None | Some(0 | 1 | 2 | 130)), "{outcome:?}");
        }
        wait_until("no process is left", || self.survivors() == 0);
    }

    /// Each task has landed once with every edit, and nothing else is changed or left behind.
    fn check(&self) {
        let world = &self.world;
        let landed = world.sh_in(&world.origin, "git ls-tree -r --name-only main");
        for edit in world.read("../ctl/edits").lines() {
            assert!(landed.lines().any(|path| path == edit), "{edit} is not in {landed}");
        }
        assert!(landed.contains("src/app.txt") && !landed.contains("report"), "{landed}");
        assert_eq!(world.sh_in(&world.origin, "git rev-list --count main"), "4");
        for task in ["42", "43"] {
            let launches = world.calls().matches(&format!("{task}.implement")).count();
            assert!((1..=2).contains(&launches), "{}", world.calls());
        }
        assert_eq!(
            world.sh("git worktree list | grep -vc /.clean-; git branch --format='%(refname)'"),
            "1\nrefs/heads/main"
        );
        assert_eq!(world.sh("tail -n 1 docs/guide.txt; git fsck --no-dangling"), "unsaved");
        match &self.github {
            Some(github) => assert_eq!(github.with(Github::pulls).len(), 2),
            None => assert_eq!(world.read("ISSUES.md").matches("state: closed").count(), 2),
        }
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn inject(has_forge: bool) {
    let seed = setting("WADE_SEED", 1);
    let (mut rng, calm) = (Rng::with_seed(seed + u64::from(has_forge)), Scene::new(has_forge));
    calm.play(1_000_000, Fault::Fail);
    let mut points = Vec::from_iter(1..=calm.world.read("../ctl/points").lines().count());
    calm.check();
    rng.shuffle(&mut points);
    let rounds = 0..setting("WADE_FAULT_ROUNDS", 7) as usize;
    for (round, &point) in rounds.zip(points.iter().cycle()) {
        let [kill, interrupt] = [Signal::KILL, Signal::INT].map(Fault::Signal);
        let later = Fault::Later(rng.u64(..60));
        let faults =
            [Fault::Crash, kill, Fault::Fail, later, interrupt, Fault::Twin, Fault::ChildKilled];
        let fault = faults[round % faults.len()];
        println!("seed {seed}, round {round}: {fault:?} at point {point} of {}", points.len());
        let scene = Scene::new(has_forge);
        scene.play(point, fault);
        scene.check();
    }
}

#[test]
fn a_stack_survives_any_fault() {
    inject(false);
}

#[test]
fn pull_requests_survive_any_fault() {
    inject(true);
}

#[test]
fn a_full_disk_loses_nothing() {
    // No file can grow past this many blocks, so a different write fails each time.
    for blocks in [0, 1, 2, 4] {
        let scene = Scene::new(false);
        scene.world.write("../bin/point", "#!/bin/sh\n");
        for command in COMMANDS {
            let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec wade {command}");
            let full =
                Outcome::from(scene.world.command("sh").args(["-c", &script]).output().unwrap());
            assert!(
                matches!(full.code, Some(0..=2)) && (blocks > 0 || full.code != Some(0)),
                "{full:?}"
            );
            scene.world.wade(command).exits(0);
        }
        scene.check();
    }
}

#[test]
fn a_kill_while_the_forge_hangs_doubles_nothing() {
    for request in ["createPullRequest", "mergePullRequest", "closeIssue"] {
        let scene = Scene::new(true);
        let github = scene.github.as_ref().unwrap();
        scene.world.write("../bin/point", "#!/bin/sh\n");
        github.fault(request, server::Fault::Hang);
        for command in COMMANDS {
            let mut run = scene.world.start(command);
            wait_until(request, || !github.has_faults_left() || run.try_wait().unwrap().is_some());
            run.kill().unwrap();
            run.wait().unwrap();
            wait_until("no process is left", || scene.survivors() == 0);
            scene.world.wade(command).exits(0);
        }
        scene.check();
    }
}

#[test]
fn a_remote_that_hangs_can_be_interrupted() {
    for service in ["uploadpack", "receivepack"] {
        let world = World::new();
        world.sh(&format!("git config remote.origin.{service} '{HANG} #'"));
        let run = world.start("run implement 42");
        world.signalled("child");
        kill_process(Pid::from_child(&run), Signal::INT).unwrap();
        Outcome::from(run).exits(130);
        world.sh(&format!("git config --unset remote.origin.{service}"));
        world.implement("42").exits(0);
        assert_eq!(world.calls(), "42.implement 42.review");
    }
}

#[test]
fn a_silent_submodule_cache_remote_or_commit_hook_is_given_up() {
    let submodule =
        "printf '[submodule \"lib\"]\\npath = lib\\nurl = ssh://host.test/lib\\n' > .gitmodules
        git add .gitmodules; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib
        git commit -qm lib; git push -q";
    let cache = "git remote add cache ssh://host.test/cache; echo '[cache]\nremote = \"cache\"' >> wade.toml";
    let hook =
        "printf '#!/bin/sh\\nsleep 600\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit";
    for (script, code) in [(submodule, 1), (cache, 0), (hook, 1)] {
        let world = World::new();
        world.set_env("WADE_GIT_TIMEOUT", "2");
        world.set_env("GIT_SSH_COMMAND", "sleep 600 #");
        world.sh(script);
        world.script("implement", &["touch loose"]);
        world.implement("42").exits(code).stderr_has("no sign of life for 2 s");
    }
}

#[test]
fn a_remote_that_stays_silent_is_given_up() {
    for service in ["uploadpack", "receivepack"] {
        let world = World::new();
        world.set_env("WADE_GIT_TIMEOUT", "2");
        world.sh(&format!("git config remote.origin.{service} '{HANG} #'"));
        world.implement("42").exits(1).stderr_has("no sign of life for 2 s");
        world.set_env("WADE_GIT_TIMEOUT", "");
        world.sh(&format!("git config --unset remote.origin.{service}"));
        world.implement("42").exits(0);
        assert_eq!(world.calls(), "42.implement 42.review");
    }
}

#[test]
fn the_fetch_of_a_missing_tree_is_given_up_too() {
    let world = World::new();
    world.sh("git -C ../origin.git config uploadpack.allowFilter true
        git clone -q --filter=tree:0 file://$PWD/../origin.git ../thin");
    world.teammate("main", "touch other");
    // The first fetch, that of the branches, is answered.
    let upload = format!("mkdir \"$CTL/fetched\" || {{ {HANG}; }}; git-upload-pack");
    world.sh_in(
        world.repo.with_file_name("thin"),
        &format!("git config remote.origin.uploadpack '{upload}'"),
    );
    world.set_env("WADE_GIT_TIMEOUT", "2");
    let run = world.wade_in(world.repo.with_file_name("thin"), "run implement 42");
    run.exits(1).stderr_has("`git cat-file`").stderr_has("no sign of life for 2 s");
}
