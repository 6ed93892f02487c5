//! The problems that show only when several nodes are held against each other.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Code, Fix, Severity, shell_path};
use crate::types::{NodeId, Offset, OffsetRange};

/// What a replica lacks inside its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lacking {
    /// The newest records of so many keys.
    Keys(u64),
    /// So many offsets that a repair has padded.
    Padded(u64),
    /// So many offsets at its start.
    Start(u64),
}

/// Why the replicas that may be elected do not lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outage {
    /// The cluster runs, and they are down.
    Offline,
    WillNotStart,
    NotGiven,
}

/// A replica that an unclean election could make the leader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub node: NodeId,
    pub end: Offset,
    /// How many offsets other copies have, and this one lacks.
    pub lacking: u64,
}

/// A problem of the cluster, with its facts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClusterKind {
    Short {
        node: NodeId,
        end: Offset,
        longer: Vec<NodeId>,
        true_end: Offset,
        needs_unclean_election: bool,
    },
    LacksRecords {
        node: NodeId,
        what: Lacking,
        held_by: Vec<NodeId>,
    },
    Differs {
        node: NodeId,
        others: Vec<NodeId>,
    },
    TailRuledOut {
        node: NodeId,
        by: NodeId,
        dir: String,
        tail: OffsetRange,
    },
    ErasureUnfinished {
        node: NodeId,
        erased_on: Vec<NodeId>,
        is_compacted: bool,
    },
    NoLeader {
        outage: Outage,
        awaited: Vec<NodeId>,
        /// The best comes first.
        choices: Vec<Choice>,
    },
    LeaderDamaged {
        node: NodeId,
        successor: NodeId,
    },
    QuorumLosesMetadata {
        winner: NodeId,
        end: Offset,
        longer: Vec<NodeId>,
    },
    QuorumCannotForm {
        absent: Vec<NodeId>,
        voters: usize,
    },
    /// A problem that the kdump on another host found, or that a digest holds.
    Relayed {
        #[serde(with = "code_by_name")]
        code: Code,
        message: String,
        remedy: String,
    },
}

/// `node 1`, `nodes 1 and 2`, `nodes 1, 2 and 3`.
pub fn nodes(ids: &[NodeId]) -> String {
    const MOST_NAMED: usize = 12;
    let mut words = Vec::from_iter(ids.iter().take(MOST_NAMED).map(NodeId::to_string));
    if ids.len() > MOST_NAMED {
        words.push(format!("{} more", ids.len() - MOST_NAMED));
    }
    match &words[..] {
        [] => "no node".into(),
        [only] => format!("node {only}"),
        [rest @ .., last] => format!("nodes {} and {last}", rest.join(", ")),
    }
}

