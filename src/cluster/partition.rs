//! What Kafka will make of the copies of one partition. Nothing here reads a file.

use std::collections::{BTreeMap, BTreeSet};

use super::compare::{Comparison, LackCause, Standing};
use super::node::{MemberFacts, NodeState};
use super::ranges;
use crate::facts::replica::{HoleCause, Replica};
use crate::problem::cluster::{Choice, ClusterKind, Lacking, Outage};
use crate::problem::{Consequence, Kind, Problem, Severity};
use crate::rules::election::Leadership;
use crate::types::{NodeId, Offset, OffsetRange, TopicPartition};

/// A problem of the cluster, with the node that has the copy at fault.
#[derive(Clone, Debug)]
pub struct NodeProblem {
    pub node: NodeId,
    pub problem: Problem,
}

/// Why a partition should get another leader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// The leader's copy is damaged, and the new leader is in sync. Nothing is lost.
    LeaderDamaged,
    /// It has no leader, and the new one is not in sync.
    NoLeader,
}

/// A change of leader that the operator can make while the cluster runs.
#[derive(Clone, Debug)]
pub struct NewLeader {
    pub name: TopicPartition,
    pub reason: Reason,
    pub node: NodeId,
    /// The replicas to assign before the election, unless it takes that node anyway.
    pub order: Option<Vec<NodeId>>,
    /// The replicas that `order` leaves out. Kafka's tool refuses a list with a node that is down.
    pub dropped: Vec<NodeId>,
}

/// What the next start may cost a partition whose electable replicas are not all complete.
#[derive(Clone, Debug, Default)]
pub struct Risk {
    /// The offsets that are cut if the shortest is elected.
    pub offsets: u64,
    pub short: BTreeSet<NodeId>,
    /// The nodes that may be elected, and lose nothing.
    pub complete: BTreeSet<NodeId>,
}

/// The verdict on one partition.
#[derive(Debug, Default)]
pub(super) struct Outcome {
    pub problems: Vec<NodeProblem>,
    pub risk: Option<Risk>,
    pub new_leader: Option<NewLeader>,
    /// Why it has no leader, if it has none.
    pub outage: Option<Outage>,
    /// Whether a stopped replica is shorter, and will just fetch the rest.
    pub has_replica_behind: bool,
}

/// A copy and the node that has it.
#[derive(Clone, Copy)]
pub(super) struct Held<'a> {
    pub id: NodeId,
    pub node: &'a MemberFacts,
    pub replica: &'a Replica,
}

/// One partition, with all that is known of it.
pub(super) struct Case<'a> {
    pub name: &'a TopicPartition,
    /// `None` if no view of the cluster tells.
    pub leadership: Option<&'a Leadership>,
    /// In the order of the comparison's copies.
    pub copies: &'a [Held<'a>],
    pub comparison: &'a Comparison,
    /// The brokers that the newest view has as down.
    pub fenced: &'a [NodeId],
    /// All the nodes that were given.
    pub nodes: &'a BTreeMap<NodeId, &'a MemberFacts>,
}

