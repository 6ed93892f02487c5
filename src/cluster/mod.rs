//! Holds the nodes of a cluster against each other.
//!
//! [`node`] has the facts of one node, which may come from its disks or from a digest. [`compare`]
//! finds how the copies of one partition differ. [`verdict`] says what Kafka will make of that.

pub mod compare;
pub mod digest;
mod epochs;
pub mod node;
mod pair;
mod partition;
mod quorum;
pub mod ranges;
pub mod verdict;
