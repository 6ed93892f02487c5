//! `kdump transactions`.

use anyhow::ensure;
use clap::Args;

use super::args::{BrokerInput, Format, Output};
use super::session::{Session, Status};
use super::{Run, terminal, values};
use crate::error::Result;
use crate::format::names::TRANSACTION_TOPIC;
use crate::log::discover::Selection;
use crate::log::partition::Partition;
use crate::query::transactions::{Judge, State, aborted_in};
use crate::render::coordinators::{AbortedIn, OpenIn, shortfall};
use crate::state::Brokers;
use crate::state::copies::Copies;
use crate::types::Timestamp;

/// Print the open transactions, and say which ones hang
#[derive(Args)]
#[command(after_help = "\
A transaction hangs if no coordinator is going to end it. The exit status is then 1. Give the \
directories of all brokers if you can: each holds only some of the coordinators.

Examples:
  kdump transactions broker-1 broker-2 broker-3
  kdump transactions /var/lib/kafka/data --topic payments --aborted --json")]
pub struct Transactions {
    #[command(flatten)]
    input: BrokerInput,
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
        let reading = &session.reading.clone();
        let selection = self.input.select.selection();
        let setup = self.input.config.read(reading)?;
        // The coordinators are needed whichever partitions are asked about.
        let mut brokers = Brokers::load(&self.input.paths, &Selection::default(), &setup, reading);
        session.report_errors(&mut brokers)?;
        let partitions = Copies::take(&mut brokers, reading).best;
        let mut selected: Vec<_> = partitions.iter().collect();
        selected.retain(|partition| selection.takes(partition.topic_partition()));
        ensure!(
            !selected.is_empty() || !selection.names_some() || selection.shard.is_some(),
            "No partition matches --topic and --partition."
        );

        let now = self.now.unwrap_or_else(values::now);
        let (mut judge, problems) = Judge::new(&partitions, brokers.cluster(), now, reading);
        for met in problems {
            if let Some(problem) = session.carry_on(met)? {
                session.problem(problem)?;
            }
        }
        judge.coverage.total = self.state_partitions.or(judge.coverage.total);
        judge.timeout_ms = self.timeout;

        let states = show_open(&selected, &judge, session)?;
        if self.aborted {
            for partition in &selected {
                let show = |abort| session.report(&AbortedIn(partition, abort));
                let listed = aborted_in(partition, reading, show);
                session.carry_on(listed)?;
            }
        }
        session.flush()?;
        if states.is_empty() && !selected.is_empty() {
            session.remark("No transaction is open.");
        }
        if states.contains(&State::Unknown)
            && let Some(shortfall) = shortfall(TRANSACTION_TOPIC, judge.coverage)
        {
            session.remark(&format!(
                "note: {shortfall}. Add the other brokers' directories to tell whether a \
                 transaction hangs."
            ));
        }
        if states.contains(&State::Hanging) {
            session.raise(Status::No);
        }
        Ok(())
    }
}

/// Prints each open transaction, and gives their states.
fn show_open(
    partitions: &[&Partition],
    judge: &Judge,
    session: &mut Session,
) -> Result<Vec<State>> {
    let reading = &session.reading.clone();
    let results = reading.threads.map(partitions.iter(), |partition| {
        judge.open_in(partition, reading)
    });
    let mut states = Vec::new();
    for (partition, result) in partitions.iter().zip(results) {
        let Some((all, damage)) = session.carry_on(result)? else {
            continue;
        };
        if let Some(problem) = damage {
            session.met(Ok(problem), partition.topic_partition())?;
        }
        for open in &all {
            let report = OpenIn(partition, open);
            match session.format {
                Format::Text => terminal::show(session, |screen| report.explain(screen))?,
                _ => session.report(&report)?,
            }
            states.push(open.state);
        }
    }
    Ok(states)
}
