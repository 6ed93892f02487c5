//! The step that gives a partition's replicas their new logs.

use std::collections::{BTreeSet, HashMap};

use super::copies::{Copy, Replicas, cluster_of, identity};
use super::far;
use super::target::Target;
use crate::error::Result;
use crate::format::names::FileName;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::plan::Plan;
use crate::plan::rewrite::{LogChange, OtherReplicas, Rewrite};
use crate::plan::salvage::copy::Options;
use crate::plan::salvage::markers::OpenAtEnd;
use crate::plan::salvage::new_log::NewLog;
use crate::plan::salvage::{self, OnLoss, Replica, Request};
use crate::plan::step::{Action, Step};
use crate::problem::{Code, Fix, Problem};
use crate::rules::replication::{self, Standing};
use crate::state::Broker;
use crate::state::cluster::Cluster;
use crate::types::{NodeId, Offset, TopicPartition};

const METADATA_ADVICE: &str = "kdump never pads a metadata log. Stop all nodes, and give all of \
    them to one `kdump repair`, which mends the log from the other copies. Do not remove \
    __cluster_metadata-0 unless a majority of the other voters is running and has a leader: voters \
    with an empty log can erase the whole cluster.";

const NO_REPAIR_ADVICE: &str = "kdump has no repair for this. Give another copy with --from, or \
    restore a backup.";

const UNKNOWN_REPLICAS_ADVICE: &str = "The metadata log cannot be read, so kdump cannot tell \
    whether this partition has other replicas. Give all nodes to one `kdump repair`. If no other \
    replica is left, add --replicas-gone.";

/// Plans the new logs of the brokers that were given.
pub struct LogPlanner<'a> {
    brokers: &'a [Broker],
    /// The partitions of `--from`, by their names. Those without a name may be of any partition.
    sources: HashMap<Option<&'a TopicPartition>, Vec<&'a Partition>>,
    target: &'a Target,
    reading: &'a Reading,
}

