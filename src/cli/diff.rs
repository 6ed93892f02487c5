//! `kdump diff`.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::ensure;
use clap::{Args, ValueEnum, ValueHint};

use super::args::{Format, Output, Select};
use super::session::{Session, Status};
use super::{Run, terminal};
use crate::error::Result;
use crate::log::discover::{Discovery, discover};
use crate::log::partition::Partition;
use crate::problem::Severity;
use crate::query::diff::{Comparison, State, compare};
use crate::render::Report;
use crate::render::diff::{STATES, Summary};
use crate::state::Brokers;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FailOn {
    Behind,
    Missing,
}

/// Compare copies of the same partitions by their content
#[derive(Args)]
#[command(after_help = "\
Segment boundaries, retention and compaction make no difference. Diverged copies make the exit status 1.

Examples:
  kdump diff broker-1 broker-2 broker-3 --topic orders
  kdump diff /var/lib/kafka/data backup --fail-on behind --fail-on missing
  kdump diff orders-0 orders-0.restored --json")]
pub struct Diff {
    /// The sides: partitions, log directories, or directories above those
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Also exit with 1 for a partition in this state; may be repeated
    #[arg(long, value_name = "STATE", value_delimiter = ',')]
    fail_on: Vec<FailOn>,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    output: Output,
}

impl Run for Diff {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let (reading, selection) = (&session.reading.clone(), self.select.selection());
        // Each path is searched by itself, so that a copy can also be compared with itself.
        let (mut all, mut are_all_named) = (Discovery::default(), true);
        for path in &self.paths {
            let mut found = discover(std::slice::from_ref(path), &selection, reading);
            are_all_named &= matches!(&found.partitions[..], [only] if only.label() == *path);
            all.errors.append(&mut found.errors);
            all.partitions.append(&mut found.partitions);
        }
        let mut brokers = Brokers::join(all, false, None, reading);
        session.report_errors(&mut brokers)?;
        let partitions: Vec<_> = brokers
            .all
            .into_iter()
            .flat_map(|broker| broker.partitions)
            .collect();
        let mut groups = BTreeMap::<_, Vec<&Partition>>::new();
        for partition in &partitions {
            groups
                .entry(partition.topic_partition().filter(|_| !are_all_named))
                .or_default()
                .push(partition);
        }
        let (mut comparisons, mut damaged) = (Vec::new(), 0);
        let work = |copies: &'_ Vec<_>| compare(copies, reading);
        reading
            .threads
            .ordered(64, groups.values(), work, |comparison| -> Result<_> {
                if let Some(mut comparison) = session.carry_on(comparison)? {
                    damaged += usize::from(
                        comparison
                            .problems
                            .iter()
                            .flatten()
                            .any(|it| it.severity == Severity::Error),
                    );
                    self.judge(&mut comparison, session)?;
                    comparisons.push(comparison);
                }
                Ok(ControlFlow::Continue(()))
            })?;
        let summary = Summary {
            comparisons: &comparisons,
            failed: groups.len() - comparisons.len(),
            damaged,
        };
        if session.format == Format::Table {
            let rows = STATES
                .into_iter()
                .flat_map(|state| comparisons.iter().filter(move |it| it.state == state));
            rows.into_iter()
                .try_for_each(|comparison| session.report(comparison))?;
        }
        match session.format {
            _ if groups.is_empty() => {}
            Format::Json => session.report(&summary)?,
            Format::Table => terminal::show(session, |screen| screen.say(0, summary.text()))?,
            _ => terminal::show(session, |screen| {
                summary.explain(screen);
                screen.say(0, summary.text());
            })?,
        }
        session.flush()?;
        ensure!(
            groups.values().any(|copies| copies.len() > 1),
            "nothing to compare: no partition is there twice"
        );
        Ok(())
    }
}

impl Diff {
    /// JSON is printed as it comes. The other formats wait, to put the worst first.
    fn judge(&self, comparison: &mut Comparison, session: &mut Session) -> Result<()> {
        let name = comparison.copies[0].partition.topic_partition();
        std::mem::take(&mut comparison.problems)
            .into_iter()
            .try_for_each(|met| session.met(met, name))?;
        let fails = match comparison.state {
            State::Identical => false,
            State::Behind => self.fail_on.contains(&FailOn::Behind),
            State::Missing => self.fail_on.contains(&FailOn::Missing),
            State::Diverged => true,
        };
        if fails {
            session.raise(Status::No);
        }
        if session.format == Format::Json {
            session.report(comparison)
        } else {
            Ok(())
        }
    }
}
