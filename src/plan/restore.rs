//! Bringing partitions back, at their old offsets, into the topics that a cluster now has under their names.

use std::collections::BTreeMap;
use std::path::Path;

use super::checkpoints::deleted_up_to;
use super::salvage::copy::{Adoption, Options};
use super::salvage::{Given, Plan};
use super::step::{Action, Step};
use crate::disk::Ownership;
use crate::error::{Error, Result};
use crate::format::meta::Properties;
use crate::format::names::FileKind;
use crate::internal_topics::InternalTopic;
use crate::log::Reading;
use crate::log::partition::{Partition, Scope, SettingsSource};
use crate::rules::indexing::DEFAULT_INTERVAL_BYTES;
use crate::rules::retention::{Candidate, DEFAULT_RETENTION_MS, Retention};
use crate::state::cluster::Cluster;
use crate::state::{Broker, Brokers};
use crate::types::{NodeId, Offset, Timestamp, TopicPartition};

/// What a person has to do, or to know, besides the steps.
pub enum Advice {
    /// The topic has to be made first. It had this many partitions, or at least that many if its settings are unknown.
    CreateTopic {
        topic: String,
        partitions: usize,
        settings: Option<Properties>,
    },
    /// The topic has no such partition, or this broker is not among its replicas.
    NotAssigned {
        name: TopicPartition,
        replicas: Vec<NodeId>,
    },
    /// Retention would delete records at once: surely, or if the broker has Kafka's default.
    Expires {
        topic: String,
        is_certain: bool,
    },
    OtherReplicas {
        topic: String,
        replicas: Vec<NodeId>,
    },
    GroupOffsets {
        topic: String,
    },
}

impl Advice {
    /// Whether a partition stays out for it.
    pub fn is_blocking(&self) -> bool {
        matches!(self, Self::CreateTopic { .. } | Self::NotAssigned { .. })
    }
}

#[derive(Default)]
pub struct Restoration {
    pub steps: Vec<Step>,
    /// Each kind once for each topic.
    pub advice: Vec<Advice>,
    /// The partitions that an earlier run has restored already.
    pub done: usize,
}

pub struct Restorer<'a> {
    pub target: &'a Broker,
    pub log_dir: &'a Path,
    pub now: Timestamp,
    pub reading: &'a Reading,
    /// Whether the journal that this run goes on with has put files in this directory.
    pub is_restored: &'a dyn Fn(&Path) -> bool,
}

