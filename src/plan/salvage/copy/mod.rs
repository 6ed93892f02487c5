//! Writing a new log: its segments, with their indexes and producer snapshots, and its small files.

mod files;
mod options;
mod small_files;
pub mod unreadable;

use std::collections::BTreeSet;

pub use files::Copied;
use files::{BUFFER_BYTES, Content, Files};
pub use options::{Adoption, Options};

use super::batches::Batches;
use super::correction::Correction;
use super::layout::NewSegment;
use super::new_log::NewLog;
use super::run::Origin;
use crate::append::history::History;
use crate::append::indexes::{IndexBuilder, is_wanted};
use crate::disk::{Destination, WriteFile};
use crate::error::Result;
use crate::format::names::FileKind;
use crate::format::producer_snapshot::{self, ProducerState};
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::types::{Offset, ProducerId};

/// What happens to one segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Treatment {
    /// It stays, unread, with all its files.
    Leave,
    /// It stays, but is read, since a later file depends on its producers.
    Follow,
    /// It stays, but a change before it may have changed which transactions it aborts.
    RecheckAborts,
    /// Its indexes are derived anew, and its `.log` is written if that differs.
    Rebuild,
}

struct Copier<'a> {
    log: &'a NewLog,
    options: &'a Options,
    reading: &'a Reading,
    /// The original, without the snapshots that are of other batches than the new log's.
    original: Partition,
    files: Files<'a>,
    history: History,
    batches: Batches<'a>,
    /// The file whose old transaction index the history has in mind.
    recalled: Option<Origin>,
}

/// Writes the log's files into `out`. Without `out`, it only tells what would be written.
pub fn write<'a>(
    log: &'a NewLog,
    options: &'a Options,
    out: Option<&'a mut dyn Destination>,
    reading: &'a Reading,
) -> Result<Copied> {
    let mut original = log.own().clone();
    if let Some(limit) = log.differs_from {
        original.snapshots.retain(|offset| *offset <= limit);
    }
    let mut copier = Copier {
        log,
        options,
        reading,
        original,
        files: Files::new(log.own(), options, out),
        history: History::default(),
        batches: Batches::new(&log.copies, reading),
        recalled: None,
    };
    for (number, treatment) in copier.treatments()?.into_iter().enumerate() {
        match treatment {
            Treatment::Leave => copier.leave(&log.segments[number])?,
            _ => copier.segment(number, treatment)?,
        }
    }
    if options.adoption.is_some() {
        copier.start_afresh()?;
    } else if copier.needs_last_snapshot() {
        copier.snapshot(log.end())?;
    }
    small_files::write(log, options, &mut copier.files)?;
    Ok(copier.files.finish())
}

