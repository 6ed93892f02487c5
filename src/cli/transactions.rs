//! `kdump transactions`.

use anyhow::ensure;
use clap::Args;

use super::args::{Format, Input, Output};
use super::session::{Session, Status};
use super::{Run, terminal, values};
use crate::format::names::TRANSACTION_TOPIC;
use crate::log::discover::Selection;
use crate::query::transactions::{Judge, State, aborted_in};
use crate::render::coordinators::{AbortedIn, OpenIn, shortfall};
use crate::types::Timestamp;

/// Print the open transactions, and say which ones hang
#[derive(Args)]
#[command(after_help = "\
A transaction is called hanging only when every partition of __transaction_state is among the paths, none of them \
knows it, and it has outlived the timeout. The exit status is then 1.

Examples:
  kdump transactions broker-1 broker-2 broker-3
  kdump transactions /var/lib/kafka/data --topic payments --aborted --json")]
pub struct Transactions {
    #[command(flatten)]
    input: Input,
    /// Also print the aborted transactions
    #[arg(long)]
    aborted: bool,
    /// The brokers' transaction.max.timeout.ms
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = values::length_ms)]
    timeout: i64,
    /// How many partitions __transaction_state has, where no metadata log tells
    #[arg(long, value_name = "N")]
    state_partitions: Option<usize>,
    /// Measure ages from this time, such as that of a backup [default: the clock]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = values::time)]
    now: Option<Timestamp>,
    #[command(flatten)]
    output: Output,
}

impl Run for Transactions {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let (reading, selection) = (&session.reading.clone(), self.input.select.selection());
        let mut brokers = session.brokers(&self.input.paths, &Selection::default())?;
        let partitions = brokers.take_best_copies(reading);
        let selected: Vec<_> = partitions
            .iter()
            .filter(|partition| selection.takes(partition.topic_partition()))
            .collect();
        ensure!(
            !selected.is_empty() || !selection.names_some() || selection.shard.is_some(),
            "no partition matches --topic and --partition"
        );

        let (mut judge, problems) = Judge::new(
            &partitions,
            brokers.cluster(),
            self.now.unwrap_or_else(values::now),
            reading,
        );
        problems.into_iter().try_for_each(|met| {
            session
                .carry_on(met)?
                .map_or(Ok(()), |problem| session.problem(problem))
        })?;
        judge.coverage.total = self.state_partitions.or(judge.coverage.total);
        judge.timeout_ms = self.timeout;

        let mut states = Vec::new();
        for (partition, found) in
            selected
                .iter()
                .zip(reading.threads.map(selected.iter(), |partition| {
                    judge.open_in(partition, reading)
                }))
        {
            let (open, problems) = session.carry_on(found)?.unwrap_or_default();
            problems
                .into_iter()
                .try_for_each(|met| session.met(met, partition.topic_partition()))?;
            for open in open.iter().map(|open| OpenIn(partition, open)) {
                match session.format {
                    Format::Text => terminal::show(session, |screen| open.explain(screen))?,
                    _ => session.report(&open)?,
                }
            }
            states.extend(open.iter().map(|open| open.state));
        }
        for partition in selected.iter().filter(|_| self.aborted) {
            let listed = aborted_in(partition, reading, |abort| {
                session.report(&AbortedIn(partition, abort))
            });
            session.carry_on(listed)?;
        }
        session.flush()?;
        if states.is_empty() && !selected.is_empty() {
            session.remark("no transaction is open");
        } else if let Some(shortfall) = shortfall(TRANSACTION_TOPIC, judge.coverage)
            .filter(|_| states.contains(&State::Unknown))
        {
            session.remark(&format!(
                "note: {shortfall}; add the other brokers' directories to tell whether a transaction hangs"
            ));
        }
        if states.contains(&State::Hanging) {
            session.raise(Status::No);
        }
        Ok(())
    }
}
