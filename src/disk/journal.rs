//! The undo journal: `journal.jsonl` in the undo directory. `docs/undo.md` describes the format.
//!
//! Each line is synced before the change that it announces. The changes form a stack, and a line
//! says when the top one has been taken back, so that any run can go on from wherever one was cut off.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Ownership, WriteFile};
use crate::error::{At, Error, Result};
use crate::store::Owner;
use crate::types::Position;

pub(super) const NAME: &str = "journal.jsonl";
const VERSION: u32 = 1;

/// An absolute path. JSON has no way to write one that is not UTF-8 except as its bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Name {
    Text(String),
    Bytes(Vec<u8>),
}

impl Name {
    pub fn of(path: &Path) -> Self {
        path.to_str().map_or_else(
            || Self::Bytes(path.as_os_str().as_encoded_bytes().into()),
            |text| Self::Text(text.into()),
        )
    }

    pub fn path(&self) -> PathBuf {
        match self {
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => OsString::from_vec(bytes.clone()).into(),
        }
    }
}

/// What a file was like, for a move between disks that may not keep it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Old {
    #[serde(flatten)]
    pub owner: Owner,
    pub modified_ns: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub(super) enum Change {
    /// A new file is being written under this scratch name.
    Stage {
        path: Name,
    },
    /// The file moves into the undo directory.
    Save {
        path: Name,
        old: Old,
    },
    /// The staged file gets this name, which is free.
    Install {
        path: Name,
        bytes: u64,
        crc32c: u32,
    },
    MakeDir {
        path: Name,
    },
    RemoveDir {
        path: Name,
        old: Old,
    },
    SetOwner {
        path: Name,
        old: Old,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Line {
    Journal {
        version: u32,
    },
    /// A run has begun in these log directories.
    Begin {
        log_dirs: Vec<Name>,
    },
    Change(Change),
    /// All changes so far are complete. For each partition that they touched, a digest of its listing.
    Commit {
        listings: Vec<(Name, u32)>,
    },
    /// An undo has passed its checks, and has begun.
    Undo,
    /// The newest change that stood has been taken back.
    Undone,
}

pub(super) struct Journal {
    pub dir: PathBuf,
    file: WriteFile,
    /// The changes that stand, each with the number of its line, which names its saved file.
    pub changes: Vec<(usize, Change)>,
    /// How many of them are complete.
    pub committed: usize,
    pub listings: BTreeMap<Name, u32>,
    pub log_dirs: Vec<Name>,
    pub is_undoing: bool,
    lines: usize,
}

impl Journal {
    /// `None` if the directory has no journal.
    pub fn open(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(NAME);
        let bytes = match std::fs::read(&path).at(&path) {
            Err(error) if error.is_not_found() => return Ok(None),
            bytes => bytes?,
        };
        // A line that was cut off announced nothing yet.
        let whole = &bytes[..bytes
            .iter()
            .rposition(|byte| *byte == b'\n')
            .map_or(0, |last| last + 1)];
        let parse = |(number, line): (usize, &[u8])| match serde_json::from_slice(line) {
            Ok(Line::Journal { version }) if version != VERSION => Err(Error::refused(
                &path,
                format!("the journal has version {version}; undo it with the kdump that wrote it"),
            )),
            Ok(line) => Ok(line),
            Err(cause) => Err(Error::refused(
                &path,
                format!("line {} of the journal is damaged: {cause}", number + 1),
            )),
        };
        let lines = whole
            .split_inclusive(|byte| *byte == b'\n')
            .enumerate()
            .map(parse)
            .collect::<Result<Vec<_>>>()?;
        let mut journal = Self::new(dir, WriteFile::resume(&path, Position(whole.len() as u64))?);
        if lines.is_empty() {
            journal.write([Line::Journal { version: VERSION }])?;
        }
        lines.into_iter().for_each(|line| journal.take_in(line));
        Ok(Some(journal))
    }

    pub fn create(dir: &Path) -> Result<Self> {
        super::make_dirs(dir)?;
        let mut journal = Self::new(
            dir,
            super::create(&dir.join(NAME), Ownership::of_this_process())?,
        );
        journal.write([Line::Journal { version: VERSION }])?;
        dir.ancestors()
            .take(2)
            .try_for_each(super::sync_dir)
            .map(|()| journal)
    }

    fn new(dir: &Path, file: WriteFile) -> Self {
        let (changes, listings, log_dirs) = Default::default();
        Self {
            dir: dir.into(),
            file,
            changes,
            committed: 0,
            listings,
            log_dirs,
            is_undoing: false,
            lines: 0,
        }
    }

    fn take_in(&mut self, line: Line) {
        self.lines += 1;
        match line {
            Line::Journal { .. } => {}
            Line::Begin { log_dirs } => {
                self.is_undoing = false;
                self.log_dirs.extend(log_dirs);
                self.log_dirs.sort();
                self.log_dirs.dedup();
            }
            Line::Change(change) => self.changes.push((self.lines, change)),
            Line::Commit { listings } => {
                self.committed = self.changes.len();
                self.listings.extend(listings);
            }
            Line::Undo => {
                self.is_undoing = true;
                self.listings.clear();
            }
            Line::Undone => {
                self.changes.pop();
                self.committed = self.committed.min(self.changes.len());
            }
        }
    }

    /// Appends lines, and makes them last.
    pub fn write(&mut self, lines: impl IntoIterator<Item = Line>) -> Result<()> {
        let lines: Vec<_> = lines.into_iter().collect();
        let text: String = lines
            .iter()
            .map(|line| serde_json::to_string(line).expect("a line is plain data") + "\n")
            .collect();
        let end = self.file.position()?;
        if let Err(error) = self
            .file
            .write(text.as_bytes())
            .and_then(|()| self.file.sync())
        {
            // Half a line must not stand before the next one.
            self.file = WriteFile::resume(&self.dir.join(NAME), end)?;
            return Err(error);
        }
        lines.into_iter().for_each(|line| self.take_in(line));
        Ok(())
    }

    /// Where the file that the change on this line saved is kept. Its last two names stay, for people who look for it.
    pub fn saved(&self, line: usize, path: &Path) -> PathBuf {
        let mut name = OsString::from(format!("{line}-"));
        name.push(path.file_name().unwrap_or_default());
        self.dir
            .join("saved")
            .join(path.parent().and_then(Path::file_name).unwrap_or_default())
            .join(name)
    }
}
