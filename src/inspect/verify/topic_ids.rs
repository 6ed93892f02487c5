//! Whether a KRaft broker will take each partition's directory for its own, or set it aside.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use super::partition::Checked;
use crate::finding::{Code, Consequence, Finding, Severity, shell_path};
use crate::format::names;
use crate::inspect::brokers::Broker;
use crate::inspect::cluster::{Cluster, topic_history};
use crate::log::Reading;
use crate::log::partition::{Partition, Scope};
use crate::types::Uuid;

pub(super) struct TopicIds<'a> {
    broker: &'a Broker,
    reading: &'a Reading,
    /// How many partitions of each topic have each id.
    votes: HashMap<&'a str, HashMap<Uuid, usize>>,
    history: OnceCell<BTreeSet<Uuid>>,
}

fn sets_aside(finding: Finding, checked: &Checked) -> Finding {
    match checked.sound {
        Some(_) => Finding { lost: checked.sound, ..finding.rated(Severity::Error).causing(Consequence::LosesData) },
        None => finding.rated(Severity::Note).causing(Consequence::SelfHeals),
    }
}

impl<'a> TopicIds<'a> {
    pub fn new(broker: &'a Broker, checked: &[Checked], reading: &'a Reading) -> Self {
        let mut votes = HashMap::<_, HashMap<_, _>>::new();
        for (partition, checked) in broker.partitions.iter().zip(checked) {
            if let Some((topic, id)) = partition.topic().zip(checked.topic_id) {
                *votes.entry(topic).or_default().entry(id).or_default() += 1;
            }
        }
        Self { broker, reading, votes, history: OnceCell::new() }
    }

    /// The topic's id by the metadata log, or else by most of its partitions.
    fn right_id(&self, topic: &str) -> Option<Uuid> {
        let by_majority = || {
            let votes = self.votes.get(topic)?;
            votes.iter().find(|(_, count)| **count * 2 > votes.values().sum()).map(|(id, _)| *id)
        };
        self.broker.cluster().map_or_else(by_majority, |cluster| cluster.topic_ids.get(topic).copied())
    }

    pub fn check(&self, partition: &Partition, checked: &mut Checked) {
        let Some(topic) = partition.topic().filter(|_| partition.scope == Scope::Whole && !partition.is_metadata_log())
        else {
            return;
        };
        if partition.context().is_none() {
            return;
        }
        let (path, right) = (partition.dir.join(names::PARTITION_METADATA), self.right_id(topic));
        let remedy = right.map(|id| {
            format!(
                "If this is the data of {topic}, give it the topic's id. Run: printf 'version: 0\\ntopic_id: {id}' > {}",
                shell_path(&path)
            )
        });
        for malformed in checked.findings.iter_mut().filter(|finding| finding.code == Code::PartitionMetadataMalformed)
        {
            malformed.remedy.clone_from(&remedy);
        }
        let is_there = partition.others.iter().any(|file| file == names::PARTITION_METADATA);
        let finding = match (checked.topic_id, self.broker.cluster()) {
            // A running broker writes the file just before the first append.
            (None, _) if is_there || !self.broker.is_kraft() || checked.sound.is_none() || path.exists() => None,
            (None, _) => Some(sets_aside(
                Finding::new(Code::PartitionMetadataMissing, &path, "the partition has data and no topic id"),
                checked,
            )),
            (Some(id), Some(cluster)) => self.against_metadata(partition, id, cluster, checked),
            (Some(id), None) if right == Some(id) || self.broker.is_live => None,
            (Some(id), None) => {
                let finding = Finding::new(
                    Code::TopicIdMismatch,
                    &path,
                    format!("the topic id is {id}, and other partitions of {topic} have another"),
                );
                Some(match right {
                    None => finding.rated(Severity::Warning).causing(Consequence::None),
                    Some(_) if self.broker.is_kraft() => sets_aside(finding, checked),
                    Some(_) => finding.causing(Consequence::FailsReads),
                })
            }
        };
        checked.findings.extend(finding.map(|finding| Finding {
            remedy: remedy.filter(|_| finding.code != Code::PartitionNotAssigned),
            ..finding
        }));
    }

    fn against_metadata(
        &self,
        partition: &Partition,
        id: Uuid,
        cluster: &Cluster,
        checked: &Checked,
    ) -> Option<Finding> {
        let (name, path) = (partition.topic_partition()?, partition.dir.join(names::PARTITION_METADATA));
        let note =
            |why: &str| Some(Finding::new(Code::PartitionNotAssigned, &partition.dir, why).causing(Consequence::None));
        let is_assigned = cluster
            .topics
            .get(&id)
            .and_then(|topic| topic.partitions.get(&name.partition))
            .is_some_and(|assignment| self.broker.node_id().is_none_or(|node| assignment.replicas.contains(&node)));
        let right = match cluster.topic_ids.get(&name.topic) {
            Some(right) if *right == id && is_assigned => return None,
            Some(right) if *right == id => {
                return note("the partition is not assigned to this broker, which will set it aside");
            }
            // On a running broker the metadata log and this file are not of one moment.
            _ if self.broker.is_live => return None,
            None => return note("the cluster has no topic of this name, so the broker will not serve it"),
            Some(right) => right,
        };
        let finding = Finding::new(
            Code::TopicIdMismatch,
            &path,
            format!("the topic id is {id}, and the metadata log has {right}"),
        );
        if is_assigned {
            // The broker keeps it for the other topic's sake, and then cannot open it under its name.
            return Some(finding.causing(Consequence::FailsReads));
        }
        let (log, _) = self.broker.metadata.as_ref()?;
        if !cluster.topics.contains_key(&id)
            && self.history.get_or_init(|| topic_history(log, self.reading)).contains(&id)
        {
            return note("it is of an earlier topic of this name, which was deleted; the broker will set it aside");
        }
        Some(sets_aside(finding, checked))
    }
}
