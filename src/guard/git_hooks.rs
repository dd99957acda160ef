//! The git hooks in which wade has a check of its own.

use crate::config::Config;

pub fn enabled(config: &Config) -> Vec<&'static str> {
    config.done.pre_push_backstop.then_some("pre-push").into_iter().collect()
}
