//! The verdict on facts that are built by hand, with no file behind them.

use std::path::{Path, PathBuf};

use super::{Diagnosis, judge};
use crate::facts::NodeFacts;
use crate::facts::config::ConfigFacts;
use crate::facts::load::{Load, Part, Rehearsal, Removal};
use crate::facts::log_dirs::{Duplicate, LogDirFacts, Room};
use crate::facts::metadata::{MetadataFacts, TopicSetting};
use crate::facts::partition::{PartitionFacts, Registered, Role};
use crate::facts::segment::{Run, SegmentFacts};
use crate::facts::small_file::SmallFile;
use crate::format::checkpoint::MalformedText;
use crate::format::meta::{MetaProperties, Mode};
use crate::problem::Consequence::{FailsReads, LosesData, RefusesToStart, SelfHeals};
use crate::problem::{Consequence, Fate, Fix, Kind, Problem};
use crate::rules::loader::Spot;
use crate::rules::replication::Standing;
use crate::types::{LeaderEpoch, NodeId, Offset, OffsetRange, Position, TopicPartition, Uuid};

const TOPIC_ID: Uuid = Uuid([1; 16]);
const STALE_ID: Uuid = Uuid([2; 16]);

fn offsets(first: i64, last: i64) -> OffsetRange {
    OffsetRange::new(Offset(first), Offset(last)).unwrap()
}

fn name() -> TopicPartition {
    TopicPartition {
        topic: "t".into(),
        partition: 0,
    }
}

/// A healthy KRaft node with one partition, which holds the offsets 0 to 99.
fn node() -> NodeFacts {
    let mut partition = PartitionFacts {
        dir: "data/t-0".into(),
        name: Some(name()),
        role: Role::Served,
        is_whole: true,
        stopped_cleanly: true,
        standing: Standing::OnlyCopy,
        registered: Some(Registered {
            topic_id: Some(TOPIC_ID),
            leader_epoch: Some(LeaderEpoch(0)),
            is_replica: true,
            is_assigned: true,
            was_deleted: false,
        }),
        ..PartitionFacts::default()
    };
    partition.look.readable = Some(offsets(0, 99));
    partition.look.files.topic_id = SmallFile::Parsed(TOPIC_ID);
    let log_dir = LogDirFacts {
        path: "data".into(),
        meta: SmallFile::Parsed(MetaProperties {
            mode: Mode::Kraft,
            node_id: Some(NodeId(1)),
            cluster_id: Some("cluster".into()),
            directory_id: None,
        }),
        has_directories: true,
        holds_metadata_log: true,
        loads_partitions: true,
        ..LogDirFacts::default()
    };
    NodeFacts {
        id: Some(NodeId(1)),
        mode: Some(Mode::Kraft),
        metadata: Some(MetadataFacts {
            is_own: true,
            ..MetadataFacts::default()
        }),
        log_dirs: vec![log_dir],
        partitions: vec![partition],
        ..NodeFacts::default()
    }
}

fn with_stale_id() -> NodeFacts {
    let mut node = node();
    let partition = &mut node.partitions[0];
    partition.look.files.topic_id = SmallFile::Parsed(STALE_ID);
    partition.registered.as_mut().unwrap().is_assigned = false;
    node
}

/// After a crash, with a corrupt batch for the offsets 40 to 49. Recovery cuts the log there.
fn with_cut_tail(standing: Standing) -> NodeFacts {
    let run = |from, to, offsets| Run {
        from: Position(from),
        last_at: Position(from),
        to: Position(to),
        offsets,
        epoch: LeaderEpoch(0),
    };
    let part = |from, to| Part {
        number: 0,
        from: Position(from),
        to: Position(to),
    };
    let log = PathBuf::from("data/t-0/00000000000000000000.log");
    let corrupt = Problem::new(Kind::CrcMismatch { bytes: 100 }, &log);
    let spot = Spot {
        number: 0,
        from: Position(0),
        at: Position(400),
    };
    let mut node = node();
    let partition = &mut node.partitions[0];
    partition.stopped_cleanly = false;
    partition.standing = standing;
    partition.look.segments = vec![SegmentFacts {
        problems: vec![corrupt.at(Position(400)).covering(offsets(40, 49))],
        runs: vec![run(0, 400, offsets(0, 39)), run(500, 1000, offsets(50, 99))],
        is_recovered: true,
        log,
        ..SegmentFacts::default()
    }];
    partition.look.rehearsal = Some(Box::new(Rehearsal {
        load: Some(Box::new(Load {
            removals: vec![Removal::Cut {
                spot,
                parts: vec![part(400, 1000)],
            }],
            kept: vec![part(0, 400)],
            end: Some((Offset(40), spot)),
            failure: None,
        })),
        ..Rehearsal::default()
    }));
    node
}

