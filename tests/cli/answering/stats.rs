//! Why is the disk full, and what can I do?

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::commits::{THEN, append, exact, record};
use super::{fields, on_terminal};
use crate::support::{copy_of, copy_tree, files, resize, size_of};

const HOUR: i64 = 3_600_000;

fn write(partition: &Path, records: impl IntoIterator<Item = Value>, flags: &[&str]) {
    let input: String = records
        .into_iter()
        .map(|record| record.to_string() + "\n")
        .collect();
    let arguments = ["write".as_ref(), partition.as_os_str()]
        .into_iter()
        .chain(flags.iter().map(AsRef::as_ref));
    crate::support::run(&arguments.collect::<Vec<_>>(), input.as_bytes()).exits(0);
}

/// Appends a topic's setting to the metadata log.
fn set(dir: &Path, topic: &str, key: &str, value: &str) {
    let text = |text: &str| [&[text.len() as u8 + 1], text.as_bytes()].concat();
    let record = [
        &[1, 4, 0, 2][..],
        &text(topic),
        &text(key),
        &text(value),
        &[0],
    ]
    .concat();
    append(
        &dir.join("__cluster_metadata-0"),
        [json!({ "value": exact(&record), "timestamp": THEN })],
    );
}

#[test]
fn the_first_screen_has_the_disk_the_cause_and_the_remedy() {
    for columns in [80, 120] {
        on_terminal(columns, &[&"stats", &"fixtures/kraft"]).first_screen_has(&[
            "% full, with",
            "orders 434 KiB ██████ 0 B for ever: no retention",
            "It has no retention",
            "deletes 254 KiB here for good. Not yet read by audit trail, billing, ledger and modern.",
            "--topic orders --alter --add-config retention.bytes=131072",
        ]);
    }
    let run = kdump!("stats", "fixtures/kraft", "--top", "1", "--json").exits(0);
    let oldest: u64 = files(Path::new("fixtures/kraft/orders-0"), "log")[..4]
        .iter()
        .map(|log| size_of(log))
        .sum();
    assert_eq!(
        fields(&run, "kept", &["topic", "cause", "frees_bytes"]),
        json!([["orders", "no_retention", oldest]])
    );
    let disk = &run.lines("log_dir")[0];
    assert!(disk["disk_free_bytes"].as_u64().unwrap() <= disk["disk_bytes"].as_u64().unwrap());
}

#[test]
fn nothing_is_offered_for_deletion_that_is_compacted_internal_or_unknown() {
    let commands = |path| {
        fields(
            &kdump!("stats", path, "--json").exits(0),
            "kept",
            &["topic", "command"],
        )
    };
    let (known, unknown) = (commands("fixtures/kraft"), commands("fixtures/zookeeper"));
    let is_spared =
        |line: &&Value| line[0] == "accounts" || line[0].as_str().unwrap().starts_with("__");
    for line in known
        .as_array()
        .unwrap()
        .iter()
        .filter(is_spared)
        .chain(unknown.as_array().unwrap())
    {
        assert!(
            !line[1].to_string().contains("retention") && !line[1].to_string().contains("delete"),
            "{line}"
        );
    }
}

#[test]
fn all_that_holds_the_cleaner_back_is_known() {
    let (scratch, dir) = copy_of("kraft");
    fs::write(dir.join("cleaner-offset-checkpoint"), "0\n0\n").unwrap();
    let config = scratch.path().join("server.properties");
    let cause = |settings: &str, now: i64| {
        fs::write(&config, settings).unwrap();
        let run = kdump!(
            "stats",
            dir,
            "--config",
            config,
            "--topic",
            "accounts",
            "--now",
            now.to_string(),
            "--json"
        );
        run.lines("kept")[0]["cause"].clone()
    };
    assert_eq!(cause("", THEN), "cleaner_backlog");
    assert_eq!(cause("log.cleaner.enable=false", THEN), "cleaner_disabled");
    assert_eq!(
        cause("log.cleaner.min.compaction.lag.ms=3600000", THEN),
        "min_compaction_lag"
    );
    assert_eq!(
        cause("log.cleaner.min.compaction.lag.ms=3600000", THEN + HOUR),
        "cleaner_backlog"
    );
    set(&dir, "accounts", "min.cleanable.dirty.ratio", "1");
    assert_eq!(cause("", THEN), "dirty_ratio");
    set(&dir, "accounts", "min.compaction.lag.ms", "3600000");
    assert_eq!(cause("", THEN), "min_compaction_lag");
}

