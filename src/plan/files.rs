//! A step that is only a list of changes to whole files.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::room::{Need, SMALL_FILE_BYTES};
use crate::disk::{Changes, Ownership};
use crate::error::Result;
use crate::log::Reading;
use crate::store::{Owner, parent_of};
use crate::types::{OffsetRange, any_path};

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
    /// The room that these changes need.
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
    Harmless(String),
    /// It needs `--accept-loss`.
    Loss(String),
}

/// A move happens at once. What is written takes its place when the step is complete.
#[derive(Clone, Serialize, Deserialize)]
pub enum FileChange {
    Write {
        #[serde(with = "any_path")]
        path: PathBuf,
        #[serde(with = "as_base64")]
        bytes: Vec<u8>,
    },
    MoveAside {
        #[serde(with = "any_path")]
        path: PathBuf,
    },
    /// A move that makes room, and needs none.
    Free {
        #[serde(with = "any_path")]
        path: PathBuf,
    },
    SetOwner {
        #[serde(with = "any_path")]
        path: PathBuf,
        owner: Owner,
    },
}

/// A list of numbers would take three times the room on the way to another host.
mod as_base64 {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer};

    /// Writes the bytes as base64.
    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    /// Reads them back.
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        let text = String::deserialize(deserializer)?;
        BASE64_STANDARD
            .decode(text)
            .map_err(serde::de::Error::custom)
    }
}

impl FileChange {
    /// The file or directory that it changes.
    pub fn path(&self) -> &Path {
        match self {
            Self::Write { path, .. } | Self::SetOwner { path, .. } => path,
            Self::MoveAside { path } | Self::Free { path } => path,
        }
    }

    /// The same change, to the file of another name.
    pub(super) fn with_path(self, path: PathBuf) -> Self {
        match self {
            Self::Write { bytes, .. } => Self::Write { path, bytes },
            Self::MoveAside { .. } => Self::MoveAside { path },
            Self::Free { .. } => Self::Free { path },
            Self::SetOwner { owner, .. } => Self::SetOwner { path, owner },
        }
    }

    /// The room that it needs, beside the file and in the undo directory.
    pub(super) fn need(&self, reading: &Reading) -> Need {
        let written_bytes = match self {
            Self::Write { bytes, .. } => bytes.len() as u64 + SMALL_FILE_BYTES,
            Self::MoveAside { .. } | Self::Free { .. } | Self::SetOwner { .. } => 0,
        };
        Need {
            path: self.path().into(),
            written_bytes,
            saved_bytes: reading.store.disk_bytes(self.path()),
        }
    }

    /// Makes or stages the change, under the journal.
    pub(super) fn stage(&self, changes: &mut Changes, reading: &Reading) -> Result<()> {
        match self {
            Self::Write { path, bytes } => write(path, bytes, changes, reading),
            Self::MoveAside { path } => changes.move_aside(path),
            Self::Free { path } => changes.free(path),
            Self::SetOwner { path, owner } => changes.set_owner(path, *owner),
        }
    }
}

/// Stages a small file, and makes its directory if that is missing.
fn write(path: &Path, bytes: &[u8], changes: &mut Changes, reading: &Reading) -> Result<()> {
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
