//! The closing lines of `verify`, and its problems summed up for people.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::Report;
use super::json::{merged, path};
use super::problem::one_line;
use super::screen::Screen;
use super::words::{bytes, counted, joined, or_dash};
use crate::format::meta::Mode;
use crate::log::partition::Partition;
use crate::problem::{Problem, Severity};
use crate::render::words::partition_name;
use crate::state::Broker;
use crate::store::or_current;
use crate::verdict::Verdict;

/// The first line about a broker, for `verify` and `stats`.
pub fn broker_title(broker: &Broker) -> String {
    let mode = broker.node.mode().map_or("mode unknown", |mode| {
        if mode == Mode::Kraft {
            "KRaft"
        } else {
            "ZooKeeper"
        }
    });
    let state = match (broker.node.is_live(), broker.stopped_cleanly()) {
        (true, _) => "is running",
        (_, true) => "stopped cleanly",
        _ if broker
            .partitions
            .iter()
            .all(|partition| partition.is_metadata_log()) =>
        {
            "holds no topics"
        }
        _ => "was not stopped cleanly",
    };
    let dirs = joined(
        broker
            .node
            .log_dirs
            .iter()
            .map(|log_dir| or_current(&log_dir.path).display()),
        ", ",
    );
    format!(
        "Node {} ({mode}, cluster {}) in {dirs} {state}.",
        or_dash(broker.node.id()),
        or_dash(broker.node.cluster_id())
    )
}

pub fn broker_fields(broker: &Broker) -> Value {
    json!({
        "type": "broker",
        "node_id": broker.node.id(),
        "cluster_id": broker.node.cluster_id(),
        "directory_ids": broker.node.log_dirs.iter().map(|log_dir| log_dir.meta.parsed()?.directory_id).collect::<Vec<_>>(),
        "mode": broker.node.mode(),
        "log_dirs": broker.node.log_dirs.iter().map(|log_dir| path(&log_dir.path)).collect::<Vec<_>>(),
        "running": broker.node.is_live(),
        "clean_shutdown": broker.stopped_cleanly(),
    })
}

pub struct BrokerVerdict<'a> {
    pub broker: &'a Broker,
    pub verdict: Verdict,
    /// Whether only some of its partitions were checked.
    pub is_partial: bool,
    /// Whether some of what was asked for could not be read.
    pub is_incomplete: bool,
    /// Whether owners and modes were held against a user other than root.
    pub has_user: bool,
    /// Whether `--since` left segments out.
    pub has_skipped: bool,
    /// The command that plans a repair, if any of its problems has one.
    pub repair_command: Option<String>,
}

impl BrokerVerdict<'_> {
    /// What the verdict does not rest on, a sentence for each.
    fn not_checked(&self) -> Vec<&'static str> {
        let node = &self.broker.node;
        let settings = match (node.cluster(), node.mode()) {
            (Some(_), _) => None,
            _ if self
                .broker
                .partitions
                .iter()
                .all(Partition::is_metadata_log) =>
            {
                None
            }
            (_, Some(Mode::Zookeeper)) => Some(
                "Topic settings are unknown, because ZooKeeper has them. Retention was not checked.",
            ),
            _ => Some(
                "Topic settings are unknown: no intact metadata log is among these paths. Assignments and retention were not checked.",
            ),
        };
        let config = "Without --config, kdump does not know the broker's own settings, or whether it has other log directories.";
        let sentences = [
            self.is_incomplete.then_some("Some files could not be read, and nothing is known of them."),
            settings,
            self.has_skipped
                .then_some("Older segments were not checked, and damage in them could change this verdict."),
            node.config.is_none().then_some(config),
            (!self.has_user)
                .then_some("Owners and modes were not checked. If the broker does not run as root, give --user."),
        ];
        sentences.into_iter().flatten().collect()
    }

    fn outcome(&self) -> String {
        let (verdict, partitions) = (&self.verdict, &self.broker.partitions);
        let is_some = self.is_partial && !self.is_incomplete;
        let start = match (&partitions[..], verdict.starts) {
            ([only], true) if is_some => {
                format!(
                    "Checked {} only. It will not stop the broker from starting.",
                    partition_name(only)
                )
            }
            (_, true) if is_some => format!(
                "Checked {} only. They will not stop the broker from starting.",
                counted(partitions.len(), "partition")
            ),
            (_, true) if self.is_incomplete => {
                "Nothing that could be read will stop the broker from starting.".into()
            }
            (_, true) => "The broker will start.".into(),
            (_, false) => "The broker WILL NOT START.".into(),
        };
        let (offsets, losing) = (
            counted(verdict.offsets_lost, "offset"),
            counted(verdict.partitions_losing, "partition"),
        );
        let loss = match (verdict.partitions_losing, verdict.starts) {
            (0, false) => return start,
            (0, true) if self.is_partial => {
                "No intact record that was checked will be lost.".into()
            }
            (0, true) => "It will lose no intact record.".into(),
            _ if verdict.offsets_lost == 0 => {
                "When it starts, it WILL SET ITS PARTITIONS ASIDE.".into()
            }
            _ => format!("When it starts, it WILL LOSE {offsets} in {losing}."),
        };
        format!("{start} {loss}")
    }
}

