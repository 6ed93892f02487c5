//! What `repair` and `restore` share: their flags, their locks, and taking steps under a journal.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};

use super::args::Format;
use super::session::{Session, Status};
use crate::disk::{Changes, Locks};
use crate::error::{Error, Result};
use crate::plan::salvage::Plan;
use crate::plan::step::{Action, Step, check_room};
use crate::problem::{shell_path, shell_word};
use crate::render::json::for_terminal;
use crate::render::repair::{Fate, StepReport, Summary, unverified_line};

#[derive(Args)]
pub struct Consent {
    /// Carry out the plan; the broker must be stopped
    #[arg(long, requires = "undo_dir")]
    pub apply: bool,
    /// Where the journal and everything that is replaced are kept; it may be on another disk
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, requires = "apply")]
    undo_dir: Option<PathBuf>,
    /// Also take the steps that give up records
    #[arg(long, requires = "apply")]
    pub accept_loss: bool,
}

/// One run of a plan, from the first lock to the summary. Without `--apply` it only prints.
pub struct Applier<'a> {
    consent: &'a Consent,
    log_dirs: Vec<PathBuf>,
    changes: Option<Changes>,
    is_guarding: bool,
    pub summary: Summary,
    _locks: Locks,
}

impl<'a> Applier<'a> {
    /// Locks the log directories around `dirs`, and takes back whatever a run that was cut off left half done.
    pub fn begin(consent: &'a Consent, dirs: &[PathBuf], log_dirs: Vec<PathBuf>) -> Result<Self> {
        let (mut locks, mut changes) = (Locks::default(), None);
        if let Some(undo_dir) = &consent.undo_dir {
            Changes::check_place(undo_dir, dirs.iter().map(PathBuf::as_path))?;
            dirs.iter()
                .chain(&log_dirs)
                .try_for_each(|dir| locks.take_around(dir))?;
            crate::store::survive_file_size_limit();
            changes = Changes::resume(undo_dir, &log_dirs)?;
        }
        let summary = Summary {
            is_plan: !consent.apply,
            ..Summary::default()
        };
        Ok(Self {
            consent,
            log_dirs,
            changes,
            is_guarding: false,
            summary,
            _locks: locks,
        })
    }

    pub fn has_filled(&self, dir: &Path) -> bool {
        self.changes
            .as_ref()
            .is_some_and(|changes| changes.has_filled(dir))
    }

    /// Which of these steps are to be taken now. The marker goes only if no log stays damaged.
    pub fn takes(&self, step: &Step, all: &[Step]) -> bool {
        let is_allowed = |step: &Step| self.consent.accept_loss || !step.gives_up_bytes();
        self.consent.apply
            && is_allowed(step)
            && (!matches!(step.action, Action::RemoveCleanMarker) || all.iter().all(is_allowed))
    }

    /// The journal, with the brokers kept from starting.
    fn guarded(&mut self) -> Result<&mut Changes> {
        let undo_dir = self
            .consent
            .undo_dir
            .as_ref()
            .expect("--apply requires --undo-dir");
        let changes = self
            .changes
            .take()
            .map_or_else(|| Changes::create(undo_dir, &self.log_dirs), Ok)?;
        let changes = self.changes.insert(changes);
        if !std::mem::replace(&mut self.is_guarding, true) {
            changes.guard(&self.log_dirs)?;
        }
        Ok(changes)
    }

    pub fn take(&mut self, steps: &[&Step], session: &mut Session) -> Result<()> {
        let (reading, Some(undo_dir)) = (&session.reading.clone(), &self.consent.undo_dir) else {
            return Ok(());
        };
        check_room(steps.iter().copied(), undo_dir, reading)?;
        for step in steps {
            let taken = step
                .plan()
                .map_or(Ok(()), |plan| self.save_unverified(plan, session));
            taken.and_then(|()| step.apply(self.guarded()?, reading)).map_err(|error| {
                let undo = format!("kdump repair --undo {}", shell_path(undo_dir));
                Error::Worded(format!(
                    "{error}. Nothing is lost. Run the same command again to finish, or take it all back with `{undo}`."
                ))
            })?;
            // A reader that has gone away must not stop the work half done.
            let _ = self.show(step, Fate::Applied, session);
        }
        Ok(())
    }

