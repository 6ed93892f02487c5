//! One log out of a partition's remote segments and its local ones.

use std::ffi::OsStr;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::segment::{Segment, Tiered};
use super::{Partition, Scope};
use crate::error::Result;
use crate::format::index::TimeEntry;
use crate::format::names::{Checkpoint, DirName, DirState, FileKind};
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::remote::RemoteLog;
use crate::log::remote::folder::{Layout, object_name};
use crate::log::remote::segment::RemoteSegment;
use crate::log::scan::{Cursor, Depth, Entry};
use crate::store::{Listing, Source, is_url};
use crate::types::{Offset, OffsetRange, Timestamp, TopicPartition};

impl Partition {
    /// A partition of which there is nothing but its folder in tiered storage.
    pub fn only_remote(log: Arc<RemoteLog>, topic: String, reading: &Reading) -> Self {
        let name = DirName {
            partition: TopicPartition {
                topic,
                partition: log.folder.partition,
            },
            state: DirState::Current,
        };
        let empty = Self::from_listing(&log.folder.dir, Listing::default(), None, reading);
        Self {
            name: Some(name),
            remote: Some(log),
            ..empty
        }
    }

    /// Whether it has no directory on a broker, and lies only in tiered storage.
    pub fn is_only_remote(&self) -> bool {
        self.remote
            .as_ref()
            .is_some_and(|remote| remote.folder.dir == self.dir)
    }

    /// The log that a consumer sees. As for a broker, an offset that is local is read locally.
    pub fn with_remote(self) -> Self {
        let (Some(remote), Scope::Whole) = (self.remote.clone(), self.scope) else {
            return self;
        };
        let mut joined = Self {
            local_part: Some(Arc::new(self.clone())),
            ..self
        };
        if joined.is_only_remote() {
            joined.segments.retain(Segment::has_usual_name);
            joined
                .others
                .retain(|file| file.to_str().and_then(object_name).is_none());
        }
        let local_start = joined
            .segments
            .first()
            .map_or(Offset::MAX, |first| first.base);
        let wanted = OffsetRange::until(
            joined.checkpoint(Checkpoint::LogStart).unwrap_or_default(),
            local_start,
        );
        let chain = wanted
            .map(|wanted| remote.chain(wanted))
            .unwrap_or_default();
        let has_snapshot =
            |segment: &RemoteSegment| segment.has(segment.suffix_of(FileKind::ProducerSnapshot));
        joined.snapshots.extend(
            chain
                .iter()
                .filter(|(it, _)| has_snapshot(it))
                .map(|(_, offsets)| offsets.last + 1),
        );
        joined.snapshots.sort();
        joined.snapshots.dedup();
        joined.segments.splice(
            ..0,
            chain
                .into_iter()
                .map(|(segment, offsets)| Segment::remote(segment, offsets.last)),
        );
        joined
    }

    /// The partition without what [`Self::with_remote`] added.
    pub fn without_remote(self) -> Self {
        self.local_part.as_deref().cloned().unwrap_or(self)
    }

    /// One remote segment, whole and by itself.
    pub fn of_remote_segment(&self, segment: &Arc<RemoteSegment>) -> Self {
        let segments = vec![Segment::remote(segment.clone(), Offset::MAX)];
        Self {
            scope: Scope::Detached,
            segments,
            snapshots: Vec::new(),
            others: Vec::new(),
            ..self.clone()
        }
    }

    /// Makes an object of Aiven's plugin that was named by itself read as its segment.
    pub(super) fn narrow_to_object(&mut self, file: &OsStr) -> bool {
        let files = self.store.list(&self.dir).unwrap_or_default().files;
        let folder = crate::log::remote::folder::Folder::recognise(&self.dir, &files, &self.store);
        let Some((folder, (base, id, _))) = folder
            .filter(|it| it.layout == Layout::Aiven)
            .zip(file.to_str().and_then(object_name))
        else {
            return false;
        };
        let partition = folder.partition;
        let segment = Arc::new(RemoteSegment::new(folder.into(), base, id, None));
        let topic = segment
            .sound_manifest(&self.store)
            .ok()
            .flatten()
            .map(|manifest| manifest.topic.clone());
        self.name = topic.map(|topic| DirName {
            partition: TopicPartition { topic, partition },
            state: DirState::Current,
        });
        *self = self.of_remote_segment(&segment);
        true
    }

