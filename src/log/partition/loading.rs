//! From a directory's listing to the segments that a broker would load.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::Arc;

use super::{Partition, Scope, Segment, dir_name};
use crate::error::Result;
use crate::format::names::{FileKind, FileName, Stage};
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::log_dir::LogDir;
use crate::log::scan::{Cursor, Depth};
use crate::store::{Listing, parent_of};
use crate::types::Offset;

impl Partition {
    /// Lists a partition's directory. No segment is opened yet.
    pub fn read(dir: &Path, log_dir: Option<Arc<LogDir>>, reading: &Reading) -> Result<Self> {
        Ok(Self::from_listing(
            dir,
            reading.store.list(dir)?,
            log_dir,
            reading,
        ))
    }

    /// A partition whose directory is gone.
    pub fn absent(dir: &Path, log_dir: Option<Arc<LogDir>>, reading: &Reading) -> Self {
        Self::from_listing(dir, Listing::default(), log_dir, reading)
    }

    /// The same, for a directory that is already listed.
    pub(in crate::log) fn from_listing(
        dir: &Path,
        listing: Listing,
        log_dir: Option<Arc<LogDir>>,
        reading: &Reading,
    ) -> Self {
        let mut partition = Self {
            dir: dir.into(),
            name: dir_name(dir, &reading.store),
            store: reading.store.clone(),
            settings_source: None,
            compaction: Default::default(),
            left_out: Vec::new(),
            has_false_start: false,
            log_dir,
            scope: Scope::Whole,
            segments: Vec::new(),
            snapshots: Vec::new(),
            others: Vec::new(),
            remote: None,
            local_part: None,
            is_incomplete: reading.store.is_incomplete(dir),
        };
        partition.take_segments(&listing.files);
        partition.install_swaps(&listing.files, reading);
        for file in listing.files {
            partition.take_other(file);
        }
        // A broker can have tens of thousands of partitions, most of them with few files.
        partition.segments.shrink_to_fit();
        partition.others.shrink_to_fit();
        partition
    }

    /// The offset of a file that belongs to the log. Tiered storage's names count outside a log
    /// directory.
    fn offset_of(&self, name: &FileName) -> Option<Offset> {
        match self.log_dir {
            Some(_) => name.exact_offset(),
            None => name.exact_offset().or_else(|| name.tiered_offset()),
        }
    }

    fn take_segments(&mut self, files: &[OsString]) {
        for file in files {
            let name = FileName::parse(file.to_str().unwrap_or_default());
            if let (Some(FileKind::Log), Stage::Live, Some(base)) =
                (name.kind, name.stage, self.offset_of(&name))
            {
                // After a change of leader, tiered storage has two copies that start at one offset.
                // The longer holds both.
                let len = |file: &OsStr| self.store.len_of(&self.dir.join(file));
                match self.segments.last().filter(|last| last.base == base) {
                    Some(twin) if len(&twin.file_name(FileKind::Log)) >= len(file) => continue,
                    Some(_) => drop(self.segments.pop()),
                    None => {}
                }
                let odd_name = match name.exact_offset() {
                    Some(_) => None,
                    None => Some(file.as_os_str().into()),
                };
                self.segments.push(Segment {
                    base,
                    odd_name,
                    indexes: 0,
                    tiered: None,
                });
            }
        }
    }

    /// A `.swap` that the cleaner finished replaces the segments that it covers, as at a broker's
    /// start.
    fn install_swaps(&mut self, files: &[OsString], reading: &Reading) {
        let staged = |stage: Stage| {
            let named = files
                .iter()
                .filter(move |file| file.as_encoded_bytes().ends_with(stage.suffix().as_bytes()));
            named.filter_map(|file| Some((file, FileName::parse(file.to_str()?))))
        };
        let unfinished = staged(Stage::Cleaned)
            .filter_map(|(_, name)| name.exact_offset())
            .min()
            .unwrap_or(Offset::MAX);
        for (file, name) in staged(Stage::Swap).filter(|(_, name)| name.kind == Some(FileKind::Log))
        {
            let Some(base) = name.exact_offset().filter(|base| *base < unfinished) else {
                continue;
            };
            let (last, odd_name) = match last_offset_in(&self.dir.join(file), reading) {
                Ok(last) => (last, Some(file.as_os_str().into())),
                // A running cleaner has just given it its final name.
                Err(error) if self.has_moved_on(&error) => (None, None),
                Err(_) => continue,
            };
            self.segments
                .retain(|segment| segment.base < base || segment.base > last.unwrap_or(base));
            let number = self.segments.partition_point(|segment| segment.base < base);
            self.segments.insert(
                number,
                Segment {
                    base,
                    odd_name,
                    indexes: 0,
                    tiered: None,
                },
            );
        }
    }

