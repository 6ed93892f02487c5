//! What the commands that change a broker share: their flags, and printing a plan as it is taken.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};

use super::args::Format;
use super::session::{Session, Status};
use super::terminal;
use crate::disk::Room;
use crate::error::Result;
use crate::format::record::Record;
use crate::plan::Plan;
use crate::plan::execution::{self, Execution, Fate, Outlook, Watcher};
use crate::plan::step::Step;
use crate::problem::{Problem, shell_path, shell_word};
use crate::render::json::for_terminal;
use crate::render::repair::{Next, StepReport, Summary, unverified_line};
use crate::render::verdict::digest;
use crate::store::parent_of;
use crate::types::{Position, TopicPartition};

/// The flags by which the operator agrees to a plan.
#[derive(Args)]
pub struct Consent {
    /// Carry out the plan; the broker must be stopped
    #[arg(long, requires = "undo_dir")]
    pub apply: bool,
    /// Where the journal and everything that is replaced are kept; it may be on another disk
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, requires = "apply")]
    pub undo_dir: Option<PathBuf>,
    /// Also take the steps that give up records
    #[arg(long, requires = "apply")]
    pub accept_loss: bool,
}

impl Consent {
    /// What these flags agree to.
    pub fn given(&self) -> execution::Consent {
        match &self.undo_dir {
            None => execution::Consent::PlanOnly,
            Some(undo_dir) => execution::Consent::Apply {
                undo_dir: undo_dir.clone(),
                accepts_loss: self.accept_loss,
            },
        }
    }
}

/// Prints each step as it is planned or taken.
pub struct Printer<'a>(pub &'a mut Session);

impl Watcher for Printer<'_> {
    fn step(&mut self, number: usize, step: &Step, fate: Fate) -> Result<()> {
        let session = &mut *self.0;
        if fate != Fate::Applied || step.loses_records() {
            session.raise(Status::No);
        }
        let report = StepReport { number, step, fate };
        if session.format != Format::Json {
            terminal::show(session, |screen| report.show(screen))?;
            return session.flush();
        }
        report
            .print_json(|line| session.write(&for_terminal((String::from(line) + "\n").as_bytes())))
    }

    fn unverified_line(
        &self,
        name: Option<&TopicPartition>,
        file: &Path,
        position: Position,
        record: &Record,
    ) -> String {
        unverified_line(name, file, position, record).into()
    }
}

/// One run of a command that changes brokers, up to its summary.
pub struct Applier {
    pub execution: Execution,
    pub summary: Summary,
    /// Whether the plan makes room, so that its undo directory must be on another disk.
    pub needs_other_disk: bool,
}

impl Applier {
    /// Locks the log directories and the partitions outside any, if the plan is to be applied.
    pub fn begin(
        consent: &Consent,
        loose: &[PathBuf],
        log_dirs: Vec<PathBuf>,
        session: &Session,
    ) -> Result<Self> {
        let execution = Execution::begin(consent.given(), loose, log_dirs)?;
        execution.check_earlier_runs(&session.reading)?;
        Ok(Self::of(execution))
    }

    /// For a run that has begun.
    pub fn of(execution: Execution) -> Self {
        Self {
            execution,
            summary: Summary::default(),
            needs_other_disk: false,
        }
    }

    /// Takes the steps that are agreed to, and prints all of them.
    pub fn take_steps(&mut self, plan: &Plan, session: &mut Session) -> Result<()> {
        let reading = session.reading.clone();
        self.execution
            .carry_out(plan, &mut Printer(session), &reading)
    }

    /// Prints what a plan leaves to a person.
    pub fn show_rest(&mut self, plan: Plan, session: &mut Session) -> Result<()> {
        self.summary.unfixed += plan.by_hand.len();
        show_problems(&plan.by_hand, session)?;
        for error in plan.errors {
            self.summary.is_incomplete = true;
            session.carry_on::<()>(Err(error))?;
        }
        for advice in &plan.advice {
            self.summary.unfixed += usize::from(advice.is_blocking());
            if session.format != Format::Json {
                session.text("")?;
            }
            terminal::report(session, advice)?;
        }
        Ok(())
    }

    /// Lets the brokers start again as far as the outlook allows, and prints the summary.
    pub fn finish(mut self, outlook: Outlook, session: &mut Session) -> Result<()> {
        let summary = &mut self.summary;
        summary.guarded = self.execution.finish(outlook, &session.reading)?;
        summary.outlook = Some(outlook);
        summary.next = match self.execution.journal_dir() {
            Some(undo_dir) => Next::Undo(undo_dir.into()),
            None if self.execution.applies() || self.execution.tally.steps == 0 => Next::Nothing,
            None if self.needs_other_disk => Next::Apply {
                typed: typed_command(),
                undo_dir: None,
            },
            None => Next::Apply {
                typed: typed_command(),
                undo_dir: undo_dir_for(&self.execution, session),
            },
        };
        summary.is_plan = !self.execution.applies();
        summary.tally = self.execution.tally;
        if summary.unfixed > 0 || summary.guarded {
            session.raise(Status::No);
        }
        if session.format != Format::Json && summary.tally.steps + summary.unfixed > 0 {
            session.text("")?;
        }
        terminal::report(session, summary)
    }
}

fn show_problems(problems: &[Problem], session: &mut Session) -> Result<()> {
    if session.format != Format::Json {
        let problems: Vec<_> = problems.iter().collect();
        return terminal::show(session, |screen| digest(&problems, false, screen));
    }
    for problem in problems {
        session.report(problem)?;
    }
    Ok(())
}

/// The command as it was typed, quoted.
fn typed_command() -> String {
    let mut words = vec![String::from("kdump")];
    for word in std::env::args_os().skip(1) {
        if word != "--json" {
            words.push(shell_word(word));
        }
    }
    words.join(" ")
}

/// A place for the undo directory, quoted: beside the first log directory, where nothing has to be
/// copied. `None` if that disk has no room for the plan.
fn undo_dir_for(execution: &Execution, session: &Session) -> Option<String> {
    let name = jiff::Timestamp::now()
        .strftime("kdump-undo-%Y%m%d-%H%M%S")
        .to_string();
    // Each host uses the same path, so it must be one that all of them can write to.
    if execution
        .log_dirs()
        .iter()
        .any(|dir| crate::hosts::is_far(dir))
    {
        return Some(shell_path(&Path::new("/var/tmp").join(name)));
    }
    let mut home = PathBuf::new();
    if let Some(log_dir) = execution.log_dirs().first()
        && let Ok(real) = session.reading.store.real_path(log_dir)
    {
        home = parent_of(&real);
    }
    let needed_bytes = execution.tally.planned_bytes;
    if let Ok(room) = Room::at(&home)
        && room.check(&home, needed_bytes, "").is_err()
    {
        return None;
    }
    Some(shell_path(&home.join(name)))
}
