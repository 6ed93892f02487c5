//! A partition's directory as a broker would load it, or one segment with its surroundings.

mod loading;
mod segment;
mod tiers;
mod views;

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use segment::Segment;

use super::Reading;
use super::file::LogFile;
use super::index_file::IndexFile;
use super::log_dir::{Found, LogDir};
use super::remote::RemoteLog;
use crate::error::{Error, Result};
use crate::format::index::IndexEntry;
use crate::format::names::{self, Checkpoint, DirName, DirState, FileKind, FileName, Stage};
use crate::format::producer_snapshot::{self, ProducerState};
use crate::format::{checkpoint, meta};
use crate::rules::epochs::Epochs;
use crate::rules::gaps::Compaction;
use crate::rules::indexing::DEFAULT_INTERVAL_BYTES;
use crate::rules::loader;
use crate::rules::placement::Bounds;
use crate::rules::settings::TopicSettings;
use crate::store::{Store, file_in, or_current};
use crate::types::{Offset, TopicPartition, Uuid};

/// How often in a row a reader lists a directory again, because its broker has changed it.
pub const LISTINGS_OF_A_LIVE_PARTITION: usize = 8;

/// How much of a partition was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Whole,
    /// One segment, by its number, with the others as context.
    Segment(usize),
    /// A file that no broker would load as part of the directory that it lies in.
    Detached,
}

/// Who knows the settings of partitions. It is asked only when an answer depends on them, because
/// the first question makes it replay the metadata log.
pub trait SettingsSource: std::fmt::Debug + Send + Sync {
    fn settings_of(&self, partition: &Partition) -> TopicSettings;
}

/// One copy of a partition: its segments, and the log directory around it.
#[derive(Clone, Debug)]
pub struct Partition {
    pub store: Store,
    pub settings_source: Option<Arc<dyn SettingsSource>>,
    pub(super) compaction: OnceLock<Compaction>,
    /// The base offsets of segments that are there but cannot be read. Their offsets are not
    /// missing.
    pub(super) left_out: Vec<Offset>,
    has_false_start: bool,
    pub dir: PathBuf,
    pub name: Option<DirName>,
    pub log_dir: Option<Arc<LogDir>>,
    pub scope: Scope,
    /// By base offset.
    pub segments: Vec<Segment>,
    /// The offsets of the producer snapshots, rising.
    pub snapshots: Vec<Offset>,
    /// All other files.
    pub others: Vec<OsString>,
    /// Its folder in tiered storage, if that was given. Only [`Self::with_remote`] puts those
    /// segments among its own.
    pub remote: Option<Arc<RemoteLog>>,
    local_part: Option<Arc<Partition>>,
    /// Whether it lies where an archive breaks off, so that it may have had more files.
    pub is_incomplete: bool,
}

/// The name of a directory, whatever the path to it looks like.
pub fn dir_name(dir: &Path, store: &Store) -> Option<DirName> {
    let real = match dir.file_name() {
        Some(_) => None,
        None => store.real_path(dir).ok(),
    };
    let name = real.as_deref().unwrap_or(dir).file_name()?.to_str()?;
    DirName::parse_tiered(name).or_else(|| DirName::parse(name))
}

impl Partition {
    /// Its name, if its path tells it.
    pub fn topic_partition(&self) -> Option<&TopicPartition> {
        self.name.as_ref().map(|name| &name.partition)
    }

    /// Its topic, if its path tells it.
    pub fn topic(&self) -> Option<&str> {
        self.topic_partition()
            .map(|partition| partition.topic.as_str())
    }

    /// Its topic's settings. Each that the disks do not tell is `None`.
    pub fn settings(&self) -> TopicSettings {
        self.settings_source
            .as_ref()
            .map(|source| source.settings_of(self))
            .unwrap_or_default()
    }

    /// Whether a running broker holds its log directory.
    pub fn is_live(&self) -> bool {
        self.log_dir.as_ref().is_some_and(|log_dir| log_dir.is_live)
    }

    /// Whether the failure is only that a running broker has deleted or replaced a file since the
    /// directory was listed.
    pub fn has_moved_on(&self, error: &Error) -> bool {
        error.is_change()
            && self.is_live()
            && error.path().is_some_and(|file| file.starts_with(&self.dir))
    }

    /// Whether a segment's file has gone since the directory was listed.
    pub(super) fn is_gone(&self, number: usize) -> bool {
        !self.store.exists(&self.path(number, FileKind::Log))
    }

    /// Whether it is KRaft's `__cluster_metadata-0`.
    pub fn is_metadata_log(&self) -> bool {
        self.topic() == Some(names::METADATA_TOPIC)
    }

    /// Whether it is one KRaft snapshot, named by itself.
    pub fn is_kraft_snapshot(&self) -> bool {
        self.scope == Scope::Detached
            && FileName::parse(&self.label().to_string_lossy()).kind
                == Some(FileKind::KraftSnapshot)
    }

    /// The path that stands for it in messages.
    pub fn label(&self) -> PathBuf {
        if self.scope == Scope::Whole {
            or_current(&self.dir).into()
        } else {
            self.path(self.selected().start, FileKind::Log)
        }
    }

