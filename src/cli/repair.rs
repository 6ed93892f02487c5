//! `kdump repair`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::ensure;
use clap::{Args, ValueHint};

use super::applying::{Applier, Consent};
use super::args::{BrokerInput, Format, Output};
use super::meter::Meter;
use super::session::Session;
use super::verify::Expected;
use super::{Run, values};
use crate::diagnose::Checker;
use crate::error::Result;
use crate::log::discover::Selection;
use crate::log::partition::{Partition, Scope};
use crate::plan::planner::{Planner, Repairs};
use crate::plan::step::{Action, Step};
use crate::problem::{Consequence, Problem};
use crate::render::repair::Undone;
use crate::render::verdict::digest;
use crate::state::Brokers;

/// A repair can bring more to light, as when the metadata log can be read again. So the result is
/// verified and repaired in turn, this many times at most.
const MOST_ROUNDS: usize = 4;

/// Put right what verify finds, in a way that can be taken back
///
/// Without --apply this prints a numbered plan and changes nothing. Nothing is ever deleted: what is
/// replaced moves into the undo directory.
#[derive(Args)]
#[command(
    mut_arg("paths", |paths| paths.required_unless_present("undo")),
    after_help = "\
Examples:
  kdump repair --config /etc/kafka/server.properties
  kdump repair /var/lib/kafka/data --from /mnt/broker-2 --apply --undo-dir /var/lib/kafka/undo
  kdump repair --undo /var/lib/kafka/undo"
)]
pub struct Repair {
    #[command(flatten)]
    input: BrokerInput,
    /// Take lost batches from this copy of a partition or a log directory; may be repeated
    #[arg(long, value_name = "REPLICA", value_hint = ValueHint::AnyPath)]
    from: Vec<PathBuf>,
    /// Also decompress and parse every record, and take out the batches that cannot be read
    #[arg(long)]
    deep: bool,
    #[command(flatten)]
    expected: Expected,
    #[command(flatten)]
    consent: Consent,
    /// Take back the repair or restore whose journal is in this directory
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with_all = ["paths", "config", "from", "apply"])]
    undo: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Run for Repair {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        if let Some(undo_dir) = &self.undo {
            return Ok(session.report(&Undone(&crate::disk::undo(undo_dir)?))?);
        }
        let mut found = self.input.brokers(&session.reading)?;
        found
            .errors
            .pop()
            .filter(|_| found.all.is_empty())
            .map_or(Ok(()), Err)?;
        let partitions = || found.all.iter().flat_map(|broker| &broker.partitions);
        ensure!(
            partitions().all(|it| it.scope == Scope::Whole),
            "repair takes whole partitions; name the directory that the file lies in"
        );
        let log_dirs = found
            .all
            .iter()
            .flat_map(|broker| &broker.node.log_dirs)
            .map(|log_dir| log_dir.path.clone());
        let log_dirs = log_dirs
            .filter(|dir| {
                session
                    .reading
                    .store
                    .list(dir)
                    .is_ok_and(|listing| !listing.files.is_empty())
            })
            .collect();
        let loose: Vec<_> = partitions()
            .filter(|partition| partition.log_dir.is_none())
            .map(|partition| partition.dir.clone())
            .collect();
        let mut applier = Applier::begin(&self.consent, &loose, log_dirs)?;
        let replicas = if self.from.is_empty() {
            Vec::new()
        } else {
            self.replicas(session)?
        };

        let mut left = self.plan(&replicas, None, session)?;
        let mut done = HashSet::new();
        for _ in 0..MOST_ROUNDS {
            // A step that comes up again has not helped, and is not taken twice.
            let mut is_new = |step: &Step| {
                done.insert((
                    step.path.clone(),
                    step.reasons
                        .iter()
                        .map(Problem::message)
                        .collect::<Vec<_>>(),
                ))
            };
            let due: Vec<_> = left
                .steps
                .iter()
                .filter(|step| applier.takes(step, &left.steps) && is_new(step))
                .collect();
            if due.is_empty() {
                break;
            }
            applier.take(&due, session)?;
            // What touches only some partitions leaves the verdict on the others as it was.
            let is_local = |step: &&Step| matches!(&step.action, Action::Rewrite(plan, _) if !plan.own().is_metadata_log());
            let is_all =
                due.len() == left.steps.len() && left.by_hand.is_empty() && left.errors.is_empty();
            let touched = (is_all && due.iter().all(is_local))
                .then(|| due.iter().map(|step| step.path.clone()).collect());
            left = self.plan(&replicas, touched.as_ref(), session)?;
        }
        let (failed, held_back): (Vec<_>, Vec<_>) = std::mem::take(&mut left.steps)
            .into_iter()
            .partition(|step| applier.takes(step, &[]) && !step.reasons.is_empty());
        left.by_hand
            .extend(failed.into_iter().flat_map(|step| step.reasons));
        applier.list(&held_back, session)?;
        let standing = || {
            held_back
                .iter()
                .flat_map(|step| &step.reasons)
                .chain(&left.by_hand)
        };
        let would_lose =
            standing().any(|problem| problem.consequence == Some(Consequence::LosesData));
        applier.summary.unfixed = left.by_hand.len();
        show_problems(&left.by_hand, session)?;
        left.errors
            .into_iter()
            .try_for_each(|error| session.carry_on::<()>(Err(error)).map(drop))?;
        Ok(applier.finish(would_lose, session)?)
    }
}

pub fn show_problems(problems: &[Problem], session: &mut Session) -> Result<()> {
    match session.format {
        Format::Json => problems
            .iter()
            .try_for_each(|problem| session.report(problem)),
        _ => super::terminal::show(session, |screen| {
            digest(&problems.iter().collect::<Vec<_>>(), false, screen)
        }),
    }
}

impl Repair {
    fn replicas(&self, session: &mut Session) -> Result<Vec<Partition>> {
        let mut found = Brokers::find(&self.from, &Selection::default(), None, &session.reading);
        found.errors.pop().map_or(Ok(()), Err)?;
        Ok(found
            .all
            .into_iter()
            .flat_map(|broker| broker.partitions)
            .collect())
    }

    /// Verifies the directories as they are now, or `only` these partitions, and plans their repair.
    fn plan(
        &self,
        replicas: &[Partition],
        only: Option<&HashSet<PathBuf>>,
        session: &mut Session,
    ) -> Result<Repairs> {
        let (reading, selection) = (&session.reading.clone(), &self.input.select.selection());
        let (mut brokers, user) = (self.input.brokers(reading)?, self.expected.user(reading)?);
        brokers.all.iter_mut().for_each(|broker| {
            broker
                .partitions
                .retain(|it| only.is_none_or(|only| only.contains(&it.dir)))
        });
        let _meter = Meter::over(
            brokers.all.iter().flat_map(|broker| &broker.partitions),
            &reading.store,
        );
        let config_is_its_own = brokers.has_one_node();
        let (user, cluster_id) = (user.as_ref(), self.expected.cluster_id.as_deref());
        let checker = &Checker {
            reading,
            deep: self.deep,
            now: values::now(),
            selection,
            config_is_its_own,
            cluster_id,
            user,
        };
        let mut all = Repairs {
            errors: brokers.errors,
            ..Repairs::default()
        };
        for broker in &brokers.all {
            let mut repairs = Planner { checker, replicas }.plan(broker, checker.broker(broker));
            all.steps.append(&mut repairs.steps);
            all.by_hand.append(&mut repairs.by_hand);
            all.errors.append(&mut repairs.errors);
        }
        Ok(all)
    }
}
