//! The reason that a topic is kept, and its remedy, in words.

use super::words::{hold_text, policy};
use crate::format::meta::Mode;
use crate::problem::shell_path;
use crate::query::stats::holds::Cause;
use crate::query::stats::reason::{Change, Kept, Reason, Remedy};
use crate::query::stats::topic::{Readers, Topic};
use crate::render::coordinators::OpenIn;
use crate::render::kafka_tools;
use crate::render::words::{duration, listed, or_dash, partition_name, short_bytes};

/// Why a topic is kept, and what to do.
pub struct Advice {
    pub cause: String,
    /// It leads up to the command, if there is one.
    pub remedy: String,
    pub command: Option<String>,
}

fn is_under_zookeeper(kept: &Kept) -> bool {
    let log_dir = kept.worst.partition.context();
    log_dir.and_then(|log_dir| log_dir.mode()) == Some(Mode::Zookeeper)
}

/// For a column.
pub fn brief(reason: Reason) -> &'static str {
    match reason {
        Reason::SettingsUnknown => "settings unknown",
        Reason::RetentionUnknown => "broker's retention",
        Reason::Internal => "Kafka needs it",
        Reason::NoRetention => "no retention",
        Reason::WithinRetention => "within the limit",
        Reason::Tiered => "local retention",
        Reason::Expired => "about to be deleted",
        Reason::Compacted => "already compacted",
        Reason::ActiveSegment | Reason::SegmentNotRolled => "segment not rolled",
        Reason::DirtyRatio => "not dirty enough",
        Reason::CleanerBacklog => "not compacted yet",
        Reason::CleanerDisabled => "cleaner is off",
        Reason::Damage => "corrupt batch",
        Reason::MinCompactionLag => "compaction lag",
        Reason::HighWatermark => "not replicated",
        Reason::OpenTransaction => "open transaction",
        Reason::FutureTimestamp => "future timestamp",
    }
}

fn cause(kept: &Kept) -> String {
    let worst = kept.worst;
    let size = short_bytes(kept.bytes);
    let cleaner = worst.settings.cleaner;
    let name = partition_name(worst.partition);
    let in_worst = |cause| {
        let hold = worst.hold(cause)?;
        Some(format!("In {name}, {}.", hold_text(worst, hold)))
    };
    match kept.reason {
        Reason::SettingsUnknown if is_under_zookeeper(kept) => {
            "Its settings are in ZooKeeper, and not on this disk.".into()
        }
        Reason::SettingsUnknown => "No metadata log here tells its settings.".into(),
        Reason::RetentionUnknown => {
            "It follows the broker's retention, which --config server.properties would tell.".into()
        }
        Reason::Internal => {
            "This is one of Kafka's own logs, which the broker trims itself.".into()
        }
        Reason::NoRetention => "It has no retention, so the broker never deletes any of it.".into(),
        Reason::WithinRetention => format!(
            "{size} of it are within its limit of {}.",
            policy(&worst.settings)
        ),
        Reason::Tiered => {
            "Its segments stay until they are uploaded and older than local.retention.ms.".into()
        }
        Reason::Expired => format!("{size} of it have expired."),
        Reason::Compacted => {
            let tombstones = cleaner
                .delete_retention_ms
                .map(|ms| format!(", and tombstones for {}", duration(ms)));
            format!(
                "The cleaner has been over {size} of it, and keeps the last record of each \
                 key{}.",
                tombstones.unwrap_or_default()
            )
        }
        Reason::ActiveSegment => {
            format!(
                "{size} of it are in segments still being written, which the cleaner never takes."
            )
        }
        Reason::DirtyRatio => format!(
            "The cleaner leaves {size} of it until the dirty share passes \
             min.cleanable.dirty.ratio, which is {}.",
            or_dash(cleaner.min_dirty_ratio.map(|ratio| ratio.share()))
        ),
        Reason::CleanerBacklog => {
            format!("The cleaner has not reached {size} of it, most of that in {name}.")
        }
        Reason::CleanerDisabled => {
            format!("log.cleaner.enable is false, so {size} of it were never compacted.")
        }
        Reason::Damage => {
            format!(
                "{name} is corrupt, and the cleaner gives up on such a partition. {size} wait for \
                 it."
            )
        }
        Reason::MinCompactionLag => in_worst(Cause::MinCompactionLag).unwrap_or_default(),
        Reason::SegmentNotRolled => in_worst(Cause::SegmentNotRolled).unwrap_or_default(),
        Reason::HighWatermark => format!(
            "{size} of it are not below the high watermark, which is {} in {name}.",
            worst.extent.high_watermark
        ),
        Reason::OpenTransaction => in_worst(Cause::OpenTransaction).unwrap_or_default(),
        Reason::FutureTimestamp => in_worst(Cause::FutureTimestamp).unwrap_or_default(),
    }
}

