//! The last lines of `salvage`: what was written, and how to put it in place.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::lines::JsonLine;
use crate::lines::changing::SalvageSummary;
use crate::lines::common::{InDir, PathText};
use crate::plan::salvage::copy::Copied;
use crate::plan::salvage::new_log::NewLog;
use crate::problem::shell_path;
use crate::render::Report;
use crate::render::screen::Screen;
use crate::render::words::{bytes, counted, joined, partition_name};
use crate::store::or_current;

/// What `salvage` has made of a partition.
pub struct Summary<'a> {
    pub log: &'a NewLog,
    pub copied: &'a Copied,
    /// The damaged partition's directory, by a path that ends in its name.
    pub dir: &'a Path,
    pub out: Option<&'a Path>,
    pub needed_bytes: u64,
    pub is_written: bool,
    pub damaged_only: bool,
}

/// Why the copy must not simply take the original's place.
enum Objection {
    /// Under the original's name a broker would erase the copy, or leave it aside.
    NotServed,
    /// A metadata log that lacks a record is the state of another cluster.
    MetadataIsLost,
    /// Kafka never fetches what a replica has padded.
    HasOtherReplicas,
}

fn paths(names: &[OsString]) -> Vec<PathText<'_>> {
    names.iter().map(|name| PathText(name.as_ref())).collect()
}

fn absolute(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(or_current(path)).unwrap_or(path.into());
    absolute.components().collect()
}

impl Summary<'_> {
    /// `None` if the end of a loss is unknown.
    fn lost_offsets(&self) -> Option<u64> {
        let mut count = 0;
        for lost in &self.log.lost {
            lost.last?;
            count += lost.offsets().count();
        }
        Some(count)
    }

    fn objection(&self) -> Option<Objection> {
        let own = self.log.own();
        if own.name.as_ref().is_some_and(|name| !name.is_current()) {
            Some(Objection::NotServed)
        } else if !self.log.loses_records() {
            None
        } else if own.is_metadata_log() {
            Some(Objection::MetadataIsLost)
        } else if own.settings().replicas > Some(1) {
            Some(Objection::HasOtherReplicas)
        } else {
            None
        }
    }

    /// The shell command that puts the copy in place. The original goes beside the copy's
    /// directory.
    fn command(&self) -> Option<String> {
        if !self.is_written || self.objection().is_some() {
            return None;
        }
        let dir = absolute(self.dir);
        let out = absolute(self.out?);
        let mut aside = out.clone();
        aside.as_mut_os_string().push(".original");
        let [dir_word, out_word, aside] = [&dir, &out, &aside].map(|path| shell_path(path));
        if !self.damaged_only {
            return Some(format!(
                "mkdir {aside} && mv {dir_word} {aside}/ && mv {out_word} {dir_word}"
            ));
        }
        let old = self.copied.replaced.iter().chain(&self.copied.superseded);
        let old: Vec<_> = old.map(|name| shell_path(&dir.join(name))).collect();
        let mut commands = Vec::new();
        if !old.is_empty() {
            commands.push(format!("mkdir {aside} && mv {} {aside}/", old.join(" ")));
        }
        if self.copied.files > 0 {
            commands.push(format!("mv {out_word}/* {dir_word}/"));
        }
        if commands.is_empty() {
            return None;
        }
        Some(commands.join(" && "))
    }

    fn show_next(&self, screen: &mut Screen) {
        let words = match self.objection() {
            Some(Objection::NotServed) => {
                "The broker does not serve the original's directory. To bring the copy back, use \
                 `kdump restore`."
            }
            Some(Objection::MetadataIsLost) => {
                "Use this copy only for reading: a node must never start on a metadata log that \
                 lacks a record. To bring the log back, give all nodes to `kdump repair`."
            }
            Some(Objection::HasOtherReplicas) => {
                "Use this copy only for reading. The partition has other replicas, and a broker \
                 would never fetch the lost records from them. `kdump repair` gets them back."
            }
            None => {
                if let Some(command) = self.command() {
                    screen.say(
                        0,
                        "Stop the broker, put the copy in place, and start the broker:",
                    );
                    screen.command(1, &command);
                }
                return;
            }
        };
        screen.say(0, words);
    }
}

impl Report for Summary<'_> {
    fn json(&self) -> JsonLine {
        let log = self.log;
        JsonLine::of(&SalvageSummary {
            place: InDir::new(log.own().topic_partition(), &log.own().dir),
            out: self.out.map(PathText),
            written: self.is_written,
            segments: log.segments.len(),
            changed_segments: log.changed_segments(),
            bytes: log.segments.iter().map(|segment| segment.bytes).sum(),
            needed_bytes: self.needed_bytes,
            log_end_offset: log.end(),
            lost_offsets: self.lost_offsets(),
            superseded: paths(&self.copied.superseded),
            left_behind: paths(&self.copied.left_behind),
            command: self.command(),
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        let log = self.log;
        let lost = match self.lost_offsets() {
            Some(count) => counted(count, "offset"),
            None => "an unknown number of offsets".into(),
        };
        let name = partition_name(log.own());
        let segments = counted(log.segments.len(), "segment");
        let changed = log.changed_segments();
        screen.say(
            0,
            format!("{name}: {segments}, {changed} changed; {lost} lost"),
        );
        let end = log.end();
        if log.lost.last().is_some_and(|lost| lost.first >= end) {
            screen.say(
                0,
                format!(
                    "The copy ends before offset {end}: a leader would give the lost offsets \
                    to new records."
                ),
            );
        }
        if !self.copied.left_behind.is_empty() {
            let names = self.copied.left_behind.iter().map(|name| name.display());
            screen.say(0, format!("Not copied: {}", joined(names, ", ")));
        }
        match self.out {
            Some(out) if self.is_written => {
                let files = counted(self.copied.files, "file");
                screen.say(0, format!("Wrote {files} to {}.", out.display()));
                self.show_next(screen);
            }
            _ => {
                let needed = bytes(self.needed_bytes);
                screen.say(
                    0,
                    format!("Nothing was written. The copy needs about {needed}."),
                );
            }
        }
    }
}
