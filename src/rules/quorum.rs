//! Who leads the metadata log after the next start, and what that costs the other copies.
//!
//! The controllers that vote are the quorum. A candidate needs the votes of more than half of
//! them, its own included. A voter gives its vote to any candidate whose log ends no earlier than
//! its own, and so a voter with an empty log votes for anyone. Every other node, a broker too,
//! then cuts its copy down to the winner's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::types::{LeaderEpoch, NodeId, Offset};

/// Where a copy of the metadata log ends. Raft compares the epochs first, and so does `Ord`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LogEnd {
    /// The epoch of the last batch, or of the newest snapshot if no batch follows that.
    pub epoch: LeaderEpoch,
    /// The offset after the last record.
    pub offset: Offset,
}

impl LogEnd {
    /// The end of a log that is gone, or was only formatted.
    pub const EMPTY: Self = Self {
        epoch: LeaderEpoch(0),
        offset: Offset(0),
    };

    /// Whether no leader ever wrote to this copy.
    pub fn is_empty(self) -> bool {
        self.offset <= Offset(0)
    }
}

/// What is known about one voter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Voter {
    /// Its disk was not given.
    Unknown,
    /// It will cast no vote, because it does not start. In a dynamic quorum, neither does a node
    /// whose directory id is not the one in the voter set.
    Absent,
    /// It starts, and its log then ends here.
    Votes(LogEnd),
}

/// Whether enough voters start to elect a leader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Forms {
    Yes,
    No,
    /// It depends on voters that were not given.
    Unknown,
}

/// A voter that can be elected by the votes of known voters alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Winner {
    pub node: NodeId,
    pub end: LogEnd,
    /// The voters whose logs go further, and are cut if this one wins.
    pub cuts: Vec<NodeId>,
}

/// The possible results of the next election.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Election {
    pub forms: Forms,
    /// The one with the shortest log, which is the worst result, comes first.
    pub winners: Vec<Winner>,
}

/// How many of so many voters it takes to elect a leader, or to commit a record.
pub fn majority(voters: usize) -> usize {
    voters / 2 + 1
}

/// Plays the next election among all the voters of a quorum.
pub fn election(voters: &BTreeMap<NodeId, Voter>) -> Election {
    let needed = majority(voters.len());
    let mut voting = Vec::new();
    let mut unknown = 0;
    for (node, voter) in voters {
        match voter {
            Voter::Votes(end) => voting.push((*end, *node)),
            Voter::Unknown => unknown += 1,
            Voter::Absent => {}
        }
    }
    voting.sort();

    let mut winners = Vec::new();
    for (end, node) in &voting {
        let mut cuts = Vec::new();
        for (other_end, other) in &voting {
            if other_end > end {
                cuts.push(*other);
            }
        }
        let votes = voting.len() - cuts.len();
        if votes >= needed {
            winners.push(Winner {
                node: *node,
                end: *end,
                cuts,
            });
        }
    }

    let forms = if voting.len() >= needed {
        Forms::Yes
    } else if voting.len() + unknown >= needed {
        Forms::Unknown
    } else {
        Forms::No
    };
    Election { forms, winners }
}

impl Election {
    /// The worst winner that would cut records which were in force, if there is one.
    ///
    /// It is normal for a winner to cut a tail: a majority never had that tail, so it was never
    /// committed. That reasoning fails when voters have lost records. Two things show it: the
    /// winner's log is empty, or it ends before `committed`. That is the furthest offset that is
    /// known to be committed, such as the end of the newest snapshot on any node.
    pub fn harmful_winner(&self, committed: Offset) -> Option<&Winner> {
        self.winners.iter().find(|winner| {
            let wipes_others = winner.end.is_empty() && !winner.cuts.is_empty();
            wipes_others || winner.end.offset < committed
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EMPTY: Voter = Voter::Votes(LogEnd::EMPTY);

    fn at(epoch: i32, offset: i64) -> Voter {
        Voter::Votes(LogEnd {
            epoch: LeaderEpoch(epoch),
            offset: Offset(offset),
        })
    }

    /// The voters get the ids 1, 2, 3 and so on.
    fn quorum(voters: &[Voter]) -> BTreeMap<NodeId, Voter> {
        (1..).map(NodeId).zip(voters.iter().copied()).collect()
    }

    fn winners(voters: &[Voter]) -> Vec<i32> {
        let election = election(&quorum(voters));
        election.winners.iter().map(|it| it.node.0).collect()
    }

    #[test]
    fn a_winner_needs_a_majority_of_logs_that_end_no_later() {
        assert_eq!(winners(&[at(1, 10)]), [1]);
        assert_eq!(winners(&[at(1, 30), at(1, 20), at(1, 10)]), [2, 1]);
        assert_eq!(winners(&[at(1, 90), at(2, 20), Voter::Absent]), [2]);
        assert_eq!(winners(&[at(1, 10), at(1, 20)]), [2]);
    }

    #[test]
    fn voters_that_were_not_given_leave_the_quorum_in_doubt() {
        let forms = |voters: &[Voter]| election(&quorum(voters)).forms;
        assert_eq!(forms(&[at(1, 9), at(1, 9), Voter::Unknown]), Forms::Yes);
        assert_eq!(
            forms(&[at(1, 9), Voter::Absent, Voter::Unknown]),
            Forms::Unknown
        );
        assert_eq!(forms(&[at(1, 9), Voter::Absent, Voter::Absent]), Forms::No);
    }

    #[test]
    fn two_empty_voters_outvote_a_full_one() {
        let election = election(&quorum(&[EMPTY, EMPTY, at(3, 500)]));
        let winner = election.harmful_winner(Offset(0)).unwrap();
        assert_eq!(winner.node, NodeId(1));
        assert_eq!(winner.cuts, [NodeId(3)]);
    }

    #[test]
    fn a_cut_tail_is_harmless_unless_it_was_committed() {
        let tail = election(&quorum(&[at(3, 490), at(3, 490), at(3, 500)]));
        assert_eq!(tail.harmful_winner(Offset(490)), None);
        assert!(tail.harmful_winner(Offset(495)).is_some());
        let new_cluster = election(&quorum(&[EMPTY, EMPTY, EMPTY]));
        assert_eq!(new_cluster.harmful_winner(Offset(0)), None);
        let one_empty = election(&quorum(&[EMPTY, at(3, 500), at(3, 500)]));
        assert_eq!(one_empty.harmful_winner(Offset(500)), None);
    }
}
