//! The records of `__consumer_offsets` that tell of commits and of members.

use std::collections::{BTreeMap, BTreeSet};

use super::fields::Fields;
use crate::internal_topics::{Message, SUBSCRIPTION, consumer_protocol};
use crate::types::{Offset, Timestamp, TopicPartition, Uuid};

/// The topics of one member. `None` where its record does not list them, as with a pattern.
pub type Subscription = Option<BTreeSet<String>>;

/// A committed offset.
#[derive(Clone, Debug)]
pub struct OffsetCommit {
    pub offset: Offset,
    pub time: Timestamp,
    pub metadata: String,
    /// Of the topic that it was meant for, where the broker noted that.
    pub topic_id: Option<Uuid>,
    /// Old clients could choose when their commit expires.
    pub expires_at: Option<Timestamp>,
}

/// A group of the classic protocol, whose one record lists all of its members.
#[derive(Clone, Debug, Default)]
pub struct ClassicGroup {
    /// By member id.
    pub members: BTreeMap<String, Subscription>,
    /// When it lost its last member.
    pub emptied_at: Option<Timestamp>,
}

/// What a record says about its group. `None` is a tombstone, which takes that away.
#[derive(Clone, Debug)]
pub enum GroupRecord {
    Commit(TopicPartition, Option<OffsetCommit>),
    ClassicGroup(Option<ClassicGroup>),
    /// A member of a group of the newer protocols, by its id.
    Member(String, Option<Subscription>),
    /// An epoch, an assignment or a topology.
    Other,
}

/// The group that a key of `__consumer_offsets` is about.
pub fn group_name(key: &Message) -> String {
    let fields = Fields::new(key.kind, &key.data);
    match key.kind.name {
        "LegacyOffsetCommitKey" | "OffsetCommitKey" | "GroupMetadataKey" => fields.text("group"),
        _ => fields.text("groupId"),
    }
}

impl GroupRecord {
    /// `value` is `None` for a tombstone.
    pub fn of(key: &Message, value: Option<&Message>) -> Self {
        let name = key.kind.name;
        let key = Fields::new(key.kind, &key.data);
        let value = value.map(|value| Fields::new(value.kind, &value.data));
        match name {
            "LegacyOffsetCommitKey" => Self::Commit(partition(key), value.map(legacy_commit)),
            "OffsetCommitKey" => Self::Commit(partition(key), value.map(commit)),
            "GroupMetadataKey" => Self::ClassicGroup(value.map(classic_group)),
            "ConsumerGroupMemberMetadataKey" => {
                Self::Member(key.text("memberId"), value.map(subscription))
            }
            // Its topics are in the group's topology.
            "StreamsGroupMemberMetadataKey" => {
                Self::Member(key.text("memberId"), value.map(|_| None))
            }
            _ => Self::Other,
        }
    }
}

fn partition(key: Fields) -> TopicPartition {
    TopicPartition {
        topic: key.text("topic"),
        partition: key.number("partition"),
    }
}

fn legacy_commit(value: Fields) -> OffsetCommit {
    OffsetCommit {
        offset: Offset(value.number("offset")),
        time: Timestamp(value.number("commitTimestamp")),
        metadata: value.text("metadata"),
        topic_id: None,
        expires_at: None,
    }
}

fn commit(value: Fields) -> OffsetCommit {
    let mut commit = legacy_commit(value);
    let topic_id = value.id("topicId");
    if topic_id != Uuid::ZERO {
        commit.topic_id = Some(topic_id);
    }
    let expires_at = Timestamp(value.number("expireTimestamp"));
    if expires_at.0 > 0 {
        commit.expires_at = Some(expires_at);
    }
    commit
}

fn classic_group(value: Fields) -> ClassicGroup {
    let mut group = ClassicGroup::default();
    for member in value.structs("members") {
        let subscription = member.embedded("subscription", consumer_protocol(SUBSCRIPTION));
        let topics = subscription.and_then(|subscription| subscription.texts("topics"));
        let id = member.text("memberId");
        group.members.insert(id, topics.map(BTreeSet::from_iter));
    }
    // A group that only ever stored offsets has no protocol, and was never anything but empty.
    let was_joined = !value.text("protocolType").is_empty();
    let changed_at = Timestamp(value.number("currentStateTimestamp"));
    if group.members.is_empty() && was_joined && changed_at.0 > 0 {
        group.emptied_at = Some(changed_at);
    }
    group
}

fn subscription(value: Fields) -> Subscription {
    let pattern = value.nullable_text("subscribedTopicRegex");
    if pattern.is_some_and(|pattern| !pattern.is_empty()) {
        return None;
    }
    value.texts("subscribedTopicNames").map(BTreeSet::from_iter)
}
