//! Committed offsets as lines and rows.

pub mod answer;

use serde_json::{Value, json};

use super::json::{Place, line};
use super::words::{counted, minute, or_dash, second};
use super::{Report, kafka_tools};
use crate::query::groups::activity::Activity;
use crate::query::groups::standing::{Obstacle, Standing};
use crate::query::groups::{Commit, GroupPartition, Removal, Removed};
use crate::render::buffer::harmless;
use crate::rules::retention::OffsetAge;
use crate::types::{ProducerId, Timestamp};

pub struct GroupOffset<'a> {
    pub key: &'a GroupPartition,
    pub commit: &'a Commit<'a>,
    /// In the partition that was consumed, if that is among the paths.
    pub standing: Option<Standing<'a>>,
    /// The producer and the time of a newer commit whose transaction is still open.
    pub pending: Option<(ProducerId, Timestamp)>,
    pub age: OffsetAge,
    pub expires_at: Option<Timestamp>,
    /// `None` without a metadata log.
    pub is_for_deleted_topic: Option<bool>,
}

impl GroupOffset<'_> {
    fn lag(&self) -> Option<i64> {
        let standing = self
            .standing
            .as_ref()
            .filter(|_| self.commit.offset.0 >= 0)?;
        Some(standing.extent.high_watermark - self.commit.offset)
    }

    pub fn obstacle(&self) -> Option<&Obstacle> {
        self.standing.as_ref()?.obstacle.as_ref()
    }

    /// The problem's name in JSON, and in a column.
    fn problem(&self) -> Option<(&'static str, &'static str)> {
        Some(match self.obstacle()? {
            Obstacle::BeforeLogStart => ("before_log_start", "before the log start"),
            Obstacle::BeyondLogEnd => ("beyond_log_end", "beyond the log end"),
            Obstacle::OpenTransaction(_) => ("open_transaction", "open transaction"),
            Obstacle::Damage(_) => ("damage", "damage ahead"),
        })
    }

    fn note(&self) -> &'static str {
        let deleted = (self.is_for_deleted_topic == Some(true)).then_some("topic deleted");
        self.problem()
            .map(|(_, words)| words)
            .or(deleted)
            .unwrap_or_default()
    }

    fn reset_command(&self) -> Option<String> {
        let (GroupPartition { group, partition }, reset) =
            (self.key, self.standing.as_ref()?.reset?);
        // Retention may move the start again before the command is run.
        let to =
            Some(reset.to).filter(|_| !matches!(self.obstacle(), Some(Obstacle::BeforeLogStart)));
        Some(kafka_tools::reset_offsets(
            group,
            &partition.topic,
            &[partition.partition],
            to,
        ))
    }
}

