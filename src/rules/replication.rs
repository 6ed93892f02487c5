//! What the other replicas of a partition can do for this one.
//!
//! Kafka compares replicas only by leader epoch and end offset, never by content. So a follower
//! fetches what lies beyond its end, and never notices a hole before it. A leader makes the others
//! cut whatever lies beyond its own end.

use serde::{Deserialize, Serialize};

use crate::types::NodeId;

/// Whether one node's copy of a partition can be fetched again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    /// The disks do not tell whether the partition has other replicas.
    #[default]
    Unknown,
    /// The partition has no other replica.
    OnlyCopy,
    /// These other nodes have every record that was acknowledged, and may be elected.
    Replaceable { by: Vec<NodeId> },
    /// These other nodes have a replica, but each fell behind. If this copy is cut and then leads,
    /// they cut theirs to match.
    LastInSync { behind: Vec<NodeId> },
}

/// The standing of the copy on node `own`, from the partition's replicas, those in sync, and the
/// eligible leader replicas (ELR). Those left the ISR only after the high watermark had stopped.
pub fn standing(own: NodeId, replicas: &[NodeId], isr: &[NodeId], elr: &[NodeId]) -> Standing {
    let mut complete = Vec::new();
    let mut behind = Vec::new();
    for node in replicas.iter().filter(|node| **node != own) {
        if isr.contains(node) || elr.contains(node) {
            complete.push(*node);
        } else {
            behind.push(*node);
        }
    }
    if !complete.is_empty() {
        Standing::Replaceable { by: complete }
    } else if !behind.is_empty() {
        Standing::LastInSync { behind }
    } else {
        Standing::OnlyCopy
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: [NodeId; 3] = [NodeId(1), NodeId(2), NodeId(3)];

    #[test]
    fn a_copy_is_replaceable_only_by_a_node_that_may_be_elected() {
        let [one, two, three] = ALL;
        assert_eq!(standing(one, &[one], &[one], &[]), Standing::OnlyCopy);
        assert_eq!(
            standing(one, &ALL, &[one, three], &[]),
            Standing::Replaceable { by: vec![three] }
        );
        assert_eq!(
            standing(one, &ALL, &[], &[one, two]),
            Standing::Replaceable { by: vec![two] }
        );
        assert_eq!(
            standing(one, &ALL, &[one], &[]),
            Standing::LastInSync {
                behind: vec![two, three]
            }
        );
    }
}
