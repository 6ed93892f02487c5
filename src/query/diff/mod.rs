//! Copies of the same partitions compared by content, as `diff` presents it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::cluster::compare::{Comparison, LogCopy, compare};
use crate::cluster::node::MemberFacts;
use crate::error::Result;
use crate::facts::replica::Replica;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::problem::Problem;
use crate::state::Broker;
use crate::types::{LeaderEpoch, NodeId, Offset, Timestamp, TopicPartition};

/// How the copies of a partition stand to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Identical,
    Behind,
    Diverged,
    /// Only one side has it, though another one should.
    Missing,
}

/// One copy, in the `replicas` line.
#[derive(Debug, Serialize)]
pub struct CopyLine {
    /// Its directory.
    pub dir: String,
    /// The first offset that it serves.
    pub log_start_offset: Offset,
    /// Consumers read only below it.
    pub high_watermark: Offset,
    /// `checkpoint` or `log_end`.
    pub high_watermark_source: &'static str,
    /// The offset that its next record gets.
    pub log_end_offset: Offset,
    /// The epoch of its record at the first offset that differs, if it has one from there on.
    pub leader_epoch: Option<LeaderEpoch>,
    /// The epoch of its last batch.
    pub last_leader_epoch: Option<LeaderEpoch>,
}

/// The comparison of one partition's copies.
#[derive(Debug)]
pub struct Compared {
    pub name: Option<TopicPartition>,
    pub state: State,
    /// The first that is not the same on all.
    pub offset: Option<Offset>,
    /// Otherwise a copy came from a digest, and the first difference lies at `offset` or later.
    pub offset_is_exact: bool,
    /// Whether some copy lacks records that compaction explains.
    pub differs_by_compaction: bool,
    pub copies: Vec<CopyLine>,
    /// The copy with records that the others lack: its place, and its path on its own host.
    pub richest: Option<(usize, String)>,
    pub problems: Vec<Problem>,
}

/// Where a copy is.
#[derive(Clone, Copy)]
pub enum Side<'a> {
    Disk(&'a Broker, &'a Partition),
    Digest(&'a MemberFacts, &'a Replica),
}

impl<'a> Side<'a> {
    fn name(self) -> Option<&'a TopicPartition> {
        match self {
            Self::Disk(_, partition) => partition.topic_partition(),
            Self::Digest(_, replica) => replica.name.as_ref(),
        }
    }

    fn node(self) -> Option<(&'a str, NodeId)> {
        match self {
            Self::Disk(broker, _) => broker.node.cluster_id().zip(broker.node.id()),
            Self::Digest(node, _) => node.cluster_id.as_deref().zip(node.id),
        }
    }
}

/// The copies, grouped by partition.
pub struct Groups<'a> {
    pub shared: Vec<Vec<Side<'a>>>,
    /// The partitions that only one of several brokers has, and that no other should have.
    pub unshared: usize,
}

/// Groups copies by their partitions' names, or with `as_one` takes all for copies of one.
pub fn group<'a>(brokers: &'a [Broker], digests: &'a [MemberFacts], as_one: bool) -> Groups<'a> {
    let mut sides = Vec::new();
    let mut nodes = Vec::new();
    let mut assigned = BTreeMap::new();
    for broker in brokers {
        sides.extend(broker.partitions.iter().map(|it| Side::Disk(broker, it)));
        nodes.push(broker.node.cluster_id().zip(broker.node.id()));
    }
    for node in digests {
        sides.extend(node.replicas.iter().map(|it| Side::Digest(node, it)));
        nodes.push(node.cluster_id.as_deref().zip(node.id));
        for placement in node.view.iter().flat_map(|view| &view.placements) {
            assigned.insert(&placement.name, &placement.leadership.replicas);
        }
    }
    let mut by_name = BTreeMap::<_, Vec<Side>>::new();
    for side in sides {
        let name = if as_one { None } else { side.name() };
        by_name.entry(name).or_default().push(side);
    }

    // A backup should have all that its original has. Brokers of one cluster have what is assigned.
    let is_missing = |side: Side| {
        let (Some((cluster, own)), Some(name)) = (side.node(), side.name()) else {
            return true;
        };
        let replicas = match side {
            Side::Disk(broker, _) => {
                let assignment = broker.node.cluster().and_then(|it| it.assignment(name));
                assignment.map(|it| &it.replicas)
            }
            Side::Digest(..) => assigned.get(name).copied(),
        };
        let mut others = nodes.iter().filter(|node| **node != Some((cluster, own)));
        others.clone().next().is_none()
            || others.any(|node| match node {
                Some((its, id)) if *its == cluster => replicas.is_some_and(|it| it.contains(id)),
                _ => true,
            })
    };
    let mut groups = Groups {
        shared: Vec::new(),
        unshared: 0,
    };
    for copies in by_name.into_values() {
        if copies.len() > 1 || is_missing(copies[0]) {
            groups.shared.push(copies);
        } else {
            groups.unshared += 1;
        }
    }
    groups
}

