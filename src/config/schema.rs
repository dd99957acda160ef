//! Every config key, with its type and default.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Host;

/// The settings of one project.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// The config format. Only 2 exists.
    pub version: Option<u32>,
    pub project: ProjectConfig,
    pub provider: ProviderConfig,
    pub forge: ForgeConfig,
    pub ai: Ai,
    /// For each tool, the model to use for each complexity of task.
    pub models: IndexMap<String, Tiers>,
    /// Programs that act as agents, by the name that stands for them wherever a tool id goes.
    pub tools: IndexMap<String, CustomTool>,
    /// Commands that must pass before a review, by name.
    pub checks: IndexMap<String, Check>,
    /// Further reviewers, by name, which work beside the usual one and must all approve.
    pub reviews: IndexMap<String, FurtherReview>,
    pub run: RunConfig,
    pub ship: Ship,
    pub permissions: Permissions,
    pub sandbox: Sandbox,
    pub secrets: Secrets,
    pub cache: Cache,
    pub hooks: Hooks,
    pub done: Done,
    pub bot_review: BotReview,
    pub knowledge: Knowledge,
    pub skills: Skills,
    pub sessions: Sessions,
    pub delegations: Delegations,
    pub terminal: Terminal,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProjectConfig {
    /// The branch that tasks start from and land on. By default, the remote's HEAD.
    pub main_branch: Option<String>,
    /// The label that marks wade's tasks.
    pub issue_label: String,
    /// Where worktrees go: absolute, or from the root of the repository.
    pub worktrees_dir: PathBuf,
    /// The first part of each task's branch name.
    pub branch_prefix: String,
    /// Only `PR` exists.
    pub merge_strategy: Option<String>,
}

