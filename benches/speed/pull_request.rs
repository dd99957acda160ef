//! One task from its issue to a ready pull request, beside wade-cli.
//!
//! wade-cli drives `gh`, which needs far more of GitHub's API than the tests' fake has. So
//! `$GITHUB_STAND_IN` names a server command. It is given `--git-dir`, `--socket` and
//! `--latency-ms`, serves `acme/demo` on that socket and on loopback, and prints `{"url": …}`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::peers::{self, WADE_CLI};
use crate::projects::{project, run};
use crate::timing::{medians, row, time};

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

pub fn one_task() {
    let Some(stand_in) = std::env::var("GITHUB_STAND_IN").ok().and_then(|line| shlex::split(&line))
    else {
        return eprintln!("The pull request row is left out, since GITHUB_STAND_IN is not set.");
    };
    let (world, peer) = (project(300, 1), peers::wade_cli("wade"));
    let mut command = Command::new(&stand_in[0]);
    command.args(&stand_in[1..]).args(["--latency-ms", "50", "--git-dir"]).arg(&world.origin);
    command.arg("--socket").arg(world.root.join("socket")).stdout(Stdio::piped());
    let mut server = Server(command.spawn().unwrap());
    let greeting = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let greeting: Value = serde_json::from_str(&greeting).unwrap();

    world.admit("gh");
    world.set_env("GITHUB_API_URL", greeting["url"].as_str().unwrap());
    for name in ["GH_TOKEN", "GH_NO_UPDATE_NOTIFIER", "WADE_NO_UPDATE_CHECK"] {
        world.set_env(name, "1");
    }
    world.configure("true", "[provider]\nname = 'github'");
    world.write(".gitignore", "target\n");
    world.write(
        ".wade.yml",
        "version: 2\nproject:\n  main_branch: main\nai:\n  default_tool: claude\n",
    );
    world.publish();
    let ssh = format!(
        "#!/bin/sh\nservice=${{2%% *}}\nexec git \"${{service#git-}}\" '{}'\n",
        world.origin.display()
    );
    world.write("../ssh", ssh);
    // With a remote that does not look like GitHub's, wade-cli sleeps between retries.
    world.sh("git remote set-url origin git@github.com:acme/demo.git; git config ssh.variant simple
              git config core.sshCommand \"$PWD/../ssh\"; gh config set http_unix_socket \"$PWD/../socket\"");

    let issue = || {
        let url = world.sh("gh issue create -R acme/demo --title 'feat: a task' --body Work.");
        url.rsplit('/').next().unwrap().to_owned()
    };
    let [ours, theirs] = medians(5, |_| {
        // The least that wade-cli accepts: no tool is started, and nothing is checked or reviewed.
        let by_hand = format!(
            "cd \"$($0 implement {} --cd | tail -n 1)\"; date > work.txt; git add work.txt; git commit -qm 'feat: work'
             printf '## What was done\\n\\nThe work.\\n' > PR-SUMMARY.md
             $0 implementation-session docs --not-needed 'No doc is affected.'; $0 implementation-session done --skip-review",
            issue()
        );
        [
            time(&mut run(&world, "wade", &format!("run implement {}", issue()))),
            time(world.command("sh").args(["-ec", &by_hand]).arg(&peer)),
        ]
    });
    row("One task to a ready pull request, 50 ms API latency", ours, WADE_CLI, theirs);
}
