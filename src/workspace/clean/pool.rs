//! Choosing among a repository's clean checkouts, and freeing them.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use wade_cache::Freed;
use wade_graph::CancellationToken;

use super::checkouts::{Checkouts, Purpose, Wanted, size};
use super::lease::{self, Lease};
use super::notes::{Notes, Slot};
use crate::error::Result;
use crate::process::Log;
use crate::project::Project;
use crate::state::{Lock, logs};
use crate::wait;
use crate::workspace::limits::Limits;

const POLL: Duration = Duration::from_millis(20);

impl Checkouts {
    /// Takes the free checkout that suits best, or makes one, or waits for one.
    pub async fn lease(self: &Rc<Self>, wanted: &Wanted<'_>, log: &mut Log) -> Result<Lease> {
        let (project, options) = (self.project(), &self.limits.options);
        let (kind, most) = match wanted.purpose {
            Purpose::Run(_) => ("clean", options.check_jobs(&project.config)),
            Purpose::Read => ("review", options.jobs(&project.config)),
        };
        let mut has_room = None;
        loop {
            let slots =
                (1..=most.get()).map(|number| Slot::new(project, format!("{kind}{number}")));
            let mut slots: Vec<_> = slots.map(|slot| (slot.notes(), slot)).collect();
            slots.sort_by_key(|(notes, _)| rank(notes.as_ref(), wanted));
            let example =
                slots.iter().find(|(notes, _)| notes.is_some()).map(|it| it.1.root.clone());
            for (notes, slot) in slots {
                let Some(lock) = Lock::try_take(&slot.file("lock"))? else { continue };
                if let (None, Some(example), None) = (&notes, example.clone(), has_room) {
                    has_room = Some(wait::blocking(move || has_room_for_three(&example)).await);
                }
                if notes.is_some() || has_room != Some(false) {
                    return Lease::open(self, slot, lock, wanted, log).await;
                }
            }
            wait::sleep(POLL, wanted.cancel).await?;
        }
    }
}

/// The lowest is the best.
fn rank(notes: Option<&Notes>, wanted: &Wanted<'_>) -> (u8, bool) {
    let Some(notes) = notes else { return (3, false) };
    let is_warm = |name| notes.warm_for.iter().any(|it| it == name);
    let rank = match wanted.purpose {
        // The two kinds build with different caches, and one must be emptied to become the other.
        _ if notes.is_confined != wanted.is_confined => 4,
        _ if notes.leads_up_to(wanted) => 0,
        Purpose::Run(name) if is_warm(name) => 1,
        _ => 2,
    };
    (rank, notes.commit != Some(wanted.commit))
}

fn has_room_for_three(example: &Path) -> bool {
    let Ok(disk) = rustix::fs::statvfs(example) else { return true };
    disk.f_bavail * disk.f_frsize >= 3 * size(example).bytes
}

/// Whether `root` is one of wade's clean checkouts, and so no task's or person's.
pub fn is_clean_checkout(project: &Project, root: &Path) -> bool {
    root.parent() == Some(&project.clean_dir())
}

/// Removes the clean checkouts that no run is using.
pub async fn free_all(limits: &Rc<Limits>, cancel: &CancellationToken) -> Result<Freed> {
    let project = &limits.project;
    let checkouts = Checkouts::new(limits, &project.repo.settings().await?.into());
    let mut freed = Freed::default();
    for slot in Slot::all(project) {
        let Some(_lock) = Lock::try_take(&slot.file("lock"))? else { continue };
        let root = slot.notes().map_or(slot.root.clone(), |notes| notes.root);
        let Freed { files, bytes } = wait::blocking(move || size(&root)).await;
        let mut log = logs::open(slot.file("logs"), "teardown");
        lease::remove(&checkouts, &slot, cancel, &mut log).await?;
        freed = Freed { files: freed.files + files, bytes: freed.bytes + bytes };
    }
    std::fs::remove_dir(project.clean_dir()).ok();
    Ok(freed)
}
