//! A partition's directory as a broker would load it, or one segment with its surroundings.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Reading;
use super::file::LogFile;
use super::index_file::IndexFile;
use super::log_dir::{Found, Listing, LogDir, or_current, parent_of};
use super::scan::{Cursor, Depth, Entry, Scanner};
use crate::error::{Error, Result};
use crate::format::checkpoint;
use crate::format::index::IndexEntry;
use crate::format::meta;
use crate::format::names::{self, Checkpoint, DirName, DirState, FileKind, FileName, Stage};
use crate::format::producer_snapshot::{self, ProducerState};
use crate::rules::epochs::Epochs;
use crate::rules::placement::Bounds;
use crate::source::{Source, read_whole};
use crate::types::{Offset, Position, TopicPartition, Uuid};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    pub base: Offset,
    /// The name of a `.log` that is not called as a broker calls it.
    odd_name: Option<Box<OsStr>>,
    /// A bit for each kind of index that lies beside it.
    indexes: u8,
}

impl Segment {
    pub fn has(&self, kind: FileKind) -> bool {
        self.indexes & 1 << kind as u8 != 0
    }

    /// Whether its name, and not its content, gave the base offset.
    fn is_named_by_base(&self) -> bool {
        self.odd_name.as_ref().is_none_or(|name| FileName::parse(&name.to_string_lossy()).leading_offset().is_some())
    }

    pub fn file_name(&self, kind: FileKind) -> OsString {
        match &self.odd_name {
            None => kind.file_name(self.base).into(),
            Some(name) if kind == FileKind::Log => name.into(),
            Some(name) => FileName::parse(&name.to_string_lossy()).sibling(kind).into(),
        }
    }
}

/// How much of a partition was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Whole,
    /// One segment, by its number, with the others as context.
    Segment(usize),
    /// A file that no broker would load as part of the directory that it lies in.
    Detached,
}

#[derive(Clone, Debug)]
pub struct Partition {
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
}

/// The name of a directory, whatever the path to it looks like.
pub fn dir_name(dir: &Path) -> Option<DirName> {
    let real = dir.file_name().is_none().then(|| or_current(dir).canonicalize().ok()).flatten();
    let name = real.as_deref().unwrap_or(dir).file_name()?.to_str()?;
    DirName::parse_tiered(name).or_else(|| DirName::parse(name))
}

impl Partition {
    pub fn read(dir: &Path, log_dir: Option<Arc<LogDir>>, reading: &Reading) -> Result<Self> {
        Ok(Self::from_listing(dir, Listing::read(dir)?, log_dir, reading))
    }

    pub(super) fn from_listing(dir: &Path, listing: Listing, log_dir: Option<Arc<LogDir>>, reading: &Reading) -> Self {
        let mut partition = Self {
            dir: dir.into(),
            name: dir_name(dir),
            log_dir,
            scope: Scope::Whole,
            segments: Vec::new(),
            snapshots: Vec::new(),
            others: Vec::new(),
        };
        partition.take_segments(&listing.files);
        partition.install_swaps(&listing.files, reading);
        listing.files.into_iter().for_each(|file| partition.take_other(file));
        partition
    }

    /// The offset of a file that belongs to the log. Tiered storage's names count outside a log directory.
    fn offset_of(&self, name: &FileName) -> Option<Offset> {
        name.exact_offset().or_else(|| name.tiered_offset().filter(|_| self.log_dir.is_none()))
    }

    fn take_segments(&mut self, files: &[OsString]) {
        for file in files {
            let name = FileName::parse(file.to_str().unwrap_or_default());
            if let (Some(FileKind::Log), Stage::Live, Some(base)) = (name.kind, name.stage, self.offset_of(&name))
                && self.segments.last().is_none_or(|last| last.base != base)
            {
                let odd_name = name.exact_offset().is_none().then(|| file.as_os_str().into());
                self.segments.push(Segment { base, odd_name, indexes: 0 });
            }
        }
    }

