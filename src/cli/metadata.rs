//! `kdump metadata`.

use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, ValueHint};

use super::Run;
use super::args::{Format, Output, Select};
use super::session::{Session, Status};
use crate::broker::cluster;
use crate::log::copies::best_copies;
use crate::log::discover::Selection;
use crate::log::partition::Scope;
use crate::render::cluster::Item;
use crate::types::TopicPartition;

/// Print the cluster's state from a KRaft metadata log, without secrets
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump metadata /var/lib/kafka/data
  kdump metadata /var/lib/kafka/data --topic orders --json")]
pub struct Metadata {
    /// __cluster_metadata-0, one of its snapshots, or a directory above it
    #[arg(value_hint = ValueHint::AnyPath)]
    path: PathBuf,
    #[command(flatten)]
    select: Select,
    #[command(flatten)]
    output: Output,
}

impl Run for Metadata {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let mut logs = session.discover(std::slice::from_ref(&self.path), &Selection::default())?.partitions;
        if logs.is_empty() && session.status == Status::Failed {
            return Ok(());
        }
        logs.retain(|log| {
            log.is_metadata_log()
                || log.name.is_none() && (log.scope != Scope::Whole || !log.kraft_snapshots().is_empty())
        });
        let logs = best_copies(logs, &session.reading);
        let log = logs.first().with_context(|| {
            format!("{}: no __cluster_metadata-0 is here; a ZooKeeper cluster has none", self.path.display())
        })?;
        let (cluster, problems) = cluster::load(log, &session.reading);
        problems.into_iter().try_for_each(|met| session.met(met, log.topic_partition()))?;

        let (label, selection) = (log.label(), self.select.selection());
        let mut items = Vec::new();
        if selection.is_all() {
            items.push(Item::Cluster(&label, &cluster));
            items.extend(cluster.features.iter().map(|(name, level)| Item::Feature(name, *level)));
            for (role, nodes) in [("controller", &cluster.controllers), ("broker", &cluster.brokers)] {
                items.extend(nodes.iter().map(|(id, node)| Item::Node {
                    role,
                    id: *id,
                    node,
                    settings: cluster.broker_settings.get(&id.to_string()),
                }));
            }
        }
        for (name, id) in &cluster.topic_ids {
            let Some(topic) = cluster.topics.get(id) else { continue };
            let partitions = topic
                .partitions
                .iter()
                .map(|(number, assignment)| (TopicPartition { topic: name.clone(), partition: *number }, assignment));
            let mut partitions = partitions.filter(|(name, _)| selection.takes(Some(name))).peekable();
            if selection.is_all() || partitions.peek().is_some() {
                items.push(Item::Topic { id: *id, topic, settings: cluster.topic_settings.get(name) });
            }
            items.extend(partitions.map(|(name, assignment)| Item::Partition(&log.dir, name, assignment)));
        }
        anyhow::ensure!(!items.is_empty(), "the cluster has no partition that matches --topic and --partition");
        if session.format == Format::Table {
            items.sort_by_key(|item| matches!(item, Item::Partition(..)));
        }
        Ok(items.iter().try_for_each(|item| session.report(item))?)
    }
}
