//! Carrying out a plan: the segments, with their indexes and producer snapshots, and the small files.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Plan;
use super::layout::NewSegment;
use super::piece::{Origin, Run, ScrapKind, examine};
use crate::append::history::History;
use crate::append::indexes::{IndexBuilder, is_wanted};
use crate::disk;
use crate::disk::{Ownership, Staged};
use crate::error::{Error, Result};
use crate::format::batch::{HEADER_BYTES, Header};
use crate::format::names::{
    FileKind, FileName, Stage, {self},
};
use crate::format::producer_snapshot::{
    ProducerState, {self},
};
use crate::format::{checkpoint, meta};
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::store::Source;
use crate::types::{Offset, Position, ProducerId};

const BUFFER_BYTES: usize = 256 << 10;
/// What a filesystem may take for a segment's small files and their last blocks.
const SEGMENT_OVERHEAD_BYTES: u64 = 32 << 10;

#[derive(Clone, Copy)]
pub struct Options {
    pub interval_bytes: u64,
    pub damaged_only: bool,
}

#[derive(Default)]
pub struct Copied {
    /// For each lost range, the producers whose transaction was open where it starts.
    pub open_at_loss: Vec<Vec<ProducerId>>,
    /// The original's files that the copy has written anew.
    pub replaced: Vec<OsString>,
    /// The original's segment files and snapshots that have no place beside the copy's.
    pub superseded: Vec<OsString>,
    /// The original's other files that the copy lacks.
    pub left_behind: Vec<OsString>,
    pub has_topic_id: bool,
    pub files: usize,
}

struct Copier<'a> {
    plan: &'a Plan<'a>,
    options: Options,
    reading: &'a Reading,
    /// `None` in a dry run.
    out: Option<&'a mut Staged>,
    history: History,
    source: Option<(Origin, LogFile<'a>)>,
    /// Every file of the whole copy, written or not.
    names: BTreeSet<OsString>,
    copied: Copied,
}

impl Plan<'_> {
    /// The room that the copy needs, or a little more.
    pub fn needed_bytes(&self, options: Options) -> u64 {
        let written = self.segments.iter().filter(|segment| !(options.damaged_only && segment.is_unchanged));
        // Each interval, but no batch, may add an entry of 8 bytes and one of 12.
        let index_bytes = |bytes: u64| bytes / options.interval_bytes.max(HEADER_BYTES as u64) * 20;
        let segments: u64 =
            written.map(|segment| segment.bytes + index_bytes(segment.bytes) + SEGMENT_OVERHEAD_BYTES).sum();
        let size = |name| self.own().store.len_of(&self.own().dir.join(name));
        let snapshots = self.own().kraft_snapshots().into_iter().filter(|_| !options.damaged_only);
        segments + snapshots.map(|(_, name)| size(name)).sum::<u64>()
    }

    pub fn copy(&self, options: Options, out: Option<&mut Staged>, reading: &Reading) -> Result<Copied> {
        let (history, names, copied) = Default::default();
        let mut copier = Copier { plan: self, options, reading, out, history, source: None, names, copied };
        for (number, segment) in self.segments.iter().enumerate() {
            copier.segment(segment, number == 0)?;
        }
        copier.note_losses(Offset::MAX);
        if self.own().snapshots.last().is_some_and(|last| *last >= self.end) && self.runs().next().is_some() {
            copier.snapshot(self.end)?;
        }
        copier.small_files()?;
        Ok(copier.finish())
    }

    /// The scraps that may hold something, by their number, with the name that each is kept under.
    pub fn unreadable(&self) -> impl Iterator<Item = (usize, String)> {
        let scraps = self.scraps.iter().enumerate().filter(|(_, scrap)| scrap.kind != ScrapKind::Duplicate);
        let base = |origin: Origin| self.own().segments[origin.segment].base.0;
        let scraps = scraps.filter(|(_, scrap)| !scrap.is_zeros);
        scraps.map(move |(number, scrap)| (number, format!("{:020}-{}.unreadable", base(scrap.origin), scrap.from)))
    }

    pub fn keep_unreadable(&self, out: &mut Staged) -> Result<()> {
        self.unreadable().try_for_each(|(number, name)| {
            let scrap = &self.scraps[number];
            copy_bytes(
                &self.own().store.open_unmapped(&self.file(scrap.origin))?,
                scrap.from,
                scrap.to,
                &out.place(name)?,
            )
        })
    }
}

