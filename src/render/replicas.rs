//! The verdict on a cluster, and what another kdump found on a node.

use std::collections::BTreeSet;

use super::Report;
use super::kafka_tools::{self, BOOTSTRAP_HINT, Election};
use super::remedy::remedy;
use super::screen::Screen;
use super::words::{counted, listed, minute};
use crate::cluster::digest::Finding;
use crate::cluster::verdict::{ClusterVerdict, NewLeader, Quorum, Reason, StartOrder};
use crate::lines::{JsonLine, verifying};
use crate::problem::cluster::nodes;
use crate::problem::{Code, Problem};
use crate::rules::quorum::{Forms, Voter};
use crate::types::Timestamp;

/// One command changes at most this many partitions, so that a terminal still takes the line.
const PARTITIONS_PER_COMMAND: usize = 40;

/// Who will read a digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Someone who may read the node's disks anyway.
    Operator,
    /// Anyone, such as a vendor.
    Anyone,
}

/// The messages of these may quote a file, a setting, or a key of an internal topic.
const QUOTING: [Code; 6] = [
    Code::CheckpointMalformed,
    Code::MetaPropertiesMalformed,
    Code::PartitionMetadataMalformed,
    Code::QuorumStateMalformed,
    Code::SettingRefused,
    Code::TransactionHangs,
];

/// A problem as a digest holds it. The names of consumer groups are left out.
pub fn finding_of(problem: &Problem, audience: Audience) -> Finding {
    let code = problem.code();
    let mut finding = Finding {
        code,
        severity: problem.severity,
        consequence: problem.consequence,
        partition: problem.partition.clone(),
        file: problem.file.to_string_lossy().into_owned(),
        position: problem.position,
        first_offset: problem.first_offset,
        last_offset: problem.last_offset,
        resume_offset: problem.resume_offset,
        lost: problem.lost,
        message: problem.message(),
        remedy: remedy(problem),
    };
    if audience == Audience::Anyone && QUOTING.contains(&code) {
        finding.message = code.meaning().into();
        finding.remedy = "Run `kdump verify` on the node itself, which says more.".into();
    }
    finding
}

/// The verdict on a node, as another kdump has worded it.
pub struct RelayedVerdict {
    pub json: serde_json::Value,
    pub text: String,
    /// The digest's file, or the host.
    pub source: String,
    pub taken_at: Timestamp,
}

