//! What the outlines of all nodes tell together: who votes, and which nodes need help.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{Condition, LogCopy, NodeFacts, Source, Voters};
use crate::internal_topics::view::quorum::Member;
use crate::rules::quorum::{self, LogEnd, Voter};
use crate::types::{LeaderEpoch, NodeId, Offset};

/// What the operator has said.
#[derive(Debug, Default)]
pub struct Options {
    /// The nodes that are gone for good.
    pub gone: Vec<NodeId>,
    /// The voters from now on. Empty to keep those that are not gone.
    pub voters: Vec<NodeId>,
    /// More copies of the log.
    pub sources: Vec<Source>,
}

impl Options {
    /// Whether the operator has said who belongs to the cluster.
    pub fn names_nodes(&self) -> bool {
        !self.gone.is_empty() || !self.voters.is_empty()
    }
}

/// The nodes of one cluster, held against each other.
pub struct Survey<'a> {
    pub nodes: &'a [NodeFacts],
    pub options: &'a Options,
    /// The sources that are not of another cluster.
    pub sources: Vec<&'a Source>,
    /// The voters as the disks last knew them.
    pub stored: Option<Voters>,
    pub is_dynamic: bool,
    /// Everyone who votes, by the disks or by a configuration. Empty if nothing tells.
    pub voters: BTreeSet<NodeId>,
}

impl<'a> Survey<'a> {
    /// `nodes` share one cluster id.
    pub fn of(nodes: &'a [NodeFacts], options: &'a Options) -> Self {
        let mut sources = Vec::new();
        for source in &options.sources {
            let is_of = |node: &NodeFacts| Some(&node.cluster_id) == source.cluster_id.as_ref();
            if source.cluster_id.is_none() || nodes.iter().any(is_of) {
                sources.push(source);
            }
        }
        let mut survey = Self {
            nodes,
            options,
            sources,
            stored: None,
            is_dynamic: false,
            voters: BTreeSet::new(),
        };
        survey.stored = survey.stored_voters();
        survey.is_dynamic = survey.seems_dynamic();
        if let Some(stored) = &survey.stored {
            survey.voters.extend(stored.ids());
        }
        for node in nodes {
            let Some(config) = node.own_config() else {
                continue;
            };
            if !survey.is_dynamic {
                survey.voters.extend(config.static_voters.keys());
            } else if survey.stored.is_none() && config.is_controller {
                survey.voters.insert(node.id);
            }
        }
        survey
    }

