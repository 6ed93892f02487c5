//! What `rebuild-index` found and wrote.

use std::path::Path;

use serde_json::{Value, json};

use super::Report;
use super::json::{Place, line, path};
use super::words::{counted, file_name, name_of, partition_name};
use crate::log::partition::Partition;
use crate::plan::rebuild::{Rebuilt, State};

/// With where the rebuilt file was written, if it was.
pub struct IndexLine<'a>(pub &'a Partition, pub &'a Rebuilt, pub Option<&'a Path>);

impl Report for IndexLine<'_> {
    fn json(&self) -> Value {
        let Self(partition, file, written) = self;
        let fields = json!({
            "state": file.state,
            "written": written.is_some(),
            "written_to": written.map(path),
            "bytes": file.bytes.len(),
            "reason": file.reason,
        });
        line(
            "index_file",
            partition.topic_partition(),
            Place::File(&file.path),
            fields,
        )
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let Self(partition, file, written) = self;
        vec![
            ("partition", partition_name(partition)),
            ("file", file_name(&file.path)),
            ("state", name_of(file.state)),
            (
                "written",
                if written.is_some() { "yes" } else { "no" }.into(),
            ),
            ("reason", file.reason.clone().unwrap_or_default()),
        ]
    }

    fn text(&self) -> String {
        let Self(_, file, written) = self;
        let reason = file
            .reason
            .as_ref()
            .map(|reason| format!(": {reason}"))
            .unwrap_or_default();
        let written = if written.is_some() { " (rebuilt)" } else { "" };
        let path = super::buffer::harmless(&file.path.to_string_lossy());
        format!("{:9} {path}{written}{reason}", name_of(file.state))
    }
}

#[derive(Default)]
pub struct Totals {
    /// For each state.
    states: [u64; 4],
    pub written: u64,
    pub refused_segments: u64,
}

impl Totals {
    pub fn count(&mut self, state: State) {
        self.states[state as usize] += 1;
    }

    pub fn need_repair(&self) -> bool {
        self.states[State::Wrong as usize] + self.states[State::Missing as usize] > 0
    }
}

impl Report for Totals {
    fn json(&self) -> Value {
        let [identical, sound, wrong, missing] = self.states;
        json!({
            "type": "summary",
            "identical": identical,
            "sound": sound,
            "wrong": wrong,
            "missing": missing,
            "written": self.written,
            "refused_segments": self.refused_segments,
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        let ([identical, sound, wrong, missing], files) = (
            self.states,
            counted(self.states.iter().sum::<u64>(), "index file"),
        );
        let mut text = format!(
            "{files}: {identical} identical, {sound} sound, {wrong} wrong, {missing} missing; {} written",
            self.written
        );
        if self.refused_segments > 0 {
            text += &format!("; {} refused", counted(self.refused_segments, "segment"));
        }
        text
    }
}
