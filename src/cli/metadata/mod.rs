//! `kdump metadata`.

mod leaders;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use clap::{Args, ValueHint};

use super::args::{Format, Output, Select, SetupArgs};
use super::session::{Session, Status};
use super::{Run, terminal, values};
use crate::error::{Result, did_you_mean};
use crate::log::discover::Selection;
use crate::problem::shell_path;
use crate::query::remains;
use crate::render::cluster::answer::Answer;
use crate::render::cluster::offline::{Offline, Successors};
use crate::render::cluster::{Deleted, Item, Role};
use crate::render::words::second;
use crate::state::Brokers;
use crate::state::account::Account;
use crate::state::cluster::Cluster;
use crate::state::history::{Change, Moment};
use crate::state::setup::Setup;
use crate::types::TopicPartition;

/// Say what happened to a cluster, and print its state without secrets
#[derive(Args)]
#[command(after_help = "\
Of several nodes, the newest intact metadata log is read.

Examples:
  kdump metadata /var/lib/kafka/data
  kdump metadata node-1 node-2 node-3 --history
  kdump metadata /var/lib/kafka/data --topic orders --at '2026-01-14 09:00' --json
  kdump metadata /var/lib/kafka/data --zookeeper-data /var/lib/zookeeper")]
pub struct Metadata {
    /// Log directories, __cluster_metadata-0, or one of its snapshots [default: the log directories
    /// of --config]
    #[arg(value_name = "PATH", value_hint = ValueHint::AnyPath,
        required_unless_present_any = ["config", "env", "zookeeper_data"])]
    paths: Vec<PathBuf>,
    /// The state as it was after this offset of the metadata log, or at this time
    #[arg(long, value_name = "OFFSET|TIME", allow_hyphen_values = true,
        value_parser = values::moment, conflicts_with = "zookeeper_data")]
    at: Option<Moment>,
    /// List every change that the log still has, and not only the latest
    #[arg(long)]
    history: bool,
    #[command(flatten)]
    setup: SetupArgs,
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
        let reading = &session.reading.clone();
        let setup = self.setup.read(reading)?;
        let mut brokers = Brokers::load(&self.paths, &Selection::default(), &setup, reading);
        for error in std::mem::take(&mut brokers.errors) {
            session.fail(error)?;
        }
        let Some(mut account) = Account::read(&brokers, &setup, self.at, reading)? else {
            if session.status == Status::Failed {
                return Ok(());
            }
            bail!(
                "The paths hold no __cluster_metadata-0. A ZooKeeper cluster has none: give \
                 ZooKeeper's dataDir with --zookeeper-data."
            );
        };
        self.check_reach(&account)?;
        for met in std::mem::take(&mut account.problems) {
            if let Some(problem) = session.carry_on(met)? {
                session.problem(problem)?;
            }
        }
        for note in &account.notes {
            session.remark(&format!("note: {note}"));
        }

        let selection = self.select.selection();
        let mut log_dirs = BTreeSet::new();
        for broker in &brokers.all {
            log_dirs.extend(broker.node.log_dirs.iter().map(|dir| dir.path.as_path()));
        }
        let remains = remains::of(&account.deleted, &log_dirs, reading);
        let mut deleted = Vec::new();
        for (id, topic) in &account.deleted {
            if is_named(&topic.topic.name, &selection) {
                deleted.push(Deleted {
                    id: *id,
                    deleted: topic,
                    remains: remains.get(id).map_or(&[], Vec::as_slice),
                    is_recreated: account.cluster.topic(&topic.topic.name).is_some(),
                });
            }
        }
        deleted.sort_by_key(|it| std::cmp::Reverse(it.deleted.deleted_at));
        let items = items(&account, &selection);
        if items.is_empty() && (deleted.is_empty() || selection.topics.is_empty()) {
            bail!(no_match(&account.cluster, &selection));
        }
        let mut changes: Vec<_> = account.history.changes.iter().collect();
        changes.retain(|change| is_selected(change, &selection));
        let offline = self.offline(&account.cluster, &setup, session);
        let answer = Answer {
            account: &account,
            items: &items,
            deleted: &deleted,
            changes: &changes,
            offline: &offline,
            is_narrow: !selection.is_all(),
            has_all_changes: self.history,
        };
        Ok(show(&answer, session)?)
    }
}

