//! The writer: it appends batches to a partition as a broker does.

pub mod appender;
pub mod batcher;
pub mod history;
pub mod indexes;
pub mod input;
pub mod progress;
mod reopen;
mod segment;
pub mod settings;
pub mod target;
