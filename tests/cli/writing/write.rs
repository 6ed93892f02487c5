//! What `write` puts on the disk.

use std::process::Command;

use serde_json::json;

use super::*;
use crate::support::{BINARY, copy_of, fixture, frames, size_of};

/// The size at which the broker rolled lies between its largest segment and any of them plus the next batch.
fn largest_segment(dir: &Path) -> u64 {
    files(dir, "log")
        .iter()
        .map(|log| size_of(log))
        .max()
        .unwrap()
}

#[test]
fn raw_batches_give_the_files_of_the_broker_that_wrote_them() {
    for name in ["orders-0", "payments-0", "append-time-0", "codec.zstd-0"] {
        let (original, (_scratch, dir)) = (fixture("kraft").join(name), new_partition());
        write(
            &dir,
            &format!("--raw --segment-bytes {}", largest_segment(&original)),
            log_bytes(&original),
        )
        .exits(0);
        assert!(
            named(&dir, &SEGMENT_FILES) == named(&original, &SEGMENT_FILES),
            "{name}"
        );
        let epochs = |dir: &Path| fs::read(dir.join("leader-epoch-checkpoint")).unwrap();
        assert_eq!(epochs(&dir), epochs(&original));
    }
}

#[test]
fn producer_snapshots_hold_what_the_brokers_hold() {
    let (original, (_scratch, dir)) = (fixture("kraft/payments-0"), new_partition());
    write(
        &dir,
        &format!("--raw --segment-bytes {}", largest_segment(&original)),
        log_bytes(&original),
    )
    .exits(0);
    // A broker writes them in the order of a hash map.
    let producers = |dir: &Path| -> Vec<_> {
        let sorted = |bytes: Vec<u8>| {
            bytes[10..]
                .chunks(46)
                .map(Vec::from)
                .collect::<std::collections::BTreeSet<_>>()
        };
        named(dir, &["snapshot"])
            .into_iter()
            .map(|(name, bytes)| (name, sorted(bytes)))
            .collect()
    };
    assert!(
        producers(&original)
            .iter()
            .any(|(_, entries)| entries.len() > 1)
    );
    assert_eq!(producers(&dir), producers(&original));
}

#[test]
fn a_legacy_segment_is_named_for_the_first_offset_in_its_first_wrapper() {
    let (original, (_scratch, dir)) = (fixture("zookeeper/upgraded.lz4-0"), new_partition());
    let segments = write(&dir, "--raw --segment-bytes 16K", log_bytes(&original))
        .exits(0)
        .lines("segment");
    assert!(segments.len() > 1 && log_bytes(&dir) == log_bytes(&original));
    for (log, next) in files(&dir, "log").iter().zip(&segments[1..]) {
        assert_eq!(next["base_offset"], frames(log).last().unwrap().last + 1);
    }
}

#[test]
fn it_rolls_for_each_reason_and_says_which() {
    let far = "{\"offset\":0,\"value\":null}\n{\"offset\":2147483647,\"value\":null}\n{\"offset\":2147483648,\"value\":null}";
    for (flags, input, reason, next_base) in [
        ("--generate 5 --keys 0 --segment-bytes 510", "", "size", 3),
        ("--generate 5 --segment-ms 3", "", "time", 4),
        (
            "--generate 5 --segment-index-bytes 36 --index-interval-bytes 0",
            "",
            "index",
            3,
        ),
        ("--keep-offsets", far, "offset", 2147483648i64),
    ] {
        let (_scratch, dir) = new_partition();
        let segments = write(&dir, &format!("{flags} --batch-records 1"), input)
            .exits(0)
            .lines("segment");
        assert_eq!(
            fields(&segments, &["base_offset", "rolled_by"]),
            json!([[0, reason], [next_base, null]])
        );
        assert!(dir.join(format!("{next_base:020}.log")).exists());
    }
}

#[test]
fn every_magic_and_codec_reads_back() {
    let (_scratch, plain) = new_partition();
    let flags =
        "--generate 300 --seed 5 --base-offset 5000000000 --batch-bytes 2K --segment-bytes 8K";
    write(&plain, flags, "").exits(0);
    let content = |dir| fields(&records(dir), &["offset", "key", "value"]);
    for (magic, codec) in (0..=2)
        .flat_map(|magic| ["none", "gzip", "snappy", "lz4", "zstd"].map(|codec| (magic, codec)))
    {
        let (_scratch, dir) = new_partition();
        let written = write(
            &dir,
            &format!("{flags} --magic {magic} --codec {codec}"),
            "",
        );
        if magic < 2 && codec == "zstd" {
            assert_refused(written, "needs --magic 2");
            continue;
        }
        written.exits(0);
        let batches = kdump!("dump", dir, "--json").exits(0).lines("batch");
        assert!(
            batches
                .iter()
                .all(|batch| batch["magic"] == magic && batch["codec"] == codec)
        );
        assert_eq!(
            fields(&records(&dir), &["offset", "key", "value"]),
            content(&plain)
        );
        assert_sound(&dir);
    }
}