#[test]
fn what_is_no_segment_counts_at_its_real_size_and_a_stray_directory_gets_its_warning() {
    let (_scratch, dir) = copy_of("kraft");
    let usage = || {
        kdump!("stats", dir, "--json")
            .exits(0)
            .lines("log_dir")
            .remove(0)
    };
    let before = usage();
    let sparse = dir.join("orders-0/00000000000000000000.index.deleted");
    fs::write(&sparse, "").unwrap();
    resize(&sparse, 10 << 20);
    fs::create_dir_all(dir.join("dumps/old")).unwrap();
    fs::write(dir.join("dumps/old/heap.hprof"), vec![1; 2 << 20]).unwrap();
    std::os::unix::fs::symlink(&dir, dir.join("dumps/loop")).unwrap();
    assert_eq!(
        (&usage()["leftover_bytes"], &usage()["foreign_bytes"]),
        (&json!(0), &json!(2 << 20))
    );
    assert_eq!(usage()["segment_bytes"], before["segment_bytes"]);
    copy_tree(
        &dir.join("trimmed-0"),
        &dir.join("old-0.92b56ed71d5c4d2ead0cabb4edeabc27-stray"),
    );
    on_terminal(80, &[&"stats", &dir])
        .first_screen_has(&["2.0 MiB in 1 foreign item", "it may be the only copy"]);
    for format in ["table", "json"] {
        assert!(
            kdump!("stats", dir, "--format", format)
                .text()
                .contains("it may be the only copy")
        );
    }
}

#[test]
fn growth_is_that_of_the_last_day() {
    let scratch = tempfile::tempdir().unwrap();
    let start = THEN / HOUR * HOUR - 100 * HOUR;
    let hourly = |hour: i64| json!({"value": "v".repeat(if hour < 50 { 5000 } else { 930 }), "timestamp": start + hour * HOUR});
    write(
        &scratch.path().join("t-0"),
        (0..100).map(hourly),
        &["--batch-records", "1"],
    );
    let run = kdump!("stats", scratch.path(), "--now", THEN.to_string(), "--json").exits(0);
    assert!(
        (1000..1050).contains(&run.lines("topic")[0]["bytes_per_hour"].as_u64().unwrap()),
        "{}",
        run.text()
    );
}

#[test]
fn writers_are_named_and_a_flood_of_ids_is_noticed() {
    let run = kdump!("stats", "fixtures/kraft/payments-0", "--json").exits(0);
    let ids: BTreeSet<_> = run
        .lines("top_producer")
        .iter()
        .map(|line| line["transactional_id"].to_string())
        .collect();
    assert_eq!(
        Vec::from_iter(ids),
        ["\"ledger-0\"", "\"ledger-1\"", "\"ledger-2\""]
    );
    assert_eq!(
        fields(&run, "topic", &["producer_ids", "producer_flood"]),
        json!([[3, false]])
    );

    let scratch = tempfile::tempdir().unwrap();
    let partition = scratch.path().join("t-0");
    write(
        &partition,
        (0..2000).map(|_| json!({"value": "v"})),
        &["--batch-records", "1", "--producer-id", "1"],
    );
    let log = &files(&partition, "log")[0];
    let mut bytes = fs::read(log).unwrap();
    let size = bytes.len() / 2000;
    for (id, batch) in (0i64..).zip(bytes.chunks_mut(size)) {
        batch[43..51].copy_from_slice(&id.to_be_bytes());
        let crc = crc32c::crc32c(&batch[21..]);
        batch[17..21].copy_from_slice(&crc.to_be_bytes());
    }
    fs::write(log, bytes).unwrap();
    let topic = kdump!("stats", partition, "--json")
        .exits(0)
        .lines("topic")
        .remove(0);
    assert!(
        topic["producer_flood"] == true
            && (1800..2200).contains(&topic["producer_ids"].as_u64().unwrap()),
        "{topic}"
    );
}

#[test]
fn deep_estimates_the_largest_keys_and_what_compaction_would_free() {
    let scratch = tempfile::tempdir().unwrap();
    let partition = scratch.path().join("t-0");
    let key = |n: u32| {
        if n.is_multiple_of(4) {
            format!("k{n:06}")
        } else {
            "hot-key".into()
        }
    };
    write(
        &partition,
        (0..40_000).map(|n| json!({"key": key(n), "value": "v"})),
        &[],
    );
    let run = kdump!("stats", partition, "--deep", "--json").exits(0);
    let topic = &run.lines("topic")[0];
    let share =
        topic["estimated_superseded_bytes"].as_f64().unwrap() / topic["bytes"].as_f64().unwrap();
    assert!((0.74..0.76).contains(&share), "{share}");
    assert_eq!(
        fields(&run, "top_key", &["key", "estimated"])[0],
        json!(["hot-key", true])
    );
}

#[test]
fn a_coordinator_partition_that_has_outgrown_the_others_is_named_with_its_busiest_group() {
    let scratch = tempfile::tempdir().unwrap();
    for (number, group, commits) in [(0, "calm", 10), (1, "eager", 40_000), (2, "quiet", 10)] {
        let records = (0..commits).map(|n| record(group, "t", Some(n), THEN + 10 * n));
        write(
            &scratch
                .path()
                .join(format!("data/__consumer_offsets-{number}")),
            records,
            &["--segment-bytes", "300000"],
        );
    }
    fs::write(
        scratch.path().join("data/meta.properties"),
        "version=0\nbroker.id=1\n",
    )
    .unwrap();
    on_terminal(
        80,
        &[
            &"stats",
            &scratch.path(),
            &"--now",
            &(THEN + HOUR).to_string(),
        ],
    )
    .first_screen_has(&[
        "In __consumer_offsets-1, the log has grown to",
        "eager (40000 commits, 6000 a minute)",
    ]);
    assert!(
        !kdump!("stats", "fixtures/kraft", "--json")
            .text()
            .contains("outgrown")
    );
}
