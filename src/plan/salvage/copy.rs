//! Carrying out a plan: the segments, with their indexes and producer snapshots, and the small files.

use std::collections::BTreeSet;
use std::ffi::OsString;

use super::Plan;
use super::batches::Batches;
use super::layout::NewSegment;
use super::piece::{Origin, Repair, ScrapKind};
use crate::append::history::History;
use crate::append::indexes::{IndexBuilder, is_wanted};
use crate::disk::{Destination, Ownership, WriteFile};
use crate::error::Result;
use crate::format::batch::HEADER_BYTES;
use crate::format::checkpoint::{self, EpochEntry};
use crate::format::meta;
use crate::format::names::{self, FileKind, FileName, Stage};
use crate::format::producer_snapshot::{self, ProducerState};
use crate::log::Reading;
use crate::log::log_dir::Found;
use crate::rules::epochs::Epochs;
use crate::store::Source;
use crate::types::{LeaderEpoch, Offset, Position, Uuid};

const BUFFER_BYTES: usize = 256 << 10;
/// What a filesystem may take for a segment's small files and their last blocks.
const SEGMENT_OVERHEAD_BYTES: u64 = 32 << 10;

#[derive(Clone, Default)]
pub struct Options {
    pub interval_bytes: u64,
    pub damaged_only: bool,
    /// With `damaged_only`, the segments whose indexes are written although their `.log` stays.
    pub reindexed: BTreeSet<Offset>,
    pub adoption: Option<Adoption>,
}

/// What a copy needs in order to become a partition of another topic or cluster.
#[derive(Clone, Copy)]
pub struct Adoption {
    pub topic_id: Uuid,
    /// The new partition's. Followers skip a batch with a higher epoch.
    pub leader_epoch: LeaderEpoch,
    pub owner: Ownership,
}

#[derive(Default)]
pub struct Copied {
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
    plan: &'a Plan,
    options: &'a Options,
    reading: &'a Reading,
    /// `None` in a dry run.
    out: Option<&'a mut dyn Destination>,
    history: History,
    batches: Batches<'a>,
    /// The file whose old transaction index the history has in mind.
    recalled: Option<Origin>,
    /// Every file of the whole copy, written or not.
    names: BTreeSet<OsString>,
    copied: Copied,
}

impl Options {
    fn leaves(&self, segment: &NewSegment) -> bool {
        self.damaged_only && segment.is_unchanged && !self.reindexed.contains(&segment.base)
    }
}

impl Plan {
    /// The room that the copy needs, or a little more.
    pub fn needed_bytes(&self, options: &Options) -> u64 {
        // Each interval, but no batch, may add an entry of 8 bytes and one of 12.
        let index_bytes = |bytes: u64| bytes / options.interval_bytes.max(HEADER_BYTES as u64) * 20;
        let log_bytes = |segment: &NewSegment| {
            if options.damaged_only && segment.is_unchanged {
                0
            } else {
                segment.bytes
            }
        };
        let written = self
            .segments
            .iter()
            .filter(|segment| !options.leaves(segment));
        let segments: u64 = written
            .map(|it| log_bytes(it) + index_bytes(it.bytes) + SEGMENT_OVERHEAD_BYTES)
            .sum();
        let snapshots = self
            .own()
            .kraft_snapshots()
            .into_iter()
            .filter(|_| !options.damaged_only);
        segments
            + snapshots
                .map(|(_, name)| self.own().store.len_of(&self.own().dir.join(name)))
                .sum::<u64>()
    }

    /// The first segment that has to be read. Transactions are followed from the last producer
    /// snapshot before the first segment that is written.
    fn first_needed(&self, options: &Options) -> usize {
        let first = self
            .segments
            .iter()
            .position(|segment| !options.leaves(segment))
            .unwrap_or(self.segments.len());
        let has_snapshot = |at: &usize| {
            self.segments
                .get(*at)
                .is_none_or(|it| self.own().producers_at(it.base).is_some())
        };
        (0..=first).rev().find(has_snapshot).unwrap_or(0)
    }

