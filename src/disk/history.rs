//! What the lines of a journal add up to.
//!
//! The changes form a stack, and a line says when the top one has been taken back. So any run can
//! go on from wherever one was cut off.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::lines::{Change, Found, FoundGuard, Ids, Line};
use crate::error::{Error, Result};
use crate::format::names;
use crate::store::parent_of;

/// The version that this kdump writes. It takes back the earlier ones too.
pub(super) const VERSION: u32 = 2;

/// A change that stands.
pub(super) struct Standing {
    /// The number of its line, which names its saved file.
    pub line: usize,
    pub change: Change,
}

/// What a journal's lines come to, when they are read in order.
#[derive(Default)]
pub(super) struct History {
    pub version: u32,
    pub lines: usize,
    /// The changes that stand, the oldest first.
    pub changes: Vec<Standing>,
    /// How many of them are complete.
    pub committed: usize,
    /// How many of them belong to runs that came to their end.
    ended: usize,
    pub is_undoing: bool,
    /// The digest of the segments of each directory, as the last step there left them.
    pub listings: BTreeMap<PathBuf, u32>,
    pub log_dirs: BTreeSet<PathBuf>,
    /// The ids of each log directory whose `meta.properties` no change has touched since.
    pub ids: BTreeMap<PathBuf, Ids>,
    /// The log directories whose guards only a run on the whole broker may lift.
    pub held: BTreeSet<PathBuf>,
    /// The guards that other journals had left, with their undo directories. An undo puts them
    /// back.
    pub earlier_guards: BTreeMap<PathBuf, PathBuf>,
}

impl History {
    /// Reads the whole lines of the journal at `path`.
    pub fn parse(path: &Path, text: &[u8]) -> Result<Self> {
        let mut history = Self::default();
        let mut promised = 0;
        for line in text.split_inclusive(|byte| *byte == b'\n') {
            let number = history.lines + 1;
            let damaged = |cause: &str| {
                Error::refused(
                    path,
                    format!("The journal is damaged: line {number} does not parse ({cause})."),
                )
            };
            let line = serde_json::from_slice(line).map_err(|it| damaged(&it.to_string()))?;
            match line {
                Line::Journal { version, .. } if !(1..=VERSION).contains(&version) => {
                    let reason = format!(
                        "The journal has version {version}. Undo it with the kdump that wrote it."
                    );
                    return Err(Error::refused(path, reason));
                }
                Line::Journal { lines, .. } if number == 1 => promised = lines,
                Line::Journal { .. } => return Err(damaged("a second journal starts here")),
                _ if number == 1 => return Err(damaged("it does not give the version")),
                Line::Undone if history.changes.is_empty() => {
                    return Err(damaged("it takes back a change that was never made"));
                }
                _ => {}
            }
            history.take_in(line);
        }
        if history.lines < promised {
            return Err(cut_short(path, history.lines, promised));
        }
        Ok(history)
    }

    /// Whether a run or an undo has made changes, and has not come to its end.
    pub fn is_unfinished(&self) -> bool {
        if self.is_undoing {
            return !self.changes.is_empty();
        }
        // Version 1 has no line for the end of a run.
        let finished = match self.version {
            1 => self.committed,
            _ => self.ended,
        };
        finished < self.changes.len()
    }

    /// Whether the change at this place of the stack has surely been made, and still stands whole.
    pub fn is_certain(&self, index: usize) -> bool {
        let is_being_undone = self.is_undoing && index + 1 == self.changes.len();
        index < self.committed && !is_being_undone
    }

    /// Adds the journal's next line.
    pub fn take_in(&mut self, line: Line) {
        self.lines += 1;
        match line {
            Line::Journal { version, .. } => self.version = version,
            Line::Begin { log_dirs, found } => {
                self.is_undoing = false;
                for log_dir in log_dirs {
                    // Version 1 does not say why a guard is up, so each counts as held.
                    if found.is_empty() {
                        self.held.insert(log_dir.path().into());
                    }
                    self.log_dirs.insert(log_dir.path().into());
                }
                self.take_in_found(found);
            }
            Line::Hold => self.held = self.log_dirs.clone(),
            Line::Change(change) => {
                self.forget_ids_under(&change);
                let line = self.lines;
                self.changes.push(Standing { line, change });
            }
            Line::Commit { listings } => {
                self.committed = self.changes.len();
                for (dir, digest) in listings {
                    self.listings.insert(dir.path().into(), digest);
                }
            }
            Line::End { lifted } => {
                self.ended = self.changes.len();
                for log_dir in lifted {
                    self.held.remove(log_dir.path());
                }
            }
            Line::Undo { found } => {
                self.is_undoing = true;
                self.listings.clear();
                self.take_in_found(found);
            }
            Line::Undone => {
                if let Some(undone) = self.changes.pop() {
                    self.forget_ids_under(&undone.change);
                }
                self.committed = self.committed.min(self.changes.len());
                self.ended = self.ended.min(self.changes.len());
            }
        }
    }

    fn take_in_found(&mut self, all: Vec<Found>) {
        for found in all {
            let log_dir = found.log_dir.path();
            if !self.is_undoing {
                self.ids.insert(log_dir.into(), found.ids);
            }
            match found.guard {
                FoundGuard::Own => {}
                FoundGuard::Nameless => {
                    self.held.insert(log_dir.into());
                }
                FoundGuard::None => {
                    self.held.remove(log_dir);
                    if self.changes.is_empty() {
                        self.earlier_guards.remove(log_dir);
                    }
                }
                FoundGuard::Other(undo_dir) => {
                    self.held.insert(log_dir.into());
                    self.earlier_guards
                        .insert(log_dir.into(), undo_dir.path().into());
                }
            }
        }
    }

    /// Where a change rewrites the ids themselves, the checksum of their file takes over.
    fn forget_ids_under(&mut self, change: &Change) {
        if change.path().ends_with(names::META_PROPERTIES) {
            self.ids.remove(&parent_of(change.path()));
        }
    }
}

/// The refusal of a journal that has lost its last lines.
pub(super) fn cut_short(path: &Path, lines: usize, had: usize) -> Error {
    let reason = format!(
        "The journal has been cut short: it has {lines} lines, and it had at least {had}. Only a \
         part could be taken back, so nothing was changed. Use a whole copy of the undo directory."
    );
    Error::refused(path, reason)
}