fn judged(facts: NodeFacts, release: &str) -> Diagnosis {
    judge(facts, release.parse().unwrap())
}

fn alarms(facts: NodeFacts, release: &str) -> Vec<Problem> {
    let diagnosis = judged(facts, release);
    diagnosis
        .all()
        .flat_map(|checked| checked.alarms())
        .cloned()
        .collect()
}

fn consequences(facts: NodeFacts, release: &str) -> Vec<Consequence> {
    let alarms = alarms(facts, release);
    alarms
        .iter()
        .map(|problem| problem.consequence.unwrap())
        .collect()
}

#[test]
fn a_healthy_node_has_no_problem_in_any_release() {
    for release in ["3.0", "3.6.2", "3.7.0", "4.4"] {
        let diagnosis = judged(node(), release);
        assert!(
            diagnosis.all().all(|checked| checked.problems.is_empty()),
            "{release}"
        );
    }
}

#[test]
fn facts_that_were_stored_give_the_same_verdict() {
    let json = serde_json::to_string(&with_cut_tail(Standing::OnlyCopy)).unwrap();
    let stored = alarms(serde_json::from_str(&json).unwrap(), "4.4");
    assert_eq!(stored, alarms(with_cut_tail(Standing::OnlyCopy), "4.4"));
    assert_eq!(stored[0].lost, Some(offsets(50, 99)));
}

#[test]
fn a_cut_tail_heals_only_if_another_replica_can_lead() {
    let others = vec![NodeId(2)];
    for (standing, lost, fetched) in [
        (Standing::Unknown, 50, 0),
        (Standing::OnlyCopy, 50, 0),
        (
            Standing::LastInSync {
                behind: others.clone(),
            },
            50,
            0,
        ),
        (Standing::Replaceable { by: others }, 0, 50),
    ] {
        let verdict = judged(with_cut_tail(standing), "4.4").sum_of_problems();
        assert_eq!(
            (verdict.offsets_lost, verdict.offsets_fetched_again),
            (lost, fetched)
        );
    }
}

#[test]
fn a_hole_is_never_fetched_again() {
    let mut node = with_cut_tail(Standing::Replaceable {
        by: vec![NodeId(2)],
    });
    let load = node.partitions[0]
        .look
        .rehearsal
        .as_mut()
        .unwrap()
        .load
        .as_mut()
        .unwrap();
    load.removals.clear();
    load.end.as_mut().unwrap().0 = Offset(100);
    assert_eq!(consequences(node, "4.4"), [FailsReads]);
}

#[test]
fn a_stray_is_erased_before_3_7() {
    for (release, fate) in [("3.6.2", Fate::Erased), ("3.7.0", Fate::SetAside)] {
        let problem = &alarms(with_stale_id(), release)[0];
        assert_eq!(
            (problem.consequence, problem.fate),
            (Some(LosesData), Some(fate))
        );
    }
    let mut replica = with_stale_id();
    replica.partitions[0].standing = Standing::Replaceable {
        by: vec![NodeId(2)],
    };
    assert_eq!(consequences(replica, "4.4"), [SelfHeals]);
}

#[test]
fn each_release_has_its_own_answer_to_a_missing_topic_id() {
    for (release, want) in [
        ("3.6", &[][..]),
        ("3.7.0", &[RefusesToStart]),
        ("3.7.1", &[LosesData]),
    ] {
        let mut node = node();
        node.partitions[0].look.files.topic_id = SmallFile::Absent;
        assert_eq!(consequences(node, release), want, "{release}");
    }
}

