//! Changing a broker's files so that every change can be taken back. Nothing is deleted: what is
//! replaced or removed moves into the undo directory.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::journal::{self, Change, Journal, Line, Name, Old};
use super::moves::{fingerprint, is_taken, listing_digest, move_file, scratch_name, set_owner};
use super::steps::step;
use super::{Destination, OutDir, Ownership, WriteFile, resolve, sync_dir};
use crate::error::{At, Error, Result};
use crate::format::names::{self, DirName};
use crate::store::{Owner, parent_of};

/// One run's changes. Those between two commits belong together: if a run is cut off, the next one
/// takes them back before it does anything else.
pub struct Changes {
    pub(super) journal: Journal,
    /// The files that wait under their scratch names.
    staged: Vec<PathBuf>,
    touched: BTreeSet<PathBuf>,
}

/// The new files of one directory.
pub struct InDirectory<'a>(pub &'a mut Changes, pub &'a Path);

impl Destination for InDirectory<'_> {
    fn create(&mut self, name: &str, owner: Ownership) -> Result<WriteFile> {
        self.0.stage(&self.1.join(name), owner)
    }
}

/// The absolute path of the name itself, which may be a link.
fn absolute(path: &Path) -> Result<PathBuf> {
    path.file_name().map_or_else(
        || resolve(path),
        |name| Ok(resolve(&parent_of(path))?.join(name)),
    )
}

