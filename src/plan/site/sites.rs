//! All machines of a run, as one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::far::{Request, Work, ask, locate};
use super::local::{Ending, Guarding, Order, Site};
use super::roster::{Part, Roster, own_folder};
use super::shipping::ShippedLog;
use crate::disk::{self, Changes, Guard, WriteFile};
use crate::error::{Error, Result};
use crate::hosts::files::AnyPath;
use crate::hosts::{self, Host, Service};
use crate::log::Reading;
use crate::plan::checkpoints::Edit;
use crate::plan::room::{self, Need};

/// This machine, and the hosts that have a directory of the run.
pub struct Sites {
    /// It has a journal even if it has no node.
    local: Site,
    hosts: Hosts,
    undo_dir: PathBuf,
    /// `None` if there is no other host.
    roster: Option<Roster>,
    has_far_journal: bool,
}

/// Hosts that hold locks. They give them up when this is dropped, and not only some time after the
/// connection has closed, so that the next command does not meet them.
#[derive(Default)]
pub(super) struct Hosts(pub Vec<Host>);

impl Drop for Hosts {
    fn drop(&mut self) {
        for host in &self.0 {
            let _ = ask::<()>(host, &Request::Leave);
        }
    }
}

/// The directories of a run that lie on one machine.
#[derive(Default)]
struct Dirs {
    loose: Vec<PathBuf>,
    log_dirs: Vec<PathBuf>,
}

impl Sites {
    /// Fails if an earlier run is unfinished in this log directory, on whichever machine.
    pub fn check_finished(log_dir: &Path) -> Result<()> {
        match locate(log_dir)? {
            (Some(host), path) => ask(&host, &Request::CheckGuard(AnyPath(path))),
            (None, path) => Guard::check_finished(&path),
        }
    }

    /// Takes the locks on every machine, and takes back a step that was cut off there.
    pub fn begin(undo_dir: &Path, loose: &[PathBuf], log_dirs: &[PathBuf]) -> Result<Self> {
        let mut dirs = BTreeMap::<Option<Host>, Dirs>::new();
        for dir in loose {
            let (host, path) = locate(dir)?;
            dirs.entry(host).or_default().loose.push(path);
        }
        for dir in log_dirs {
            let (host, path) = locate(dir)?;
            dirs.entry(host).or_default().log_dirs.push(path);
        }
        let own = dirs.remove(&None).unwrap_or_default();
        let mut own_undo_dir = undo_dir.to_path_buf();
        let mut roster = None;
        if !dirs.is_empty() {
            let hosts = Vec::from_iter(dirs.keys().flatten().cloned());
            roster = Some(roster_for(undo_dir, &hosts)?);
            own_undo_dir = own_folder(undo_dir);
        }
        let mut sites = Self {
            local: Site::begin(own_undo_dir, &own.loose, own.log_dirs)?,
            hosts: Hosts::default(),
            undo_dir: disk::resolve(undo_dir)?,
            roster: None,
            has_far_journal: false,
        };
        for part in roster.iter().flat_map(|roster| &roster.parts) {
            let place = part.place()?;
            let host = Some(place.host.clone());
            let dirs = dirs.remove(&host).unwrap_or_default();
            let request = Request::Begin {
                undo_dir: AnyPath(place.path),
                loose: dirs.loose.into_iter().map(AnyPath).collect(),
                log_dirs: dirs.log_dirs.into_iter().map(AnyPath).collect(),
            };
            let has_journal: bool = ask(&place.host, &request)?;
            sites.hosts.0.push(place.host);
            if part.has_journal && !has_journal {
                return Err(part.lost_journal());
            }
            sites.has_far_journal |= has_journal;
        }
        sites.roster = roster;
        Ok(sites)
    }

    /// This machine's journal, if it has one.
    pub fn own_journal(&self) -> Option<&Changes> {
        self.local.changes.as_ref()
    }

    /// Starts a file beside this machine's journal. The guards must be up.
    pub fn create_beside(&mut self, stem: &str, extension: &str) -> Result<WriteFile> {
        self.local.journal().create_beside(stem, extension)
    }

    /// Whether any machine has a journal.
    pub fn has_journal(&self) -> bool {
        self.has_far_journal || self.local.changes.is_some()
    }

