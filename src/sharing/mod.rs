//! Receipts and journals that travel between machines.
