//! The closing lines of `verify`, and its problems summed up for people.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::Report;
use super::json::{merged, path};
use super::problem::one_line;
use super::words::{bytes, counted, joined, or_dash};
use crate::broker::Broker;
use crate::diagnose::Verdict;
use crate::format::meta::Mode;
use crate::problem::{Problem, Severity};
use crate::store::or_current;

/// The first line about a broker, for `verify` and `stats`.
pub fn broker_title(broker: &Broker) -> String {
    let mode =
        broker.node.mode().map_or("mode unknown", |mode| if mode == Mode::Kraft { "KRaft" } else { "ZooKeeper" });
    let state = match (broker.node.is_live(), broker.stopped_cleanly()) {
        (true, _) => "is running",
        (_, true) => "stopped cleanly",
        _ if broker.partitions.iter().all(|partition| partition.is_metadata_log()) => "holds no topics",
        _ => "was not stopped cleanly",
    };
    let dirs = joined(broker.node.log_dirs.iter().map(|log_dir| or_current(&log_dir.path).display()), ", ");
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
    pub has_config: bool,
}

impl BrokerVerdict<'_> {
    fn assumptions(&self) -> Vec<&'static str> {
        let settings = if self.broker.node.cluster().is_some() {
            "Kafka's default index settings, and no retention, where the metadata log has no setting"
        } else {
            "Kafka's default index settings, and no retention, as no whole metadata log is here"
        };
        let directories = (!self.is_partial).then_some("that these are all of its log directories");
        directories.into_iter().chain([settings]).filter(|_| !self.has_config).collect()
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
            "assumed": self.assumptions(),
        });
        merged([broker_fields(self.broker), verdict])
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        let verdict = &self.verdict;
        let loss = match verdict.partitions_losing {
            0 => "loses no sound record".into(),
            count => format!("LOSES {} in {}", counted(verdict.offsets_lost, "offset"), counted(count, "partition")),
        };
        let rescan = if verdict.rescan_bytes == 0 { "no topic data".into() } else { bytes(verdict.rescan_bytes) };
        let start = if verdict.starts { "it starts," } else { "it DOES NOT START. Once that is mended, it" };
        let scope = if self.is_partial { "As far as what was checked goes" } else { "Next start" };
        let mut lines = vec![broker_title(self.broker), format!("{scope}: {start} {loss} and rescans {rescan}.")];
        if verdict.partitions_failing_reads > 0 {
            lines.push(format!(
                "Consumers get errors, gaps or wrong answers from {}.",
                counted(verdict.partitions_failing_reads, "partition")
            ));
        }
        if !self.has_config {
            lines.push(format!("Assumed, without --config: {}.", self.assumptions().join("; ")));
        }
        lines.join("\n  ")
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
            [counted(self.errors, "error"), counted(self.warnings, "warning"), counted(self.notes, "note")],
            ", ",
        );
        let ignored = if self.ignored > 0 { format!(", {} ignored", self.ignored) } else { String::new() };
        let (partitions, segments) = (counted(self.partitions, "partition"), counted(self.segments, "segment"));
        let depth = if self.deep { ", every record" } else { "" };
        let rest = if self.complete { "" } else { " INCOMPLETE: not everything could be read." };
        format!("Checked {partitions}, {segments}, {}{depth}: {counts}{ignored}.{rest}", bytes(self.bytes))
    }
}

/// The worst first. Of many alike, the first few in full and a count of the rest; notes take a line each.
pub fn digest(problems: &[&Problem], in_full: bool) -> Vec<String> {
    let mut sorted = problems.to_vec();
    sorted.sort_by_key(|problem| (Reverse((problem.severity, problem.consequence)), problem.code()));
    let mut paragraphs = Vec::new();
    for alike in sorted.chunk_by(|a, b| (a.severity, a.consequence, a.code()) == (b.severity, b.consequence, b.code()))
    {
        let is_brief = alike[0].severity == Severity::Note && !in_full;
        let (shown, rest) = alike.split_at(alike.len().min(if in_full {
            usize::MAX
        } else if is_brief {
            1
        } else {
            5
        }));
        let partitions: HashSet<_> = rest.iter().filter_map(|problem| problem.partition.as_ref()).collect();
        let place = if partitions.is_empty() {
            String::new()
        } else {
            format!(" in {}", counted(partitions.len(), "partition"))
        };
        let more = format!("and {} more like it{place}; --all shows them", rest.len());
        paragraphs.extend(
            shown
                .iter()
                .map(|problem| if is_brief { format!("note {}", one_line(problem)) } else { problem.text() + "\n" }),
        );
        paragraphs
            .extend((!rest.is_empty()).then(|| if is_brief { format!("  {more}") } else { format!("  {more}\n") }));
    }
    paragraphs
}
