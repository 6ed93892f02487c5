//! How full a local disk is.

use std::path::Path;

use rustix::fs::StatVfsMountFlags;
use serde::{Deserialize, Serialize};

/// The room on a file system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Space {
    pub total_bytes: u64,
    pub used_bytes: u64,
    /// What a user other than root can still write.
    pub free_bytes: u64,
    /// How many more files such a user can make. `None` if the file system sets no limit.
    pub free_files: Option<u64>,
    pub is_read_only: bool,
}

impl Space {
    /// Of the file system that holds `dir`. `None` if it does not say, or if `dir` is no local
    /// directory. The dot makes an archive fail, whose disk is not the broker's.
    pub fn of(dir: &Path) -> Option<Self> {
        let found = rustix::fs::statvfs(dir.join("."))
            .ok()
            .filter(|found| found.f_blocks > 0)?;
        let bytes = |blocks: u64| blocks.saturating_mul(found.f_frsize);
        let used_bytes = bytes(found.f_blocks.saturating_sub(found.f_bfree));
        let free_files = match found.f_files {
            0 => None,
            _ => Some(found.f_favail),
        };
        Some(Self {
            total_bytes: bytes(found.f_blocks),
            used_bytes,
            free_bytes: bytes(found.f_bavail),
            free_files,
            is_read_only: found.f_flag.contains(StatVfsMountFlags::RDONLY),
        })
    }

    /// As `df` counts it: what is reserved for root is left out.
    pub fn used_percent(&self) -> u64 {
        let usable = u128::from(self.used_bytes) + u128::from(self.free_bytes);
        (u128::from(self.used_bytes) * 100).div_ceil(usable.max(1)) as u64
    }
}
