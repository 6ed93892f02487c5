//! This machine's part of a run.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk::{Changes, Locks};
use crate::error::Result;
use crate::log::Reading;
use crate::plan::checkpoints::{self, Edit};
use crate::plan::erase::Erasure;
use crate::plan::files::FileChange;
use crate::plan::rewrite::LogChange;

/// A part of a step that lies on one machine.
pub enum Order<'a> {
    File(FileChange),
    Log(&'a LogChange),
    Erase(&'a Erasure),
}

impl Order<'_> {
    /// The file or directory that it changes.
    pub fn path(&self) -> &Path {
        match self {
            Self::File(change) => change.path(),
            Self::Log(change) => &change.dir,
            Self::Erase(erasure) => &erasure.partition.dir,
        }
    }
}

/// How the guards are raised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Guarding {
    /// Until the end of this run.
    ForTheRun,
    /// Until a run on whole brokers lifts them.
    Held,
    /// For this run, as soon as the disk has room for them.
    OnceThereIsRoom,
}

/// What becomes of the guards at the end of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    LiftAll,
    /// Those that are held stay.
    LiftOwn,
    Hold,
}

/// The locks and the journal of this machine.
pub struct Site {
    pub undo_dir: PathBuf,
    log_dirs: Vec<PathBuf>,
    /// The journal, once there is one.
    pub changes: Option<Changes>,
    _locks: Locks,
}

impl Site {
    /// Locks the log directories, and the partitions that lie outside any. Then it takes back the
    /// step at which an earlier run with this undo directory was cut off.
    pub fn begin(undo_dir: PathBuf, loose: &[PathBuf], log_dirs: Vec<PathBuf>) -> Result<Self> {
        Changes::check_place(&undo_dir, loose.iter().map(PathBuf::as_path))?;
        let mut locks = Locks::default();
        for dir in loose.iter().chain(&log_dirs) {
            locks.take(dir)?;
        }
        crate::store::survive_file_size_limit();
        Ok(Self {
            changes: Changes::resume(&undo_dir, &log_dirs)?,
            undo_dir,
            log_dirs,
            _locks: locks,
        })
    }

    /// Starts the journal if there is none, and keeps the brokers from starting.
    pub fn guard(&mut self, guarding: Guarding) -> Result<()> {
        let changes = match self.changes.take() {
            Some(changes) => changes,
            None => Changes::create(&self.undo_dir, &self.log_dirs)?,
        };
        let changes = self.changes.insert(changes);
        if guarding == Guarding::OnceThereIsRoom {
            return changes.guard_once_there_is_room(&self.log_dirs);
        }
        changes.guard(&self.log_dirs)?;
        if guarding == Guarding::Held {
            changes.hold_guards()?;
        }
        Ok(())
    }

    /// The journal of a run that has raised its guards.
    pub fn journal(&mut self) -> &mut Changes {
        self.changes.as_mut().expect("the guards come first")
    }

    /// Carries out the orders whole, or else takes back what it had done of them.
    pub fn commit(&mut self, orders: &[Order], edits: &[Edit], reading: &Reading) -> Result<()> {
        let changes = self.journal();
        let result = stage(orders, edits, changes, reading).and_then(|()| changes.commit());
        if result.is_err() {
            // If they cannot be taken back now, the next run does that first.
            let _ = changes.abandon();
        }
        result
    }

    /// Ends the run, and says whether a guard stays up.
    pub fn end(&mut self, ending: Ending) -> Result<bool> {
        let log_dirs = self.log_dirs.clone();
        let changes = self.journal();
        let still_guarded = match ending {
            Ending::LiftAll => changes.lift_guards(&log_dirs)?,
            Ending::LiftOwn => changes.release()?,
            Ending::Hold => {
                changes.hold_guards()?;
                changes.release()?
            }
        };
        Ok(!still_guarded.is_empty())
    }
}

fn stage(orders: &[Order], edits: &[Edit], changes: &mut Changes, reading: &Reading) -> Result<()> {
    let mut superseded = Vec::new();
    for order in orders {
        match order {
            Order::File(change) => change.stage(changes, reading)?,
            Order::Log(change) => superseded.extend(change.stage(changes, reading)?),
            Order::Erase(erasure) => erasure.stage(changes, reading)?,
        }
    }
    // They go last, since one new log may take batches from a file that another one supersedes.
    for path in superseded {
        changes.move_aside(&path)?;
    }
    checkpoints::stage(edits, changes, reading)
}
