//! The words for the recovery of a metadata log: what it does, what it costs, and what to type.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::kafka_tools;
use super::words::{counted, joined, listed};
use crate::plan::quorum::{Method, NodeChanges, Note, Obstacle, Plan, Work};
use crate::problem::shell_path;
use crate::types::NodeId;

/// How many topics or partitions a sentence names.
const MOST_NAMES: usize = 8;

/// One line for the step that changes a node.
pub fn action(plan: &Plan, node: &NodeChanges) -> String {
    let id = node.node;
    match node.work {
        Work::QuorumState => format!("Give node {id} a new quorum-state, which names no leader."),
        Work::Log { end } => {
            format!(
                "Give node {id} the whole metadata log, up to offset {}.",
                end - 1
            )
        }
        Work::Snapshot { topics, partitions } => {
            let origin = match plan.method {
                Method::Mend => "from the copies of the log",
                Method::Replay => "from the rest of the log and from the partitions",
                Method::Rebuild => "from the partitions",
            };
            let topics = counted(topics, "topic");
            let partitions = counted(partitions, "partition");
            format!(
                "Give node {id} a new metadata log of {topics} and {partitions}, made {origin}."
            )
        }
    }
}

/// What the plan costs and what it assumes, a paragraph each.
pub fn explanation(plan: &Plan) -> Vec<String> {
    let is_only_state = plan.nodes.iter().all(|it| it.work == Work::QuorumState);
    let opening = match plan.method {
        Method::Mend if is_only_state => {
            "Without its quorum-state, the last leader of the quorum exits at its start. The \
             metadata log is intact."
        }
        Method::Mend => {
            "The metadata log is put together from its copies. No record of it is lost."
        }
        Method::Replay => {
            "A part of the metadata log is lost on all copies. Every other record is kept, and \
             the partitions give the topics, replicas and epochs. A setting, ACL, quota or \
             credential that was changed in the lost part is as it was before. So one that was \
             added there is gone, and one that was removed there is back."
        }
        Method::Rebuild => {
            "No copy of the metadata log is left, so a new one is built from the partitions. \
             Topics keep their ids and their records, and groups keep their offsets. All ACLs, \
             quotas, SCRAM credentials and dynamic broker settings are gone. SCRAM users cannot \
             log in. With an authorizer, only super.users can connect, unless \
             allow.everyone.if.no.acl.found is true: then everyone can do everything."
        }
    };
    let mut paragraphs = vec![opening.to_string()];
    paragraphs.extend(plan.notes.iter().filter_map(cost));
    paragraphs
}

/// `None` for a note that is only about what to do afterwards.
fn cost(note: &Note) -> Option<String> {
    Some(match note {
        Note::Holes(holes) => format!("No copy has {}.", names(holes)),
        Note::EndLost(first) => format!("No copy has the end of the log, from offset {first}."),
        Note::EndUnconfirmed(end) => format!(
            "Assumed: the log ends at offset {}. Too few voters are left to confirm that, but no \
             partition shows anything newer.",
            *end - 1
        ),
        Note::SettingsUnknown(topics) => format!(
            "The settings of {} are unknown: {}. Kafka will delete none of their records until \
             you set them again, so watch the disks.",
            counted(topics.len(), "topic"),
            names(topics)
        ),
        Note::RetentionDoubted(topics) => format!(
            "These topics have older records than their known retention allows, so a longer one \
             may be lost: {}. They get retention.ms=-1 until you set it again.",
            names(topics)
        ),
        Note::TieringUnknown => "This cluster used tiered storage. Those topics serve only their \
             local records until you set remote.storage.enable=true again."
            .into(),
        Note::LevelAssumed(level) => format!(
            "Assumed: metadata.version is at level {level}. The cluster may have had a higher \
             one, and more features."
        ),
        Note::FirstCredentials => "The SCRAM users with which the cluster was formatted are \
             kept. They may have their first passwords again."
            .into(),
        Note::HomeAssumed(ids) => format!(
            "Assumed: the metadata log of {} belongs in the directory that is shown. If \
             metadata.log.dir names another one, do not apply this plan. Give that directory \
             too, or give --config.",
            nodes(ids)
        ),
        Note::NodesAssumed(ids) => format!(
            "Assumed: the cluster has only {}. The replicas of a partition are the nodes that \
             have its directory. Any other broker would set its partitions aside, and before \
             Kafka 3.7 erase them.",
            nodes(ids)
        ),
        Note::StaticAssumed => "Assumed: the quorum is static. If server.properties has no \
             controller.quorum.voters, do not apply this plan. Give --config for each controller."
            .into(),
        Note::DynamicVoters(ids) => format!(
            "The quorum will consist of {}. The log gets the present directory id and address \
             of each voter.",
            nodes(ids)
        ),
        Note::Renumbered { from, to } => format!("Node {to} takes the place of node {from}."),
        Note::NewNodes(ids) => format!(
            "Replicas are missing on {}. No node can lead a partition before it has its records.",
            nodes(ids)
        ),
        Note::FewerReplicas { partitions, .. } => format!(
            "The nodes that are gone are taken out of the replicas of {}.",
            counted(*partitions, "partition")
        ),
        Note::OutOfSync(partitions) => format!(
            "Only replicas that were out of sync are left of {}: {}. Records that were \
             acknowledged after they fell behind are lost.",
            counted(partitions.len(), "partition"),
            names(partitions)
        ),
        Note::Emptied(partitions) => format!(
            "No replica is left of {}: {}. They start again empty.",
            counted(partitions.len(), "partition"),
            names(partitions)
        ),
        Note::OtherTopicId(replicas) => {
            let places = replicas.iter();
            let places = places.map(|(node, name)| format!("{name} on node {node}"));
            format!(
                "Assumed: these directories are left from a deleted topic, because they have \
                 another topic id than the rest: {}.",
                names(places)
            )
        }
        Note::Strays(count) => format!(
            "A broker has already renamed {} to -stray. Those are not a part of the new log. \
             `kdump restore` brings their records back.",
            counted(*count, "partition")
        ),
        Note::CleaningStopped(_) | Note::StaticVoters(_) | Note::Retired(_) => return None,
    })
}

