//! `kdump stats`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use clap::Args;

use super::args::{Format, Output};
use super::session::Session;
use super::{Run, values};
use crate::broker::Broker;
use crate::cli::args::BrokerInput;
use crate::error::Result;
use crate::query::stats::totals::Totals;
use crate::query::stats::{
    Stats as PartitionStats, {self},
};
use crate::render::stats::Item;
use crate::rules::settings::{Limit, Origin, Policy, TopicSettings};
use crate::types::Timestamp;

/// Say what a directory holds, and why so much of it
#[derive(Args)]
#[command(after_help = "\
Retention comes from the flags, else from the metadata log and --config.

Examples:
  kdump stats /var/lib/kafka/data --format table
  kdump stats /var/lib/kafka/data/orders-0 --segments --retention-ms 2d
  kdump stats /var/lib/kafka/data --deep --json")]
pub struct Stats {
    #[command(flatten)]
    input: BrokerInput,
    /// Also print each segment
    #[arg(long)]
    segments: bool,
    /// Also read the records, for compression ratios, record sizes and tombstones
    #[arg(long)]
    deep: bool,
    /// Take this for every topic's retention.ms; -1 is none
    #[arg(long, value_name = "DURATION", allow_negative_numbers = true, value_parser = values::duration_limit)]
    retention_ms: Option<Limit<i64>>,
    /// Take this for every topic's retention.bytes; -1 is none
    #[arg(long, value_name = "SIZE", allow_negative_numbers = true, value_parser = values::size_limit)]
    retention_bytes: Option<Limit<u64>>,

    /// Judge ages from this time [default: the clock]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = values::time)]
    now: Option<Timestamp>,
    #[command(flatten)]
    output: Output,
}

impl Run for Stats {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let mut brokers = self.input.brokers(&session.reading)?;
        session.report_errors(&mut brokers)?;
        let (reading, now) = (&session.reading.clone(), self.now.unwrap_or_else(values::now));
        for broker in brokers.all {
            let mut all = reading.threads.map(broker.partitions.iter(), |partition| {
                stats::of(partition, self.overriding(partition.settings()), self.deep, now, reading)
            });
            for stats in &mut all {
                stats.problems.drain(..).try_for_each(|met| session.met(met, stats.partition.topic_partition()))?;
            }
            all.sort_by_key(|stats| Reverse(stats.totals.bytes));
            self.show(&broker, &all, session)?;
        }
        Ok(())
    }
}

fn sum<'a>(partitions: impl IntoIterator<Item = &'a PartitionStats<'a>>) -> Totals {
    let mut totals = Totals::default();
    partitions.into_iter().for_each(|stats| totals.add(&stats.totals));
    totals
}

impl Stats {
    /// One who gives a limit for a topic whose policy is unknown says that it deletes.
    fn overriding(&self, known: TopicSettings) -> TopicSettings {
        let is_given = self.retention_ms.is_some() || self.retention_bytes.is_some();
        TopicSettings {
            policy: known.policy.or(is_given.then_some(Policy { compacts: false, deletes: true })),
            retention_ms: self.retention_ms.map(|limit| (limit, Origin::Flag)).or(known.retention_ms),
            retention_bytes: self.retention_bytes.or(known.retention_bytes),
            ..known
        }
    }

    fn show(&self, broker: &Broker, all: &[PartitionStats], session: &mut Session) -> Result<()> {
        let mut by_topic = BTreeMap::<_, Vec<_>>::new();
        all.iter().for_each(|stats| by_topic.entry(stats.partition.topic()).or_default().push(stats));
        let mut topics: Vec<_> = by_topic
            .into_iter()
            .map(|(name, partitions)| (name, sum(partitions.iter().copied()), partitions))
            .collect();
        topics.sort_by_key(|(_, totals, _)| Reverse(totals.bytes));
        let largest_topic = topics.first().map_or(0, |(_, totals, _)| totals.bytes);
        let largest_partition = all.first().map_or(0, |stats| stats.totals.bytes);
        let largest_segment =
            all.iter().flat_map(|stats| &stats.segments).map(|segment| segment.totals.bytes).max().unwrap_or(0);

        let (totals, selection, leftovers) =
            (sum(all), self.input.select.selection(), stats::leftovers(broker, &session.reading.store));
        let mut items = Vec::from_iter((!broker.node.log_dirs.is_empty()).then_some(Item::Broker(broker, &totals)));
        for (name, totals, partitions) in topics {
            items.push(Item::Topic(name, partitions.len(), totals, largest_topic));
            for stats in partitions {
                items.push(Item::Partition(stats, largest_partition));
                items.extend(stats.holds.iter().map(|hold| Item::Hold(stats, hold)));
                items.extend(
                    stats
                        .segments
                        .iter()
                        .filter(|_| self.segments)
                        .map(|segment| Item::Segment(stats, segment, largest_segment)),
                );
            }
        }
        items.extend(
            leftovers.iter().filter(|leftover| selection.takes(leftover.partition.as_ref())).map(Item::Leftover),
        );
        if session.format != Format::Text {
            items.sort_by_key(Item::rank);
        }
        items.iter().try_for_each(|item| session.report(item))
    }
}
