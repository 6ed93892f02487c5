//! The check before changes are taken back. It plays the whole undo on paper, the newest change
//! first, and refuses at the first thing that is not as the journal says.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::attributes::may_give_to;
use super::history::Standing;
use super::journal::Journal;
use super::lines::{Change, Old};
use super::look::{self, Fingerprint, SegmentsDigest};
use super::room::Room;
use super::{calls, guard};
use crate::error::{Error, Result};
use crate::store::parent_of;

/// Fails unless each log directory of the journal is still in its place, with the ids that it had.
pub(super) fn check_nodes(journal: &Journal) -> Result<()> {
    for log_dir in &journal.history.log_dirs {
        if !look::is_dir(log_dir)? {
            return Err(moved(log_dir));
        }
    }
    for (log_dir, then) in &journal.history.ids {
        let now = guard::ids(log_dir)?;
        for (key, value) in then {
            if now.get(key) != Some(value) {
                let reason = format!(
                    "This is not the log directory that the journal in {} was written for: its \
                     {key} was {value:?}, and is now {}. Nothing was changed.",
                    journal.dir.display(),
                    now.get(key)
                        .map_or("missing".into(), |it| format!("{it:?}")),
                );
                return Err(Error::refused(log_dir, reason));
            }
        }
    }
    Ok(())
}

/// Fails unless all changes but the oldest `count` can be taken back whole, and without the loss of
/// anything that was written since.
pub(super) fn check_changes(journal: &Journal, count: usize) -> Result<()> {
    let history = &journal.history;
    let mut paper = Paper {
        journal,
        changed: BTreeMap::new(),
        growth: BTreeMap::new(),
    };
    for index in (history.committed.max(count)..history.changes.len()).rev() {
        paper.take_back(&history.changes[index], Progress::Unknown)?;
    }
    if count >= history.committed {
        return paper.check_room();
    }
    for (dir, digest) in &history.listings {
        paper.check_segments(dir, *digest)?;
    }
    for index in (count..history.committed).rev() {
        let progress = if history.is_certain(index) {
            Progress::Made
        } else {
            Progress::Unknown
        };
        paper.take_back(&history.changes[index], progress)?;
    }
    paper.check_room()
}

/// How far a change has come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Made,
    /// It was announced, or was being taken back, when a run was cut off.
    Unknown,
}

/// What a name stands for.
#[derive(Clone, PartialEq, Eq)]
enum Entry {
    Absent,
    Dir,
    /// The file or link that now lies at this path.
    File(PathBuf),
}

/// The disk as it would be after the changes so far were taken back.
struct Paper<'a> {
    journal: &'a Journal,
    /// For each directory, the paths in it that would differ from the real disk.
    changed: BTreeMap<PathBuf, BTreeMap<PathBuf, Entry>>,
    /// For each device.
    growth: BTreeMap<u64, Growth>,
}

/// How many more bytes a disk would hold than it does now.
struct Growth {
    /// A path on that disk.
    place: PathBuf,
    bytes: i128,
    most_bytes: i128,
}