impl<'a> LogPlanner<'a> {
    /// `sources` are the copies that `--from` names. They are read, and never changed.
    pub fn new(
        brokers: &'a [Broker],
        sources: &'a [Partition],
        target: &'a Target,
        reading: &'a Reading,
    ) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for source in sources {
            by_name
                .entry(source.topic_partition())
                .or_default()
                .push(source);
        }
        Self {
            brokers,
            sources: by_name,
            target,
            reading,
        }
    }

    /// Adds the step for these replicas, if they need one, or leaves their problems to a person.
    pub fn add(&self, replicas: Replicas, plan: &mut Plan) {
        let has_problems = !replicas.reasons.is_empty()
            || replicas.members.iter().any(|copy| !copy.reasons.is_empty());
        let has_accepted_loss = replicas
            .members
            .iter()
            .any(|it| !it.accepted_losses.is_empty());
        let has_other_copies = replicas.members.len() > 1 || !self.sources.is_empty();
        let may_be_filled = has_accepted_loss && has_other_copies;
        if !has_problems && !may_be_filled {
            return;
        }
        if replicas.members.iter().any(|copy| !copy.is_readable) {
            return leave_by_hand(replicas, None, plan);
        }
        match self.new_logs(&replicas) {
            Ok((logs, others)) => self.add_step(replicas, logs, others, plan),
            Err(error) => {
                plan.errors.push(error);
                leave_by_hand(replicas, None, plan);
            }
        }
    }

    fn cluster(&self, replicas: &Replicas<'a>) -> Option<&'a Cluster> {
        cluster_of(replicas.members[0].broker, self.brokers)
    }

    /// The `--from` copies of this partition that are not among its members.
    fn sources_for(&self, replicas: &Replicas) -> Result<Vec<Partition>> {
        let members: Vec<_> = replicas
            .members
            .iter()
            .map(|it| identity(&it.partition, self.reading))
            .collect();
        let mut candidates: Vec<&Partition> = Vec::new();
        match &replicas.name {
            Some(name) => {
                candidates.extend(self.sources.get(&Some(name)).into_iter().flatten());
                candidates.extend(self.sources.get(&None).into_iter().flatten());
            }
            None => {
                candidates.extend(self.sources.values().flatten());
                candidates.sort_by_key(|source| &source.dir);
            }
        }
        let mut sources = Vec::new();
        for source in candidates {
            if !members.contains(&identity(source, self.reading)) {
                salvage::check_source(&replicas.members[0].partition, source)?;
                sources.push(source.clone());
            }
        }
        Ok(sources)
    }

    /// What the replicas that were not given can do for those that were.
    fn others(&self, replicas: &Replicas<'a>, sources: &[Partition]) -> OtherReplicas {
        let first = &replicas.members[0];
        if self.target.replicas_gone || first.partition.is_metadata_log() {
            return OtherReplicas::None;
        }
        let assignment = match (self.cluster(replicas), &replicas.name) {
            (Some(cluster), Some(name)) => cluster.assignment(name),
            _ => None,
        };
        let (Some(assignment), Some(own)) = (assignment, first.node()) else {
            return OtherReplicas::Unknown;
        };
        // A directory that was set aside is never fetched again.
        if first.partition.context().is_none() {
            return OtherReplicas::None;
        }
        let mut absent = assignment.replicas.clone();
        absent.retain(|node| {
            replicas
                .members
                .iter()
                .all(|copy| copy.node() != Some(*node))
        });
        absent.retain(|node| !self.target.gone.contains(node));
        // A node that was given and is no member has no copy that could be read.
        let can_stand_in = |node: &&NodeId| {
            let is_it = |broker: &Broker| {
                broker.node.id() == Some(**node)
                    && broker.node.cluster_id() == first.broker.node.cluster_id()
                    && !broker.whole.is_empty()
            };
            !self.brokers.iter().any(is_it)
        };
        let isr: Vec<_> = assignment
            .isr
            .iter()
            .filter(can_stand_in)
            .copied()
            .collect();
        let elr: Vec<_> = assignment
            .elr
            .iter()
            .filter(can_stand_in)
            .copied()
            .collect();
        match replication::standing(own, &absent, &isr, &elr) {
            Standing::Unknown => OtherReplicas::Unknown,
            Standing::OnlyCopy => OtherReplicas::None,
            Standing::Replaceable { by } => OtherReplicas::InSync(by),
            Standing::LastInSync { mut behind } => {
                behind.retain(|node| sources.iter().all(|source| node_of(source) != Some(*node)));
                if behind.is_empty() {
                    OtherReplicas::None
                } else {
                    OtherReplicas::Behind(behind)
                }
            }
        }
    }

    fn new_logs(&self, replicas: &Replicas<'a>) -> Result<(Vec<NewLog>, OtherReplicas)> {
        let mut sources = self.sources_for(replicas)?;
        let others = self.others(replicas, &sources);
        sources.extend(replicas.relatives.iter().cloned());

        let mut request = Request {
            replicas: Vec::new(),
            sources,
            on_loss: match others {
                OtherReplicas::InSync(_) => OnLoss::FetchAgain,
                _ => OnLoss::StandIn,
            },
            open_at_end: OpenAtEnd::Leave,
            leader_epoch: None,
            log_dirs: Vec::new(),
        };
        if let (Some(cluster), Some(name)) = (self.cluster(replicas), &replicas.name) {
            request.leader_epoch = cluster.assignment(name).map(|it| it.leader_epoch);
        }
        for (number, copy) in replicas.members.iter().enumerate() {
            let its_own = replicas
                .lacking
                .iter()
                .filter(|(node, _)| Some(*node) == copy.node());
            request.replicas.push(Replica {
                partition: copy.partition.clone(),
                seen: copy.sightings,
                remains: far::remains(&copy.partition, number, copy.sightings)?,
                lacking: its_own.map(|(_, offsets)| *offsets).collect(),
            });
            let hangs = copy
                .reasons
                .iter()
                .any(|it| it.code() == Code::TransactionHangs);
            if hangs && others == OtherReplicas::None {
                request.open_at_end = OpenAtEnd::EndIfItHangs;
            }
        }
        let cluster_id = replicas.members[0].broker.node.cluster_id();
        for broker in self.brokers {
            let is_own = std::ptr::eq(broker, replicas.members[0].broker);
            if is_own || (cluster_id.is_some() && broker.node.cluster_id() == cluster_id) {
                request
                    .log_dirs
                    .extend(broker.node.log_dirs.iter().cloned());
            }
        }
        Ok((salvage::new_logs(&request, self.reading)?, others))
    }

    /// Why a loss must not be padded on these replicas alone, if there is a reason.
    fn objection(&self, replicas: &Replicas<'a>, others: &OtherReplicas) -> Option<String> {
        let first = &replicas.members[0];
        let node = &first.broker.node;
        if first.partition.is_metadata_log() {
            return Some(METADATA_ADVICE.into());
        }
        match others {
            OtherReplicas::Behind(nodes) => Some(last_in_sync_advice(nodes)),
            OtherReplicas::Unknown => {
                let has_lost_metadata = node.is_kraft() && self.cluster(replicas).is_none();
                let has_peers = node.voters().is_some() && !node.is_only_voter();
                if has_lost_metadata && has_peers && first.partition.context().is_some() {
                    Some(UNKNOWN_REPLICAS_ADVICE.into())
                } else {
                    None
                }
            }
            OtherReplicas::None | OtherReplicas::InSync(_) => None,
        }
    }

    fn add_step(
        &self,
        replicas: Replicas<'a>,
        logs: Vec<NewLog>,
        others: OtherReplicas,
        plan: &mut Plan,
    ) {
        if logs.iter().any(NewLog::loses_records)
            && let Some(advice) = self.objection(&replicas, &others)
        {
            return leave_by_hand(replicas, Some(&advice), plan);
        }
        let topic_id = match (self.cluster(&replicas), &replicas.name) {
            (Some(cluster), Some(name)) => cluster.topic_ids.get(&name.topic).copied(),
            _ => None,
        };
        let mut changes = Vec::new();
        let mut reasons = Vec::new();
        for (copy, log) in replicas.members.into_iter().zip(logs) {
            if !has_work(&copy, &log) {
                let is_hanging = |problem: &Problem| problem.code() == Code::TransactionHangs;
                for problem in copy.reasons {
                    let advice = if is_hanging(&problem) {
                        None
                    } else {
                        Some(NO_REPAIR_ADVICE)
                    };
                    plan.by_hand.push(with_advice(problem, advice));
                }
                continue;
            }
            changes.push(LogChange {
                dir: copy.partition.dir.clone(),
                node: copy.node(),
                options: Options {
                    topic_id,
                    ..options_for(&copy, &log)
                },
                log,
            });
            if copy.reasons.is_empty() {
                reasons.extend(copy.accepted_losses);
            }
            reasons.extend(copy.reasons);
        }
        let Some(path) = changes.first().map(|change| change.dir.clone()) else {
            return plan.by_hand.extend(replicas.reasons);
        };
        reasons.extend(replicas.reasons);
        plan.steps.push(Step {
            action: Action::Rewrite(Rewrite { changes, others }),
            path,
            partition: replicas.name,
            reasons,
        });
    }
}