    /// A `.swap` that the cleaner finished replaces the segments that it covers, as at a broker's start.
    fn install_swaps(&mut self, files: &[OsString], reading: &Reading) {
        let staged = |stage: Stage| {
            let named = files.iter().filter(move |file| file.as_encoded_bytes().ends_with(stage.suffix().as_bytes()));
            named.filter_map(|file| Some((file, FileName::parse(file.to_str()?))))
        };
        let unfinished =
            staged(Stage::Cleaned).filter_map(|(_, name)| name.exact_offset()).min().unwrap_or(Offset::MAX);
        for (file, name) in staged(Stage::Swap).filter(|(_, name)| name.kind == Some(FileKind::Log)) {
            let Some(base) = name.exact_offset().filter(|base| *base < unfinished) else { continue };
            let Ok(last) = last_offset_in(&self.dir.join(file), reading) else { continue };
            self.segments.retain(|segment| segment.base < base || segment.base > last.unwrap_or(base));
            let number = self.segments.partition_point(|segment| segment.base < base);
            self.segments.insert(number, Segment { base, odd_name: Some(file.as_os_str().into()), indexes: 0 });
        }
    }

    fn take_other(&mut self, file: OsString) {
        let name = FileName::parse(file.to_str().unwrap_or_default());
        if let (Some(kind), Some(offset)) = (name.kind, self.offset_of(&name)) {
            if kind == FileKind::ProducerSnapshot && name.stage == Stage::Live && name.exact_offset().is_some() {
                return self.snapshots.push(offset);
            }
            if let Ok(number) = self.segments.binary_search_by_key(&offset, |segment| segment.base)
                && kind < FileKind::ProducerSnapshot
            {
                let segment = &mut self.segments[number];
                let is_plain = segment.odd_name.is_none() && name.stage == Stage::Live && name.exact_offset().is_some();
                if is_plain || segment.file_name(kind) == file {
                    segment.indexes |= 1 << kind as u8;
                    return;
                }
            }
        }
        self.others.push(file);
    }

    /// A file named by itself: a segment of its directory if a broker would load it, else on its own.
    pub fn around_file(path: &Path, reading: &Reading) -> Result<Self> {
        let (dir, file) = (parent_of(path), path.file_name().unwrap_or_default());
        let above = parent_of(&dir);
        let log_dir = (dir_name(&dir).is_some() && LogDir::exists_at(&above)).then(|| Arc::new(LogDir::read(&above)));
        // A file can be readable in a directory that cannot be listed.
        let mut partition = Self::from_listing(&dir, Listing::read(&dir).unwrap_or_default(), log_dir, reading);
        partition.narrow_to(file, reading)?;
        Ok(partition)
    }

    pub(super) fn narrow_to(&mut self, file: &OsStr, reading: &Reading) -> Result<()> {
        let text = file.to_string_lossy();
        let name = FileName::parse(&text);
        let number = name
            .leading_offset()
            .and_then(|base| self.segments.binary_search_by_key(&base, |segment| segment.base).ok());
        if let Some(number) = number.filter(|number| self.segments[*number].file_name(FileKind::Log) == file) {
            self.scope = Scope::Segment(number);
            return Ok(());
        }
        let base = match name.leading_offset() {
            _ if name.kind == Some(FileKind::KraftSnapshot) => Offset(0),
            Some(base) => base,
            None => LogFile::new(Source::open(&self.dir.join(file), reading.access)?, reading)
                .first_sound_offset()?
                .unwrap_or_default(),
        };
        let mut segment = Segment { base, odd_name: Some(file.into()), indexes: 0 };
        for kind in FileKind::INDEXES {
            segment.indexes |= u8::from(self.dir.join(segment.file_name(kind)).exists()) << kind as u8;
        }
        (self.scope, self.segments, self.snapshots, self.others) =
            (Scope::Detached, vec![segment], Vec::new(), Vec::new());
        Ok(())
    }

