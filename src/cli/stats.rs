//! `kdump stats`.

use std::cmp::Reverse;

use clap::Args;

use super::args::{BrokerInput, Format, Output, WITH_PROMETHEUS};
use super::session::{Session, Status};
use super::{Run, terminal, values};
use crate::error::Result;
use crate::log::partition::Partition;
use crate::query::stats::clients::{Clients, coordinators};
use crate::query::stats::measured;
use crate::query::stats::partition::{self, find_outgrown};
use crate::query::stats::topic::{TOP_PRODUCERS, topics};
use crate::query::stats::totals::Totals;
use crate::query::stats::usage;
use crate::render::metrics::{self, Metrics};
use crate::render::stats::advice::Advice;
use crate::render::stats::answer::Answer;
use crate::render::stats::items::Item;
use crate::rules::settings::{Limit, Origin, Policy, TopicSettings};
use crate::state::Broker;
use crate::types::Timestamp;

/// Say why the disk is full, and what would free it
#[derive(Args)]
#[command(after_help = "\
Retention comes from the flags, else from the metadata log or --zookeeper-data, and --config. \
Name a topic or a partition to see each of its partitions.

Examples:
  kdump stats /var/lib/kafka/data --config server.properties
  kdump stats /var/lib/kafka/data --topic orders --deep
  kdump stats /var/lib/kafka/data/orders-0 --segments --retention-ms 2d")]
pub struct Stats {
    #[command(flatten)]
    input: BrokerInput,
    /// Only the N largest topics, each with its remedy [default: 5 in text, else all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// Also print each segment
    #[arg(long)]
    segments: bool,
    /// Also read the records, for compression, record sizes, the largest keys and what compaction
    /// would free
    #[arg(long)]
    deep: bool,
    /// Take this for every topic's retention.ms; -1 is none
    #[arg(long, value_name = "DURATION", allow_negative_numbers = true,
        value_parser = values::duration_limit)]
    retention_ms: Option<Limit<i64>>,
    /// Take this for every topic's retention.bytes; -1 is none
    #[arg(long, value_name = "SIZE", allow_negative_numbers = true,
        value_parser = values::size_limit)]
    retention_bytes: Option<Limit<u64>>,

    /// Judge ages from this time [default: the clock]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = values::time)]
    now: Option<Timestamp>,
    #[command(flatten)]
    output: Output<WITH_PROMETHEUS>,
}

impl Run for Stats {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let began_at = values::now();
        let began = std::time::Instant::now();
        let reading = &session.reading.clone();
        let mut brokers = self.input.brokers(reading)?;
        session.report_errors(&mut brokers)?;
        for broker in &mut brokers.all {
            let local = broker.partitions.drain(..);
            broker.partitions = local.map(Partition::with_remote).collect();
            session.tell_of_tiers(&broker.partitions);
        }
        let now = self.now.unwrap_or_else(values::now);
        let selection = self.input.select.selection();
        let coordinators = coordinators(&brokers, reading);
        let clients = Clients::new(&coordinators, &brokers, now, reading);
        let mut gauges = Metrics::default();
        for broker in &brokers.all {
            let partitions = self.partitions(broker, now, session)?;
            let mut topics = topics(&partitions, broker.node.is_live(), now);
            if session.format != Format::Prometheus {
                for topic in &mut topics {
                    clients.describe(topic);
                }
            }
            let (disks, mut leftovers) = usage::of(broker, selection.is_all(), reading);
            leftovers.retain(|leftover| selection.takes(leftover.partition.as_ref()));
            let answer = Answer {
                broker,
                disks: &disks,
                topics: &topics,
                leftovers: &leftovers,
                top: self.top.map(|top| top as usize),
                has_partitions: self.segments || selection.names_some() || broker.whole.is_empty(),
                has_segments: self.segments,
            };
            match session.format {
                Format::Text => terminal::show(session, |screen| answer.show(screen))?,
                Format::Prometheus => measure(&answer, &mut gauges),
                _ => list(&answer, session)?,
            }
        }
        if session.format == Format::Prometheus {
            let is_complete = session.status != Status::Failed;
            let text = gauges.finish("stats", began_at, began.elapsed(), is_complete);
            session.write(text.as_bytes())?;
        }
        Ok(())
    }
}