/// What the change does, and its command.
fn changing(topic: &Topic, name: &str, remedy: &Remedy) -> (String, String) {
    let frees = short_bytes(remedy.frees_bytes);
    let compaction = match topic.superseded_bytes() {
        Some(estimate) => format!(
            "an estimated {}",
            short_bytes(estimate.min(remedy.frees_bytes))
        ),
        None => format!("at most {frees}"),
    };
    let (words, key, value) = match remedy.change {
        Change::RetentionMs(ms) => (
            format!(
                "Keeping only {} deletes {frees} here for good.",
                duration(ms)
            ),
            "retention.ms",
            ms.to_string(),
        ),
        Change::RetentionBytes(limit) => (
            format!(
                "Keeping about {} of each partition deletes {frees} here for good.",
                short_bytes(limit)
            ),
            "retention.bytes",
            limit.to_string(),
        ),
        Change::LocalRetentionMs(ms) => (
            format!(
                "Keeping {} on this disk frees up to {frees}, once that is uploaded.",
                duration(ms)
            ),
            "local.retention.ms",
            ms.to_string(),
        ),
        Change::SegmentMs(ms) => (
            format!(
                "Kafka deletes only whole segments. Starting a new one every {} frees nothing \
                 now, but lets old records go in time.",
                duration(ms)
            ),
            "segment.ms",
            ms.to_string(),
        ),
        Change::MaxCompactionLagMs(ms) => (
            format!(
                "Compacting every record within {} frees {compaction}.",
                duration(ms)
            ),
            "max.compaction.lag.ms",
            ms.to_string(),
        ),
        Change::NoCompactionLag => (
            format!(
                "Without the lag, compaction frees {compaction}. Slow consumers then miss older \
                 values of a key."
            ),
            "min.compaction.lag.ms",
            "0".into(),
        ),
        Change::DirtyRatio(ratio) => (
            format!("Making the cleaner start sooner frees {compaction}."),
            "min.cleanable.dirty.ratio",
            ratio.share().to_string(),
        ),
        Change::DeleteRecords => {
            let cuts = remedy
                .cuts
                .iter()
                .filter_map(|(stats, cut)| Some((stats.partition.topic_partition()?, *cut)));
            return (
                format!("Deleting the segments that are overdue frees {frees} here, for good."),
                kafka_tools::delete_records(cuts),
            );
        }
    };
    (words, kafka_tools::alter_topic(name, key, Some(&value)))
}

/// What to do where no setting helps.
fn otherwise(topic: &Topic, kept: &Kept) -> (String, Option<String>) {
    let partition = kept.worst.partition;
    let (words, command) = match kept.reason {
        Reason::SettingsUnknown if is_under_zookeeper(kept) => (
            "Give ZooKeeper's dataDir with --zookeeper-data, or ask the running cluster:",
            topic.name.map(kafka_tools::describe_settings),
        ),
        Reason::NoRetention if kept.worst.settings.policy.is_some_and(|it| it.deletes) => (
            "Kafka deletes only whole segments, and each partition has little but its newest. So a \
             retention would free either nothing now, or nearly all of it.",
            None,
        ),
        Reason::SettingsUnknown => (
            "Give all of the broker's directories, or ask the running cluster:",
            topic.name.map(kafka_tools::describe_settings),
        ),
        Reason::Internal => ("Do not delete it or give it a retention.", None),
        Reason::Expired => ("A running broker deletes them within minutes.", None),
        Reason::Tiered => (
            "If they are older than that, look for failed uploads in the broker's log.",
            None,
        ),
        Reason::Compacted => (
            "Only tombstones for keys that are no longer needed make it smaller.",
            None,
        ),
        Reason::ActiveSegment => ("They are compacted after they roll.", None),
        Reason::CleanerBacklog | Reason::DirtyRatio => (
            "If that stays so while the broker runs, its cleaner has failed: log-cleaner.log says \
             why. A corrupt batch is one cause:",
            Some(format!(
                "kdump verify {} --deep",
                shell_path(&partition.dir)
            )),
        ),
        Reason::CleanerDisabled => (
            "Remove that line from server.properties, and restart the broker.",
            None,
        ),
        Reason::Damage => (
            "To see what can be repaired:",
            Some(format!("kdump verify {}", shell_path(&partition.dir))),
        ),
        Reason::HighWatermark => (
            "They can go once enough replicas are in sync. To see which are:",
            topic.name.map(kafka_tools::describe_replicas),
        ),
        Reason::OpenTransaction => {
            return match &topic.clients.oldest_open {
                Some(open) => OpenIn(partition, open).outlook(),
                None => (String::new(), None),
            };
        }
        _ => ("No setting frees any of it now.", None),
    };
    (words.into(), command)
}

fn readers_text(readers: &Readers) -> String {
    const MOST_NAMES: usize = 5;
    let groups = listed(&readers.behind, MOST_NAMES);
    match (readers.behind.is_empty(), readers.are_all_known) {
        (true, true) => "No group has yet to read them.".into(),
        (true, false) => {
            "These paths do not show every group, so some may have yet to read them.".into()
        }
        (false, true) => format!("Not yet read by {groups}."),
        (false, false) => {
            format!("Not yet read by {groups}, and perhaps by groups on other brokers.")
        }
    }
}

impl Advice {
    /// `kept` is the topic's own.
    pub fn on(topic: &Topic, kept: &Kept) -> Self {
        let (mut remedy, command) = match (topic.name, &kept.remedy) {
            (Some(name), Some(remedy)) => {
                let (words, command) = changing(topic, name, remedy);
                (words, Some(command))
            }
            _ => otherwise(topic, kept),
        };
        if let Some(readers) = &topic.clients.readers {
            remedy = format!("{remedy} {}", readers_text(readers));
        }
        Self {
            cause: cause(kept),
            remedy,
            command,
        }
    }
}
