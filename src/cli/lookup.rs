//! `kdump lookup`.

use std::ops::ControlFlow;

use clap::{ArgGroup, Args};

use super::args::{BrokerInput, Format, Output, WITH_CSV};
use super::session::{Session, Status};
use super::{Run, values};
use crate::decode::{Decoding, Lens, Side, looks_framed};
use crate::error::{Error, Result};
use crate::log::partition::Partition;
use crate::query::grep::decodings_near;
use crate::query::lookup::{Answer, Reason, Target, lookup};
use crate::render;
use crate::types::Offset;

/// Show the record at an offset or a time, and how the indexes lead to it
#[derive(Args)]
#[command(group(ArgGroup::new("target").required(true)), after_help = "\
Examples:
  kdump lookup /var/lib/kafka/data/orders-0 --offset 1104
  kdump lookup data --topic orders --timestamp 2021-01-14T13:00:00Z
  kdump lookup data --topic orders --timestamp -2h --format csv > reset.csv")]
pub struct Lookup {
    #[command(flatten)]
    input: BrokerInput,
    /// Find the first record at or after this offset
    #[arg(
        long,
        value_name = "N",
        group = "target",
        allow_negative_numbers = true
    )]
    offset: Option<Offset>,
    /// Find the first record with a time at or after this; or earliest, latest, max
    #[arg(
        long,
        value_name = "TIME",
        group = "target",
        allow_hyphen_values = true
    )]
    #[arg(value_parser = values::time_target)]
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
        let target = match self.offset {
            Some(offset) => Target::Offset(offset),
            None => self.timestamp.expect("one of the two is required"),
        };
        let reading = &session.reading.clone();
        let mut brokers = self.input.brokers(reading)?;
        session.report_errors(&mut brokers)?;
        let partitions = session.take_best_copies(&mut brokers);
        let mut decodings = None;
        let mut is_answered = false;
        let work = |partition| (partition, lookup(partition, target, !self.scan, reading));
        let print = |(partition, answer): (&Partition, Result<Answer>)| {
            if let Some(answer) = session.carry_on(answer)? {
                is_answered |= answer.offset.is_some();
                if decodings.is_none() && self.shows_framed_record(&answer) {
                    // Without the schemas, the record is shown as it is stored.
                    let near = decodings_near(std::slice::from_ref(&partition.dir), reading);
                    decodings = Some(near.unwrap_or_default());
                }
                let plain = Default::default();
                let shown = show(
                    partition,
                    answer,
                    decodings.as_ref().unwrap_or(&plain),
                    session,
                );
                session.carry_on(shown)?;
            }
            Ok::<_, Error>(ControlFlow::Continue(()))
        };
        reading
            .threads
            .ordered(64, partitions.iter(), work, print)?;
        if !is_answered && !partitions.is_empty() {
            session.raise(Status::No);
        }
        Ok(())
    }
}

impl Lookup {
    /// Whether the output has a key or a value that a schema would make readable.
    fn shows_framed_record(&self, answer: &Answer) -> bool {
        let Some(hit) = &answer.hit else {
            return false;
        };
        let is_for_people = matches!(self.format(), Format::Text | Format::Table);
        is_for_people
            && Side::BOTH
                .iter()
                .any(|side| looks_framed(&hit.record, *side))
    }
}

fn show(
    partition: &Partition,
    mut answer: Answer,
    decodings: &[Decoding; 2],
    session: &mut Session,
) -> Result<()> {
    for met in std::mem::take(&mut answer.problems) {
        session.met(met, partition.topic_partition())?;
    }
    if session.format == Format::Csv {
        return reset_line(partition, &answer, session);
    }
    session.report(&render::lookup::Lookup {
        partition,
        answer: &answer,
        lenses: Lens::both(decodings, partition.topic()),
    })
}

/// A line for `kafka-consumer-groups.sh --reset-offsets --from-file`.
fn reset_line(partition: &Partition, answer: &Answer, session: &mut Session) -> Result<()> {
    let name = partition.topic_partition().ok_or_else(|| {
        Error::refused(
            &partition.label(),
            "CSV needs a topic and partition, and this path does not name them.",
        )
    })?;
    let offset = match (answer.reasons.contains(&Reason::Remote), answer.target) {
        (false, _) => answer.offset.unwrap_or(answer.extent.end),
        (true, Target::Offset(offset)) => offset.max(answer.extent.start),
        (true, _) => {
            let reason = "The answer may be in tiered storage, and a reset without it would skip \
                          records. Give its folder or s3:// URL as another PATH.";
            return Err(Error::refused(&partition.label(), reason));
        }
    };
    session.csv(&[
        &name.topic,
        &name.partition.to_string(),
        &offset.to_string(),
    ])
}
