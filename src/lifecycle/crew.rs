//! Which tool and profile each role of a task gets.

use std::rc::Rc;

use super::{Options, Target};
use crate::agents::{self, Tool};
use crate::config::{Command, Permission, Profile, ProfileFlags};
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
}

impl Agent {
    pub fn implementer(project: &Project, options: &Options, task: &Task) -> Result<Self> {
        let tool = implementing_tool(project, &options.profile)?;
        let mut profile = Profile::resolve(
            &project.config,
            Command::Implement,
            &options.profile,
            &tool,
            task.complexity(),
        );
        // Nobody is there to approve an edit.
        profile.permission = profile.permission.max(Permission::AcceptEdits);
        Self::new(project, profile)
    }

    /// By default a fresh context of the tool that did the work, which `implemented_by` names.
    ///
    /// The profile flags are the reviewer's only in a run that has no implementer.
    pub fn reviewer(
        project: &Project,
        target: Target,
        options: &Options,
        implemented_by: Option<&str>,
    ) -> Result<Self> {
        let (config, command) = (&project.config, Command::ReviewImplementation);
        let flags = if target == Target::Review {
            options.profile.clone()
        } else {
            options.profile.sandbox_only()
        };
        let implemented_by = implemented_by
            .filter(|name| agents::find(name, config, &project.repo.main.root).is_ok());
        let tool = match Profile::named_tool(config, command, &flags).or(implemented_by) {
            Some(tool) => tool.to_owned(),
            None => implementing_tool(project, &options.profile)?,
        };
        let profile = Profile::resolve(config, command, &flags, &tool, None);
        Self::new(project, Profile { permission: Permission::Default, ..profile })
    }

    fn new(project: &Project, mut profile: Profile) -> Result<Self> {
        let tool = agents::find(&profile.tool, &project.config, &project.repo.main.root)?;
        Ok(Self { warnings: tool.adapt(&mut profile), tool, profile })
    }

    pub fn check_installed(&self) -> Result<()> {
        agents::check_installed(&self.profile.tool, &*self.tool)
    }
}

fn implementing_tool(project: &Project, flags: &ProfileFlags) -> Result<String> {
    let named = Profile::named_tool(&project.config, Command::Implement, flags);
    named.map_or_else(|| agents::default_name(&project.config), |tool| Ok(tool.to_owned()))
}