    /// The numbers of the segments that were asked for.
    pub fn selected(&self) -> Range<usize> {
        if let Scope::Segment(number) = self.scope {
            number..number + 1
        } else {
            0..self.segments.len()
        }
    }

    /// The log directory whose broker serves these files.
    pub fn context(&self) -> Option<&LogDir> {
        let is_served = self.scope != Scope::Detached
            && self
                .name
                .as_ref()
                .is_some_and(|name| name.state == DirState::Current);
        if is_served {
            self.log_dir.as_deref()
        } else {
            None
        }
    }

    /// Its entry in one of the log directory's checkpoints.
    pub fn checkpoint(&self, kind: Checkpoint) -> Option<Offset> {
        if self.has_false_start && kind == Checkpoint::LogStart {
            return None;
        }
        self.context()?.offset(kind, self.topic_partition()?)
    }

    /// Whether a broker takes its files on trust. The metadata log is recovered at every start.
    pub fn stopped_cleanly(&self) -> bool {
        self.context()
            .is_some_and(|log_dir| log_dir.stopped_cleanly)
            && !self.is_metadata_log()
    }

    /// Whether a broker loads it at its start, to serve it or not.
    pub fn is_loaded(&self) -> bool {
        self.log_dir.is_some() && self.scope != Scope::Detached
    }

    /// What the broker knows of it before it opens it. The metadata log is recovered from its start
    /// every time.
    pub fn start(&self, settings: &TopicSettings) -> loader::Start {
        let mut start = loader::Start {
            stopped_cleanly: false,
            recovery_point: Offset(0),
            log_start: Offset(0),
            is_deleted: self
                .name
                .as_ref()
                .is_some_and(|name| name.state == DirState::Delete),
            is_tiered: settings.is_tiered == Some(true),
            // The verdict says so wherever an unknown interval could change it.
            index_interval_bytes: settings
                .index_interval_bytes
                .unwrap_or(DEFAULT_INTERVAL_BYTES),
            index_bytes: settings.index_bytes,
        };
        if let Some(log_dir) = &self.log_dir
            && !self.is_metadata_log()
        {
            let checkpoint = |kind| log_dir.offset(kind, self.topic_partition()?);
            start.stopped_cleanly = log_dir.stopped_cleanly;
            start.recovery_point = checkpoint(Checkpoint::RecoveryPoint).unwrap_or_default();
            start.log_start = checkpoint(Checkpoint::LogStart).unwrap_or_default();
        }
        start
    }

    /// Whether the next start reads this segment again because it may not have been flushed.
    pub fn is_unflushed(&self, number: usize) -> bool {
        let next_base = self.segments.get(number + 1).map(|next| next.base);
        self.is_loaded() && loader::is_unflushed(next_base, &self.start(&TopicSettings::default()))
    }

    /// Whether a broker appends to this segment.
    pub fn is_active(&self, number: usize) -> bool {
        let name = self.segments[number]
            .odd_name
            .as_ref()
            .map(|name| name.to_string_lossy());
        let is_closed = name.as_deref().map(FileName::parse).is_some_and(|name| {
            matches!(name.stage, Stage::Deleted | Stage::Swap)
                || name.tiered_offset().is_some()
                || (name.kind, name.stage) == (Some(FileKind::KraftSnapshot), Stage::Live)
        });
        number + 1 == self.segments.len() && !is_closed
    }

    /// Whether a running or crashed broker may have left this segment's files unfinished.
    pub fn may_be_unfinished(&self, number: usize) -> bool {
        self.is_active(number) && !self.stopped_cleanly()
    }

    /// Whether the cleaner has written this segment anew, and not yet given all its files their
    /// names.
    pub fn is_being_swapped(&self, number: usize) -> bool {
        let segment = &self.segments[number];
        let swaps = self.others.iter().filter(|file| {
            file.as_encoded_bytes()
                .ends_with(Stage::Swap.suffix().as_bytes())
        });
        let mut names = swaps
            .map(OsString::as_os_str)
            .chain(segment.odd_name.as_deref())
            .filter_map(OsStr::to_str)
            .map(FileName::parse);
        names.any(|name| name.stage == Stage::Swap && name.exact_offset() == Some(segment.base))
    }

    /// The path of one of a segment's files, whether it exists or not.
    pub fn path(&self, number: usize, kind: FileKind) -> PathBuf {
        match &self.segments[number].tiered {
            Some(tiered) => tiered.segment.object(tiered.segment.suffix_of(kind)),
            None => file_in(&self.dir, self.segments[number].file_name(kind)),
        }
    }

