//! One file for each structure on a broker's disk, reading and encoding side by side.

pub mod batch;
pub mod builder;
pub mod checkpoint;
pub mod control;
pub mod crc;
pub mod index;
pub mod legacy;
pub mod meta;
pub mod names;
pub mod payload;
pub mod producer_snapshot;
pub mod raft;
pub mod record;
