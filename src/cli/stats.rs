//! `kdump stats`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::args::{Format, Input, Output};
use super::session::Session;
use super::values::Limit;
use super::{Run, values};
use crate::error::Result;
use crate::inspect::brokers::{Broker, brokers};
use crate::inspect::settings::{ServerConfig, TopicSettings};
use crate::inspect::stats::totals::Totals;
use crate::inspect::stats::{self, Stats as PartitionStats};
use crate::render::stats::Item;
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
    input: Input,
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
    /// The broker's server.properties, for its default retention
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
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
        let config = self.config.as_deref().map(ServerConfig::read).transpose()?;
        let found = session.discover(&self.input.paths, &self.input.select.selection())?;
        let (reading, now) = (&session.reading.clone(), self.now.unwrap_or_else(values::now));
        for broker in brokers(found, false, reading) {
            let mut all = reading.threads.map(broker.partitions.iter(), |partition| {
                stats::of(
                    partition,
                    self.settings(&broker, config.as_ref(), partition.topic()),
                    self.deep,
                    now,
                    reading,
                )
            });
            for stats in &mut all {
                stats
                    .troubles
                    .drain(..)
                    .try_for_each(|trouble| session.trouble(trouble, stats.partition.topic_partition()))?;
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
    fn settings(&self, broker: &Broker, config: Option<&ServerConfig>, topic: Option<&str>) -> Option<TopicSettings> {
        let is_known = broker.cluster().is_some() || config.is_some();
        let settings = broker.settings(config).of(topic.unwrap_or_default());
        settings.overridden(self.retention_ms.map(|limit| limit.0), self.retention_bytes.map(|limit| limit.0), is_known)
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

        let (totals, selection, leftovers) = (sum(all), self.input.select.selection(), stats::leftovers(broker));
        let mut items = Vec::from_iter((!broker.log_dirs.is_empty()).then_some(Item::Broker(broker, &totals)));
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
