//! Files in memory. A directory exists wherever a file lies below it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Access, Backend, Identity, Listing, Source, Stat};
use crate::error::{At, Result};

/// Files that lie only in memory.
#[derive(Debug)]
pub(super) struct Memory(pub BTreeMap<PathBuf, Vec<u8>>);

impl Backend for Memory {
    fn list(&self, dir: &Path) -> Result<Listing> {
        self.stat(dir)?;
        let names: BTreeSet<_> = self
            .0
            .keys()
            .filter_map(|path| path.strip_prefix(dir).ok()?.iter().next())
            .collect();
        let (files, dirs) = names
            .into_iter()
            .map(Into::into)
            .partition(|name| self.0.contains_key(&dir.join(name)));
        Ok(Listing { files, dirs })
    }

    fn stat(&self, path: &Path) -> Result<Stat> {
        let (name, bytes) = self
            .0
            .iter()
            .find(|(name, _)| name.starts_with(path))
            .ok_or(ErrorKind::NotFound)
            .at(path)?;
        let len = bytes.len() as u64;
        let identity = Identity::made_of(path);
        Ok(Stat {
            is_dir: name != path,
            len,
            disk_bytes: len,
            modified: std::time::UNIX_EPOCH,
            owner: None,
            identity,
        })
    }

    fn open(&self, path: &Path, _: Access) -> Result<Source> {
        Ok(Source::from_bytes(
            path,
            self.0
                .get(path)
                .ok_or(ErrorKind::NotFound)
                .at(path)?
                .clone(),
        ))
    }
}