impl Changes {
    /// Fails unless `undo_dir` is new, empty, or that of an earlier run, and lies outside all these directories.
    pub fn check_place<'a>(
        undo_dir: &Path,
        dirs: impl IntoIterator<Item = &'a Path>,
    ) -> Result<()> {
        if undo_dir.join(journal::NAME).exists() {
            Ok(())
        } else {
            OutDir::check(undo_dir, dirs).map(drop)
        }
    }

    /// Goes on with the journal in `undo_dir`, if there is one. The caller holds the locks.
    pub fn resume(undo_dir: &Path, log_dirs: &[PathBuf]) -> Result<Option<Self>> {
        let Some(journal) = Journal::open(&resolve(undo_dir)?)? else {
            return Ok(None);
        };
        let ours = log_dirs
            .iter()
            .map(|dir| resolve(dir))
            .collect::<Result<Vec<_>>>()?;
        if let Some(other) = journal
            .log_dirs
            .iter()
            .map(Name::path)
            .find(|dir| !ours.contains(dir))
        {
            return Err(Error::refused(
                undo_dir,
                format!(
                    "it has the journal of {}; choose a new directory",
                    other.display()
                ),
            ));
        }
        if journal.is_undoing && !journal.changes.is_empty() {
            return Err(Error::refused(
                undo_dir,
                "an undo from it is unfinished; run `kdump repair --undo` again first",
            ));
        }
        let mut changes = Self::with(journal);
        changes
            .take_back_to(changes.journal.committed)
            .map(|()| Some(changes))
    }

    /// Fails if another journal's run is unfinished here, since only that journal can put it in order.
    pub fn create(undo_dir: &Path, log_dirs: &[PathBuf]) -> Result<Self> {
        let notes = log_dirs.iter().filter_map(|dir| {
            fs::read_to_string(dir.join(names::REPAIR_GUARD).join(GUARD_NOTE)).ok()
        });
        for other in notes.map(PathBuf::from) {
            if Journal::open(&other)?.is_some_and(|journal| {
                journal.is_undoing || journal.committed < journal.changes.len()
            }) {
                return Err(Error::refused(
                    &other,
                    "a run with this undo directory was cut off; give it as --undo-dir again",
                ));
            }
        }
        Journal::create(&resolve(undo_dir)?).map(Self::with)
    }

    pub(super) fn with(journal: Journal) -> Self {
        Self {
            journal,
            staged: Vec::new(),
            touched: BTreeSet::new(),
        }
    }

    /// Whether a change that stands has put a file in this directory.
    pub fn has_filled(&self, dir: &Path) -> bool {
        resolve(dir).is_ok_and(|dir| self.journal.listings.contains_key(&Name::of(&dir)))
    }

    /// Keeps brokers from starting on these log directories until [`Self::release`].
    pub fn guard(&mut self, log_dirs: &[PathBuf]) -> Result<()> {
        let names = log_dirs
            .iter()
            .map(|dir| Ok(Name::of(&resolve(dir)?)))
            .collect::<Result<_>>()?;
        self.journal.write([Line::Begin { log_dirs: names }])?;
        self.raise_guards()
    }

    pub(super) fn raise_guards(&self) -> Result<()> {
        for log_dir in self.journal.log_dirs.iter().map(Name::path) {
            let (guard, note) = (
                log_dir.join(names::REPAIR_GUARD),
                self.journal.dir.as_os_str().as_encoded_bytes(),
            );
            step(&guard, || fs::create_dir_all(&guard))?;
            sync_dir(&log_dir)?;
            step(&guard, || fs::write(guard.join(GUARD_NOTE), note))?;
        }
        Ok(())
    }

    pub fn release(&self) -> Result<()> {
        for log_dir in self
            .journal
            .log_dirs
            .iter()
            .map(Name::path)
            .filter(|dir| is_taken(&dir.join(names::REPAIR_GUARD)))
        {
            let guard = log_dir.join(names::REPAIR_GUARD);
            super::remove(&guard.join(GUARD_NOTE))?;
            step(&guard, || fs::remove_dir(&guard)).and_then(|()| sync_dir(&log_dir))?;
        }
        Ok(())
    }

    fn announce(&mut self, path: &Path, change: impl FnOnce(Name) -> Change) -> Result<usize> {
        self.touched.insert(parent_of(path));
        self.journal.write([Line::Change(change(Name::of(path)))])?;
        Ok(self.journal.changes.last().expect("one was just added").0)
    }

    /// Starts the file that replaces `path` at the next commit. Until then the old one can still be read.
    pub fn stage(&mut self, path: &Path, owner: Ownership) -> Result<WriteFile> {
        let path = absolute(path)?;
        let scratch = scratch_name(&path);
        if is_taken(&scratch) {
            self.move_aside(&scratch)?;
        }
        self.announce(&scratch, |path| Change::Stage { path })?;
        self.staged.push(path);
        super::create(&scratch, owner)
    }

    /// Replaces or makes a small file at the next commit. It keeps the owner and mode of the old one.
    pub fn write(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut file = self.stage(
            path,
            Ownership::of(path).or_else(|_| Ownership::within(&parent_of(path)))?,
        )?;
        file.write(bytes).and_then(|()| file.sync())
    }

    /// Moves a file, or a directory with all that is in it, into the undo directory.
    pub fn move_aside(&mut self, path: &Path) -> Result<()> {
        let path = &absolute(path)?;
        if !is_taken(path) {
            return Ok(());
        }
        let old = Old::of(path)?;
        if path.is_dir() && !path.is_symlink() {
            let entries = fs::read_dir(path)
                .at(path)?
                .map(|entry| Ok(entry.at(path)?.path()))
                .collect::<Result<BTreeSet<_>>>()?;
            entries
                .iter()
                .try_for_each(|entry| self.move_aside(entry))?;
            self.announce(path, |path| Change::RemoveDir { path, old })?;
            return step(path, || fs::remove_dir(path));
        }
        let line = self.announce(path, |path| Change::Save { path, old })?;
        let (saved, top) = (self.journal.saved(line, path), self.journal.dir.clone());
        if !is_taken(&parent_of(&saved)) {
            step(&saved, || fs::create_dir_all(parent_of(&saved)))?;
            saved
                .ancestors()
                .skip(2)
                .take_while(|dir| dir.starts_with(&top))
                .try_for_each(sync_dir)?;
        }
        move_file(path, &saved, old)
    }

    pub fn make_dir(&mut self, path: &Path, owner: Ownership) -> Result<()> {
        let path = &absolute(path)?;
        self.announce(path, |path| Change::MakeDir { path })?;
        step(path, || fs::create_dir(path)).and_then(|()| owner.apply_to_dir(path))
    }

    pub fn set_owner(&mut self, path: &Path, owner: Owner) -> Result<()> {
        let path = &resolve(path)?;
        let old = Old::of(path)?;
        self.announce(path, |path| Change::SetOwner { path, old })
            .and_then(|_| set_owner(path, owner))
    }

    /// Puts the staged files in their places, and notes that everything so far is complete.
    pub fn commit(&mut self) -> Result<()> {
        for path in std::mem::take(&mut self.staged) {
            self.move_aside(&path)?;
            let (bytes, crc32c) = fingerprint(&scratch_name(&path))?;
            self.announce(&path, |path| Change::Install {
                path,
                bytes,
                crc32c,
            })?;
            step(&path, || fs::rename(scratch_name(&path), &path))?;
        }
        let dirs: Vec<_> = std::mem::take(&mut self.touched)
            .into_iter()
            .filter(|dir| dir.is_dir())
            .collect();
        dirs.iter().try_for_each(|dir| sync_dir(dir))?;
        let is_partition = |dir: &&PathBuf| {
            dir.file_name()
                .and_then(|name| DirName::parse(name.to_str()?))
                .is_some()
        };
        let listings = dirs
            .iter()
            .filter(is_partition)
            .map(|dir| (Name::of(dir), listing_digest(dir)))
            .collect();
        self.journal.write([Line::Commit { listings }])
    }

    /// Takes back what has been done since the last commit.
    pub fn abandon(&mut self) -> Result<()> {
        self.staged.clear();
        self.take_back_to(self.journal.committed)
    }

    /// Starts a file of our own beside the journal, under a name that no earlier run has used.
    pub fn create_beside(&self, stem: &str, extension: &str) -> Result<WriteFile> {
        let names = (1..).map(|n: u64| {
            if n == 1 {
                format!("{stem}.{extension}")
            } else {
                format!("{stem}.{n}.{extension}")
            }
        });
        let path = names
            .map(|name| self.journal.dir.join(name))
            .find(|path| !is_taken(path))
            .expect("the names never end");
        super::create(&path, Ownership::of_this_process())
    }
}

/// The file in a guard that names the undo directory.
const GUARD_NOTE: &str = "undo-dir";
