//! The verdict on a cluster: its quorum, and each partition with all of its copies.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;
use std::ops::ControlFlow;
use std::path::Path;

use super::compare::{Comparison, LogCopy, compare};
use super::node::{MemberFacts, Node, NodeState, Placement};
use super::pair::have_common_batches;
use super::partition::{Case, Held, Outcome};
pub use super::partition::{NewLeader, NodeProblem, Reason, Risk};
pub use super::quorum::Quorum;
use super::ranges;
use crate::error::{Error, Result};
use crate::facts::replica::Replica;
use crate::format::names::METADATA_TOPIC;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::problem::cluster::Outage;
use crate::rules::quorum::{Forms, Voter, majority};
use crate::types::{NodeId, Offset, TopicPartition, Uuid};

/// How many partitions fall under each heading.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// Those with at least two copies.
    pub compared: usize,
    /// Those with a copy that was not read whole, and so not compared.
    pub unread: usize,
    /// Those with so many keys that only a share was compared.
    pub sampled: usize,
    /// Those with a stopped replica that is shorter, and will fetch the rest.
    pub behind: usize,
    /// Those with a shorter replica of which nothing tells whether it may be elected.
    pub behind_in_doubt: usize,
    /// Those whose copies hold different records.
    pub differing: usize,
    /// Those with a copy that lacks records inside its log, which another copy has.
    pub mendable: usize,
    /// Those with a copy that still has erased records.
    pub unerased: usize,
    /// Those with offsets that no copy has.
    pub losing: usize,
    pub offsets_lost_everywhere: u64,
    /// Those that have no leader, or will have none.
    pub without_leader: usize,
    /// Those that get a leader only from a node that was not given.
    pub awaiting_others: usize,
}

/// The order in which to start stopped nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StartOrder {
    /// No order loses a record.
    Any,
    /// Nothing is lost if `last` start only once every partition has a leader.
    Some {
        first: Vec<NodeId>,
        last: Vec<NodeId>,
    },
    /// kdump knows of no order that is safe.
    None,
}

/// What the nodes of one cluster come to together.
#[derive(Debug)]
pub struct ClusterVerdict {
    pub cluster_id: String,
    pub nodes: Vec<NodeId>,
    /// The brokers and voters that the cluster has besides.
    pub not_given: Vec<NodeId>,
    pub is_kraft: bool,
    /// Whether any node tells which replicas are in sync.
    pub has_view: bool,
    /// `None` if no node tells who the voters are.
    pub quorum: Option<Quorum>,
    pub problems: Vec<NodeProblem>,
    /// What kept copies from being compared.
    pub errors: Vec<Error>,
    pub counts: Counts,
    /// One for each partition in which a short replica can be elected.
    pub risks: Vec<Risk>,
    pub start_order: StartOrder,
    pub new_leaders: Vec<NewLeader>,
}

/// Judges each cluster of which at least two nodes are given.
pub fn judge_clusters(nodes: &[Node], reading: &Reading) -> Vec<ClusterVerdict> {
    let mut clusters = BTreeMap::<&str, Vec<(NodeId, &Node)>>::new();
    for node in nodes {
        if let Some(cluster_id) = &node.facts.cluster_id
            && let Some(id) = node.facts.id
        {
            clusters.entry(cluster_id).or_default().push((id, node));
        }
    }
    let mut verdicts = Vec::new();
    for (cluster_id, mut members) in clusters {
        if members.len() > 1 {
            members.sort_by_key(|(id, _)| *id);
            verdicts.push(Members::new(members).judge(cluster_id, reading));
        }
    }
    verdicts
}

/// What the nodes have of one partition.
#[derive(Default)]
struct Gathered<'a> {
    /// As the newest view that lists the partition has it, with the node of that view.
    placement: Option<(&'a Placement, &'a MemberFacts)>,
    /// The nodes whose own views list it.
    listed_by: Vec<NodeId>,
    copies: Vec<(Held<'a>, Option<&'a Partition>)>,
}