fn node_of(partition: &Partition) -> Option<NodeId> {
    partition.log_dir.as_ref()?.meta.parsed()?.node_id
}

/// Whether only other bytes in a `.log` can put the problem right.
fn is_of_bytes(problem: &Problem) -> bool {
    problem.fix() == Fix::RewriteSegment && problem.code() != Code::LeaderEpochMismatch
}

/// Whether writing the new log would change anything, or put any of the copy's problems right.
fn has_work(copy: &Copy, log: &NewLog) -> bool {
    if !log.is_unchanged() || log.differs_from.is_some() {
        return true;
    }
    // Where no replica has lost anything, only this one's indexes can have spoken of a loss.
    let is_false_alarm = |problem: &Problem| {
        log.is_compared && log.lost.is_empty() && problem.code() != Code::TransactionHangs
    };
    copy.reasons
        .iter()
        .any(|it| !is_of_bytes(it) || is_false_alarm(it))
}

fn options_for(copy: &Copy, log: &NewLog) -> Options {
    let mut reindexed = BTreeSet::new();
    for problem in &copy.reasons {
        if problem.fix() == Fix::RebuildIndexes || (log.is_compared && is_of_bytes(problem)) {
            reindexed.extend(base_offset_of(problem));
        }
    }
    Options {
        damaged_only: true,
        reindexed,
        ..Options::for_partition(&copy.partition, None)
    }
}

/// The base offset of the segment whose file has the problem.
pub fn base_offset_of(problem: &Problem) -> Option<Offset> {
    FileName::parse(problem.file.file_name()?.to_str()?).exact_offset()
}

fn last_in_sync_advice(behind: &[NodeId]) -> String {
    let ids: Vec<String> = behind.iter().map(ToString::to_string).collect();
    let nodes = if ids.len() == 1 { "node" } else { "nodes" };
    format!(
        "This replica was the last one in sync, so no broker can send it what it has lost. But the \
         replicas that fell behind, on {nodes} {}, may still hold those records. Give all nodes to \
         one `kdump repair`, or add their directories with --from. If they are gone for good, add \
         --replicas-gone.",
        ids.join(" and ")
    )
}

fn with_advice(mut problem: Problem, advice: Option<&str>) -> Problem {
    if let Some(advice) = advice {
        problem.other_fix = Some(Fix::ByHand(advice.into()));
    }
    problem
}

fn leave_by_hand(replicas: Replicas, advice: Option<&str>, plan: &mut Plan) {
    let own = replicas.members.into_iter().flat_map(|copy| copy.reasons);
    for problem in own.chain(replicas.reasons) {
        plan.by_hand.push(with_advice(problem, advice));
    }
}
