//! The local file system.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::fs::{FileType, fstat};
use rustix::process::{Flock, FlockType, fcntl_getlk};

use super::guard::GuardedMap;
use super::source::Bytes;
use super::{
    Access, Backend, Identity, Listing, Owner, SMALL_FILE_BYTES, Source, Stat, or_current,
};
use crate::error::{At, Error, Result};
use crate::types::Position;

const TAIL_BYTES: usize = 256;
/// The kernel dates a file before it lengthens it. An append has done both by this time.
const APPEND_TIME: Duration = Duration::from_millis(200);

/// This machine's own disks.
#[derive(Debug)]
pub(super) struct Local;

impl From<&Metadata> for Stat {
    fn from(metadata: &Metadata) -> Self {
        Self {
            is_dir: metadata.is_dir(),
            len: metadata.len(),
            disk_bytes: metadata.blocks() * 512,
            modified: metadata.modified().unwrap_or(std::time::UNIX_EPOCH),
            owner: Some(Owner {
                user: metadata.uid(),
                group: metadata.gid(),
                mode: metadata.mode() & 0o7777,
            }),
            identity: Identity {
                device: metadata.dev(),
                number: metadata.ino(),
            },
        }
    }
}

impl Backend for Local {
    fn list(&self, dir: &Path) -> Result<Listing> {
        before_read(dir)?;
        let mut listing = Listing::default();
        for entry in fs::read_dir(or_current(dir)).at(dir)? {
            let entry = entry.at(dir)?;
            let is_dir = match entry.file_type() {
                Ok(kind) => kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()),
                // A running broker has just deleted it.
                Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
                Err(cause) => return Err(cause).at(&entry.path()),
            };
            if is_dir {
                listing.dirs.push(entry.file_name());
            } else {
                listing.files.push(entry.file_name());
            }
        }
        Ok(listing)
    }

    fn stat(&self, path: &Path) -> Result<Stat> {
        before_read(path)?;
        Ok(Stat::from(&or_current(path).metadata().at(path)?))
    }

    fn open(&self, path: &Path, access: Access) -> Result<Source> {
        before_read(path)?;
        // Without O_NONBLOCK, opening a FIFO would wait for a writer.
        let file = OpenOptions::new()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(path)
            .at(path)?;
        source_of(path, file, access)
    }

    fn real_path(&self, path: &Path) -> Result<PathBuf> {
        or_current(path).canonicalize().at(path)
    }

    fn is_locked(&self, path: &Path) -> bool {
        lock_on(path).is_some()
    }
}

/// The fcntl lock that another process holds on this file.
fn lock_on(path: &Path) -> Option<Flock> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || own_locks().contains(&Stat::from(&metadata).identity) {
        return None;
    }
    let file = File::open(path).ok()?;
    fcntl_getlk(&file, &Flock::from(FlockType::WriteLock)).ok()?
}

/// The number of the read that is to fail, counting from 0.
static FAILING_READ: LazyLock<Option<u64>> = LazyLock::new(|| {
    let text = std::env::var("KDUMP_FAIL_AT").ok()?;
    text.strip_prefix("read:")?.parse().ok()
});

/// Comes before each read of a local disk. In a debug build, `KDUMP_FAIL_AT=read:N` makes the
/// Nth one fail with an I/O error.
pub(super) fn before_read(path: &Path) -> Result<()> {
    static READS: AtomicU64 = AtomicU64::new(0);
    if cfg!(debug_assertions)
        && let Some(number) = *FAILING_READ
        && READS.fetch_add(1, Ordering::Relaxed) == number
    {
        // A test cannot tell otherwise whether a run that went on had come this far.
        eprintln!("KDUMP_FAIL_AT: this read fails: {}", path.display());
        return Err(std::io::Error::from_raw_os_error(libc::EIO)).at(path);
    }
    Ok(())
}

/// How many memory maps this machine allows one process. `None` where it does not tell.
pub(super) fn max_map_count() -> Option<u64> {
    let text = fs::read_to_string("/proc/sys/vm/max_map_count").ok()?;
    text.trim().parse().ok()
}

/// The process that holds the lock on this local file. `None` also if it runs in another
/// container or on another host.
pub(super) fn lock_holder(path: &Path) -> Option<u32> {
    u32::try_from(lock_on(path)?.pid?.as_raw_nonzero().get()).ok()
}

/// A file on which this process holds an fcntl lock. Closing any descriptor of such a file drops
/// the lock, so the store does not open the file while this value lives.
pub struct OwnLock(Identity);

fn own_locks() -> MutexGuard<'static, Vec<Identity>> {
    static LOCKS: Mutex<Vec<Identity>> = Mutex::new(Vec::new());
    LOCKS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl OwnLock {
    /// Notes that this process holds the lock, until the value is dropped.
    pub fn new(identity: Identity) -> Self {
        own_locks().push(identity.clone());
        Self(identity)
    }
}