impl Metadata {
    /// The selected partitions that have no leader.
    fn offline<'a>(&self, cluster: &'a Cluster, setup: &Setup, session: &Session) -> Offline<'a> {
        let selection = self.select.selection();
        let mut partitions = cluster.offline();
        partitions.retain(|(name, _)| selection.takes(Some(name)));
        let mut successors = Successors::default();
        // An election needs a cluster that runs, and the copies as they are now.
        let can_elect = cluster.has_broker_up() && self.at.is_none();
        if can_elect && !partitions.is_empty() && session.format == Format::Text {
            let names = partitions.iter().map(|(name, _)| name).collect();
            let now = values::now();
            successors = leaders::successors(&names, &self.paths, setup, now, &session.reading);
        }
        let mut words = vec!["kdump verify".to_string()];
        words.extend(self.paths.iter().map(|path| shell_path(path)));
        words.extend(self.setup.words());
        Offline {
            cluster,
            partitions,
            successors,
            verify_command: words.join(" "),
        }
    }

    /// Another state must not pass for the one that was asked for.
    fn check_reach(&self, account: &Account) -> anyhow::Result<()> {
        let history = &account.history;
        let Some(moment) = self.at else {
            return Ok(());
        };
        if let Some((last, _)) = history.last {
            if let Moment::Offset(at) = moment {
                ensure!(
                    at <= last || history.is_cut,
                    "The metadata log ends at offset {last}, before offset {at}. Write a time as \
                     2026-01-14 or 2026-01-14T09:00."
                );
            }
            return Ok(());
        }
        // No record of the log counts, so the state is that of the snapshot.
        let start = account.cluster.snapshot_offset.unwrap_or_default();
        if let Moment::Offset(at) = moment
            && (at + 1 == start || (start <= at && history.is_cut))
        {
            return Ok(());
        }
        match history.first {
            Some((offset, time)) => {
                let time = second(time);
                bail!("The metadata log reaches back only to offset {offset}, {time}.")
            }
            None => bail!(
                "There is only a snapshot, of the state before offset {start}, and no log to go \
                 with it."
            ),
        }
    }
}

fn is_named(topic: &str, selection: &Selection) -> bool {
    selection.topics.is_empty() || selection.topics.iter().any(|name| name == topic)
}

fn is_selected(change: &Change, selection: &Selection) -> bool {
    match (change.what.partition(), change.what.topic()) {
        (Some(partition), _) => selection.takes(Some(partition)),
        (None, Some(topic)) => is_named(topic, selection),
        (None, None) => selection.is_all(),
    }
}

fn no_match(cluster: &Cluster, selection: &Selection) -> String {
    let mut typed = selection.topics.iter();
    let Some(unknown) = typed.find(|name| cluster.topic(name).is_none()) else {
        return "The cluster has no partition that matches --topic and --partition.".into();
    };
    let topics = cluster.all_topics();
    let near = did_you_mean(unknown, topics.iter().map(|(_, topic)| topic.name.as_str()));
    format!("The cluster has no topic {unknown}.{near}")
}

/// The parts of the state that were selected, in the order in which they are printed.
fn items<'a>(account: &'a Account, selection: &Selection) -> Vec<Item<'a>> {
    let cluster = &account.cluster;
    let mut items = Vec::new();
    if selection.is_all() {
        items.push(Item::Cluster(account));
        for (name, level) in &cluster.features {
            items.push(Item::Feature(name, *level));
        }
        items.extend(cluster.voters.iter().map(Item::Voter));
        let roles = [
            (Role::Controller, &cluster.controllers),
            (Role::Broker, &cluster.brokers),
        ];
        for (role, nodes) in roles {
            for (id, node) in nodes {
                items.push(Item::Node {
                    role,
                    id: *id,
                    node,
                    settings: cluster.broker_settings.get(&id.to_string()),
                });
            }
        }
    }
    for (id, topic) in cluster.all_topics() {
        let mut partitions = Vec::new();
        for (number, assignment) in &topic.partitions {
            let name = TopicPartition {
                topic: topic.name.clone(),
                partition: *number,
            };
            if selection.takes(Some(&name)) {
                partitions.push(Item::Partition(account, name, assignment));
            }
        }
        if selection.is_all() || !partitions.is_empty() {
            items.push(Item::Topic {
                id,
                topic,
                settings: cluster.topic_settings.get(&topic.name),
                is_being_deleted: cluster.being_deleted.contains(&topic.name),
            });
        }
        items.append(&mut partitions);
    }
    items
}

fn show(answer: &Answer, session: &mut Session) -> Result<()> {
    if session.format == Format::Text {
        return terminal::show(session, |screen| answer.show(screen));
    }
    let mut items: Vec<_> = answer.items.iter().collect();
    if session.format == Format::Table {
        // Each kind of row has a table of its own.
        items.sort_by_key(|item| matches!(item, Item::Partition(..)));
    }
    for item in items {
        terminal::report(session, item)?;
    }
    for deleted in answer.deleted {
        session.report(deleted)?;
    }
    if answer.has_all_changes {
        for change in answer.changes {
            session.report(*change)?;
        }
    }
    Ok(())
}
