//! The inside of the `kdump` binary. Its interface is the command line: nothing here is stable.
//!
//! Bytes flow one way, down the list of modules in `docs/architecture.md`.

#![deny(unsafe_code)]

mod cli;
mod codec;
mod error;
mod finding;
mod format;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod inspect;
mod log;
mod pipeline;
mod render;
mod rules;
mod schema;
mod source;
mod types;
mod wire;
mod write;

#[doc(hidden)]
pub use cli::main;
