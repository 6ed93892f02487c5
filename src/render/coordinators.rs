//! Transactions, and how much of the coordinators' topics is at hand.

use super::screen::Screen;
use super::words::{counted, duration, name_of, or_dash, partition_name, second};
use super::{Report, kafka_tools};
use crate::format::index::AbortedTransaction;
use crate::lines::common::InDir;
use crate::lines::{JsonLine, consumers};
use crate::log::partition::Partition;
use crate::problem::shell_path;
use crate::query::transactions::{Open, State};
use crate::state::coordinators::{Coverage, Fate};

/// `None` if all of the topic is there.
pub fn shortfall(topic: &str, coverage: Coverage) -> Option<String> {
    if coverage.is_whole() {
        return None;
    }
    let present = coverage.present;
    Some(match coverage.total {
        Some(total) => format!("the paths hold {present} of {total} partitions of {topic}"),
        None => {
            let partitions = counted(present, "partition");
            format!("the paths hold only {partitions} of {topic}, which usually has 50")
        }
    })
}

/// An open transaction, with the copy in which it was found.
pub struct OpenIn<'a>(pub &'a Partition, pub &'a Open);

impl OpenIn<'_> {
    /// `None` unless it hangs, and an abort is not known to be wrong.
    fn abort_command(&self) -> Option<String> {
        let Self(partition, open) = self;
        if open.state != State::Hanging || open.was_aborted() == Some(false) {
            return None;
        }
        let name = partition.topic_partition()?;
        let first_offset = open.transaction.first_offset;
        Some(kafka_tools::abort_transaction(name, first_offset))
    }

    /// It only prints a plan.
    fn repair_command(&self) -> String {
        let dir = self
            .0
            .context()
            .map_or(&self.0.dir, |log_dir| &log_dir.path);
        format!("kdump repair {}", shell_path(crate::store::or_current(dir)))
    }

    /// Whose it is, as in `transaction "ledger-1" (producer 7)`.
    pub fn name(&self) -> String {
        let producer = self.1.transaction.producer_id;
        match &self.1.transactional_id {
            Some(id) => format!("the transaction \"{id}\" (producer {producer})"),
            None => format!("a transaction of producer {producer}"),
        }
    }

    fn timeout(&self) -> String {
        let open = self.1;
        let now = open.transaction.last_timestamp + open.age_ms;
        let Some(time) = open.times_out_at() else {
            return "Its coordinator will end it.".into();
        };
        let when = second(time);
        if time < now {
            format!("It timed out at {when}, so a running coordinator aborts it soon.")
        } else {
            format!("It times out at {when}, in {}.", duration(time - now))
        }
    }

    /// How it ends, and the command that the words lead up to.
    pub fn outlook(&self) -> (String, Option<String>) {
        let Self(partition, open) = self;
        let has_ended = matches!(open.fate, Fate::Ended(_));
        let (words, command) = match (open.state, open.was_aborted()) {
            (State::Known, _) => {
                let words = format!(
                    "{} To abort it now, which discards its records and fences its producer:",
                    self.timeout()
                );
                let id = open.transactional_id.as_deref();
                return (words, id.map(kafka_tools::terminate_transaction));
            }
            (State::Hanging, Some(false)) => (
                "It is HANGING: its coordinator COMMITTED it, but the marker is lost. An abort \
                 would discard committed records. Stop the broker, and see the plan that writes \
                 the marker again:",
                Some(self.repair_command()),
            ),
            (State::Unknown, Some(false)) => (
                "Its coordinator COMMITTED it, and this copy does not show the marker. An abort \
                 would discard committed records. If consumers still wait, stop the broker and \
                 see what can be repaired:",
                Some(self.repair_command()),
            ),
            (State::Hanging, Some(true)) => (
                "It is HANGING: its coordinator aborted it, but the marker is lost. Abort it \
                 again, which loses nothing:",
                self.abort_command(),
            ),
            (State::Hanging, None) if has_ended => (
                "It is HANGING: its coordinator has ended it, and no longer knows whether by a \
                 commit. Ask the producer's owners if you can. To abort it, which discards its \
                 records:",
                self.abort_command(),
            ),
            (State::Hanging, None) => (
                "It is HANGING: no coordinator knows it, so it will never time out. Abort it, \
                 which discards its records:",
                self.abort_command(),
            ),
            (State::Unknown, _) => (
                "These paths do not show whether a coordinator will end it. Ask the running \
                 cluster:",
                partition.topic_partition().map(kafka_tools::find_hanging),
            ),
        };
        (words.into(), command)
    }

    /// What it blocks, and what to do.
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
                "Consumers with read_committed stop at offset {}. The producer (epoch {}, \
                 coordinator epoch {}) last wrote {} ago, at {}.",
                open.last_stable_offset,
                transaction.producer_epoch,
                or_dash(open.coordinator_epoch),
                duration(open.age_ms),
                second(transaction.last_timestamp),
            ),
        );
        let (words, command) = self.outlook();
        screen.say(1, words);
        if let Some(command) = command {
            screen.command(2, &command);
        }
    }
}

impl Report for OpenIn<'_> {
    fn json(&self) -> JsonLine {
        let Self(partition, open) = self;
        JsonLine::of(&consumers::OpenTransaction {
            place: InDir::new(partition.topic_partition(), &partition.dir),
            producer_id: open.transaction.producer_id,
            producer_epoch: open.transaction.producer_epoch,
            coordinator_epoch: open.coordinator_epoch,
            first_offset: open.transaction.first_offset,
            last_timestamp: open.transaction.last_timestamp,
            age_ms: open.age_ms,
            last_stable_offset: open.last_stable_offset,
            high_watermark: open.extent.high_watermark,
            high_watermark_source: open.extent.high_watermark_source(),
            transactional_id: open.transactional_id.as_deref(),
            state: open.state,
            times_out_at: open.times_out_at(),
            outcome: open
                .was_aborted()
                .map(|aborted| if aborted { "abort" } else { "commit" }),
            abort_command: self.abort_command(),
        })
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

/// An aborted transaction, with the copy in which it was found.
pub struct AbortedIn<'a>(pub &'a Partition, pub AbortedTransaction);

impl Report for AbortedIn<'_> {
    fn json(&self) -> JsonLine {
        let Self(partition, abort) = self;
        JsonLine::of(&consumers::AbortedTransaction {
            place: InDir::new(partition.topic_partition(), &partition.dir),
            producer_id: abort.producer_id,
            first_offset: abort.first_offset,
            last_offset: abort.last_offset,
        })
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
