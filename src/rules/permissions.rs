//! What a broker's user must be allowed to do with each file.

use crate::format::names::{self, FileKind, FileName};

/// What a broker needs of a file that it only reads.
pub const READ: u32 = 0o4;
/// What a broker needs of a file that it opens to change.
pub const READ_AND_WRITE: u32 = 0o6;
/// A broker lists each of its directories, and makes and renames files in them.
pub const DIRECTORY: u32 = 0o7;

/// The permission bits that a file in a partition's directory needs. The loader refuses a directory
/// with any file that it cannot read, and opens segments and their indexes for writing.
pub fn for_partition_file(name: &str) -> u32 {
    if FileName::parse(name)
        .kind
        .is_some_and(|kind| kind < FileKind::ProducerSnapshot)
    {
        READ_AND_WRITE
    } else {
        READ
    }
}

/// The same for a file directly in a log directory, unless the broker never opens it.
pub fn for_log_dir_file(name: &str) -> Option<u32> {
    let is_read = names::marks_log_dir(name) || name == names::BOOTSTRAP_SNAPSHOT;
    if name == names::LOCK {
        Some(READ_AND_WRITE)
    } else if is_read {
        Some(READ)
    } else {
        None
    }
}
