//! Who is in a group and how often it commits, from its records in `__consumer_offsets`.

use std::collections::{BTreeMap, BTreeSet};

use crate::internal_topics::{Message, Struct, Value};
use crate::types::Timestamp;

/// The topics of one member. `None` where its record does not list them, as with a pattern.
type Subscription = Option<BTreeSet<String>>;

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

fn names(list: &Value) -> Subscription {
    let Value::List(names) = list else {
        return None;
    };
    Some(names.iter().map(|name| name.text().into()).collect())
}

impl Activity {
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
        let span_ms = self
            .span
            .map(|(first, last)| last - first)
            .filter(|ms| *ms >= 60_000)?;
        Some(self.commits.saturating_mul(60_000) / span_ms.unsigned_abs())
    }

    pub(super) fn commit(&mut self, time: Timestamp) {
        self.commits += 1;
        self.span = Some(self.span.map_or((time, time), |(first, last)| {
            (first.min(time), last.max(time))
        }));
    }

    /// The group that a record is about, if it tells of members.
    pub(super) fn group_of(key: &Message) -> Option<String> {
        match key.kind.name {
            "GroupMetadataKey" => Some(key.data.get("group").text().into()),
            "ConsumerGroupMemberMetadataKey" | "StreamsGroupMemberMetadataKey" => {
                Some(key.data.get("groupId").text().into())
            }
            _ => None,
        }
    }

    pub(super) fn membership(&mut self, key: &Struct, value: Option<&Struct>) {
        let member = key.get("memberId");
        match value {
            None if member.is_null() => (self.members, self.emptied_at) = Default::default(),
            None => drop(self.members.remove(&*member.text())),
            Some(group) if member.is_null() => {
                let entry = |member: &Value| {
                    (
                        member.get("memberId").text().into(),
                        names(member.get("subscription").get("topics")),
                    )
                };
                self.members = group.get("members").list().iter().map(entry).collect();
                // A group that only ever stored offsets has no protocol, and was never anything but empty.
                let was_joined =
                    self.members.is_empty() && !group.get("protocolType").text().is_empty();
                let changed_at = Timestamp(group.get("currentStateTimestamp").int());
                self.emptied_at = Some(changed_at).filter(|time| was_joined && time.0 > 0);
            }
            Some(data) => {
                let is_listed = data.get("subscribedTopicRegex").text().is_empty();
                self.members.insert(
                    member.text().into(),
                    names(data.get("subscribedTopicNames")).filter(|_| is_listed),
                );
            }
        }
    }
}
