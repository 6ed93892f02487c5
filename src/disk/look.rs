//! Looking at what is on a disk. A read that fails is an error here, and never means "absent".

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::calls;
use crate::error::{Error, Result};
use crate::format::names::FileKind;

/// What has this name, which may be a link that leads nowhere. `None` if nothing has.
pub(super) fn metadata(path: &Path) -> Result<Option<Metadata>> {
    // Nothing can lie below a file, or have a name that is too long.
    const ABSENT: [ErrorKind; 3] = [
        ErrorKind::NotFound,
        ErrorKind::NotADirectory,
        ErrorKind::InvalidFilename,
    ];
    match calls::read(path, || path.symlink_metadata()) {
        Ok(metadata) => Ok(Some(metadata)),
        Err(Error::Io { cause, .. }) if ABSENT.contains(&cause.kind()) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Whether anything has this name.
pub(super) fn is_taken(path: &Path) -> Result<bool> {
    Ok(metadata(path)?.is_some())
}

/// Whether it is a directory, and not a link to one.
pub(super) fn is_dir(path: &Path) -> Result<bool> {
    Ok(metadata(path)?.is_some_and(|metadata| metadata.is_dir()))
}

/// The paths of everything in a directory. One that does not exist has none.
pub(super) fn entries(dir: &Path) -> Result<BTreeSet<PathBuf>> {
    let listed = calls::read(dir, || {
        fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect()
    });
    match listed {
        Err(error) if error.is_not_found() => Ok(BTreeSet::new()),
        result => result,
    }
}

/// The bytes of a small file. `None` if there is no regular file of this name.
pub fn small_file(path: &Path) -> Result<Option<Vec<u8>>> {
    const MOST_BYTES: u64 = 1 << 20;
    let read = || {
        if !path.metadata()?.is_file() {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        File::open(path)?.take(MOST_BYTES).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    };
    match calls::read(path, read) {
        Err(error) if error.is_not_found() => Ok(None),
        result => result,
    }
}

/// The length and the CRC-32C of a file's bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Fingerprint {
    pub bytes: u64,
    pub crc32c: u32,
}

impl Fingerprint {
    /// A link counts as the path that it holds. A pipe or a socket counts as empty.
    pub fn of(path: &Path) -> Result<Self> {
        calls::read(path, || {
            let mut found = Self::default();
            let metadata = path.symlink_metadata()?;
            if metadata.is_symlink() {
                found.add(fs::read_link(path)?.as_os_str().as_encoded_bytes());
            } else if metadata.is_file() {
                found.add_file(File::open(path)?, metadata.len())?;
            }
            Ok(found)
        })
    }

    fn add(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len() as u64;
        self.crc32c = crc32c::crc32c_append(self.crc32c, bytes);
    }

    fn add_file(&mut self, mut file: File, len: u64) -> io::Result<()> {
        let mut buffer = vec![0; len.clamp(4 << 10, 256 << 10) as usize];
        loop {
            let len = file.read(&mut buffer)?;
            if len == 0 {
                return Ok(());
            }
            self.add(&buffer[..len]);
        }
    }
}

/// A digest of the names and lengths of a partition's segments. It changes when a broker appends,
/// rolls or deletes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct SegmentsDigest(pub u32);

impl SegmentsDigest {
    /// Sums up the names and sizes of the `.log` files that the directory has now.
    pub fn of(dir: &Path) -> Result<Self> {
        let mut digest = Self::default();
        for path in entries(dir)? {
            digest.add(path.file_name().unwrap_or_default(), &path)?;
        }
        Ok(digest)
    }

    /// Counts the file at `path` under this name, if that is a segment's.
    pub fn add(&mut self, name: &OsStr, path: &Path) -> Result<()> {
        let name = name.as_encoded_bytes();
        if name.ends_with(FileKind::Log.suffix().as_bytes())
            && let Some(metadata) = metadata(path)?
        {
            let crc = crc32c::crc32c_append(crc32c::crc32c(name), &metadata.len().to_be_bytes());
            self.0 = self.0.wrapping_add(crc);
        }
        Ok(())
    }
}