impl Stats {
    /// Measures a broker's partitions, and reports their damage. The largest comes first.
    fn partitions<'a>(
        &self,
        broker: &'a Broker,
        now: Timestamp,
        session: &mut Session,
    ) -> Result<Vec<measured::Stats<'a>>> {
        let reading = &session.reading.clone();
        let mut all = reading.threads.map(broker.partitions.iter(), |partition| {
            let settings = self.overriding(partition.settings());
            partition::measure(partition, settings, self.deep, now, reading)
        });
        for stats in &mut all {
            for met in stats.problems.drain(..) {
                session.met(met, stats.partition.topic_partition())?;
            }
        }
        all.sort_by_key(|stats| Reverse(stats.totals.bytes));
        find_outgrown(&mut all);
        Ok(all)
    }

    /// The settings with the flags in their place.
    fn overriding(&self, mut settings: TopicSettings) -> TopicSettings {
        if let Some(limit) = self.retention_ms {
            settings.retention_ms = Some((limit, Origin::Flag));
        }
        if let Some(limit) = self.retention_bytes {
            settings.retention_bytes = Some(limit);
        }
        // One who gives a limit for a topic whose policy is unknown says that it deletes.
        if self.retention_ms.is_some() || self.retention_bytes.is_some() {
            settings.policy.get_or_insert(Policy::DELETE);
        }
        settings
    }
}

fn measure(answer: &Answer, gauges: &mut Metrics) {
    for disk in answer.disks {
        if let Some(space) = disk.space {
            let log_dir = disk.log_dir.path.to_string_lossy();
            let labels = [("log_dir", &*log_dir)];
            gauges.add(metrics::DISK, &labels, space.total_bytes as f64);
            gauges.add(metrics::DISK_FREE, &labels, space.free_bytes as f64);
        }
    }
    for stats in answer.topics.iter().flat_map(|topic| &topic.partitions) {
        gauges.add_partition(stats.partition, stats.totals.bytes);
    }
}

/// Each kind of line in turn, as JSON or as tables.
fn list(answer: &Answer, session: &mut Session) -> Result<()> {
    // A full bar stands for the largest of its kind.
    let largest_topic = answer.topics.first().map_or(0, |topic| topic.totals.bytes);
    let mut largest_partition = 0;
    let mut largest_segment = 0;
    let mut totals = Totals::default();
    for topic in answer.topics {
        totals.add(&topic.totals);
        for stats in &topic.partitions {
            largest_partition = stats.totals.bytes.max(largest_partition);
            for segment in &stats.segments {
                largest_segment = segment.totals.bytes.max(largest_segment);
            }
        }
    }

    let mut items = Vec::new();
    if !answer.broker.node.log_dirs.is_empty() {
        items.push(Item::Broker(answer.broker, &totals));
    }
    items.extend(answer.disks.iter().map(Item::Disk));
    for topic in answer.topics.iter().take(answer.top.unwrap_or(usize::MAX)) {
        items.push(Item::Topic(topic, largest_topic));
        if session.format == Format::Json
            && let Some(kept) = &topic.kept
        {
            items.push(Item::Reason(topic, kept, Advice::on(topic, kept)));
        }
        for producer in topic.traffic.top_producers(TOP_PRODUCERS) {
            let names = &topic.clients.transactional_ids;
            let name = producer.id.and_then(|id| names.get(&id));
            items.push(Item::Producer(topic, producer, name));
        }
        for (stats, key, bytes) in topic.top_keys() {
            items.push(Item::Key(stats, key, bytes));
        }
        for stats in &topic.partitions {
            items.push(Item::Partition(stats, largest_partition));
            items.extend(stats.holds.iter().map(|hold| Item::Hold(stats, hold)));
            if answer.has_segments {
                for segment in &stats.segments {
                    items.push(Item::Segment(stats, segment, largest_segment));
                }
            }
        }
    }
    items.extend(answer.leftovers.iter().map(Item::Leftover));
    items.sort_by_key(Item::rank);
    for item in &items {
        terminal::report(session, item)?;
    }
    Ok(())
}
