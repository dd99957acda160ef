//! The agents of a task: which tool each role gets, how it is started, and what becomes of its work.

pub mod agent;
pub mod allowance;
pub mod casting;
pub mod delegate;
pub mod methods;
pub mod work;
