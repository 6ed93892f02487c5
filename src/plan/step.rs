//! One step of a plan, and how `disk` is told to carry it out.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::erase::Erasure;
use super::files::{Cost, FileChange, FileWork};
use super::rewrite::{LogChange, Rewrite};
use super::room::{Need, SMALL_FILE_BYTES};
use super::salvage::new_log::NewLog;
use super::site::Order;
use super::{checkpoints, quorum};
use crate::error::Result;
use crate::format::checkpoint::encode_offsets;
use crate::format::meta::{self, Ids};
use crate::format::names::Checkpoint;
use crate::format::raft::QuorumState;
use crate::log::Reading;
use crate::problem::Problem;
use crate::state::setup::Setup;
use crate::store::{Owner, parent_of};
use crate::types::{LeaderEpoch, Offset, TopicPartition, Uuid};

/// What a step does to its path.
pub enum Action {
    /// Give these files to the broker's user.
    SetOwners(Vec<(PathBuf, Owner)>),
    /// Write `meta.properties`.
    WriteIds(Ids),
    /// Write `partition.metadata`.
    WriteTopicId(Uuid),
    /// Move it into the undo directory.
    MoveAside,
    /// Write a partition's damaged segments, its wrong indexes and its list of epochs anew.
    Rewrite(Rewrite),
    /// Copy a partition into the directory of another.
    Restore {
        change: Box<LogChange>,
        /// Whether retention would delete what it restores as soon as the broker starts.
        expires: bool,
    },
    /// Give these partitions true entries, and all the others too if the file does not parse.
    RebuildCheckpoint {
        kind: Checkpoint,
        wrong: Vec<TopicPartition>,
        setup: Setup,
    },
    /// Make the next start one after a crash.
    RemoveCleanMarker(UncleanBecause),
    /// Give the last leader of the quorum a `quorum-state` with this epoch and no leader.
    WriteQuorumState(LeaderEpoch),
    /// Note in `log-start-offset-checkpoint` that the partition starts at this offset.
    SetLogStart(Offset),
    /// Give all nodes of a cluster one metadata log.
    RecoverMetadata(Arc<quorum::Plan>),
    /// Take records out of a partition. The `FileWork` has the words for it, and no changes.
    Erase(Arc<Erasure>, Box<FileWork>),
    Files(Box<FileWork>),
}

/// Why a broker must not claim to have stopped cleanly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UncleanBecause {
    /// Its files are as a crash leaves them.
    FilesAreUnfinished,
    /// The controller would otherwise take a log that was cut for a complete one.
    LogsWereCut,
}

/// A step is taken whole, or not at all.
pub struct Step {
    pub action: Action,
    /// The file or directory that it changes, or the first of several.
    pub path: PathBuf,
    pub partition: Option<TopicPartition>,
    /// The problems that it puts right.
    pub reasons: Vec<Problem>,
}

impl Step {
    /// `reason` is the problem that it puts right.
    pub fn new(action: Action, path: &Path, reason: Option<Problem>) -> Self {
        Self {
            action,
            path: path.into(),
            partition: reason.as_ref().and_then(|it| it.partition.clone()),
            reasons: reason.into_iter().collect(),
        }
    }

    /// The logs that it writes.
    pub fn log_changes(&self) -> &[LogChange] {
        match &self.action {
            Action::Rewrite(rewrite) => &rewrite.changes,
            Action::Restore { change, .. } => std::slice::from_ref(change),
            _ => &[],
        }
    }

    /// Of its logs, the one that speaks for the losses of all. A loss is counted once.
    pub fn most_harmed(&self) -> Option<&NewLog> {
        let logs = self.log_changes().iter().rev().map(|change| &change.log);
        logs.max_by_key(|log| (log.lost.len(), log.markers.len()))
    }

    /// How many offsets it gives up, as far as that is known.
    pub fn lost_offsets(&self) -> u64 {
        let mut lost = Vec::new();
        if let Action::Files(work) = &self.action {
            lost.extend(&work.lost);
        }
        for loss in self.most_harmed().iter().flat_map(|log| &log.lost) {
            if loss.last.is_some() {
                lost.push(loss.offsets());
            }
        }
        lost.iter()
            .map(|it| it.count())
            .fold(0, u64::saturating_add)
    }

    /// Whether records stay lost after it.
    pub fn loses_records(&self) -> bool {
        let mut logs = self.log_changes().iter();
        self.lost_offsets() > 0 || logs.any(|change| change.log.loses_records())
    }

