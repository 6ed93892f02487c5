//! Gauges in Prometheus's text format, for node_exporter's textfile collector.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use super::buffer::harmless;
use super::words::{joined, or_dash};
use crate::cluster::verdict::ClusterVerdict;
use crate::log::partition::Partition;
use crate::problem::{Code, Problem, Severity};
use crate::types::{NodeId, Timestamp, TopicPartition};

/// A gauge's name after its command's, and what it means.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gauge(&'static str, &'static str);

const FINDINGS: Gauge = Gauge("findings", "The findings of one code and severity.");
pub const ERRORS: Gauge = Gauge("errors", "The findings that are errors.");
pub const WARNINGS: Gauge = Gauge("warnings", "The findings that are warnings.");
pub const STARTS: Gauge = Gauge(
    "broker_starts",
    "1 if nothing that was checked stops the broker from starting.",
);
pub const AT_RISK: Gauge = Gauge(
    "offsets_at_risk",
    "The offsets that the broker's next start would lose.",
);
pub const PARTIAL: Gauge = Gauge(
    "partial",
    "1 if some partitions or segments were left out on request.",
);
pub const CHECKED: Gauge = Gauge("checked_bytes", "The bytes of segments that were checked.");
pub const DISK: Gauge = Gauge(
    "disk_bytes",
    "The size of the disk that holds a log directory.",
);
pub const DISK_FREE: Gauge = Gauge(
    "disk_free_bytes",
    "The free space on the disk that holds a log directory.",
);
pub const TAKEN_AT: Gauge = Gauge(
    "node_checked_timestamp_seconds",
    "When a node's digest was taken, or its host checked it.",
);
const FAULTS: Gauge = Gauge(
    "partition_findings",
    "The errors and warnings of one code in one replica. Only the first 100 series are written.",
);
const FAULTS_LEFT_OUT: Gauge = Gauge(
    "partition_findings_left_out",
    "The series of partition_findings that were not written.",
);
const NOT_GIVEN: Gauge = Gauge(
    "cluster_nodes_not_given",
    "The brokers and voters of a cluster that were not checked.",
);
const CLUSTER_AT_RISK: Gauge = Gauge(
    "cluster_offsets_at_risk",
    "The offsets that all replicas cut if short ones are elected.",
);
const WITHOUT_LEADER: Gauge = Gauge(
    "cluster_partitions_without_leader",
    "The partitions that have no leader, or will have none.",
);
const TOPIC: Gauge = Gauge(
    "topic_bytes",
    "The bytes of a topic's segments in one log directory.",
);
const TIME: Gauge = Gauge("last_run_timestamp_seconds", "When the run began.");
const DURATION: Gauge = Gauge("duration_seconds", "How long the run took.");
const COMPLETE: Gauge = Gauge(
    "complete",
    "1 if everything that was asked for could be read.",
);

/// Values with the same labels are added up, so that no series is written twice.
#[derive(Default)]
pub struct Metrics {
    series: BTreeMap<Gauge, BTreeMap<String, f64>>,
    /// How often each replica has each code. Errors come first.
    faults: BTreeMap<Fault, u64>,
}

type Fault = (Reverse<Severity>, TopicPartition, Option<NodeId>, Code);

/// A bad disk can harm every partition, and each series costs the monitor memory.
const MOST_FAULTS: usize = 100;

impl Metrics {
    /// Counts a problem of a node.
    pub fn add_problem(&mut self, node: Option<NodeId>, problem: &Problem) {
        let (code, severity) = (problem.code(), problem.severity);
        let labels = [("code", code.name()), ("severity", severity.name())];
        self.add(FINDINGS, &labels, 1.0);
        if severity > Severity::Note
            && let Some(name) = &problem.partition
        {
            let fault = (Reverse(severity), name.clone(), node, code);
            *self.faults.entry(fault).or_default() += 1;
        }
    }

    /// Adds a series for each of the first replicas at fault, once all problems are counted.
    pub fn name_faults(&mut self) {
        let faults = std::mem::take(&mut self.faults);
        let left_out = faults.len().saturating_sub(MOST_FAULTS);
        self.add(FAULTS_LEFT_OUT, &[], left_out as f64);
        for ((Reverse(severity), name, node, code), count) in faults.into_iter().take(MOST_FAULTS) {
            let labels = [
                ("code", code.name()),
                ("node", &or_dash(node)),
                ("partition", &name.partition.to_string()),
                ("severity", severity.name()),
                ("topic", &name.topic),
            ];
            self.add(FAULTS, &labels, count as f64);
        }
    }

    /// Adds the verdict on a cluster.
    pub fn add_cluster(&mut self, verdict: &ClusterVerdict) {
        let labels = [("cluster_id", verdict.cluster_id.as_str())];
        self.add(NOT_GIVEN, &labels, verdict.not_given.len() as f64);
        self.add(CLUSTER_AT_RISK, &labels, verdict.offsets_at_risk() as f64);
        self.add(
            WITHOUT_LEADER,
            &labels,
            verdict.counts.without_leader as f64,
        );
    }

    /// Adds a value to the series with these labels.
    pub fn add(&mut self, gauge: Gauge, labels: &[(&str, &str)], value: f64) {
        let escaped = |text| harmless(text).replace('\\', "\\\\").replace('"', "\\\"");
        let pairs = joined(
            labels
                .iter()
                .map(|(name, text)| format!("{name}=\"{}\"", escaped(text))),
            ",",
        );
        let series = if labels.is_empty() {
            pairs
        } else {
            format!("{{{pairs}}}")
        };
        *self
            .series
            .entry(gauge)
            .or_default()
            .entry(series)
            .or_default() += value;
    }

    /// Adds the bytes of a partition to those of its topic.
    pub fn add_partition(&mut self, partition: &Partition, bytes: u64) {
        let topic = partition.topic_partition().map_or("", |name| &name.topic);
        let log_dir = partition
            .log_dir
            .as_ref()
            .map(|dir| dir.path.to_string_lossy())
            .unwrap_or_default();
        self.add(
            TOPIC,
            &[("log_dir", &log_dir), ("topic", topic)],
            bytes as f64,
        );
    }

    /// The whole text, with what every run says of itself.
    pub fn finish(
        mut self,
        command: &str,
        began: Timestamp,
        took: Duration,
        is_complete: bool,
    ) -> String {
        self.add(TIME, &[], (began.0 / 1000) as f64);
        self.add(DURATION, &[], took.as_secs_f64());
        self.add(COMPLETE, &[], u8::from(is_complete).into());
        let mut text = String::new();
        for (Gauge(name, meaning), all) in self.series {
            let name = format!("kdump_{command}_{name}");
            let _ = writeln!(text, "# HELP {name} {meaning}\n# TYPE {name} gauge");
            text.extend(
                all.iter()
                    .map(|(series, value)| format!("{name}{series} {value}\n")),
            );
        }
        text
    }
}
