//! The built program beside its peers and beside git: `cargo bench --bench speed [-- GROUP...]`.

mod batches;
mod commands;
#[path = "../../tests/github/fake.rs"]
#[allow(dead_code, reason = "the benchmark uses only part of the test harness")]
mod fake;
#[path = "../../tests/forges"]
#[allow(dead_code, unused_imports, reason = "the benchmark uses only part of the test harness")]
mod forges {
    pub mod gitea;
    pub mod gitlab;
    pub mod host;
}
/// Where the tests have the fake.
mod github {
    pub(crate) use crate::fake;
}
mod pairs;
mod peers;
mod projects;
mod pull_request;
mod requests;
mod sandbox;
#[path = "../../tests/server.rs"]
#[allow(dead_code, reason = "the benchmark uses only part of the test harness")]
mod server;
#[path = "../../tests/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the benchmark uses only part of the test harness")]
mod support;
mod timing;
mod watch;

/// The sizes of the generated repositories, in files.
const SIZES: [usize; 2] = [300, 20_000];

const GROUPS: [(&str, fn()); 15] = [
    ("guard", pairs::guard),
    ("checks", || SIZES.into_iter().for_each(pairs::cached_checks)),
    ("outputs", pairs::restore_outputs),
    ("list", pairs::list_worktrees),
    ("create", || SIZES.into_iter().for_each(pairs::create_worktree)),
    ("pull-request", pull_request::one_task),
    ("parallel", pairs::parallel_tasks),
    ("rerun", || [100, 1000].into_iter().for_each(pairs::rerun)),
    ("train", batches::train),
    ("shared-file", batches::shared_file),
    ("scale", batches::scale),
    ("sandbox", sandbox::costs),
    ("commands", commands::small_and_large),
    ("watch", watch::idle),
    ("requests", requests::on_each_forge),
];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let names = GROUPS.map(|(name, _)| name);
    assert!(wanted.iter().all(|name| names.contains(&name.as_str())), "the groups are {names:?}");
    println!("| Work | wade | Beside | Its time | Speed |\n|---|---|---|---|---|");
    for (name, group) in GROUPS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            group();
        }
    }
}