impl Case<'_> {
    /// Compares the copies, and says what the next election may cost.
    pub fn judge(&self) -> Outcome {
        let mut outcome = Outcome::default();
        for (place, copy) in self.copies.iter().enumerate() {
            // The broker deletes a copy that a reassignment has taken from it.
            if self
                .leadership
                .is_none_or(|it| it.replicas.contains(&copy.id))
            {
                self.judge_content(place, &mut outcome);
            }
        }
        self.judge_ends(&mut outcome);
        if let Some(leadership) = self.leadership {
            self.judge_outage(leadership, &mut outcome);
            self.judge_leader(leadership, &mut outcome);
        }
        outcome
    }

    fn each(&self) -> impl Iterator<Item = (&Held<'_>, &Standing)> {
        self.copies.iter().zip(&self.comparison.copies)
    }

    fn ids<'p>(&self, places: impl IntoIterator<Item = &'p usize>) -> Vec<NodeId> {
        let ids = places.into_iter().map(|place| self.copies[*place].id);
        Vec::from_iter(BTreeSet::from_iter(ids))
    }

    fn problem(&self, copy: &Held, kind: ClusterKind, consequence: Consequence) -> NodeProblem {
        let problem = Problem::new(Kind::Cluster(kind), &copy.node.named(&copy.replica.dir));
        NodeProblem {
            node: copy.id,
            problem: problem.within(Some(self.name)).causing(consequence),
        }
    }

    /// The same, about these offsets.
    fn problem_with(
        &self,
        copy: &Held,
        kind: ClusterKind,
        consequence: Consequence,
        offsets: &[OffsetRange],
    ) -> NodeProblem {
        let mut found = self.problem(copy, kind, consequence);
        if let Some(offsets) = ranges::hull(offsets) {
            found.problem.first_offset = Some(offsets.first);
            found.problem.last_offset = Some(offsets.last);
        }
        found
    }

    /// What is wrong inside one copy. Kafka never notices any of it.
    fn judge_content(&self, place: usize, outcome: &mut Outcome) {
        let copy = &self.copies[place];
        let standing = &self.comparison.copies[place];
        let node = copy.id;
        let mut add = |kind, consequence, offsets: &[OffsetRange]| {
            let problem = self.problem_with(copy, kind, consequence, offsets);
            outcome.problems.push(problem);
        };

        for lack in &standing.lacks {
            let count = ranges::count(&lack.offsets);
            let (what, consequence) = match lack.cause {
                LackCause::Keys(keys) => (Lacking::Keys(keys), Consequence::FailsReads),
                LackCause::Hole(HoleCause::Padded) => {
                    (Lacking::Padded(count), Consequence::FailsReads)
                }
                LackCause::Hole(HoleCause::LostStart) => {
                    (Lacking::Start(count), Consequence::LosesData)
                }
                // The check of the node itself reports these.
                LackCause::Hole(HoleCause::Corrupt | HoleCause::Missing) => continue,
            };
            let held_by = self.ids(&lack.held_by);
            let kind = ClusterKind::LacksRecords {
                node,
                what,
                held_by,
            };
            add(kind, consequence, &lack.offsets);
        }

        // Where no side has a majority, one problem speaks for both.
        let is_told = |other: &usize| {
            *other < place && self.comparison.copies[*other].differs == standing.differs
        };
        if !standing.differs.is_empty() && !standing.differs_from.iter().any(is_told) {
            let others = self.ids(&standing.differs_from);
            let kind = ClusterKind::Differs { node, others };
            add(kind, Consequence::FailsReads, &standing.differs);
        }
        if !standing.unerased.is_empty() {
            let erased_on = self.ids(&standing.erased_on);
            let kind = ClusterKind::ErasureUnfinished {
                node,
                erased_on,
                is_compacted: copy.replica.is_compacted,
            };
            add(kind, Consequence::None, &standing.unerased);
        }
        if let Some(leader) = standing.ruled_out_by
            && let Some(tail) = OffsetRange::until(standing.end, copy.replica.end())
        {
            let kind = ClusterKind::TailRuledOut {
                node,
                by: self.copies[leader].id,
                dir: copy.replica.dir.clone(),
                tail,
            };
            add(kind, Consequence::None, &[tail]);
        }
    }

    /// Where a copy ends once its node has started.
    fn end_after_start(copy: &Held, standing: &Standing) -> Offset {
        standing.end.min(copy.replica.cut_at.unwrap_or(Offset::MAX))
    }

    /// The furthest that any copy goes.
    fn true_end(&self) -> Offset {
        let ends = self.comparison.copies.iter().map(|it| it.end);
        ends.max().unwrap_or_default()
    }

    /// Whether a replica that lacks the end of the log can be elected.
    fn judge_ends(&self, outcome: &mut Outcome) {
        let true_end = self.true_end();
        let may_lead = |copy: &Held| self.leadership.is_some_and(|it| it.may_elect(copy.id));
        let is_running = |copy: &Held| copy.node.state == NodeState::Running;
        // While one that may lead runs, the others follow it when they start.
        let has_leader = self.copies.iter().any(|it| may_lead(it) && is_running(it))
            || self.is_led_by_a_node_not_given();
        let mut acknowledged = Offset(0);
        let mut first_start = Offset::MAX;
        for (copy, standing) in self.each() {
            let checkpointed = copy.replica.high_watermark.unwrap_or_default();
            acknowledged = acknowledged.max(checkpointed.min(standing.end));
            if copy.replica.start < standing.end {
                first_start = first_start.min(copy.replica.start);
            }
        }

        let mut risk = Risk::default();
        for (copy, standing) in self.each() {
            let end = Self::end_after_start(copy, standing);
            let Some(tail) = OffsetRange::until(end.max(first_start), true_end) else {
                if may_lead(copy) && copy.node.comes_up() {
                    risk.complete.insert(copy.id);
                }
                continue;
            };
            if is_running(copy) {
                continue;
            }
            // A node that stopped cleanly has all that it ever confirmed. After a crash, the
            // checkpoints are too old to tell what was acknowledged.
            let may_have_lost =
                copy.node.state == NodeState::Crashed || end < standing.end || end < acknowledged;
            // Nothing shows that the log went on without this replica, and nobody vouches for it.
            let is_last_resort = !may_lead(copy)
                && copy.node.state == NodeState::Crashed
                && end >= acknowledged
                && self.has_only_crashed_candidates(copy.id);
            if has_leader || !may_have_lost || !(may_lead(copy) || is_last_resort) {
                outcome.has_replica_behind = true;
                continue;
            }
            let mut longer = BTreeSet::new();
            for (other, its) in self.each() {
                if its.end > end && other.id != copy.id {
                    longer.insert(other.id);
                }
            }
            if longer.is_empty() {
                continue;
            }
            let kind = ClusterKind::Short {
                node: copy.id,
                end,
                longer: Vec::from_iter(longer),
                true_end,
                needs_unclean_election: is_last_resort,
            };
            if is_last_resort {
                let mut found = self.problem_with(copy, kind, Consequence::None, &[tail]);
                found.problem.severity = Severity::Warning;
                outcome.problems.push(found);
                outcome.has_replica_behind = true;
                continue;
            }
            let mut found = self.problem_with(copy, kind, Consequence::LosesData, &[tail]);
            found.problem.lost = Some(tail);
            outcome.problems.push(found);
            risk.offsets = risk.offsets.max(tail.count());
            risk.short.insert(copy.id);
        }
        if !risk.short.is_empty() {
            outcome.risk = Some(risk);
        }
    }

    /// Whether `node` is a replica, and all that may be elected have crashed. The controller then
    /// trusts none of them, and no clean election is left.
    fn has_only_crashed_candidates(&self, node: NodeId) -> bool {
        let has_crashed = |id: &NodeId| {
            let node = self.nodes.get(id);
            node.is_some_and(|node| node.state == NodeState::Crashed)
        };
        self.leadership
            .is_some_and(|it| it.replicas.contains(&node) && it.awaited().iter().all(has_crashed))
    }

    /// Whether the cluster runs, and says that a node leads which was not given.
    fn is_led_by_a_node_not_given(&self) -> bool {
        let leader = self.leadership.and_then(|it| it.leader);
        let mut nodes = self.nodes.values();
        leader.is_some_and(|leader| !self.nodes.contains_key(&leader))
            && nodes.any(|node| node.state == NodeState::Running)
    }

    /// Whether a node runs, or in a cluster that is stopped, whether it will.
    fn is_up(&self, id: NodeId) -> bool {
        let is_running = |node: &MemberFacts| node.state == NodeState::Running;
        let cluster_runs = self.nodes.values().any(|node| is_running(node));
        match self.nodes.get(&id) {
            Some(node) if cluster_runs => is_running(node),
            Some(node) => node.starts,
            None => !cluster_runs || !self.fenced.contains(&id),
        }
    }

    /// Why no replica that the controller waits for can lead.
    fn outage(&self, leadership: &Leadership) -> Option<Outage> {
        let awaited = leadership.awaited();
        let given = Vec::from_iter(awaited.iter().filter_map(|id| self.nodes.get(id)));
        let is_running = |node: &MemberFacts| node.state == NodeState::Running;
        if given.iter().any(|node| is_running(node)) || self.is_led_by_a_node_not_given() {
            return None;
        }
        if leadership.leader.is_none() && self.copies.iter().any(|it| is_running(it.node)) {
            Some(Outage::Offline)
        } else if given.iter().any(|node| node.starts) {
            None
        } else if given.len() < awaited.len() {
            Some(Outage::NotGiven)
        } else {
            Some(Outage::WillNotStart)
        }
    }

    /// Names the best replica for a partition that has no leader.
    fn judge_outage(&self, leadership: &Leadership, outcome: &mut Outcome) {
        outcome.outage = self.outage(leadership);
        let Some(outage) = outcome.outage else {
            return;
        };
        let true_end = self.true_end();
        let mut choices = Vec::new();
        for (copy, standing) in self.each() {
            if !leadership.replicas.contains(&copy.id) || !copy.node.comes_up() {
                continue;
            }
            let end = Self::end_after_start(copy, standing);
            let mut lacking = (true_end - end) as u64;
            for lack in &standing.lacks {
                lacking = lacking.saturating_add(ranges::count(&lack.offsets));
            }
            let node = copy.id;
            choices.push((copy, Choice { node, end, lacking }));
        }
        let awaited = leadership.awaited();
        choices.retain(|(copy, _)| !awaited.contains(&copy.id));
        choices.sort_by_key(|(copy, choice)| {
            let is_stopped = copy.node.state != NodeState::Running;
            (choice.lacking, is_stopped, choice.node)
        });
        let Some((best, _)) = choices.first() else {
            return;
        };

        let kind = ClusterKind::NoLeader {
            outage,
            awaited: awaited.clone(),
            choices: choices.iter().map(|(_, choice)| *choice).collect(),
        };
        let mut found = self.problem(best, kind, Consequence::FailsReads);
        if outage == Outage::NotGiven {
            // Most likely those nodes are well, and an unclean election would lose records in vain.
            found.problem = found
                .problem
                .rated(Severity::Note)
                .causing(Consequence::None);
        } else {
            let mut order = leadership.preferring(best.id);
            let is_up = |id: &NodeId| *id == best.id || (self.is_up(*id) && !awaited.contains(id));
            let mut new_leader = NewLeader {
                name: self.name.clone(),
                reason: Reason::NoLeader,
                node: best.id,
                order: None,
                dropped: Vec::new(),
            };
            if leadership.replicas.iter().find(|id| is_up(id)) != Some(&best.id) {
                new_leader.dropped = order.extract_if(.., |id| !is_up(id)).collect();
                new_leader.order = Some(order);
            }
            outcome.new_leader = Some(new_leader);
        }
        outcome.problems.push(found);
    }

    /// Offers to move the leadership away from a running leader whose copy is damaged.
    fn judge_leader(&self, leadership: &Leadership, outcome: &mut Outcome) {
        let is_intact =
            |standing: &Standing| standing.lacks.is_empty() && standing.differs.is_empty();
        let mut leader = None;
        let mut successor = None;
        for (copy, standing) in self.each() {
            if copy.node.state != NodeState::Running {
                continue;
            }
            if leadership.leader == Some(copy.id) && !is_intact(standing) {
                leader = Some(copy);
            } else if leadership.isr.contains(&copy.id)
                && is_intact(standing)
                && standing.unerased.is_empty()
            {
                let is_preferred = leadership.replicas.first() == Some(&copy.id);
                if successor.is_none() || is_preferred {
                    successor = Some(copy.id);
                }
            }
        }
        if let Some(leader) = leader
            && let Some(successor) = successor
        {
            let node = leader.id;
            let kind = ClusterKind::LeaderDamaged { node, successor };
            let found = self.problem(leader, kind, Consequence::FailsReads);
            outcome.problems.push(found);
            let mut new_leader = NewLeader {
                name: self.name.clone(),
                reason: Reason::LeaderDamaged,
                node: successor,
                order: None,
                dropped: Vec::new(),
            };
            if leadership.replicas.first() != Some(&successor) {
                // A move of the leadership is not worth dropping a replica for.
                if !leadership.replicas.iter().all(|id| self.is_up(*id)) {
                    return;
                }
                new_leader.order = Some(leadership.preferring(successor));
            }
            outcome.new_leader = Some(new_leader);
        }
    }
}
