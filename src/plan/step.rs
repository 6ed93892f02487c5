//! One step of a plan, and how `disk` is told to carry it out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::checkpoints;
use super::salvage::Plan;
use super::salvage::copy::Options;
use crate::disk::{Changes, InDirectory, Ownership, Room};
use crate::error::Result;
use crate::format::checkpoint::encode_offsets;
use crate::format::meta::{self, Ids};
use crate::format::names::Checkpoint;
use crate::log::Reading;
use crate::problem::Problem;
use crate::store::{Owner, parent_of};
use crate::types::{Offset, TopicPartition, Uuid};

pub enum Action {
    SetOwners(Vec<(PathBuf, Owner)>),
    WriteIds(Ids),
    WriteTopicId(Uuid),
    MoveAside,
    /// Write a partition's damaged segments, its wrong indexes and its list of epochs anew.
    Rewrite(Box<Plan>, Options),
    /// Copy a partition into the directory of another. Its log is to start at this offset.
    Restore(Box<Plan>, Options, Offset),
    /// Give these partitions true entries, and all the others too if the file does not parse.
    RebuildCheckpoint(Checkpoint, Vec<TopicPartition>),
    RemoveCleanMarker,
}

pub struct Step {
    pub action: Action,
    /// The file or directory that it changes.
    pub path: PathBuf,
    pub partition: Option<TopicPartition>,
    /// The problems that it puts right.
    pub reasons: Vec<Problem>,
    /// Whether retention would delete what it restores as soon as the broker starts.
    pub expires: bool,
}

impl Step {
    pub fn new(action: Action, path: &Path, reason: Option<Problem>) -> Self {
        let partition = reason
            .as_ref()
            .and_then(|problem| problem.partition.clone());
        Self {
            action,
            path: path.into(),
            partition,
            reasons: reason.into_iter().collect(),
            expires: false,
        }
    }

    pub fn plan(&self) -> Option<&Plan> {
        if let Action::Rewrite(plan, _) | Action::Restore(plan, ..) = &self.action {
            Some(plan)
        } else {
            None
        }
    }

    /// Whether it needs `--accept-loss`.
    pub fn gives_up_bytes(&self) -> bool {
        self.expires || self.plan().is_some_and(Plan::gives_up_bytes)
    }

    /// The bytes that it writes, and those that it moves into the undo directory.
    fn bytes(&self, reading: &Reading) -> (u64, u64) {
        const SMALL_FILE_BYTES: u64 = 16 << 10;
        match &self.action {
            Action::Rewrite(plan, options) => {
                (plan.needed_bytes(options), plan.needed_bytes(options))
            }
            Action::Restore(plan, options, _) => (plan.needed_bytes(options), SMALL_FILE_BYTES),
            Action::MoveAside => (0, reading.store.disk_bytes(&self.path)),
            _ => (SMALL_FILE_BYTES, SMALL_FILE_BYTES),
        }
    }

    /// Carries it out whole, or else takes back what it had done.
    pub fn apply(&self, changes: &mut Changes, reading: &Reading) -> Result<()> {
        // If the step cannot be taken back now, the next run does that first.
        self.stage(changes, reading)
            .and_then(|()| changes.commit())
            .inspect_err(|_| drop(changes.abandon()))
    }

    fn stage(&self, changes: &mut Changes, reading: &Reading) -> Result<()> {
        let (path, store) = (&self.path, &reading.store);
        match &self.action {
            Action::SetOwners(files) => files
                .iter()
                .try_for_each(|(file, owner)| changes.set_owner(file, *owner)),
            Action::WriteIds(ids) => changes.write(path, ids.encode().as_bytes()),
            Action::WriteTopicId(id) => {
                changes.write(path, meta::encode_partition_metadata(*id).as_bytes())
            }
            Action::MoveAside | Action::RemoveCleanMarker => changes.move_aside(path),
            Action::Rewrite(plan, options) => {
                let copied = plan.copy(options, Some(&mut InDirectory(changes, path)), reading)?;
                copied
                    .superseded
                    .iter()
                    .try_for_each(|name| changes.move_aside(&path.join(name)))
            }
            Action::RebuildCheckpoint(kind, wrong) => changes.write(
                path,
                encode_offsets(&checkpoints::derive(
                    &parent_of(path),
                    *kind,
                    wrong,
                    reading,
                )?)
                .as_bytes(),
            ),
            Action::Restore(plan, options, start) => {
                let log_dir = &parent_of(path);
                match store.list(path) {
                    Err(error) if error.is_not_found() => {
                        changes.make_dir(path, Ownership::of(log_dir)?)?
                    }
                    listing => listing?
                        .files
                        .iter()
                        .try_for_each(|file| changes.move_aside(&path.join(file)))?,
                }
                plan.copy(options, Some(&mut InDirectory(changes, path)), reading)?;
                let is_trimmed = plan
                    .segments
                    .first()
                    .is_some_and(|first| *start > first.base);
                for kind in Checkpoint::ALL {
                    let mut entries = checkpoints::entries(log_dir, kind, reading)?;
                    let name = self
                        .partition
                        .clone()
                        .expect("only a partition with a name is restored");
                    let changed = match kind {
                        Checkpoint::RecoveryPoint | Checkpoint::HighWatermark => {
                            entries.insert(name, plan.end) != Some(plan.end)
                        }
                        Checkpoint::LogStart if is_trimmed => {
                            entries.insert(name, *start) != Some(*start)
                        }
                        _ => entries.remove(&name).is_some(),
                    };
                    if changed {
                        changes.write(
                            &log_dir.join(kind.file_name()),
                            encode_offsets(&entries).as_bytes(),
                        )?;
                    }
                }
                Ok(())
            }
        }
    }
}

/// Fails if a disk has no room for these steps. An undo directory on the same disk frees nothing,
/// and one on another disk frees each step's old files before the next step begins.
pub fn check_room<'a>(
    steps: impl Iterator<Item = &'a Step>,
    undo_dir: &Path,
    reading: &Reading,
) -> Result<()> {
    let (undo, mut saved_bytes) = (Room::at(undo_dir)?, 0);
    let mut disks = BTreeMap::<u64, (Room, PathBuf, u64, u64)>::new();
    for step in steps {
        let (room, (written, saved)) = (Room::at(&step.path)?, step.bytes(reading));
        let freed = if room.device == undo.device { 0 } else { saved };
        let (_, _, held, most) =
            disks
                .entry(room.device)
                .or_insert((room, step.path.clone(), 0, 0));
        *most = (*most).max(*held + written);
        *held = (*held + written).saturating_sub(freed);
        saved_bytes += freed;
    }
    let hint = "; free some room, or choose an --undo-dir on another disk. Nothing was changed";
    disks
        .values()
        .try_for_each(|(room, path, _, most)| room.check(path, *most, hint))?;
    undo.check(undo_dir, saved_bytes, hint)
}
