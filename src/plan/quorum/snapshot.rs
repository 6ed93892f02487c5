//! Writes an image as a snapshot, in records that its `metadata.version` knows.

use super::facts::Voters;
use super::image::{Image, METADATA_VERSION};
use crate::format::control::ControlType;
use crate::format::raft::{KRAFT_VERSION, SnapshotBuilder};
use crate::internal_topics::view::quorum::{Member, Subject, TOPIC_RESOURCE};
use crate::internal_topics::write::{self, Datum};
use crate::state::cluster::Assignment;
use crate::types::{LeaderEpoch, Uuid};

const TOPIC_RECORD: i16 = 2;
const PARTITION_RECORD: i16 = 3;
const CONFIG_RECORD: i16 = 4;
const FEATURE_LEVEL_RECORD: i16 = 12;
const PRODUCER_IDS_RECORD: i16 = 15;

/// The levels of `metadata.version` that matter here, each the first that has what it is named for.
pub mod level {
    /// 3.3-IV3, which is the oldest that Kafka 4 starts with.
    pub const OLDEST: i64 = 7;
    /// 3.4-IV0.
    pub const MIGRATION: i64 = 8;
    /// 3.5-IV2.
    pub const CREDENTIALS: i64 = 11;
    /// 3.6-IV2.
    pub const TOKENS: i64 = 14;
    /// 3.7-IV0.
    pub const CONTROLLERS: i64 = 15;
    /// 3.7-IV2.
    pub const DIRECTORIES: i64 = 17;
    /// 3.9-IV0.
    pub const DYNAMIC_QUORUM: i64 = 21;
    /// 4.0-IV1.
    pub const ELR: i64 = 23;
    /// 4.0-IV3, which a new cluster of Kafka 4.0 gets.
    pub const KAFKA_4: i64 = 25;
}

/// The lowest level that has a record about this subject.
pub fn level_for(subject: &Subject) -> i64 {
    match subject {
        Subject::Setting(..) | Subject::Quota(..) | Subject::Acl(_) => level::OLDEST,
        Subject::Migration => level::MIGRATION,
        Subject::Credential(..) => level::CREDENTIALS,
        Subject::Token(_) => level::TOKENS,
        Subject::Controller(_) => level::CONTROLLERS,
    }
}

/// The bytes of the snapshot's file.
pub fn encode(image: &Image, voters: Option<&Voters>, epoch: LeaderEpoch) -> Vec<u8> {
    let mut snapshot = SnapshotBuilder::new(epoch, image.time);
    let header = vec![("lastContainedLogTimestamp", Datum::int(image.time.0))];
    let mut control = vec![(ControlType::SNAPSHOT_HEADER, header)];
    if let Some(Voters::Dynamic(members)) = voters {
        let members = Datum::List(members.iter().map(member).collect());
        control.push((KRAFT_VERSION, vec![("kRaftVersion", Datum::int(1))]));
        control.push((ControlType::KRAFT_VOTERS, vec![("voters", members)]));
    }
    for (kind, fields) in control {
        snapshot.control(kind, &write::control(kind, &fields));
    }

    // Kafka must know the level before it reads any other record.
    let cluster = &image.cluster;
    if let Some(level) = image.level() {
        snapshot.record(&feature(METADATA_VERSION, level));
    }
    for (name, level) in &cluster.features {
        if name != METADATA_VERSION {
            snapshot.record(&feature(name, *level));
        }
    }
    for value in image.registrations.values().flatten() {
        snapshot.record(value);
    }
    for value in image.kept.values() {
        snapshot.record(value);
    }
    for (id, topic) in &cluster.topics {
        let name = Datum::text(&topic.name);
        let fields = vec![("name", name), ("topicId", Datum::Uuid(*id))];
        snapshot.record(&write::metadata(TOPIC_RECORD, 0, &fields));
        for (key, value) in cluster
            .topic_settings
            .get(&topic.name)
            .into_iter()
            .flatten()
        {
            snapshot.record(&setting(&topic.name, key, value));
        }
        for (number, assignment) in &topic.partitions {
            snapshot.record(&partition(*id, *number, assignment, image.level()));
        }
    }
    let producer_ids = vec![
        ("brokerId", Datum::int(-1)),
        ("nextProducerId", Datum::int(cluster.next_producer_id.0)),
    ];
    if cluster.next_producer_id.0 > 0 {
        snapshot.record(&write::metadata(PRODUCER_IDS_RECORD, 0, &producer_ids));
    }

    let footer = ControlType::SNAPSHOT_FOOTER;
    snapshot.control(footer, &write::control(footer, &Vec::new()));
    snapshot.finish()
}

