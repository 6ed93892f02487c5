//! `kdump stats`.

use std::cmp::Reverse;

use clap::Args;

use super::args::{BrokerInput, Format, Output, WITH_PROMETHEUS};
use super::session::Session;
use super::{Run, terminal, values};
use crate::error::Result;
use crate::query::stats::clients::{Clients, coordinators};
use crate::query::stats::holds::find_outgrown;
use crate::query::stats::topic::topics;
use crate::query::stats::totals::Totals;
use crate::query::stats::{self, usage};
use crate::render::metrics::{self, Metrics};
use crate::render::stats::Item;
use crate::render::stats::advice::Advice;
use crate::render::stats::answer::{Answer, TOP_PRODUCERS};
use crate::rules::settings::{Limit, Origin, Policy, TopicSettings};
use crate::types::Timestamp;

/// Say why the disk is full, and what would free it
#[derive(Args)]
#[command(after_help = "\
Retention comes from the flags, else from the metadata log and --config. Name a topic or a partition to see each of \
its partitions.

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
    /// Also read the records, for compression, record sizes, the largest keys and what compaction would free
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
    output: Output<WITH_PROMETHEUS>,
}

impl Run for Stats {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let (began_at, began, mut gauges) =
            (values::now(), std::time::Instant::now(), Metrics::default());
        let mut brokers = self.input.brokers(&session.reading)?;
        session.report_errors(&mut brokers)?;
        for broker in &mut brokers.all {
            broker.partitions = broker
                .partitions
                .drain(..)
                .map(|partition| partition.with_remote())
                .collect();
            session.tell_of_tiers(&broker.partitions);
        }
        let (reading, now) = (
            &session.reading.clone(),
            self.now.unwrap_or_else(values::now),
        );
        let (selection, coordinators) = (
            self.input.select.selection(),
            coordinators(&brokers, reading),
        );
        let clients = &Clients::new(&coordinators, &brokers, now, reading);
        for broker in &brokers.all {
            let mut all = reading.threads.map(broker.partitions.iter(), |partition| {
                stats::of(
                    partition,
                    self.overriding(partition.settings()),
                    self.deep,
                    now,
                    reading,
                )
            });
            for stats in &mut all {
                stats
                    .problems
                    .drain(..)
                    .try_for_each(|met| session.met(met, stats.partition.topic_partition()))?;
            }
            all.sort_by_key(|stats| Reverse(stats.totals.bytes));
            find_outgrown(&mut all);
            let (disks, mut leftovers) = usage::of(broker, selection.is_all(), reading);
            leftovers.retain(|leftover| selection.takes(leftover.partition.as_ref()));
            let answer = Answer {
                broker,
                disks: &disks,
                topics: &topics(&all, broker.node.is_live(), now),
                leftovers: &leftovers,
                clients,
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
            let is_complete = session.status != super::session::Status::Failed;
            session.write(
                gauges
                    .finish("stats", began_at, began.elapsed(), is_complete)
                    .as_bytes(),
            )?;
        }
        Ok(())
    }
}

impl Stats {
    /// One who gives a limit for a topic whose policy is unknown says that it deletes.
    fn overriding(&self, known: TopicSettings) -> TopicSettings {
        let is_given = self.retention_ms.is_some() || self.retention_bytes.is_some();
        TopicSettings {
            policy: known.policy.or(is_given.then_some(Policy {
                compacts: false,
                deletes: true,
            })),
            retention_ms: self
                .retention_ms
                .map(|limit| (limit, Origin::Flag))
                .or(known.retention_ms),
            retention_bytes: self.retention_bytes.or(known.retention_bytes),
            ..known
        }
    }
}

fn measure(answer: &Answer, gauges: &mut Metrics) {
    for (disk, space) in answer
        .disks
        .iter()
        .filter_map(|disk| Some((disk, disk.space.as_ref()?)))
    {
        let log_dir = disk.log_dir.path.to_string_lossy();
        gauges.add(
            metrics::DISK,
            &[("log_dir", &log_dir)],
            space.total_bytes as f64,
        );
        gauges.add(
            metrics::DISK_FREE,
            &[("log_dir", &log_dir)],
            space.free_bytes as f64,
        );
    }
    let partitions = answer.topics.iter().flat_map(|topic| &topic.partitions);
    partitions.for_each(|stats| gauges.add_partition(stats.partition, stats.totals.bytes));
}

/// Each kind of line in turn, as JSON or as tables.
fn list(answer: &Answer, session: &mut Session) -> Result<()> {
    let Answer {
        broker,
        topics,
        clients,
        ..
    } = *answer;
    let partitions = || topics.iter().flat_map(|topic| &topic.partitions);
    let largest_topic = topics.first().map_or(0, |topic| topic.totals.bytes);
    let largest_partition = partitions()
        .map(|stats| stats.totals.bytes)
        .max()
        .unwrap_or(0);
    let largest_segment = partitions()
        .flat_map(|stats| &stats.segments)
        .map(|it| it.totals.bytes)
        .max()
        .unwrap_or(0);
    let mut totals = Totals::default();
    topics.iter().for_each(|topic| totals.add(&topic.totals));

    let mut items =
        Vec::from_iter((!broker.node.log_dirs.is_empty()).then_some(Item::Broker(broker, &totals)));
    items.extend(answer.disks.iter().map(Item::Disk));
    for topic in topics.iter().take(answer.top.unwrap_or(usize::MAX)) {
        items.push(Item::Topic(topic, largest_topic));
        let kept = topic
            .kept
            .as_ref()
            .filter(|_| session.format == Format::Json);
        items.extend(kept.map(|kept| Item::Reason(topic, kept, Advice::on(topic, kept, clients))));
        for producer in topic.traffic.top_producers(TOP_PRODUCERS) {
            let id = producer.id.filter(|_| topic.totals.has_transactions);
            items.push(Item::Producer(
                topic,
                producer,
                id.and_then(|id| clients.judge().coordinators.transactional_id(id)),
            ));
        }
        items.extend(
            topic
                .top_keys()
                .into_iter()
                .map(|(stats, key, bytes)| Item::Key(stats, key, bytes)),
        );
        for stats in &topic.partitions {
            items.push(Item::Partition(stats, largest_partition));
            items.extend(stats.holds.iter().map(|hold| Item::Hold(stats, hold)));
            let segments = stats.segments.iter().filter(|_| answer.has_segments);
            items.extend(segments.map(|segment| Item::Segment(stats, segment, largest_segment)));
        }
    }
    items.extend(answer.leftovers.iter().map(Item::Leftover));
    items.sort_by_key(Item::rank);
    items
        .iter()
        .try_for_each(|item| terminal::report(session, item))
}
