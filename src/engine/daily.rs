//! What `ship` has spent in the last 24 hours, on this machine and on those that share with it.

use std::rc::Rc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use wade_cache::{Manifest, PublicKey, Receipt};

use crate::error::{Error, Result};
use crate::manifest_kind::ManifestKind;
use crate::project::Project;

const DAY: SignedDuration = SignedDuration::from_hours(24);

pub struct DailyBudget {
    pub project: Rc<Project>,
    pub limit_usd: f64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Payment {
    at: Timestamp,
    usd: f64,
}

fn manifest(key: PublicKey) -> Manifest {
    ManifestKind::Spending.manifest().with("key", key)
}

impl DailyBudget {
    /// The day's payments under one key, oldest first. Machines that share the key each have a
    /// list, so all copies count.
    fn payments_of(&self, key: PublicKey) -> Result<Vec<Payment>> {
        let (keyring, name) = (self.project.keyring()?, manifest(key).key());
        let shared = self.project.mirror()?.receipts(name).into_iter().flatten();
        let shared = shared.filter(|(_, signer)| *signer == key).map(|(receipt, _)| receipt);
        let copies = shared.chain(self.project.store.get(name, keyring).ok());
        let lists = copies.filter_map(|receipt| Vec::<Payment>::deserialize(&receipt.output).ok());
        let since = Timestamp::now() - DAY;
        let mut payments: Vec<_> = lists.flatten().filter(|payment| payment.at > since).collect();
        payments.sort_by_key(|payment| payment.at);
        payments.dedup();
        Ok(payments)
    }

    fn payments(&self) -> Result<Vec<Payment>> {
        let mut keys = self.project.keyring()?.trusted();
        keys.sort_by_key(ToString::to_string);
        keys.dedup();
        let lists: Vec<_> =
            keys.into_iter().map(|key| self.payments_of(key)).collect::<Result<_>>()?;
        let mut payments = lists.concat();
        payments.sort_by_key(|payment| payment.at);
        Ok(payments)
    }

    /// Nothing is left of a budget that cannot be read.
    pub fn left_usd(&self) -> f64 {
        self.payments().map_or(0.0, |all| self.limit_usd - all.iter().map(|it| it.usd).sum::<f64>())
    }

    pub fn spend(&self, usd: f64) -> Result<()> {
        let key = self.project.keyring()?.public();
        let mut payments = self.payments_of(key)?;
        payments.push(Payment { at: Timestamp::now(), usd });
        self.project.keep(&Receipt::new(manifest(key), serde_json::json!(payments)))
    }

    /// The error for a task that it stops, with the time at which some of it is free again.
    pub fn exhausted(&self) -> Error {
        let payments = match self.payments() {
            Ok(payments) => payments,
            Err(error) => return error,
        };
        let mut counted: f64 = payments.iter().map(|payment| payment.usd).sum();
        let frees_some = payments.iter().find(|payment| {
            counted -= payment.usd;
            counted < self.limit_usd
        });
        let error = Error::paused(format!("the daily budget of ${:.2} is spent", self.limit_usd));
        let retry_at = frees_some.map_or(Timestamp::now(), |payment| payment.at) + DAY;
        error.hint("wait, or raise `ship.daily_budget_usd`").retry_at(retry_at)
    }
}