/// `1 offset`, `2 offsets`.
fn counted(count: u64, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

const REPAIR_ALL: &str = "run `kdump repair` with the directories of all nodes";

impl ClusterKind {
    /// Its stable code.
    pub fn code(&self) -> Code {
        match self {
            Self::Short { .. } => Code::ReplicaShort,
            Self::LacksRecords { .. } => Code::ReplicaLacksRecords,
            Self::Differs { .. } => Code::ReplicasDiffer,
            Self::TailRuledOut { .. } => Code::TailRuledOut,
            Self::ErasureUnfinished { .. } => Code::ErasureUnfinished,
            Self::NoLeader { .. } => Code::PartitionWithoutLeader,
            Self::LeaderDamaged { .. } => Code::LeaderDamaged,
            Self::QuorumLosesMetadata { .. } => Code::QuorumLosesMetadata,
            Self::QuorumCannotForm { .. } => Code::QuorumCannotForm,
            Self::Relayed { code, .. } => *code,
        }
    }

    /// The severity of its code.
    pub fn severity(&self) -> Severity {
        self.code().severity()
    }

    /// No step on one node puts any of these right, so each is advice.
    pub fn fix(&self) -> Fix {
        Fix::ByHand(match self {
            Self::Short {
                needs_unclean_election: true,
                ..
            } => format!("Allow no unclean election, or first {REPAIR_ALL}."),
            Self::Short { .. } | Self::QuorumLosesMetadata { .. } => {
                format!("Do not start the nodes yet. First {REPAIR_ALL}.")
            }
            Self::LacksRecords { .. } => {
                format!("Stop the nodes, and {REPAIR_ALL}. It copies the records back.")
            }
            Self::Differs { .. } => format!(
                "`kdump diff` shows where the copies differ. Stop the nodes, and {REPAIR_ALL}."
            ),
            Self::TailRuledOut {
                node, dir, tail, ..
            } => format!(
                "Nothing has to be done. To keep these records, save them on node {node} before \
                 it follows the new leader. Run: kdump cat {} --from-offset {} --isolation none \
                 --json",
                shell_path(Path::new(dir)),
                tail.first
            ),
            Self::ErasureUnfinished {
                node,
                is_compacted: false,
                ..
            } => format!("Stop node {node}, and run the same `kdump erase` there."),
            Self::ErasureUnfinished { node, .. } => format!(
                "If you are erasing records, stop node {node} and run the same `kdump erase` \
                 there. Otherwise, while another replica leads, stop node {node} and move this \
                 directory out of its log directory. It then fetches the partition again."
            ),
            Self::NoLeader {
                outage: Outage::NotGiven,
                awaited,
                ..
            } => format!(
                "Start {} too. If that cannot be done, start the other nodes and run `kdump \
                 verify` again. It then prints the commands that elect the best replica.",
                one_of(awaited)
            ),
            Self::NoLeader {
                awaited, choices, ..
            } => {
                let mut advice = format!("Start {}, and nothing is lost.", one_of(awaited));
                if let Some(best) = choices.first() {
                    advice += &format!(
                        " If that cannot be done, elect node {} with the commands in the verdict \
                         on the cluster.",
                        best.node
                    );
                }
                advice
            }
            Self::LeaderDamaged { node, .. } => format!(
                "Move the leadership with the commands in the verdict on the cluster, if it has \
                 any. Stopping node {node} moves it too. Then run `kdump repair` on node {node}."
            ),
            Self::QuorumCannotForm { .. } => {
                format!("Fix the other problems of those nodes: {REPAIR_ALL}.")
            }
            Self::Relayed { remedy, .. } => remedy.clone(),
        })
    }

    /// What happened, in sentences.
    pub fn message(&self) -> String {
        match self {
            Self::Short {
                node,
                end,
                longer,
                true_end,
                needs_unclean_election: true,
            } => format!(
                "Node {node} crashed, and its log will end at offset {end}. On {} the log goes \
                 on, up to offset {true_end}. All replicas in sync crashed too, so the partition \
                 waits for its last leader. If that stays down, an unclean election may take node \
                 {node}, and the other replicas then cut their logs to match.",
                nodes(longer)
            ),
            Self::Short {
                node,
                end,
                longer,
                true_end,
                needs_unclean_election: false,
            } => format!(
                "Node {node} may be elected as the leader, but its log will end at offset {end}. \
                 On {} the log goes on, up to offset {true_end}. If node {node} is elected, the \
                 other replicas cut their logs to match.",
                nodes(longer)
            ),
            Self::LacksRecords {
                node,
                what,
                held_by,
            } => lacks_message(*node, *what, held_by),
            Self::Differs { node, others } => format!(
                "Node {node} has other records than {} at the same offsets, and no election \
                 explains it. Consumers get the records of whichever node leads.",
                nodes(others)
            ),
            Self::TailRuledOut { node, by, tail, .. } => format!(
                "Node {node} ends with {} that a later leader did not have. It will cut them, and \
                 fetch what node {by} has instead.",
                counted(tail.count(), "offset")
            ),
            Self::ErasureUnfinished {
                node,
                erased_on,
                is_compacted: true,
            } => format!(
                "Node {node} still has records that were removed on {}. Either an erasure is \
                 unfinished, or node {node} was away for longer than delete.retention.ms and \
                 missed their tombstones. Consumers get them while it leads.",
                nodes(erased_on)
            ),
            Self::ErasureUnfinished {
                node, erased_on, ..
            } => format!(
                "Node {node} still has records that were erased on {}. Consumers get them while \
                 it leads.",
                nodes(erased_on)
            ),
            Self::NoLeader {
                outage,
                awaited,
                choices,
            } => outage_message(*outage, awaited, choices),
            Self::LeaderDamaged { node, successor } => format!(
                "Node {node} leads this partition, and its copy is damaged. Node {successor} is in \
                 sync, and its copy is intact."
            ),
            Self::QuorumLosesMetadata {
                winner,
                end,
                longer,
            } => {
                let log = match end.0 {
                    0 => "is empty".into(),
                    _ => format!("ends at offset {end}, before records that were committed"),
                };
                format!(
                    "Node {winner} can be elected as the controller, but its metadata log {log}. \
                     The longer log on {} is then cut to match. The brokers set aside or erase \
                     each partition that the shorter log does not know.",
                    nodes(longer)
                )
            }
            Self::QuorumCannotForm { absent, voters } => format!(
                "No controller can be elected. That takes more than half of the {}, and {} will \
                 not start or will not count as a voter.",
                counted(*voters as u64, "voter"),
                nodes(absent)
            ),
            Self::Relayed { message, .. } => message.clone(),
        }
    }
}

fn one_of(ids: &[NodeId]) -> String {
    match ids {
        [_, _, ..] => format!("one of {}", nodes(ids)),
        _ => nodes(ids),
    }
}

fn lacks_message(node: NodeId, what: Lacking, held_by: &[NodeId]) -> String {
    let holders = nodes(held_by);
    let never_fetched = "Kafka will not fetch them again, and consumers miss them while it leads.";
    match what {
        Lacking::Keys(keys) => format!(
            "Node {node} lacks the newest record of {}. Compaction does not explain that, since \
             the records are on {holders}. {never_fetched}",
            counted(keys, "key")
        ),
        Lacking::Padded(offsets) => format!(
            "Node {node} has empty batches in the place of {} that it lost. The records are on \
             {holders}. {never_fetched}",
            counted(offsets, "offset")
        ),
        Lacking::Start(offsets) => format!(
            "Node {node} has lost the first {} of its log, which are on {holders}. When it leads, \
             the other replicas take over its later start, and delete them too.",
            counted(offsets, "offset")
        ),
    }
}

fn outage_message(outage: Outage, awaited: &[NodeId], choices: &[Choice]) -> String {
    let awaited = nodes(awaited);
    let mut message = match outage {
        Outage::Offline => {
            format!("This partition has no leader. It waits for {awaited} to come back.")
        }
        Outage::WillNotStart => format!(
            "This partition will have no leader. It waits for {awaited}, which will not start."
        ),
        Outage::NotGiven => {
            format!("This partition gets a leader only from {awaited}, which kdump was not given.")
        }
    };
    for choice in choices {
        message += &format!(
            " Node {} ends at offset {}, and lacks {} of the copies that were read.",
            choice.node,
            choice.end,
            counted(choice.lacking, "offset")
        );
    }
    message
}

/// Writes a code as its name, which never changes.
pub mod code_by_name {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Code;

    /// Writes a code as its name.
    pub fn serialize<S: Serializer>(code: &Code, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(code.name())
    }

    /// Reads a code by its name.
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Code, D::Error> {
        let name = String::deserialize(deserializer)?;
        Code::named(&name).ok_or_else(|| Error::custom(format!("the code {name:?} is unknown")))
    }
}
