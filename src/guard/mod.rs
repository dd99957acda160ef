//! The guards that AI tools and git call through their hooks.

pub mod git_hooks;
