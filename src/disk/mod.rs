//! The only code that changes a disk. It knows how to make a change last, and never why.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "this is the module that changes disks")]

mod file;
mod lock;
mod out_dir;

pub use file::{Ownership, WriteFile, create, make_dirs, remove, replace, sync_dir, write_new};
pub use lock::{Locks, PartitionLock, enclosing_log_dir, resolve};
pub use out_dir::{OutDir, Staged};