/// The nodes of one cluster.
struct Members<'a> {
    all: Vec<(NodeId, &'a Node<'a>)>,
    by_id: BTreeMap<NodeId, &'a MemberFacts>,
    /// The one with the newest view comes first.
    by_view: Vec<&'a MemberFacts>,
}

fn view_offset(node: &MemberFacts) -> Option<Offset> {
    Some(node.view.as_ref()?.offset)
}

impl<'a> Members<'a> {
    fn new(all: Vec<(NodeId, &'a Node<'a>)>) -> Self {
        let mut by_view = Vec::from_iter(all.iter().map(|(_, node)| &node.facts));
        by_view.sort_by_key(|node| Reverse(view_offset(node)));
        Self {
            by_id: all.iter().map(|(id, node)| (*id, &node.facts)).collect(),
            by_view,
            all,
        }
    }

    fn judge(&self, cluster_id: &str, reading: &Reading) -> ClusterVerdict {
        let quorum = Quorum::judge(&self.by_view);
        let view = self.by_view[0].view.as_ref();
        let mut known = BTreeSet::new();
        known.extend(view.iter().flat_map(|view| view.brokers.keys()));
        known.extend(quorum.iter().flat_map(|quorum| quorum.voters.keys()));
        known.retain(|id| !self.by_id.contains_key(id));
        let mut verdict = ClusterVerdict {
            cluster_id: cluster_id.into(),
            nodes: self.by_id.keys().copied().collect(),
            not_given: Vec::from_iter(known),
            is_kraft: self.by_view.iter().any(|node| node.is_kraft),
            has_view: view.is_some(),
            problems: Vec::new(),
            quorum,
            errors: Vec::new(),
            counts: Counts::default(),
            risks: Vec::new(),
            start_order: StartOrder::Any,
            new_leaders: Vec::new(),
        };
        if let Some(quorum) = &verdict.quorum
            && let Some((node, problem)) = quorum.problem(&self.by_view)
        {
            verdict.problems.push(NodeProblem { node, problem });
        }
        let unread = self.by_view.iter().flat_map(|node| &node.unread);
        verdict.counts.unread = BTreeSet::from_iter(unread).len();

        // A thread takes several partitions at a time, since most take only microseconds.
        let partitions = self.gather();
        let judge_some = |some: &[(&TopicPartition, Gathered<'a>)]| {
            let judged = some
                .iter()
                .map(|(name, it)| self.partition(name, it, reading));
            Vec::from_iter(judged)
        };
        let Ok(()) = reading
            .threads
            .ordered(64, partitions.chunks(8), judge_some, |some| {
                for judged in some {
                    match judged {
                        Ok(judged) => verdict.add(judged),
                        Err(error) => verdict.errors.push(error),
                    }
                }
                Ok::<_, Infallible>(ControlFlow::Continue(()))
            });
        verdict.start_order = self.start_order(&verdict);
        verdict
    }

    /// Each partition that a node has or a view lists, in the order of their names.
    fn gather(&self) -> Vec<(&'a TopicPartition, Gathered<'a>)> {
        let mut gathered = HashMap::<&TopicPartition, Gathered>::new();
        for node in &self.by_view {
            for placement in node.view.iter().flat_map(|view| &view.placements) {
                let partition = gathered.entry(&placement.name).or_default();
                partition.placement.get_or_insert((placement, node));
                partition.listed_by.extend(node.id);
            }
        }
        for (id, node) in &self.all {
            for (place, replica) in node.facts.replicas.iter().enumerate() {
                let Some(name) = &replica.name else {
                    continue;
                };
                let held = Held {
                    id: *id,
                    node: &node.facts,
                    replica,
                };
                let files = node.partitions.get(place).copied();
                gathered.entry(name).or_default().copies.push((held, files));
            }
        }
        let mut partitions = Vec::from_iter(gathered);
        partitions.sort_unstable_by_key(|(name, _)| *name);
        partitions
    }

    /// The partition's placement, unless a newer view shows that it no longer holds.
    fn placement(&self, gathered: &Gathered<'a>) -> Option<&'a Placement> {
        let (placement, source) = gathered.placement?;
        for id in &placement.leadership.replicas {
            if let Some(node) = self.by_id.get(id)
                && node.has_whole_dirs
                && !node.is_filtered
                && view_offset(node) > view_offset(source)
            {
                return None;
            }
        }
        Some(placement)
    }

    /// Whether a node that should have a copy is known to have none. It will start with an empty
    /// one.
    fn lacks_copy(&self, id: NodeId, placement: &Placement, gathered: &Gathered) -> bool {
        let Some(node) = self.by_id.get(&id) else {
            return false;
        };
        let was_looked_for = node.has_whole_dirs
            && (!node.is_filtered || gathered.listed_by.contains(&id))
            && !node.unread.contains(&placement.name);
        if !was_looked_for || node.state == NodeState::Running {
            return false;
        }
        let is_given = |directory: &Uuid| node.directory_ids.contains(directory);
        let mut directories = placement.directories.iter();
        let directory = directories.find(|(holder, _)| *holder == id);
        if node.has_config || directory.is_some_and(|(_, directory)| is_given(directory)) {
            return true;
        }
        // The copy may lie on another disk of that node, unless the node was formatted anew.
        let view = self.by_view[0].view.as_ref();
        let registered = view.and_then(|view| view.brokers.get(&id));
        let is_known_disk = registered.is_some_and(|ids| ids.iter().any(is_given));
        let has_topics = |replica: &Replica| !is_metadata_log(replica.name.as_ref());
        !is_known_disk && !node.replicas.iter().any(has_topics)
    }

    fn partition(
        &self,
        name: &TopicPartition,
        gathered: &Gathered<'a>,
        reading: &Reading,
    ) -> Result<Judged> {
        let placement = self.placement(gathered);
        let leadership = placement.map(|placement| &placement.leadership);
        let topic_id = placement.and_then(|placement| placement.topic_id);
        let mut copies = of_one_topic(&gathered.copies, topic_id);

        let mut empty = Vec::new();
        if let Some(placement) = placement {
            for id in &placement.leadership.replicas {
                let has_copy = gathered.copies.iter().any(|(copy, _)| copy.id == *id);
                if !has_copy && self.lacks_copy(*id, placement, gathered) {
                    let dir = Path::new(&self.by_id[id].dir).join(name.to_string());
                    let replica = Replica {
                        dir: dir.to_string_lossy().into_owned(),
                        ..Replica::default()
                    };
                    empty.push((*id, replica));
                }
            }
        }
        for (id, replica) in &empty {
            let (id, node) = (*id, self.by_id[id]);
            copies.push((Held { id, node, replica }, None));
        }

        // A view that is older than an election does not tell whose log counts.
        let last_epochs = copies.iter().map(|(it, _)| it.replica.outline.last_epoch());
        let last_epoch = last_epochs.max().flatten();
        let current = leadership.filter(|it| Some(it.leader_epoch) >= last_epoch);
        let mut compared = Vec::new();
        for (copy, partition) in &copies {
            compared.push(LogCopy {
                replica: copy.replica,
                partition: *partition,
                may_lead: current.is_some_and(|it| it.may_elect(copy.id)),
            });
        }
        let comparison = compare(&compared, reading)?;
        let case = Case {
            name,
            leadership,
            copies: &Vec::from_iter(copies.iter().map(|(copy, _)| *copy)),
            comparison: &comparison,
            fenced: self.by_view[0]
                .view
                .as_ref()
                .map_or(&[], |view| &view.fenced),
            nodes: &self.by_id,
        };
        let mut outcome = case.judge();
        // The quorum has its own rules for who leads the metadata log.
        outcome.has_replica_behind &= !is_metadata_log(Some(name));
        Ok(Judged {
            outcome,
            comparison,
            is_placed: placement.is_some(),
        })
    }

    /// The nodes with a short replica can start last, if the others can elect all leaders alone.
    fn start_order(&self, verdict: &ClusterVerdict) -> StartOrder {
        let quorum = verdict.quorum.as_ref();
        if quorum.is_some_and(|quorum| quorum.harmful_winner.is_some()) {
            return StartOrder::None;
        }
        let last = BTreeSet::from_iter(verdict.risks.iter().flat_map(|it| it.short.clone()));
        if last.is_empty() {
            return StartOrder::Any;
        }
        if verdict.risks.iter().any(|it| it.complete.is_subset(&last)) {
            return StartOrder::None;
        }
        if let Some(quorum) = quorum {
            let voters = quorum.voters.iter();
            let early = voters.filter(|(id, vote)| !last.contains(id) && **vote != Voter::Absent);
            if early.count() < majority(quorum.voters.len()) {
                return StartOrder::None;
            }
        }
        let mut first = [&verdict.nodes[..], &verdict.not_given[..]].concat();
        first.retain(|id| !last.contains(id));
        first.sort();
        let last = Vec::from_iter(last);
        StartOrder::Some { first, last }
    }
}

fn is_metadata_log(name: Option<&TopicPartition>) -> bool {
    name.is_some_and(|name| name.topic == METADATA_TOPIC)
}

/// Leaves out the copies of an earlier topic with the same name. A copy whose id alone is damaged
/// stays, since it has batches in common with the others.
fn of_one_topic<'a>(
    copies: &[(Held<'a>, Option<&'a Partition>)],
    topic_id: Option<Uuid>,
) -> Vec<(Held<'a>, Option<&'a Partition>)> {
    let ids = Vec::from_iter(copies.iter().filter_map(|(it, _)| it.replica.topic_id));
    let holders = |id: &Uuid| ids.iter().filter(|other| *other == id).count();
    let topic_id = topic_id.or(ids.iter().copied().max_by_key(holders));
    let mut kept = copies.to_vec();
    kept.retain(|(copy, _)| {
        let own = copy.replica;
        let mut others = copies.iter().map(|(other, _)| other.replica);
        own.topic_id.is_none()
            || own.topic_id == topic_id
            || others.any(|other| other.topic_id == topic_id && have_common_batches(own, other))
    });
    kept
}

/// One partition's share of the verdict.
struct Judged {
    outcome: Outcome,
    comparison: Comparison,
    /// Whether a view tells which of its replicas may be elected.
    is_placed: bool,
}

impl ClusterVerdict {
    fn add(&mut self, judged: Judged) {
        let (outcome, comparison) = (judged.outcome, judged.comparison);
        let counts = &mut self.counts;
        let copies = &comparison.copies;
        counts.compared += usize::from(copies.len() > 1);
        counts.sampled += usize::from(comparison.is_sampled);
        counts.differing += usize::from(copies.iter().any(|it| !it.differs.is_empty()));
        counts.mendable += usize::from(copies.iter().any(|it| !it.lacks.is_empty()));
        counts.unerased += usize::from(copies.iter().any(|it| !it.unerased.is_empty()));
        if !comparison.lost_everywhere.is_empty() {
            let lost = ranges::count(&comparison.lost_everywhere);
            counts.losing += 1;
            counts.offsets_lost_everywhere = counts.offsets_lost_everywhere.saturating_add(lost);
        }
        match (outcome.has_replica_behind, judged.is_placed) {
            (true, true) => counts.behind += 1,
            (true, false) => counts.behind_in_doubt += 1,
            (false, _) => {}
        }
        match outcome.outage {
            Some(Outage::NotGiven) => counts.awaiting_others += 1,
            Some(Outage::Offline | Outage::WillNotStart) => counts.without_leader += 1,
            None => {}
        }
        self.problems.extend(outcome.problems);
        self.risks.extend(outcome.risk);
        self.new_leaders.extend(outcome.new_leader);
    }

    /// Whether a repair of all nodes together has something to put right.
    pub fn needs_repair(&self) -> bool {
        let counts = &self.counts;
        let quorum = self.quorum.as_ref();
        counts.differing + counts.mendable + self.risks.len() > 0
            || quorum
                .is_some_and(|it| it.harmful_winner.is_some() || it.election.forms == Forms::No)
    }

    /// The offsets that the worst order of starting cuts from all copies.
    pub fn offsets_at_risk(&self) -> u64 {
        let offsets = self.risks.iter().map(|risk| risk.offsets);
        offsets.fold(0, u64::saturating_add)
    }
}
