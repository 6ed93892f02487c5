//! What a broker decides, as pure functions. Nothing here touches a file or a clock.

pub mod epochs;
pub mod indexing;
pub mod placement;
pub mod producers;
pub mod recovery;
pub mod retention;
pub mod rolling;
pub mod transactions;

/// Positions in an index are i32, so no `.log` may be longer.
pub const MAX_SEGMENT_BYTES: u64 = i32::MAX as u64;
