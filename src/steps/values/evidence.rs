//! What the checks and the review have shown of one head.

use std::collections::BTreeMap;

use wade_cache::Digest;

use super::head::Head;
use crate::agents::Finding;
use crate::engine::{Reported, TaskReport};
use crate::git::TreeId;
use crate::state::{Trouble, Waiver};

#[derive(Clone, Debug)]
pub enum Verdict {
    /// With the key of its receipt.
    Passed(Digest),
    Failed(Trouble),
    /// A check changed tracked files, to this tree.
    Rewrote(Trouble, TreeId),
    /// It did not run, since something before it had not passed.
    Skipped,
    /// In a dry run: it would run.
    Planned,
}

impl Verdict {
    pub fn stops_others(&self) -> bool {
        !matches!(self, Self::Passed(_) | Self::Planned)
    }

    pub fn trouble(&self) -> Option<&Trouble> {
        match self {
            Self::Failed(trouble) | Self::Rewrote(trouble, _) => Some(trouble),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Evidence {
    pub head: Head,
    /// By step, such as `check:test`.
    pub verdicts: Vec<(String, Verdict)>,
    /// The digest of the policy under which the checks ran.
    pub policy: Option<Digest>,
    /// The checks that passed only when they were tried again.
    pub flaky: Vec<String>,
    /// The tool that approved the change.
    pub reviewer: Option<String>,
    pub waiver: Option<Waiver>,
    /// What the reviewer asked for, if it refused the change.
    pub findings: Vec<Finding>,
    /// What reviewers said as they approved it.
    pub remarks: Vec<Finding>,
    /// What trying its tests on other trees has shown, in sentences.
    pub about_tests: Vec<String>,
}

impl Evidence {
    pub fn new(head: Head, verdicts: Vec<(String, Verdict)>) -> Self {
        Self {
            head,
            verdicts,
            policy: None,
            flaky: Vec::new(),
            reviewer: None,
            waiver: None,
            findings: Vec::new(),
            remarks: Vec::new(),
            about_tests: Vec::new(),
        }
    }

    pub fn with(&self, step: &str, verdict: Verdict) -> Self {
        let mut more = self.clone();
        more.verdicts.push((step.to_owned(), verdict));
        more
    }

    /// Takes in what a further reviewer has made of the same head, as `step`.
    pub fn join(&mut self, step: &str, further: Self) {
        self.verdicts.extend(further.verdict(step).map(|it| (step.to_owned(), it.clone())));
        if further.verdict(step).is_some() {
            self.findings.extend(further.findings);
            self.remarks.extend(further.remarks);
        }
    }

    pub fn verdict(&self, step: &str) -> Option<&Verdict> {
        self.verdicts.iter().find(|(name, _)| name == step).map(|(_, verdict)| verdict)
    }

    pub fn troubles(&self) -> Vec<Trouble> {
        // A setup that fails does so for every check.
        let mut troubles: Vec<Trouble> = Vec::new();
        for trouble in self.verdicts.iter().filter_map(|(_, verdict)| verdict.trouble()) {
            if troubles.iter().all(|known| known.headline != trouble.headline) {
                troubles.push(trouble.clone());
            }
        }
        troubles
    }

    /// The names of the checks that have failed.
    pub fn failed_checks(&self) -> Vec<&str> {
        let failed = self.verdicts.iter().filter(|(_, verdict)| verdict.trouble().is_some());
        failed.filter_map(|(step, _)| step.strip_prefix("check:")).collect()
    }

    /// The keys of the receipts that passed, by step.
    pub fn receipts(&self) -> BTreeMap<String, Digest> {
        let receipt = |(step, verdict): &(String, Verdict)| match verdict {
            Verdict::Passed(key) => Some((step.clone(), *key)),
            _ => None,
        };
        self.verdicts.iter().filter_map(receipt).collect()
    }

    /// The waiver that stands in for an approval.
    pub fn unreviewed(&self) -> Option<Waiver> {
        if self.reviewer.is_some() { None } else { self.waiver }
    }
}

impl Reported for Evidence {
    fn report(&self, report: &mut TaskReport) {
        self.head.report(report);
        report.findings.clone_from(&self.findings);
        report.result = "reviewed";
    }
}
