//! The only code that changes a disk. It knows how to make a change last, and never why.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this is the module that changes disks"
)]

mod attributes;
mod calls;
mod changes;
mod check;
mod file;
mod guard;
mod history;
mod journal;
mod lines;
mod lock;
mod look;
mod moves;
mod out_dir;
#[cfg(debug_assertions)]
mod rehearsal;
mod room;
mod undo;

pub use calls::{is_out_of_room, remove, sync_dir};
pub use changes::{Changes, InDirectory};
pub use file::{Destination, Ownership, WriteFile, create, make_dirs, replace, write_new};
pub use guard::{Guard, PART_PREFIX};
pub use lock::{Locks, PartitionLock, enclosing_log_dir, resolve};
pub use look::small_file;
pub use out_dir::{OutDir, Staged};
pub use room::{Room, bytes_freed_by, delete_for_good};
pub use undo::Undo;
