//! The appender, the index rebuild and salvage. The only place that changes a disk.

pub mod appender;
pub mod batcher;
mod disk;
mod history;
mod indexes;
pub mod input;
pub mod lock;
pub mod out_dir;
pub mod progress;
pub mod rebuild;
mod reopen;
pub mod salvage;
mod segment;
pub mod settings;
pub mod target;
