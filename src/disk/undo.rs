//! Taking changes back. Each is undone by looking at the disk, so it does not matter how far it
//! had come.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::check::{check_changes, check_nodes};
use super::history::Standing;
use super::journal::Journal;
use super::lines::{Change, Line, Old};
use super::lock::{Locks, resolve};
use super::moves::{move_file, scratch_name};
use super::{attributes, calls, guard, look};
use crate::error::{Error, Result};
use crate::store::parent_of;

/// The undo of one journal, which has passed its checks. Its stages are separate calls, so that
/// each can be done on all machines before the next.
pub struct Undo {
    journal: Journal,
    /// Each file that was changed, with what it was like before, if it existed.
    files: BTreeMap<PathBuf, Option<Old>>,
    _locks: Locks,
}

impl Undo {
    /// Takes the locks, and fails unless all can be taken back. It changes nothing. `None` if the
    /// directory has no journal.
    pub fn prepare(undo_dir: &Path) -> Result<Option<Self>> {
        let Some(journal) = Journal::open(&resolve(undo_dir)?)? else {
            return Ok(None);
        };
        let locks = lock_all(&journal)?;
        if !journal.history.changes.is_empty() {
            check_nodes(&journal)?;
            for log_dir in &journal.history.log_dirs {
                guard::whose(log_dir, Some(&journal))?;
            }
            check_changes(&journal, 0)?;
        }
        Ok(Some(Self {
            files: files_before(&journal),
            journal,
            _locks: locks,
        }))
    }

    /// Whether there is a change to take back.
    pub fn has_changes(&self) -> bool {
        !self.journal.history.changes.is_empty()
    }

    /// Begins the undo. Once this returns, no broker can start on its log directories.
    pub fn guard(&mut self) -> Result<()> {
        let journal = &mut self.journal;
        let mut found = Vec::new();
        for log_dir in &journal.history.log_dirs {
            found.push(guard::find(log_dir, journal)?);
        }
        // The line comes first, so that the guards never name a journal that looks finished.
        journal.write(vec![Line::Undo { found }])?;
        for log_dir in &journal.history.log_dirs {
            guard::raise(log_dir, &journal.dir)?;
        }
        Ok(())
    }

    /// Takes back every change.
    pub fn take_back(&mut self) -> Result<()> {
        assert!(self.journal.history.is_undoing, "the guards come first");
        take_back_to(&mut self.journal, 0)
    }

    /// Takes the guards down, and gives the files that were put back or removed.
    pub fn finish(&self) -> Result<Vec<PathBuf>> {
        assert!(!self.has_changes(), "a change stands");
        put_guards_back(&self.journal)?;
        check_owners(&self.files)?;
        Ok(self.files.keys().cloned().collect())
    }
}

/// Locks the log directories, and each partition that lies in none.
fn lock_all(journal: &Journal) -> Result<Locks> {
    let mut locks = Locks::default();
    for log_dir in &journal.history.log_dirs {
        if look::is_dir(log_dir)? {
            locks.take(log_dir)?;
        }
    }
    let mut dirs: Vec<_> = Vec::new();
    for standing in &journal.history.changes {
        if let Change::Save { path, .. } | Change::Install { path, .. } = &standing.change {
            dirs.push(parent_of(path.path()));
        }
    }
    dirs.dedup();
    for dir in dirs {
        let log_dirs = &journal.history.log_dirs;
        if !log_dirs.iter().any(|it| dir.starts_with(it)) && look::is_dir(&dir)? {
            locks.take(&dir)?;
        }
    }
    Ok(locks)
}

/// Each file that was changed, with what it was like before the first change, if it existed.
fn files_before(journal: &Journal) -> BTreeMap<PathBuf, Option<Old>> {
    let mut files = BTreeMap::new();
    for Standing { change, .. } in &journal.history.changes {
        if !matches!(change, Change::Stage { .. } | Change::Visit { .. }) {
            let entry = files.entry(change.path().into());
            entry.or_insert_with(|| change.old().cloned());
        }
    }
    files
}

/// Takes this journal's guards down. One that another run had left before is that run's again.
fn put_guards_back(journal: &Journal) -> Result<()> {
    for log_dir in &journal.history.log_dirs {
        if guard::is_up(log_dir)? && guard::is_of(log_dir, &journal.dir, &journal.history)? {
            match journal.history.earlier_guards.get(log_dir) {
                Some(undo_dir) => guard::raise(log_dir, undo_dir)?,
                None => guard::lower(log_dir)?,
            }
        }
    }
    Ok(())
}

/// Fails if a file is back without its owner, its mode or an extended attribute.
fn check_owners(files: &BTreeMap<PathBuf, Option<Old>>) -> Result<()> {
    let mut differing = Vec::new();
    for (path, old) in files {
        if let Some(old) = old
            && !old.is_kept_by(&Old::of(path)?)
        {
            differing.push((path, old.owner));
        }
    }
    let Some((path, owner)) = differing.first() else {
        return Ok(());
    };
    let reason = format!(
        "Every byte is back, but this user could not give back the owner, the mode or an extended \
         attribute of this file and of {} more. It had user {}, group {} and mode {:o}. `kdump \
         verify` tells whether the broker can use the files.",
        differing.len() - 1,
        owner.user,
        owner.group,
        owner.mode,
    );
    Err(Error::refused(path, reason))
}

/// Takes back the newest changes until only `count` stand.
pub(super) fn take_back_to(journal: &mut Journal, count: usize) -> Result<()> {
    while let Some(standing) = journal.history.changes[count..].last() {
        take_back(journal, standing)?;
        journal.write(vec![Line::Undone])?;
    }
    Ok(())
}

/// Takes back one change, so that it lasts.
fn take_back(journal: &Journal, standing: &Standing) -> Result<()> {
    let path = standing.change.path();
    match &standing.change {
        Change::Visit { .. } => return Ok(()),
        Change::SetOwner { old, .. } => return attributes::set_owner(path, old.owner),
        Change::Stage { .. } | Change::Install { .. } => calls::remove(path)?,
        Change::Save { old, .. } => {
            let saved = journal.saved(standing.line, path);
            if look::is_taken(&saved)? {
                // A copy of the undo directory may not have kept the owners.
                old.apply(&saved)?;
                move_file(&saved, path, old)?;
            }
            if look::is_taken(&scratch_name(&saved))? {
                calls::remove(&scratch_name(&saved))?;
            }
        }
        Change::MakeDir { .. } => calls::remove_dir(path)?,
        Change::RemoveDir { old, .. } => {
            if !look::is_taken(path)? {
                calls::make_dir(path)?;
            }
            old.apply(path)?;
        }
    }
    match calls::sync_dir(&parent_of(path)) {
        // A power cut can take a new directory away, with the files that were staged in it.
        Err(error) if error.is_not_found() => Ok(()),
        result => result,
    }
}
