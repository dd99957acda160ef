//! What several steps do in git and on the forge.

pub mod agenda;
pub mod commit;
pub mod credit;
pub mod draft;
pub mod marks;
pub mod merging;
pub mod neighbours;
pub mod pre_push;
pub mod pull_text;
pub mod question;
pub mod repair;
pub mod signing;
pub mod stage;
pub mod talk;
pub mod terminal;
pub mod threads;
pub mod unfinished;
