//! The guard: a directory that keeps a broker from starting while a run is at work in its log
//! directory. Kafka cannot read a partition from its name, and exits.
//!
//! A ZooKeeper broker does not halt at that point. It shuts down in order, and so rewrites two
//! checkpoints as empty; older releases also mark a crash as a clean stop. There the guard has more
//! directories, under the scratch names of those files. Kafka up to 3.6 halts at the one for
//! `meta.properties` before it does anything, and later releases fail to write the checkpoints.

use std::path::{Path, PathBuf};

use super::file::{self, Ownership};
use super::history::History;
use super::journal::{self, Journal};
use super::lines::{self, Found, FoundGuard, Ids, Name};
use super::lock::resolve;
use super::moves::is_scratch_name;
use super::{calls, look};
use crate::error::{Error, Result};
use crate::format::meta::{self, Properties};
use crate::format::names::{self, DirName};
use crate::problem::shell_path;

/// The file in a guard that names the undo directory.
const NOTE: &str = "undo-dir";

/// In a run on several machines, each has a folder in the undo directory whose name starts like
/// this.
pub const PART_PREFIX: &str = "kdump-part-";

/// A guard that stands in a log directory.
#[derive(Clone, Debug)]
pub struct Guard {
    /// The undo directory of the run that left it. `None` if that run was cut off while it raised
    /// or lifted the guard, and left no step half done.
    pub undo_dir: Option<PathBuf>,
    /// Whether that run, or its undo, was cut off or is still at work. Files of the log directory
    /// may then be in the undo directory, so no plan can be made from what is left.
    pub is_unfinished: bool,
    /// Where the log directory was at that time, if it has moved since.
    moved_from: Option<PathBuf>,
}

impl Guard {
    /// The guard of this log directory, if it has one. It takes no lock and changes nothing. It
    /// fails if the guard's journal cannot be read, since that run may be unfinished.
    pub fn on(log_dir: &Path) -> Result<Option<Self>> {
        if !is_up(log_dir)? {
            return Ok(None);
        }
        let Some(undo_dir) = read_note(log_dir)? else {
            let note = log_dir.join(names::REPAIR_GUARD).join(NOTE);
            if look::is_taken(&note)? || has_scratch_files(log_dir)? {
                return Err(unknown_run(log_dir, "it does not name its undo directory")?);
            }
            return Ok(Some(Self {
                undo_dir: None,
                is_unfinished: false,
                moved_from: None,
            }));
        };
        let history = match journal::read(&undo_dir) {
            Ok(Some(history)) if history.lines > 0 => history,
            Ok(_) => {
                let cause = format!("its journal is not in {}", undo_dir.display());
                return Err(unknown_run(log_dir, &cause)?);
            }
            Err(error) => {
                let cause = format!("its journal cannot be read ({error})");
                return Err(unknown_run(log_dir, &cause)?);
            }
        };
        let mut moved_from = None;
        if !history.log_dirs.contains(&resolve(log_dir)?) {
            moved_from = history.log_dirs.first().cloned();
        }
        Ok(Some(Self {
            undo_dir: Some(undo_dir),
            is_unfinished: history.is_unfinished(),
            moved_from,
        }))
    }

    /// Fails if a run is unfinished in this log directory, or may be.
    pub fn check_finished(log_dir: &Path) -> Result<()> {
        match Self::on(log_dir)? {
            Some(guard) if guard.is_unfinished => Err(guard.refusal()),
            _ => Ok(()),
        }
    }

    /// Why nothing can be planned while its run is unfinished, and what to type.
    pub fn refusal(&self) -> Error {
        let undo_dir = self.undo_dir.as_ref().expect("an unfinished run has one");
        let name = undo_dir.file_name().unwrap_or_default().to_string_lossy();
        let is_part = name.starts_with(PART_PREFIX);
        let dir = match undo_dir.parent() {
            Some(whole) if is_part => shell_path(whole),
            _ => shell_path(undo_dir),
        };
        let mut reason = format!(
            "A run with this undo directory was cut off, or is still at work. Finish it: run the \
             same command again, with `--apply --undo-dir {dir}`. Or take it back with \
             `kdump repair --undo {dir}`."
        );
        if is_part {
            reason += " That run covered several hosts, so type this where it was started.";
        }
        if let Some(former) = &self.moved_from {
            let former = former.display();
            reason += &format!(" That run was in {former}, so move the log directory back first.");
        }
        Error::refused(undo_dir, reason)
    }
}

