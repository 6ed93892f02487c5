//! What `kdump erase` prints beside its steps: the erased records, the proof, and where copies may
//! remain.

use std::path::{Path, PathBuf};

use super::Report;
use super::screen::Screen;
use super::words::{bytes, counted, listed};
use crate::lines::JsonLine;
use crate::lines::changing::{Proof, Remains};
use crate::plan::erase::{Erasure, Remnant, Revival, Revivals, Spared};
use crate::plan::files::{Cost, FileWork};
use crate::problem::shell_path;

/// A step names this many offsets, and the summary this many files.
const MOST_LISTED: usize = 8;

/// The words of the step that takes an erasure. They never quote a key or a pattern, which is the
/// secret.
pub fn describe(erasure: &Erasure, revivals: &Revivals) -> FileWork {
    let first_offsets = erasure.erased().take(MOST_LISTED).map(|(_, offset)| offset);
    let mut words = Vec::from_iter(first_offsets.map(|offset| offset.to_string()));
    if erasure.records() > MOST_LISTED as u64 {
        words.push(format!("{} more", erasure.records() - MOST_LISTED as u64));
    }
    let offsets = listed(words, usize::MAX);
    let mut details = vec![format!("Offsets: {offsets}.")];
    for Revival { erased, older } in revivals.found.iter().take(MOST_LISTED) {
        details.push(format!(
            "Under compaction an older value comes back: offset {erased} is the newest record of \
             its key, and offset {older} then takes its place."
        ));
    }
    if revivals.found.len() > MOST_LISTED {
        let more = counted(revivals.found.len() - MOST_LISTED, "more key");
        details.push(format!("The same holds for {more}; --json lists them."));
    }
    if !revivals.found.is_empty() {
        details
            .push("To prevent that, first produce a new value or a tombstone for the key.".into());
    }
    if revivals.is_partial {
        details
            .push("There are too many keys to check for each if an older value comes back.".into());
    }
    FileWork {
        action: "erase",
        deed: format!(
            "Erase {} from {}.",
            counted(erasure.records(), "record"),
            erasure.partition.label().display(),
        ),
        details,
        cost: Cost::Harmless(format!(
            "It writes {} again, about {}. Every other record stays as it is.",
            counted(erasure.paths().count(), "file"),
            bytes(erasure.bytes()),
        )),
        lost: Vec::new(),
        changes: Vec::new(),
    }
}

impl Remains {
    fn new(place: &'static str, message: impl Into<String>) -> Self {
        Self {
            place,
            file: None,
            position: None,
            records: None,
            message: message.into(),
            command: None,
        }
    }

    fn in_file(place: &'static str, file: &Path, message: &str) -> Self {
        Self {
            file: Some(file.display().to_string()),
            ..Self::new(place, format!("{}: {message}", file.display()))
        }
    }

    fn of(remnant: &Remnant) -> Self {
        match remnant {
            Remnant::Records { file, count, why } => {
                let (place, cause) = match why {
                    Spared::InternalTopic => (
                        "internal_topic",
                        "Kafka's internal topics are changed only when --topic names them.",
                    ),
                    Spared::MetadataLog => (
                        "metadata_log",
                        "kdump never erases from the metadata log. Change the setting or the \
                         credential with Kafka's tools.",
                    ),
                    Spared::Tiered => ("tiered_storage", "kdump does not change tiered storage."),
                    Spared::DamagedFile => (
                        "damaged_file",
                        "The file is damaged. Run `kdump repair`, and then erase again.",
                    ),
                };
                let message = format!("It keeps {}. {cause}", counted(*count, "matching record"));
                Self {
                    records: Some(*count),
                    ..Self::in_file(place, file, &message)
                }
            }
            Remnant::DamagedBytes { file, position } => {
                let message = format!(
                    "Damaged bytes at byte {position} match. Run `kdump repair`, or start the \
                     broker if they are the torn end of its log. Then erase again."
                );
                Self {
                    position: Some(*position),
                    ..Self::in_file("damaged_bytes", file, &message)
                }
            }
            Remnant::Unsearched { file } => {
                let message = "It has damaged bytes, in which a match may be hidden.";
                Self::in_file("damaged_bytes", file, message)
            }
        }
    }
}