impl Restorer<'_> {
    pub fn plan(&self, sources: &Brokers, partitions: Vec<Partition>) -> Result<Restoration> {
        let unknown = "no intact metadata log was found, so the topics' ids are unknown; give --config if it lies on another disk";
        let cluster = self
            .target
            .node
            .cluster()
            .ok_or_else(|| Error::refused(self.log_dir, unknown))?;
        let mut by_topic = BTreeMap::<String, BTreeMap<i32, Partition>>::new();
        for source in partitions {
            let unnamed = || {
                Error::refused(
                    &source.label(),
                    "restore takes whole partitions, in directories named like orders-0",
                )
            };
            let name = source
                .topic_partition()
                .filter(|_| source.scope == Scope::Whole)
                .cloned()
                .ok_or_else(unnamed)?;
            // The coordinators' records and the metadata are about the old cluster, and would harm the new one.
            if InternalTopic::named(&name.topic).is_some() {
                continue;
            }
            let dir = source.dir.clone();
            if let Some(other) = by_topic
                .entry(name.topic.clone())
                .or_default()
                .insert(name.partition, source)
            {
                return Err(Error::refused(
                    &dir,
                    format!(
                        "{} is a copy of {name} too; name only the one that you want",
                        other.dir.display()
                    ),
                ));
            }
        }
        let mut restoration = Restoration::default();
        for (topic, partitions) in by_topic {
            match cluster.topic(&topic) {
                Some(_) => self.topic(topic, partitions, cluster, &mut restoration)?,
                None => restoration
                    .advice
                    .push(self.old_topic(topic, &partitions, sources)),
            }
        }
        Ok(restoration)
    }

    /// What the topic was like, by the metadata log of the source or by this cluster's memory of its deletion.
    fn old_topic(
        &self,
        topic: String,
        partitions: &BTreeMap<i32, Partition>,
        sources: &Brokers,
    ) -> Advice {
        let id = partitions
            .values()
            .find_map(|partition| partition.topic_id().parsed().copied());
        let mut nodes = sources
            .all
            .iter()
            .chain([self.target])
            .map(|broker| &broker.node);
        let known = nodes.find_map(|node| {
            let current = node.cluster().and_then(|it| {
                Some((
                    it.topics.get(&id?)?,
                    it.topic_settings.get(&topic).cloned().unwrap_or_default(),
                ))
            });
            let deleted = || {
                node.deleted_topics()
                    .find(|(old, _)| Some(**old) == id)
                    .map(|(_, old)| (&old.topic, old.settings.clone()))
            };
            current
                .or_else(deleted)
                .map(|(old, settings)| (old.partitions.len(), settings))
        });
        let least = partitions
            .keys()
            .max()
            .map_or(1, |highest| *highest as usize + 1);
        Advice::CreateTopic {
            topic,
            partitions: known.as_ref().map_or(least, |known| known.0),
            settings: known.map(|known| known.1),
        }
    }

    fn topic(
        &self,
        topic: String,
        partitions: BTreeMap<i32, Partition>,
        cluster: &Cluster,
        restoration: &mut Restoration,
    ) -> Result<()> {
        let (node, mut others, mut expiry, before) =
            (&self.target.node, Vec::new(), None, restoration.steps.len());
        for (partition, source) in partitions {
            let name = TopicPartition {
                topic: topic.clone(),
                partition,
            };
            let assignment = cluster.assignment(&name);
            let Some(assignment) =
                assignment.filter(|it| node.id().is_some_and(|id| it.replicas.contains(&id)))
            else {
                restoration.advice.push(Advice::NotAssigned {
                    name,
                    replicas: assignment.map(|it| it.replicas.clone()).unwrap_or_default(),
                });
                continue;
            };
            let dir = self.log_dir.join(name.to_string());
            if (self.is_restored)(&dir) {
                restoration.done += 1;
                continue;
            }
            self.check_empty(&name, &dir)?;
            others.extend(
                assignment
                    .replicas
                    .iter()
                    .filter(|replica| Some(**replica) != node.id()),
            );
            // The settings are those of the new topic, which has the source's name.
            let settings = node.settings_of(&source.in_log_dir(node.log_dirs.first().cloned()));
            let owner = Ownership::within(if self.reading.store.is_dir(&dir) {
                &dir
            } else {
                self.log_dir
            })?;
            let adoption = Some(Adoption {
                topic_id: cluster.topic_ids[&topic],
                leader_epoch: assignment.leader_epoch,
                owner,
            });
            let options = Options {
                interval_bytes: settings
                    .index_interval_bytes
                    .unwrap_or(DEFAULT_INTERVAL_BYTES),
                adoption,
                ..Options::default()
            };
            let start = source.log_start().max(
                source
                    .context()
                    .map_or_else(|| deleted_up_to(&source), |_| None)
                    .unwrap_or_default(),
            );
            let plan = Plan::make(
                vec![source],
                Given {
                    ends_all: true,
                    ..Given::default()
                },
                self.reading,
            )?;

            let expires = settings
                .retention()
                .is_some_and(|retention| self.expires(&plan, retention));
            let may_expire =
                settings.policy.is_none_or(|it| it.deletes) && settings.retention_ms.is_none();
            let by_default = may_expire
                && self.expires(
                    &plan,
                    Retention {
                        ms: Some(DEFAULT_RETENTION_MS),
                        bytes: None,
                    },
                );
            expiry = expiry.max((expires || by_default).then_some(expires));
            let action = Action::Restore(plan.into(), options, start);
            restoration.steps.push(Step {
                partition: Some(name),
                expires,
                ..Step::new(action, &dir, None)
            });
        }
        others.sort();
        others.dedup();
        restoration
            .advice
            .extend(expiry.map(|is_certain| Advice::Expires {
                topic: topic.clone(),
                is_certain,
            }));
        restoration
            .advice
            .extend((!others.is_empty()).then(|| Advice::OtherReplicas {
                topic: topic.clone(),
                replicas: others,
            }));
        restoration
            .advice
            .extend((restoration.steps.len() > before).then_some(Advice::GroupOffsets { topic }));
        Ok(())
    }

    /// The old records need the offsets from their own first on, so the new partition must never have given any out.
    fn check_empty(&self, name: &TopicPartition, dir: &Path) -> Result<()> {
        for present in self
            .target
            .partitions
            .iter()
            .filter(|partition| partition.topic_partition() == Some(name))
        {
            let has_bytes = |number| present.store.len_of(&present.path(number, FileKind::Log)) > 0;
            if present.selected().any(has_bytes) || present.log_start() > Offset(0) {
                let reason = "this partition has or had records, which would be lost; restore into a topic that is new and empty";
                return Err(Error::refused(&present.dir, reason));
            }
            if present.dir != dir {
                return Err(Error::refused(
                    &present.dir,
                    "the partition lies here, so give this log directory to --into",
                ));
            }
        }
        Ok(())
    }

    fn expires(&self, plan: &Plan, retention: Retention) -> bool {
        let ends = plan
            .segments
            .iter()
            .skip(1)
            .map(|next| next.base)
            .chain([plan.end]);
        let candidates = plan.segments.iter().zip(ends).map(|(segment, end)| {
            let time = segment
                .runs
                .iter()
                .flat_map(|run| [run.head.max_timestamp, run.tail.max_timestamp])
                .max();
            Candidate {
                bytes: segment.bytes,
                end,
                time: time.filter(|time| time.0 >= 0).unwrap_or(self.now),
            }
        });
        !retention
            .expired(
                &candidates.collect::<Vec<_>>(),
                Offset::MIN,
                plan.end,
                self.now,
            )
            .is_empty()
    }
}
