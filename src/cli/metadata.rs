//! `kdump metadata`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use clap::{Args, ValueHint};

use super::args::{Format, Output, Select};
use super::session::{Session, Status};
use super::{Run, terminal, values};
use crate::log::copies::best_copies;
use crate::log::discover::Selection;
use crate::log::partition::{Partition, Scope};
use crate::query::remains;
use crate::render::cluster::answer::Answer;
use crate::render::cluster::{Deleted, Item};
use crate::render::words::second;
use crate::state::cluster::Cluster;
use crate::state::history::{History, Moment};
use crate::state::metadata_log;
use crate::types::TopicPartition;

/// Say what happened to a KRaft cluster, and print its state without secrets
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump metadata /var/lib/kafka/data
  kdump metadata /var/lib/kafka/data --history
  kdump metadata /var/lib/kafka/data --topic orders --at '2026-01-14 09:00' --json")]
pub struct Metadata {
    /// __cluster_metadata-0, one of its snapshots, or a directory above it
    #[arg(value_hint = ValueHint::AnyPath)]
    path: PathBuf,
    /// The state as it was after this offset of the metadata log, or at this time
    #[arg(long, value_name = "OFFSET|TIME", allow_hyphen_values = true, value_parser = values::moment)]
    at: Option<Moment>,
    /// List every change that the log still has, and not only the latest
    #[arg(long)]
    history: bool,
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
        let found = session.discover(std::slice::from_ref(&self.path), &Selection::default())?;
        let mut logs = found.partitions;
        if logs.is_empty() && session.status == Status::Failed {
            return Ok(());
        }
        logs.retain(|log| {
            log.is_metadata_log()
                || log.name.is_none()
                    && (log.scope != Scope::Whole || !log.kraft_snapshots().is_empty())
        });
        let logs = best_copies(logs, &session.reading);
        let log = logs.first().with_context(|| {
            format!(
                "{}: no __cluster_metadata-0 is here; a ZooKeeper cluster has none",
                self.path.display()
            )
        })?;
        let (past, history, mut problems) =
            metadata_log::load_until(log, self.at, &session.reading);
        self.check_reach(&past, &history)?;
        // The present state is the one that a node would load, from the newest snapshot.
        let present = self
            .at
            .is_none()
            .then(|| metadata_log::load(log, &session.reading));
        let present =
            present.map(|(present, more)| {
                let told: Vec<_> = problems
                    .iter()
                    .map(|met| met.as_ref().map_err(ToString::to_string).cloned())
                    .collect();
                problems.extend(more.into_iter().filter(|met| {
                    !told.contains(&met.as_ref().map_err(ToString::to_string).cloned())
                }));
                present
            });
        problems
            .into_iter()
            .try_for_each(|met| session.met(met, log.topic_partition()))?;
        let (cluster, label, selection) = (
            present.as_ref().unwrap_or(&past),
            log.label(),
            self.select.selection(),
        );

        let log_dirs = found
            .log_dirs
            .iter()
            .map(|whole| &whole.log_dir)
            .chain(&log.log_dir);
        let log_dirs: BTreeSet<_> = log_dirs.map(|log_dir| log_dir.path.as_path()).collect();
        let remains = remains::of(&past.deleted, &log_dirs, &session.reading);
        let deleted = past.deleted.iter().map(|(id, deleted)| Deleted {
            id: *id,
            deleted,
            remains: remains.get(id).map_or(&[], Vec::as_slice),
            is_recreated: cluster.topic_ids.contains_key(&deleted.topic.name),
        });
        let is_named = |topic: &str| {
            selection.topics.is_empty() || selection.topics.iter().any(|name| name == topic)
        };
        let mut deleted: Vec<_> = deleted
            .filter(|it| is_named(&it.deleted.topic.name))
            .collect();
        deleted.sort_by_key(|it| std::cmp::Reverse(it.deleted.deleted_at));
        let changes = history.changes.iter().filter(|change| {
            match (change.what.partition(), change.what.topic()) {
                (Some(partition), _) => selection.takes(Some(partition)),
                (None, Some(topic)) => is_named(topic),
                (None, None) => selection.is_all(),
            }
        });
        let changes: Vec<_> = changes.collect();