    /// Opens a segment that lies in tiered storage.
    pub(super) fn open_remote(
        &self,
        number: usize,
        tiered: &Tiered,
        reading: &Reading,
    ) -> Result<Source> {
        let source = tiered.segment.open_log(&self.store)?;
        if !tiered.is_clipped() {
            return Ok(source);
        }
        let log = LogFile::new(source, reading);
        if tiered.end.get().is_none() {
            let (start, mut end): (Cursor, _) = (
                self.enter_at_offset(number, &log, tiered.last)?.cursor,
                log.end(),
            );
            log.survey(start, Depth::Headers, |seen| match &seen.entry {
                Entry::Sound(batch) if batch.header.last_offset() >= tiered.last => {
                    end = if batch.starts_after(&log, tiered.last) {
                        batch.position
                    } else {
                        batch.end()
                    };
                    Ok(ControlFlow::Break(()))
                }
                _ => Ok(ControlFlow::Continue(())),
            })?;
            tiered.end.get_or_init(|| end);
        }
        Ok(log.source.ending_at(*tiered.end.wait()))
    }

    /// The producer snapshot that was uploaded with the segment that ends before `offset`.
    pub(super) fn remote_snapshot(&self, offset: Offset) -> Option<Vec<u8>> {
        let tiered = self
            .segments
            .get(self.segment_of(offset - 1))?
            .tiered
            .as_ref()?;
        if tiered.last + 1 != offset || tiered.is_clipped() {
            return None;
        }
        tiered
            .segment
            .file(FileKind::ProducerSnapshot, &self.store)
            .ok()??
            .ok()
    }

    /// The first offset that the broker serves. With tiering that is the checkpoint's, wherever the
    /// local files start.
    pub fn served_start(&self) -> Offset {
        let local = self.log_start();
        let is_tiered = |start: Offset| {
            // Without tiering a broker lists only a start above its first segment, and clears that
            // when it stops.
            let by_traces = self.stopped_cleanly() || start == Offset(0);
            self.remote.is_some() || self.settings().is_tiered.unwrap_or(by_traces)
        };
        let is_whole = self.scope == Scope::Whole && self.left_out.is_empty();
        self.checkpoint(Checkpoint::LogStart)
            .filter(|start| is_whole && *start < local && is_tiered(*start))
            .unwrap_or(local)
    }

    /// The offsets that are only in tiered storage, when that was not given.
    pub fn offsets_out_of_reach(&self) -> Option<OffsetRange> {
        if self.remote.is_some() {
            return None;
        }
        OffsetRange::until(self.served_start(), self.log_start())
    }

    /// The offsets before the first segment that neither tier has.
    pub(in crate::log) fn hole_at_head(&self) -> Option<OffsetRange> {
        self.local_part
            .as_ref()
            .and_then(|_| OffsetRange::until(self.served_start(), self.log_start()))
    }

    /// Whether a gap reaches beyond what a remote segment was meant to hold, so that no cleaner can
    /// explain it.
    pub(in crate::log) fn is_hole_after(&self, number: usize, gap: OffsetRange) -> bool {
        self.segments[number]
            .tiered
            .as_ref()
            .is_some_and(|tiered| gap.last > tiered.last)
    }

    /// Whether offsets are missing next to a remote segment, which only one who enters it is told.
    pub fn precedes_hole(&self, number: usize) -> bool {
        let next = self.segments.get(number + 1).map(|next| next.base);
        let is_short = |tiered: &Arc<Tiered>| next.is_some_and(|next| next > tiered.last + 1);
        self.segments[number].tiered.as_ref().is_some_and(is_short)
            || (number == 0 && self.hole_at_head().is_some())
    }

    /// The largest time in a segment that is dear to enter, as the broker would take it.
    pub fn known_largest_time(&self, number: usize) -> Option<Timestamp> {
        match &self.segments[number].tiered {
            Some(tiered) if tiered.is_clipped() => None,
            Some(tiered) => tiered.segment.description.as_ref()?.max_timestamp,
            None if !is_url(&self.dir) || self.is_active(number) => None,
            None => Some(
                self.index::<TimeEntry>(number)
                    .ok()??
                    .last()
                    .ok()??
                    .timestamp,
            ),
        }
    }
}
