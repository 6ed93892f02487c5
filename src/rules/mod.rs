//! What a broker decides, each rule once and under Kafka's name for it where it has one. These are
//! pure functions: nothing here touches a file or a clock.

pub mod cleaning;
pub mod election;
pub mod epochs;
pub mod gaps;
pub mod indexing;
pub mod limits;
pub mod loader;
pub mod permissions;
pub mod placement;
pub mod producers;
pub mod quorum;
pub mod release;
pub mod replication;
pub mod retention;
pub mod rolling;
pub mod settings;
pub mod transactions;

/// A position in an index is an i32, so no `.log` may be longer than this.
pub const MAX_SEGMENT_BYTES: u64 = i32::MAX as u64;
