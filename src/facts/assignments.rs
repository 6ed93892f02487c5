//! The partitions that belong on a broker and are in none of its log directories.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::format::names::{Checkpoint, DirName, DirState};
use crate::log::discover::Selection;
use crate::log::log_dir::LogDir;
use crate::rules::replication::Standing;
use crate::state::Broker;
use crate::state::cluster::Cluster;
use crate::types::{NodeId, Offset, TopicPartition, Uuid, any_path};

/// A partition whose directory is not there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AbsentPartition {
    pub name: TopicPartition,
    /// Whether the cluster gives it to this broker. Otherwise only a checkpoint tells of it.
    pub is_assigned: bool,
    /// The id of the log directory that the controller has it in.
    pub directory: Option<Uuid>,
    pub trace: Option<Trace>,
    pub standing: Standing,
}

/// What a log directory's checkpoints remember of a partition.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trace {
    #[serde(with = "any_path")]
    pub log_dir: PathBuf,
    pub start: Offset,
    pub reached: Offset,
}

impl Trace {
    fn in_log_dir(log_dir: &LogDir, name: &TopicPartition) -> Option<Self> {
        let high_watermark = log_dir.offset(Checkpoint::HighWatermark, name);
        let recovery_point = log_dir.offset(Checkpoint::RecoveryPoint, name);
        Some(Self {
            log_dir: log_dir.path.clone(),
            start: log_dir
                .offset(Checkpoint::LogStart, name)
                .unwrap_or_default(),
            reached: high_watermark.max(recovery_point)?,
        })
    }
}

/// The selected partitions that the cluster or the checkpoints have here, and the disks do not.
pub(super) fn absent(broker: &Broker, selection: &Selection) -> Vec<AbsentPartition> {
    let mut present = HashSet::new();
    for dir in broker.whole.iter().flat_map(|whole| &whole.dirs) {
        if let Some(name) = dir.to_str().and_then(DirName::parse)
            && matches!(name.state, DirState::Current | DirState::Future)
        {
            present.insert(name.partition);
        }
    }
    let is_absent = |name: &TopicPartition| !present.contains(name) && selection.takes(Some(name));
    match (broker.node.cluster(), broker.node.id()) {
        (Some(cluster), Some(id)) => by_cluster(broker, cluster, id, is_absent),
        _ => by_checkpoints(broker, is_absent),
    }
}

fn by_cluster(
    broker: &Broker,
    cluster: &Cluster,
    id: NodeId,
    is_absent: impl Fn(&TopicPartition) -> bool,
) -> Vec<AbsentPartition> {
    let mut absent = Vec::new();
    for topic in cluster
        .topics
        .values()
        .chain(cluster.topics_without_id.values())
    {
        if cluster.being_deleted.contains(&topic.name) {
            continue;
        }
        for (partition, assignment) in &topic.partitions {
            if !assignment.replicas.contains(&id) {
                continue;
            }
            let name = TopicPartition {
                topic: topic.name.clone(),
                partition: *partition,
            };
            if is_absent(&name) {
                let mut log_dirs = broker.whole.iter();
                absent.push(AbsentPartition {
                    is_assigned: true,
                    directory: assignment.directory_on(id),
                    trace: log_dirs.find_map(|whole| Trace::in_log_dir(&whole.log_dir, &name)),
                    standing: broker.node.standing(&name),
                    name,
                });
            }
        }
    }
    absent
}

/// After a clean stop, the recovery points list just the partitions that were there.
fn by_checkpoints(
    broker: &Broker,
    is_absent: impl Fn(&TopicPartition) -> bool,
) -> Vec<AbsentPartition> {
    let mut absent = Vec::new();
    for whole in &broker.whole {
        let log_dir = &whole.log_dir;
        let Some(listed) = log_dir.checkpoint(Checkpoint::RecoveryPoint).parsed() else {
            continue;
        };
        for (name, end) in listed {
            if log_dir.stopped_cleanly && *end > Offset(0) && is_absent(name) {
                absent.push(AbsentPartition {
                    name: name.clone(),
                    is_assigned: false,
                    directory: None,
                    trace: Trace::in_log_dir(log_dir, name),
                    standing: Standing::Unknown,
                });
            }
        }
    }
    absent.sort_by(|one, other| one.name.cmp(&other.name));
    absent
}