/// Whether a step was cut off here before it had put its new files in place. The first release did
/// not sync the guard's note, so after a power cut this can be the only sign.
fn has_scratch_files(log_dir: &Path) -> Result<bool> {
    for entry in look::entries(log_dir)? {
        if is_scratch_name(&entry) {
            return Ok(true);
        }
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        if DirName::parse(&name).is_some() && look::is_dir(&entry)? {
            let files = look::entries(&entry)?;
            if files.iter().any(|file| is_scratch_name(file)) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn unknown_run(log_dir: &Path, cause: &str) -> Result<Error> {
    let guard = log_dir.join(names::REPAIR_GUARD);
    let mut dirs = shell_path(&guard);
    for name in names::REPAIR_GUARD_BLOCKS {
        if look::is_dir(&log_dir.join(name))? {
            dirs = format!("{dirs} {}", shell_path(&log_dir.join(name)));
        }
    }
    let reason = format!(
        "An earlier run left this guard, and {cause}. That run may have been cut off with some of \
         the broker's files in its undo directory. Find that directory, and give it with `--apply \
         --undo-dir`. If it is gone for good, remove the guard with `rm -r {dirs}`."
    );
    Ok(Error::refused(&guard, reason))
}

/// Whether the log directory has a guard, whoever raised it.
pub(super) fn is_up(log_dir: &Path) -> Result<bool> {
    look::is_taken(&log_dir.join(names::REPAIR_GUARD))
}

fn read_note(log_dir: &Path) -> Result<Option<PathBuf>> {
    let note = look::small_file(&log_dir.join(names::REPAIR_GUARD).join(NOTE))?;
    match note {
        Some(bytes) if bytes.starts_with(b"/") => Ok(Some(lines::path_of(bytes))),
        _ => Ok(None),
    }
}

/// Whose guard stands here. It fails if that is another journal's, whose run may be unfinished.
pub(super) fn whose(log_dir: &Path, own: Option<&Journal>) -> Result<FoundGuard> {
    if !is_up(log_dir)? {
        return Ok(FoundGuard::None);
    }
    if let Some(own) = own
        && is_of(log_dir, &own.dir, &own.history)?
    {
        return Ok(FoundGuard::Own);
    }
    match Guard::on(log_dir)? {
        None => Ok(FoundGuard::None),
        Some(guard) if guard.is_unfinished => Err(guard.refusal()),
        Some(guard) => match guard.undo_dir {
            Some(undo_dir) => Ok(FoundGuard::Other(Name::of(&undo_dir))),
            None => Ok(FoundGuard::Nameless),
        },
    }
}

/// Whether the guard in `log_dir` is that of the journal in `undo_dir`.
pub(super) fn is_of(log_dir: &Path, undo_dir: &Path, history: &History) -> Result<bool> {
    if !history.log_dirs.contains(log_dir) {
        return Ok(false);
    }
    let Some(named) = read_note(log_dir)? else {
        // The run was cut off while it raised or lifted the guard.
        return Ok(true);
    };
    if named == undo_dir {
        return Ok(true);
    }
    // The undo directory may have been moved, to a disk with more room for example.
    let expects_guard = history.is_unfinished() || history.held.contains(log_dir);
    Ok(expects_guard && !look::is_taken(&named.join(journal::NAME))?)
}

/// The ids and the guard of a log directory, for the line with which a run or an undo begins.
pub(super) fn find(log_dir: &Path, journal: &Journal) -> Result<Found> {
    Ok(Found {
        log_dir: Name::of(log_dir),
        ids: ids(log_dir)?,
        guard: whose(log_dir, Some(journal))?,
    })
}

/// The ids of the cluster, the node and the log directory, as far as they can be read.
pub(super) fn ids(log_dir: &Path) -> Result<Ids> {
    const KEYS: [&str; 4] = ["cluster.id", "node.id", "broker.id", "directory.id"];
    let mut properties = meta_properties(log_dir)?;
    properties.retain(|key, _| KEYS.contains(&key.as_str()));
    Ok(properties)
}

/// A file that is missing or malformed has no properties.
fn meta_properties(log_dir: &Path) -> Result<Properties> {
    let bytes = look::small_file(&log_dir.join(names::META_PROPERTIES))?;
    Ok(meta::parse_properties(&bytes.unwrap_or_default()).unwrap_or_default())
}

fn may_use_zookeeper(log_dir: &Path) -> Result<bool> {
    let properties = meta_properties(log_dir)?;
    let is_kraft = properties.get("version").is_some_and(|it| it == "1");
    Ok(!is_kraft && !look::is_taken(&log_dir.join(names::METADATA_LOG_DIR))?)
}

/// Raises the guard, or makes the one that stands name `undo_dir`. It lasts once this returns.
pub(super) fn raise(log_dir: &Path, undo_dir: &Path) -> Result<()> {
    let guard = log_dir.join(names::REPAIR_GUARD);
    make_dir_like_parent(&guard, log_dir)?;
    if may_use_zookeeper(log_dir)? {
        raise_blocks(log_dir, &guard)?;
    }
    calls::sync_dir(log_dir)?;
    if read_note(log_dir)?.is_some_and(|named| named == undo_dir) {
        // A run that was killed may not have synced it.
        return calls::sync_dir(&guard);
    }
    let note = undo_dir.as_os_str().as_encoded_bytes();
    file::replace(&guard.join(NOTE), note, Ownership::within(log_dir)?)?;
    Ok(())
}

/// Makes a guard that names an undo directory name this one.
pub(super) fn rename_in_note(log_dir: &Path, undo_dir: &Path) -> Result<()> {
    if read_note(log_dir)?.is_some() {
        raise(log_dir, undo_dir)?;
    }
    Ok(())
}

/// The broker's user can then lift a guard that root raised.
fn make_dir_like_parent(dir: &Path, parent: &Path) -> Result<()> {
    if !look::is_taken(dir)? {
        calls::make_dir(dir)?;
        Ownership::of(parent)?.apply_to_dir(dir)?;
    }
    Ok(())
}

fn raise_blocks(log_dir: &Path, guard: &Path) -> Result<()> {
    for name in names::REPAIR_GUARD_BLOCKS {
        let block = log_dir.join(name);
        // A crash can leave a file of this name. It waits in the guard.
        if look::is_taken(&block)? && !look::is_dir(&block)? {
            calls::rename(&block, &guard.join(name))?;
        }
        make_dir_like_parent(&block, log_dir)?;
        // Kafka would delete an empty directory.
        make_dir_like_parent(&block.join(names::REPAIR_GUARD), log_dir)?;
        calls::sync_dir(&block)?;
    }
    Ok(())
}

/// Takes the guard down, if there is one.
pub(super) fn lower(log_dir: &Path) -> Result<()> {
    if !is_up(log_dir)? {
        return Ok(());
    }
    let guard = log_dir.join(names::REPAIR_GUARD);
    for name in names::REPAIR_GUARD_BLOCKS {
        let block = log_dir.join(name);
        if look::is_dir(&block)? {
            calls::remove_dir(&block.join(names::REPAIR_GUARD))?;
            calls::remove_dir(&block)?;
        }
        if look::is_taken(&guard.join(name))? {
            calls::rename(&guard.join(name), &block)?;
        }
    }
    calls::remove(&file::temporary_name(&guard.join(NOTE)))?;
    calls::remove(&guard.join(NOTE))?;
    calls::remove_dir(&guard)?;
    calls::sync_dir(log_dir)
}
