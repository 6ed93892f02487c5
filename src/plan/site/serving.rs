//! A host's side of a run that another kdump leads.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Serialize;

use super::far::{Request, UndoStage, Work};
use super::local::{Order, Site};
use super::shipping::clear_parcels;
use crate::disk::{Guard, Undo};
use crate::error::{Error, Result};
use crate::hosts::files::AnyPath;
use crate::hosts::server::{Answer, Asked};
use crate::log::Reading;
use crate::log::discover::Selection;
use crate::plan::room;
use crate::state::Brokers;
use crate::state::setup::Setup;

/// It holds the locks from one request to the next. If the connection drops, the process ends, and
/// leaves what a kill would leave.
#[derive(Default)]
pub struct Server {
    site: Option<Site>,
    undo: Option<Undo>,
}

fn reply(body: impl Serialize) -> Result<Answer> {
    Ok(Answer::new(&body, Vec::new()))
}

fn out_of_turn() -> Error {
    Error::Worded("A request has come out of turn.".into())
}

fn plain(paths: Vec<AnyPath>) -> Vec<PathBuf> {
    paths.into_iter().map(|path| path.0).collect()
}

impl Server {
    /// Answers a request of `Service::Apply`.
    pub fn answer(&mut self, asked: &Asked, reading: &Reading) -> Result<Answer> {
        match asked.body()? {
            Request::CheckGuard(AnyPath(log_dir)) => reply(Guard::check_finished(&log_dir)?),
            Request::Begin {
                undo_dir,
                loose,
                log_dirs,
            } => {
                let site = Site::begin(undo_dir.0, &plain(loose), plain(log_dirs))?;
                reply(self.site.insert(site).changes.is_some())
            }
            Request::CheckRoom(commits) => {
                let site = self.site.as_ref().ok_or_else(out_of_turn)?;
                reply(room::check(commits.into_iter(), &site.undo_dir)?)
            }
            Request::Guard(guarding) => {
                let site = self.site.as_mut().ok_or_else(out_of_turn)?;
                site.guard(guarding)?;
                // A run that was cut off may have left some.
                reply(clear_parcels(&site.undo_dir)?)
            }
            Request::Keep(parcel) => reply(parcel.keep(&asked.raw, &self.guarded()?.undo_dir)?),
            Request::Commit(work) => reply(commit(work, self.guarded()?, reading)?),
            Request::End(ending) => reply(self.guarded()?.end(ending)?),
            Request::PrepareUndo(AnyPath(undo_dir)) => {
                self.undo = Undo::prepare(&undo_dir)?;
                reply(self.undo.as_ref().map(Undo::has_changes))
            }
            Request::Undo(stage) => {
                let undo = self.undo.as_mut().ok_or_else(out_of_turn)?;
                match stage {
                    UndoStage::Guard => reply(undo.guard()?),
                    UndoStage::TakeBack => reply(undo.take_back()?),
                    UndoStage::Finish => {
                        reply(Vec::from_iter(undo.finish()?.into_iter().map(AnyPath)))
                    }
                }
            }
            Request::Leave => {
                *self = Self::default();
                reply(())
            }
        }
    }

    fn guarded(&mut self) -> Result<&mut Site> {
        match &mut self.site {
            Some(site) if site.changes.is_some() => Ok(site),
            _ => Err(out_of_turn()),
        }
    }
}

fn commit(work: Work, site: &mut Site, reading: &Reading) -> Result<()> {
    let mut dirs = Vec::new();
    for log in &work.logs {
        match reading.store.stat(&log.dir) {
            Ok(_) => dirs.push(log.dir.clone()),
            Err(error) if error.is_not_found() => {}
            Err(error) => return Err(error),
        }
    }
    let mut found = HashMap::new();
    if !dirs.is_empty() {
        // One that cannot be read is then missing here, and no longer matches the plan.
        let brokers = Brokers::load(&dirs, &Selection::default(), &Setup::default(), reading);
        for partition in brokers.all.into_iter().flat_map(|broker| broker.partitions) {
            found.insert(partition.dir.clone(), partition);
        }
    }
    let mut changes = Vec::new();
    for log in work.logs {
        let partition = found.remove(&log.dir);
        changes.push(log.receive(partition, &site.undo_dir, reading)?);
    }
    let mut orders = Vec::from_iter(work.files.into_iter().map(Order::File));
    orders.extend(changes.iter().map(Order::Log));
    site.commit(&orders, &work.edits, reading)?;
    clear_parcels(&site.undo_dir)
}
