//! The project's pre-push hook, which has to judge the commit that is pushed.
//!
//! git would run it on the main checkout's files, and with every token. So it runs in a clean
//! checkout of that commit, under the same limits as a check, and the push skips it.

use std::fs;

use rustix::fs::{Access, access};

use crate::engine::{Act, Look};
use crate::error::{Error, Result};
use crate::git::{Push, Remote, Wait};
use crate::process::{Exit, Launch, Nature};
use crate::steps::check::Candidate;
use crate::steps::values::Head;
use crate::text;
use crate::workspace::{Purpose, Workspace};

const HOOK: &str = "the project's pre-push hook";

/// Lets the hook judge `push`, and gives the remote to send that to.
pub async fn judge(act: &mut Act, head: &Head, remote: &Remote, push: &Push) -> Result<Remote> {
    let (look, settings) = (Look::clone(act), &head.batch.branches.settings);
    let hook = look.repo().main.root.join(&*head.batch.hooks_dir.borrow()).join("pre-push");
    if access(&hook, Access::EXEC_OK).is_err() {
        return Ok(remote.without_hook());
    }
    let (commit, name) = (push.commit.to_string(), format!("refs/heads/{}", push.branch));
    let before = push.replacing.map_or("0".repeat(commit.len()), |it| it.to_string());
    let update = format!("{name} {commit} {name} {before}\n");
    let arguments = [remote.name.clone(), settings.remote_url(&remote.name).unwrap_or_default()];

    if !only_uploads(&fs::read_to_string(&hook).unwrap_or_default()) {
        let candidate = Candidate::of(head)?.at(push.commit);
        let wanted = candidate.wanted(&look, Purpose::Run("pre-push"));
        let mut lease = candidate.checkouts.lease(&wanted, &mut act.log).await?;
        if let Some(trouble) = lease.trouble.clone() {
            return Err(Error::failed(trouble.headline).detail(text::ending(&trouble.evidence)));
        }
        let run = async |workspace: &Workspace| {
            let start = || {
                let launch = Launch::new(&hook, workspace.root(), Nature::Unattended);
                let mut launch = launch.stdin(update.clone()).cancelled_by(look.cancel());
                workspace.isolation.iter().for_each(|it| it.narrow_inherited(&mut launch.command));
                launch.command.args(&arguments).envs(workspace.variables.clone());
                launch.command.env("GIT_LFS_SKIP_PUSH", "1");
                launch.patience(Wait::Hook.limit())
            };
            let mut launch = start();
            let witness = workspace.confinement()?.apply(&mut launch)?;
            act.log.take_tail();
            let exit = launch.log(&mut act.log).await?;
            let output = act.log.take_tail();
            match exit {
                Exit::Code(0) => Ok(()),
                Exit::Cancelled => Err(Error::interrupted()),
                _ => Err(match witness.cause(&output, start).await? {
                    Some(refusal) => refusal.error(HOOK, &output),
                    None => Error::failed(format!("{HOOK} refused `{}`: it {exit}", push.branch))
                        .detail(text::last_lines(&output, 12)),
                }),
            }
        };
        lease.run(None, run, |()| false).await?;
    }
    if settings.get("filter.lfs.process").is_some()
        && look.repo().common.join("lfs/objects").is_dir()
    {
        let git = look.git();
        let upload = git.command(["lfs", "pre-push"]).args(&arguments).stdin(update);
        upload.waiting_for(Wait::Hook).run().await?;
    }
    Ok(remote.without_hook())
}

/// Whether it is the hook that Git LFS installs, which needs no checkout.
fn only_uploads(script: &str) -> bool {
    let mut commands = script.lines().filter(|line| !line.starts_with('#') && !line.is_empty());
    script.contains("git lfs pre-push")
        && commands
            .all(|line| line.starts_with("command -v git-lfs") || line == "git lfs pre-push \"$@\"")
}
