//! Who is in a group and how often it commits, from its records in `__consumer_offsets`.

use std::collections::BTreeMap;

use crate::internal_topics::view::groups::{ClassicGroup, Subscription};
use crate::types::Timestamp;

const MINUTE_MS: u64 = 60_000;

/// What one group has been doing.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// The commits that are still in the log, one for each partition committed.
    pub commits: u64,
    /// The times of the first and the last of those.
    pub span: Option<(Timestamp, Timestamp)>,
    /// The number of the partition of `__consumer_offsets` that holds it.
    pub coordinator: Option<i32>,
    /// By member id, as the coordinator last wrote them down.
    members: BTreeMap<String, Subscription>,
    /// When a classic group lost its last member.
    pub emptied_at: Option<Timestamp>,
}

impl Activity {
    /// How many members it has.
    pub fn members(&self) -> usize {
        self.members.len()
    }

    /// Whether a member may be subscribed to the topic.
    pub fn reads(&self, topic: &str) -> bool {
        self.members
            .values()
            .any(|topics| topics.as_ref().is_none_or(|topics| topics.contains(topic)))
    }

    /// `None` if the commits span less than a minute.
    pub fn commits_per_minute(&self) -> Option<u64> {
        let (first, last) = self.span?;
        let span_ms = (last - first).unsigned_abs();
        if span_ms < MINUTE_MS {
            return None;
        }
        Some(self.commits.saturating_mul(MINUTE_MS) / span_ms)
    }

    pub(super) fn count_commit(&mut self, time: Timestamp) {
        self.commits += 1;
        let (first, last) = self.span.unwrap_or((time, time));
        self.span = Some((first.min(time), last.max(time)));
    }

    pub(super) fn set_members(&mut self, group: ClassicGroup) {
        self.members = group.members;
        self.emptied_at = group.emptied_at;
    }

    /// With `None` the member has left.
    pub(super) fn set_member(&mut self, id: String, subscription: Option<Subscription>) {
        match subscription {
            Some(subscription) => self.members.insert(id, subscription),
            None => self.members.remove(&id),
        };
    }
}
