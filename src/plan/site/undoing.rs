//! Taking a run back on every machine.

use std::path::{Path, PathBuf};

use super::far::{Request, UndoStage, ask};
use super::roster::{Roster, own_folder};
use super::sites::Hosts;
use crate::disk::Undo;
use crate::error::{Error, Result};
use crate::hosts::files::AnyPath;

/// Takes back all that was done with this undo directory, and gives the files that it puts back or
/// removes. Every machine is checked, and then guarded, before any is changed.
pub fn undo(undo_dir: &Path) -> Result<Vec<PathBuf>> {
    let mut hosts = Hosts::default();
    let mut has_changes = false;
    let mut local;
    match Roster::read(undo_dir)? {
        None => {
            local = Undo::prepare(undo_dir)?;
            if local.is_none() {
                let reason =
                    "There is no journal.jsonl here. Give the directory that --undo-dir named.";
                return Err(Error::refused(undo_dir, reason));
            }
        }
        Some(roster) => {
            local = Undo::prepare(&own_folder(undo_dir))?;
            if local.is_none() && roster.parts.iter().any(|part| part.has_journal) {
                let reason = "This machine's journal is gone, so nothing was changed.";
                return Err(Error::refused(&own_folder(undo_dir), reason));
            }
            for part in &roster.parts {
                let place = part.place()?;
                match ask(&place.host, &Request::PrepareUndo(AnyPath(place.path)))? {
                    Some::<bool>(stands) => {
                        has_changes |= stands;
                        hosts.0.push(place.host);
                    }
                    None if part.has_journal => return Err(part.lost_journal()),
                    // The run was cut off before it came to this host.
                    None => {}
                }
            }
        }
    }

    if has_changes || local.as_ref().is_some_and(Undo::has_changes) {
        if let Some(local) = &mut local {
            local.guard()?;
        }
        for host in &hosts.0 {
            ask::<()>(host, &Request::Undo(UndoStage::Guard))?;
        }
        if let Some(local) = &mut local {
            local.take_back()?;
        }
        for host in &hosts.0 {
            ask::<()>(host, &Request::Undo(UndoStage::TakeBack))?;
        }
    }

    // One machine's complaint about an owner must not leave the others guarded.
    let mut outcomes = Vec::from_iter(local.as_ref().map(Undo::finish));
    for host in &hosts.0 {
        let files = ask::<Vec<AnyPath>>(host, &Request::Undo(UndoStage::Finish));
        outcomes.push(files.map(|all| all.iter().map(|it| host.url_of(&it.0)).collect()));
    }
    let mut files = Vec::new();
    for outcome in outcomes {
        files.extend(outcome?);
    }
    Ok(files)
}
