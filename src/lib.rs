//! The inside of the `kdump` binary. Its interface is the command line: nothing here is stable.
//!
//! Bytes flow one way, down the list of modules in `docs/architecture.md`.

#![deny(unsafe_code)]
#![cfg_attr(
    not(feature = "parquet"),
    allow(dead_code, reason = "only Parquet asks for the types of columns")
)]

mod append;
mod cli;
mod cluster;
mod codec;
mod decode;
mod disk;
mod error;
mod facts;
mod format;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod hosts;
mod internal_topics;
mod lines;
mod log;
mod memory;
mod pipeline;
mod plan;
mod problem;
mod query;
mod render;
mod rules;
mod state;
mod store;
mod types;
mod vector;
mod verdict;
mod wire;
mod zookeeper;

#[doc(hidden)]
pub use cli::main;
