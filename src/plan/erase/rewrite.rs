//! Writing the files that hold a match again. All but the batches with a match is copied as it is.

use std::path::{Path, PathBuf};

use super::marks::Marks;
use super::thin::thin;
use crate::append::indexes::IndexBuilder;
use crate::codec::Inflater;
use crate::disk::{Changes, Ownership, WriteFile};
use crate::error::{Error, Result};
use crate::format::names::FileKind;
use crate::format::payload::Payload;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Cursor, Depth, Entry, Scanner};
use crate::rules::indexing::DEFAULT_INTERVAL_BYTES;
use crate::store::Window;
use crate::types::{Offset, Position};

/// Bytes are copied and written in pieces of about this size.
const PIECE_BYTES: usize = 1 << 20;
/// The transaction index has only offsets, and those stay.
const CHANGING_INDEXES: [FileKind; 2] = [FileKind::OffsetIndex, FileKind::TimeIndex];

/// A file, and the records that go from it.
pub(super) struct MarkedFile {
    pub path: PathBuf,
    /// Its number among the partition's segments. `None` for a file that awaits deletion, or a
    /// copy.
    pub segment: Option<usize>,
    pub marks: Marks,
}

/// What is erased from one directory.
pub struct Erasure {
    pub partition: Partition,
    pub(super) files: Vec<MarkedFile>,
}

impl Erasure {
    /// How many records go.
    pub fn records(&self) -> u64 {
        self.files.iter().map(|file| file.marks.records).sum()
    }

    /// The files that are written again, without their indexes.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path())
    }

    /// The file and the offset of each record that goes.
    pub fn erased(&self) -> impl Iterator<Item = (&Path, Offset)> {
        self.files.iter().flat_map(|file| {
            let marks = file.marks.iter();
            marks.map(|mark| (file.path.as_path(), mark.offset))
        })
    }

    /// About how many bytes it writes. As many move into the undo directory.
    pub fn bytes(&self) -> u64 {
        const SMALL_FILE_BYTES: u64 = 16 << 10;
        let store = &self.partition.store;
        let logs = self.paths().map(|path| store.len_of(path));
        // The indexes take 20 bytes for each 4096 of the log.
        logs.map(|len| len + len / 128 + SMALL_FILE_BYTES).sum()
    }

    /// Writes the new files, which the next commit puts in place.
    pub fn stage(&self, changes: &mut Changes, reading: &Reading) -> Result<()> {
        for file in &self.files {
            self.stage_file(file, changes, reading)?;
        }
        Ok(())
    }

    fn stage_file(
        &self,
        file: &MarkedFile,
        changes: &mut Changes,
        reading: &Reading,
    ) -> Result<()> {
        let partition = &self.partition;
        let log = match file.segment {
            Some(number) => partition.open_bare(number, reading)?,
            None => LogFile::new(reading.store.open(&file.path)?, reading),
        };
        let base = file.segment.map(|number| partition.segments[number].base);
        let interval = partition.settings().index_interval_bytes;
        let interval = interval.unwrap_or(DEFAULT_INTERVAL_BYTES);
        let owner = Ownership::of(&file.path)?;
        let mut copy = NewLog {
            out: changes.stage(&file.path, owner)?,
            waiting: Vec::new(),
            copied: Position::START,
            indexes: base.map(|base| IndexBuilder::new(base, interval)),
            inflater: reading.inflater(),
        };
        // The search has checked every CRC, under the same lock.
        log.scan(Cursor::default(), Depth::Headers, |scanner| {
            log.source.read(|old| copy.fill(scanner, old, &file.marks))
        })?;
        // Retention goes by this time where the records have none.
        copy.out
            .set_modified(reading.store.stat(&file.path)?.modified)?;
        copy.out.sync()?;

        if let (Some(number), Some(mut indexes)) = (file.segment, copy.indexes) {
            indexes.close();
            for kind in CHANGING_INDEXES {
                // A missing index makes the broker recover the segment, and that is not ours to
                // stop.
                if partition.segments[number].has(kind) {
                    changes.write(&partition.path(number, kind), &indexes.take(kind))?;
                }
            }
        }
        Ok(())
    }
}

