//! The commands that bring wade into a project and a shell, check it, and take it out again.

pub mod check_config;
pub mod completion;
pub mod deinit;
pub mod doctor;
pub mod init;
pub mod shell_init;
mod trial;
pub mod update;
