//! Failures on demand, in a debug build only. `KDUMP_FAIL_AT=HOW:N` makes the Nth call fail,
//! counting from 0:
//!
//! | HOW | At the Nth call that changes a disk |
//! |---|---|
//! | `kill` | The process ends, with no clean-up |
//! | `power` | The same, and everything that was not synced is forgotten |
//! | `full` | This call and all later ones fail as on a full disk |
//!
//! With `read`, the Nth read fails instead. `Store::before_read` does that.
//!
//! The calls do reach the real disk, since the rest of kdump reads from there. For `power`, this
//! file remembers how to reverse each call until a sync covers it.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::fs::{FileExt, MetadataExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard};

use crate::store::parent_of;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Failure {
    Kill,
    Power,
    Full,
}

static PLANNED: LazyLock<Option<(Failure, u64)>> = LazyLock::new(|| {
    let text = std::env::var("KDUMP_FAIL_AT").ok()?;
    let (how, number) = text.split_once(':')?;
    let failure = match how {
        "kill" => Failure::Kill,
        "power" => Failure::Power,
        "full" => Failure::Full,
        _ => return None,
    };
    Some((failure, number.parse().ok()?))
});

/// The calls so far that change a disk.
static CALLS: AtomicU64 = AtomicU64::new(0);

/// Counts a call that changes a disk, and fails if its turn has come.
pub(super) fn before_change() -> io::Result<()> {
    let Some((failure, number)) = *PLANNED else {
        return Ok(());
    };
    if CALLS.fetch_add(1, Ordering::Relaxed) < number {
        return Ok(());
    }
    if failure == Failure::Full {
        return Err(io::ErrorKind::StorageFull.into());
    }
    if let Some(mut unsynced) = unsynced() {
        unsynced.forget().expect("a call can be reversed");
    }
    std::process::exit(2)
}

/// A file's device and inode number.
type Inode = (u64, u64);

fn inode(metadata: &Metadata) -> Inode {
    (metadata.dev(), metadata.ino())
}

/// What a power cut would take away.
#[derive(Default)]
struct Unsynced {
    /// Files that were written to, with the bytes that they had before.
    contents: HashMap<Inode, (File, Vec<u8>)>,
    /// Files that got another owner or mode, with those that they had before.
    owners: HashMap<Inode, (PathBuf, Metadata)>,
    /// Changes to directories, the oldest first.
    names: Vec<NameChange>,
}

enum NameChange {
    Added(PathBuf),
    Removed(PathBuf, Box<Former>),
    Renamed { from: PathBuf, to: PathBuf },
}

/// `None` unless the power is to be cut.
fn unsynced() -> Option<MutexGuard<'static, Unsynced>> {
    static UNSYNCED: LazyLock<Mutex<Unsynced>> = LazyLock::new(Mutex::default);
    match *PLANNED {
        Some((Failure::Power, _)) => UNSYNCED.lock().ok(),
        _ => None,
    }
}

/// Enough of a file, a link or an empty directory to make it again.
pub(super) struct Former {
    metadata: Metadata,
    bytes: Vec<u8>,
    target: Option<PathBuf>,
}

impl Former {
    /// Keeps what is about to be removed or replaced, so that a power cut can bring it back.
    pub fn of(path: &Path) -> Option<Self> {
        let unsynced = unsynced()?;
        let metadata = path.symlink_metadata().ok()?;
        let bytes = match unsynced.contents.get(&inode(&metadata)) {
            Some((_, synced)) => synced.clone(),
            None if metadata.is_file() => fs::read(path).ok()?,
            None => Vec::new(),
        };
        Some(Self {
            metadata,
            bytes,
            target: fs::read_link(path).ok(),
        })
    }

    fn make_again(&self, path: &Path) -> io::Result<()> {
        if let Some(target) = &self.target {
            return symlink(target, path);
        }
        if self.metadata.is_dir() {
            fs::create_dir(path)?;
        } else {
            fs::write(path, &self.bytes)?;
        }
        own_as(path, &self.metadata)
    }
}

