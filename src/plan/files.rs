//! A step that is only a list of changes to whole files.

use std::path::{Path, PathBuf};

use super::room::{Need, SMALL_FILE_BYTES};
use super::salvage::copy::copy_bytes;
use crate::disk::{Changes, Ownership};
use crate::error::Result;
use crate::log::Reading;
use crate::store::parent_of;
use crate::types::{OffsetRange, Position};

/// Changes that are made together, with the words for them.
pub struct FileWork {
    /// Its name in JSON.
    pub action: &'static str,
    /// One sentence that says what it does.
    pub deed: String,
    /// More sentences, such as what it has to assume.
    pub details: Vec<String>,
    pub cost: Cost,
    /// The offsets that it gives up.
    pub lost: Vec<OffsetRange>,
    pub changes: Vec<FileChange>,
}

impl FileWork {
    pub(super) fn needs(&self, reading: &Reading) -> Vec<Need> {
        let mut needs: Vec<_> = self.changes.iter().map(|it| it.need(reading)).collect();
        // A step that makes room writes its small files into that room.
        if matches!(self.changes.first(), Some(FileChange::Free { .. })) {
            for need in &mut needs {
                need.written_bytes = 0;
            }
        }
        needs
    }
}

/// What a step costs, in a sentence.
pub enum Cost {
    Nothing,
    Harmless(String),
    /// It needs `--accept-loss`.
    Loss(String),
}

/// A move happens at once. What is written or copied takes its place when the step is complete.
pub enum FileChange {
    Write {
        path: PathBuf,
        bytes: Vec<u8>,
    },
    Copy {
        from: PathBuf,
        to: PathBuf,
    },
    MakeDir {
        path: PathBuf,
    },
    MoveAside {
        path: PathBuf,
    },
    /// A move that makes room, and needs none.
    Free {
        path: PathBuf,
    },
}

impl FileChange {
    /// The file or directory that it changes.
    pub fn path(&self) -> &Path {
        match self {
            Self::Write { path, .. } | Self::MakeDir { path } | Self::MoveAside { path } => path,
            Self::Free { path } => path,
            Self::Copy { to, .. } => to,
        }
    }

    pub(super) fn need(&self, reading: &Reading) -> Need {
        let store = &reading.store;
        let path = self.path().to_owned();
        let saved_bytes = store.disk_bytes(&path);
        let written_bytes = match self {
            Self::Write { bytes, .. } => bytes.len() as u64 + SMALL_FILE_BYTES,
            Self::Copy { from, .. } => store.len_of(from) + SMALL_FILE_BYTES,
            Self::MakeDir { .. } => SMALL_FILE_BYTES,
            Self::MoveAside { .. } | Self::Free { .. } => 0,
        };
        Need {
            path,
            written_bytes,
            saved_bytes,
        }
    }

    pub(super) fn stage(&self, changes: &mut Changes, reading: &Reading) -> Result<()> {
        match self {
            Self::Write { path, bytes } => write(path, bytes, changes, reading),
            Self::Copy { from, to } => {
                let source = reading.store.open_unmapped(from)?;
                let file = changes.stage(to, Ownership::within(&parent_of(to))?)?;
                copy_bytes(&source, Position::START, Position::MAX, file)
            }
            Self::MakeDir { path } => changes.make_dir(path, Ownership::of(&parent_of(path))?),
            Self::MoveAside { path } => changes.move_aside(path),
            Self::Free { path } => changes.free(path),
        }
    }
}

/// Stages a small file, and makes its directory if that is missing.
pub(super) fn write(
    path: &Path,
    bytes: &[u8],
    changes: &mut Changes,
    reading: &Reading,
) -> Result<()> {
    let dir = parent_of(path);
    match reading.store.stat(crate::store::or_current(&dir)) {
        Ok(_) => {}
        Err(error) if error.is_not_found() => {
            changes.make_dir(&dir, Ownership::of(&parent_of(&dir))?)?
        }
        Err(error) => return Err(error),
    }
    changes.write(path, bytes)
}