impl Report for RelayedVerdict {
    fn json(&self) -> JsonLine {
        let mut told = self.json.as_object().cloned().unwrap_or_default();
        // A digest is not trusted to leave these to us.
        told.retain(|name, _| !["type", "source", "checked_at"].contains(&name.as_str()));
        JsonLine::of(&verifying::RelayedBroker {
            told,
            source: &self.source,
            checked_at: self.taken_at,
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        let mut lines = self.text.lines();
        screen.item(0, lines.next().unwrap_or_default());
        let time = minute(self.taken_at);
        screen.say(1, format!("This is from {}, as of {time}.", self.source));
        for line in lines {
            screen.say(1, line.trim_start());
        }
    }
}

fn quorum_line(quorum: &Quorum) -> verifying::Quorum {
    let mut winners = Vec::new();
    for winner in &quorum.election.winners {
        winners.push(verifying::Winner {
            node_id: winner.node,
            log_end_offset: winner.end.offset,
        });
    }
    verifying::Quorum {
        voters: quorum.voters.keys().copied().collect(),
        forms: match quorum.election.forms {
            Forms::Yes => Some(true),
            Forms::No => Some(false),
            Forms::Unknown => None,
        },
        winners,
        loses_metadata: quorum.harmful_winner.is_some(),
    }
}

fn partitions(count: usize) -> String {
    counted(count, "partition")
}

fn quorum_sentence(quorum: &Quorum) -> String {
    if let Some(winner) = &quorum.harmful_winner {
        return format!(
            "The controllers MAY LOSE THE CLUSTER'S METADATA: node {} can be elected with a log \
             that lacks it.",
            winner.node
        );
    }
    if quorum.is_running {
        return "A majority of the voters is running.".into();
    }
    let winners = &quorum.election.winners;
    match (quorum.election.forms, winners.first(), winners.last()) {
        (Forms::Yes, Some(worst), Some(best)) if worst.end == best.end => {
            let mut ids = Vec::from_iter(winners.iter().map(|winner| winner.node));
            ids.sort();
            format!(
                "The quorum will form. The metadata log of {} wins, and ends at offset {}.",
                nodes(&ids),
                best.end.offset
            )
        }
        (Forms::Yes, Some(worst), Some(best)) => format!(
            "The quorum will form. The longest metadata log is that of node {}, which ends at \
             offset {}. At worst that of node {} wins, which ends at offset {}.",
            best.node, best.end.offset, worst.node, worst.end.offset
        ),
        (Forms::No, _, _) => "The quorum WILL NOT FORM, so no broker will serve.".into(),
        _ => {
            let mut unknown = Vec::new();
            for (id, voter) in &quorum.voters {
                if *voter == Voter::Unknown {
                    unknown.push(*id);
                }
            }
            format!(
                "Whether the quorum forms is unknown: the metadata log of {} was not read.",
                nodes(&unknown)
            )
        }
    }
}

/// Names the voters that a healthy quorum has to do without.
fn weak_voters(quorum: &Quorum) -> Vec<String> {
    let mut sentences = Vec::new();
    let has_records = quorum.election.winners.iter().any(|it| !it.end.is_empty());
    if quorum.election.forms != Forms::Yes || quorum.harmful_winner.is_some() || !has_records {
        return sentences;
    }
    for (id, voter) in &quorum.voters {
        match voter {
            Voter::Votes(end) if end.is_empty() => sentences.push(format!(
                "Node {id} has no metadata log. Start it after the others, and it fetches the log \
                 again."
            )),
            Voter::Absent => sentences.push(format!("Node {id} cannot vote as it is now.")),
            _ => {}
        }
    }
    sentences
}

impl ClusterVerdict {
    /// What the verdict does not rest on, a sentence for each.
    fn not_checked(&self) -> Vec<String> {
        let counts = &self.counts;
        let mut sentences = Vec::new();
        if !self.not_given.is_empty() {
            let others = nodes(&self.not_given);
            sentences.push(format!(
                "Nothing is known of {others}, which kdump did not read."
            ));
        }
        if self.quorum.is_none() && self.is_kraft {
            sentences.push(
                "The quorum was not checked, because nothing that was read lists its voters. Give \
                 the controllers' directories, or --config."
                    .into(),
            );
        }
        if !self.has_view {
            let source = match self.is_kraft {
                true => "No intact metadata log tells",
                false => "Without --zookeeper-data, nothing tells",
            };
            sentences.push(format!(
                "{source} which replicas may be elected, so leaders were not checked."
            ));
        }
        if counts.unread > 0 {
            sentences.push(format!(
                "In {} a copy was not read whole, and so it was not compared.",
                partitions(counts.unread)
            ));
        }
        if counts.sampled > 0 {
            sentences.push(format!(
                "In {} with over a million keys, only a share of the keys was compared.",
                partitions(counts.sampled)
            ));
        }
        sentences
    }

    /// How the copies compare, a sentence for each kind of difference.
    fn differences(&self) -> Vec<String> {
        let counts = &self.counts;
        let mut sentences = Vec::new();
        let mut add = |count: usize, words: &str| {
            if count > 0 {
                sentences.push(format!("In {} {words}", partitions(count)));
            }
        };
        add(
            counts.behind,
            "a replica is behind, and will fetch the rest.",
        );
        add(
            counts.behind_in_doubt,
            "a replica is behind. If it is elected, the others cut their logs to match.",
        );
        add(
            counts.awaiting_others,
            "only a node that was not given can become the leader.",
        );
        add(
            counts.unerased,
            "a replica still has records that were removed from others.",
        );
        add(
            counts.mendable,
            "a replica LACKS RECORDS that another one has.",
        );
        add(counts.differing, "the replicas HOLD DIFFERENT RECORDS.");
        let lost = counted(counts.offsets_lost_everywhere, "offset");
        add(
            counts.losing,
            &format!("no copy that was read has {lost} in all."),
        );
        add(
            counts.without_leader,
            "there is NO LEADER, or will be none.",
        );
        let at_risk = counted(self.offsets_at_risk(), "offset");
        let cost = format!("a short replica can be elected. The others then CUT {at_risk}.");
        add(self.risks.len(), &cost);

        let differs = counts.unerased + counts.mendable + counts.differing + self.risks.len() > 0;
        if counts.compared == 0 {
            sentences.insert(0, "No partition was read on two nodes.".into());
        } else if !differs {
            let compared = partitions(counts.compared);
            sentences.insert(
                0,
                format!("The replicas of {compared} agree wherever they overlap."),
            );
        }
        match &self.start_order {
            StartOrder::Any => {}
            StartOrder::Some { first, last } => sentences.push(format!(
                "To avoid that without a repair, start {} first. Start {} only once every \
                 partition has a leader.",
                nodes(first),
                nodes(last)
            )),
            StartOrder::None => {
                sentences.push("No order of starting is safe. Do not start the nodes yet.".into());
            }
        }
        sentences
    }

    fn new_leaders(&self, reason: Reason) -> Vec<&NewLeader> {
        Vec::from_iter(self.new_leaders.iter().filter(|it| it.reason == reason))
    }
}

/// The reassignment that puts each new leader first where that is needed, and then the election.
fn commands(leaders: &[&NewLeader], election: Election) -> Vec<String> {
    let mut commands = Vec::new();
    for some in leaders.chunks(PARTITIONS_PER_COMMAND) {
        let mut moves = Vec::new();
        for leader in some {
            if let Some(order) = &leader.order {
                moves.push((leader.name.clone(), order.clone()));
            }
        }
        let names = Vec::from_iter(some.iter().map(|it| it.name.clone()));
        if !moves.is_empty() {
            commands.push(kafka_tools::reassign(&moves));
        }
        commands.push(kafka_tools::elect(election, &names));
    }
    commands
}

/// Says what a change of leaders costs, and gives the commands for it.
pub(super) fn show_election(leaders: &[&NewLeader], election: Election, screen: &mut Screen) {
    if leaders.is_empty() {
        return;
    }
    let names = listed(leaders.iter().map(|it| &it.name), 3);
    let elected = BTreeSet::from_iter(leaders.iter().map(|it| it.node));
    let elected = nodes(&Vec::from_iter(elected));
    let mut lead = match election {
        Election::Preferred => format!(
            "This moves the leadership of {names} to an intact replica, on {elected}. Nothing is \
             lost."
        ),
        Election::Unclean => format!(
            "If the nodes that are awaited cannot come back, this elects the replica of {names} \
             that loses least, on {elected}, which must be running. What it lacks is then lost."
        ),
    };
    let dropped = BTreeSet::from_iter(leaders.iter().flat_map(|it| it.dropped.clone()));
    if !dropped.is_empty() {
        lead += &format!(
            " The reassignment also takes {} off the replicas, and a node that comes back then \
             deletes its copy. Assign a new replica afterwards.",
            nodes(&Vec::from_iter(dropped))
        );
    }
    screen.say(1, format!("{lead} {BOOTSTRAP_HINT}"));
    for command in commands(leaders, election) {
        screen.command(2, &command);
    }
}

/// The kind of election that each reason calls for.
const ADVISED: [(Reason, Election); 2] = [
    (Reason::LeaderDamaged, Election::Preferred),
    (Reason::NoLeader, Election::Unclean),
];

impl Report for ClusterVerdict {
    fn json(&self) -> JsonLine {
        let counts = &self.counts;
        let mut all_commands = Vec::new();
        for (reason, election) in ADVISED {
            all_commands.extend(commands(&self.new_leaders(reason), election));
        }
        JsonLine::of(&verifying::Cluster {
            cluster_id: &self.cluster_id,
            nodes: &self.nodes,
            nodes_not_given: &self.not_given,
            quorum: self.quorum.as_ref().map(quorum_line),
            partitions_compared: counts.compared,
            partitions_not_compared: counts.unread,
            partitions_behind: counts.behind + counts.behind_in_doubt,
            partitions_differing: counts.differing,
            partitions_lacking_records: counts.mendable,
            partitions_without_leader: counts.without_leader,
            partitions_at_risk: self.risks.len(),
            offsets_at_risk: self.offsets_at_risk(),
            offsets_lost_on_all_copies: counts.offsets_lost_everywhere,
            start_order: match &self.start_order {
                StartOrder::Any => Some(vec![&self.nodes]),
                StartOrder::Some { first, last } => Some(vec![first, last]),
                StartOrder::None => None,
            },
            commands: all_commands,
            assumed: self.not_checked(),
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        let members = nodes(&self.nodes);
        screen.item(0, format!("Cluster {}, from {members}:", self.cluster_id));
        for sentence in self.not_checked() {
            screen.say(1, sentence);
        }
        if let Some(quorum) = &self.quorum {
            screen.say(1, quorum_sentence(quorum));
            for sentence in weak_voters(quorum) {
                screen.say(1, sentence);
            }
        }
        for sentence in self.differences() {
            screen.say(1, sentence);
        }
        for (reason, election) in ADVISED {
            show_election(&self.new_leaders(reason), election, screen);
        }
    }
}