fn own_as(path: &Path, metadata: &Metadata) -> io::Result<()> {
    lchown(path, Some(metadata.uid()), Some(metadata.gid()))?;
    fs::set_permissions(path, metadata.permissions())
}

/// Remembers a new name until its directory is synced.
pub(super) fn note_added(path: &Path) {
    if let Some(mut unsynced) = unsynced() {
        unsynced.names.push(NameChange::Added(path.into()));
    }
}

/// Remembers a removal until its directory is synced.
pub(super) fn note_removed(path: &Path, former: Option<Former>) {
    if let Some(mut unsynced) = unsynced()
        && let Some(former) = former
    {
        unsynced.owners.remove(&inode(&former.metadata));
        let change = NameChange::Removed(path.into(), Box::new(former));
        unsynced.names.push(change);
    }
}

/// Remembers a rename until its directories are synced.
pub(super) fn note_renamed(from: &Path, to: &Path, replaced: Option<Former>) {
    note_removed(to, replaced);
    if let Some(mut unsynced) = unsynced() {
        for (path, _) in unsynced.owners.values_mut() {
            if path == from {
                *path = to.into();
            }
        }
        unsynced.names.push(NameChange::Renamed {
            from: from.into(),
            to: to.into(),
        });
    }
}

/// Remembers a file as it was before a write, until it is synced.
pub(super) fn note_writing(path: &Path, file: &File) {
    if let Some(mut unsynced) = unsynced() {
        let metadata = file.metadata().expect("the file is open");
        unsynced
            .contents
            .entry(inode(&metadata))
            .or_insert_with(|| {
                let handle = file.try_clone().expect("the file is open");
                (handle, fs::read(path).expect("the file has this name"))
            });
    }
}

/// Remembers a file's owner and mode before they change, until it is synced.
pub(super) fn note_owning(path: &Path) {
    if let Some(mut unsynced) = unsynced()
        && let Ok(metadata) = path.symlink_metadata()
        && !metadata.is_symlink()
    {
        let entry = unsynced.owners.entry(inode(&metadata));
        entry.or_insert((path.into(), metadata));
    }
}

/// From now on, a power cut keeps what was done to this file or directory.
pub(super) fn note_synced(path: &Path, file: &File) {
    let Some(mut unsynced) = unsynced() else {
        return;
    };
    let inode = inode(&file.metadata().expect("the file is open"));
    unsynced.contents.remove(&inode);
    unsynced.owners.remove(&inode);

    // A rename is never half done, so it lasts once either of its directories is synced. What
    // happened before to its two names then lasts too.
    let mut lasting: Vec<PathBuf> = Vec::new();
    let mut left = Vec::new();
    while let Some(change) = unsynced.names.pop() {
        let names = match &change {
            NameChange::Added(name) | NameChange::Removed(name, _) => vec![name.clone()],
            NameChange::Renamed { from, to } => vec![from.clone(), to.clone()],
        };
        let lasts = |name: &PathBuf| parent_of(name) == path || lasting.contains(name);
        if names.iter().any(lasts) {
            lasting.extend(names);
        } else {
            left.push(change);
        }
    }
    left.reverse();
    unsynced.names = left;
}

impl Unsynced {
    fn forget(&mut self) -> io::Result<()> {
        for (file, bytes) in self.contents.values() {
            file.set_len(bytes.len() as u64)?;
            file.write_all_at(bytes, 0)?;
        }
        for (path, metadata) in self.owners.values() {
            own_as(path, metadata)?;
        }
        while let Some(change) = self.names.pop() {
            let reversed = match change {
                NameChange::Added(path) if path.is_dir() && !path.is_symlink() => {
                    fs::remove_dir_all(path)
                }
                NameChange::Added(path) => fs::remove_file(path),
                NameChange::Removed(path, former) => former.make_again(&path),
                NameChange::Renamed { from, to } => fs::rename(to, from),
            };
            match reversed {
                // Its directory was removed, and that has been synced.
                Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => {}
                result => result?,
            }
        }
        Ok(())
    }
}
