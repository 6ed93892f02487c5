//! The only code that changes a disk. It knows how to make a change last, and never why.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this is the module that changes disks"
)]

mod changes;
mod file;
mod journal;
mod lock;
mod moves;
mod out_dir;
mod steps;
mod undo;

pub use changes::{Changes, InDirectory};
pub use file::{Ownership, WriteFile, create, make_dirs, remove, replace, sync_dir, write_new};
pub use lock::{Locks, PartitionLock, enclosing_log_dir, resolve};
pub use out_dir::{OutDir, Room, Staged};
pub use undo::undo;

/// A directory into which the files of a partition are written. They appear there only later, together.
pub trait Destination {
    fn create(&mut self, name: &str, owner: Ownership) -> crate::error::Result<WriteFile>;
}
