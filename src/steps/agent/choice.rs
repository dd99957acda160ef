//! Which tool and profile each role of a task gets.

use std::rc::Rc;

use crate::agents::{self, Job, Presence, Tool};
use crate::config::Complexity;
use crate::config::{Command, Profile, ProfileFlags};
use crate::engine::Run;
use crate::error::Result;
use crate::project::Project;
use crate::tasks::Task;

/// A tool with the profile that it will really get.
#[derive(Clone)]
pub struct Agent {
    pub tool: Rc<dyn Tool>,
    pub profile: Profile,
    /// Where that differs from what was asked for.
    pub warnings: Vec<String>,
    job: Job,
}

impl Agent {
    pub fn implementer(run: &Run, task: &Task) -> Result<Self> {
        Self::unattended(run, Command::Implement, task.complexity())
    }

    /// The agent for `command` in a run, which honours `--safe`.
    pub fn unattended(run: &Run, command: Command, complexity: Option<Complexity>) -> Result<Self> {
        let (project, options) = (&run.project, &run.options);
        let job = job(project, command, &options.profile, Presence::Headless, options.safe);
        let tool = tool_for(project, command, &options.profile, job)?;
        Self::new(project, command, &options.profile, &tool, complexity, job)
    }

    /// By default a fresh context of the tool that did the work, which `implemented_by` names.
    pub fn reviewer(run: &Run, flags: &ProfileFlags, implemented_by: Option<&str>) -> Result<Self> {
        let (project, options) = (&run.project, &run.options);
        let (config, command) = (&project.config, Command::ReviewImplementation);
        let job = job(project, command, flags, Presence::Headless, options.safe);
        let implemented_by = implemented_by.filter(|name| {
            agents::find(name, config, &project.repo.main.root)
                .is_ok_and(|tool| job.check(name, &*tool).is_ok())
        });
        let tool = match Profile::named_tool(config, command, flags).or(implemented_by) {
            Some(tool) => tool.to_owned(),
            None => tool_for(project, Command::Implement, &options.profile, job)?,
        };
        Self::new(project, command, flags, &tool, None, job)
    }

    /// The agent for a command outside a run. An attended one is unrestricted unless configured.
    pub fn for_command(
        project: &Project,
        command: Command,
        flags: &ProfileFlags,
        attended: bool,
        complexity: Option<Complexity>,
    ) -> Result<Self> {
        let presence = if attended { Presence::Attended } else { Presence::Headless };
        let job = job(project, command, flags, presence, false);
        let tool = tool_for(project, command, flags, job)?;
        Self::new(project, command, flags, &tool, complexity, job)
    }

    fn new(
        project: &Project,
        command: Command,
        flags: &ProfileFlags,
        name: &str,
        complexity: Option<Complexity>,
        job: Job,
    ) -> Result<Self> {
        let tool = agents::find(name, &project.config, &project.repo.main.root)?;
        let mut profile = Profile::resolve(&project.config, command, flags, name, complexity);
        profile.sandbox = job.confined;
        Ok(Self { warnings: agents::fit(&*tool, &mut profile, job), tool, profile, job })
    }

    /// Fails unless the tool can do the job and is there to do it.
    pub fn check_installed(&self) -> Result<()> {
        self.job.check(&self.profile.tool, &*self.tool)?;
        agents::check_installed(&self.profile.tool, &*self.tool)
    }

    /// The fields of a review's manifest that say who judges.
    pub fn as_judge(&self) -> impl Iterator<Item = (&'static str, String)> {
        let fields = self.profile.fields().into_iter();
        let fields = fields.filter(|(field, _)| matches!(*field, "tool" | "model" | "effort"));
        fields.chain(self.tool.definition().map(|digest| ("command", digest.to_string())))
    }

    /// Whether the tool says what it spent in dollars. A budget cannot count one that does not.
    pub fn reports_dollars(&self) -> bool {
        self.tool.abilities(self.job.presence).reports_dollars
    }
}

fn job(
    project: &Project,
    command: Command,
    flags: &ProfileFlags,
    presence: Presence,
    safe: bool,
) -> Job {
    let headless = presence == Presence::Headless;
    let changes_the_branch = matches!(command, Command::Implement | Command::ReviewPrComments);
    Job {
        presence,
        awaited: headless || !changes_the_branch,
        read_only: headless && !changes_the_branch && command != Command::Plan,
        confined: safe
            || Profile::chosen_sandbox(&project.config, command, flags).unwrap_or(headless),
        safe,
    }
}

fn tool_for(project: &Project, command: Command, flags: &ProfileFlags, job: Job) -> Result<String> {
    let named = Profile::named_tool(&project.config, command, flags);
    named.map_or_else(|| agents::default_name(&project.config, job), |tool| Ok(tool.to_owned()))
}