    fn take_other(&mut self, file: OsString) {
        let name = FileName::parse(file.to_str().unwrap_or_default());
        if let (Some(kind), Some(offset)) = (name.kind, self.offset_of(&name)) {
            if kind == FileKind::ProducerSnapshot
                && name.stage == Stage::Live
                && name.exact_offset().is_some()
            {
                return self.snapshots.push(offset);
            }
            if let Ok(number) = self
                .segments
                .binary_search_by_key(&offset, |segment| segment.base)
                && kind < FileKind::ProducerSnapshot
            {
                let segment = &mut self.segments[number];
                let is_plain = segment.odd_name.is_none()
                    && name.stage == Stage::Live
                    && name.exact_offset().is_some();
                if is_plain || segment.file_name(kind) == file {
                    segment.indexes |= 1 << kind as u8;
                    return;
                }
            }
        }
        self.others.push(file);
    }

    /// A file named by itself: a segment of its directory if a broker would load it, else on its
    /// own.
    pub fn around_file(path: &Path, reading: &Reading) -> Result<Self> {
        let dir = parent_of(path);
        let file = path.file_name().unwrap_or_default();
        let above = parent_of(&dir);
        let is_in_log_dir =
            dir_name(&dir, &reading.store).is_some() && LogDir::exists_at(&above, &reading.store);
        let mut log_dir = None;
        if is_in_log_dir {
            log_dir = Some(Arc::new(LogDir::read(&above, &reading.store)));
        }
        // A file can be readable in a directory that cannot be listed.
        let mut partition = Self::from_listing(
            &dir,
            reading.store.list(&dir).unwrap_or_default(),
            log_dir,
            reading,
        );
        partition.narrow_to(file, reading)?;
        Ok(partition)
    }

    /// Selects only the segment that this file belongs to.
    pub(in crate::log) fn narrow_to(&mut self, file: &OsStr, reading: &Reading) -> Result<()> {
        let text = file.to_string_lossy();
        let name = FileName::parse(&text);
        if name.tiered_offset().is_some() && self.narrow_to_object(file) {
            return Ok(());
        }
        let number = name.leading_offset().and_then(|base| {
            self.segments
                .binary_search_by_key(&base, |segment| segment.base)
                .ok()
        });
        if let Some(number) =
            number.filter(|number| self.segments[*number].file_name(FileKind::Log) == file)
        {
            self.scope = Scope::Segment(number);
            return Ok(());
        }
        let base = match name.leading_offset() {
            _ if name.kind == Some(FileKind::KraftSnapshot) => Offset(0),
            Some(base) => base,
            None => LogFile::new(reading.store.open(&self.dir.join(file))?, reading)
                .first_sound_offset()?
                .unwrap_or_default(),
        };
        let mut segment = Segment {
            base,
            odd_name: Some(file.into()),
            indexes: 0,
            tiered: None,
        };
        for kind in FileKind::INDEXES {
            segment.indexes |=
                u8::from(self.store.exists(&self.dir.join(segment.file_name(kind)))) << kind as u8;
        }
        self.scope = Scope::Detached;
        self.segments = vec![segment];
        self.snapshots = Vec::new();
        self.others = Vec::new();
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
        partition.settings_source.clone_from(&self.settings_source);
        partition.remote.clone_from(&self.remote);
        if self.scope != Scope::Whole {
            partition.narrow_to(
                &self.segments[self.selected().start].file_name(FileKind::Log),
                reading,
            )?;
        }
        Ok(if self.local_part.is_some() {
            partition.with_remote()
        } else {
            partition
        })
    }
}

fn last_offset_in(path: &Path, reading: &Reading) -> Result<Option<Offset>> {
    let log = LogFile::new(reading.store.open(path)?, reading);
    log.scan(Cursor::default(), Depth::Headers, |scanner| {
        while scanner.next_entry()?.is_some() {}
        Ok(scanner.cursor.last_offset)
    })
}
