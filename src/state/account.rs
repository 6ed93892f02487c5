//! The fullest account of a cluster that some paths give: its state, and how it came about.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::brokers::Brokers;
use super::cluster::{Cluster, DeletedTopic};
use super::history::{History, Moment};
use super::metadata_log;
use super::setup::Setup;
use crate::error::Result;
use crate::log::Reading;
use crate::log::copies::best_copies;
use crate::log::partition::{Partition, Scope};
use crate::problem::Problem;
use crate::types::Uuid;

/// A cluster's state and history, from one metadata log or one ZooKeeper.
pub struct Account {
    /// The directory that was read.
    pub dir: PathBuf,
    /// The same, or the one file in it that was named.
    pub label: PathBuf,
    pub cluster: Cluster,
    pub history: History,
    /// All that the files remember, by their ids.
    pub deleted: BTreeMap<Uuid, DeletedTopic>,
    /// The damage that was met, also in copies that were then passed over.
    pub problems: Vec<Result<Problem>>,
    /// What else the reader should know, in words.
    pub notes: Vec<String>,
}

impl Account {
    /// The state at a moment, or with `None` at the end. `None` if nothing here holds a state.
    pub fn read(
        brokers: &Brokers,
        setup: &Setup,
        at: Option<Moment>,
        reading: &Reading,
    ) -> Result<Option<Self>> {
        let logs = metadata_logs(brokers);
        let is_kraft = brokers.all.iter().any(|broker| broker.node.is_kraft());
        if !setup.zookeeper_data.is_empty() && (logs.is_empty() || !is_kraft) {
            return Self::of_zookeeper(brokers, setup, reading);
        }
        let Some(mut account) = Self::of_best_log(logs, at, reading) else {
            return Ok(None);
        };
        let ids = brokers.all.iter().filter_map(|it| it.node.cluster_id());
        let clusters = BTreeSet::from_iter(ids).len();
        if clusters > 1 {
            account.notes.push(format!(
                "The paths hold {clusters} clusters. This is about the one in {}.",
                account.dir.display()
            ));
        }
        Ok(Some(account))
    }

    /// The newest intact log, or else the newest.
    fn of_best_log(
        mut logs: Vec<Partition>,
        at: Option<Moment>,
        reading: &Reading,
    ) -> Option<Self> {
        let mut damaged: Option<Self> = None;
        while let Some(best) = best_copies(logs.clone(), reading).into_iter().next() {
            let mut account = Self::of_log(&best, at, reading);
            if account.problems.is_empty() {
                if let Some(damaged) = damaged {
                    account.problems = damaged.problems;
                    account.notes.push(format!(
                        "{} is damaged, so the copy in {} was read.",
                        damaged.dir.display(),
                        account.dir.display()
                    ));
                }
                return Some(account);
            }
            damaged.get_or_insert(account);
            logs.retain(|log| log.dir != best.dir);
        }
        damaged
    }

    fn of_log(log: &Partition, at: Option<Moment>, reading: &Reading) -> Self {
        let (mut cluster, history, mut problems) = metadata_log::load_until(log, at, reading);
        let deleted = std::mem::take(&mut cluster.deleted);
        // The present state is the one that a node would load, from the newest snapshot. Without
        // any snapshot, that is the state that was just replayed.
        if at.is_none() && !log.kraft_snapshots().is_empty() {
            let (present, more) = metadata_log::load(log, reading);
            cluster = present;
            for met in more {
                if !problems.iter().any(|known| is_same(known, &met)) {
                    problems.push(met);
                }
            }
        }
        for problem in problems.iter_mut().flatten() {
            problem.partition = log.topic_partition().cloned();
        }
        Self {
            dir: log.dir.clone(),
            label: log.label(),
            cluster,
            history,
            deleted,
            problems,
            notes: Vec::new(),
        }
    }

    fn of_zookeeper(brokers: &Brokers, setup: &Setup, reading: &Reading) -> Result<Option<Self>> {
        // Where the files could not be read, the brokers' errors say why.
        let Some(newest) = &brokers.zookeeper else {
            return Ok(None);
        };
        let mut notes = Vec::new();
        for error in &newest.passed_over {
            notes.push(format!(
                "{error} The state was rebuilt without this snapshot."
            ));
        }
        let zookeeper = newest.with_history(reading);
        let own_id = brokers.all.iter().find_map(|it| it.node.cluster_id());
        let root = setup.configs.iter().find_map(|it| it.zookeeper_root());
        let Some(tenant) = zookeeper.tenant_for(root, own_id) else {
            return Err(zookeeper.lacks(root, own_id));
        };
        if let Some(own_id) = own_id
            && own_id != tenant.id
        {
            notes.push(format!(
                "This is cluster {}, but the broker's directories belong to cluster {own_id}.",
                tenant.id
            ));
        }
        Ok(Some(Self {
            dir: zookeeper.dir.clone(),
            label: zookeeper.dir.clone(),
            cluster: tenant.cluster.clone(),
            history: tenant.history.clone(),
            deleted: tenant.cluster.deleted.clone(),
            problems: Vec::new(),
            notes,
        }))
    }
}

fn is_same(one: &Result<Problem>, other: &Result<Problem>) -> bool {
    match (one, other) {
        (Ok(one), Ok(other)) => one == other,
        (Err(one), Err(other)) => one.to_string() == other.to_string(),
        _ => false,
    }
}

/// Those in the paths, or else those that the configurations lead to.
fn metadata_logs(brokers: &Brokers) -> Vec<Partition> {
    let mut logs = Vec::new();
    for partition in brokers.all.iter().flat_map(|broker| &broker.partitions) {
        // A copy under another name is known by its snapshots, and a lone file is taken on trust.
        let may_be_one = partition.scope != Scope::Whole || !partition.kraft_snapshots().is_empty();
        if partition.is_metadata_log() || (partition.name.is_none() && may_be_one) {
            logs.push(partition.clone());
        }
    }
    if logs.is_empty() {
        for broker in &brokers.all {
            logs.extend(broker.node.metadata().map(|metadata| metadata.log.clone()));
        }
    }
    logs
}
