//! Black-box tests of the binary, on real git repositories. One binary keeps linking quick.

mod server;
mod support;

mod attended;
mod batch;
mod caches;
mod checks;
mod damage;
mod engine;
mod faults;
mod files;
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
