//! What surrounds the graph when a person is at hand: their agent's session, planning, and worktrees.

pub mod batch_review;
pub mod deps;
pub mod launch;
pub mod planning;
pub mod readiness;
pub mod relay;
pub mod terminal;
pub mod throwaway;
pub mod worktrees;
