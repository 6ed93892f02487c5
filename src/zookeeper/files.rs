//! Finds the snapshots and transaction logs in the directories that a user names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::tree::Zxid;
use crate::codec::Codec;
use crate::error::{Error, Result};
use crate::store::Store;

/// The directory in which a server keeps both kinds of file.
const FORMAT_DIR: &str = "version-2";

/// A snapshot or a transaction log.
#[derive(Debug)]
pub(super) struct File {
    pub path: PathBuf,
    /// The number in its name.
    pub zxid: Zxid,
    /// Only a snapshot can be compressed.
    pub codec: Codec,
}

/// Each list has the oldest first.
#[derive(Debug, Default)]
pub(super) struct Files {
    pub snapshots: Vec<File>,
    pub logs: Vec<File>,
}

impl Files {
    /// Finds the snapshots and the transaction logs in these directories.
    pub fn find(dirs: &[PathBuf], store: &Store) -> Result<Self> {
        let mut files = Self::default();
        let mut seen = BTreeSet::new();
        for dir in dirs {
            let mut has_any = false;
            for place in places(dir, store)? {
                if seen.insert(store.real_path(&place).unwrap_or(place.clone())) {
                    files.add(&place, store)?;
                }
                let mut all = files.snapshots.iter().chain(&files.logs);
                has_any |= all.any(|file| file.path.starts_with(dir));
            }
            if !has_any {
                let reason = "No snapshot or transaction log of ZooKeeper is here. Give its \
                    dataDir, which holds version-2.";
                return Err(Error::refused(dir, reason));
            }
        }
        for list in [&mut files.snapshots, &mut files.logs] {
            list.sort_by_key(|file| file.zxid);
            refuse_several_servers(list)?;
        }
        Ok(files)
    }

    fn add(&mut self, dir: &Path, store: &Store) -> Result<()> {
        for name in store.list(dir)?.files {
            let parts: Vec<_> = name.to_str().unwrap_or_default().split('.').collect();
            let (list, number, codec) = match parts[..] {
                ["log", number] => (&mut self.logs, number, Codec::None),
                ["snapshot", number] => (&mut self.snapshots, number, Codec::None),
                ["snapshot", number, "gz"] => (&mut self.snapshots, number, Codec::Gzip),
                ["snapshot", number, "snappy"] => (&mut self.snapshots, number, Codec::Snappy),
                _ => continue,
            };
            if let Ok(number @ 0..) = i64::from_str_radix(number, 16) {
                list.push(File {
                    path: dir.join(&name),
                    zxid: Zxid(number),
                    codec,
                });
            }
        }
        Ok(())
    }
}

/// Where the files may lie. A user may name `version-2`, the directory above it, or one that has
/// the `dataDir` and the `dataLogDir` side by side, as the container images do.
fn places(dir: &Path, store: &Store) -> Result<Vec<PathBuf>> {
    let children = store.list(dir)?.dirs;
    if children.iter().any(|name| name == FORMAT_DIR) {
        return Ok(vec![dir.join(FORMAT_DIR)]);
    }
    let mut places = vec![dir.to_path_buf()];
    for child in children {
        let place = dir.join(child).join(FORMAT_DIR);
        if store.is_dir(&place) {
            places.push(place);
        }
    }
    Ok(places)
}

/// Two servers can have different transactions under one number, so their files must not be mixed.
fn refuse_several_servers(files: &[File]) -> Result<()> {
    for pair in files.windows(2) {
        if let (Some(one), Some(other)) = (pair[0].path.parent(), pair[1].path.parent())
            && one != other
        {
            let reason = format!(
                "This and {} seem to be of two ZooKeeper servers. Give the directories of one.",
                other.display()
            );
            return Err(Error::refused(one, reason));
        }
    }
    Ok(())
}
