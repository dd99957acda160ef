//! The project of one test, and the ways to drive it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use tempfile::TempDir;

use super::{Outcome, wait_until};

/// Tasks 42, 43 and 44 in `ISSUES.md`, a check named `test`, and the tool `scripted`.
///
/// Every command gets a cleared environment, this world's home, and a PATH with no AI tool on it.
pub struct World {
    _directory: TempDir,
    pub root: PathBuf,
    pub repo: PathBuf,
    pub origin: PathBuf,
    pub home: PathBuf,
    /// The first directory on PATH.
    pub bin: PathBuf,
    /// The one directory outside the worktrees that confined agents and checks may write: `$CTL`.
    pub ctl: PathBuf,
    env: RefCell<BTreeMap<String, String>>,
    started: RefCell<Vec<Pid>>,
}

/// A test that fails would otherwise leave its watch running for ever.
impl Drop for World {
    fn drop(&mut self) {
        let look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        for pid in self.started.take() {
            // The id of a child that has been waited for may be another process's by now.
            if std::thread::panicking() && matches!(waitid(WaitId::Pid(pid), look), Ok(None)) {
                kill_process(pid, Signal::KILL).ok();
            }
        }
    }
}

/// The system's programs that tests may use. Linking them one by one keeps any AI tool out.
#[rustfmt::skip]
const PROGRAMS: &[&str] = &[
    "git", "sh", "bash", "env", "cat", "grep", "sed", "sleep", "touch", "mkdir", "rmdir", "rm", "mv", "cp", "ln",
    "ls", "chmod", "mktemp", "date", "head", "tail", "sort", "wc", "tr", "tee", "cut", "yes", "true", "false",
    "test", "echo", "printf", "dirname", "basename", "uname", "setsid", "find", "diff", "cmp", "seq", "expr",
];

impl World {
    pub fn new() -> Self {
        let directory = TempDir::with_prefix("wade-test-").unwrap();
        let root = directory.path().canonicalize().unwrap();
        let [repo, origin, home, bin, ctl] =
            ["repo", "origin.git", "home", "bin", "ctl"].map(|name| root.join(name));
        for path in [&repo, &home, &bin, &ctl] {
            fs::create_dir(path).unwrap();
        }
        let wade = std::env::var_os("WADE_BIN").unwrap_or(env!("CARGO_BIN_EXE_wade").into());
        symlink(wade, bin.join("wade")).unwrap();
        for (name, program) in
            PROGRAMS.iter().filter_map(|name| Some((name, which::which(name).ok()?)))
        {
            symlink(program, bin.join(name)).unwrap();
        }
        let world = Self {
            _directory: directory,
            root,
            repo,
            origin,
            home,
            bin,
            ctl,
            env: RefCell::default(),
            started: RefCell::default(),
        };
        for (name, path) in [("PATH", &world.bin), ("HOME", &world.home), ("CTL", &world.ctl)] {
            world.set_env(name, path.to_str().unwrap());
        }
        // What wade leaves in the shared one would slow every later sandbox down.
        fs::create_dir(world.root.join("tmp")).unwrap();
        world.set_env("TMPDIR", world.root.join("tmp").to_str().unwrap());
        world.set_env("GIT_CONFIG_NOSYSTEM", "1");
        world.set_env("LANG", "C.UTF-8");
        world.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
        world.write("../ctl/calls", "");
        world.write("../agent.sh", include_str!("agent.sh"));
        world.write("src/app.txt", "one\ntwo\nthree\n");
        world.write("docs/guide.txt", "guide\n");
        world.tasks(&[
            ("42", "feat: add login", "Work on 42."),
            ("43", "feat: add logout", "Work on 43."),
            ("44", "fix: expire sessions", "Work on 44."),
        ]);
        world.configure("true", "");
        world.sh("git init -q --bare --template= -b main ../origin.git && git init -q --template= -b main
                  mkdir .git/hooks && git remote add origin \"$(dirname \"$PWD\")/origin.git\"");
        world.publish();
        world
    }

    /// A world whose published config ends with `extra`.
    pub fn with(extra: &str) -> Self {
        let world = Self::new();
        world.configure("true", extra);
        world.publish();
        world
    }

    // The project

    /// Sets a variable for every later command.
    pub fn set_env(&self, name: &str, value: &str) {
        self.env.borrow_mut().insert(name.into(), value.into());
    }