    /// Opens a segment as a part of its log, so that a scan also reports the offsets that are
    /// missing.
    pub fn open(&self, number: usize, reading: &Reading) -> Result<LogFile<'_>> {
        let mut log = self.open_bare(number, reading)?;
        log.minds_gaps = self.scope != Scope::Detached;
        Ok(log)
    }

    /// Opens a segment for one who cares only about what is physically in it.
    pub fn open_bare(&self, number: usize, reading: &Reading) -> Result<LogFile<'_>> {
        let segment = &self.segments[number];
        let source = match &segment.tiered {
            Some(tiered) => self.open_remote(number, tiered, reading)?,
            None => self.store.open(&self.path(number, FileKind::Log))?,
        };
        let mut log = LogFile::new(source, reading);
        // The segments of tiered storage may overlap, after a change of leader.
        let next = self
            .segments
            .get(number + 1)
            .filter(|next| next.odd_name.is_none() || next.is_remote());
        log.bounds = Bounds {
            base: if segment.is_named_by_base() {
                Some(segment.base)
            } else {
                None
            },
            next_base: next.map(|next| next.base),
        };
        log.segment = Some((self, number));
        log.may_be_unfinished = self.may_be_unfinished(number);
        Ok(log)
    }

    /// Opens one of a segment's indexes. `None` if the segment has none of this kind.
    pub fn index<E: IndexEntry>(&self, number: usize) -> Result<Option<IndexFile<E>>> {
        let segment = &self.segments[number];
        if !segment.has(E::KIND) {
            return Ok(None);
        }
        if let Some(tiered) = &segment.tiered {
            return tiered.index(&self.store);
        }
        match IndexFile::open(&self.path(number, E::KIND), segment.base, &self.store) {
            Err(error) if error.is_not_found() => Ok(None),
            index => index.map(Some),
        }
    }

    /// The segment that would hold `offset`.
    pub fn segment_of(&self, offset: Offset) -> usize {
        self.segments
            .partition_point(|segment| segment.base <= offset)
            .saturating_sub(1)
    }

    /// The first offset that this disk serves. With tiering, [`Self::served_start`] may be lower.
    pub fn log_start(&self) -> Offset {
        let first_base = self.segments.first().map(|segment| segment.base);
        first_base
            .max(self.checkpoint(Checkpoint::LogStart))
            .unwrap_or_default()
    }

    /// The path of the producer snapshot for this offset.
    pub fn snapshot_path(&self, offset: Offset) -> PathBuf {
        file_in(&self.dir, FileKind::ProducerSnapshot.file_name(offset))
    }

    /// `None` if there is no intact snapshot at that offset: a broker then does without, too.
    /// A read that fails is an error, since the snapshot may well be intact.
    pub fn producers_at(&self, offset: Offset) -> Result<Option<Vec<ProducerState>>> {
        if self.snapshots.binary_search(&offset).is_err() {
            return Ok(None);
        }
        let bytes = match self.store.read_whole(&self.snapshot_path(offset)) {
            Ok(bytes) => Some(bytes),
            Err(error) if error.is_failed_read() => return Err(error),
            Err(_) => self.remote_snapshot(offset),
        };
        Ok(bytes.and_then(|bytes| producer_snapshot::parse(&bytes).ok()))
    }

    /// The same, for one who changes no file by it and can make do without.
    pub fn producers_if_readable(&self, offset: Offset) -> Option<Vec<ProducerState>> {
        self.producers_at(offset).unwrap_or_default()
    }

    fn small_file<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, checkpoint::MalformedText>,
    ) -> Found<T> {
        if self.others.iter().any(|file| file == name) {
            Found::read(&self.store, &file_in(&self.dir, name), parse)
        } else {
            Found::Absent
        }
    }

    /// Its `leader-epoch-checkpoint`, line by line.
    pub fn epoch_entries(&self) -> Found<Vec<checkpoint::EpochEntry>> {
        self.small_file(names::EPOCH_CHECKPOINT, checkpoint::parse_epochs)
    }

    /// Its `leader-epoch-checkpoint`, as a broker loads it.
    pub fn epochs(&self) -> Found<Epochs> {
        self.small_file(names::EPOCH_CHECKPOINT, |text| {
            checkpoint::parse_epochs(text).map(Epochs::load)
        })
    }

    /// The topic id in its `partition.metadata`.
    pub fn topic_id(&self) -> Found<Uuid> {
        self.small_file(names::PARTITION_METADATA, meta::parse_partition_metadata)
    }

    /// KRaft's snapshots by their end offsets, oldest first.
    pub fn kraft_snapshots(&self) -> Vec<(Offset, &OsStr)> {
        fn snapshot(file: &OsString) -> Option<(Offset, &OsStr)> {
            let name = FileName::parse(file.to_str()?);
            if name.kind != Some(FileKind::KraftSnapshot) || name.stage != Stage::Live {
                return None;
            }
            Some((name.snapshot_id()?.0, file))
        }
        self.others.iter().filter_map(snapshot).collect()
    }

    /// `.log` files that a broker would not load, such as `copy.log`.
    pub fn unloaded_logs(&self) -> impl Iterator<Item = &OsString> {
        let is_whole = self.scope == Scope::Whole;
        self.others.iter().filter(move |file| {
            is_whole
                && file
                    .as_encoded_bytes()
                    .ends_with(FileKind::Log.suffix().as_bytes())
        })
    }
}
