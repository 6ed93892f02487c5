//! One run of a plan, from the first lock to the last guard.
//!
//! The brokers are kept from starting before the first step, and let go after the last. So after a
//! kill at any moment, none of them can start on half of a plan.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::rewrite::{LogChange, OtherReplicas};
use super::salvage::new_log::NewLog;
use super::salvage::unverified;
use super::site::{Ending, Guarding, Sites};
use super::step::{Action, Step};
use super::{Plan, checkpoints, free};
use crate::error::{Error, Result};
use crate::format::record::Record;
use crate::log::Reading;
use crate::problem::shell_path;
use crate::types::{NodeId, Position, TopicPartition};

/// A commit writes the checkpoints whole. So that many steps do not take quadratic time, those that
/// move checkpoints share this many commits.
const MOST_CHECKPOINT_COMMITS: usize = 32;

/// What the operator has agreed to.
#[derive(Clone, Debug)]
pub enum Consent {
    /// Nothing is changed.
    PlanOnly,
    Apply {
        undo_dir: PathBuf,
        /// Whether the steps that give up records may be taken too.
        accepts_loss: bool,
    },
}

/// Where the files go that are taken away to make room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposal {
    UndoDir,
    /// They are deleted, with no journal.
    ForGood,
}

/// What has become of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Planned,
    Applied,
    /// It was left out for want of `--accept-loss`.
    HeldBack,
}

/// Whoever tells the operator what happens.
pub trait Watcher {
    /// Steps are numbered from 1.
    fn step(&mut self, number: usize, step: &Step, fate: Fate) -> Result<()>;

    /// The line under which a record from corrupt bytes is saved beside the journal.
    fn unverified_line(
        &self,
        name: Option<&TopicPartition>,
        file: &Path,
        position: Position,
        record: &Record,
    ) -> String;
}

/// What is known, at the end of a run, of the brokers' next start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    /// Only a part of them was judged, and that part loses nothing.
    PartIsSafe,
    /// All of each was judged, and nothing is lost that the operator has not agreed to.
    AllIsSafe,
    /// The start would lose records, or is worse than before.
    Unsafe,
}

/// The sums of a run.
#[derive(Debug, Default)]
pub struct Tally {
    pub steps: usize,
    pub applied: usize,
    /// The steps that were not taken, and need `--accept-loss`.
    pub needing_accept_loss: usize,
    pub lost_offsets: u64,
    pub unverified_records: u64,
    /// The replicas that are cut, so that their broker fetches the rest again.
    pub cut_replicas: usize,
    /// What those held behind their cuts.
    pub fetched_bytes: u64,
    /// The nodes that those are fetched from.
    pub fetched_from: BTreeSet<NodeId>,
    /// The most that the steps which were not taken would write on the brokers' disks.
    pub planned_bytes: u64,
}

/// Without consent it takes no lock, and only counts the steps.
pub struct Execution {
    consent: Consent,
    log_dirs: Vec<PathBuf>,
    /// The locks and the journals. `None` without consent.
    sites: Option<Sites>,
    is_guarding: bool,
    /// Whether the disks may have no room for the guards yet.
    is_making_room: bool,
    /// Whether the run is on whole brokers, so that no narrower one may lift its guards.
    holds_guards: bool,
    pub tally: Tally,
}

impl Execution {
    /// Locks the log directories, and the partitions that lie outside any. Then it takes back the
    /// step at which an earlier run with this undo directory was cut off.
    pub fn begin(consent: Consent, loose: &[PathBuf], log_dirs: Vec<PathBuf>) -> Result<Self> {
        let mut sites = None;
        if let Consent::Apply { undo_dir, .. } = &consent {
            sites = Some(Sites::begin(undo_dir, loose, &log_dirs)?);
        }
        Ok(Self {
            consent,
            log_dirs,
            sites,
            is_guarding: false,
            is_making_room: false,
            holds_guards: false,
            tally: Tally::default(),
        })
    }

    /// Fails if an earlier run was cut off. Some of the files may then be in its undo directory,
    /// and a plan would take them for lost.
    pub fn check_earlier_runs(&self, reading: &Reading) -> Result<()> {
        if self.applies() {
            return Ok(());
        }
        for log_dir in &self.log_dirs {
            let is_on_a_disk = crate::hosts::is_far(log_dir)
                || (reading.store.place_of(log_dir).is_none() && !crate::store::is_url(log_dir));
            if is_on_a_disk {
                Sites::check_finished(log_dir)?;
            }
        }
        Ok(())
    }

    /// Says that this run judges its brokers whole.
    pub fn covers_whole_brokers(&mut self) {
        self.holds_guards = true;
    }

    /// The log directories that the run covers.
    pub fn log_dirs(&self) -> &[PathBuf] {
        &self.log_dirs
    }

    /// Whether it may change anything.
    pub fn applies(&self) -> bool {
        matches!(self.consent, Consent::Apply { .. })
    }