/// Reads and compares the copies of one partition.
pub fn compare_sides(sides: &[Side], now: Timestamp, reading: &Reading) -> Result<Compared> {
    let mut replicas = Vec::new();
    let mut problems = Vec::new();
    for side in sides {
        match side {
            Side::Digest(_, replica) => replicas.push(Cow::Borrowed(*replica)),
            Side::Disk(_, partition) => {
                let (replica, met) = Replica::read(partition, now, reading)?;
                replicas.push(Cow::Owned(replica));
                // A copy may be compared with itself.
                if met.first().is_some_and(|first| !problems.contains(first)) {
                    problems.extend(met);
                }
            }
        }
    }
    let mut copies = Vec::new();
    for (side, replica) in sides.iter().zip(&replicas) {
        copies.push(LogCopy {
            replica,
            partition: match side {
                Side::Disk(_, partition) => Some(partition),
                Side::Digest(..) => None,
            },
            may_lead: false,
        });
    }
    let comparison = compare(&copies, reading)?;

    let shortest = replicas.iter().map(|replica| replica.end()).min();
    let longest = replicas.iter().map(|replica| replica.end()).max();
    let behind_at = if shortest < longest { shortest } else { None };
    let state = match (comparison.diverges_at, behind_at) {
        _ if sides.len() < 2 => State::Missing,
        (Some(_), _) => State::Diverged,
        (None, Some(_)) => State::Behind,
        (None, None) => State::Identical,
    };
    let offset = comparison.diverges_at.into_iter().chain(behind_at).min();
    let mut lines = Vec::new();
    for (side, replica) in sides.iter().zip(&replicas) {
        lines.push(copy_line(*side, replica, offset));
    }
    let mut richest = None;
    if offset.is_some() {
        let place = richest_copy(&comparison);
        richest = Some((place, replicas[place].dir.clone()));
    }
    problems.extend(comparison.problems);
    let has_files = copies.iter().all(|copy| copy.partition.is_some());
    Ok(Compared {
        name: sides[0].name().cloned(),
        state,
        offset,
        offset_is_exact: has_files || state != State::Diverged,
        differs_by_compaction: comparison.differs_by_compaction,
        copies: lines,
        richest,
        problems,
    })
}

fn copy_line(side: Side, replica: &Replica, offset: Option<Offset>) -> CopyLine {
    let start = replica.served_start;
    let end = replica.end();
    let mut leader_epoch = None;
    if let Some(offset) = offset
        && offset < end
    {
        leader_epoch = replica.outline.epoch_at(offset.max(start));
    }
    CopyLine {
        dir: match side {
            Side::Disk(..) => replica.dir.clone(),
            Side::Digest(node, _) => format!("{}{}", node.origin, replica.dir),
        },
        log_start_offset: start,
        high_watermark: replica.high_watermark.unwrap_or(end).max(start).min(end),
        high_watermark_source: match replica.high_watermark {
            Some(_) => "checkpoint",
            None => "log_end",
        },
        log_end_offset: end,
        leader_epoch,
        last_leader_epoch: replica.outline.last_epoch(),
    }
}

/// The place of the copy whose records are in most danger of being lost.
fn richest_copy(comparison: &Comparison) -> usize {
    let copies = &comparison.copies;
    let mut lacks = copies.iter().flat_map(|copy| &copy.lacks);
    let ruled_out = copies.iter().position(|copy| copy.ruled_out_by.is_some());
    let outvoted = copies.iter().position(|copy| !copy.differs.is_empty());
    let holder = lacks.find_map(|lack| lack.held_by.first().copied());
    let unerased = copies.iter().position(|copy| !copy.unerased.is_empty());
    let end = copies.iter().map(|copy| copy.end).max();
    let longest = copies.iter().position(|copy| Some(copy.end) == end);
    let candidates = [ruled_out, outvoted, holder, unerased, longest];
    candidates.into_iter().flatten().next().unwrap_or_default()
}