        let mut items = Vec::from_iter(
            selection
                .is_all()
                .then_some(Item::Cluster(&label, cluster, &history)),
        );
        items.extend(state(log, cluster, &selection));
        ensure!(
            !items.is_empty() || !deleted.is_empty() && !selection.topics.is_empty(),
            "the cluster has no partition that matches --topic and --partition"
        );
        if session.format == Format::Text {
            let (is_narrow, has_all_changes) = (!selection.is_all(), self.history);
            let (history, items, deleted, changes) = (&history, &items, &deleted, &changes);
            let answer = Answer {
                cluster,
                history,
                items,
                deleted,
                changes,
                is_narrow,
                has_all_changes,
            };
            return Ok(terminal::show(session, |screen| answer.show(screen))?);
        }
        if session.format == Format::Table {
            items.sort_by_key(|item| matches!(item, Item::Partition(..)));
        }
        items
            .iter()
            .try_for_each(|item| terminal::report(session, item))?;
        deleted
            .iter()
            .try_for_each(|deleted| session.report(deleted))?;
        Ok(changes
            .iter()
            .filter(|_| self.history)
            .try_for_each(|change| session.report(*change))?)
    }
}

impl Metadata {
    /// Another state must not pass for the one that was asked for.
    fn check_reach(&self, state: &Cluster, history: &History) -> anyhow::Result<()> {
        let start = state.snapshot_offset.unwrap_or_default();
        match (self.at, history.last) {
            (Some(Moment::Offset(at)), Some((last, _))) if at > last && !history.is_cut => {
                bail!(
                    "the metadata log ends at offset {last}, before offset {at}; write a time as 2026-01-14 or 2026-01-14T09:00"
                )
            }
            (Some(Moment::Offset(at)), None)
                if at + 1 == start || start <= at && history.is_cut =>
            {
                Ok(())
            }
            (Some(_), None) => match history.first {
                Some((offset, time)) => {
                    bail!(
                        "the metadata log reaches back only to offset {offset}, {}",
                        second(time)
                    )
                }
                None => bail!(
                    "there is only a snapshot, of the state before offset {start}, and no log to go with it"
                ),
            },
            _ => Ok(()),
        }
    }
}

fn state<'a>(log: &'a Partition, cluster: &'a Cluster, selection: &Selection) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    if selection.is_all() {
        items.extend(
            cluster
                .features
                .iter()
                .map(|(name, level)| Item::Feature(name, *level)),
        );
        items.extend(cluster.voters.iter().map(Item::Voter));
        for (role, nodes) in [
            ("controller", &cluster.controllers),
            ("broker", &cluster.brokers),
        ] {
            items.extend(nodes.iter().map(|(id, node)| Item::Node {
                role,
                id: *id,
                node,
                settings: cluster.broker_settings.get(&id.to_string()),
            }));
        }
    }
    for (name, id) in &cluster.topic_ids {
        let Some(topic) = cluster.topics.get(id) else {
            continue;
        };
        let partitions = topic.partitions.iter().map(|(number, assignment)| {
            (
                TopicPartition {
                    topic: name.clone(),
                    partition: *number,
                },
                assignment,
            )
        });
        let mut partitions = partitions
            .filter(|(name, _)| selection.takes(Some(name)))
            .peekable();
        if selection.is_all() || partitions.peek().is_some() {
            items.push(Item::Topic {
                id: *id,
                topic,
                settings: cluster.topic_settings.get(name),
            });
        }
        items.extend(
            partitions.map(|(name, assignment)| Item::Partition(&log.dir, name, assignment)),
        );
    }
    items
}