impl Drop for OwnLock {
    fn drop(&mut self) {
        own_locks().retain(|identity| *identity != self.0);
    }
}

pub(super) fn source_of(path: &Path, file: File, access: Access) -> Result<Source> {
    // This is cheaper than `File::metadata`, and most of a broker's files are small.
    let stat = fstat(&file).map_err(std::io::Error::from).at(path)?;
    if !FileType::from_raw_mode(stat.st_mode).is_file() {
        return Err(Error::refused(
            path,
            "This is not a regular file. To read a pipe, give - and redirect standard input.",
        ));
    }
    let len = stat.st_size as u64;
    if len <= SMALL_FILE_BYTES {
        let mut bytes = vec![0; len as usize];
        return read_exact(&file, path, Position::START, &mut bytes)
            .map(|()| Source::from_bytes(path, bytes));
    }
    let modified = (stat.st_mtime as i64, stat.st_mtime_nsec as i64);
    // The file system, or a limit on address space, may allow no map.
    let map = (access == Access::Map)
        .then(|| GuardedMap::new(&file, 0, len).ok())
        .flatten();
    let tail = tail_before(&file, path, len)?;
    Ok(Source::new(
        path,
        len,
        LargeFile {
            file,
            len,
            modified,
            tail,
        },
        map,
    ))
}

fn read_exact(file: &File, path: &Path, position: Position, buffer: &mut [u8]) -> Result<()> {
    file.read_exact_at(buffer, position.0)
        .map_err(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => Error::Changed { path: path.into() },
            _ => Error::Read {
                path: path.into(),
                position,
                cause,
            },
        })
}

fn tail_before(file: &File, path: &Path, end: u64) -> Result<[u8; TAIL_BYTES]> {
    let mut tail = [0; TAIL_BYTES];
    read_exact(file, path, Position(end) - TAIL_BYTES as u64, &mut tail).map(|()| tail)
}

/// An open file, and how it looked when it was opened.
struct LargeFile {
    file: File,
    len: u64,
    /// In seconds and nanoseconds.
    modified: (i64, i64),
    tail: [u8; TAIL_BYTES],
}

impl Bytes for LargeFile {
    fn read_at(&self, path: &Path, position: Position, buffer: &mut [u8]) -> Result<()> {
        read_exact(&self.file, path, position, buffer)
    }

    fn map_part(&self, from: Position, len: u64) -> Option<GuardedMap> {
        GuardedMap::new(&self.file, from.0, len).ok()
    }

    /// A writer that only appends, or fills the zeros that it preallocated, leaves what was read
    /// true.
    fn has_changed(&self, path: &Path) -> Result<bool> {
        let now = self.file.metadata().at(path)?;
        let len = self.len;
        if now.len() < len {
            return Ok(true);
        }
        if (now.mtime(), now.mtime_nsec()) == self.modified || self.tail == [0; TAIL_BYTES] {
            return Ok(false);
        }
        if now.len() == len {
            std::thread::sleep(APPEND_TIME);
        }
        Ok(self.file.metadata().at(path)?.len() <= len
            || tail_before(&self.file, path, len)? != self.tail)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEN: usize = 1 << 20;

    /// Opens a file of sevens, lets `edit` at it, and reads what was its last byte.
    fn last_byte_after(access: Access, edit: impl Fn(&File)) -> Result<u8> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, vec![7; LEN]).unwrap();
        file.as_file().set_modified(std::time::UNIX_EPOCH).unwrap();
        let source = Local.open(file.path(), access).unwrap();
        edit(file.as_file());
        source.read(|window| Ok(window.get(Position(LEN as u64 - 1), 1)?[0]))
    }

    #[test]
    fn a_file_that_is_cut_or_rewritten_under_its_reader_is_an_error() {
        let edits: [fn(&File); 4] = [
            |file| file.set_len(100).unwrap(),
            |file| file.set_len(LEN as u64 - 5).unwrap(),
            |file| file.write_all_at(&[8], 5000).unwrap(),
            |file| file.write_all_at(&vec![8; 2 * LEN], 0).unwrap(),
        ];
        for (access, edit) in [Access::Map, Access::Read]
            .into_iter()
            .flat_map(|access| edits.map(|it| (access, it)))
        {
            assert!(matches!(
                last_byte_after(access, edit),
                Err(Error::Changed { .. })
            ));
        }
    }

    #[test]
    fn an_append_is_no_change() {
        assert_eq!(
            last_byte_after(Access::Map, |file| file
                .write_all_at(&[8], LEN as u64)
                .unwrap())
            .unwrap(),
            7
        );
    }
}
