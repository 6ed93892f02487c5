//! One pass over a node's disks.
//!
//! The result is [`NodeFacts`], a plain value that serde can write. It tells what is there, and
//! what is wrong with the bytes. What that means for the broker is decided in `verdict`, so no
//! problem in the facts has a consequence yet.

pub mod assignments;
mod checker;
pub mod config;
mod contents;
mod coordinators;
mod epochs;
pub mod failures;
pub mod files;
pub mod indexes;
pub mod load;
pub mod log_dirs;
pub mod lone_index;
pub mod look;
pub mod metadata;
pub mod node;
pub mod owners;
pub mod partition;
mod release;
mod remote;
pub mod replica;
pub mod retention;
pub mod segment;
pub mod small_file;

pub use checker::{Checker, Observer};
pub use node::NodeFacts;
pub use segment::{Run, Sightings};
