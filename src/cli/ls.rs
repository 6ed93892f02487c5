//! `kdump ls`.

use std::cmp::Reverse;

use clap::{Args, ValueEnum};

use super::args::{BrokerInput, Format, Output};
use super::session::Session;
use super::{Run, terminal};
use crate::error::Result;
use crate::format::names::DirName;
use crate::log::partition::{Partition, Scope};
use crate::query::ls::{self, Inventory, SegmentRow};
use crate::render::ls::{show_node, show_partitions, show_segments, show_topic, show_topics};
use crate::render::screen::Screen;
use crate::render::words::listed;
use crate::state::Brokers;

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    Name,
    /// The largest first
    Size,
    /// The one that was written last comes first
    Time,
}

/// List the topics that are here, a topic's partitions, or a partition's segments
///
/// It reads only the two ends of each log, so it is quick and finds no damage.
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump ls /var/lib/kafka/data
  kdump ls /var/lib/kafka/data --topic orders
  kdump ls /var/lib/kafka/data/orders-0")]
pub struct Ls {
    #[command(flatten)]
    input: BrokerInput,
    /// Give each of Kafka's own topics a line too
    #[arg(short, long)]
    all: bool,
    /// The order of topics and partitions
    #[arg(long, value_name = "ORDER", default_value = "name")]
    sort: Order,
    #[command(flatten)]
    output: Output,
}

/// What gets a line.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Topics,
    Partitions,
    Segments,
}

impl Run for Ls {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let mut brokers = self.input.brokers(&session.reading)?;
        session.report_errors(&mut brokers)?;
        let mut partitions = Vec::new();
        for broker in &mut brokers.all {
            partitions.extend(broker.partitions.drain(..).map(Partition::with_remote));
        }
        if partitions.is_empty() && session.has_failed() {
            return Ok(());
        }
        let level = self.level(&brokers, &partitions);
        let mut inventory = ls::inventory(&partitions, &session.reading);
        for error in inventory.errors.drain(..) {
            session.fail(error)?;
        }
        self.put_in_order(&mut inventory);
        let mut segments = Vec::new();
        if level == Level::Segments {
            for partition in &partitions {
                let rows = ls::segments(partition, &session.reading);
                segments.extend(session.carry_on(rows)?.unwrap_or_default());
            }
        }
        if self.format() != Format::Text {
            return Ok(self.report(level, &inventory, &segments, session)?);
        }
        terminal::show(session, |screen| {
            self.show(level, &brokers, &inventory, &segments, screen)
        })?;
        Ok(())
    }
}

impl Ls {
    fn level(&self, brokers: &Brokers, partitions: &[Partition]) -> Level {
        let selection = self.input.select.selection();
        let is_named = |partition: &Partition| self.input.paths.contains(&partition.dir);
        let has_log_dirs = brokers.all.iter().any(|broker| !broker.whole.is_empty());
        match partitions {
            [] => Level::Topics,
            [one] if is_named(one) || !selection.partitions.is_empty() => Level::Segments,
            _ if partitions.iter().all(|it| it.scope != Scope::Whole) => Level::Segments,
            _ if selection.names_some() => Level::Partitions,
            _ if !has_log_dirs && partitions.iter().all(is_named) => Level::Partitions,
            _ => Level::Topics,
        }
    }

    fn put_in_order(&self, inventory: &mut Inventory) {
        let Inventory {
            topics, partitions, ..
        } = inventory;
        match self.sort {
            Order::Name => {}
            Order::Size => {
                topics.sort_by_key(|row| Reverse(row.bytes));
                partitions.sort_by_key(|row| Reverse(row.bytes));
            }
            Order::Time => {
                topics.sort_by_key(|row| Reverse(row.times.last_timestamp));
                partitions.sort_by_key(|row| Reverse(row.times.last_timestamp));
            }
        }
    }

    /// A table has the rows of one level. JSON has those of the levels above it too.
    fn report(
        &self,
        level: Level,
        inventory: &Inventory,
        segments: &[SegmentRow],
        session: &mut Session,
    ) -> Result<()> {
        let is_json = self.format() == Format::Json;
        for row in &inventory.topics {
            if is_json || (level == Level::Topics && (self.all || !row.internal)) {
                session.report(row)?;
            }
        }
        if level == Level::Partitions || (is_json && level == Level::Segments) {
            for row in &inventory.partitions {
                session.report(row)?;
            }
        }
        for row in segments {
            session.report(row)?;
        }
        Ok(())
    }

    fn show(
        &self,
        level: Level,
        brokers: &Brokers,
        inventory: &Inventory,
        segments: &[SegmentRow],
        screen: &mut Screen,
    ) {
        if level == Level::Topics {
            for broker in &brokers.all {
                show_node(&broker.node, screen);
            }
            show_topics(&inventory.topics, self.all, screen);
            show_set_aside(brokers, screen);
            return;
        }
        for topic in &inventory.topics {
            show_topic(topic, screen);
        }
        if level == Level::Partitions {
            let has_replicas = inventory.topics.iter().any(|it| it.copies > it.partitions);
            show_partitions(&inventory.partitions, has_replicas, screen);
        } else {
            show_segments(segments, screen);
        }
    }
}

/// Names the topics that have directories which no broker serves.
fn show_set_aside(brokers: &Brokers, screen: &mut Screen) {
    let mut topics = std::collections::BTreeSet::new();
    for whole in brokers.all.iter().flat_map(|broker| &broker.whole) {
        for dir in &whole.dirs {
            if let Some(name) = dir.to_str().and_then(DirName::parse)
                && !name.is_current()
            {
                topics.insert(name.partition.topic);
            }
        }
    }
    if !topics.is_empty() {
        let names = listed(&topics, 3);
        screen.say(
            0,
            format!(
                "Not counted: deleted, stray or future directories of {names}. \
                 `kdump stats` lists them."
            ),
        );
    }
}
