//! Putting new logs in the place of a partition's replicas.

use std::path::PathBuf;

use super::checkpoints::{Edit, Reason};
use super::room::{Need, SMALL_FILE_BYTES};
use super::salvage::copy::{self, Options};
use super::salvage::new_log::NewLog;
use crate::disk::{Changes, InDirectory, Ownership};
use crate::error::Result;
use crate::log::Reading;
use crate::store::parent_of;
use crate::types::NodeId;

/// One directory, and the log that it is to hold.
pub struct LogChange {
    /// That of the log's original, except in a restore.
    pub dir: PathBuf,
    pub node: Option<NodeId>,
    pub log: NewLog,
    pub options: Options,
}

/// What is known of a partition's replicas that were not given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OtherReplicas {
    /// There are none, or they are gone for good.
    None,
    /// These nodes have every acknowledged record, and one of them can lead.
    InSync(Vec<NodeId>),
    /// These nodes have a replica, but fell behind.
    Behind(Vec<NodeId>),
    /// The disks do not tell.
    Unknown,
}

/// The new logs of one partition. They take their places together, since each may hold batches of
/// the files that another replaces.
pub struct Rewrite {
    pub changes: Vec<LogChange>,
    pub others: OtherReplicas,
}

impl LogChange {
    fn is_restore(&self) -> bool {
        self.options.adoption.is_some()
    }

    /// The room that the new files need, and that the old ones need in the undo directory.
    pub(super) fn need(&self) -> Need {
        let written_bytes = self.options.needed_bytes(&self.log);
        let mut saved_bytes = SMALL_FILE_BYTES;
        if !self.is_restore() {
            let old_bytes: u64 = self.log.lengths.iter().map(|length| length.0).sum();
            let staying = self.log.segments.iter().filter(|it| it.is_unchanged);
            saved_bytes += old_bytes - staying.map(|it| it.bytes).sum::<u64>();
        }
        Need {
            path: self.dir.clone(),
            written_bytes,
            saved_bytes,
        }
    }

    /// Writes the new files beside their places. Returns the old files that must go.
    pub(super) fn stage(&self, changes: &mut Changes, reading: &Reading) -> Result<Vec<PathBuf>> {
        match reading.store.list(&self.dir) {
            Err(error) if error.is_not_found() => {
                changes.make_dir(&self.dir, Ownership::of(&parent_of(&self.dir))?)?;
            }
            Err(error) => return Err(error),
            // The files of the new, empty partition make way for the restored one.
            Ok(listing) if self.is_restore() => {
                for name in listing.files {
                    changes.move_aside(&self.dir.join(name))?;
                }
            }
            Ok(_) => {}
        }
        let mut out = InDirectory(changes, &self.dir);
        let copied = copy::write(&self.log, &self.options, Some(&mut out), reading)?;
        if self.is_restore() {
            return Ok(Vec::new());
        }
        Ok(copied
            .superseded
            .iter()
            .map(|name| self.dir.join(name))
            .collect())
    }

    /// How the checkpoints of its log directory have to follow, if they do.
    pub(super) fn checkpoint_edit(&self) -> Option<Edit> {
        let log = &self.log;
        let own = log.own();
        let reason = if self.is_restore() {
            Reason::Restored
        } else if own.context().is_none() {
            return None;
        } else if log.cut.is_some() {
            Reason::Cut
        } else if let Some(from) = log.differs_from {
            Reason::Changed { from }
        } else if own.segments.is_empty() {
            Reason::Changed { from: log.start }
        } else {
            return None;
        };
        let first_base = log.segments.first().map(|segment| segment.base);
        let starts_within_a_segment = first_base.is_some_and(|base| base < log.start);
        Some(Edit {
            log_dir: parent_of(&self.dir),
            name: own.topic_partition()?.clone(),
            start: starts_within_a_segment.then_some(log.start),
            end: log.end(),
            reason,
        })
    }
}