/// What to do once the plan is applied, in order: a sentence, and the lines to type or to paste.
pub fn afterwards(plan: &Plan) -> Vec<(String, Vec<String>)> {
    let mut before_start = Vec::new();
    let mut after_start = Vec::new();
    for note in &plan.notes {
        match note {
            Note::Retired(ids) => before_start.push((retired(ids), Vec::new())),
            Note::StaticVoters(voters) => before_start.push(static_voters(voters)),
            Note::DynamicVoters(_) => {
                let sentence = "Make sure that controller.quorum.bootstrap.servers names the \
                                present voters, in the server.properties of every node.";
                before_start.push((sentence.into(), Vec::new()));
            }
            Note::LevelAssumed(_) => after_start.push((
                "Raise the features. Set KAFKA_RELEASE to the release that runs, such as 4.1:"
                    .into(),
                vec![kafka_tools::upgrade_features()],
            )),
            Note::SettingsUnknown(topics) => after_start.push(set_retention(topics)),
            Note::RetentionDoubted(topics) => after_start.push(confirm_retention(topics)),
            Note::CleaningStopped(topics) => after_start.push(resume_cleaning(topics)),
            Note::FewerReplicas {
                below_min_in_sync, ..
            } => {
                after_start.push(lower_min_in_sync(below_min_in_sync));
                let sentence = "Add brokers, and give the partitions their replicas again with \
                                kafka-reassign-partitions.sh.";
                after_start.push((sentence.into(), Vec::new()));
            }
            _ => {}
        }
    }
    let start = (
        "Once the plan is applied, start the nodes, and see that the quorum has a leader:".into(),
        vec![kafka_tools::describe_quorum()],
    );
    [before_start, vec![start], after_start].concat()
}

fn lower_min_in_sync(topics: &[(String, usize)]) -> (String, Vec<String>) {
    let mut sentence = String::from(
        "With fewer replicas than min.insync.replicas, a partition may refuse every write. Until it \
         has more, lower that setting if server.properties has it.",
    );
    let mut commands = Vec::new();
    for (topic, replicas) in topics {
        let replicas = replicas.to_string();
        let setting = [("min.insync.replicas", replicas.as_str())];
        commands.push(kafka_tools::alter_settings(topic, &setting));
    }
    if !commands.is_empty() {
        sentence += " These topics have it in the metadata:";
    }
    (sentence, commands)
}

fn retired(ids: &[NodeId]) -> String {
    format!(
        "Never start {} again with the old metadata log, which could lead a second quorum. To \
         use such a node again, erase its directories and format them.",
        nodes(ids)
    )
}

fn static_voters(voters: &BTreeMap<NodeId, Option<String>>) -> (String, Vec<String>) {
    let mut entries = Vec::new();
    for (id, address) in voters {
        entries.push(format!(
            "{id}@{}",
            address.as_deref().unwrap_or("HOST:PORT")
        ));
    }
    let sentence = "Each voter needs the role controller in process.roles, and no other node may \
                    have it. Put this line into the server.properties of every node:";
    let line = format!("controller.quorum.voters={}", entries.join(","));
    (sentence.into(), vec![line])
}

