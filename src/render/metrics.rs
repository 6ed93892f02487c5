//! Gauges in Prometheus's text format, for node_exporter's textfile collector.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use super::buffer::harmless;
use super::words::joined;
use crate::log::partition::Partition;
use crate::types::Timestamp;

/// A gauge's name after its command's, and what it means.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gauge(&'static str, &'static str);

pub const FINDINGS: Gauge = Gauge("findings", "The findings of one code and severity.");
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
pub struct Metrics(BTreeMap<Gauge, BTreeMap<String, f64>>);

impl Metrics {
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
        *self.0.entry(gauge).or_default().entry(series).or_default() += value;
    }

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
        for (Gauge(name, meaning), all) in self.0 {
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
