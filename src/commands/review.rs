//! `wade review`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Subcommand};

use super::attend::{self, Desk, tell};
use super::follow_up::PrComments;
use super::work_session;
use crate::attended::batch_review::Integration;
use crate::config::SkillRef;
use crate::config::{Command, ProfileFlags};
use crate::error::{Error, Result};
use crate::files::TextFile;
use crate::git::Git;
use crate::github::{bots, unique_marker};
use crate::lifecycle::attended::{Mode, ReviewRequest};
use crate::lifecycle::delegate::Delegate;
use crate::lifecycle::{self, Options, Said, Target, World};
use crate::output::{self, format::literal, format::literal_lines};
use crate::services::Services;
use crate::skills::{Delegation, prompt, resolve};
use crate::tasks::TaskId;
use crate::text;

/// The exit code that says: here is the prompt, so review it yourself.
const PROMPTED: u8 = 2;

#[derive(Subcommand)]
pub enum Review {
    /// Review a plan file
    Plan {
        file: PathBuf,
        #[command(flatten)]
        flags: DelegateFlags,
    },
    /// Review this worktree's change, uncommitted work included
    Implementation {
        /// Of uncommitted work, review only what is staged
        #[arg(long)]
        staged: bool,
        /// Record that you have answered the printed prompt yourself
        #[arg(long, conflicts_with_all = ["mode", "ai", "model", "effort", "yolo", "permission_mode", "sandbox", "no_sandbox"])]
        ack_self_review: bool,
        #[command(flatten)]
        flags: DelegateFlags,
    },
    /// Review how the tasks of a tracking issue fit together
    Batch {
        id: TaskId,
        #[command(flatten)]
        flags: DelegateFlags,
    },
    /// Work on the comments of a task's pull request
    PrComments(PrComments),
    /// Ask the review bots to look at a task's pull request, even if they have been asked before
    Trigger {
        id: TaskId,
        /// Only this bot, even if it is disabled
        #[arg(long, value_name = "NAME")]
        bot: Vec<String>,
        /// Say what would be posted
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Args, Default)]
pub struct DelegateFlags {
    /// Who answers
    #[arg(long, ignore_case = true)]
    pub mode: Option<Mode>,
    /// A method to use: builtin:NAME, project:NAME or path:DIRECTORY; may be repeated
    #[arg(long, value_name = "REF")]
    pub skill: Vec<SkillRef>,
    #[command(flatten)]
    pub profile: ProfileFlags,
}

impl DelegateFlags {
    fn delegate<'a>(&'a self, desk: &'a Desk<'_>, command: Command) -> Delegate<'a> {
        Delegate {
            project: desk.project,
            command,
            flags: &self.profile,
            directory: &desk.project.repo.here.root,
            cancel: desk.cancel,
            tell: &tell,
        }
    }

    /// One question about `input`, asked in the current checkout.
    pub async fn ask(
        &self,
        desk: &Desk<'_>,
        command: Command,
        delegation: Delegation,
        default: Mode,
        input: &str,
    ) -> Result<Said> {
        let (project, mode) = (desk.project, Mode::of(desk.project, command, self.mode, default));
        if mode != Mode::Prompt {
            attend::refuse_inside_agent()?;
        }
        let methods =
            resolve::delegation(project, Some(&project.repo.here.root), delegation, &self.skill)?
                .methods(&project.repo.main.root);
        let question = |budget, answer_file: Option<&Path>| {
            prompt::delegation(&prompt::Request {
                delegation,
                methods: &methods,
                input,
                budget,
                answer_file,
            })
        };
        self.delegate(desk, command).ask(mode, question).await
    }
}

impl Review {
    pub fn run(self) -> Result<ExitCode> {
        let code = match self {
            Self::PrComments(command) => command.run().map(|()| 0),
            Self::Plan { file, flags } => attend::run(async |desk| plan(desk, &file, &flags).await),
            Self::Batch { id, flags } => attend::run(async |desk| batch(desk, &id, &flags).await),
            Self::Trigger { id, bot, dry_run } => {
                attend::run(async |desk| trigger(desk, &id, &bot, dry_run).await)
            }
            Self::Implementation { .. } if work_session::is_unattended() => {
                Ok(work_session::defer())
            }
            Self::Implementation { staged, ack_self_review, flags } => attend::run(async |desk| {
                implementation(
                    desk,
                    ReviewRequest { mode: flags.mode, staged, acknowledges: ack_self_review },
                    flags,
                )
                .await
            }),
        };
        code.map(ExitCode::from)
    }
}

fn show(said: &Said) -> u8 {
    let (Said::Prompt(text) | Said::Result(text)) = said;
    output::data(literal_lines(text.trim_end()));
    if matches!(said, Said::Prompt(_)) { PROMPTED } else { 0 }
}

/// Says so if the config has switched this review off.
fn is_off(desk: &Desk<'_>, command: Command) -> bool {
    let (name, settings) = command.settings(&desk.project.config);
    (settings.enabled == Some(false))
        .then(|| output::data(format!("This review is switched off by `ai.{name}.enabled`.")))
        .is_some()
}

