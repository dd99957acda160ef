//! git and the sandbox.

use std::path::Path;

use super::Diagnosis;
use crate::config::{Command, Config, NetworkMode, Profile, ProfileFlags};
use crate::git::Git;
use crate::sandbox::Boundary;
use crate::sandbox::parent::Parent;

const OLDEST_GIT: (u32, u32) = (2, 39);

pub async fn git(directory: &Path) -> Vec<Diagnosis> {
    let git = Git::new(directory);
    let upgrade = format!("install git {}.{} or later", OLDEST_GIT.0, OLDEST_GIT.1);
    let said = match git.query(["--version"]).output().await {
        Ok(output) => String::from_utf8_lossy(&output.stdout).trim().to_owned(),
        Err(error) => return vec![Diagnosis::problem("git", error.message, upgrade)],
    };
    let mut diagnoses = vec![match version(&said) {
        Some(version) if version >= OLDEST_GIT => Diagnosis::ok("git", said),
        Some(_) => Diagnosis::problem("git", format!("{said} is too old"), upgrade),
        None => Diagnosis::problem("git", "git did not give its version", upgrade),
    }];
    if git.query(["var", "GIT_COMMITTER_IDENT"]).run().await.is_err() {
        diagnoses.push(Diagnosis::problem(
            "git",
            "git does not know who you are, so no work can be committed",
            "git config --global user.name NAME && git config --global user.email EMAIL",
        ));
    }
    diagnoses
}

fn version(said: &str) -> Option<(u32, u32)> {
    let mut numbers = said.strip_prefix("git version ")?.split(['.', ' ']).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

pub fn boundary(config: &Config) -> Vec<Diagnosis> {
    let wanted = Profile::confined(config, Command::Implement, &ProfileFlags::default());
    let mut gaps = None;
    let own = match Boundary::probe() {
        Ok(support) if wanted => {
            let advice = "run tasks from strangers in a virtual machine";
            gaps = support.shortfall().map(|gaps| Diagnosis::warning("sandbox", gaps, advice));
            let is_listed = support.limits_network && config.sandbox.network == NetworkMode::Listed;
            let limits = if is_listed { "reads, writes and hosts" } else { "reads and writes" };
            Diagnosis::ok("sandbox", format!("{}, for {limits}", support.name))
        }
        Ok(support) => {
            Diagnosis::ok("sandbox", format!("{}, switched off by the config", support.name))
        }
        Err(error) if wanted => Diagnosis::of_error("sandbox", error, "pass `--no-sandbox`"),
        Err(_) => Diagnosis::ok("sandbox", "none here, and the config asks for none"),
    };
    let inherited = match Parent::detect() {
        Parent::Sandboxed(variable) => Some(Diagnosis::warning(
            "sandbox",
            format!("wade is itself inside a sandbox (`{variable}` is set), as its agents will be"),
            "start wade in a terminal of your own",
        )),
        _ => None,
    };
    [own].into_iter().chain(gaps).chain(inherited).collect()
}
