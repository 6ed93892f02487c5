//! Whether the controllers will elect a leader, and whose metadata log wins.

use std::collections::BTreeMap;

use super::node::{MemberFacts, NodeState, metadata_log_name};
use crate::format::names::METADATA_LOG_DIR;
use crate::problem::cluster::ClusterKind;
use crate::problem::{Consequence, Kind, Problem};
use crate::rules::quorum::{self, Election, Forms, LogEnd, Voter, Winner};
use crate::types::{NodeId, Offset, OffsetRange, Uuid};

/// The next election of the metadata quorum.
#[derive(Clone, Debug)]
pub struct Quorum {
    pub voters: BTreeMap<NodeId, Voter>,
    pub election: Election,
    /// Whether a majority of the voters is running now.
    pub is_running: bool,
    /// The worst winner that would cut metadata which was in force.
    pub harmful_winner: Option<Winner>,
}

impl Quorum {
    /// `None` if no node tells who the voters are. `nodes` starts with the newest view.
    pub(super) fn judge(nodes: &[&MemberFacts]) -> Option<Self> {
        let listed = nodes.iter().find(|node| !node.voters.is_empty())?;
        let mut voters = BTreeMap::new();
        let mut running = 0;
        for (id, directory) in &listed.voters {
            let Some(node) = nodes.iter().find(|node| node.id == Some(*id)) else {
                voters.insert(*id, Voter::Unknown);
                continue;
            };
            voters.insert(*id, vote_of(node, *directory, nodes));
            running += usize::from(node.state == NodeState::Running);
        }
        let election = quorum::election(&voters);

        // Running nodes were read at different moments, so one's snapshot says nothing of another.
        let mut committed = Offset(0);
        if running == 0 {
            for log in nodes.iter().filter_map(|node| node.metadata_log) {
                committed = committed.max(log.snapshot_end);
            }
        }
        let mut harmful_winner = election.harmful_winner(committed).cloned();
        // Brokers cast no vote, but they too cut their copies down to the winner's.
        let has_records =
            |node: &&MemberFacts| node.metadata_log.is_some_and(|it| !it.end.is_empty());
        if harmful_winner.is_none() && nodes.iter().any(has_records) {
            let mut winners = election.winners.iter();
            harmful_winner = winners.find(|winner| winner.end.is_empty()).cloned();
        }
        Some(Self {
            is_running: running >= quorum::majority(voters.len()),
            voters,
            election,
            harmful_winner,
        })
    }

    /// What is wrong with the quorum, with the node that it is about.
    pub(super) fn problem(&self, nodes: &[&MemberFacts]) -> Option<(NodeId, Problem)> {
        if let Some(winner) = &self.harmful_winner {
            let mut longer = Vec::new();
            let mut longest = winner.end.offset;
            for node in nodes {
                if let Some(log) = node.metadata_log
                    && log.end > winner.end
                {
                    longer.extend(node.id);
                    longest = longest.max(log.end.offset);
                }
            }
            longer.sort();
            let kind = ClusterKind::QuorumLosesMetadata {
                winner: winner.node,
                end: winner.end.offset,
                longer,
            };
            let mut problem = about_log_of(winner.node, kind, nodes)?;
            problem.consequence = Some(Consequence::LosesData);
            problem.lost = OffsetRange::until(winner.end.offset, longest);
            return Some((winner.node, problem));
        }
        if self.election.forms != Forms::No {
            return None;
        }
        let mut absent = Vec::new();
        for (node, voter) in &self.voters {
            if *voter == Voter::Absent {
                absent.push(*node);
            }
        }
        let first = *absent.first()?;
        let voters = self.voters.len();
        let kind = ClusterKind::QuorumCannotForm { absent, voters };
        let problem = about_log_of(first, kind, nodes)?;
        Some((first, problem.causing(Consequence::RefusesToStart)))
    }
}

fn about_log_of(id: NodeId, kind: ClusterKind, nodes: &[&MemberFacts]) -> Option<Problem> {
    let node = nodes.iter().find(|node| node.id == Some(id))?;
    let name = metadata_log_name();
    let mut replicas = node.replicas.iter();
    let dir = match replicas.find(|replica| replica.name.as_ref() == Some(&name)) {
        Some(replica) => node.named(&replica.dir),
        None => node.named(&node.dir).join(METADATA_LOG_DIR),
    };
    Some(Problem::new(Kind::Cluster(kind), &dir).within(Some(&name)))
}

/// `directory` is the id under which a dynamic quorum knows this voter.
fn vote_of(node: &MemberFacts, directory: Option<Uuid>, nodes: &[&MemberFacts]) -> Voter {
    if !node.comes_up() {
        return Voter::Absent;
    }
    let directory = directory.filter(|id| !id.is_reserved());
    if let Some(log) = node.metadata_log {
        let is_stranger = directory.is_some() && log.directory_id != directory;
        return match is_stranger {
            true => Voter::Absent,
            false => Voter::Votes(log.end),
        };
    }
    let was_left_out = !node.has_whole_dirs
        || node.is_filtered
        || node.state == NodeState::Running
        || node.unread.contains(&metadata_log_name());
    if was_left_out {
        return Voter::Unknown;
    }
    if directory.is_some_and(|id| node.directory_ids.contains(&id)) {
        return Voter::Votes(LogEnd::EMPTY);
    }
    // The log may lie in a metadata.log.dir that was not given. Nodes are mostly laid out alike.
    let mut logs = nodes.iter().filter_map(|node| node.metadata_log);
    let is_gone =
        node.has_config || node.replicas.is_empty() || logs.any(|log| log.is_beside_topics);
    match (is_gone, directory) {
        (false, _) => Voter::Unknown,
        (true, None) => Voter::Votes(LogEnd::EMPTY),
        (true, Some(_)) => Voter::Absent,
    }
}