async fn plan(desk: &Desk<'_>, file: &Path, flags: &DelegateFlags) -> Result<u8> {
    let plan = TextFile::read(file)?
        .ok_or_else(|| Error::failed(format!("there is no file `{}`", file.display())))?;
    if is_off(desk, Command::ReviewPlan) {
        return Ok(0);
    }
    Ok(show(
        &flags
            .ask(desk, Command::ReviewPlan, Delegation::PlanReview, Mode::Prompt, &plan.text)
            .await?,
    ))
}

async fn implementation(
    desk: &Desk<'_>,
    request: ReviewRequest,
    flags: DelegateFlags,
) -> Result<u8> {
    let Ok((id, branch)) = work_session::task_here(desk.project) else {
        return without_task(desk, &request, &flags).await;
    };
    let mut options = Options { profile: flags.profile, ..Options::default() };
    (options.attended.branch, options.attended.review, options.attended.skills.skill) =
        (Some(branch), request, flags.skill);
    let said = desk.reach(Target::SessionReview, &id, &options).await?.1.said;
    let code = show(
        &said.unwrap_or(Said::Result("The task has landed, so there is nothing to review.".into())),
    );
    (code == PROMPTED).then(|| {
        tell(
            "Answer that prompt yourself, then run `wade review implementation --ack-self-review`.",
        )
    });
    Ok(code)
}

/// A review of a branch that is no task's. Nothing is recorded, since no gate would ask for it.
async fn without_task(
    desk: &Desk<'_>,
    request: &ReviewRequest,
    flags: &DelegateFlags,
) -> Result<u8> {
    if request.acknowledges {
        return Err(Error::failed("this is no task's worktree, so there is no review to record"));
    }
    if is_off(desk, Command::ReviewImplementation) {
        return Ok(0);
    }
    let (project, repo, git) =
        (desk.project, &desk.project.repo, Git::new(&desk.project.repo.here.root));
    let (world, mut status) = (World::as_last_fetched(project).await?, git.status().await?);
    status.untracked.clear();
    let tree = if request.staged {
        git.command(["write-tree"]).sha().await?
    } else {
        repo.here.working_tree(repo, &git, &status, &[]).await?
    };
    let head = status.head.ok_or_else(|| Error::failed("there is no commit yet"))?;
    let diff = git
        .patch(repo.merge_base(world.base(repo, &world.main_branch)?, head)?, tree, 4 << 20)
        .await?;
    Ok(show(&match diff
        .ok_or_else(|| Error::failed("the change is over 4 MiB, which is too much to review"))?
        .as_str()
    {
        "" => Said::Result("There is no change to review.".into()),
        diff => {
            flags
                .ask(
                    desk,
                    Command::ReviewImplementation,
                    Delegation::CodeReview,
                    Mode::Prompt,
                    diff,
                )
                .await?
        }
    }))
}

pub async fn batch(desk: &Desk<'_>, id: &TaskId, flags: &DelegateFlags) -> Result<u8> {
    attend::refuse_inside_agent()?;
    if is_off(desk, Command::ReviewBatch) {
        return Ok(0);
    }
    let (services, delegate) = (
        Services::open(desk.project, desk.cancel).await?,
        flags.delegate(desk, Command::ReviewBatch),
    );
    let methods = resolve::delegation(desk.project, None, Delegation::BatchReview, &flags.skill)?;
    let integration = Integration::build(&delegate, &services, id).await?;
    output::note(literal_lines(&integration.listing(|task| task.id.to_string())));
    let said = integration
        .review(
            &delegate,
            Mode::of(desk.project, Command::ReviewBatch, flags.mode, Mode::Interactive),
            &methods,
        )
        .await?;
    let code = show(&said);
    if let Said::Result(findings) = &said {
        integration
            .publish(&delegate, &services, findings)
            .await?
            .inspect(|pull| output::data(&pull.url));
    }
    Ok(code)
}

pub async fn trigger(desk: &Desk<'_>, id: &TaskId, named: &[String], dry_run: bool) -> Result<u8> {
    let mut bots = bots::all(&desk.project.config.bot_review);
    if let Some(unknown) = named.iter().find(|name| bots.iter().all(|bot| bot.name != **name)) {
        return Err(Error::failed(format!(
            "there is no bot `{unknown}`; {}",
            text::suggest(unknown, bots.iter().map(|bot| &bot.name))
        )));
    }
    bots.retain(|bot| named.is_empty() || named.contains(&bot.name));
    let (github, pull) = lifecycle::open_pull_of(desk.project, id, desk.cancel).await?;
    let ask = bots.iter().map(async |bot| match (bot.is_enabled() || !named.is_empty(), dry_run) {
        (false, _) => Ok("skipped (disabled)"),
        (true, true) => Ok("would post (dry-run)"),
        (true, false) => github
            .comment(&pull.id, pull.number, &bot.trigger, &unique_marker(&bot.marker(pull.head)))
            .await
            .map(|()| "posted"),
    });
    let results = futures_util::future::join_all(ask).await;
    for (bot, result) in bots.iter().zip(&results) {
        output::data(literal(&format!(
            "{}: {}",
            bot.name,
            result.clone().map_or_else(|error| format!("failed: {error}"), str::to_owned)
        )));
    }
    Ok(u8::from(
        results.iter().any(Result::is_err)
            && !results.iter().any(|result| matches!(result, Ok("posted"))),
    ))
}
