//! Committed offsets as lines and rows.

pub mod answer;
mod cases;
mod copies;

use super::words::{counted, minute, or_dash, second};
use super::{Report, kafka_tools};
use crate::lines::common::InDir;
use crate::lines::{JsonLine, consumers};
use crate::query::groups::standing::Obstacle;
use crate::query::groups::{GroupOffset, RemovedOffset};
use crate::render::buffer::harmless;
use crate::rules::retention::OffsetAge;
use crate::state::coordinators::{Activity, GroupPartition, Removal, Removed};

impl GroupOffset<'_> {
    /// The problem's name in JSON, and in a column.
    fn problem(&self) -> Option<(&'static str, &'static str)> {
        Some(match self.obstacle()? {
            Obstacle::BeforeLogStart => ("before_log_start", "before the log start"),
            Obstacle::BeyondLogEnd => ("beyond_log_end", "beyond the log end"),
            Obstacle::OpenTransaction(_) => ("open_transaction", "open transaction"),
            Obstacle::Damage(_) => ("damage", "damage ahead"),
        })
    }

    /// For the last column.
    fn note(&self) -> &'static str {
        if self.is_stranded {
            return "no coordinator";
        }
        if let Some((_, words)) = self.problem() {
            return words;
        }
        if self.is_for_deleted_topic == Some(true) {
            return "topic deleted";
        }
        match &self.standing {
            Some(standing) if standing.undecodable.is_some() => "next record does not decode",
            _ => "",
        }
    }

    fn reset_command(&self) -> Option<String> {
        let GroupPartition { group, partition } = self.key;
        let reset = self.standing.as_ref()?.reset?;
        let to = match self.obstacle() {
            // Retention may move the start again before the command is run.
            Some(Obstacle::BeforeLogStart) => None,
            _ => Some(reset.to),
        };
        Some(kafka_tools::reset_offsets(
            group,
            &partition.topic,
            &[partition.partition],
            to,
        ))
    }
}

impl Report for GroupOffset<'_> {
    fn json(&self) -> JsonLine {
        let standing = self.standing.as_ref();
        let extent = standing.map(|it| it.extent);
        let reset = standing.and_then(|it| it.reset);
        let undecodable = standing.and_then(|it| it.undecodable.as_ref());
        let stuck = if self.is_stranded {
            Some(true)
        } else {
            standing.map(|standing| standing.has_arrived)
        };
        let idle_since = match self.age {
            OffsetAge::IdleSince(time) => Some(time),
            OffsetAge::InUse | OffsetAge::ExpiresAt(_) => None,
        };
        let skipped = reset.map(|reset| reset.skipped.map_or(0, |skipped| skipped.count()));
        let (open, damage) = match self.obstacle() {
            Some(Obstacle::OpenTransaction(open)) => (Some(open), None),
            Some(Obstacle::Damage(damage)) => (None, Some(damage)),
            _ => (None, None),
        };
        let stable_offset = open.map(|open| open.last_stable_offset);
        JsonLine::of(&consumers::GroupOffset {
            place: InDir::new(Some(&self.key.partition), &self.commit.source.dir),
            group: &self.key.group,
            offset: self.commit.offset,
            lag: self.lag(),
            commit_timestamp: self.commit.time,
            metadata: &self.commit.metadata,
            high_watermark: extent.map(|extent| extent.high_watermark),
            high_watermark_source: extent.map(|extent| extent.high_watermark_source()),
            problem: self.problem().map(|(name, _)| name),
            stuck,
            stranded: self.is_stranded,
            caught_up: standing.map(|standing| standing.is_caught_up),
            undecodable_offset: undecodable.map(|record| record.offset),
            undecodable_cause: undecodable.map(|record| record.cause.as_str()),
            problem_offset: stable_offset.or(damage.map(|damage| damage.offsets.first)),
            producer_id: open.map(|open| open.transaction.producer_id),
            transactional_id: open.and_then(|open| open.transactional_id.as_deref()),
            times_out_at: open.and_then(|open| open.times_out_at()),
            reset_offset: reset.map(|reset| reset.to),
            reset_command: self.reset_command(),
            skipped_offsets: skipped,
            skipped_from_timestamp: reset.and_then(|reset| reset.from_time),
            skipped_to_timestamp: reset.and_then(|reset| reset.to_time),
            unchecked_from_offset: standing.and_then(|standing| standing.unchecked_from),
            pending_producer_id: self.pending.map(|(producer, _)| producer),
            idle_since,
            expires_at: self.expires_at,
            topic_deleted: self.is_for_deleted_topic,
        })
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
    fn json(&self) -> JsonLine {
        let Removed { commit, at } = self.removed;
        JsonLine::of(&consumers::RemovedOffset {
            place: InDir::new(Some(&self.key.partition), &commit.source.dir),
            group: &self.key.group,
            offset: commit.offset,
            commit_timestamp: commit.time,
            topic_id: commit.topic_id,
            removed_at: *at,
            cause: self.cause,
        })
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
        let GroupPartition { group, partition } = self.key;
        let Removed { commit, at } = self.removed;
        harmless(&format!(
            "{group}: {partition} was at offset {} until {}",
            commit.offset,
            second(*at)
        ))
    }
}

/// A group's name, and what it has been doing.
pub struct Group<'a>(pub &'a str, pub &'a Activity);

impl Report for Group<'_> {
    fn json(&self) -> JsonLine {
        let Self(name, activity) = self;
        JsonLine::of(&consumers::Group {
            group: name,
            members: activity.members(),
            commits: activity.commits,
            commits_per_minute: activity.commits_per_minute(),
            coordinator_partition: activity.coordinator,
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