/// A file that is being written.
struct NewLog {
    out: WriteFile,
    /// Small pieces, which are written together.
    waiting: Vec<u8>,
    /// How much of the old file has been dealt with.
    copied: Position,
    indexes: Option<IndexBuilder>,
    inflater: Inflater,
}

impl NewLog {
    fn fill(&mut self, scanner: &mut Scanner, old: &mut Window, marks: &Marks) -> Result<()> {
        let log = scanner.log;
        let changed = || Error::Changed {
            path: log.path().into(),
        };
        let mut marks = marks.iter().peekable();
        let mut offsets = Vec::new();
        let mut released = Position::START;
        while let Some(entry) = scanner.next_entry()? {
            let batch = match entry {
                Entry::Sound(batch) => batch,
                // The torn end that a crash leaves is copied below. The broker cuts it off.
                Entry::Skipped(skipped) if skipped.is_routine => break,
                Entry::Skipped(_) | Entry::Misplaced(..) => return Err(changed()),
            };
            if self.copied - released >= PIECE_BYTES as u64 {
                log.source.release(released, self.copied);
                released = self.copied;
            }
            offsets.clear();
            while let Some(mark) = marks.next_if(|mark| mark.position == batch.position) {
                offsets.push(mark.offset);
            }
            if !offsets.is_empty() {
                self.copy_until(batch.position, old)?;
                self.replace(&batch, &offsets, scanner)?;
                continue;
            }
            if let Some(indexes) = &mut self.indexes {
                indexes.batch(&batch.header, None);
            }
            if batch.end() - self.copied >= PIECE_BYTES as u64 {
                self.copy_until(batch.end(), old)?;
            }
        }
        if marks.peek().is_some() {
            return Err(changed());
        }
        self.copy_until(log.end(), old)?;
        self.flush()
    }

    /// Copies the old file up to `end`, as it is.
    fn copy_until(&mut self, end: Position, old: &mut Window) -> Result<()> {
        while self.copied < end {
            let start = self.copied;
            let len = (end - start).min(PIECE_BYTES as u64) as usize;
            self.write(old.get(start, len)?)?;
            self.copied = start + len as u64;
        }
        Ok(())
    }

    /// Writes what remains of a batch without the records at `offsets`.
    fn replace(&mut self, batch: &Batch, offsets: &[Offset], scanner: &mut Scanner) -> Result<()> {
        let log = scanner.log;
        let refusal = |cause: &dyn std::fmt::Display| {
            let position = batch.position;
            let reason = format!("The batch at byte {position} cannot be written again: {cause}.");
            Error::refused(log.path(), reason)
        };
        // New checksums must never cover bytes that have gone bad since the search.
        if !scanner.crc_matches(batch)? {
            return Err(refusal(&"it fails its checksum"));
        }
        let thinned = match Payload::open(&batch.header, scanner.bytes(batch)?, &mut self.inflater)
        {
            Ok(payload) => thin(&batch.header, &payload, offsets).map_err(|it| refusal(&it))?,
            Err(error) => return Err(refusal(&batch.uninflatable(log, error)?.message())),
        };
        let last_offset = thinned.last().map(|last| last.header.last_offset());
        assert_eq!(
            last_offset,
            Some(batch.header.last_offset()),
            "the offsets stay"
        );
        for new in &thinned {
            if let Some(indexes) = &mut self.indexes {
                indexes.batch(&new.header, None);
            }
            self.write(&new.bytes)?;
        }
        self.copied = batch.end();
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if self.waiting.len() + bytes.len() >= PIECE_BYTES {
            self.flush()?;
            return self.out.write(bytes);
        }
        self.waiting.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if !self.waiting.is_empty() {
            self.out.write(&self.waiting)?;
            self.waiting.clear();
        }
        Ok(())
    }
}