impl Report for GroupOffset<'_> {
    fn json(&self) -> Value {
        let standing = self.standing.as_ref();
        let (extent, reset) = (
            standing.map(|it| it.extent),
            standing.and_then(|it| it.reset),
        );
        let (open, damage) = match self.obstacle() {
            Some(Obstacle::OpenTransaction(open)) => (Some(open), None),
            Some(Obstacle::Damage(damage)) => (None, Some(damage)),
            _ => (None, None),
        };
        let fields = json!({
            "group": self.key.group,
            "offset": self.commit.offset,
            "lag": self.lag(),
            "commit_timestamp": self.commit.time,
            "metadata": self.commit.metadata,
            "high_watermark": extent.map(|extent| extent.high_watermark),
            "high_watermark_source": extent.map(|extent| extent.high_watermark_source()),
            "problem": self.problem().map(|(name, _)| name),
            "stuck": standing.map(|standing| standing.has_arrived),
            "problem_offset": open.map(|open| open.last_stable_offset).or(damage.map(|damage| damage.offsets.first)),
            "producer_id": open.map(|open| open.transaction.producer_id),
            "transactional_id": open.and_then(|open| open.transactional_id.as_ref()),
            "times_out_at": open.and_then(|open| open.times_out_at),
            "reset_offset": reset.map(|reset| reset.to),
            "reset_command": self.reset_command(),
            "skipped_offsets": reset.map(|reset| reset.skipped.map_or(0, |skipped| skipped.count())),
            "skipped_from_timestamp": reset.and_then(|reset| reset.from_time),
            "skipped_to_timestamp": reset.and_then(|reset| reset.to_time),
            "unchecked_from_offset": standing.and_then(|standing| standing.unchecked_from),
            "pending_producer_id": self.pending.map(|(producer, _)| producer),
            "idle_since": if let OffsetAge::IdleSince(time) = self.age { Some(time) } else { None },
            "expires_at": self.expires_at,
            "topic_deleted": self.is_for_deleted_topic,
        });
        line(
            "group_offset",
            Some(&self.key.partition),
            Place::Dir(&self.commit.source.dir),
            fields,
        )
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        vec![
            ("group", self.key.group.clone()),
            ("partition", self.key.partition.to_string()),
            ("offset", self.commit.offset.to_string()),
            ("lag", or_dash(self.lag())),
            ("committed (UTC)", minute(self.commit.time)),
            ("problem", self.note().into()),
        ]
    }

    fn text(&self) -> String {
        harmless(&format!(
            "{}: {} at offset {}",
            self.key.group, self.key.partition, self.commit.offset
        ))
    }
}

pub struct RemovedOffset<'a> {
    pub key: &'a GroupPartition,
    pub removed: &'a Removed<'a>,
    pub cause: Removal,
}

impl RemovedOffset<'_> {
    fn why(&self) -> &'static str {
        match self.cause {
            Removal::TopicDeleted => "topic deleted",
            Removal::Deleted => "deleted by a user",
            Removal::ExpiredOrDeleted => "expired or deleted",
        }
    }
}

impl Report for RemovedOffset<'_> {
    fn json(&self) -> Value {
        let Removed { commit, at } = self.removed;
        let fields = json!({
            "group": self.key.group,
            "offset": commit.offset,
            "commit_timestamp": commit.time,
            "topic_id": commit.topic_id,
            "removed_at": at,
            "cause": self.cause,
        });
        line(
            "removed_offset",
            Some(&self.key.partition),
            Place::Dir(&commit.source.dir),
            fields,
        )
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        vec![
            ("group", self.key.group.clone()),
            ("partition", self.key.partition.to_string()),
            ("last offset", self.removed.commit.offset.to_string()),
            ("removed (UTC)", minute(self.removed.at)),
            ("why", self.why().into()),
        ]
    }

    fn text(&self) -> String {
        let (GroupPartition { group, partition }, Removed { commit, at }) =
            (self.key, self.removed);
        harmless(&format!(
            "{group}: {partition} was at offset {} until {}",
            commit.offset,
            second(*at)
        ))
    }
}

pub struct Group<'a>(pub &'a str, pub &'a Activity);

impl Report for Group<'_> {
    fn json(&self) -> Value {
        let Self(name, activity) = self;
        json!({
            "type": "group",
            "group": name,
            "members": activity.members(),
            "commits": activity.commits,
            "commits_per_minute": activity.commits_per_minute(),
            "coordinator_partition": activity.coordinator,
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let Self(name, activity) = self;
        vec![
            ("group", name.to_string()),
            ("members", activity.members().to_string()),
            ("commits in the log", activity.commits.to_string()),
            ("a minute", or_dash(activity.commits_per_minute())),
        ]
    }

    fn text(&self) -> String {
        let rate = self
            .1
            .commits_per_minute()
            .filter(|rate| *rate > 0)
            .map(|rate| format!(", {rate} a minute"));
        harmless(&format!(
            "{} ({}{})",
            self.0,
            counted(self.1.commits, "commit"),
            rate.unwrap_or_default()
        ))
    }
}