    pub fn copy<'a>(
        &'a self,
        options: &'a Options,
        out: Option<&'a mut dyn Destination>,
        reading: &'a Reading,
    ) -> Result<Copied> {
        let ((history, names, copied), batches) =
            (Default::default(), Batches::new(&self.copies, reading));
        let mut copier = Copier {
            plan: self,
            options,
            reading,
            out,
            history,
            batches,
            recalled: None,
            names,
            copied,
        };
        let first_needed = self.first_needed(options);
        for (number, segment) in self.segments.iter().enumerate() {
            // A loss or a new marker can change which transactions the later segments abort.
            let may_differ =
                self.has_transactions && (!self.lost.is_empty() || !self.markers.is_empty());
            let is_later_written = || {
                self.segments[number..]
                    .iter()
                    .any(|segment| !options.leaves(segment))
            };
            let is_followed = self.has_transactions
                && number >= first_needed
                && (may_differ || is_later_written());
            if options.leaves(segment) && !is_followed {
                copier.leave(segment);
            } else {
                copier.segment(segment, number == 0, may_differ)?;
            }
        }
        if options.adoption.is_some() {
            copier.start_afresh()?;
        } else if self
            .own()
            .snapshots
            .last()
            .is_some_and(|last| *last >= self.end)
            && self.runs().next().is_some()
        {
            copier.snapshot(self.end)?;
        }
        copier.small_files()?;
        Ok(copier.finish())
    }

    /// The scraps that may hold something, by their number, with the name that each is kept under.
    pub fn unreadable(&self) -> impl Iterator<Item = (usize, String)> {
        let scraps = self
            .scraps
            .iter()
            .enumerate()
            .filter(|(_, scrap)| scrap.kind != ScrapKind::Duplicate && !scrap.is_zeros);
        let base = |origin: Origin| self.own().segments[origin.segment].base.0;
        scraps.map(move |(number, scrap)| {
            (
                number,
                format!("{:020}-{}.unreadable", base(scrap.origin), scrap.from),
            )
        })
    }

    pub fn keep_unreadable(&self, out: &mut dyn Destination) -> Result<()> {
        self.unreadable().try_for_each(|(number, name)| {
            let scrap = &self.scraps[number];
            let source = self.own().store.open_unmapped(&self.file(scrap.origin))?;
            copy_bytes(
                &source,
                scrap.from,
                scrap.to,
                out.create(&name, self.owner(&name, Offset::MAX)?)?,
            )
        })
    }

    /// That of the original's file of this name, or else of its nearest `.log`.
    fn owner(&self, name: &str, near: Offset) -> Result<Ownership> {
        let own = self.own();
        let nearest = own
            .segments
            .get(own.segment_of(near))
            .map(|segment| own.dir.join(segment.file_name(FileKind::Log)));
        let model = [own.dir.join(name)]
            .into_iter()
            .chain(nearest)
            .find_map(|model| Ownership::of(&model).ok());
        Ok(model
            .or_else(|| Ownership::within(&own.dir).ok())
            .unwrap_or_else(Ownership::of_this_process))
    }
}