    /// Fails if a disk has no room. Each item is what one commit needs.
    pub fn check_room(&self, commits: impl Iterator<Item = Vec<Need>>) -> Result<()> {
        let mut all = BTreeMap::<Option<Host>, Vec<Vec<Need>>>::new();
        for needs in commits {
            let mut parts = BTreeMap::<Option<Host>, Vec<Need>>::new();
            for need in needs {
                let (host, path) = locate(&need.path)?;
                parts.entry(host).or_default().push(Need { path, ..need });
            }
            for (host, needs) in parts {
                all.entry(host).or_default().push(needs);
            }
        }
        for (host, commits) in all {
            match host {
                Some(host) => ask(&host, &Request::CheckRoom(commits))?,
                None => room::check(commits.into_iter(), &self.local.undo_dir)?,
            }
        }
        Ok(())
    }

    /// Once this returns, every machine has a journal, and no broker can start on any of them.
    pub fn guard(&mut self, guarding: Guarding) -> Result<()> {
        // An undo must find each host that may have a guard.
        if let Some(roster) = &self.roster {
            roster.write(&self.undo_dir)?;
        }
        self.local.guard(guarding)?;
        for host in &self.hosts.0 {
            ask::<()>(host, &Request::Guard(guarding))?;
        }
        if let Some(roster) = &mut self.roster {
            for part in &mut roster.parts {
                part.has_journal = true;
            }
            roster.write(&self.undo_dir)?;
        }
        Ok(())
    }

    /// Carries out orders, each on its machine.
    ///
    /// All batches are read from the other copies before any machine changes its own. If the run is
    /// cut off between two machines, the first holds all that it had, and the next run plans from
    /// that.
    pub fn commit(
        &mut self,
        orders: Vec<Order>,
        edits: Vec<Edit>,
        reading: &Reading,
    ) -> Result<()> {
        let mut own_orders = Vec::new();
        let mut own_edits = Vec::new();
        let mut far = BTreeMap::<Host, Work>::new();
        let mut next_source = 0;
        for order in orders {
            let (Some(host), path) = locate(order.path())? else {
                own_orders.push(order);
                continue;
            };
            let work = far.entry(host.clone()).or_default();
            match order {
                Order::File(change) => work.files.push(change.with_path(path)),
                Order::Log(change) => {
                    let mut post = |parcel, bytes| {
                        hosts::call::<()>(&host, Service::Apply, &Request::Keep(parcel), bytes)?;
                        Ok(())
                    };
                    let log = ShippedLog::send(change, path, &mut next_source, &mut post, reading)?;
                    work.logs.push(log);
                }
                Order::Erase(_) => unreachable!("erase reads no other host"),
            }
        }
        for edit in edits {
            match locate(&edit.log_dir)? {
                (Some(host), log_dir) => {
                    far.entry(host)
                        .or_default()
                        .edits
                        .push(Edit { log_dir, ..edit });
                }
                (None, _) => own_edits.push(edit),
            }
        }
        // What could not be read from a host may have been taken for absent.
        if let Some(failure) = hosts::first_failure() {
            return Err(failure);
        }
        if !own_orders.is_empty() {
            self.local.commit(&own_orders, &own_edits, reading)?;
        }
        for (host, work) in far {
            ask::<()>(&host, &Request::Commit(work))?;
        }
        Ok(())
    }

    /// Ends the run on every machine, and says whether a guard stays up.
    pub fn end(&mut self, ending: Ending) -> Result<bool> {
        let mut is_guarded = self.local.end(ending)?;
        for host in &self.hosts.0 {
            is_guarded |= ask::<bool>(host, &Request::End(ending))?;
        }
        Ok(is_guarded)
    }
}

/// The list of these hosts. It fails if the undo directory is that of other ones.
fn roster_for(undo_dir: &Path, hosts: &[Host]) -> Result<Roster> {
    let mut roster = match Roster::read(undo_dir)? {
        Some(roster) => roster,
        None => Roster::new(undo_dir)?,
    };
    let mut new = hosts.to_vec();
    for part in &roster.parts {
        let host = part.place()?.host;
        if !hosts.contains(&host) {
            let reason = format!(
                "Its run covers {host} too. Give the same paths again, or choose a new directory."
            );
            return Err(Error::refused(undo_dir, reason));
        }
        new.retain(|it| *it != host);
    }
    for host in new {
        roster
            .parts
            .push(Part::new(&host, &disk::resolve(undo_dir)?));
    }
    Ok(roster)
}
