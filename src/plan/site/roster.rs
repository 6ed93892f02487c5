//! `hosts.json`, which makes an undo directory that of a run on several machines. `docs/undo.md`
//! describes it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk::{self, OutDir, Ownership, PART_PREFIX};
use crate::error::{Error, Result};
use crate::hosts::{Host, HostPath};
use crate::store::parent_of;
use crate::types::any_path;

const NAME: &str = "hosts.json";
const VERSION: u32 = 1;

/// The other hosts of a run.
#[derive(Serialize, Deserialize)]
pub struct Roster {
    version: u32,
    pub parts: Vec<Part>,
}

/// One host's part of the undo directory.
#[derive(Serialize, Deserialize)]
pub struct Part {
    /// The URL of its folder.
    #[serde(with = "any_path")]
    folder: PathBuf,
    /// Whether the host is known to have a journal there. No step is taken before all have one.
    pub has_journal: bool,
}

impl Part {
    /// The folder that this host gets under the undo directory's path.
    pub fn new(host: &Host, undo_dir: &Path) -> Self {
        let name = host.to_string().replace("ssh://", "host-");
        Self {
            folder: host.url_of(&undo_dir.join(format!("{PART_PREFIX}{name}"))),
            has_journal: false,
        }
    }

    /// The host, and its folder.
    pub fn place(&self) -> Result<HostPath> {
        let unusable = || Error::refused(&self.folder, "This folder in hosts.json has no host.");
        HostPath::parse(&self.folder)?.ok_or_else(unusable)
    }

    /// The refusal when its journal is gone.
    pub fn lost_journal(&self) -> Error {
        let reason = "This host's journal is gone, so the run can be neither finished nor taken \
            back whole. Nothing was changed.";
        Error::refused(&self.folder, reason)
    }
}

/// The folder for the nodes of the machine that leads the run.
pub fn own_folder(undo_dir: &Path) -> PathBuf {
    undo_dir.join(format!("{PART_PREFIX}here"))
}

impl Roster {
    /// One without hosts. It fails unless the undo directory is new or empty.
    pub fn new(undo_dir: &Path) -> Result<Self> {
        // A run that was cut off may have left half of this file, and nothing else.
        if disk::small_file(&undo_dir.join(format!("{NAME}.tmp")))?.is_none() {
            OutDir::check(undo_dir, [])?;
        }
        Ok(Self {
            version: VERSION,
            parts: Vec::new(),
        })
    }

    /// `None` if the undo directory has none.
    pub fn read(undo_dir: &Path) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let path = disk::resolve(undo_dir)?.join(NAME);
        let Some(bytes) = disk::small_file(&path)? else {
            return Ok(None);
        };
        let damaged = |cause| Error::refused(&path, format!("The file is damaged: {cause}."));
        let Versioned { version } = serde_json::from_slice(&bytes).map_err(damaged)?;
        if version != VERSION {
            let reason = format!("It has version {version}. Use the kdump that wrote it.");
            return Err(Error::refused(&path, reason));
        }
        serde_json::from_slice(&bytes).map(Some).map_err(damaged)
    }

    /// Writes it so that it lasts.
    pub fn write(&self, undo_dir: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(self).expect("it is plain data") + "\n";
        disk::make_dirs(undo_dir)?;
        disk::sync_dir(&parent_of(undo_dir))?;
        disk::replace(
            &undo_dir.join(NAME),
            text.as_bytes(),
            Ownership::of_this_process(),
        )?;
        Ok(())
    }
}
