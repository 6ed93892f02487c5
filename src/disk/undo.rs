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

/// Takes back everything in the journal of `undo_dir`, and gives the files that it puts back or
/// removes. It changes nothing unless it can take back all of it.
pub fn undo(undo_dir: &Path) -> Result<Vec<PathBuf>> {
    let Some(mut journal) = Journal::open(&resolve(undo_dir)?)? else {
        let reason = "there is no journal.jsonl here; give the directory that --undo-dir named";
        return Err(Error::refused(undo_dir, reason));
    };
    let _locks = lock_all(&journal)?;
    let files = files_before(&journal);
    if !journal.history.changes.is_empty() {
        check_nodes(&journal)?;
        let mut found = Vec::new();
        for log_dir in &journal.history.log_dirs {
            found.push(guard::find(log_dir, &journal)?);
        }
        check_changes(&journal, 0)?;

        // Once the undo has begun, the journal must not be taken for that of a finished run. So
        // its line comes first, and all guards are up before the first change.
        journal.write(vec![Line::Undo { found }])?;
        for log_dir in &journal.history.log_dirs {
            guard::raise(log_dir, &journal.dir)?;
        }
        take_back_to(&mut journal, 0)?;
    }
    put_guards_back(&journal)?;
    check_owners(&files)?;
    Ok(files.into_keys().collect())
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
        "every byte is back, but this user could not give back the owner, the mode or an extended \
         attribute of this file and of {} more. It had user {}, group {} and mode {:o}. \
         `kdump verify` tells whether the broker can use the files",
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