#[test]
fn a_second_copy_with_a_stale_id_stops_the_broker_before_3_7_1() {
    for (release, want) in [("3.6", &[RefusesToStart][..]), ("3.9", &[])] {
        let mut node = node();
        node.log_dirs[0].duplicates.push(Duplicate {
            name: name(),
            this: "data/t-0".into(),
            other: "other/t-0".into(),
            has_stale_copy: true,
        });
        assert_eq!(consequences(node, release), want, "{release}");
    }
}

#[test]
fn a_stray_name_stops_a_release_before_3_6_1() {
    for (release, want) in [("3.3.2", &[RefusesToStart][..]), ("3.6.1", &[])] {
        let mut node = node();
        let stray = Problem::new(Kind::SetAside { bytes: 1 }, Path::new("data/t-1.a-stray"));
        node.log_dirs[0].problems.push(stray);
        assert_eq!(consequences(node, release), want, "{release}");
    }
}

#[test]
fn a_newer_release_makes_the_verdict_a_check_before_an_upgrade() {
    let old = || {
        let mut node = node();
        let metadata = node.metadata.as_mut().unwrap();
        metadata.level = Some(5);
        metadata.odd_settings.push(TopicSetting {
            topic: "t".into(),
            key: "segment.bytes".into(),
            value: "1000".into(),
        });
        node
    };
    assert_eq!(consequences(old(), "3.9"), []);
    assert_eq!(consequences(old(), "4.0"), [RefusesToStart]);
    assert_eq!(consequences(old(), "4.1"), [RefusesToStart; 2]);
}

#[test]
fn a_broker_may_not_be_a_voter() {
    let mut node = node();
    node.config = Some(ConfigFacts {
        is_kraft: true,
        is_broker: Some(true),
        is_controller: Some(false),
        node_id: Some(NodeId(1)),
        static_voters: Some(vec![NodeId(1)]),
        ..ConfigFacts::default()
    });
    assert_eq!(
        alarms(node, "4.4")[0].kind,
        Kind::BrokerAmongVoters { node: NodeId(1) }
    );
}

#[test]
fn a_zookeeper_broker_never_gets_the_meta_properties_of_kraft() {
    let malformed = |mode| {
        let mut node = node();
        node.mode = Some(mode);
        let log_dir = &mut node.log_dirs[0];
        log_dir.remnants = log_dir.meta.parsed().cloned();
        log_dir.meta = SmallFile::Malformed(MalformedText {
            position: Position(0),
            cause: String::new(),
        });
        alarms(node, "3.6")[0].fix()
    };
    assert!(matches!(malformed(Mode::Zookeeper), Fix::ByHand(_)));
    let Fix::WriteIds(ids) = malformed(Mode::Kraft) else {
        panic!("Kafka 3.6 needs only two ids");
    };
    assert_eq!(ids.encode(), "version=1\nnode.id=1\ncluster.id=cluster\n");
}

#[test]
fn a_disk_with_no_room_stops_the_start() {
    for (free_bytes, free_files, want) in [
        (0, None, &[RefusesToStart][..]),
        (1 << 30, Some(0), &[RefusesToStart]),
        (1 << 20, Some(9), &[Consequence::None]),
        (1 << 30, Some(9), &[]),
    ] {
        let mut node = node();
        node.log_dirs[0].room = Some(Room {
            free_bytes,
            free_files,
        });
        let alarms = alarms(node, "4.4");
        assert!(
            alarms
                .iter()
                .all(|problem| problem.code().name() == "disk-full")
        );
        assert!(
            alarms
                .iter()
                .map(|problem| problem.consequence.as_ref().unwrap())
                .eq(want)
        );
    }
}

#[test]
fn index_files_near_the_limit_of_maps_are_a_warning() {
    for (segments, recovered, want) in [
        (20_000, 0, &[][..]),
        (30_000, 0, &[Consequence::None]),
        (40_000, 40_000, &[RefusesToStart]),
    ] {
        let mut node = node();
        node.config = Some(ConfigFacts::default());
        node.max_map_count = Some(65_530);
        node.partitions[0].look.totals.segments = segments;
        node.partitions[0].look.totals.recovered_segments = recovered;
        let alarms = alarms(node, "4.4");
        assert!(
            alarms
                .iter()
                .all(|problem| problem.code().name() == "too-many-indexes")
        );
        assert!(
            alarms
                .iter()
                .map(|problem| problem.consequence.as_ref().unwrap())
                .eq(want)
        );
    }
}
