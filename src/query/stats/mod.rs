//! What a directory holds, and why so much of it.

pub mod clients;
pub mod holds;
pub mod keys;
pub mod measured;
pub mod partition;
pub mod reason;
pub mod topic;
pub mod totals;
pub mod traffic;
pub mod usage;
