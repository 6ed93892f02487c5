//! The directory of `--out`, whose content appears whole or not at all.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::calls::sync_dir;
use super::file::{self, Destination, Ownership, WriteFile};
use super::lock::{enclosing_log_dir, resolve};
use super::room::Room;
use crate::error::{At, Error, Result};
use crate::store::parent_of;

/// A place that is fit to write to. Nothing has been made there yet.
pub struct OutDir {
    /// As it was given.
    pub path: PathBuf,
    real: PathBuf,
}

impl OutDir {
    /// Fails unless the directory is new or empty, and outside every input and every log directory.
    pub fn check<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let real = resolve(path)?;
        if let Some(log_dir) = enclosing_log_dir(path)? {
            let why = "where a stray directory stops the broker. Choose a place outside it";
            return Err(Error::refused(
                path,
                format!("It is in the log directory {}, {why}.", log_dir.display()),
            ));
        }
        if let Some(input) = inputs
            .into_iter()
            .find(|input| resolve(input).is_ok_and(|input| real.starts_with(input)))
        {
            return Err(Error::refused(
                path,
                format!("It is in {}. Choose a place outside it.", input.display()),
            ));
        }
        match fs::read_dir(&real).map(|mut entries| entries.next().is_some()) {
            Ok(true) => Err(Error::refused(
                path,
                "It is not empty. Choose a new or empty directory.",
            )),
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause).at(path),
            _ => Ok(Self {
                path: path.into(),
                real,
            }),
        }
    }

    /// Fails, with `hint`, if its filesystem has less room than this for an ordinary user.
    pub fn check_room(&self, needed_bytes: u64, hint: &str) -> Result<()> {
        Room::at(&self.real)?.check(&self.path, needed_bytes, hint)
    }

    /// Its files wait in a directory beside it, which is renamed at the end. A mount point or the
    /// working directory cannot be replaced, so there they wait inside.
    pub fn stage(&self) -> Result<Staged> {
        // An interruption then fails the next write, and the waiting files are removed on the way
        // out.
        crate::store::note_interruptions();
        let parent = parent_of(&self.real);
        fs::create_dir_all(&parent).at(&parent)?;
        let make = |dir: &Path| {
            let mode = Permissions::from_mode(0o777);
            tempfile::Builder::new()
                .prefix(".kdump-")
                .suffix(".tmp")
                .permissions(mode)
                .tempdir_in(dir)
        };
        let scratch = match self.real.metadata() {
            Err(_) => make(&parent),
            Ok(found) => {
                let is_fixed = parent
                    .metadata()
                    .is_ok_and(|above| above.dev() != found.dev())
                    || std::env::current_dir().is_ok_and(|dir| dir == self.real);
                if is_fixed {
                    make(&self.real)
                } else {
                    make(&parent).or_else(|_| make(&self.real))
                }
            }
        };
        Ok(Staged {
            scratch: scratch.at(&self.path)?,
            real: self.real.clone(),
            dirs: BTreeSet::new(),
        })
    }
}

/// Dropped without [`Self::commit`], it takes its files with it.
pub struct Staged {
    scratch: TempDir,
    real: PathBuf,
    dirs: BTreeSet<PathBuf>,
}

impl Destination for Staged {
    fn create(&mut self, name: &str, owner: Ownership) -> Result<WriteFile> {
        file::create(&self.place(name)?, owner)
    }
}

impl Staged {
    /// Where to make the file that will be `name` in the directory.
    pub fn place(&mut self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.scratch.path().join(&name);
        let dir = parent_of(&path);
        fs::create_dir_all(&dir).at(&dir)?;
        self.dirs.extend(
            name.as_ref()
                .ancestors()
                .skip(1)
                .map(|dir| self.scratch.path().join(dir)),
        );
        Ok(path)
    }

    /// The directory gets the owner and mode of `model`, or keeps those that it had.
    pub fn commit(mut self, model: Option<&Path>) -> Result<()> {
        for dir in &self.dirs {
            sync_dir(dir)?;
        }
        let owner = Ownership::of(model.unwrap_or(&self.real)).ok();
        let scratch = self.scratch.path();
        if scratch.starts_with(&self.real) {
            for entry in fs::read_dir(scratch).at(scratch)? {
                let entry = entry.at(scratch)?;
                fs::rename(entry.path(), self.real.join(entry.file_name())).at(&self.real)?;
            }
            return sync_dir(&self.real);
        }
        if let Some(owner) = owner {
            owner.apply_to_dir(scratch)?;
        }
        fs::rename(scratch, &self.real).at(&self.real)?;
        self.scratch.disable_cleanup(true);
        sync_dir(&parent_of(&self.real))
    }
}
