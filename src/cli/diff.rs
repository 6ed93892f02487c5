//! `kdump diff`.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::ensure;
use clap::{Args, ValueEnum, ValueHint};

use super::Run;
use super::args::{Format, Output, Select};
use super::session::{Session, Status};
use crate::broker::Brokers;
use crate::error::Result;
use crate::log::discover::{Discovery, discover};
use crate::log::partition::Partition;
use crate::query::diff::{Comparison, State, compare};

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
        let partitions: Vec<_> = brokers.all.into_iter().flat_map(|broker| broker.partitions).collect();
        let mut groups = BTreeMap::<_, Vec<&Partition>>::new();
        for partition in &partitions {
            groups.entry(partition.topic_partition().filter(|_| !are_all_named)).or_default().push(partition);
        }
        let work = |copies: &'_ Vec<_>| compare(copies, reading);
        reading.threads.ordered(64, groups.values(), work, |comparison| {
            let shown = comparison.and_then(|comparison| self.show(comparison, session));
            session.carry_on(shown).map(|_| ControlFlow::Continue(()))
        })?;
        session.flush()?;
        ensure!(groups.values().any(|copies| copies.len() > 1), "nothing to compare: no partition is there twice");
        Ok(())
    }
}

impl Diff {
    fn show(&self, mut comparison: Comparison, session: &mut Session) -> Result<()> {
        let name = comparison.copies[0].partition.topic_partition();
        std::mem::take(&mut comparison.problems).into_iter().try_for_each(|met| session.met(met, name))?;
        let fails = match comparison.state {
            State::Identical => false,
            State::Behind => self.fail_on.contains(&FailOn::Behind),
            State::Missing => self.fail_on.contains(&FailOn::Missing),
            State::Diverged => true,
        };
        if fails {
            session.raise(Status::No);
        }
        session.report(&comparison)
    }
}
