//! Sends each path to its back end: the local disk, a bucket, or an archive on either of
//! them or on standard input.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::archive::{self, Archive, is_archive_name};
use super::local::Local;
use super::s3::Buckets;
use super::{Access, Backend, Listing, Source, Stat, locked, stdin};
use crate::error::{Error, Result};
use crate::types::Position;

/// Whether a path is a URL, such as `s3://bucket/prefix`. Taking one apart can leave just `s3:`.
pub fn is_url(path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    let scheme = bytes
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric())
        .count();
    bytes == b"s3:" || (scheme > 1 && bytes[scheme..].starts_with(b"://"))
}

/// The paths at and above `path` that are named like archives, the outermost first.
fn archive_names(path: &Path) -> Vec<&Path> {
    let bytes = path.as_os_str().as_encoded_bytes();
    let mut dots = memchr::memchr_iter(b'.', bytes);
    if !dots.any(|at| matches!(bytes[at + 1..], [b't', b'a' | b'g' | b'z', ..])) {
        return Vec::new();
    }
    let mut named: Vec<_> = path
        .ancestors()
        .filter(|path| path.file_name().is_some_and(is_archive_name))
        .collect();
    named.reverse();
    named
}

/// Fails for a path that only a store can reach, and that therefore cannot be written to.
pub fn require_local(path: &Path) -> Result<()> {
    let advice = "Give a directory on a local disk";
    if is_url(path) {
        return Err(Error::refused(
            path,
            format!("kdump only reads from a URL and never writes to one. {advice}."),
        ));
    }
    if stdin::holds(path) || archive_names(path).into_iter().any(|path| !path.is_dir()) {
        return Err(Error::refused(
            path,
            format!("kdump only reads an archive and never writes to one. {advice}."),
        ));
    }
    Ok(())
}

#[derive(Debug, Default)]
pub(super) struct Anywhere {
    pub buckets: Buckets,
    /// `None` for a directory that is only named like an archive.
    archives: Mutex<HashMap<PathBuf, Option<Arc<Archive>>>>,
}

impl Anywhere {
    fn outside(&self, path: &Path) -> &dyn Backend {
        if is_url(path) { &self.buckets } else { &Local }
    }

    /// The archive that a path is or lies in. It is read when first asked for.
    pub fn archive(&self, path: &Path) -> Result<Option<Arc<Archive>>> {
        if stdin::holds(path) {
            return stdin::archive().map(Some);
        }
        for named in archive_names(path) {
            let mut archives = locked(&self.archives);
            if !archives.contains_key(named) {
                archives.insert(named.into(), self.read_archive(named)?);
            }
            if let Some(archive) = &archives[named] {
                return Ok(Some(archive.clone()));
            }
        }
        Ok(None)
    }

    fn read_archive(&self, path: &Path) -> Result<Option<Arc<Archive>>> {
        let backend = self.outside(path);
        let stat = backend.stat(path)?;
        if stat.is_dir {
            return Ok(None);
        }
        let source = backend.open(path, Access::Read)?;
        Ok(Some(Arc::new(Archive::read(source, stat.identity)?)))
    }

    /// Fails if the path is, or leads into, an archive of a format that kdump does not read.
    fn refuse_foreign_archive(&self, path: &Path) -> Result<()> {
        for file in path.ancestors() {
            if file.file_name().is_some_and(archive::foreign::is_name)
                && let Ok(source) = self.outside(file).open(file, Access::Read)
            {
                let mut head = [0; archive::HEAD_BYTES];
                archive::foreign::refuse(file, source.peek(Position::START, &mut head)?)?;
            }
        }
        Ok(())
    }

    fn with<T>(&self, path: &Path, work: impl FnOnce(&dyn Backend) -> Result<T>) -> Result<T> {
        if let Some(archive) = self.archive(path)? {
            return work(&*archive);
        }
        let result = work(self.outside(path));
        if result.is_err() {
            self.refuse_foreign_archive(path)?;
        }
        result
    }
}

impl Backend for Anywhere {
    fn list(&self, dir: &Path) -> Result<Listing> {
        self.with(dir, |backend| backend.list(dir))
    }

    fn stat(&self, path: &Path) -> Result<Stat> {
        self.with(path, |backend| backend.stat(path))
    }

    fn open(&self, path: &Path, access: Access) -> Result<Source> {
        if path.file_name().is_some_and(archive::foreign::is_name) {
            self.refuse_foreign_archive(path)?;
        }
        self.with(path, |backend| backend.open(path, access))
    }

    fn real_path(&self, path: &Path) -> Result<PathBuf> {
        self.with(path, |backend| backend.real_path(path))
    }

    fn is_locked(&self, path: &Path) -> bool {
        self.with(path, |backend| Ok(backend.is_locked(path)))
            .unwrap_or(false)
    }
}
