//! Committed offsets and transactions.

use serde_json::{Value, json};

use super::Report;
use super::buffer::harmless;
use super::json::{Place, line};
use super::words::{counted, date, duration, name_of, or_dash, partition_name};
use crate::format::index::AbortedTransaction;
use crate::log::partition::Partition;
use crate::log::seek::Extent;
use crate::problem::shell_word;
use crate::query::groups::{Commit, Coverage, GroupPartition};
use crate::query::transactions::{Open, State};

pub struct GroupOffset<'a> {
    pub key: &'a GroupPartition,
    pub commit: &'a Commit<'a>,
    /// Of the partition that was consumed, if it is among the paths.
    pub extent: Option<Extent>,
}

impl GroupOffset<'_> {
    fn lag(&self) -> Option<i64> {
        self.extent.filter(|_| self.commit.offset.0 >= 0).map(|extent| extent.high_watermark - self.commit.offset)
    }
}

impl Report for GroupOffset<'_> {
    fn json(&self) -> Value {
        let fields = json!({
            "group": self.key.group,
            "offset": self.commit.offset,
            "lag": self.lag(),
            "commit_timestamp": self.commit.time,
            "metadata": self.commit.metadata,
            "high_watermark": self.extent.map(|extent| extent.high_watermark),
            "high_watermark_source": self.extent.map(|extent| extent.high_watermark_source()),
        });
        line("group_offset", Some(&self.key.partition), Place::Dir(&self.commit.source.dir), fields)
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        vec![
            ("group", self.key.group.clone()),
            ("partition", self.key.partition.to_string()),
            ("offset", self.commit.offset.to_string()),
            ("lag", or_dash(self.lag())),
            ("committed (UTC)", date(self.commit.time)),
        ]
    }

    fn text(&self) -> String {
        let lag = self.lag().map(|lag| format!(", lag {lag}")).unwrap_or_default();
        format!(
            "{}: {} at offset {}{lag}, committed {}",
            harmless(&self.key.group),
            self.key.partition,
            self.commit.offset,
            date(self.commit.time)
        )
    }
}

/// `None` if all of the topic is there.
pub fn shortfall(topic: &str, coverage: Coverage) -> Option<String> {
    (!coverage.is_whole()).then(|| match coverage.total {
        Some(total) => format!("the paths hold {} of {total} partitions of {topic}", coverage.present),
        None => {
            format!("the paths hold only {} of {topic}, which usually has 50", counted(coverage.present, "partition"))
        }
    })
}

pub struct OpenIn<'a>(pub &'a Partition, pub &'a Open);

impl OpenIn<'_> {
    fn abort_command(&self) -> Option<String> {
        let name = self.0.topic_partition().filter(|_| self.1.state == State::Hanging)?;
        let separator = if name.topic.starts_with('-') { '=' } else { ' ' };
        Some(format!(
            "kafka-transactions.sh --bootstrap-server \"$BOOTSTRAP\" abort --topic{separator}{} --partition {} --start-offset {}",
            shell_word(&name.topic),
            name.partition,
            self.1.transaction.first_offset
        ))
    }
}

impl Report for OpenIn<'_> {
    fn json(&self) -> Value {
        let Self(partition, open) = self;
        let fields = json!({
            "producer_id": open.transaction.producer_id,
            "producer_epoch": open.transaction.producer_epoch,
            "coordinator_epoch": open.coordinator_epoch,
            "first_offset": open.transaction.first_offset,
            "last_timestamp": open.transaction.last_timestamp,
            "age_ms": open.age_ms,
            "last_stable_offset": open.last_stable_offset,
            "high_watermark": open.extent.high_watermark,
            "high_watermark_source": open.extent.high_watermark_source(),
            "transactional_id": open.transactional_id,
            "state": open.state,
            "abort_command": self.abort_command(),
        });
        line("open_transaction", partition.topic_partition(), Place::Dir(&partition.dir), fields)
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let Self(partition, open) = self;
        vec![
            ("partition", partition_name(partition)),
            ("state", name_of(open.state)),
            ("producer", open.transaction.producer_id.to_string()),
            ("epoch", open.transaction.producer_epoch.to_string()),
            ("coordinator epoch", or_dash(open.coordinator_epoch)),
            ("first offset", open.transaction.first_offset.to_string()),
            ("last stable offset", open.last_stable_offset.to_string()),
            ("age", duration(open.age_ms)),
            ("transactional id", or_dash(open.transactional_id.as_ref())),
        ]
    }

    fn text(&self) -> String {
        let Self(partition, Open { transaction, .. }) = self;
        let open = self.1;
        let state = match open.state {
            State::Known => "known to its coordinator, which will end it",
            State::Hanging => "HANGING: no coordinator will end it",
            State::Unknown => "unknown: the paths do not show whether a coordinator will end it",
        };
        let id = open.transactional_id.as_ref().map(|id| format!(", transactional id {id:?}")).unwrap_or_default();
        let mut lines = vec![
            format!("{}: open since offset {}; {state}", partition_name(partition), transaction.first_offset),
            format!(
                "producer {} at epoch {}, coordinator epoch {}{id}",
                transaction.producer_id,
                transaction.producer_epoch,
                or_dash(open.coordinator_epoch)
            ),
            format!("last write {}, {} ago", date(transaction.last_timestamp), duration(open.age_ms)),
            format!("read_committed consumers stop at offset {}", open.last_stable_offset),
        ];
        lines.extend(self.abort_command());
        lines.join("\n  ")
    }
}

pub struct AbortedIn<'a>(pub &'a Partition, pub AbortedTransaction);

impl Report for AbortedIn<'_> {
    fn json(&self) -> Value {
        let Self(partition, abort) = self;
        let fields = json!({ "producer_id": abort.producer_id, "first_offset": abort.first_offset, "last_offset": abort.last_offset });
        line("aborted_transaction", partition.topic_partition(), Place::Dir(&partition.dir), fields)
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let Self(partition, abort) = self;
        vec![
            ("partition", partition_name(partition)),
            ("producer", abort.producer_id.to_string()),
            ("first offset", abort.first_offset.to_string()),
            ("aborted at", abort.last_offset.to_string()),
        ]
    }

    fn text(&self) -> String {
        format!(
            "{}: producer {} aborted its records in {}",
            partition_name(self.0),
            self.1.producer_id,
            self.1.offsets()
        )
    }
}
