//! What the checks and the review have shown of one head.

use std::collections::BTreeMap;

use wade_cache::Digest;

use super::head::Head;
use crate::agents::Finding;
use crate::engine::{Reported, TaskReport};
use crate::state::{Trouble, Waiver};

#[derive(Clone, Debug)]
pub enum Verdict {
    /// With the key of its receipt.
    Passed(Digest),
    Failed(Trouble),
    /// It did not run, since something before it had not passed.
    Skipped,
    /// In a dry run: it would run.
    Planned,
}

impl Reported for Verdict {}

impl Verdict {
    pub fn stops_others(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::Skipped)
    }
}

#[derive(Clone)]
pub struct Evidence {
    pub head: Head,
    /// By step, such as `check:test`.
    pub verdicts: Vec<(String, Verdict)>,
    /// The tool that approved the change.
    pub reviewer: Option<String>,
    pub waiver: Option<Waiver>,
    /// What the reviewer asked for, if it refused the change.
    pub findings: Vec<Finding>,
}

impl Evidence {
    pub fn new(head: Head, verdicts: Vec<(String, Verdict)>) -> Self {
        Self { head, verdicts, reviewer: None, waiver: None, findings: Vec::new() }
    }

    pub fn with(&self, step: &str, verdict: Verdict) -> Self {
        let mut more = self.clone();
        more.verdicts.push((step.to_owned(), verdict));
        more
    }

    pub fn verdict(&self, step: &str) -> Option<&Verdict> {
        self.verdicts.iter().find(|(name, _)| name == step).map(|(_, verdict)| verdict)
    }

    pub fn troubles(&self) -> Vec<Trouble> {
        let trouble = |(_, verdict): &(String, Verdict)| match verdict {
            Verdict::Failed(trouble) => Some(trouble.clone()),
            _ => None,
        };
        self.verdicts.iter().filter_map(trouble).collect()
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
