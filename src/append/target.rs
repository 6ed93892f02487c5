//! The partition directory of `write`: whether it may be written to, and holding it meanwhile.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::disk;
use crate::disk::{Locks, Ownership, PartitionLock, enclosing_log_dir, resolve};
use crate::error::{Error, Result};
use crate::format::names::{self, DirName, FileKind};
use crate::log::Reading;
use crate::log::discover::Discovery;
use crate::log::log_dir::{Found, LogDir};
use crate::log::partition::Partition;
use crate::state::Brokers;
use crate::store::parent_of;
use crate::types::Uuid;

/// What the user has allowed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Consent {
    pub append: bool,
    pub in_log_dir: bool,
}

/// A partition that is locked for writing.
pub struct Target {
    /// As it was found.
    pub partition: Partition,
    /// Of new files.
    pub(super) owner: Ownership,
    /// The clean-shutdown marker, while it is away.
    marker: Option<(PathBuf, Vec<u8>, Ownership)>,
    _locks: (Locks, PartitionLock),
}

/// The log directory that `dir` is, or is to be, a partition of.
fn log_dir_of(dir: &Path, consent: Consent) -> Result<Option<PathBuf>> {
    let Some(log_dir) = enclosing_log_dir(dir)? else {
        return Ok(None);
    };
    let real = resolve(dir)?;
    let is_child = parent_of(&real) == log_dir || resolve(&parent_of(dir))? == log_dir;
    let name = dir
        .file_name()
        .or(real.file_name())
        .and_then(|name| DirName::parse(name.to_str()?));
    let reason = if real == log_dir {
        "this is a log directory; name a partition's directory".into()
    } else if !is_child || name.is_none() {
        format!(
            "a broker does not start with this in {}; a partition there is TOPIC-NUMBER",
            log_dir.display()
        )
    } else if !consent.in_log_dir {
        format!(
            "It is in the log directory {}. To write there, add --in-log-dir.",
            log_dir.display()
        )
    } else {
        return Ok(Some(log_dir));
    };
    Err(Error::refused(dir, reason))
}

impl Target {
    /// Makes the directory if there is none, and changes nothing in one that exists.
    pub fn claim(
        dir: &Path,
        consent: Consent,
        topic_id: Option<Uuid>,
        reading: &Reading,
    ) -> Result<Self> {
        let log_dir = log_dir_of(dir, consent)?;
        let mut locks = Locks::default();
        locks.take_around(dir)?;
        let store = &reading.store;
        if !store.exists(dir) {
            disk::make_dirs(dir)?;
            // A new partition is like its neighbours, whatever the umask is.
            let neighbour = |log_dir: &Path| {
                store
                    .list(log_dir)
                    .ok()?
                    .dirs
                    .into_iter()
                    .map(|name| log_dir.join(name))
                    .find(|it| it.file_name() != dir.file_name())
            };
            if let Some(log_dir) = &log_dir {
                let model = neighbour(log_dir).unwrap_or(log_dir.clone());
                Ownership::of(&model)?.apply_to_dir(dir)?;
            }
            disk::sync_dir(&parent_of(dir))?;
        }
        let lock = PartitionLock::take(dir)?;
        let partition = Partition::read(
            dir,
            log_dir.map(|path| Arc::new(LogDir::read(&path, store))),
            reading,
        )?;
        let found = Discovery::of(partition);
        let partition = Brokers::join(found, true, None, reading)
            .all
            .remove(0)
            .partitions
            .remove(0);
        let logs: Vec<_> = partition
            .selected()
            .map(|number| partition.path(number, FileKind::Log))
            .collect();
        if !consent.append && logs.iter().any(|log| store.len_of(log) > 0) {
            return Err(Error::refused(
                dir,
                "The partition has data. --append adds to it.",
            ));
        }
        let is_partition =
            |name: &std::ffi::OsString| name.to_str().and_then(DirName::parse).is_some();
        if logs.is_empty() && store.list(dir)?.dirs.iter().any(is_partition) {
            return Err(Error::refused(
                dir,
                "This directory holds partitions. Name one of them, or a new one.",
            ));
        }
        let is_odd = |number: &usize| {
            let segment = &partition.segments[*number];
            segment.file_name(FileKind::Log) != *FileKind::Log.file_name(segment.base)
        };
        if let Some(number) = partition.selected().find(is_odd) {
            return Err(Error::refused(
                &logs[number],
                "A broker does not append beside a segment of this name.",
            ));
        }
        let file = dir.join(names::PARTITION_METADATA);
        if let (Found::Parsed(found), Some(wanted)) = (partition.topic_id(), topic_id)
            && found != wanted
        {
            return Err(Error::refused(
                &file,
                format!("The topic id is {found}, and --topic-id says {wanted}."),
            ));
        }
        let owner = logs
            .last()
            .map_or_else(|| Ownership::within(dir), |log| Ownership::of(log))?;
        Ok(Self {
            partition,
            owner,
            marker: None,
            _locks: (locks, lock),
        })
    }

    /// Without the marker, a broker that starts after an unfinished run recovers the log.
    pub(super) fn begin(&mut self) -> Result<()> {
        let Some(log_dir) = self
            .partition
            .log_dir
            .as_ref()
            .filter(|dir| dir.stopped_cleanly)
        else {
            return Ok(());
        };
        let path = log_dir.path.join(names::CLEAN_SHUTDOWN);
        self.marker = Some((
            path.clone(),
            self.partition.store.read_whole(&path)?,
            Ownership::of(&path)?,
        ));
        disk::remove(&path)?;
        disk::sync_dir(&log_dir.path)
    }

    /// Every file is whole and synced.
    pub(super) fn end(&mut self) -> Result<()> {
        if let Some((path, bytes, owner)) = self.marker.take() {
            disk::replace(&path, &bytes, owner)?;
        }
        Ok(())
    }
}
