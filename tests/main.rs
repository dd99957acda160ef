//! Black-box tests of the binary, on real git repositories. One binary keeps linking quick.

mod support;

mod checks;
mod git_hooks;
mod guard;
mod inspect;
mod knowledge;
mod recovery;
mod run;
mod sandbox;
mod setup;
mod skills;
mod tools;
