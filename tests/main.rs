//! Black-box tests of the binary, on real git repositories. One binary keeps linking quick.

/// A module with one test for each case on one service. `$start` gives `None` where it cannot run.
macro_rules! conforms {
    ($module:ident, $start:expr, [$($case:ident),*]) => {
        mod $module {
            $(#[test]
            fn $case() {
                let world = crate::support::World::new();
                if let Some(service) = $start(&world) {
                    super::cases::$case(&world, &service);
                }
            })*
        }
    };
}

mod server;
mod support;

mod attended;
mod batch;
mod caches;
mod checks;
mod damage;
mod docs;
mod engine;
mod faults;
mod files;
mod first_hour;
mod forges;
mod git_hooks;
mod github;
mod guard;
mod inspect;
mod knowledge;
mod layout;
mod people;
mod pinned;
mod proof;
mod providers;
mod recovery;
mod repositories;
mod reviews;
mod run;
mod sandbox;
mod setup;
mod sharing;
mod ship;
mod skills;
mod tools;
mod train;
mod words;
