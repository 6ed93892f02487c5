//! Files on another host. The store knows nothing of how they are reached.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::source::Bytes;
use super::{Access, Backend, Identity, Listing, Owner, SMALL_FILE_BYTES, Source, Stat, Store};
use crate::error::{Error, Result};
use crate::types::Position;

/// A [`Stat`] as it travels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FarStat {
    is_dir: bool,
    len: u64,
    disk_bytes: u64,
    /// Nanoseconds since the epoch.
    modified_ns: u64,
    owner: Option<Owner>,
    identity: (u64, u64),
}

impl From<Stat> for FarStat {
    fn from(stat: Stat) -> Self {
        let modified = stat.modified.duration_since(SystemTime::UNIX_EPOCH);
        Self {
            is_dir: stat.is_dir,
            len: stat.len,
            disk_bytes: stat.disk_bytes,
            modified_ns: modified.unwrap_or_default().as_nanos() as u64,
            owner: stat.owner,
            identity: (stat.identity.device, stat.identity.number),
        }
    }
}

/// The way to the files of other hosts.
pub trait FarFiles: Debug + Send + Sync {
    /// The host that a path lies on. `None` for a path that is not far.
    fn host_of(&self, path: &Path) -> Option<String>;
    fn list(&self, dir: &Path) -> Result<Listing>;
    fn stat(&self, path: &Path) -> Result<FarStat>;
    /// Exactly these bytes of a file.
    fn read(&self, path: &Path, from: Position, len: usize) -> Result<Vec<u8>>;
    fn real_path(&self, path: &Path) -> Result<PathBuf>;
    fn is_locked(&self, path: &Path) -> Result<bool>;
}

impl Store {
    /// The same store, which also reaches the files of other hosts.
    pub fn with_far(&self, far: Arc<dyn FarFiles>) -> Self {
        let near = self.0.backend.clone();
        let mut store = self.clone();
        Arc::make_mut(&mut store.0).backend = Arc::new(NearAndFar { near, far });
        store
    }
}

#[derive(Debug)]
struct NearAndFar {
    near: Arc<dyn Backend>,
    far: Arc<dyn FarFiles>,
}

impl NearAndFar {
    fn is_far(&self, path: &Path) -> bool {
        self.far.host_of(path).is_some()
    }
}

impl Backend for NearAndFar {
    fn list(&self, dir: &Path) -> Result<Listing> {
        match self.is_far(dir) {
            true => self.far.list(dir),
            false => self.near.list(dir),
        }
    }

    fn stat(&self, path: &Path) -> Result<Stat> {
        let Some(host) = self.far.host_of(path) else {
            return self.near.stat(path);
        };
        let stat = self.far.stat(path)?;
        Ok(Stat {
            is_dir: stat.is_dir,
            len: stat.len,
            disk_bytes: stat.disk_bytes,
            modified: SystemTime::UNIX_EPOCH + std::time::Duration::from_nanos(stat.modified_ns),
            owner: stat.owner,
            // Hosts that were made from one image have the same numbers for different files.
            identity: Identity::made_of((host, stat.identity)),
        })
    }

    fn open(&self, path: &Path, access: Access) -> Result<Source> {
        if !self.is_far(path) {
            return self.near.open(path, access);
        }
        let opened = self.far.stat(path)?;
        if opened.len <= SMALL_FILE_BYTES {
            let bytes = self.far.read(path, Position::START, opened.len as usize)?;
            return Ok(Source::from_bytes(path, bytes));
        }
        let len = opened.len;
        let far = self.far.clone();
        Ok(Source::new(path, len, FarFile { far, opened }, None))
    }

    fn real_path(&self, path: &Path) -> Result<PathBuf> {
        match self.is_far(path) {
            true => self.far.real_path(path),
            false => self.near.real_path(path),
        }
    }

    fn is_locked(&self, path: &Path) -> bool {
        match self.is_far(path) {
            // A host that does not answer must not pass for one whose broker has stopped.
            true => self.far.is_locked(path).unwrap_or(true),
            false => self.near.is_locked(path),
        }
    }
}

struct FarFile {
    far: Arc<dyn FarFiles>,
    opened: FarStat,
}

impl Bytes for FarFile {
    fn read_at(&self, path: &Path, position: Position, buffer: &mut [u8]) -> Result<()> {
        let bytes = self.far.read(path, position, buffer.len())?;
        if bytes.len() != buffer.len() {
            return Err(Error::Changed { path: path.into() });
        }
        buffer.copy_from_slice(&bytes);
        Ok(())
    }

    /// An append is no change.
    fn has_changed(&self, path: &Path) -> Result<bool> {
        let (then, now) = (&self.opened, self.far.stat(path)?);
        let was_rewritten = now.len == then.len && now.modified_ns != then.modified_ns;
        Ok(now.identity != then.identity || now.len < then.len || was_rewritten)
    }
}