impl Report for BrokerVerdict<'_> {
    fn json(&self) -> Value {
        let verdict = json!({
            "starts": self.verdict.starts,
            "offsets_lost": self.verdict.offsets_lost,
            "rescan_bytes": self.verdict.rescan_bytes,
            "metadata_rescan_bytes": self.verdict.metadata_rescan_bytes,
            "partial": self.is_partial,
            "offsets_expired": self.verdict.offsets_expired,
        "assumed": self.not_checked(),
        "repair_command": self.repair_command,
        });
        merged([broker_fields(self.broker), verdict])
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        let verdict = &self.verdict;
        let (failing, expired) = (verdict.partitions_failing_reads, verdict.offsets_expired);
        let details = [
            Some(self.outcome()),
            (failing > 0).then(|| {
                format!(
                    "Consumers will get errors, gaps or wrong answers from {}.",
                    counted(failing, "partition")
                )
            }),
            (expired > 0).then(|| {
                format!(
                    "Retention will delete {} soon after the start.",
                    counted(expired, "offset")
                )
            }),
            (verdict.rescan_bytes > 0).then(|| {
                format!(
                    "The start will read {} of topic data again.",
                    bytes(verdict.rescan_bytes)
                )
            }),
        ];
        let lines = self
            .not_checked()
            .into_iter()
            .map(String::from)
            .chain(details.into_iter().flatten());
        screen.item(0, broker_title(self.broker));
        lines.for_each(|line| screen.say(1, line));
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub errors: usize,
    pub warnings: usize,
    pub notes: usize,
    pub ignored: usize,
    pub partitions: usize,
    pub segments: usize,
    pub bytes: u64,
    /// The partitions of the log directories that were not asked for.
    pub skipped_partitions: usize,
    /// The segments that have not changed since the time given.
    pub skipped_segments: usize,
    pub deep: bool,
    /// Whether all that was asked for could be read.
    pub complete: bool,
}

impl Report for Summary {
    fn json(&self) -> Value {
        merged([json!({ "type": "summary" }), json!(self)])
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        let counts = joined(
            [
                counted(self.errors, "error"),
                counted(self.warnings, "warning"),
                counted(self.notes, "note"),
            ],
            ", ",
        );
        let ignored = if self.ignored > 0 {
            format!(", {} ignored", self.ignored)
        } else {
            String::new()
        };
        let (partitions, segments) = (
            counted(self.partitions, "partition"),
            counted(self.segments, "segment"),
        );
        let depth = if self.deep { ", every record" } else { "" };
        let rest = if self.complete {
            ""
        } else {
            " INCOMPLETE: not everything could be read."
        };
        let skipped = [
            (self.skipped_partitions, "other partition"),
            (self.skipped_segments, "older segment"),
        ]
        .into_iter();
        let skipped = joined(
            skipped
                .filter(|(count, _)| *count > 0)
                .map(|(count, noun)| counted(count, noun)),
            " and ",
        );
        let skipped = if skipped.is_empty() {
            skipped
        } else {
            format!(" Left out {skipped}.")
        };
        format!(
            "Checked {partitions}, {segments}, {}{depth}: {counts}{ignored}.{skipped}{rest}",
            bytes(self.bytes)
        )
    }
}

/// The worst comes last, nearest the prompt. Of many alike, the first few in full and a count of the rest; notes take a line each.
pub fn digest(problems: &[&Problem], in_full: bool, screen: &mut Screen) {
    let mut sorted = problems.to_vec();
    sorted.sort_by_key(|problem| (problem.severity, problem.consequence, problem.code()));

    for alike in sorted.chunk_by(|a, b| {
        (a.severity, a.consequence, a.code()) == (b.severity, b.consequence, b.code())
    }) {
        let is_brief = alike[0].severity == Severity::Note && !in_full;
        let (shown, rest) = alike.split_at(alike.len().min(if in_full {
            usize::MAX
        } else if is_brief {
            1
        } else {
            3
        }));
        let partitions: HashSet<_> = rest
            .iter()
            .filter_map(|problem| problem.partition.as_ref())
            .collect();
        let place = if partitions.is_empty() {
            String::new()
        } else {
            format!(" in {}", counted(partitions.len(), "partition"))
        };
        let more = format!("and {} more like it{place}; --all shows them", rest.len());
        for problem in shown {
            if is_brief {
                screen.item(0, format!("note {}", one_line(problem)));
            } else {
                screen.gap();
                problem.show(screen);
            }
        }
        if !rest.is_empty() {
            screen.say(1, more);
        }
    }
}