/// Panics unless the snapshot gives back what it was made from. This runs before any disk changes.
pub fn assert_reads_back(bytes: &[u8], image: &Image) {
    let read = Image::of_snapshot(bytes);
    assert!(!read.has_unknown_records, "a record does not decode");
    // Neither side is printed, since they hold credentials.
    assert!(read.kept == image.kept, "a kept record is lost");
    assert_eq!(read.level(), image.level());
    for (id, topic) in &image.cluster.topics {
        let read = &read.cluster.topics[id];
        assert_eq!(read.name, topic.name);
        for (number, assignment) in &topic.partitions {
            let read = &read.partitions[number];
            assert_eq!(read.replicas, assignment.replicas);
            assert_eq!(read.isr, assignment.isr);
            assert_eq!(read.leader_epoch, assignment.leader_epoch);
        }
    }
}

fn member(member: &Member) -> Datum {
    let mut endpoints = Vec::new();
    for endpoint in &member.endpoints {
        endpoints.push(Datum::Struct(vec![
            ("name", Datum::text(&endpoint.listener)),
            ("host", Datum::text(&endpoint.host)),
            ("port", Datum::int(endpoint.port)),
        ]));
    }
    let supported = vec![
        ("minSupportedVersion", Datum::int(0)),
        ("maxSupportedVersion", Datum::int(1)),
    ];
    Datum::Struct(vec![
        ("voterId", Datum::int(member.node.0)),
        ("voterDirectoryId", Datum::Uuid(member.directory)),
        ("endpoints", Datum::List(endpoints)),
        ("kRaftVersionFeature", Datum::Struct(supported)),
    ])
}

fn feature(name: &str, level: i64) -> Vec<u8> {
    let fields = vec![
        ("name", Datum::text(name)),
        ("featureLevel", Datum::int(level)),
    ];
    write::metadata(FEATURE_LEVEL_RECORD, 0, &fields)
}

fn setting(topic: &str, key: &str, value: &str) -> Vec<u8> {
    let fields = vec![
        ("resourceType", Datum::int(TOPIC_RESOURCE)),
        ("resourceName", Datum::text(topic)),
        ("name", Datum::text(key)),
        ("value", Datum::text(value)),
    ];
    write::metadata(CONFIG_RECORD, 0, &fields)
}

fn partition(topic_id: Uuid, number: i32, assignment: &Assignment, level: Option<i64>) -> Vec<u8> {
    let version = match level {
        Some(level::ELR..) => 2,
        Some(level::DIRECTORIES..) => 1,
        _ => 0,
    };
    // Kafka wants one id for each replica. Zero says that the broker has yet to report it.
    let mut directories = assignment.directories.clone();
    directories.resize(assignment.replicas.len(), Uuid::ZERO);
    let directories = directories.into_iter().map(Datum::Uuid).collect();
    let leader = assignment.leader.map_or(-1, |leader| leader.0);
    let mut fields = vec![
        ("partitionId", Datum::int(number)),
        ("topicId", Datum::Uuid(topic_id)),
        ("replicas", Datum::nodes(&assignment.replicas)),
        ("isr", Datum::nodes(&assignment.isr)),
        (
            "removingReplicas",
            Datum::nodes(&assignment.removing_replicas),
        ),
        ("addingReplicas", Datum::nodes(&assignment.adding_replicas)),
        ("leader", Datum::int(leader)),
        ("leaderEpoch", Datum::int(assignment.leader_epoch.0)),
        ("partitionEpoch", Datum::int(assignment.partition_epoch)),
        ("directories", Datum::List(directories)),
    ];
    if !assignment.elr.is_empty() {
        fields.push(("eligibleLeaderReplicas", Datum::nodes(&assignment.elr)));
    }
    if !assignment.last_known_elr.is_empty() {
        fields.push(("lastKnownElr", Datum::nodes(&assignment.last_known_elr)));
    }
    write::metadata(PARTITION_RECORD, version, &fields)
}
