//! Changing a broker's files so that every change can be taken back. Nothing is deleted: what is
//! replaced or removed moves into the undo directory.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::check::{check_changes, check_nodes};
use super::file::{self, Destination, Ownership, WriteFile};
use super::journal::{self, Journal};
use super::lines::{Change, FoundGuard, Line, Name, Old};
use super::lock::resolve;
use super::look::{self, Fingerprint, SegmentsDigest};
use super::moves::{copy_into, move_file, scratch_name};
use super::out_dir::OutDir;
use super::undo::take_back_to;
use super::{attributes, calls, guard};
use crate::error::{Error, Result};
use crate::store::{Owner, parent_of};

/// One run's changes, on one node or on several.
///
/// A run calls [`Self::guard`], takes its steps, and ends with [`Self::release`] or
/// [`Self::lift_guards`]. The changes between two commits are one step: if a run is cut off, the
/// next one takes its last step back before it does anything else.
pub struct Changes {
    journal: Journal,
    /// The files of this step that wait under their scratch names, in the order of their coming.
    staged: Vec<PathBuf>,
    /// The directories in which this step has changed something.
    touched: BTreeSet<PathBuf>,
    /// The log directories that had no room for a guard yet.
    unguarded: Vec<PathBuf>,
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
    match path.file_name() {
        Some(name) => Ok(resolve(&parent_of(path))?.join(name)),
        None => resolve(path),
    }
}

fn resolve_all(dirs: &[PathBuf]) -> Result<BTreeSet<PathBuf>> {
    dirs.iter().map(|dir| resolve(dir)).collect()
}