    /// One of its other files, such as a KRaft snapshot, as a log by itself.
    pub fn detached(&self, file: &OsStr, reading: &Reading) -> Result<Self> {
        let mut alone = self.clone();
        alone.narrow_to(file, reading).map(|()| alone)
    }

    /// The same partition as it is on disk now.
    pub fn read_again(&self, reading: &Reading) -> Result<Self> {
        let mut partition = Self::read(&self.dir, self.log_dir.clone(), reading)?;
        if self.scope != Scope::Whole {
            partition.narrow_to(&self.segments[self.selected().start].file_name(FileKind::Log), reading)?;
        }
        Ok(partition)
    }

    /// The same log, as if no index lay beside it.
    pub fn without_indexes(&self) -> Self {
        let segments = self.segments.iter().map(|segment| Segment { indexes: 0, ..segment.clone() }).collect();
        Self { segments, ..self.clone() }
    }

    /// The rest of a whole log, without the segment that `error` is about.
    pub fn without_unreadable(&self, error: &Error) -> Option<Self> {
        let number = self.selected().find(|number| error.path() == Some(&self.path(*number, FileKind::Log)))?;
        let mut rest = (self.scope == Scope::Whole).then(|| self.clone())?;
        rest.segments.remove(number);
        Some(rest)
    }

    pub fn topic_partition(&self) -> Option<&TopicPartition> {
        self.name.as_ref().map(|name| &name.partition)
    }

    pub fn topic(&self) -> Option<&str> {
        self.topic_partition().map(|partition| partition.topic.as_str())
    }

    pub fn is_metadata_log(&self) -> bool {
        self.topic() == Some(names::METADATA_TOPIC)
    }

    /// Whether it is one KRaft snapshot, named by itself.
    pub fn is_kraft_snapshot(&self) -> bool {
        self.scope == Scope::Detached
            && FileName::parse(&self.label().to_string_lossy()).kind == Some(FileKind::KraftSnapshot)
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
        if let Scope::Segment(number) = self.scope { number..number + 1 } else { 0..self.segments.len() }
    }

    /// The log directory whose broker serves these files.
    pub fn context(&self) -> Option<&LogDir> {
        let is_served =
            self.scope != Scope::Detached && self.name.as_ref().is_some_and(|name| name.state == DirState::Current);
        self.log_dir.as_deref().filter(|_| is_served)
    }

    pub fn checkpoint(&self, kind: Checkpoint) -> Option<Offset> {
        self.context()?.offset(kind, self.topic_partition()?)
    }

    /// Whether a broker takes its files on trust. The metadata log is recovered at every start.
    pub fn stopped_cleanly(&self) -> bool {
        self.context().is_some_and(|log_dir| log_dir.stopped_cleanly) && !self.is_metadata_log()
    }

