//! Taking changes back. Each is undone by looking at the disk, so it does not matter how far it had got.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::journal::{Change, Journal, Line, Name};
use super::moves::{fingerprint, is_taken, listing_digest, move_file, scratch_name, set_owner};
use super::steps::step;
use super::{Changes, Locks, remove, resolve, sync_dir};
use crate::error::{Error, Result};
use crate::store::parent_of;

/// Takes back everything in the journal of `undo_dir`, and gives the files that it puts back or removes.
pub fn undo(undo_dir: &Path) -> Result<Vec<PathBuf>> {
    let none = || {
        Error::refused(
            undo_dir,
            "there is no journal.jsonl here; give the directory that --undo-dir named",
        )
    };
    let mut changes = Changes::with(Journal::open(&resolve(undo_dir)?)?.ok_or_else(none)?);
    let mut locks = Locks::default();
    changes
        .journal
        .log_dirs
        .iter()
        .try_for_each(|dir| locks.take_around(&dir.path()))?;
    let is_visible = |(_, change): &&(usize, Change)| !matches!(change, Change::Stage { .. });
    let mut files: Vec<_> = changes
        .journal
        .changes
        .iter()
        .filter(is_visible)
        .map(|(_, change)| change.path())
        .collect();
    files.sort();
    files.dedup();
    if !changes.journal.changes.is_empty() {
        if !changes.journal.is_undoing {
            changes.take_back_to(changes.journal.committed)?;
            check_untouched(&changes.journal)?;
            changes.journal.write([Line::Undo])?;
        }
        changes.raise_guards()?;
        changes.take_back_to(0)?;
    }
    changes.release().map(|()| files)
}

impl Change {
    fn path(&self) -> PathBuf {
        let (Self::Stage { path }
        | Self::Save { path, .. }
        | Self::Install { path, .. }
        | Self::MakeDir { path }
        | Self::RemoveDir { path, .. }
        | Self::SetOwner { path, .. }) = self;
        path.path()
    }
}

/// Fails if a broker has written to what the undo would replace, or if a saved file is gone.
fn check_untouched(journal: &Journal) -> Result<()> {
    let written = |path: &Path| {
        Error::refused(
            path,
            "it has changed since the repair, as when a broker has run. An undo would lose what was written, so nothing was changed",
        )
    };
    let (mut last, listings) = (
        BTreeMap::<PathBuf, &Change>::new(),
        journal
            .listings
            .iter()
            .map(|(dir, digest)| (Name::path(dir), digest)),
    );
    for (line, change) in journal
        .changes
        .iter()
        .filter(|(_, it)| !matches!(it, Change::Stage { .. } | Change::SetOwner { .. }))
    {
        let saved = journal.saved(*line, &change.path());
        if matches!(change, Change::Save { .. }) && !is_taken(&saved) {
            return Err(Error::refused(
                &saved,
                "this saved file is gone, so the repair cannot be taken back whole; nothing was changed",
            ));
        }
        last.insert(change.path(), change);
    }
    for (path, change) in last {
        let is_as_left = match change {
            Change::Install { bytes, crc32c, .. } => {
                fingerprint(&path).is_ok_and(|found| found == (*bytes, *crc32c))
            }
            Change::Save { .. } => !is_taken(&path),
            _ => true,
        };
        is_as_left.then_some(()).ok_or_else(|| written(&path))?;
    }
    listings
        .into_iter()
        .find(|(dir, digest)| dir.is_dir() && listing_digest(dir) != **digest)
        .map_or(Ok(()), |(dir, _)| Err(written(&dir)))
}

impl Changes {
    /// Takes back the newest changes until only `count` stand.
    pub(super) fn take_back_to(&mut self, count: usize) -> Result<()> {
        while let Some((line, change)) = self.journal.changes[count..].last() {
            let path = &change.path();
            match change {
                Change::Stage { .. } | Change::Install { .. } => remove(path)?,
                Change::Save { old, .. } => {
                    let saved = self.journal.saved(*line, path);
                    if is_taken(&saved) {
                        move_file(&saved, path, *old)?;
                    }
                    remove(&scratch_name(&saved))?;
                }
                Change::MakeDir { .. } if is_taken(path) => step(path, || fs::remove_dir(path))?,
                Change::MakeDir { .. } => {}
                Change::RemoveDir { old, .. } => {
                    step(path, || fs::create_dir_all(path))?;
                    super::Ownership::from(old.owner).apply_to_dir(path)?;
                }
                Change::SetOwner { old, .. } => set_owner(path, old.owner)?,
            }
            sync_dir(&parent_of(path))?;
            self.journal.write([Line::Undone])?;
        }
        Ok(())
    }
}