impl Default for ProjectConfig {
    fn default() -> Self {
        Self {
            main_branch: None,
            issue_label: "feature-plan".into(),
            worktrees_dir: "../.worktrees".into(),
            branch_prefix: "feat".into(),
            merge_strategy: None,
        }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProviderConfig {
    /// Where tasks live.
    pub name: Option<ProviderName>,
    /// The key of the Linear team or the Jira project, such as `ENG`.
    pub project: Option<String>,
    /// The variable that holds the tracker's token. By default, `CLICKUP_API_TOKEN`,
    /// `LINEAR_API_KEY` or `JIRA_API_TOKEN`.
    pub api_token_env: Option<String>,
    pub settings: ProviderSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProviderName {
    Github,
    Gitlab,
    Gitea,
    Markdown,
    Clickup,
    Linear,
    Jira,
}

impl ProviderName {
    /// The forge whose issues these tasks are.
    pub fn forge(self) -> Option<ForgeKind> {
        match self {
            Self::Github => Some(ForgeKind::Github),
            Self::Gitlab => Some(ForgeKind::Gitlab),
            Self::Gitea => Some(ForgeKind::Gitea),
            _ => None,
        }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ForgeConfig {
    /// What holds the pull requests. By default, the remote's host tells.
    pub kind: Option<ForgeKind>,
    /// Such as `group/project`. By default, the remote's path.
    pub repository: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ForgeKind {
    Github,
    Gitlab,
    /// Also Forgejo.
    #[serde(alias = "forgejo")]
    Gitea,
    None,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProviderSettings {
    /// Markdown: the task file, from the main checkout. By default, `ISSUES.md`.
    pub path: Option<PathBuf>,
    /// Markdown: commit the task file when a task is closed.
    pub auto_commit: Option<Scalar>,
    /// ClickUp: the list that holds the tasks.
    pub list_id: Option<Scalar>,
    /// ClickUp: the workspace.
    pub team_id: Option<Scalar>,
    /// ClickUp: the space in which tags are defined.
    pub space_id: Option<Scalar>,
    /// Jira: the type of new issues. By default, `Task`.
    pub issue_type: Option<String>,
    /// Jira: the type of link that makes one issue wait for another. By default, `Blocks`.
    pub blocks_link: Option<String>,
    /// Jira: the status of an issue whose work has begun. By default, one that is in progress.
    pub start_status: Option<String>,
    /// Jira: the status of an issue whose work has landed. By default, one that is done.
    pub done_status: Option<String>,
}

/// A setting that people write with or without quotes.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text, a number or a boolean")]
pub enum Scalar {
    Bool(bool),
    Number(u64),
    Text(String),
}

impl Scalar {
    pub fn text(&self) -> String {
        match self {
            Self::Bool(value) => value.to_string(),
            Self::Number(value) => value.to_string(),
            Self::Text(value) => value.trim().to_owned(),
        }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ai {
    /// The tool for commands that name none. By default, the first one installed.
    pub default_tool: Option<String>,
    /// The model for commands that name none. By default, the tool's own.
    pub default_model: Option<String>,
    /// `low`, `medium`, `high`, `xhigh` or `max`.
    pub effort: Option<String>,
    /// `default`, `accept-edits`, `auto` or `yolo`.
    pub permission_mode: Option<String>,
    /// True stands for the permission mode `yolo`, and false for `default`.
    pub yolo: Option<bool>,
    /// Whether agents are confined. By default, only unattended ones are.
    pub sandbox: Option<bool>,
    pub plan: AiCommand,
    pub deps: AiCommand,
    pub implement: AiCommand,
    pub review_plan: AiCommand,
    pub review_implementation: AiCommand,
    pub review_batch: AiCommand,
    pub review_pr_comments: AiCommand,
}

/// The settings of one command, which win over those of `ai`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AiCommand {
    pub tool: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    pub yolo: Option<bool>,
    pub sandbox: Option<bool>,
    /// `prompt`, `interactive` or `headless`. Unattended runs are always headless.
    pub mode: Option<String>,
    /// Seconds that a headless agent may take.
    pub timeout: Option<NonZeroU64>,
    /// For reviews: false switches this one off.
    pub enabled: Option<bool>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tiers {
    pub easy: Option<Tier>,
    pub medium: Option<Tier>,
    pub complex: Option<Tier>,
    pub very_complex: Option<Tier>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a model, or a table of `model` and `effort`"
)]
pub enum Tier {
    Model(String),
    Full { model: Option<String>, effort: Option<String> },
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CustomTool {
    /// The program and its arguments. No shell is involved.
    pub command: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Check {
    /// The command, run at the root of a checkout. It stops at the first part that fails.
    pub run: String,
    /// Globs for the files that decide the result. By default, the whole tree.
    pub inputs: Vec<String>,
    /// Globs for variables that the check sees and that are part of its key.
    pub env: Vec<String>,
    /// Globs for variables that the check sees and that are not part of its key.
    pub pass_env: Vec<String>,
    /// A command whose output is part of the key, such as `rustc -V`.
    pub fingerprint: Option<String>,
    /// Checks that must pass first, and whose files this one sees.
    pub needs: Vec<String>,
    /// Globs for what it builds, which is stored and restored for the checks that need it.
    pub outputs: Vec<String>,
    /// Globs for its test files, which are also tried on the base's code as evidence for the reviewer.
    pub tests: Vec<String>,
    /// How often a failure is tried again. By default never, or once if the check has been flaky.
    pub retries: Option<u32>,
    /// Seconds that the check may take. By default, an hour.
    pub timeout: Option<NonZeroU64>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FurtherReview {
    /// What it is to look for.
    pub prompt: String,
    /// Globs for the files that call for it. By default, every change does.
    pub inputs: Vec<String>,
    /// By default, the usual reviewer's. So are `model` and `effort`.
    pub tool: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunConfig {
    /// How many agents work at once.
    pub jobs: NonZeroUsize,
    /// How many checks run at once, and so how many clean checkouts there are. By default, `jobs`.
    pub check_jobs: Option<NonZeroUsize>,
    /// Build directories that a clean checkout keeps from commit to commit, besides cargo's.
    pub keep: Vec<PathBuf>,
    /// How often a task goes back to its agent before it fails.
    pub fix_rounds: u32,
    /// No agent starts once a run has spent this many US dollars.
    pub budget_usd: Option<f64>,
}

impl Default for RunConfig {
    fn default() -> Self {
        Self {
            jobs: const { NonZeroUsize::new(4).unwrap() },
            check_jobs: None,
            keep: Vec::new(),
            fix_rounds: 2,
            budget_usd: None,
        }
    }
}

/// When `wade run ship` merges, and how far it goes by itself.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ship {
    /// How many people who may push must approve a change. With 0 it merges on green alone.
    pub approvals: u32,
    /// Agent rounds for CI, comments and conflicts since a person last spoke.
    pub rounds: u32,
    /// Seconds between the looks of `--watch`.
    pub poll: f64,
    /// No agent starts once `ship` has spent this many US dollars in 24 hours.
    pub daily_budget_usd: f64,
    /// Seconds after which `--watch` stops an agent that has printed nothing. By default, 30
    /// minutes for a built-in tool and no limit for a custom one.
    pub silence: Option<NonZeroU64>,
}

impl Default for Ship {
    fn default() -> Self {
        Self { approvals: 1, rounds: 3, poll: 30.0, daily_budget_usd: 50.0, silence: None }
    }
}

/// Patterns for shell commands. `deny` beats `ask`, which beats `allowed_commands`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Permissions {
    pub allowed_commands: Vec<String>,
    /// Unattended, nobody can be asked, so these are denied.
    pub ask: Vec<String>,
    pub deny: Vec<String>,
    /// A program that sees each tool call first. Exit 2 denies the call; it can never allow one.
    pub hook: Option<PathBuf>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sandbox {
    /// More paths that confined agents and checks may write.
    pub writable: Vec<PathBuf>,
    /// Hidden paths that they may read after all.
    pub readable: Vec<PathBuf>,
    /// Secret variables that agents may see. `*` stands for any text.
    pub pass_env: Vec<String>,
    /// Further names or addresses that they may reach, such as `*.example.com` or `10.0.0.5:5432`.
    #[schemars(with = "Vec<String>")]
    pub hosts: Vec<Host>,
    /// Unix sockets that they may use, or directories of them. `@name` is an abstract one.
    pub sockets: Vec<PathBuf>,
    pub network: NetworkMode,
    /// Whether they may send datagrams on loopback, which Gradle needs.
    pub udp: bool,
}

/// Which hosts confined programs may reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum NetworkMode {
    /// Loopback, the tool's own hosts, package registries and `sandbox.hosts`.
    #[default]
    Listed,
    Open,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Secrets {
    /// Globs for files, such as fixtures, that the scan before a push leaves alone.
    pub allow: Vec<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cache {
    /// The git remote through which receipts are shared.
    pub remote: Option<String>,
    /// Lines printed by `wade cache key` on other machines, whose receipts count here.
    pub trusted_keys: Vec<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Hooks {
    /// The setup script. It runs in each new worktree, and before the checks of each tree.
    pub post_worktree_create: Option<PathBuf>,
    /// Globs for the files that the setup depends on, besides manifests. By default, the whole tree.
    pub setup_inputs: Vec<String>,
    /// Globs for secret variables that a confined setup sees, and no agent.
    pub setup_env: Vec<String>,
    /// A script that runs before the setup repeats, and before a checkout is removed.
    pub teardown: Option<PathBuf>,
    /// Seconds that the setup script may take. By default, 30 minutes.
    pub setup_timeout: Option<NonZeroU64>,
    /// Untracked files, such as `.env`, to copy into each worktree. They are never committed.
    pub copy_to_worktree: Vec<PathBuf>,
    /// A program, from the main checkout, that gets each question, failure, wait and landing as
    /// one JSON object on stdin.
    pub notify: Option<PathBuf>,
    pub pre_commit: PreCommit,
    pub commit_msg: CommitMsg,
    pub post_tool_use: PostToolUse,
}

/// Commands that must pass before each commit in a task's worktree.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PreCommit {
    pub lint: Option<String>,
    pub test: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CommitMsg {
    /// Whether each commit in a task's worktree needs a conventional subject.
    pub conventional: bool,
}

/// A linter that runs after each edit of an agent's.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PostToolUse {
    pub enabled: bool,
    /// Run without a shell, with the edited path appended. By default, `pre_commit.lint`.
    pub lint_cmd: Option<String>,
    /// Seconds that it may take. By default, 10.
    pub timeout: Option<NonZeroU64>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Knowledge {
    pub enabled: bool,
    /// The knowledge file, inside the project. By default, `KNOWLEDGE.md`.
    pub path: Option<PathBuf>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Skills {
    pub project: ProjectSkills,
}

/// Which of the project's own skills wade finds. Globs match a name, a path or `project:NAME`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProjectSkills {
    pub discover: bool,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
}

impl Default for ProjectSkills {
    fn default() -> Self {
        Self { discover: true, include: vec!["*".into()], exclude: Vec::new() }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sessions {
    pub plan: SessionConfig,
    pub implementation: SessionConfig,
    pub review_pr_comments: SessionConfig,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SessionConfig {
    pub skills: SessionSkills,
}

/// Lists of `builtin:NAME`, `project:NAME` or `path:DIRECTORY`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SessionSkills {
    /// The methods of the agent that does the work.
    pub work: Option<Vec<String>>,
    /// The methods of its reviewer.
    pub review: Option<Vec<String>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Delegations {
    pub plan_review: DelegationConfig,
    pub code_review: DelegationConfig,
    pub batch_review: DelegationConfig,
    pub dependency_analysis: DelegationConfig,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DelegationConfig {
    pub skills: DelegationSkills,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DelegationSkills {
    /// The methods, each `builtin:NAME`, `project:NAME` or `path:DIRECTORY`.
    pub work: Option<Vec<String>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Terminal {
    /// The program and arguments that open a terminal window, to which the command is appended.
    pub command: Vec<String>,
}

/// What the gate asks for.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Done {
    pub require_pr_summary: bool,
    pub require_sync: bool,
    pub require_review: bool,
    pub require_resolved_threads: bool,
    pub require_conventional_title: bool,
    /// Whether a push from a task's worktree needs a gate receipt.
    pub pre_push_backstop: bool,
    pub max_review_passes: NonZeroU32,
}

impl Default for Done {
    fn default() -> Self {
        Self {
            require_pr_summary: true,
            require_sync: true,
            require_review: true,
            require_resolved_threads: true,
            require_conventional_title: true,
            pre_push_backstop: true,
            max_review_passes: const { NonZeroU32::new(2).unwrap() },
        }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BotReview {
    /// Whether each pushed commit gets the bots' trigger comments.
    pub auto_trigger: bool,
    pub offer_on_done: bool,
    /// Seconds to wait for a bot that has not reacted.
    pub arrival_timeout: u64,
    /// Seconds to wait for a bot that has reacted.
    pub ack_timeout: u64,
    /// Replaces the default bots: CodeRabbit, Codex and Bugbot.
    pub bots: Option<Vec<Bot>>,
}

impl Default for BotReview {
    fn default() -> Self {
        Self {
            auto_trigger: false,
            offer_on_done: true,
            arrival_timeout: 300,
            ack_timeout: 900,
            bots: None,
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Bot {
    pub name: String,
    /// The comment that asks the bot for a review.
    pub trigger: String,
    pub enabled: Option<bool>,
}
