//! `kdump lookup`.

use std::ops::ControlFlow;

use clap::{ArgGroup, Args};

use super::args::{Format, Input, Output, WITH_CSV};
use super::session::{Session, Status};
use super::{Run, values};
use crate::error::{Error, Result};
use crate::log::partition::Partition;
use crate::query::lookup::{Answer, Reason, Target, lookup};
use crate::render;
use crate::types::Offset;

/// Find the record at an offset or a time, and show how
#[derive(Args)]
#[command(group(ArgGroup::new("target").required(true)), after_help = "\
Examples:
  kdump lookup /var/lib/kafka/data/orders-0 --offset 1104
  kdump lookup /var/lib/kafka/data --topic orders --timestamp 2021-01-14T13:00:00Z
  kdump lookup /var/lib/kafka/data --topic orders --timestamp -2h --format csv > reset.csv")]
pub struct Lookup {
    #[command(flatten)]
    input: Input,
    /// Find the first record at or after this offset
    #[arg(
        long,
        value_name = "N",
        group = "target",
        allow_negative_numbers = true
    )]
    offset: Option<Offset>,
    /// Find the first record with a time at or after this; or earliest, latest, max
    #[arg(long, value_name = "TIME", group = "target", allow_hyphen_values = true, value_parser = values::time_target)]
    timestamp: Option<Target>,
    /// Ignore the indexes
    #[arg(long)]
    scan: bool,
    #[command(flatten)]
    output: Output<WITH_CSV>,
}

impl Run for Lookup {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let target = self
            .timestamp
            .unwrap_or(Target::Offset(self.offset.unwrap_or_default()));
        let reading = &session.reading.clone();
        let partitions = session.best_copies(&self.input.paths, &self.input.select.selection())?;
        let mut is_answered = false;
        let work = |partition| (partition, lookup(partition, target, !self.scan, reading));
        reading
            .threads
            .ordered(64, partitions.iter(), work, |(partition, answer)| {
                is_answered |= answer.as_ref().is_ok_and(|answer| answer.offset.is_some());
                let shown = answer.and_then(|answer| show(partition, answer, session));
                session.carry_on(shown).map(|_| ControlFlow::Continue(()))
            })?;
        if !is_answered && !partitions.is_empty() {
            session.raise(Status::No);
        }
        Ok(())
    }
}

fn show(partition: &Partition, mut answer: Answer, session: &mut Session) -> Result<()> {
    for met in std::mem::take(&mut answer.problems) {
        session.met(met, partition.topic_partition())?;
    }
    if session.format != Format::Csv {
        return session.report(&render::lookup::Lookup(partition, &answer));
    }
    let name = partition.topic_partition().ok_or_else(|| {
        Error::refused(
            &partition.label(),
            "the path does not name a topic and partition",
        )
    })?;
    let offset = match (answer.reasons.contains(&Reason::Remote), answer.target) {
        (false, _) => answer.offset.unwrap_or(answer.extent.end),
        (true, Target::Offset(offset)) => offset.max(answer.extent.start),
        (true, _) => {
            let reason = "the answer may be in tiered storage, and a reset without it would skip records; give that as another PATH";
            return Err(Error::refused(&partition.label(), reason));
        }
    };
    session.csv(&[
        &name.topic,
        &name.partition.to_string(),
        &offset.to_string(),
    ])
}