fn copy_bytes(source: &Source, mut at: Position, end: Position, to: &Path) -> Result<()> {
    let (mut file, end) = (disk::create(to, Ownership::of(source.path())?)?, end.min(source.end()));
    source.read(|window| {
        while at < end {
            let bytes = window.get(at, (end - at).min(BUFFER_BYTES as u64) as usize)?;
            file.write(bytes)?;
            at = at + bytes.len() as u64;
        }
        file.sync()
    })
}

impl Copier<'_> {
    /// That of the original's file of this name, or else of its nearest `.log`.
    fn owner(&self, name: &str, near: Offset) -> Result<Ownership> {
        let own = self.plan.own();
        Ownership::of(&own.dir.join(name)).or_else(|_| match own.segments.is_empty() {
            true => Ownership::within(&own.dir),
            false => Ownership::of(&own.path(own.segment_of(near), FileKind::Log)),
        })
    }

    /// Where to write a file of the copy, unless it is not to be written.
    fn place(&mut self, name: &str, is_unchanged: bool) -> Result<Option<PathBuf>> {
        if !self.names.insert(name.into()) || (self.options.damaged_only && is_unchanged) {
            return Ok(None);
        }
        self.copied.files += 1;
        self.copied.replaced.extend(self.reading.store.exists(&self.plan.own().dir.join(name)).then(|| name.into()));
        self.out.as_mut().map(|out| out.place(name)).transpose()
    }

    fn is_as_found(&self, name: &str, bytes: &[u8]) -> bool {
        self.reading.store.read_whole(&self.plan.own().dir.join(name)).is_ok_and(|found| found == bytes)
    }

    fn file(&mut self, name: &str, bytes: &[u8], near: Offset, is_unchanged: bool) -> Result<()> {
        let Some(path) = self.place(name, is_unchanged)? else { return Ok(()) };
        disk::write_new(&path, bytes, self.owner(name, near)?).map(drop)
    }

    fn segment(&mut self, segment: &NewSegment, is_first: bool) -> Result<()> {
        let (own, base) = (self.plan.own(), segment.base);
        self.note_losses(base);
        self.history.enter(own, base, self.reading);
        let is_new = own.segments.binary_search_by_key(&base, |segment| segment.base).is_err();
        if own.producers_at(base).is_some() || (!is_first && (own.snapshots.contains(&base) || is_new)) {
            self.snapshot(base)?;
        }
        let name = FileKind::Log.file_name(base);
        let path = self.place(&name, segment.is_unchanged)?;
        let (mut log, mut buffer) =
            (path.map(|path| disk::create(&path, self.owner(&name, base)?)).transpose()?, Vec::new());
        let mut indexes = IndexBuilder::new(base, self.options.interval_bytes);
        for run in &segment.runs {
            self.note_losses(run.offsets.first);
            self.run(run, &mut indexes, |batch| {
                let Some(log) = &mut log else { return Ok(()) };
                buffer.extend_from_slice(batch);
                if buffer.len() >= BUFFER_BYTES {
                    log.write(&buffer)?;
                    buffer.clear();
                }
                Ok(())
            })?;
        }
        if let Some(mut log) = log {
            log.write(&buffer)?;
            // A segment whose records have no times is as old as its file.
            let model =
                segment.runs.iter().rfind(|run| run.is_own()).or(segment.runs.iter().rfind(|run| run.made.is_none()));
            model.map_or(Ok(()), |run| {
                log.set_modified(self.reading.store.stat(&self.plan.file(run.origin))?.modified)
            })?;
            log.sync()?;
        }
        indexes.close();
        for kind in FileKind::INDEXES {
            let (name, bytes) = (kind.file_name(base), indexes.take(kind));
            // A loss in one segment can change which transactions the next one aborts.
            let may_differ = kind == FileKind::TransactionIndex && !self.copied.open_at_loss.is_empty();
            let is_unchanged = segment.is_unchanged && (!may_differ || self.is_as_found(&name, &bytes));
            if is_wanted(kind, &bytes) {
                self.file(&name, &bytes, base, is_unchanged)?;
            }
        }
        Ok(())
    }

    /// Each batch is checked again as it is written, in case its file has changed since the plan.
    fn run(&mut self, run: &Run, indexes: &mut IndexBuilder, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if let Some(batch) = &run.made {
            indexes.batch(&run.head, self.history.batch(&run.head, None).1);
            return write(batch);
        }
        let (partition, segment) = (&self.plan.copies[run.origin.copy], run.origin.segment);
        let log = match self.source.take() {
            Some((origin, log)) if origin == run.origin => log,
            _ => self.history.recall(partition, segment).and_then(|()| partition.open_bare(segment, self.reading))?,
        };
        let (mut inflater, mut batch) = (self.reading.inflater(), Vec::new());
        let (mut at, mut next_offset) = (run.from, run.offsets.first);
        log.source.read(|window| {
            while at < run.to {
                let stated = Header::parse(window.get(at, HEADER_BYTES)?).map_or(0, |header| header.size());
                let size = if run.is_single() { run.bytes() } else { stated.min(run.to - at) };
                batch.clear();
                batch.extend_from_slice(window.get(at, size as usize)?);
                let is_whole = batch.len() as u64 == size;
                run.repairs.iter().filter(|_| is_whole).for_each(|repair| repair.apply(&mut batch));
                let is_planned = |header: &Header| {
                    let is_in_run = (next_offset..=run.offsets.last).contains(&header.last_offset());
                    is_in_run && header.size() == batch.len() as u64 && header.crc_matches(&batch)
                };
                let Some(header) = Header::parse(&batch).filter(is_planned) else {
                    return Err(Error::Changed { path: log.path().into() });
                };
                let marker =
                    header.is_control().then(|| examine(&header, &batch, &mut inflater).ok()?.marker).flatten();
                indexes.batch(&header, self.history.batch(&header, marker).1);
                write(&batch)?;
                (at, next_offset) = (at + size, header.next_offset());
            }
            Ok(())
        })?;
        log.source.release(run.from, run.to);
        self.source = Some((run.origin, log));
        Ok(())
    }

    fn note_losses(&mut self, before: Offset) {
        let noted = &mut self.copied.open_at_loss;
        while self.plan.lost.get(noted.len()).is_some_and(|gap| gap.first < before) {
            noted.push(self.history.producers.transactions().open().map(|open| open.producer_id).collect());
        }
    }

    /// The original's snapshot, unless a loss has changed which transactions are open there.
    fn snapshot(&mut self, offset: Offset) -> Result<()> {
        let replayed = self.history.producers.snapshot();
        let open = |states: &[ProducerState]| -> BTreeSet<_> {
            states
                .iter()
                .filter(|state| state.transaction_first_offset.is_some())
                .map(|state| state.producer_id)
                .collect()
        };
        let is_complete = self.copied.open_at_loss.is_empty();
        let original =
            self.plan.own().producers_at(offset).filter(|states| is_complete || open(states) == open(&replayed));
        let bytes = producer_snapshot::encode(original.as_deref().unwrap_or(&replayed));
        self.file(&FileKind::ProducerSnapshot.file_name(offset), &bytes, offset, original.is_some())
    }

    fn small_files(&mut self) -> Result<()> {
        let (plan, own) = (self.plan, self.plan.own());
        let topic_id = plan.copies.iter().find_map(|copy| copy.topic_id().parsed().copied());
        self.copied.has_topic_id = topic_id.is_some();
        let texts = [
            (names::EPOCH_CHECKPOINT, Some(checkpoint::encode_epochs(plan.epochs.entries()))),
            (names::PARTITION_METADATA, topic_id.map(meta::encode_partition_metadata)),
        ];
        for (name, text) in texts.into_iter().filter_map(|(name, text)| Some((name, text?))) {
            self.file(name, text.as_bytes(), plan.end, self.is_as_found(name, text.as_bytes()))?;
        }
        let snapshots = own.kraft_snapshots().into_iter().filter_map(|(_, name)| name.to_str());
        for name in snapshots.chain(own.store.exists(&own.dir.join(names::QUORUM_STATE)).then_some(names::QUORUM_STATE))
        {
            if let Some(path) = self.place(name, true)? {
                copy_bytes(&own.store.open_unmapped(&own.dir.join(name))?, Position::START, Position::MAX, &path)?;
            }
        }
        Ok(())
    }

    fn finish(self) -> Copied {
        let own = self.plan.own();
        let of_segments = own.segments.iter().flat_map(|segment| {
            let kinds = FileKind::INDEXES.into_iter().filter(|kind| segment.has(*kind)).chain([FileKind::Log]);
            kinds.map(|kind| segment.file_name(kind))
        });
        let snapshots = own.snapshots.iter().map(|offset| FileKind::ProducerSnapshot.file_name(*offset).into());
        let is_replaced = |name: &OsString| {
            let name = FileName::parse(name.to_str().unwrap_or_default());
            name.exact_offset().is_some() && name.kind.is_some() && matches!(name.stage, Stage::Live | Stage::Swap)
        };
        let (replaced, left_behind): (Vec<_>, _) =
            own.others.iter().filter(|name| !self.names.contains(*name)).cloned().partition(is_replaced);
        let superseded =
            of_segments.chain(snapshots).filter(|name| !self.names.contains(name)).chain(replaced).collect();
        Copied { superseded, left_behind, ..self.copied }
    }
}