impl Copier<'_> {
    /// The first offset at which the new log may end its transactions otherwise than the original.
    fn first_change(&self) -> Option<Offset> {
        let first_lost = self.log.lost.first().map(|lost| lost.first);
        let markers = self.log.markers.iter().map(|marker| marker.offset);
        markers.chain(first_lost).chain(self.log.differs_from).min()
    }

    /// After a clean stop, a broker that finds no snapshot forgets the producers without reading
    /// the log. So the log keeps one at its end, if the original had one or the end has moved.
    fn needs_last_snapshot(&self) -> bool {
        let Some(last_run) = self.log.runs().last() else {
            return false;
        };
        let has_grown = !last_run.lies_in(self.log.copy) && last_run.made.is_none();
        let had_one = self.log.own().snapshots.last() >= Some(&self.log.end());
        had_one || has_grown || self.log.cut.is_some()
    }

    fn treatments(&self) -> Result<Vec<Treatment>> {
        let segments = &self.log.segments;
        let first_change = self.first_change();
        let mut treatments = Vec::new();
        for segment in segments {
            let may_abort_otherwise =
                self.log.has_transactions && first_change.is_some_and(|it| it < segment.end());
            // Its snapshot is of other batches, and has to be made again.
            let has_void_snapshot = self.log.differs_from.is_some_and(|it| it < segment.base);
            treatments.push(if self.options.rebuilds_indexes(segment) {
                Treatment::Rebuild
            } else if may_abort_otherwise {
                Treatment::RecheckAborts
            } else if has_void_snapshot {
                Treatment::Follow
            } else {
                Treatment::Leave
            });
        }
        // The producers are known at each snapshot, and have to be followed from there on.
        let mut is_needed_later =
            self.needs_last_snapshot() && !self.had_snapshot(self.log.end())?;
        for (segment, treatment) in segments.iter().zip(&mut treatments).rev() {
            if is_needed_later && *treatment == Treatment::Leave {
                *treatment = Treatment::Follow;
            }
            is_needed_later = *treatment != Treatment::Leave
                && self.log.has_transactions
                && !self.had_snapshot(segment.base)?;
        }
        Ok(treatments)
    }

    /// Whether the original has an intact producer snapshot at this offset.
    fn had_snapshot(&self, offset: Offset) -> Result<bool> {
        Ok(self.original.producers_at(offset)?.is_some())
    }

    fn leave(&mut self, segment: &NewSegment) -> Result<()> {
        self.files.leave(&FileKind::Log.file_name(segment.base));
        for kind in FileKind::INDEXES {
            self.files.leave(&kind.file_name(segment.base));
        }
        if self.had_snapshot(segment.base)? {
            self.files
                .leave(&FileKind::ProducerSnapshot.file_name(segment.base));
        }
        self.history = History::after_unread(segment.end());
        Ok(())
    }

    /// Whether the new log has a snapshot where this segment starts, as it would from a broker.
    fn has_snapshot_at_start(&self, number: usize) -> Result<bool> {
        let own = self.log.own();
        let base = self.log.segments[number].base;
        if self.options.adoption.is_some() {
            return Ok(false);
        }
        if self.had_snapshot(base)? {
            return Ok(true);
        }
        let is_new = own
            .segments
            .binary_search_by_key(&base, |it| it.base)
            .is_err();
        Ok(number > 0 && (is_new || own.snapshots.contains(&base)))
    }

    fn segment(&mut self, number: usize, treatment: Treatment) -> Result<()> {
        let segment = &self.log.segments[number];
        let base = segment.base;
        self.history.enter(&self.original, base, self.reading)?;
        if self.has_snapshot_at_start(number)? {
            self.snapshot(base)?;
        }
        let content = if segment.is_unchanged {
            Content::AsFound
        } else {
            Content::New
        };
        let file = self
            .files
            .create(&FileKind::Log.file_name(base), base, content)?;
        let mut indexes = self.batches_of(segment, file)?;
        for kind in FileKind::INDEXES {
            let name = kind.file_name(base);
            let bytes = indexes.take(kind);
            let is_derived = match treatment {
                Treatment::Rebuild => true,
                Treatment::RecheckAborts => kind == FileKind::TransactionIndex,
                Treatment::Follow | Treatment::Leave => false,
            };
            if !is_derived {
                self.files.leave(&name);
            } else if is_wanted(kind, &bytes) {
                let content = match content {
                    Content::AsFound => self.files.content(&name, &bytes),
                    Content::New => Content::New,
                };
                self.files.write(&name, &bytes, base, content)?;
            }
        }
        Ok(())
    }

    /// Reads a segment's batches, writes them to `file` if there is one, and gives their indexes.
    fn batches_of(
        &mut self,
        segment: &NewSegment,
        mut file: Option<WriteFile>,
    ) -> Result<IndexBuilder> {
        let mut indexes = IndexBuilder::new(segment.base, self.options.interval_bytes);
        let mut buffer = Vec::new();
        let highest_epoch = self.options.adoption.map(|it| it.leader_epoch);
        for run in &segment.runs {
            if run.made.is_none() && self.recalled != Some(run.origin) {
                self.recalled = Some(run.origin);
                let copy = &self.log.copies[run.origin.copy];
                self.history.recall(copy, run.origin.segment)?;
            }
            self.batches.read(run, |header, batch, marker| {
                let (_, aborted) = self.history.batch(header, marker);
                indexes.batch(header, aborted);
                let Some(file) = &mut file else {
                    return Ok(());
                };
                if let Some(actual) = highest_epoch
                    && header.leader_epoch > actual
                {
                    let stated = header.leader_epoch;
                    Correction::LeaderEpoch { stated, actual }.apply(batch);
                }
                buffer.extend_from_slice(batch);
                if buffer.len() >= BUFFER_BYTES {
                    file.write(&buffer)?;
                    buffer.clear();
                }
                Ok(())
            })?;
        }
        indexes.close();
        if let Some(mut file) = file {
            file.write(&buffer)?;
            self.keep_age(segment, &file)?;
            file.sync()?;
        }
        Ok(indexes)
    }

    /// A segment whose records have no times is as old as its file, so the file keeps its time.
    fn keep_age(&self, segment: &NewSegment, file: &WriteFile) -> Result<()> {
        let own = segment.runs.iter().rfind(|run| run.lies_in(self.log.copy));
        let any = segment.runs.iter().rfind(|run| run.made.is_none());
        if let Some(run) = own.or(any) {
            let stat = self.reading.store.stat(&self.log.file(run.origin))?;
            file.set_modified(stat.modified)?;
        }
        Ok(())
    }

    /// Keeps the original's snapshot, unless a change before it has left other transactions open.
    fn snapshot(&mut self, offset: Offset) -> Result<()> {
        let name = FileKind::ProducerSnapshot.file_name(offset);
        let replayed = self.history.producers.snapshot();
        let is_before_changes = self.first_change().is_none_or(|first| offset <= first);
        if let Some(found) = self.original.producers_at(offset)?
            && (is_before_changes || open_producers(&found) == open_producers(&replayed))
        {
            let bytes = producer_snapshot::encode(&found);
            return self.files.write(&name, &bytes, offset, Content::AsFound);
        }
        let bytes = producer_snapshot::encode(&replayed);
        self.files.write(&name, &bytes, offset, Content::New)
    }

    /// Another cluster gives out the old producer ids again. An empty segment after an empty
    /// snapshot keeps the broker from ever replaying the old producers, even after a crash.
    fn start_afresh(&mut self) -> Result<()> {
        let end = self.log.end();
        for kind in [FileKind::Log, FileKind::OffsetIndex, FileKind::TimeIndex] {
            self.files
                .write(&kind.file_name(end), &[], end, Content::New)?;
        }
        let name = FileKind::ProducerSnapshot.file_name(end);
        self.files
            .write(&name, &producer_snapshot::encode(&[]), end, Content::New)
    }
}

fn open_producers(states: &[ProducerState]) -> BTreeSet<ProducerId> {
    let open = states
        .iter()
        .filter(|state| state.transaction_first_offset.is_some());
    open.map(|state| state.producer_id).collect()
}