    /// The nodes' copies of the log, and then the sources'.
    pub fn copies(&self) -> Vec<&'a LogCopy> {
        let own = self.nodes.iter().map(|node| &node.log);
        let others = self.sources.iter().map(|source| &source.log);
        own.chain(others).collect()
    }

    /// `None` if the node was not given.
    pub fn node(&self, id: NodeId) -> Option<&'a NodeFacts> {
        self.nodes.iter().find(|node| node.id == id)
    }

    /// Whether any copy was ever written to.
    pub fn has_any_log(&self) -> bool {
        let copies = self.copies();
        copies.iter().any(|copy| copy.condition != Condition::Empty)
    }

    fn stored_voters(&self) -> Option<Voters> {
        let mut copies = self.copies();
        // A newly formatted node may name itself as the only voter.
        if self.has_any_log() {
            copies.retain(|copy| copy.condition != Condition::Empty);
        }
        copies.sort_by_key(|copy| std::cmp::Reverse(copy.end));
        let mut listed = copies.iter().filter_map(|copy| copy.voters.as_ref());
        if let Some(dynamic) = listed.clone().find(|it| matches!(it, Voters::Dynamic(_))) {
            return Some(dynamic.clone());
        }
        let states = self.nodes.iter().filter_map(|node| node.state.as_ref());
        let with_voters = states.filter(|state| !state.voters.is_empty());
        match with_voters.max_by_key(|state| state.epoch) {
            Some(state) => Some(Voters::Static(state.voters.clone())),
            None => listed.next().cloned(),
        }
    }

    fn seems_dynamic(&self) -> bool {
        if matches!(self.stored, Some(Voters::Dynamic(_))) {
            return true;
        }
        // The record that lists the voters may be lost. A static quorum's state always names them.
        for node in self.nodes {
            if let Some(state) = &node.state
                && state.leader.is_some()
            {
                return state.voters.is_empty();
            }
        }
        let mut configs = self.nodes.iter().filter_map(NodeFacts::own_config);
        self.stored.is_none() && configs.any(|config| config.static_voters.is_empty())
    }

    /// Whether the operator has taken this node out of the quorum.
    pub fn is_retired(&self, id: NodeId) -> bool {
        let Options { gone, voters, .. } = self.options;
        gone.contains(&id) || (!voters.is_empty() && !voters.contains(&id))
    }

    /// The voters from now on. Empty if nothing tells.
    pub fn future_voters(&self) -> Vec<NodeId> {
        let mut voters = self.voters.clone();
        voters.extend(&self.options.voters);
        voters.retain(|id| !self.is_retired(*id));
        voters.into_iter().collect()
    }

    /// The voters that were neither given nor declared gone.
    pub fn missing_voters(&self) -> Vec<NodeId> {
        let mut missing = self.future_voters();
        missing.retain(|id| self.node(*id).is_none());
        missing
    }

    /// Whether the voters that were not given could be running a quorum by themselves.
    pub fn majority_is_elsewhere(&self) -> bool {
        self.missing_voters().len() >= quorum::majority(self.voters.len())
    }

    /// Whether a node votes. Where nothing tells, it may.
    pub fn may_vote(&self, node: &NodeFacts) -> bool {
        let future = self.future_voters();
        future.is_empty() || future.contains(&node.id)
    }

    /// Whether the last committed records may have been only on copies that are lost.
    ///
    /// A majority had each of them. So they are safe if fewer than a majority are unaccounted for.
    pub fn is_end_in_doubt(&self) -> bool {
        if self.voters.is_empty() {
            return !self.nodes.iter().any(|node| node.log.has_its_end());
        }
        if self.replaced_voter().is_some() {
            return !self.nodes[0].log.has_its_end();
        }
        let mut lost = 0;
        let mut missing = 0;
        for id in &self.voters {
            match self.node(*id) {
                Some(node) if node.log.has_its_end() => {}
                None if !self.is_retired(*id) => missing += 1,
                _ => lost += 1,
            }
        }
        lost > 0 && lost + missing >= quorum::majority(self.voters.len())
    }

    /// Whether the next election could cut committed records from a log.
    fn may_lose_election(&self) -> bool {
        let mut voters = BTreeMap::new();
        for id in &self.voters {
            let end = self.node(*id).map(|node| node.log.end);
            voters.insert(*id, end.map_or(Voter::Unknown, Voter::Votes));
        }
        let copies = self.copies();
        let snapshots = copies.iter().filter_map(|copy| copy.snapshot_end);
        let committed = snapshots.map(|end| end.offset).max().unwrap_or(Offset(0));
        let election = quorum::election(&voters);
        election.harmful_winner(committed).is_some()
    }

    /// The stopped nodes that must get the whole log.
    pub fn in_need(&self) -> Vec<&'a NodeFacts> {
        if !self.has_any_log() {
            return Vec::new();
        }
        let copies = self.copies();
        let best = copies.iter().map(|copy| copy.end).max();
        let all_must_agree = self.is_end_in_doubt() || self.may_lose_election();
        let mut in_need = Vec::new();
        for node in self.nodes {
            let needs_log = match node.log.condition {
                Condition::Damaged | Condition::EndLost => true,
                // A broker fetches the log by itself, and outvotes nobody.
                Condition::Empty => self.may_vote(node),
                Condition::Intact => {
                    all_must_agree && self.may_vote(node) && Some(node.log.end) < best
                }
            };
            if needs_log && !node.is_running {
                in_need.push(node);
            }
        }
        in_need
    }

    /// Whether a node needs a new `quorum-state`. Without one, the last leader exits as soon as
    /// another voter names it as the leader of its epoch.
    pub fn needs_state(&self, node: &NodeFacts) -> bool {
        node.state.is_none()
            && !node.is_running
            && self.voters.len() > 1
            && self.voters.contains(&node.id)
    }

    /// The highest epoch that any node has heard of.
    pub fn latest_epoch(&self) -> LeaderEpoch {
        let mut latest = LogEnd::EMPTY.epoch;
        for copy in self.copies() {
            latest = latest.max(copy.end.epoch);
        }
        for state in self.nodes.iter().filter_map(|node| node.state.as_ref()) {
            latest = latest.max(state.epoch);
        }
        latest
    }

    /// The voters of a dynamic quorum, as the log lists them.
    pub fn members(&self) -> &[Member] {
        match &self.stored {
            Some(Voters::Dynamic(members)) => members,
            _ => &[],
        }
    }

    /// Whether a dynamic quorum's list of voters must change to fit the nodes that were given.
    ///
    /// A quorum that still forms can mend its list while it runs, so that is left alone, unless a
    /// voter with a new disk is to get the log anyway.
    pub fn members_misfit(&self) -> bool {
        let mut fitting = 0;
        for member in self.members() {
            let Some(node) = self.node(member.node) else {
                return false;
            };
            let is_new_disk = !member.directory.is_reserved()
                && node.home_id().is_some_and(|id| id != member.directory);
            if is_new_disk && node.log.condition == Condition::Empty {
                return true;
            }
            // A lone voter elects itself, and then notes its new address.
            let is_unreachable = self.members().len() > 1 && has_moved(member, node);
            if !is_new_disk && !is_unreachable {
                fitting += 1;
            }
        }
        !self.members().is_empty() && fitting < quorum::majority(self.members().len())
    }

    /// Whether the operator asks for other voters, ids or addresses than the disks have.
    pub fn is_reshaped(&self) -> bool {
        if !self.options.names_nodes() {
            return false;
        }
        let stored = self.stored.as_ref().map(Voters::ids).unwrap_or_default();
        let mut members = self.members().iter();
        let moved = members.any(|it| self.node(it.node).is_some_and(|node| has_moved(it, node)));
        moved || stored != self.future_voters()
    }

    /// The only voter of the log and the only controller of the configuration, if they differ.
    /// That is a volume which was kept while its container got a new node id.
    pub fn replaced_voter(&self) -> Option<(NodeId, NodeId)> {
        let [node] = self.nodes else {
            return None;
        };
        let [old] = self.stored.as_ref()?.ids()[..] else {
            return None;
        };
        let is_alone = node.own_config().is_some_and(|it| it.is_only_controller());
        if old != node.id && (is_alone || self.options.voters == [node.id]) {
            return Some((old, node.id));
        }
        None
    }
}

/// Whether the configuration gives one of a voter's listeners another address than the log has.
fn has_moved(member: &Member, node: &NodeFacts) -> bool {
    let Some(config) = node.own_config() else {
        return false;
    };
    let mut configured = config.endpoints.iter();
    !config.endpoints.is_empty() && !configured.any(|it| member.endpoints.contains(it))
}
