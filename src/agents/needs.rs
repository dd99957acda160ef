//! What a confined tool needs of its own: its variables, its hosts and its files.

use std::env;
use std::path::PathBuf;

use super::settings::Watched;
use crate::config::Host;
use crate::sandbox::{Confinement, hosts_in};
use crate::{files, patterns};

#[derive(Default)]
pub struct Needs {
    /// Globs for its variables, which are never withheld.
    pub variables: Vec<String>,
    pub hosts: Vec<Host>,
    /// Hidden files that it reads, besides its state.
    pub readable: Vec<PathBuf>,
}

impl Needs {
    /// The variables, by name or by a start and `*`, and the hosts: those given and those that
    /// the variables name.
    pub fn new(variables: &[&str], hosts: &[&str]) -> Self {
        Self::default().and(variables, hosts)
    }

    pub fn and(mut self, variables: &[&str], hosts: &[&str]) -> Self {
        self.hosts.extend(hosts.iter().filter_map(|host| host.parse().ok()));
        for (name, value) in env::vars_os() {
            if patterns::matches_any(variables, &name.to_string_lossy()) {
                self.hosts.extend(hosts_in(&value.to_string_lossy()));
            }
        }
        self.variables.extend(variables.iter().map(|&name| name.to_owned()));
        self
    }

    /// Adds each variable and address in the user's settings for the tool.
    pub fn and_named_in(mut self, settings: &[Watched]) -> Self {
        for text in settings.iter().flat_map(Watched::values) {
            self.hosts.extend(hosts_in(&text));
            let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let named: Vec<_> =
                words.filter(|word| !word.is_empty() && env::var_os(word).is_some()).collect();
            self = self.and(&named, &[]);
        }
        self
    }

    /// What a tool needs to call models on Amazon Bedrock.
    pub fn and_bedrock(mut self, region: &str) -> Self {
        self.readable.push(files::directory("", "~/.aws"));
        let services = ["bedrock-runtime", "bedrock", "sts", "oidc", "portal.sso"];
        let hosts = services.map(|service| format!("{service}.{region}.amazonaws.com"));
        self.and(&["AWS_*"], &hosts.each_ref().map(String::as_str))
    }

    /// What a tool needs to call models on Google's Vertex AI.
    pub fn and_vertex(mut self, region: &str) -> Self {
        self.readable.push(files::directory("CLOUDSDK_CONFIG", "~/.config/gcloud"));
        let regional = format!("{region}-aiplatform.googleapis.com");
        let hosts = [&regional, "aiplatform.googleapis.com", "oauth2.googleapis.com"];
        self.and(&["GOOGLE_APPLICATION_CREDENTIALS"], &hosts)
    }

    pub fn widen(self, confinement: &Confinement) -> Confinement {
        confinement.passing(self.variables).reaching(self.hosts).showing(self.readable)
    }
}