    /// Whether it needs `--accept-loss`.
    pub fn needs_consent(&self) -> bool {
        match &self.action {
            Action::Files(work) => matches!(work.cost, Cost::Loss(_)),
            Action::RecoverMetadata(recovery) => recovery.needs_accept_loss(),
            Action::Restore { expires: true, .. } => true,
            _ => self.log_changes().iter().any(|it| it.log.needs_consent()),
        }
    }

    /// The room that it takes.
    pub(super) fn needs(&self, reading: &Reading) -> Vec<Need> {
        let need = |written_bytes, saved_bytes| Need {
            path: self.path.clone(),
            written_bytes,
            saved_bytes,
        };
        match &self.action {
            Action::Rewrite(_) | Action::Restore { .. } => {
                self.log_changes().iter().map(LogChange::need).collect()
            }
            Action::Files(work) => work.needs(reading),
            Action::RecoverMetadata(recovery) => recovery_needs(recovery, reading),
            Action::Erase(erasure, _) => vec![need(erasure.bytes(), erasure.bytes())],
            Action::MoveAside => vec![need(0, reading.store.disk_bytes(&self.path))],
            _ => vec![need(SMALL_FILE_BYTES, SMALL_FILE_BYTES)],
        }
    }

    /// Its parts, each of which lies on one machine. They are worked out just before the step is
    /// taken, since a checkpoint is derived from what the steps before it have left.
    pub(super) fn orders(&self, reading: &Reading) -> Result<Vec<Order<'_>>> {
        let path = &self.path;
        let write = |text: String| {
            vec![FileChange::Write {
                path: path.clone(),
                bytes: text.into_bytes(),
            }]
        };
        let changes = match &self.action {
            Action::Rewrite(_) | Action::Restore { .. } => {
                return Ok(self.log_changes().iter().map(Order::Log).collect());
            }
            Action::Erase(erasure, _) => return Ok(vec![Order::Erase(erasure)]),
            Action::SetOwners(files) => {
                let files = files.iter().cloned();
                Vec::from_iter(files.map(|(path, owner)| FileChange::SetOwner { path, owner }))
            }
            Action::WriteIds(ids) => write(ids.encode()),
            Action::WriteTopicId(id) => write(meta::encode_partition_metadata(*id)),
            Action::MoveAside | Action::RemoveCleanMarker(_) => {
                vec![FileChange::MoveAside { path: path.clone() }]
            }
            Action::RebuildCheckpoint { kind, wrong, setup } => {
                let entries = checkpoints::derive(&parent_of(path), *kind, wrong, setup, reading)?;
                write(encode_offsets(&entries))
            }
            Action::WriteQuorumState(epoch) => {
                let state = QuorumState {
                    leader: None,
                    epoch: *epoch,
                    voters: Vec::new(),
                };
                vec![FileChange::Write {
                    path: path.clone(),
                    bytes: state.encode().into(),
                }]
            }
            Action::SetLogStart(offset) => {
                let name = self
                    .partition
                    .as_ref()
                    .expect("only a partition has a start");
                let entries = checkpoints::with_log_start(path, name, *offset, reading)?;
                write(encode_offsets(&entries))
            }
            Action::RecoverMetadata(recovery) => recovery_changes(recovery),
            Action::Files(work) => work.changes.clone(),
        };
        Ok(changes.into_iter().map(Order::File).collect())
    }
}

fn recovery_changes(recovery: &quorum::Plan) -> Vec<FileChange> {
    let mut changes = Vec::new();
    for change in recovery.nodes.iter().flat_map(|node| &node.changes) {
        changes.push(match change {
            quorum::FileChange::MoveAside(path) => FileChange::MoveAside { path: path.clone() },
            quorum::FileChange::Write { path, bytes } => FileChange::Write {
                path: path.clone(),
                bytes: bytes.0.clone(),
            },
        });
    }
    changes
}

fn recovery_needs(recovery: &quorum::Plan, reading: &Reading) -> Vec<Need> {
    let mut needs = Vec::new();
    for change in recovery.nodes.iter().flat_map(|node| &node.changes) {
        needs.push(match change {
            quorum::FileChange::MoveAside(path) => Need {
                path: path.clone(),
                written_bytes: 0,
                saved_bytes: reading.store.disk_bytes(path),
            },
            quorum::FileChange::Write { path, bytes } => Need {
                path: path.clone(),
                written_bytes: bytes.0.len() as u64 + SMALL_FILE_BYTES,
                saved_bytes: 0,
            },
        });
    }
    needs
}
