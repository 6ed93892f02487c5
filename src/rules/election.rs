//! Which replicas the controller may make the leader of a partition.
//!
//! It goes by its own lists, and never asks how long a replica's log is. So a replica that has lost
//! its tail can be elected, and the others then cut their logs to match.

use serde::{Deserialize, Serialize};

use crate::types::{LeaderEpoch, NodeId};

/// What the controller knows of a partition's replicas.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leadership {
    pub leader: Option<NodeId>,
    pub leader_epoch: LeaderEpoch,
    /// In the order of preference.
    pub replicas: Vec<NodeId>,
    pub isr: Vec<NodeId>,
    /// The eligible leader replicas: out of the ISR, but known to have every acknowledged record.
    pub elr: Vec<NodeId>,
    /// The last leader, while the partition has none.
    pub last_known_elr: Vec<NodeId>,
}

impl Leadership {
    /// The nodes of which one must run for the partition to get a leader. Those in the ISR come
    /// first, and leave it if they stay down. The last leader counts only when nobody else is left.
    pub fn awaited(&self) -> Vec<NodeId> {
        let mut nodes = [&self.isr[..], &self.elr[..]].concat();
        if nodes.is_empty() {
            nodes.clone_from(&self.last_known_elr);
        }
        nodes.sort();
        nodes.dedup();
        nodes
    }

    /// Whether some order of starting makes this node the leader, with no unclean election.
    /// Nodes that crashed are taken off the lists as they return, and then the last leader wins.
    pub fn may_elect(&self, node: NodeId) -> bool {
        self.isr.contains(&node) || self.elr.contains(&node) || self.last_known_elr.contains(&node)
    }

    /// The replicas in the order that makes this one win a preferred or an unclean election.
    /// Both take the first that they can, and not the longest.
    pub fn preferring(&self, node: NodeId) -> Vec<NodeId> {
        let mut order = vec![node];
        order.extend(self.replicas.iter().filter(|other| **other != node));
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_leader_is_awaited_only_when_the_other_lists_are_empty() {
        let [one, two, three] = [1, 2, 3].map(NodeId);
        let mut leadership = Leadership {
            replicas: vec![one, two, three],
            elr: vec![two],
            last_known_elr: vec![three],
            ..Leadership::default()
        };
        assert_eq!(leadership.awaited(), [two]);
        assert!(leadership.may_elect(three) && !leadership.may_elect(one));
        leadership.elr.clear();
        assert_eq!(leadership.awaited(), [three]);
        assert_eq!(leadership.preferring(two), [two, one, three]);
    }
}