    pub fn is_active(&self, number: usize) -> bool {
        let name = self.segments[number].odd_name.as_ref().map(|name| name.to_string_lossy());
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

    pub fn path(&self, number: usize, kind: FileKind) -> PathBuf {
        self.dir.join(self.segments[number].file_name(kind))
    }

    pub fn open(&self, number: usize, reading: &Reading) -> Result<LogFile> {
        let segment = &self.segments[number];
        let mut log = LogFile::new(Source::open(&self.path(number, FileKind::Log), reading.access)?, reading);
        // The segments of tiered storage may overlap, after a change of leader.
        let next = self.segments.get(number + 1).filter(|next| next.odd_name.is_none());
        log.bounds =
            Bounds { base: segment.is_named_by_base().then_some(segment.base), next_base: next.map(|next| next.base) };
        log.next_path = next.map(|_| self.path(number + 1, FileKind::Log));
        log.may_be_unfinished = self.may_be_unfinished(number);
        Ok(log)
    }

    pub fn index<E: IndexEntry>(&self, number: usize) -> Result<Option<IndexFile<E>>> {
        let segment = &self.segments[number];
        if segment.has(E::KIND) {
            IndexFile::open_if_present(&self.path(number, E::KIND), segment.base)
        } else {
            Ok(None)
        }
    }

    /// The segment that would hold `offset`.
    pub fn segment_of(&self, offset: Offset) -> usize {
        self.segments.partition_point(|segment| segment.base <= offset).saturating_sub(1)
    }

    /// The first offset that this disk serves. With tiering the broker's start may be lower.
    pub fn log_start(&self) -> Offset {
        let first_base = self.segments.first().map(|segment| segment.base);
        first_base.max(self.checkpoint(Checkpoint::LogStart)).unwrap_or_default()
    }

    pub fn snapshot_path(&self, offset: Offset) -> PathBuf {
        self.dir.join(FileKind::ProducerSnapshot.file_name(offset))
    }

    /// `None` if there is no sound snapshot at that offset: a broker then does without, too.
    pub fn producers_at(&self, offset: Offset) -> Option<Vec<ProducerState>> {
        self.snapshots.binary_search(&offset).ok()?;
        producer_snapshot::parse(&read_whole(&self.snapshot_path(offset)).ok()?).ok()
    }

    fn small_file<T>(&self, name: &str, parse: impl FnOnce(&str) -> Result<T, checkpoint::BadText>) -> Found<T> {
        if self.others.iter().any(|file| file == name) {
            Found::read(&self.dir.join(name), parse)
        } else {
            Found::Absent
        }
    }

    pub fn epoch_entries(&self) -> Found<Vec<checkpoint::EpochEntry>> {
        self.small_file(names::EPOCH_CHECKPOINT, checkpoint::parse_epochs)
    }

    pub fn epochs(&self) -> Found<Epochs> {
        self.small_file(names::EPOCH_CHECKPOINT, |text| checkpoint::parse_epochs(text).map(Epochs::load))
    }

    pub fn topic_id(&self) -> Found<Uuid> {
        self.small_file(names::PARTITION_METADATA, meta::parse_partition_metadata)
    }

    /// KRaft's snapshots by their end offsets, oldest first.
    pub fn kraft_snapshots(&self) -> Vec<(Offset, &OsStr)> {
        fn snapshot(file: &OsString) -> Option<(Offset, &OsStr)> {
            let name = FileName::parse(file.to_str()?);
            let is_snapshot = (name.kind, name.stage) == (Some(FileKind::KraftSnapshot), Stage::Live);
            Some((name.snapshot_id().filter(|_| is_snapshot)?.0, file))
        }
        self.others.iter().filter_map(snapshot).collect()
    }

    /// `.log` files that a broker would not load, such as `copy.log`.
    pub fn unloaded_logs(&self) -> impl Iterator<Item = &OsString> {
        let is_whole = self.scope == Scope::Whole;
        self.others
            .iter()
            .filter(move |file| is_whole && file.as_encoded_bytes().ends_with(FileKind::Log.suffix().as_bytes()))
    }
}

fn last_offset_in(path: &Path, reading: &Reading) -> Result<Option<Offset>> {
    let log = LogFile::new(Source::open(path, reading.access)?, reading);
    let mut scanner = Scanner::new(&log, Cursor::at(Position::START), Depth::Headers);
    while scanner.next_entry()?.is_some() {}
    Ok(scanner.cursor.last_offset)
}

impl LogFile {
    pub fn first_sound_offset(&self) -> Result<Option<Offset>> {
        let mut scanner = Scanner::new(self, Cursor::default(), Depth::Checksums);
        while let Some(entry) = scanner.next_entry()? {
            if let Entry::Sound(batch) = entry {
                return Ok(self.first_offset(&batch).or(Some(batch.header.base_offset)));
            }
        }
        Ok(None)
    }
}