fn copy_bytes(source: &Source, mut at: Position, end: Position, mut file: WriteFile) -> Result<()> {
    let end = end.min(source.end());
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
    /// Starts a file of the copy, unless it is not to be written.
    fn create(
        &mut self,
        name: &str,
        near: Offset,
        is_unchanged: bool,
    ) -> Result<Option<WriteFile>> {
        if !self.names.insert(name.into()) || (self.options.damaged_only && is_unchanged) {
            return Ok(None);
        }
        self.copied.files += 1;
        self.copied.replaced.extend(
            self.reading
                .store
                .exists(&self.plan.own().dir.join(name))
                .then(|| name.into()),
        );
        let owner = self.options.adoption.map_or_else(
            || self.plan.owner(name, near),
            |adoption| Ok(adoption.owner),
        )?;
        self.out
            .as_mut()
            .map(|out| out.create(name, owner))
            .transpose()
    }

    fn is_as_found(&self, name: &str, bytes: &[u8]) -> bool {
        self.reading
            .store
            .read_whole(&self.plan.own().dir.join(name))
            .is_ok_and(|found| found == bytes)
    }

    fn file(&mut self, name: &str, bytes: &[u8], near: Offset, is_unchanged: bool) -> Result<()> {
        let Some(mut file) = self.create(name, near, is_unchanged)? else {
            return Ok(());
        };
        file.write(bytes).and_then(|()| file.sync())
    }

    /// A segment that stays, unread, with all of its files.
    fn leave(&mut self, segment: &NewSegment) {
        let snapshot = self
            .plan
            .own()
            .producers_at(segment.base)
            .map(|_| FileKind::ProducerSnapshot);
        let kinds = [FileKind::Log]
            .into_iter()
            .chain(FileKind::INDEXES)
            .chain(snapshot);
        self.names
            .extend(kinds.map(|kind| kind.file_name(segment.base).into()));
        self.history =
            History::after_unread(segment.runs.last().map_or(segment.base, |run| run.end()));
    }

    fn segment(
        &mut self,
        segment: &NewSegment,
        is_first: bool,
        aborts_may_differ: bool,
    ) -> Result<()> {
        let (own, base, adoption) = (self.plan.own(), segment.base, self.options.adoption);
        self.history.enter(own, base, self.reading);
        let is_new = own
            .segments
            .binary_search_by_key(&base, |segment| segment.base)
            .is_err();
        if adoption.is_none()
            && (own.producers_at(base).is_some()
                || (!is_first && (own.snapshots.contains(&base) || is_new)))
        {
            self.snapshot(base)?;
        }
        let (mut log, mut buffer) = (
            self.create(&FileKind::Log.file_name(base), base, segment.is_unchanged)?,
            Vec::new(),
        );
        let mut indexes = IndexBuilder::new(base, self.options.interval_bytes);
        for run in &segment.runs {
            if run.made.is_none() && self.recalled.replace(run.origin) != Some(run.origin) {
                self.history
                    .recall(&self.plan.copies[run.origin.copy], run.origin.segment)?;
            }
            self.batches.of(run, |header, batch, marker| {
                indexes.batch(header, self.history.batch(header, marker).1);
                let Some(log) = &mut log else { return Ok(()) };
                if let Some(actual) = adoption
                    .map(|it| it.leader_epoch)
                    .filter(|most| header.leader_epoch > *most)
                {
                    Repair::LeaderEpoch {
                        stated: header.leader_epoch,
                        actual,
                    }
                    .apply(batch);
                }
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
            let model = segment
                .runs
                .iter()
                .rfind(|run| run.is_own())
                .or(segment.runs.iter().rfind(|run| run.made.is_none()));
            model.map_or(Ok(()), |run| {
                log.set_modified(
                    self.reading
                        .store
                        .stat(&self.plan.file(run.origin))?
                        .modified,
                )
            })?;
            log.sync()?;
        }
        indexes.close();
        for kind in FileKind::INDEXES {
            let (name, bytes) = (kind.file_name(base), indexes.take(kind));
            let may_differ = kind == FileKind::TransactionIndex && aborts_may_differ;
            let is_unchanged = self.options.leaves(segment) && !may_differ
                || segment.is_unchanged && self.is_as_found(&name, &bytes);
            if is_wanted(kind, &bytes) {
                self.file(&name, &bytes, base, is_unchanged)?;
            } else if self.options.leaves(segment) && !may_differ {
                self.names.insert(name.into());
            }
        }
        Ok(())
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
        let changes = self
            .plan
            .lost
            .iter()
            .map(|gap| gap.first)
            .chain(self.plan.markers.iter().map(|marker| marker.offset));
        let is_unaffected = changes.min().is_none_or(|first| first >= offset);
        let original = self
            .plan
            .own()
            .producers_at(offset)
            .filter(|states| is_unaffected || open(states) == open(&replayed));
        let bytes = producer_snapshot::encode(original.as_deref().unwrap_or(&replayed));
        self.file(
            &FileKind::ProducerSnapshot.file_name(offset),
            &bytes,
            offset,
            original.is_some(),
        )
    }

    /// Another cluster gives out the old producer ids again. An empty segment after an empty snapshot
    /// keeps the broker from ever replaying the old producers, even after a crash.
    fn start_afresh(&mut self) -> Result<()> {
        let end = self.plan.end;
        [FileKind::Log, FileKind::OffsetIndex, FileKind::TimeIndex]
            .into_iter()
            .try_for_each(|kind| self.file(&kind.file_name(end), &[], end, false))?;
        self.file(
            &FileKind::ProducerSnapshot.file_name(end),
            &producer_snapshot::encode(&[]),
            end,
            false,
        )
    }

    fn small_files(&mut self) -> Result<()> {
        let (plan, own, adoption) = (self.plan, self.plan.own(), self.options.adoption);
        if let (Found::Unreadable(error), None) = (own.topic_id(), adoption) {
            return Err(error);
        }
        let topic_id = adoption.map(|it| it.topic_id).or_else(|| {
            plan.copies
                .iter()
                .find_map(|copy| copy.topic_id().parsed().copied())
        });
        self.copied.has_topic_id = topic_id.is_some();
        let mut epochs = Epochs::default();
        for entry in plan.epochs.entries() {
            let epoch = adoption.map_or(entry.epoch, |adoption| {
                entry.epoch.min(adoption.leader_epoch)
            });
            if epochs.latest() != Some(epoch) {
                epochs.assign(EpochEntry { epoch, ..*entry });
            }
        }
        let texts = [
            (
                names::EPOCH_CHECKPOINT,
                Some(checkpoint::encode_epochs(epochs.entries())),
            ),
            (
                names::PARTITION_METADATA,
                topic_id.map(meta::encode_partition_metadata),
            ),
        ];
        for (name, text) in texts
            .into_iter()
            .filter_map(|(name, text)| Some((name, text?)))
        {
            let has_same_id =
                name == names::PARTITION_METADATA && own.topic_id().parsed() == topic_id.as_ref();
            self.file(
                name,
                text.as_bytes(),
                plan.end,
                has_same_id || self.is_as_found(name, text.as_bytes()),
            )?;
        }
        let snapshots = own
            .kraft_snapshots()
            .into_iter()
            .filter_map(|(_, name)| name.to_str());
        for name in snapshots.chain(
            own.store
                .exists(&own.dir.join(names::QUORUM_STATE))
                .then_some(names::QUORUM_STATE),
        ) {
            if let Some(file) = self.create(name, plan.end, true)? {
                copy_bytes(
                    &own.store.open_unmapped(&own.dir.join(name))?,
                    Position::START,
                    Position::MAX,
                    file,
                )?;
            }
        }
        Ok(())
    }

    fn finish(self) -> Copied {
        let own = self.plan.own();
        let of_segments = own.segments.iter().flat_map(|segment| {
            let kinds = FileKind::INDEXES
                .into_iter()
                .filter(|kind| segment.has(*kind))
                .chain([FileKind::Log]);
            kinds.map(|kind| segment.file_name(kind))
        });
        let snapshots = own
            .snapshots
            .iter()
            .map(|offset| FileKind::ProducerSnapshot.file_name(*offset).into());
        let is_replaced = |name: &OsString| {
            let name = FileName::parse(name.to_str().unwrap_or_default());
            name.exact_offset().is_some()
                && name.kind.is_some()
                && matches!(name.stage, Stage::Live | Stage::Swap)
        };
        let (replaced, left_behind): (Vec<_>, _) = own
            .others
            .iter()
            .filter(|name| !self.names.contains(*name))
            .cloned()
            .partition(is_replaced);
        let superseded = of_segments
            .chain(snapshots)
            .filter(|name| !self.names.contains(name))
            .chain(replaced)
            .collect();
        Copied {
            superseded,
            left_behind,
            ..self.copied
        }
    }
}