impl Changes {
    /// Fails unless `undo_dir` is new, empty, or that of an earlier run, and lies outside all these
    /// directories.
    pub fn check_place<'a>(
        undo_dir: &Path,
        dirs: impl IntoIterator<Item = &'a Path>,
    ) -> Result<()> {
        if !look::is_taken(&undo_dir.join(journal::NAME))? {
            OutDir::check(undo_dir, dirs)?;
        }
        Ok(())
    }

    /// Goes on with the journal in `undo_dir`, if there is one, and takes back a step that was cut
    /// off. It fails if another journal's run is unfinished in one of the log directories, since
    /// only that journal can put it in order. The caller holds the locks.
    pub fn resume(undo_dir: &Path, log_dirs: &[PathBuf]) -> Result<Option<Self>> {
        let log_dirs = resolve_all(log_dirs)?;
        let journal = Journal::open(&resolve(undo_dir)?)?;
        if let Some(journal) = &journal
            && let Some(other) = journal.history.log_dirs.difference(&log_dirs).next()
        {
            let other = other.display();
            let reason = if journal.history.is_unfinished() {
                format!("its run is unfinished, and covers {other} too; give the same paths again")
            } else {
                format!("it has the journal of {other}; choose a new directory")
            };
            return Err(Error::refused(undo_dir, reason));
        }
        let mut guarded = Vec::new();
        for log_dir in &log_dirs {
            if let FoundGuard::Own = guard::whose(log_dir, journal.as_ref())? {
                guarded.push(log_dir);
            }
        }
        let Some(mut journal) = journal else {
            return Ok(None);
        };
        if !journal.history.changes.is_empty() {
            if journal.history.is_undoing {
                let reason = "An undo from it is unfinished. Run `kdump repair --undo` again \
                    first.";
                return Err(Error::refused(undo_dir, reason));
            }
            let committed = journal.history.committed;
            check_nodes(&journal)?;
            check_changes(&journal, committed)?;
            // The undo directory may have moved since the guards were raised.
            for log_dir in guarded {
                guard::rename_in_note(log_dir, &journal.dir)?;
            }
            take_back_to(&mut journal, committed)?;
        }
        Ok(Some(Self::with(journal)))
    }

    /// Starts a journal. It fails as [`Self::resume`] does if another one's run is unfinished.
    pub fn create(undo_dir: &Path, log_dirs: &[PathBuf]) -> Result<Self> {
        for log_dir in resolve_all(log_dirs)? {
            guard::whose(&log_dir, None)?;
        }
        Ok(Self::with(Journal::create(&resolve(undo_dir)?)?))
    }

    fn with(journal: Journal) -> Self {
        Self {
            journal,
            staged: Vec::new(),
            touched: BTreeSet::new(),
            unguarded: Vec::new(),
        }
    }

    /// Whether a step that stands has changed the files of this directory.
    pub fn has_filled(&self, dir: &Path) -> bool {
        resolve(dir).is_ok_and(|dir| self.journal.history.listings.contains_key(&dir))
    }

    /// Begins a run. Once this returns, no broker can start on any of these log directories.
    pub fn guard(&mut self, log_dirs: &[PathBuf]) -> Result<()> {
        self.begin(log_dirs)?;
        self.raise_guards()
    }

    /// Begins a run that makes room. A guard for which there is none yet is raised before the first
    /// change that is not a [`Self::free`].
    pub fn guard_once_there_is_room(&mut self, log_dirs: &[PathBuf]) -> Result<()> {
        self.begin(log_dirs)?;
        for log_dir in std::mem::take(&mut self.unguarded) {
            match guard::raise(&log_dir, &self.journal.dir) {
                Err(error) if calls::is_out_of_room(&error) => self.unguarded.push(log_dir),
                result => result?,
            }
        }
        Ok(())
    }

    fn begin(&mut self, log_dirs: &[PathBuf]) -> Result<()> {
        let log_dirs = resolve_all(log_dirs)?;
        let mut found = Vec::new();
        for log_dir in &log_dirs {
            found.push(guard::find(log_dir, &self.journal)?);
        }
        self.journal.write(vec![Line::Begin {
            log_dirs: log_dirs.iter().map(|dir| Name::of(dir)).collect(),
            found,
        }])?;
        self.unguarded = log_dirs.into_iter().collect();
        Ok(())
    }

    /// Raises the guards that are not up yet.
    fn raise_guards(&mut self) -> Result<()> {
        while let Some(log_dir) = self.unguarded.last() {
            guard::raise(log_dir, &self.journal.dir)?;
            self.unguarded.pop();
        }
        Ok(())
    }

    /// The same for the one log directory that `path` lies in. Another disk may still be full.
    fn raise_guard_above(&mut self, path: &Path) -> Result<()> {
        if let Some(at) = self.unguarded.iter().position(|dir| path.starts_with(dir)) {
            // The guard takes some of the room, so the files that made it might not fit back.
            if self.staged.is_empty() {
                self.commit()?;
            }
            guard::raise(&self.unguarded[at], &self.journal.dir)?;
            self.unguarded.remove(at);
        }
        Ok(())
    }

    /// Keeps the guards up beyond this run and any narrower one, until [`Self::lift_guards`].
    pub fn hold_guards(&mut self) -> Result<()> {
        self.journal.write(vec![Line::Hold])
    }

    /// Ends a run that has not judged the whole broker. A guard stays if it is held, or if another
    /// run had left it. Gives the log directories that are still guarded.
    pub fn release(&mut self) -> Result<Vec<PathBuf>> {
        self.lift_guards(&[])
    }

    /// Ends a run that has judged whole brokers, and found that they can start on the `safe` log
    /// directories. Gives the log directories that are still guarded.
    pub fn lift_guards(&mut self, safe: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let history = &self.journal.history;
        assert_eq!(history.committed, history.changes.len(), "a step is open");
        let lifted = resolve_all(safe)?.iter().map(|dir| Name::of(dir)).collect();
        self.journal.write(vec![Line::End { lifted }])?;

        let mut guarded = Vec::new();
        for log_dir in &self.journal.history.log_dirs {
            if self.journal.history.held.contains(log_dir) {
                guarded.push(log_dir.clone());
            } else {
                guard::lower(log_dir)?;
            }
        }
        self.unguarded.retain(|log_dir| guarded.contains(log_dir));
        self.raise_guards()?;
        Ok(guarded)
    }

    /// Writes a change into the journal before it is made, and gives the number of its line.
    fn announce(&mut self, change: Change) -> Result<usize> {
        let dir = parent_of(change.path());
        let changes_names = !matches!(change, Change::SetOwner { .. });
        let mut lines = Vec::new();
        if changes_names && !self.touched.contains(&dir) && self.may_hold_segments(&dir) {
            lines.push(Line::Change(Change::Visit {
                path: Name::of(&dir),
                listing: SegmentsDigest::of(&dir)?.0,
            }));
        }
        lines.push(Line::Change(change));
        self.journal.write(lines)?;
        if changes_names {
            self.touched.insert(dir);
        }
        Ok(self.journal.history.lines)
    }

    fn may_hold_segments(&self, dir: &Path) -> bool {
        !self.journal.history.log_dirs.contains(dir)
    }

    /// Starts the file that replaces `path` at the next commit. Until then the old one can still be
    /// read. The caller syncs the new one. If a step stages a path twice, the later file counts.
    pub fn stage(&mut self, path: &Path, owner: Ownership) -> Result<WriteFile> {
        let path = absolute(path)?;
        self.raise_guard_above(&path)?;
        let scratch = scratch_name(&path);
        if look::is_taken(&scratch)? {
            if self.staged.contains(&path) {
                calls::remove(&scratch)?;
                return file::create(&scratch, owner);
            }
            self.move_aside(&scratch)?;
        }
        self.announce(Change::Stage {
            path: Name::of(&scratch),
        })?;
        self.staged.push(path);
        file::create(&scratch, owner)
    }

    /// Replaces or makes a small file at the next commit. It keeps the owner and mode of the old
    /// one.
    pub fn write(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let owner = match Ownership::of(path) {
            Err(error) if error.is_not_found() => Ownership::within(&parent_of(path))?,
            owner => owner?,
        };
        let mut file = self.stage(path, owner)?;
        file.write(bytes)?;
        file.sync()
    }

    /// Moves a file, or a directory with all that is in it, into the undo directory.
    pub fn move_aside(&mut self, path: &Path) -> Result<()> {
        self.raise_guard_above(&absolute(path)?)?;
        self.free(path)
    }

    /// The same for a file without which a broker starts safely, such as a log's oldest segment.
    /// It needs no guard, and so no free byte on that disk.
    pub fn free(&mut self, path: &Path) -> Result<()> {
        let path = &absolute(path)?;
        let Some(metadata) = look::metadata(path)? else {
            return Ok(());
        };
        let old = Old::of(path)?;
        if metadata.is_dir() {
            for entry in look::entries(path)? {
                self.free(&entry)?;
            }
            self.announce(Change::RemoveDir {
                path: Name::of(path),
                old,
            })?;
            return calls::remove_dir(path);
        }
        let line = self.announce(Change::Save {
            path: Name::of(path),
            old: old.clone(),
            bytes: Some(metadata.len()),
            // A bad sector may be the very reason why the file has to go.
            crc32c: Fingerprint::of(path).ok().map(|found| found.crc32c),
        })?;
        let saved = self.journal.saved(line, path);
        self.make_folder_for(&saved)?;
        move_file(path, &saved, &old)
    }

    /// Makes the two directories above a saved file, so that they last.
    fn make_folder_for(&mut self, saved: &Path) -> Result<()> {
        let folder = parent_of(saved);
        // A run that was killed may have made them and not synced them.
        if look::entries(&folder)?.is_empty() {
            file::make_dirs(&folder)?;
            calls::sync_dir(&parent_of(&folder))?;
            calls::sync_dir(&self.journal.dir)?;
        }
        Ok(())
    }

    /// Makes a directory, whose name must be free.
    pub fn make_dir(&mut self, path: &Path, owner: Ownership) -> Result<()> {
        let path = &absolute(path)?;
        if look::is_taken(path)? {
            return Err(Error::refused(path, "It exists already."));
        }
        self.raise_guard_above(path)?;
        self.announce(Change::MakeDir {
            path: Name::of(path),
        })?;
        calls::make_dir(path)?;
        self.touched.insert(path.clone());
        owner.apply_to_dir(path)
    }

    /// Gives a file or a directory another owner and mode.
    pub fn set_owner(&mut self, path: &Path, owner: Owner) -> Result<()> {
        let path = &resolve(path)?;
        self.raise_guard_above(path)?;
        let metadata = calls::read(path, || path.symlink_metadata())?;
        let old = Old::of(path)?;
        // A hard link, as in a backup by `cp -al`, shares the owner. So such a file is replaced by
        // a copy. The lock file cannot be, since it is held.
        let is_lock = path.ends_with(crate::format::names::LOCK);
        if metadata.is_file() && metadata.nlink() > 1 && !is_lock {
            let copy = self.stage(path, Ownership::private())?;
            copy_into(path, &copy)?;
            Old { owner, ..old }.apply(&copy.path)?;
            return attributes::set_owner(&copy.path, owner);
        }
        self.announce(Change::SetOwner {
            path: Name::of(path),
            old,
        })?;
        attributes::set_owner(path, owner)
    }

    /// Puts the staged files in their places, and notes that everything so far is complete.
    pub fn commit(&mut self) -> Result<()> {
        for path in std::mem::take(&mut self.staged) {
            let scratch = scratch_name(&path);
            let Fingerprint { bytes, crc32c } = Fingerprint::of(&scratch)?;
            self.move_aside(&path)?;
            self.announce(Change::Install {
                path: Name::of(&path),
                bytes,
                crc32c,
            })?;
            calls::rename(&scratch, &path)?;
        }
        let mut listings = Vec::new();
        for dir in std::mem::take(&mut self.touched) {
            if look::is_dir(&dir)? {
                calls::sync_dir(&dir)?;
                if self.may_hold_segments(&dir) {
                    listings.push((Name::of(&dir), SegmentsDigest::of(&dir)?.0));
                }
            }
        }
        self.journal.write(vec![Line::Commit { listings }])
    }

    /// Takes back what has been done since the last commit.
    pub fn abandon(&mut self) -> Result<()> {
        self.staged.clear();
        self.touched.clear();
        let committed = self.journal.history.committed;
        take_back_to(&mut self.journal, committed)
    }

    /// Starts a file of our own beside the journal, under a name that no earlier run has used.
    pub fn create_beside(&self, stem: &str, extension: &str) -> Result<WriteFile> {
        // A topic's name alone can take 249 bytes.
        let stem: String = stem.chars().take(200).collect();
        let mut path = self.journal.dir.join(format!("{stem}.{extension}"));
        let mut number = 1;
        while look::is_taken(&path)? {
            number += 1;
            path.set_file_name(format!("{stem}.{number}.{extension}"));
        }
        let file = file::create(&path, Ownership::of_this_process())?;
        calls::sync_dir(&self.journal.dir)?;
        Ok(file)
    }
}