impl Paper<'_> {
    fn get(&self, path: &Path) -> Result<Entry> {
        let in_dir = self.changed.get(&parent_of(path));
        if let Some(entry) = in_dir.and_then(|entries| entries.get(path)) {
            return Ok(entry.clone());
        }
        Ok(match look::metadata(path)? {
            None => Entry::Absent,
            Some(metadata) if metadata.is_dir() => Entry::Dir,
            Some(_) => Entry::File(path.into()),
        })
    }

    fn set(&mut self, path: &Path, entry: Entry) {
        let in_dir = self.changed.entry(parent_of(path)).or_default();
        in_dir.insert(path.into(), entry);
    }

    /// Notes that the disk of `path` would get this many bytes more, or fewer.
    fn grow(&mut self, path: &Path, bytes: i128) -> Result<()> {
        let growth = self.growth.entry(device_of(path)?).or_insert(Growth {
            place: parent_of(path),
            bytes: 0,
            most_bytes: 0,
        });
        growth.bytes += bytes;
        growth.most_bytes = growth.most_bytes.max(growth.bytes);
        Ok(())
    }

    fn remove(&mut self, path: &Path, now: &Entry) -> Result<()> {
        if let Entry::File(real) = now {
            let len = calls::read(real, || real.symlink_metadata())?.len();
            self.grow(path, -i128::from(len))?;
        }
        self.set(path, Entry::Absent);
        Ok(())
    }

    fn check_room(&self) -> Result<()> {
        for growth in self.growth.values() {
            let hint = ", to put the saved files back. Nothing was changed. Make room first";
            let needed_bytes = growth.most_bytes as u64;
            Room::at(&growth.place)?.check(&growth.place, needed_bytes, hint)?;
        }
        Ok(())
    }

    fn list(&self, dir: &Path) -> Result<Vec<(PathBuf, Entry)>> {
        let mut paths = BTreeSet::new();
        if look::is_dir(dir)? {
            paths = look::entries(dir)?;
        }
        if let Some(changed) = self.changed.get(dir) {
            paths.extend(changed.keys().cloned());
        }
        let mut listed = Vec::new();
        for path in paths {
            let entry = self.get(&path)?;
            if entry != Entry::Absent {
                listed.push((path, entry));
            }
        }
        Ok(listed)
    }

    fn check_segments(&self, dir: &Path, expected: u32) -> Result<()> {
        // The changes to its files tell whether the directory should be there.
        if self.get(dir)? != Entry::Dir {
            return Ok(());
        }
        let mut digest = SegmentsDigest::default();
        for (path, entry) in self.list(dir)? {
            let name = path.file_name().unwrap_or_default();
            match &entry {
                Entry::File(real) => digest.add(name, real)?,
                _ => digest.add(name, &path)?,
            }
        }
        if digest.0 != expected {
            return Err(written(dir));
        }
        Ok(())
    }

    fn take_back(&mut self, standing: &Standing, progress: Progress) -> Result<()> {
        let path = standing.change.path();
        let now = self.get(path)?;
        let may_be_unmade = progress == Progress::Unknown;
        match &standing.change {
            Change::Visit { listing, .. } => self.check_segments(path, *listing)?,
            Change::Stage { .. } if now == Entry::Dir => return Err(written(path)),
            Change::Stage { .. } => self.remove(path, &now)?,
            Change::Install { bytes, crc32c, .. } => {
                let is_as_left = match &now {
                    Entry::File(real) => has_content(real, Some(*bytes), Some(*crc32c))?,
                    Entry::Absent => may_be_unmade,
                    Entry::Dir => false,
                };
                if !is_as_left {
                    self.check_parent(path)?;
                    return Err(written(path));
                }
                self.remove(path, &now)?;
            }
            Change::Save { .. } => self.put_back(standing, &now, progress)?,
            Change::MakeDir { .. } => {
                if matches!(now, Entry::File(_)) || !self.list(path)?.is_empty() {
                    return Err(written(path));
                }
                self.set(path, Entry::Absent);
            }
            Change::RemoveDir { old, .. } => {
                self.check_parent(path)?;
                if now == Entry::Absent {
                    self.check_may_own(path, old)?;
                } else if !(now == Entry::Dir && may_be_unmade) {
                    return Err(written(path));
                }
                self.set(path, Entry::Dir);
            }
            Change::SetOwner { old, .. } => {
                if now == Entry::Absent {
                    self.check_parent(path)?;
                    return Err(written(path));
                }
                self.check_may_own(path, old)?;
            }
        }
        Ok(())
    }

    /// Takes back the move of a file into the undo directory.
    fn put_back(&mut self, standing: &Standing, now: &Entry, progress: Progress) -> Result<()> {
        let Change::Save {
            path,
            old,
            bytes,
            crc32c,
        } = &standing.change
        else {
            unreachable!("only a saved file is put back");
        };
        let path = path.path();
        let saved = self.journal.saved(standing.line, path);
        self.check_parent(path)?;
        let Some(metadata) = look::metadata(&saved)? else {
            // The file may not have left its place yet, or it may be back already.
            return match now {
                Entry::File(real) if progress == Progress::Unknown => {
                    if has_content(real, *bytes, *crc32c)? {
                        Ok(())
                    } else {
                        Err(written(path))
                    }
                }
                _ => Err(unusable(&saved, "is gone")),
            };
        };
        if metadata.is_dir() || !has_content(&saved, *bytes, *crc32c)? {
            return Err(unusable(
                &saved,
                "is damaged: its size or its checksum has changed",
            ));
        }
        let is_free = match now {
            Entry::Absent => true,
            // A move between disks was cut off while the file was in both places.
            Entry::File(real) if progress == Progress::Unknown => {
                Fingerprint::of(real)? == Fingerprint::of(&saved)?
            }
            _ => false,
        };
        if !is_free {
            return Err(written(path));
        }
        let is_copied = metadata.dev() != device_of(path)?;
        if is_copied {
            self.grow(path, metadata.len().into())?;
        }
        if is_copied || metadata.uid() != old.owner.user {
            self.check_may_own(path, old)?;
        }
        self.set(path, Entry::File(saved));
        Ok(())
    }

    fn check_parent(&self, path: &Path) -> Result<()> {
        let dir = parent_of(path);
        if self.get(&dir)? != Entry::Dir {
            return Err(moved(&dir));
        }
        Ok(())
    }

    /// The user who made a change may always take it back, and is told if an owner differs then.
    /// Anyone else must be able to give each file to its old owner.
    fn check_may_own(&self, path: &Path, old: &Old) -> Result<()> {
        if may_give_to(old.owner.user) || self.journal.is_of_this_user()? {
            return Ok(());
        }
        let reason = format!(
            "It belonged to user {}, and only that user or root can give it back. Nothing was \
             changed. Run this again as root.",
            old.owner.user
        );
        Err(Error::refused(path, reason))
    }
}

/// Whether the file has this size and this checksum, where they are known.
fn has_content(path: &Path, bytes: Option<u64>, crc32c: Option<u32>) -> Result<bool> {
    let len = calls::read(path, || path.symlink_metadata())?.len();
    if bytes.is_some_and(|bytes| bytes != len) {
        return Ok(false);
    }
    match crc32c {
        Some(crc32c) => Ok(Fingerprint::of(path)?.crc32c == crc32c),
        None => Ok(true),
    }
}

/// The device on which a file would be made at this path.
fn device_of(path: &Path) -> Result<u64> {
    for dir in path.ancestors().skip(1) {
        if let Some(metadata) = look::metadata(dir)? {
            return Ok(metadata.dev());
        }
    }
    Err(moved(path))
}

fn written(path: &Path) -> Error {
    let reason = "It has changed since the repair, as when a broker has run or a newer copy was \
        put here. To take the repair back would lose what was written, so nothing was changed.";
    Error::refused(path, reason)
}

fn moved(dir: &Path) -> Error {
    let reason = "The repair was made in this directory, and it is no longer here. Nothing was \
        changed. Move it back or mount it here, and run this again.";
    Error::refused(dir, reason)
}

fn unusable(saved: &Path, how: &str) -> Error {
    let reason = format!(
        "This saved file {how}. The repair cannot be taken back whole, so nothing was changed."
    );
    Error::refused(saved, reason)
}
