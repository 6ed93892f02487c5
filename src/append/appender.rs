//! Appending whole batches to a partition as a broker does: rolling, retention and flushing.

use std::path::Path;

use super::input::Place;
use super::progress::{Change, Closed, Event, Fate, Progress};
use super::reopen::{self, Existing};
use super::segment::{self, SegmentFiles};
use super::settings::Settings;
use super::target::Target;
use crate::disk;
use crate::error::{Error, Result};
use crate::format::batch::Header;
use crate::format::control::Marker;
use crate::format::names::{self, FileKind};
use crate::format::{checkpoint, meta, producer_snapshot};
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::rules::retention::{Candidate, Retention, segment_time};
use crate::rules::rolling::RollReason;
use crate::types::{Offset, OffsetRange, Position};

/// Batches are handed to the kernel in runs of about this size.
const BUFFER_BYTES: usize = 256 << 10;

/// A batch that is fit to append.
pub struct Incoming<'a> {
    pub bytes: &'a [u8],
    pub header: Header,
    /// A legacy wrapper's header tells neither of these two.
    pub first_offset: Offset,
    pub records: u64,
    pub marker: Option<Marker>,
    /// Where it ends in the input.
    pub place: Place,
}

/// A partition that is open for appending.
pub struct Appender<'a> {
    target: &'a mut Target,
    pub(super) settings: Settings,
    pub(super) log: Existing,
    active: SegmentFiles,
    tell: &'a mut dyn FnMut(Event),
    buffer: Vec<u8>,
    /// For each batch in the buffer, where it will end in the `.log` and the progress then.
    waiting: Vec<(Position, Progress)>,
    written: Progress,
    flushed_end: Offset,
    epochs_changed: bool,
    /// A write failed, so the files are behind what is known here.
    is_broken: bool,
}

impl<'a> Appender<'a> {
    /// Checks the partition, and opens it. `tell` learns of each segment that is closed or deleted.
    pub fn open(
        target: &'a mut Target,
        mut settings: Settings,
        reading: &Reading,
        tell: &'a mut dyn FnMut(Event),
    ) -> Result<Self> {
        let topic = target.partition.settings();
        // A broker exits if an index is longer than its topic allows.
        if let Some(most) = topic.index_bytes {
            settings.roll.index_bytes = settings.roll.index_bytes.min(most);
        }
        let log = Existing {
            topic,
            ..reopen::read(&target.partition, settings.interval_bytes, reading)?
        };
        if let Some(base) = settings.base_offset
            && base < log.end
        {
            let reason = format!(
                "--base-offset {base} is below the log's end, offset {}.",
                log.end
            );
            return Err(Error::refused(&target.partition.dir, reason));
        }
        target.begin()?;
        Self::resume(target, settings, log, tell)
    }

    fn resume(
        target: &'a mut Target,
        settings: Settings,
        mut log: Existing,
        tell: &'a mut dyn FnMut(Event),
    ) -> Result<Self> {
        let partition = &target.partition;
        let owner = target.owner;
        if let Some(id) = settings.topic_id
            && partition.topic_id().parsed() != Some(&id)
        {
            let text = meta::encode_partition_metadata(id);
            disk::replace(
                &partition.dir.join(names::PARTITION_METADATA),
                text.as_bytes(),
                owner,
            )?;
        }
        // Like a broker, keep only the snapshots at the segments' bases.
        let is_base = |offset: &Offset| {
            partition
                .segments
                .binary_search_by_key(offset, |segment| segment.base)
                .is_ok()
        };
        for offset in partition.snapshots.iter().filter(|offset| !is_base(offset)) {
            disk::remove(&partition.snapshot_path(*offset))?;
        }
        let active = match log.active.take() {
            Some(indexes) => SegmentFiles::open(&partition.dir, indexes, owner, &settings)?,
            None => {
                log.end = settings.base_offset.unwrap_or(log.end);
                SegmentFiles::create(&partition.dir, log.end, owner, &settings)?
            }
        };
        if let Some(tail) = log.tail.take() {
            tell(Event::Cut(tail.into()));
        }
        Ok(Self {
            target,
            settings,
            flushed_end: log.end,
            log,
            active,
            tell,
            buffer: Vec::new(),
            waiting: Vec::new(),
            written: Progress::default(),
            epochs_changed: true,
            is_broken: false,
        })
    }