    fn save_unverified(&mut self, plan: &Plan, session: &Session) -> Result<()> {
        let mut file = None;
        plan.unverified(&session.reading, |scrap, position, record| {
            let name = format!(
                "unverified-{}",
                plan.own()
                    .topic_partition()
                    .map_or("records".into(), ToString::to_string)
            );
            let file = match &mut file {
                Some(file) => file,
                none => none.insert(self.guarded()?.create_beside(&name, "jsonl")?),
            };
            self.summary.unverified_records += 1;
            file.write(
                format!(
                    "{}\n",
                    unverified_line(plan, &plan.file(scrap.origin), position, record)
                )
                .as_bytes(),
            )
        })?;
        file.map_or(Ok(()), |file| file.sync())
    }

    /// Prints the steps that are not taken.
    pub fn list(&mut self, steps: &[Step], session: &mut Session) -> Result<()> {
        let fate = if self.consent.apply {
            Fate::HeldBack
        } else {
            Fate::Planned
        };
        steps
            .iter()
            .try_for_each(|step| self.show(step, fate, session))
    }

    fn show(&mut self, step: &Step, fate: Fate, session: &mut Session) -> Result<()> {
        self.summary.count(step, fate);
        if fate != Fate::Applied || step.plan().is_some_and(Plan::loses_records) {
            session.raise(Status::No);
        }
        let report = StepReport {
            number: self.summary.steps,
            step,
            fate,
        };
        if session.format != Format::Json {
            return super::terminal::show(session, |screen| report.show(screen))
                .and_then(|()| session.flush());
        }
        report
            .json_lines()
            .iter()
            .try_for_each(|line| session.write(&for_terminal(format!("{line}\n").as_bytes())))
    }

    /// Lets the brokers start again, unless they would lose records that nobody has agreed to lose.
    pub fn finish(mut self, would_lose: bool, session: &mut Session) -> Result<()> {
        self.summary.guarded = self.consent.apply
            && would_lose
            && !self.consent.accept_loss
            && !self.log_dirs.is_empty();
        let is_blocked = |dir: &PathBuf| {
            session
                .reading
                .store
                .exists(&dir.join(crate::format::names::REPAIR_GUARD))
        };
        if self.summary.guarded {
            self.guarded()?;
        } else if self.consent.apply && self.log_dirs.iter().any(is_blocked) {
            self.guarded()?.release()?;
        }
        self.summary.command = match (&self.consent.undo_dir, &self.changes) {
            (Some(undo_dir), Some(_)) => {
                Some(format!("kdump repair --undo {}", shell_path(undo_dir)))
            }
            (None, _) if self.summary.steps > 0 => Some(self.applying_command(session)),
            _ => None,
        };
        if self.summary.unfixed > 0 {
            session.raise(Status::No);
        }
        if session.format != Format::Json && self.summary.steps + self.summary.unfixed > 0 {
            session.text("")?;
        }
        super::terminal::report(session, &self.summary)
    }

    /// The command as it was typed, with what applies it. The undo directory goes beside the log directory.
    fn applying_command(&self, session: &Session) -> String {
        let typed = std::env::args_os()
            .skip(1)
            .filter(|word| word != "--json")
            .map(shell_word)
            .collect::<Vec<_>>()
            .join(" ");
        let home = self
            .log_dirs
            .first()
            .and_then(|dir| session.reading.store.real_path(dir).ok())
            .map(|dir| crate::store::parent_of(&dir));
        let undo_dir = home.unwrap_or_default().join(format!(
            "kdump-undo-{}",
            jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S")
        ));
        let loss = if self.summary.needing_accept_loss > 0 {
            " --accept-loss"
        } else {
            ""
        };
        format!(
            "kdump {typed} --apply --undo-dir {}{loss}",
            shell_path(&undo_dir)
        )
    }
}
