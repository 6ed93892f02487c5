//! The requests of [`Service::Apply`], and how they are sent.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::local::{Ending, Guarding};
use super::shipping::{Parcel, ShippedLog};
use crate::error::Result;
use crate::hosts::files::AnyPath;
use crate::hosts::{self, Host, HostPath, Service};
use crate::plan::checkpoints::Edit;
use crate::plan::files::FileChange;
use crate::plan::room::Need;

/// All paths are as the host names them. The reply is empty unless it says otherwise.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Fails if an earlier run is unfinished in this log directory. It changes nothing.
    CheckGuard(AnyPath),
    /// Takes the locks. The reply says whether the undo folder has a journal.
    Begin {
        undo_dir: AnyPath,
        loose: Vec<AnyPath>,
        log_dirs: Vec<AnyPath>,
    },
    /// Each item is what one commit needs.
    CheckRoom(Vec<Vec<Need>>),
    Guard(Guarding),
    /// Keeps the request's raw bytes for the next commit.
    Keep(Parcel),
    Commit(Work),
    /// The reply says whether a guard stays up.
    End(Ending),
    /// Takes the locks, and checks that all can be taken back. The reply says whether a change
    /// stands, and is null if there is no journal.
    PrepareUndo(AnyPath),
    Undo(UndoStage),
    /// Gives up the locks.
    Leave,
}

/// One host's part of a commit.
#[derive(Default, Serialize, Deserialize)]
pub struct Work {
    pub files: Vec<FileChange>,
    pub logs: Vec<ShippedLog>,
    pub edits: Vec<Edit>,
}

/// What follows the checks of an undo, in this order.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum UndoStage {
    Guard,
    TakeBack,
    /// The reply has the files that were put back or removed.
    Finish,
}

/// Sends a request to a host, and waits for its reply.
pub fn ask<T: DeserializeOwned>(host: &Host, request: &Request) -> Result<T> {
    Ok(hosts::call(host, Service::Apply, request, Vec::new())?.0)
}

/// The host that a path lies on, unless that is this machine, and the path as it is named there.
pub fn locate(path: &Path) -> Result<(Option<Host>, PathBuf)> {
    Ok(match HostPath::parse(path)? {
        Some(far) => (Some(far.host), far.path),
        None => (None, path.into()),
    })
}