    fn dir(&self) -> &Path {
        &self.target.partition.dir
    }

    /// Whether `--flush-messages` asks for a flush once the log ends at `end`.
    pub(super) fn is_flush_due(&self, end: Offset) -> bool {
        self.settings
            .flush_messages
            .is_some_and(|count| end - self.flushed_end >= count)
    }

    /// Refuses a batch that a broker would not take, and else appends it.
    pub fn append(&mut self, batch: &Incoming) -> Result<()> {
        self.check(batch)?;
        let result = self.accept(batch);
        self.is_broken |= result.is_err();
        result
    }

    fn check(&self, batch: &Incoming) -> Result<()> {
        let Incoming { header, place, .. } = batch;
        let size = header.size();
        let limit = self.settings.roll.segment_bytes;
        if size > limit {
            let cause = format!("a batch of {size} bytes cannot fit --segment-bytes {limit}");
            return Err(place.refuses(cause));
        }
        place.check_offsets(batch.first_offset, header.last_offset(), self.log.end)?;
        let epoch = header.leader_epoch;
        if let Some(assigned) = self.log.topic.leader_epoch
            && epoch > assigned
        {
            return Err(place.refuses(format!(
                "leader epoch {epoch} is above the partition's, {assigned}, so followers would \
                 skip the batch"
            )));
        }
        if self.log.producers.transactions().is_broken_by(header) {
            let producer = header.producer_id;
            return Err(place.refuses(format!(
                "producer {producer} has a transaction open, and a broker fails on a plain batch \
                 within one"
            )));
        }
        Ok(())
    }

    fn accept(&mut self, batch: &Incoming) -> Result<()> {
        let header = &batch.header;
        let first = batch.first_offset;
        let clock = self.settings.clock;
        if self.active.size() == 0 && self.log.closed.is_empty() && first != self.active.base() {
            // A log without data starts where its first batch does.
            segment::delete(self.dir(), self.active.base())?;
            self.start_segment(first)?;
            self.log.epochs.truncate_start(first);
            self.epochs_changed = true;
        } else if let Some(reason) =
            self.settings
                .roll
                .reason(&self.active.indexes.segment, header, || clock.now())
            && first != self.active.base()
        {
            self.roll(reason, first)?;
            self.retain()?;
        }
        self.epochs_changed |= self.log.epochs.append(header);
        let ended = self.log.producers.batch(header, batch.marker);
        self.active
            .indexes
            .batch(header, ended.and_then(|ended| ended.aborted));
        self.log.end = header.next_offset();
        self.buffer.extend_from_slice(batch.bytes);
        let before = self
            .waiting
            .last()
            .map_or(self.written, |(_, progress)| *progress);
        let progress = Progress {
            offsets: OffsetRange::new(
                before.offsets.map_or(first, |offsets| offsets.first),
                header.last_offset(),
            ),
            records: before.records + batch.records,
            batches: before.batches + 1,
            bytes: before.bytes + header.size(),
            place: Some(batch.place),
        };
        self.waiting.push((Position(self.active.size()), progress));
        if self.is_flush_due(self.log.end) {
            self.drain()?;
            self.active.sync_batches()?;
            self.flushed_end = self.log.end;
        }
        if self.buffer.len() >= BUFFER_BYTES {
            self.drain()
        } else {
            Ok(())
        }
    }

    /// Hands what was appended to the kernel, where it outlives this process.
    pub fn drain(&mut self) -> Result<()> {
        let result = self.write_out();
        self.is_broken |= result.is_err();
        result
    }

    fn write_out(&mut self) -> Result<()> {
        if std::mem::take(&mut self.epochs_changed) {
            let text = checkpoint::encode_epochs(self.log.epochs.entries());
            disk::replace(
                &self.dir().join(names::EPOCH_CHECKPOINT),
                text.as_bytes(),
                self.target.owner,
            )?;
        }
        let result = self.active.write_batches(&self.buffer);
        if result.is_err() {
            let start = Position(self.active.size()) - self.buffer.len() as u64;
            let reached = self.active.reached()?;
            self.waiting.retain(|(end, _)| *end <= reached);
            // If this fails too, the next run or a broker cuts the torn batch off.
            let _ = self
                .active
                .cut(self.waiting.last().map_or(start, |(end, _)| *end));
        }
        self.written = self
            .waiting
            .last()
            .map_or(self.written, |(_, progress)| *progress);
        self.waiting.clear();
        self.buffer.clear();
        result.and_then(|()| self.active.write_entries())
    }

