//! The files of a new log: which are written, whose they are, and which old ones they supersede.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};

use super::options::Options;
use crate::disk::{Destination, Ownership, WriteFile};
use crate::error::Result;
use crate::format::names::{FileKind, FileName, Stage};
use crate::log::partition::Partition;
use crate::store::{Source, is_url};
use crate::types::{Offset, Position};

/// So much is gathered for one write.
pub const BUFFER_BYTES: usize = 256 << 10;

/// What came of writing a new log.
#[derive(Default)]
pub struct Copied {
    /// The original's files that have been written anew.
    pub replaced: Vec<OsString>,
    /// The original's segment files and snapshots that have no place beside the new ones.
    pub superseded: Vec<OsString>,
    /// The original's other files that the new log lacks.
    pub left_behind: Vec<OsString>,
    pub has_topic_id: bool,
    /// How many files were written.
    pub files: usize,
}

/// Whether a file of the new log has the same bytes as the original's of that name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    AsFound,
    New,
}

/// Keeps the list of a new log's files, and makes those that are due.
pub struct Files<'a> {
    own: &'a Partition,
    options: &'a Options,
    /// `None` in a dry run.
    out: Option<&'a mut dyn Destination>,
    /// Every file of the new log, written or not.
    names: BTreeSet<OsString>,
    pub copied: Copied,
}

impl<'a> Files<'a> {
    /// For the new files of the partition `own`.
    pub fn new(
        own: &'a Partition,
        options: &'a Options,
        out: Option<&'a mut dyn Destination>,
    ) -> Self {
        Self {
            own,
            options,
            out,
            names: BTreeSet::new(),
            copied: Copied::default(),
        }
    }

    /// Notes that the original's file of this name stays, if there is one.
    pub fn leave(&mut self, name: &str) {
        self.names.insert(name.into());
    }

    /// Whether the original's file of this name has these bytes.
    pub fn content(&self, name: &str, bytes: &[u8]) -> Content {
        match self.own.store.read_whole(&self.own.dir.join(name)) {
            Ok(found) if found == bytes => Content::AsFound,
            _ => Content::New,
        }
    }

    /// Starts a file, unless it need not be written. It is owned like the segment around `near`.
    pub fn create(
        &mut self,
        name: &str,
        near: Offset,
        content: Content,
    ) -> Result<Option<WriteFile>> {
        let is_first_time = self.names.insert(name.into());
        if !is_first_time || (self.options.damaged_only && content == Content::AsFound) {
            return Ok(None);
        }
        self.copied.files += 1;
        match self.own.store.stat(&self.own.dir.join(name)) {
            Ok(_) => self.copied.replaced.push(name.into()),
            Err(error) if error.is_not_found() => {}
            Err(error) => return Err(error),
        }
        let Some(out) = &mut self.out else {
            return Ok(None);
        };
        let owner = match self.options.adoption {
            Some(adoption) => adoption.owner,
            None => owner_for(self.own, name, near)?,
        };
        out.create(name, owner).map(Some)
    }

    /// Writes a small file, unless it need not be written.
    pub fn write(
        &mut self,
        name: &str,
        bytes: &[u8],
        near: Offset,
        content: Content,
    ) -> Result<()> {
        if let Some(mut file) = self.create(name, near, content)? {
            file.write(bytes)?;
            file.sync()?;
        }
        Ok(())
    }

    /// Sorts the original's files that the new log lacks.
    pub fn finish(mut self) -> Copied {
        let mut of_the_log = Vec::new();
        for segment in &self.own.segments {
            for kind in FileKind::INDEXES {
                if segment.has(kind) {
                    of_the_log.push(segment.file_name(kind));
                }
            }
            of_the_log.push(segment.file_name(FileKind::Log));
        }
        for offset in &self.own.snapshots {
            of_the_log.push(FileKind::ProducerSnapshot.file_name(*offset).into());
        }
        for name in &self.own.others {
            if is_loaded_with_the_log(name) {
                of_the_log.push(name.clone());
            } else if !self.names.contains(name) {
                self.copied.left_behind.push(name.clone());
            }
        }
        of_the_log.retain(|name| !self.names.contains(name));
        self.copied.superseded = of_the_log;
        self.copied
    }
}

/// Whether a broker would take this file, such as an index without its `.log`, for part of the log.
fn is_loaded_with_the_log(name: &OsStr) -> bool {
    let name = FileName::parse(name.to_str().unwrap_or_default());
    name.exact_offset().is_some()
        && name.kind.is_some()
        && matches!(name.stage, Stage::Live | Stage::Swap)
}

/// The owner of the original's file of this name, or else of its nearest `.log` or its directory.
pub fn owner_for(own: &Partition, name: &str, near: Offset) -> Result<Ownership> {
    // What lies in an archive or a bucket has no owner on this machine.
    if is_url(&own.dir) || own.store.place_of(&own.dir).is_some() {
        return Ok(Ownership::of_this_process());
    }
    let mut models = vec![own.dir.join(name)];
    if let Some(segment) = own.segments.get(own.segment_of(near)) {
        models.push(own.dir.join(segment.file_name(FileKind::Log)));
    }
    for model in models {
        match Ownership::of(&model) {
            Err(error) if error.is_not_found() => {}
            found => return found,
        }
    }
    Ownership::within(&own.dir)
}

/// Copies the bytes from `at` up to `end`, or up to the source's end, and syncs them.
pub fn copy_bytes(
    source: &Source,
    mut at: Position,
    end: Position,
    mut file: WriteFile,
) -> Result<()> {
    let end = end.min(source.end());
    source.read(|window| {
        while at < end {
            window.leave_behind(at);
            let bytes = window.get(at, (end - at).min(BUFFER_BYTES as u64) as usize)?;
            file.write(bytes)?;
            at = at + bytes.len() as u64;
        }
        file.sync()
    })
}