#[test]
fn transactions_end_as_told_and_a_producer_goes_on_from_its_sequence() {
    let (_scratch, dir) = new_partition();
    let flags = "--transaction-records 2 --producer-id 7 --transactions";
    write(&dir, &format!("--generate 6 {flags} commit,abort,open"), "").exits(0);
    let seen = |dir| fields(&records(dir), &["offset", "sequence", "transaction"]);
    let ended = [
        json!([0, 0, null]),
        json!([1, 1, null]),
        json!([3, 2, "aborted"]),
        json!([4, 3, "aborted"]),
    ];
    assert_eq!(
        seen(&dir),
        json!([&ended[..], &[json!([6, 4, "open"]), json!([7, 5, "open"])]].concat())
    );
    assert_refused(
        write(&dir, "--append --generate 1 --producer-id 7", ""),
        "has a transaction open",
    );
    write(&dir, &format!("--append --generate 1 {flags} commit"), "").exits(0);
    let committed = [
        json!([6, 4, null]),
        json!([7, 5, null]),
        json!([8, 6, null]),
    ];
    assert_eq!(seen(&dir), json!([&ended[..], &committed].concat()));
    assert_sound(&dir);
}

#[test]
fn append_times_and_missing_times_are_the_clocks() {
    let (_scratch, dir) = new_partition();
    write(
        &dir,
        "--now 50",
        "{\"value\":null,\"timestamp\":7}\n{\"value\":null}",
    )
    .exits(0);
    write(
        &dir,
        "--append --now 90 --log-append-time",
        r#"{"value":null,"timestamp":7}"#,
    )
    .exits(0);
    assert_eq!(
        fields(&records(&dir), &["offset", "timestamp"]),
        json!([[0, 7], [1, 50], [2, 90]])
    );
}

#[test]
fn retention_takes_whole_segments_by_size_and_by_time() {
    // Five segments of 340 bytes, whose newest records have the times 1, 3, 5, 7 and 9.
    let flags = "--generate 10 --keys 0 --start-time 0 --batch-records 1 --segment-bytes 340";
    for (limit, reason, bases) in [
        ("--retention-bytes 680", "size", &[6, 8][..]),
        ("--retention-bytes 681", "size", &[4, 6, 8]),
        ("--retention-ms 10 --now 15", "time", &[4, 6, 8]),
        ("--retention-ms 10 --now 20", "time", &[10]),
    ] {
        let (_scratch, dir) = new_partition();
        let deleted = write(&dir, &format!("{flags} {limit}"), "")
            .exits(0)
            .lines("deleted_segment");
        assert!(
            deleted.len() == bases[0] / 2
                && deleted.iter().all(|line| line["deleted_by"] == reason),
            "{limit}"
        );
        assert_eq!(
            files(&dir, "log"),
            Vec::from_iter(bases.iter().map(|base| dir.join(format!("{base:020}.log"))))
        );
        assert_eq!(
            fs::read_to_string(dir.join("leader-epoch-checkpoint")).unwrap(),
            format!("0\n1\n0 {}\n", bases[0])
        );
        assert_sound(&dir);
    }
}

#[test]
fn it_changes_a_partition_only_when_told_to() {
    let (_scratch, broker) = copy_of("kraft");
    let (dir, before) = (broker.join("orders-0"), contents(&broker));
    for (path, flags, words) in [
        (&dir, "--append", "--in-log-dir"),
        (&dir, "--in-log-dir", "--append"),
        (&broker, "--in-log-dir", "this is a log directory"),
        (&broker.join("notes"), "--in-log-dir", "does not start"),
        (&broker.join("more/t-0"), "--in-log-dir", "does not start"),
        (
            &dir,
            "--in-log-dir --append --base-offset 3",
            "below the log's end",
        ),
        (
            &dir,
            "--in-log-dir --append --topic-id q1Sh-9_ISia_zwGINzRvyQ",
            "The topic id is",
        ),
    ] {
        assert_refused(write(path, &format!("--generate 1 {flags}"), ""), words);
    }
    assert!(contents(&broker) == before);
    let held = lock(&broker);
    assert_refused(
        write(&dir, "--generate 1 --in-log-dir --append", ""),
        "holds this lock",
    );
    drop(held);
    let end = records(&dir).len();
    let summary = write(&dir, "--generate 2 --in-log-dir --append", "")
        .exits(0)
        .lines("summary");
    assert_eq!(
        fields(&summary, &["first_offset", "last_offset"]),
        json!([[end, end + 1]])
    );
    let marker = broker.join(".kafka_cleanshutdown");
    assert_eq!(fs::read(&marker).unwrap(), before[&marker]);
    assert_sound(&dir);
}

#[test]
fn the_generated_fixtures_are_what_their_script_makes() {
    let (made, script) = (TempDir::new().unwrap(), fixture("generated/make"));
    assert!(
        Command::new("sh")
            .arg(&script)
            .arg(BINARY)
            .arg(made.path())
            .status()
            .unwrap()
            .success()
    );
    let relative = |dir: &Path| -> Vec<_> {
        let found = contents(dir)
            .into_iter()
            .filter(|(path, _)| *path != script);
        found
            .map(|(path, bytes)| (path.strip_prefix(dir).unwrap().to_owned(), bytes))
            .collect()
    };
    assert!(relative(made.path()) == relative(&fixture("generated")));
    kdump!("verify", made.path(), "--deep").exits(0);
}

#[test]
fn an_empty_partition_that_starts_later_has_no_missing_head() {
    let (_scratch, broker) = crate::support::copy_of("kraft");
    let dir = broker.join("empty-0");
    std::fs::write(dir.join("leader-epoch-checkpoint"), "0\n1\n0 0\n").unwrap();
    write(&dir, "--in-log-dir --generate 5 --base-offset 5000", "").exits(0);
    assert_sound(&dir);
}