    fn active_as_candidate(&self, end: Offset) -> Candidate {
        let time = segment_time(
            self.active.indexes.largest_timestamp(),
            self.settings.clock.now(),
        );
        Candidate {
            bytes: self.active.size(),
            end,
            time,
        }
    }

    /// Closes the active segment, and saves the producers' state for a log that goes on at `next`.
    fn close_segment(&mut self, fate: Fate, next: Offset) -> Result<()> {
        self.drain()?;
        self.active.close()?;
        self.flushed_end = self.log.end;
        // By the log's own time, so that old data keeps the producers that its broker knew.
        self.log.producers.expire(
            self.active
                .indexes
                .largest_timestamp()
                .min(self.settings.clock.now()),
        );
        if next > Offset(0) {
            let bytes = producer_snapshot::encode(&self.log.producers.snapshot());
            disk::replace(
                &self.target.partition.snapshot_path(next),
                &bytes,
                self.target.owner,
            )?;
        }
        (self.tell)(Event::Segment(Change {
            file: self.active.path(FileKind::Log),
            base: self.active.base(),
            bytes: self.active.size(),
            fate,
        }));
        Ok(())
    }

    fn start_segment(&mut self, base: Offset) -> Result<()> {
        self.active = SegmentFiles::create(self.dir(), base, self.target.owner, &self.settings)?;
        self.log.end = base;
        Ok(())
    }

    fn roll(&mut self, reason: RollReason, base: Offset) -> Result<()> {
        self.close_segment(Fate::Rolled(reason), base)?;
        self.log
            .closed
            .push((self.active.base(), self.active_as_candidate(base)));
        self.start_segment(base)
    }

    /// Deletes what has expired. No replica is waited for, so the high watermark is the log's end.
    fn retain(&mut self) -> Result<()> {
        let retention = self.settings.retention;
        let end = self.log.end;
        if retention == Retention::default() {
            return Ok(());
        }
        let closed = self.log.closed.iter().map(|(_, segment)| *segment);
        let segments: Vec<_> = closed.chain([self.active_as_candidate(end)]).collect();
        let expired = retention.expired(&segments, Offset::MIN, end, self.settings.clock.now());
        if expired.len() == segments.len() {
            self.roll(RollReason::Retention, end)?;
        }
        for reason in expired {
            let (base, Candidate { bytes, end, .. }) = self.log.closed.remove(0);
            segment::delete(self.dir(), base)?;
            self.log.epochs.truncate_start(end);
            self.epochs_changed = true;
            let file = self.dir().join(FileKind::Log.file_name(base));
            (self.tell)(Event::Segment(Change {
                file,
                base,
                bytes,
                fate: Fate::Deleted(reason),
            }));
        }
        Ok(())
    }

    fn shut(&mut self) -> Result<()> {
        self.retain()?;
        self.close_segment(Fate::Closed, self.log.end)?;
        self.target.end()
    }

    /// Whether a write has failed, so that nothing more may be appended.
    pub fn is_broken(&self) -> bool {
        self.is_broken
    }

    /// Leaves the partition as a broker's clean stop does. After a failed write it starts again
    /// from what is on the disk; if that fails too, the partition stays as after a crash.
    pub fn close(mut self, reading: &Reading) -> Closed {
        let failure = if self.is_broken {
            None
        } else {
            self.shut().err()
        };
        let Self {
            target,
            settings,
            tell,
            written,
            is_broken,
            ..
        } = self;
        let mut mend = || {
            target.partition = Partition::read(&target.partition.dir, None, reading)?;
            let log = reopen::read(&target.partition, settings.interval_bytes, reading)?;
            Appender::resume(
                target,
                Settings {
                    preallocate: false,
                    ..settings
                },
                log,
                tell,
            )?
            .shut()
        };
        let is_clean = (!is_broken && failure.is_none()) || mend().is_ok();
        Closed {
            written,
            failure,
            is_clean,
        }
    }
}
