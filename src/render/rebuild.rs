//! What `rebuild-index` found and wrote.

use std::path::Path;

use super::Report;
use super::buffer::harmless;
use super::words::{counted, file_name, name_of, partition_name};
use crate::lines::JsonLine;
use crate::lines::changing::{IndexFile, RebuildSummary};
use crate::lines::common::{InFile, PathText};
use crate::log::partition::Partition;
use crate::plan::rebuild::{Rebuilt, State};

/// One index file.
pub struct IndexLine<'a> {
    pub partition: &'a Partition,
    pub file: &'a Rebuilt,
    /// Where the rebuilt file was written, if it was.
    pub written_to: Option<&'a Path>,
}

impl Report for IndexLine<'_> {
    fn json(&self) -> JsonLine {
        JsonLine::of(&IndexFile {
            place: InFile::new(self.partition.topic_partition(), &self.file.path),
            state: self.file.state,
            written: self.written_to.is_some(),
            written_to: self.written_to.map(PathText),
            bytes: self.file.bytes.len(),
            reason: self.file.reason.as_deref(),
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let written = if self.written_to.is_some() {
            "yes"
        } else {
            "no"
        };
        vec![
            ("partition", partition_name(self.partition)),
            ("file", file_name(&self.file.path)),
            ("state", name_of(self.file.state)),
            ("written", written.into()),
            ("reason", self.file.reason.clone().unwrap_or_default()),
        ]
    }

    fn text(&self) -> String {
        let path = harmless(&self.file.path.to_string_lossy());
        let mut text = format!("{:9} {path}", name_of(self.file.state));
        if self.written_to.is_some() {
            text += " (rebuilt)";
        }
        if let Some(reason) = &self.file.reason {
            text += &format!(": {reason}");
        }
        text
    }
}

impl RebuildSummary {
    /// Counts one more index.
    pub fn count(&mut self, state: State) {
        match state {
            State::Identical => self.identical += 1,
            State::Sound => self.sound += 1,
            State::Wrong => self.wrong += 1,
            State::Missing => self.missing += 1,
        }
    }

    /// Whether any index is wrong or missing.
    pub fn need_repair(&self) -> bool {
        self.wrong + self.missing > 0
    }
}

impl Report for RebuildSummary {
    fn json(&self) -> JsonLine {
        JsonLine::of(self)
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        let Self {
            identical,
            sound,
            wrong,
            missing,
            written,
            refused_segments,
        } = *self;
        let files = counted(identical + sound + wrong + missing, "index file");
        let mut text = format!(
            "{files}: {identical} identical, {sound} sound, {wrong} wrong, {missing} missing; \
             {written} written"
        );
        if refused_segments > 0 {
            text += &format!("; {} refused", counted(refused_segments, "segment"));
        }
        text
    }
}
