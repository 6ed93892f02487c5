//! Whether the disks have room for a plan.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk::Room;
use crate::error::Result;

/// What a small file may take on a disk, with its directory entry and its line in the journal.
pub const SMALL_FILE_BYTES: u64 = 16 << 10;

/// The room that one change takes.
#[derive(Serialize, Deserialize)]
pub struct Need {
    /// Where it writes.
    #[serde(with = "crate::types::any_path")]
    pub path: PathBuf,
    pub written_bytes: u64,
    /// What it moves into the undo directory.
    pub saved_bytes: u64,
}

/// One disk on which steps write.
struct Disk {
    room: Room,
    /// A path on it, for the message.
    path: PathBuf,
    /// How much more it holds than before the first step.
    grown_bytes: u64,
    /// The most that this has been.
    peak_bytes: u64,
}

/// Fails if a disk has no room. Each item is what one commit needs. An undo directory on the same
/// disk frees nothing, and one on another disk frees each commit's old files before the next
/// begins.
pub fn check(commits: impl Iterator<Item = Vec<Need>>, undo_dir: &Path) -> Result<()> {
    let undo = Room::at(undo_dir)?;
    let mut saved_bytes = 0;
    let mut disks = BTreeMap::<u64, Disk>::new();
    for needs in commits {
        let mut freed = Vec::new();
        for need in needs {
            let room = Room::at(&need.path)?;
            if room.device != undo.device {
                freed.push((room.device, need.saved_bytes));
                saved_bytes += need.saved_bytes;
            }
            let disk = disks.entry(room.device).or_insert(Disk {
                room,
                path: need.path,
                grown_bytes: 0,
                peak_bytes: 0,
            });
            disk.grown_bytes += need.written_bytes;
            disk.peak_bytes = disk.peak_bytes.max(disk.grown_bytes);
        }
        for (device, bytes) in freed {
            let disk = disks.get_mut(&device).expect("it was just entered");
            disk.grown_bytes = disk.grown_bytes.saturating_sub(bytes);
        }
    }
    let hint = ". Free some room, or choose an --undo-dir on another disk. Nothing was changed";
    for disk in disks.values() {
        disk.room.check(&disk.path, disk.peak_bytes, hint)?;
    }
    undo.check(undo_dir, saved_bytes, hint)
}