/// How an erasure ends.
#[derive(Default)]
pub struct Ending {
    /// How many records match and can be erased.
    pub records: u64,
    /// Whether they were erased, and the search afterwards found none.
    pub is_proven: bool,
    /// Whether every file could be read.
    pub is_complete: bool,
    pub remnants: Vec<Remnant>,
    /// How many keys and values had a schema that did not decode them.
    pub undecoded: u64,
    /// Whether a partition has, or may have, a replica that was not given.
    pub has_other_replicas: bool,
    /// The topics that also keep segments in a bucket.
    pub tiered_topics: Vec<String>,
    /// The undo directory, if it holds the old files.
    pub undo_dir: Option<PathBuf>,
}

impl Ending {
    /// How many records and damaged places are known to match, and cannot be erased.
    fn left(&self) -> u64 {
        let count = |remnant: &Remnant| match remnant {
            Remnant::Records { count, .. } => *count,
            Remnant::DamagedBytes { .. } => 1,
            Remnant::Unsearched { .. } => 0,
        };
        self.remnants.iter().map(count).sum()
    }

    /// How many files and damaged places keep a match.
    pub fn places_left(&self) -> usize {
        let is_known = |remnant: &&Remnant| !matches!(remnant, Remnant::Unsearched { .. });
        self.remnants.iter().filter(is_known).count()
    }

    /// The places beyond the files that were searched.
    fn elsewhere(&self) -> Vec<Remains> {
        let mut all = Vec::new();
        if self.undecoded > 0 {
            let message = format!(
                "{} could not be decoded, so only the stored bytes were searched.",
                counted(self.undecoded, "payload")
            );
            all.push(Remains::new("undecoded", message));
        }
        if self.has_other_replicas {
            let message = "Other brokers. Stop each in turn, and run the same command there.";
            all.push(Remains::new("other_replicas", message));
        }
        if !self.tiered_topics.is_empty() {
            let message = format!(
                "Tiered storage of {}. Only retention or kafka-delete-records.sh takes records \
                 from there.",
                listed(&self.tiered_topics, MOST_LISTED)
            );
            all.push(Remains::new("tiered_storage", message));
        }
        if self.records > 0 {
            let message = "Backups, mirrors, consumers, and the free blocks of this disk.";
            all.push(Remains::new("elsewhere", message));
        }
        if let Some(undo_dir) = &self.undo_dir {
            let message =
                "The undo directory has the old files. Once the broker runs well, remove it:";
            all.push(Remains {
                file: Some(undo_dir.display().to_string()),
                command: Some(format!("rm -r {}", shell_path(undo_dir))),
                ..Remains::new("undo_dir", message)
            });
        }
        all
    }

    /// Every place where a copy remains, or may.
    pub fn remains(&self) -> Vec<Remains> {
        let mut all: Vec<_> = self.remnants.iter().map(Remains::of).collect();
        all.extend(self.elsewhere());
        all
    }

    fn verdict(&self) -> Option<String> {
        let erased = format!("Erased {}.", counted(self.records, "record"));
        let scope = if self.is_complete {
            "in these paths"
        } else {
            "in the files that could be read"
        };
        match (self.records, self.is_proven, self.left()) {
            (0, _, 0) => Some(format!("No record matches {scope}.")),
            (0, ..) | (_, false, _) => None,
            (_, true, 0) => Some(format!("{erased} A new search finds no match {scope}.")),
            (_, true, _) => Some(format!("{erased} The erasure is not complete.")),
        }
    }
}

impl Report for Ending {
    fn json(&self) -> JsonLine {
        JsonLine::of(&Proof {
            erased: if self.is_proven { self.records } else { 0 },
            left: self.left(),
            complete: self.is_complete,
        })
    }

    fn show(&self, screen: &mut Screen) {
        if let Some(verdict) = self.verdict() {
            screen.say(0, verdict);
        }
        let mut places: Vec<_> = self
            .remnants
            .iter()
            .take(MOST_LISTED)
            .map(Remains::of)
            .collect();
        if self.remnants.len() > MOST_LISTED {
            let more = counted(self.remnants.len() - MOST_LISTED, "more place");
            places.push(Remains::new(
                "more",
                format!("{more} like these; --json lists them."),
            ));
        }
        places.extend(self.elsewhere());
        if !places.is_empty() {
            screen.say(0, "Copies may remain here:");
        }
        for place in places {
            screen.item(1, &place.message);
            if let Some(command) = &place.command {
                screen.command(2, command);
            }
        }
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }
}