    /// Puts a program of the machine's on this world's PATH.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub fn admit(&self, program: &str) {
        let path = which::which(program).unwrap_or_else(|_| panic!("`{program}` is not on PATH"));
        symlink(path, self.bin.join(program)).unwrap();
    }

    /// Writes a file, from the root of the clone. One that starts with `#!` is executable.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let (path, content) = (self.repo.join(path), content.as_ref());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        if content.starts_with(b"#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.repo.join(path)).unwrap()
    }

    /// Writes `ISSUES.md` with these ids, titles and bodies.
    pub fn tasks(&self, tasks: &[(&str, &str, &str)]) {
        let section = |(id, title, body): &(&str, &str, &str)| {
            format!(
                "\n## #{id} {title}\n\n<!-- wade\nstate: open\nlabels: feature-plan\n-->\n\n{body}\n"
            )
        };
        self.write(
            "ISSUES.md",
            format!("# Wade Issues\n{}", tasks.iter().map(section).collect::<String>()),
        );
    }

    /// Writes `wade.toml`. `extra` continues the table of the check, and may open others.
    pub fn configure(&self, check: &str, extra: &str) {
        let (root, ctl) = (self.root.display(), self.ctl.display());
        let run = serde_json::json!(format!("CTL='{ctl}'; echo ran >> \"$CTL/checks\"; {check}"));
        let config = format!(
            "[ai]\ndefault_tool = 'scripted'\n\n[tools.scripted]\ncommand = ['sh', '{root}/agent.sh', '{ctl}']\n\n\
             [sandbox]\nwritable = ['{ctl}']\n\n[checks.test]\nrun = {run}\n{extra}\n"
        );
        self.write("wade.toml", config);
    }

    /// Commits everything in the clone and pushes it.
    #[track_caller]
    pub fn publish(&self) {
        self.sh("git add -A && git commit -qm 'chore: update' && git push -qu origin main");
    }

    /// Someone else runs `script` on `branch` in a clone of their own, and pushes the result.
    #[track_caller]
    pub fn teammate(&self, branch: &str, script: &str) {
        self.sh_in(&self.root, &format!("rm -rf mate && git clone -q -b '{branch}' origin.git mate && cd mate\n{script}\ngit add -A && git commit -qm 'feat: other work' && git push -q"));
    }

    /// A program that runs in this world, from the root of the clone.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.bin.join(program));
        command.env_clear().envs(&*self.env.borrow()).current_dir(&self.repo);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs a script that must succeed, and returns its trimmed stdout.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.sh_in(&self.repo, script)
    }

    #[track_caller]
    pub fn sh_in(&self, directory: impl AsRef<Path>, script: &str) -> String {
        let directory = self.inside(directory);
        let output =
            self.command("sh").args(["-ec", script]).current_dir(directory).output().unwrap();
        Outcome::from(output).exits(0).out.trim().to_owned()
    }

    /// A path that wade reported, refused if it would lead a test out of this world.
    #[track_caller]
    pub fn inside(&self, path: impl AsRef<Path>) -> PathBuf {
        assert!(path.as_ref().starts_with(&self.root), "{:?} is outside the world", path.as_ref());
        path.as_ref().to_owned()
    }

    /// The remote's branches, joined by spaces.
    pub fn remote_branches(&self) -> String {
        self.sh_in(&self.origin, "git for-each-ref --format='%(refname:short)' refs/heads")
            .replace('\n', " ")
    }

    /// The files that a branch of the remote adds or changes against `main`, joined by spaces.
    #[track_caller]
    pub fn pushed_files(&self, branch: &str) -> String {
        self.sh_in(&self.origin, &format!("git diff --name-only 'main...{branch}'"))
            .replace('\n', " ")
    }

    // The agent

    /// Shell for `role` or `task.role` to run, one turn for each call. The last one repeats.
    pub fn script(&self, who: &str, turns: &[&str]) {
        let directory = self.ctl.join(format!("script.{who}"));
        fs::remove_dir_all(&directory).ok();
        for (at, turn) in turns.iter().enumerate() {
            self.write(directory.join(at.to_string()), turn);
        }
        self.write(directory.join("last"), turns.last().unwrap());
    }

    /// Every call of the agent so far as `task.role`, joined by spaces.
    pub fn calls(&self) -> String {
        self.read(self.ctl.join("calls")).trim().replace('\n', " ")
    }

    /// The prompt of a call, such as `42.fix.0` for the first fix of task 42.
    #[track_caller]
    pub fn prompt(&self, call: &str) -> String {
        self.read(self.ctl.join(format!("prompt.{call}")))
    }

    pub fn checks_run(&self) -> usize {
        fs::read_to_string(self.ctl.join("checks")).map_or(0, |log| log.lines().count())
    }

    /// Waits for a script to write a line to `$CTL/name`, and returns it.
    #[track_caller]
    pub fn signalled(&self, name: &str) -> String {
        let path = self.ctl.join(name);
        wait_until(name, || fs::read_to_string(&path).is_ok_and(|line| line.ends_with('\n')));
        self.read(path).trim().to_owned()
    }

    // wade

    /// Starts wade with `args`, split as a shell would.
    pub fn start(&self, args: &str) -> Child {
        self.spawn(self.command("wade").args(shlex::split(args).unwrap()))
    }

    /// Starts a program that is killed if the test fails.
    pub fn spawn(&self, command: &mut Command) -> Child {
        let child = command.spawn().unwrap();
        self.started.borrow_mut().push(Pid::from_child(&child));
        child
    }

    pub fn wade(&self, args: &str) -> Outcome {
        self.wade_in(&self.repo, args)
    }

    #[track_caller]
    pub fn wade_in(&self, directory: impl AsRef<Path>, args: &str) -> Outcome {
        let mut command = self.command("wade");
        command
            .args(shlex::split(args).unwrap())
            .current_dir(self.inside(directory))
            .output()
            .unwrap()
            .into()
    }

    /// `wade run implement` with `args`, as JSON.
    pub fn implement(&self, args: &str) -> Outcome {
        self.wade(&format!("run implement {args} --json"))
    }
}
