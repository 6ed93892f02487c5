//! Transactions, and how much of the coordinators' topics is at hand.

use serde_json::{Value, json};

use super::json::{Place, line};
use super::screen::Screen;
use super::words::{counted, duration, name_of, or_dash, partition_name, second};
use super::{Report, kafka_tools};
use crate::format::index::AbortedTransaction;
use crate::log::partition::Partition;
use crate::query::groups::Coverage;
use crate::query::transactions::{Open, State};

/// `None` if all of the topic is there.
pub fn shortfall(topic: &str, coverage: Coverage) -> Option<String> {
    (!coverage.is_whole()).then(|| match coverage.total {
        Some(total) => format!(
            "the paths hold {} of {total} partitions of {topic}",
            coverage.present
        ),
        None => {
            format!(
                "the paths hold only {} of {topic}, which usually has 50",
                counted(coverage.present, "partition")
            )
        }
    })
}

pub struct OpenIn<'a>(pub &'a Partition, pub &'a Open);

impl OpenIn<'_> {
    fn abort_command(&self) -> Option<String> {
        let name = self
            .0
            .topic_partition()
            .filter(|_| self.1.state == State::Hanging)?;
        Some(kafka_tools::abort_transaction(
            name,
            self.1.transaction.first_offset,
        ))
    }

    /// Whose it is, as in `transaction "ledger-1" (producer 7)`.
    pub fn name(&self) -> String {
        let producer = self.1.transaction.producer_id;
        match &self.1.transactional_id {
            Some(id) => format!("the transaction \"{id}\" (producer {producer})"),
            None => format!("a transaction of producer {producer}"),
        }
    }

    /// How it ends, and the command that the words lead up to.
    pub fn outlook(&self) -> (String, Option<String>) {
        let Self(partition, open) = self;
        let now = open.transaction.last_timestamp + open.age_ms;
        match (open.state, open.times_out_at) {
            (State::Known, time) => {
                let when = match time {
                    Some(time) if time < now => {
                        format!("It timed out at {}, so a running coordinator aborts it soon.", second(time))
                    }
                    Some(time) => format!("It times out at {}, in {}.", second(time), duration(time - now)),
                    None => "Its coordinator will end it.".into(),
                };
                let command = open.transactional_id.as_deref().map(kafka_tools::terminate_transaction);
                (format!("{when} To abort it now, which discards its records and fences its producer:"), command)
            }
            (State::Hanging, _) => (
                "It is HANGING: no coordinator knows it, so it will never time out. Abort it, which discards its records:"
                    .into(),
                self.abort_command(),
            ),
            (State::Unknown, _) => (
                "These paths do not show whether a coordinator will end it. Ask the running cluster:".into(),
                partition.topic_partition().map(kafka_tools::find_hanging),
            ),
        }
    }

    pub fn explain(&self, screen: &mut Screen) {
        let Self(partition, open @ Open { transaction, .. }) = self;
        let (name, first) = (partition_name(partition), transaction.first_offset);
        screen.item(
            0,
            format!("{name}: {} is open since offset {first}.", self.name()),
        );
        screen.say(
            1,
            format!(
                "Consumers with read_committed stop at offset {}. The producer (epoch {}, coordinator epoch {}) last \
                 wrote {} ago, at {}.",
                open.last_stable_offset,
                transaction.producer_epoch,
                or_dash(open.coordinator_epoch),
                duration(open.age_ms),
                second(transaction.last_timestamp),
            ),
        );
        let (words, command) = self.outlook();
        screen.say(1, words);
        command.inspect(|command| screen.command(2, command));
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
            "times_out_at": open.times_out_at,
            "abort_command": self.abort_command(),
        });
        line(
            "open_transaction",
            partition.topic_partition(),
            Place::Dir(&partition.dir),
            fields,
        )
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
        Screen::plain(|screen| self.explain(screen))
    }
}

pub struct AbortedIn<'a>(pub &'a Partition, pub AbortedTransaction);

impl Report for AbortedIn<'_> {
    fn json(&self) -> Value {
        let Self(partition, abort) = self;
        let fields = json!({ "producer_id": abort.producer_id, "first_offset": abort.first_offset, "last_offset": abort.last_offset });
        line(
            "aborted_transaction",
            partition.topic_partition(),
            Place::Dir(&partition.dir),
            fields,
        )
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
