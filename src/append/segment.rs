//! The files of the active segment.

use std::path::{Path, PathBuf};

use super::indexes::{IndexBuilder, is_wanted, slot};
use super::settings::Settings;
use crate::disk;
use crate::disk::{Ownership, WriteFile};
use crate::error::Result;
use crate::format::index::{IndexEntry, OffsetEntry, TimeEntry};
use crate::format::names::FileKind;
use crate::types::{Offset, Position};

/// The open `.log` and indexes of the active segment.
pub struct SegmentFiles {
    pub indexes: IndexBuilder,
    dir: PathBuf,
    owner: Ownership,
    log: WriteFile,
    /// Each is open where its entries end. The transaction index is made at the first abort.
    index_files: [Option<WriteFile>; 3],
}

/// Zeros follow the place where a preallocated file is being written.
fn extend(file: &mut WriteFile, len: u64) -> Result<()> {
    let used = file.position()?;
    file.resize(used.max(Position(len)))
}

impl SegmentFiles {
    /// Starts an empty segment.
    pub fn create(dir: &Path, base: Offset, owner: Ownership, settings: &Settings) -> Result<Self> {
        disk::create(&dir.join(FileKind::Log.file_name(base)), owner)?;
        Self::open(
            dir,
            IndexBuilder::new(base, settings.interval_bytes),
            owner,
            settings,
        )
    }

    /// Cuts the `.log` after the batches that `indexes` has seen, and replaces the index files.
    pub fn open(
        dir: &Path,
        mut indexes: IndexBuilder,
        owner: Ownership,
        settings: &Settings,
    ) -> Result<Self> {
        let base = indexes.segment.base;
        let size = indexes.segment.size;
        let mut log = WriteFile::resume(&dir.join(FileKind::Log.file_name(base)), Position(size))?;
        if settings.preallocate {
            extend(&mut log, settings.roll.segment_bytes)?;
        }
        let roll = &settings.roll;
        let lengths = [
            roll.slots::<OffsetEntry>() * OffsetEntry::BYTES as u64,
            roll.slots::<TimeEntry>() * TimeEntry::BYTES as u64,
            0,
        ];
        let mut index_files = [None, None, None];
        for kind in FileKind::INDEXES {
            let path = dir.join(kind.file_name(base));
            let bytes = indexes.take(kind);
            if !is_wanted(kind, &bytes) {
                disk::remove(&path)?;
                continue;
            }
            // Making a new, empty file needs no sync, unlike replacing one.
            let mut file = if bytes.is_empty()
                && let Ok(fresh) = disk::create(&path, owner)
            {
                fresh
            } else {
                disk::replace(&path, &bytes, owner)?
            };
            extend(&mut file, lengths[slot(kind)])?;
            index_files[slot(kind)] = Some(file);
        }
        disk::sync_dir(dir)?;
        indexes.segment.opened = settings.clock.now();
        Ok(Self {
            indexes,
            dir: dir.into(),
            owner,
            log,
            index_files,
        })
    }

    /// The offset in its files' names.
    pub fn base(&self) -> Offset {
        self.indexes.segment.base
    }

    /// With the batches that the indexes have seen and that are not written yet.
    pub fn size(&self) -> u64 {
        self.indexes.segment.size
    }

    /// The path of one of its files.
    pub fn path(&self, kind: FileKind) -> PathBuf {
        self.dir.join(kind.file_name(self.base()))
    }

    /// Appends to the `.log`, without a sync.
    pub fn write_batches(&mut self, bytes: &[u8]) -> Result<()> {
        self.log.write(bytes)
    }

    /// How far the writes to the `.log` got.
    pub fn reached(&mut self) -> Result<Position> {
        self.log.position()
    }

    /// Shortens the `.log`.
    pub fn cut(&mut self, end: Position) -> Result<()> {
        self.log.resize(end)?;
        self.log.sync_bytes()
    }

    /// After the batches, so that no entry points past the log.
    pub fn write_entries(&mut self) -> Result<()> {
        for kind in FileKind::INDEXES {
            let bytes = self.indexes.take(kind);
            if bytes.is_empty() {
                continue;
            }
            let path = self.path(kind);
            let file = match &mut self.index_files[slot(kind)] {
                Some(file) => file,
                absent => absent.insert(disk::create(&path, self.owner)?),
            };
            file.write(&bytes)?;
        }
        Ok(())
    }

    /// The indexes can wait: whoever finds the segment unfinished rebuilds them.
    pub fn sync_batches(&self) -> Result<()> {
        self.log.sync_bytes()
    }

    /// Adds the closing time entry, and trims and syncs each file.
    pub fn close(&mut self) -> Result<()> {
        self.indexes.close();
        self.write_entries()?;
        for file in [&mut self.log]
            .into_iter()
            .chain(self.index_files.iter_mut().flatten())
        {
            extend(file, 0)?;
            file.sync_bytes()?;
        }
        disk::sync_dir(&self.dir)
    }
}

/// Deletes a segment. The `.log` goes first: a broker deletes indexes that have none, and recovers
/// a log that has no index.
pub fn delete(dir: &Path, base: Offset) -> Result<()> {
    disk::remove(&dir.join(FileKind::Log.file_name(base)))?;
    for kind in FileKind::INDEXES {
        disk::remove(&dir.join(kind.file_name(base)))?;
    }
    disk::remove(&dir.join(FileKind::ProducerSnapshot.file_name(base)))
}
