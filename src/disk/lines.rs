//! The lines of an undo journal, as `docs/undo.md` describes them. A field that version 1 lacks
//! has a default here.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::store::Owner;

/// A path, or other bytes that are usually text. JSON can write those that are not UTF-8 only as
/// numbers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Name {
    Text(String),
    Bytes(Vec<u8>),
}

impl Name {
    /// A path, as the journal spells it.
    pub fn of(path: &Path) -> Self {
        Self::of_bytes(path.as_os_str().as_bytes())
    }

    /// Text if the bytes are UTF-8, and else the bytes.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        match std::str::from_utf8(bytes) {
            Ok(text) => Self::Text(text.into()),
            Err(_) => Self::Bytes(bytes.into()),
        }
    }

    /// The exact bytes, in either spelling.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }

    /// The path that it spells.
    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.bytes()))
    }
}

/// What a file was like, for a move between disks, which does not keep it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Old {
    #[serde(flatten)]
    pub owner: Owner,
    pub modified_ns: u64,
    /// The name and the value of each extended attribute. Access control lists are among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub xattrs: Vec<(Name, Name)>,
}

/// One change to a disk. Its line is synced before the change is made.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub(super) enum Change {
    /// A step is about to change this directory, whose segments have this digest.
    Visit { path: Name, listing: u32 },
    /// A new file is being written under this scratch name.
    Stage { path: Name },
    /// The file moves into the undo directory.
    Save {
        path: Name,
        old: Old,
        #[serde(default)]
        bytes: Option<u64>,
        /// `None` also for a file that could not be read, which can still be renamed.
        #[serde(default)]
        crc32c: Option<u32>,
    },
    /// The staged file gets this name, which is free.
    Install { path: Name, bytes: u64, crc32c: u32 },
    /// The directory is made.
    MakeDir { path: Name },
    /// The directory is removed, after its files were saved.
    RemoveDir { path: Name, old: Old },
    /// The file or directory gets another owner or mode.
    SetOwner { path: Name, old: Old },
}

impl Change {
    /// The file or directory that it changes.
    pub fn path(&self) -> &Path {
        match self {
            Self::Visit { path, .. }
            | Self::Stage { path }
            | Self::Save { path, .. }
            | Self::Install { path, .. }
            | Self::MakeDir { path }
            | Self::RemoveDir { path, .. }
            | Self::SetOwner { path, .. } => path.path(),
        }
    }

    /// What the file was like before, if there was one.
    pub fn old(&self) -> Option<&Old> {
        match self {
            Self::Save { old, .. } | Self::RemoveDir { old, .. } | Self::SetOwner { old, .. } => {
                Some(old)
            }
            _ => None,
        }
    }
}

/// The ids in a `meta.properties`, by their keys.
pub(super) type Ids = BTreeMap<String, String>;

/// A log directory as a run or an undo found it.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Found {
    pub log_dir: Name,
    pub ids: Ids,
    pub guard: FoundGuard,
}

/// The guard that stood in a log directory before a run or an undo began.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum FoundGuard {
    None,
    /// An earlier run of this journal left it.
    Own,
    /// A finished run with this other undo directory left it.
    Other(Name),
    /// It names no undo directory.
    Nameless,
}

/// One line of the journal. `docs/undo.md` describes each.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Line {
    /// The first line. It is rewritten in place, so that a journal that was cut short shows it.
    Journal {
        version: u32,
        /// The journal has at least this many lines.
        #[serde(default)]
        lines: usize,
    },
    /// A run has begun in these log directories.
    Begin {
        log_dirs: Vec<Name>,
        #[serde(default)]
        found: Vec<Found>,
    },
    /// The guards stay up until a run lifts them by name.
    Hold,
    /// A change is about to be made.
    Change(Change),
    /// All changes so far are complete. It has the digest of the segments of each directory that
    /// they touched.
    Commit { listings: Vec<(Name, u32)> },
    /// The run has taken its last step, and lifts the guards of these log directories.
    End { lifted: Vec<Name> },
    /// An undo has passed its checks, and has begun.
    Undo {
        #[serde(default)]
        found: Vec<Found>,
    },
    /// The newest change that stood has been taken back.
    Undone,
}

/// The path that these bytes spell.
pub(super) fn path_of(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}