fn set_retention(topics: &[String]) -> (String, Vec<String>) {
    let mut commands = Vec::new();
    for topic in topics {
        let keys = "retention.ms,retention.bytes";
        commands.push(kafka_tools::alter_topic(topic, keys, None));
    }
    let sentence = "Give each topic its settings again, and cleanup.policy=compact if it had \
                    that. These lines go back to the brokers' default retention. That deletes \
                    older records, so run only those of topics that had no retention of their own:";
    (sentence.into(), commands)
}

fn confirm_retention(topics: &[String]) -> (String, Vec<String>) {
    let mut commands = Vec::new();
    for topic in topics {
        commands.push(kafka_tools::alter_topic(topic, "retention.ms", None));
    }
    let sentence = "Set retention.ms again for these topics. For one that had no retention of \
                    its own, this goes back to the brokers' default:";
    (sentence.into(), commands)
}

fn resume_cleaning(topics: &[String]) -> (String, Vec<String>) {
    let mut commands = Vec::new();
    for topic in topics {
        let keys = "min.compaction.lag.ms,max.compaction.lag.ms";
        commands.push(kafka_tools::alter_topic(topic, keys, None));
    }
    let sentence = "These topics were compacted. Let the cleaner work on them again:";
    (sentence.into(), commands)
}

/// Why the metadata log is not repaired, and what to do about that.
pub fn obstacle(obstacle: &Obstacle) -> String {
    let reason = match obstacle {
        Obstacle::GoneButGiven(ids) => format!(
            "--gone names {}, whose directories were given. Leave out one or the other.",
            nodes(ids)
        ),
        Obstacle::NewVotersNotGiven(ids) => format!(
            "--voters names {}, whose directories were not given. Give those too.",
            nodes(ids)
        ),
        Obstacle::NoVoterLeft => "Every voter is gone. Name the new voters with --voters, and \
             give their directories. A broker or a newly formatted node will do."
            .into(),
        Obstacle::Running(ids) => format!(
            "Every node must get the new log at once. Stop {}, and run this again.",
            nodes(ids)
        ),
        Obstacle::VotersNotGiven(ids) => format!(
            "The quorum also has {}. Stop all nodes and give the directories of all. If those \
             are gone for good, add --gone {}. Only while a majority of all voters runs and has \
             a leader, you can instead move __cluster_metadata-0 out of a stopped node's log \
             directory, and that node fetches it again.",
            nodes(ids),
            joined(ids, ",")
        ),
        Obstacle::BrokersNotGiven(ids) => format!(
            "The new log must know the partitions of every broker. Give the directories of {} \
             too. If those are gone for good, add --gone {}.",
            nodes(ids),
            joined(ids, ",")
        ),
        Obstacle::PartitionNotGiven(name) => format!(
            "No node that was given has {name}, so a broker or a disk seems to be missing. Give \
             its directories too. If it is gone for good, name it with --gone, or name the \
             voters with --voters. The partition then starts again empty."
        ),
        Obstacle::VotersUnknown(id) => format!(
            "Nothing tells whether node {id} is the only controller. If it is, give --config, \
             or add --voters {id}. Otherwise give the directories of all nodes."
        ),
        Obstacle::AddressUnknown(id) => format!(
            "A dynamic quorum needs the address and the directory id of node {id}. Give its \
             --config, with a host name in the controller's listener."
        ),
        Obstacle::TwoHistories { dirs, offset } => format!(
            "{} and {} hold different records at offset {offset}, so one of them was started \
             anew. `kdump metadata` shows the topics in each. Move the wrong one out of its log \
             directory, and run this again.",
            shell_path(&dirs[0]),
            shell_path(&dirs[1])
        ),
        Obstacle::UnknownRecords => "It has records of a newer Kafka or of another distribution, \
             which a log that kdump writes would lose. Give an intact copy with --from, or \
             restore a backup."
            .into(),
    };
    format!("The metadata log was not repaired. {reason}")
}

/// `node 1`, `nodes 1 and 2`.
fn nodes(ids: &[NodeId]) -> String {
    let noun = if ids.len() == 1 { "node" } else { "nodes" };
    format!("{noun} {}", listed(ids, usize::MAX))
}

fn names(items: impl IntoIterator<Item = impl Display>) -> String {
    listed(items, MOST_NAMES)
}