    /// Whether the operator gave `--accept-loss` together with `--apply`.
    pub fn accepts_loss(&self) -> bool {
        matches!(
            self.consent,
            Consent::Apply {
                accepts_loss: true,
                ..
            }
        )
    }

    /// The undo directory, once there is a journal in it.
    pub fn journal_dir(&self) -> Option<&Path> {
        match (&self.consent, &self.sites) {
            (Consent::Apply { undo_dir, .. }, Some(sites)) if sites.has_journal() => Some(undo_dir),
            _ => None,
        }
    }

    /// Whether an earlier run with this undo directory has put files in this directory.
    pub fn has_filled(&self, dir: &Path) -> bool {
        let journal = self.sites.as_ref().and_then(Sites::own_journal);
        journal.is_some_and(|it| it.has_filled(dir))
    }

    /// Whether the operator has agreed to this step.
    pub fn allows(&self, step: &Step) -> bool {
        self.applies() && (self.accepts_loss() || !step.needs_consent())
    }

    /// The steps of a plan that may be taken, and the others.
    pub fn divide<'p>(&self, plan: &'p Plan) -> (Vec<&'p Step>, Vec<&'p Step>) {
        plan.check();
        // Without the marker the broker recovers every log, which is safe only if none stays
        // damaged.
        let allows_all = plan.steps.iter().all(|step| self.allows(step));
        plan.steps.iter().partition(|step| match step.action {
            Action::RemoveCleanMarker(_) => allows_all,
            _ => self.allows(step),
        })
    }

    /// Takes the steps that are allowed, and shows the others.
    pub fn carry_out(
        &mut self,
        plan: &Plan,
        watcher: &mut dyn Watcher,
        reading: &Reading,
    ) -> Result<()> {
        let (due, others) = self.divide(plan);
        self.take(&due, watcher, reading)?;
        self.list(&others, watcher, reading)
    }

    /// The same for a plan that makes room on a disk with no free byte. It is a run of its own,
    /// before any other step.
    pub fn make_room(
        &mut self,
        plan: &Plan,
        disposal: Disposal,
        watcher: &mut dyn Watcher,
        reading: &Reading,
    ) -> Result<()> {
        assert!(!self.is_guarding, "room is made first");
        let (due, others) = self.divide(plan);
        if disposal == Disposal::ForGood {
            for step in due {
                let Action::Files(work) = &step.action else {
                    unreachable!("a step that makes room only changes whole files");
                };
                free::delete_for_good(work)?;
                self.count(step, Fate::Applied, reading);
                let _ = watcher.step(self.tally.steps, step, Fate::Applied);
            }
        } else if !due.is_empty() {
            self.is_making_room = true;
            self.take(&due, watcher, reading)?;
            self.guarded()?.end(Ending::LiftOwn)?;
            self.is_making_room = false;
            self.is_guarding = false;
        }
        self.list(&others, watcher, reading)
    }

    /// Takes these steps, in their order.
    pub fn take(
        &mut self,
        steps: &[&Step],
        watcher: &mut dyn Watcher,
        reading: &Reading,
    ) -> Result<()> {
        if steps.is_empty() {
            return Ok(());
        }
        assert!(
            steps.iter().all(|step| self.allows(step)),
            "a step lacks consent"
        );
        let Consent::Apply { undo_dir, .. } = self.consent.clone() else {
            unreachable!("no step is allowed without --apply");
        };
        let commits = commits(steps);
        let needs =
            |commit: &&[&Step]| commit.iter().flat_map(|step| step.needs(reading)).collect();
        self.sites().check_room(commits.iter().map(needs))?;
        for commit in commits {
            if let Err(error) = self.commit(commit, watcher, reading) {
                return Err(Error::Worded(format!(
                    "{error} Nothing is lost. Run the same command again to finish, or take it \
                     all back with `kdump repair --undo {}`.",
                    shell_path(&undo_dir)
                )));
            }
            for step in commit {
                self.count(step, Fate::Applied, reading);
                // A reader that has gone away must not stop the work half done.
                let _ = watcher.step(self.tally.steps, step, Fate::Applied);
            }
        }
        Ok(())
    }

    /// Shows steps that are not taken.
    pub fn list(
        &mut self,
        steps: &[&Step],
        watcher: &mut dyn Watcher,
        reading: &Reading,
    ) -> Result<()> {
        let fate = if self.applies() {
            Fate::HeldBack
        } else {
            Fate::Planned
        };
        for step in steps {
            self.count(step, fate, reading);
            watcher.step(self.tally.steps, step, fate)?;
        }
        Ok(())
    }

    /// Lets the brokers start again, as far as the outlook allows. Says whether a guard stays up.
    pub fn finish(&mut self, outlook: Outlook, reading: &Reading) -> Result<bool> {
        if !self.applies() {
            return Ok(false);
        }
        let has_guard = self.log_dirs.iter().any(|dir| is_guarded(dir, reading));
        // A host that has gone away must not pass for one without a guard.
        if let Some(failure) = crate::hosts::first_failure() {
            return Err(failure);
        }
        let must_guard = outlook == Outlook::Unsafe && !self.log_dirs.is_empty();
        // A journal that was taken up again needs its end, even if no step was left.
        let needs_an_end = self.sites().has_journal() && (self.is_guarding || has_guard);
        let may_lift = outlook == Outlook::AllIsSafe && has_guard;
        if !(must_guard || needs_an_end || may_lift) {
            return Ok(has_guard);
        }
        self.guarded()?.end(match outlook {
            Outlook::AllIsSafe => Ending::LiftAll,
            Outlook::PartIsSafe => Ending::LiftOwn,
            Outlook::Unsafe => Ending::Hold,
        })
    }

    fn sites(&mut self) -> &mut Sites {
        self.sites
            .as_mut()
            .expect("nothing is changed without --apply")
    }

    /// The machines, with their brokers kept from starting.
    fn guarded(&mut self) -> Result<&mut Sites> {
        if !self.is_guarding {
            let guarding = if self.is_making_room {
                Guarding::OnceThereIsRoom
            } else if self.holds_guards {
                Guarding::Held
            } else {
                Guarding::ForTheRun
            };
            self.sites().guard(guarding)?;
            self.is_guarding = true;
        }
        Ok(self.sites())
    }

    /// Takes the steps together.
    fn commit(&mut self, steps: &[&Step], watcher: &dyn Watcher, reading: &Reading) -> Result<()> {
        let mut orders = Vec::new();
        let mut edits = Vec::new();
        for step in steps {
            for change in step.log_changes() {
                self.save_unverified(&change.log, watcher, reading)?;
            }
            orders.extend(step.orders(reading)?);
            edits.extend(checkpoint_edits(step));
        }
        self.guarded()?.commit(orders, edits, reading)
    }

    fn save_unverified(
        &mut self,
        log: &NewLog,
        watcher: &dyn Watcher,
        reading: &Reading,
    ) -> Result<()> {
        // The records are on another replica then.
        if log.cut.is_some() || (log.is_compared && !log.loses_records()) {
            return Ok(());
        }
        let name = log.own().topic_partition();
        let stem = match name {
            Some(name) => format!("unverified-{name}"),
            None => "unverified-records".into(),
        };
        let mut saved = None;
        unverified::each_record(log, reading, |file, position, record| {
            let saved = match &mut saved {
                Some(saved) => saved,
                none => none.insert(self.guarded()?.create_beside(&stem, "jsonl")?),
            };
            self.tally.unverified_records += 1;
            let line = watcher.unverified_line(name, file, position, record);
            saved.write(format!("{line}\n").as_bytes())
        })?;
        match saved {
            Some(saved) => saved.sync(),
            None => Ok(()),
        }
    }

    fn count(&mut self, step: &Step, fate: Fate, reading: &Reading) {
        let tally = &mut self.tally;
        tally.steps += 1;
        tally.lost_offsets = tally.lost_offsets.saturating_add(step.lost_offsets());
        if fate == Fate::Applied {
            tally.applied += 1;
        } else {
            tally.needing_accept_loss += usize::from(step.needs_consent());
            let needs = step.needs(reading);
            tally.planned_bytes += needs.iter().map(|need| need.written_bytes).sum::<u64>();
        }
        if let Action::Rewrite(rewrite) = &step.action
            && let OtherReplicas::InSync(nodes) = &rewrite.others
        {
            for cut in rewrite.changes.iter().filter_map(|change| change.log.cut) {
                tally.cut_replicas += 1;
                tally.fetched_bytes += cut.bytes;
                tally.fetched_from.extend(nodes);
            }
        }
    }
}

fn is_guarded(log_dir: &Path, reading: &Reading) -> bool {
    reading
        .store
        .exists(&log_dir.join(crate::format::names::REPAIR_GUARD))
}

fn checkpoint_edits(step: &Step) -> impl Iterator<Item = checkpoints::Edit> {
    step.log_changes()
        .iter()
        .filter_map(LogChange::checkpoint_edit)
}

/// Divides the steps into those that are committed together.
fn commits<'a, 's>(steps: &'a [&'s Step]) -> Vec<&'a [&'s Step]> {
    let moves_checkpoints = |step: &Step| checkpoint_edits(step).next().is_some();
    let moving = steps.iter().filter(|step| moves_checkpoints(step)).count();
    let most_steps = moving.div_ceil(MOST_CHECKPOINT_COMMITS).max(1);
    let write_logs =
        |a: &&Step, b: &&Step| !a.log_changes().is_empty() && !b.log_changes().is_empty();
    let mut commits = Vec::new();
    for alike in steps.chunk_by(write_logs) {
        commits.extend(alike.chunks(most_steps));
    }
    commits
}
