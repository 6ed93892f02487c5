//! `kdump erase` takes out the records that were asked for, and nothing else.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::clustering::Trio;
use crate::support::{
    Run, contents, copy_of, copy_tree, files, fixture, frames, lock, patch, resize, size_of,
};

/// Applies an erasure with a new undo directory, which lives as long as the `TempDir`.
fn erase(path: &Path, flags: &[&str]) -> (Run, TempDir) {
    let undo = TempDir::new().unwrap();
    let mut words = vec!["erase", path.to_str().unwrap(), "--json", "--apply"];
    words.extend(["--undo-dir", undo.path().to_str().unwrap()]);
    words.extend(flags);
    let words: Vec<_> = words.iter().map(AsRef::as_ref).collect();
    (crate::support::run(&words, &[]), undo)
}

fn fields(lines: Vec<Value>, names: &[&str]) -> Vec<Value> {
    let pick = |line: &Value| names.iter().map(|name| line[name].clone()).collect();
    lines.iter().map(pick).collect()
}

fn offsets(lines: &[Value]) -> Vec<i64> {
    let offsets = lines.iter().map(|line| line["offset"].as_i64().unwrap());
    offsets.collect()
}

const RECORD: [&str; 6] = ["offset", "timestamp", "key", "value", "headers", "sequence"];

/// Every record that is on the disk, whether or not it is served.
fn stored(partition: &Path) -> Vec<Value> {
    let run = kdump!("dump", partition, "--print-data-log", "--json").exits(0);
    fields(run.lines("record"), &RECORD)
}

/// A partition of these keys and values, in batches of three records.
fn written(records: &[(&str, Option<&str>)]) -> (TempDir, PathBuf) {
    let scratch = TempDir::new().unwrap();
    let partition = scratch.path().join("t-0");
    let mut input = String::new();
    for (key, value) in records {
        input += &format!("{}\n", json!({ "key": key, "value": value }));
    }
    kdump_with!(input; "write", partition, "--batch-records", "3").exits(0);
    (scratch, partition)
}

#[test]
fn every_other_record_stays_under_each_codec_and_magic() {
    let current = [
        "codec.gzip",
        "codec.lz4",
        "codec.snappy",
        "codec.zstd",
        "append-time",
    ];
    let special = ["odd-records", "payments", "accounts", "trimmed"];
    let old = [
        "magic0",
        "upgraded.lz4",
        "upgraded.compact",
        "upgraded.append-time",
    ];
    for (name, topics) in [
        ("kraft", [&current[..], &special].concat()),
        ("zookeeper", old.into()),
    ] {
        let (_scratch, log_dir) = copy_of(name);
        let alarms = || {
            let mut findings = kdump!("verify", log_dir, "--deep", "--json").lines("finding");
            findings.retain(|finding| finding["severity"] != "note");
            fields(findings, &["code", "file"])
        };
        let alarms_before = alarms();
        for topic in topics {
            let partition = log_dir.join(format!("{topic}-0"));
            let extent = || {
                let lines = kdump!("stats", partition, "--json").lines("partition");
                fields(lines, &["log_start_offset", "log_end_offset"])
            };
            let extent_before = extent();
            let served = |partition: &Path| {
                fields(
                    kdump!("cat", partition, "--json").lines("record"),
                    &RECORD[..5],
                )
            };
            let mut expected = [stored(&partition), served(&partition)];
            let all: Vec<_> = expected[0]
                .iter()
                .map(|it| it[0].as_i64().unwrap())
                .collect();
            let last = all.len() - 1;
            for (from, to) in [(0, 0), (2, 2), (last / 3, last / 2), (last, last)] {
                let range = all[from]..=all[to];
                let [from, to] = [from, to].map(|at| all[at].to_string());
                let (run, _undo) = erase(&partition, &["--from-offset", &from, "--to-offset", &to]);
                let is_erased = |record: &Value| range.contains(&record[0].as_i64().unwrap());
                let count = expected[0].iter().filter(|it| is_erased(it)).count();
                assert_eq!(run.exits(0).lines("erased").len(), count, "{topic}");
                for records in &mut expected {
                    records.retain(|record| !is_erased(record));
                }
            }
            assert!(
                [stored(&partition), served(&partition)] == expected,
                "{topic}"
            );
            assert_eq!(extent(), extent_before, "{topic}");
        }
        assert_eq!(alarms(), alarms_before);
    }
}

#[test]
fn producers_transactions_and_markers_stay_when_every_record_goes() {
    let (_scratch, log_dir) = copy_of("kraft");
    let partition = log_dir.join("payments-0");
    let kept = || {
        let run = kdump!("dump", partition, "--print-data-log", "--json").exits(0);
        let names = [
            "base_offset",
            "last_offset",
            "producer_id",
            "producer_epoch",
            "base_sequence",
        ];
        let open = kdump!("transactions", log_dir, "--json").lines("open_transaction");
        assert!(!open.is_empty() && !run.lines("control").is_empty());
        [
            fields(run.lines("batch"), &names),
            fields(run.lines("control"), &["offset", "key", "value"]),
            fields(open, &["producer_id", "first_offset", "state"]),
        ]
    };
    let (before, bytes) = (kept(), contents(&log_dir));
    let (run, undo) = erase(&partition, &["--from-offset", "0", "--to-offset", "99999"]);
    run.exits(0);
    assert!(stored(&partition).is_empty() && kept() == before);
    kdump!("verify", log_dir, "--deep", "--fail-on", "warning").exits(0);
    kdump!("repair", "--undo", undo.path()).exits(0);
    assert!(contents(&log_dir) == bytes);
}

#[test]
fn a_plan_changes_nothing_and_a_key_must_match_whole() {
    let records = [
        ("ann", Some("bob")),
        ("bob", Some("1")),
        ("bobby", None),
        ("cy", None),
    ];
    let (scratch, partition) = written(&records);
    let before = contents(&partition);
    let plan = kdump!("erase", partition, "--key", "bob", "--json").exits(1);
    assert_eq!(
        fields(plan.lines("erased"), &["offset", "applied"]),
        [json!([1, false])]
    );
    kdump!("erase", partition, "--key", "nobody").exits(0);
    assert!(contents(&partition) == before);

    let keys = scratch.path().join("keys.txt");
    fs::write(&keys, "\u{feff}bob\r\n\r\ncy\r\n").unwrap();
    let (run, undo) = erase(&partition, &["--keys-from", keys.to_str().unwrap()]);
    let run = run.exits(0);
    assert_eq!(offsets(&run.lines("erased")), [1, 3]);
    assert_eq!(
        fields(run.lines("proof"), &["erased", "left"]),
        [json!([2, 0])]
    );
    let removal = run.lines("remains").pop().unwrap();
    assert_eq!(
        removal["command"],
        format!("rm -r {}", undo.path().display())
    );
}

#[test]
fn a_request_that_would_take_too_much_is_refused() {
    let kraft = fixture("kraft");
    let refusal = |run: Run| run.exits(2).stderr;
    assert!(refusal(kdump!("erase", kraft, "--grep", "")).contains("matches every record"));
    assert!(refusal(kdump!("erase", kraft, "--grep", "x*")).contains("matches every record"));
    assert!(refusal(kdump!("erase", kraft, "--from-offset", "5")).contains("--to-offset"));
    let everywhere = kdump!("erase", kraft, "--from-offset", "5", "--to-offset", "6");
    assert!(refusal(everywhere).contains("one partition"));

    let (_scratch, log_dir) = copy_of("kraft");
    let _broker = lock(&log_dir);
    assert!(refusal(erase(&log_dir, &["--key", "k"]).0).contains("holds this lock"));
}

#[test]
fn files_and_directories_that_await_deletion_are_erased_too() {
    let (scratch, partition) = written(&[("a", Some("s3cret")), ("b", Some("plain"))]);
    let log = &files(&partition, "log")[0];
    fs::copy(log, log.with_extension("log.deleted")).unwrap();
    let deleted = "t-1.92b56ed71d5c4d2ead0cabb4edeabc27-delete";
    copy_tree(&partition, &scratch.path().join(deleted));
    let (run, _undo) = erase(scratch.path(), &["-i", "--grep", "S3CRET"]);
    assert_eq!(run.exits(0).lines("erased").len(), 4);
    for (file, bytes) in contents(scratch.path()) {
        assert!(
            !String::from_utf8_lossy(&bytes).contains("s3cret"),
            "{file:?}"
        );
    }
    assert_eq!(
        kdump!("grep", "plain", scratch.path(), "--json")
            .lines("match")
            .len(),
        4
    );
}

#[test]
fn an_older_value_that_comes_back_is_named() {
    let (_scratch, partition) = written(&[
        ("back", Some("old")),
        ("deleted", None),
        ("newer", Some("s3cret")),
        ("back", Some("s3cret")),
        ("deleted", Some("s3cret")),
        ("newer", Some("new")),
        ("gone", Some("s3cret")),
    ]);
    let plan = kdump!("erase", partition, "--grep", "s3cret", "--json").exits(1);
    let revived = fields(plan.lines("revived"), &["offset", "erased_offset"]);
    assert_eq!(revived, [json!([0, 3])]);
    let text = kdump!("erase", partition, "--grep", "s3cret").text();
    assert!(
        text.contains("an older value comes back: offset 3"),
        "{text}"
    );
}

#[test]
fn what_cannot_be_erased_is_listed_and_left() {
    let (_scratch, log_dir) = copy_of("kraft");
    let before = contents(&log_dir);
    let places = |run: Run| fields(run.exits(1).lines("remains"), &["place"]);
    let listed = places(erase(&log_dir, &["-F", "--grep", "codec.zstd"]).0);
    assert!(listed.contains(&json!(["metadata_log"])), "{listed:?}");
    let listed = places(erase(&log_dir, &["--grep", "billing"]).0);
    assert!(listed.contains(&json!(["internal_topic"])), "{listed:?}");
    assert!(contents(&log_dir) == before);
    let (run, _undo) = erase(
        &log_dir,
        &["--grep", "billing", "--topic", "__consumer_offsets"],
    );
    assert!(!run.exits(0).lines("erased").is_empty());

    let (_scratch, partition) = written(&[("k", Some("s3cret")); 9]);
    let log = &files(&partition, "log")[0];
    patch(log, frames(log)[1].position + 30, b"spoilt");
    let before = contents(&partition);
    let listed = places(erase(&partition, &["--grep", "s3cret"]).0);
    assert!(listed.contains(&json!(["damaged_file"])), "{listed:?}");
    assert!(contents(&partition) == before);
}

#[test]
fn the_torn_end_of_a_crash_is_kept_and_its_match_is_told() {
    let (_scratch, partition) = written(&[("k", Some("s3cret")); 6]);
    let log = &files(&partition, "log")[0];
    resize(log, size_of(log) - 2);
    let torn = fs::read(log).unwrap()[frames(log)[0].size as usize..].to_vec();
    let run = erase(&partition, &["--grep", "s3cret"]).0.exits(1);
    assert_eq!(offsets(&run.lines("erased")), [0, 1, 2]);
    assert_eq!(run.lines("remains")[0]["place"], "damaged_bytes");
    assert!(fs::read(log).unwrap().ends_with(&torn));
}

#[test]
fn nodes_are_erased_one_at_a_time_and_repair_brings_nothing_back() {
    let trio = Trio::stopped();
    let record = &kdump!("cat", trio.node(1).join("wide.plain-0"), "--json").lines("record")[40];
    let key = record["key"].as_str().unwrap();
    let holds_key = |node: &Path| kdump!("grep", "-Fx", key, node).status == 0;

    let run = erase(&trio.node(1), &["--key", key]).0.exits(0);
    assert!(fields(run.lines("remains"), &["place"]).contains(&json!(["other_replicas"])));
    let findings = kdump!("verify", trio.root, "--json").lines("finding");
    let mut alarms = findings
        .iter()
        .filter(|it| it["severity"] != "note")
        .peekable();
    assert!(alarms.peek().is_some() && alarms.all(|it| it["code"] == "erasure-unfinished"));

    let undo = trio.scratch.path().join("undo");
    let repair = kdump!("repair", trio.root, "--apply", "--undo-dir", undo);
    assert!(repair.status < 2 && !holds_key(&trio.node(1)));
    let undo = trio.scratch.path().join("undo-from");
    let flags = ["--apply", "--undo-dir"];
    kdump!(
        "repair",
        trio.node(1),
        "--from",
        trio.node(2),
        flags[0],
        flags[1],
        undo
    )
    .exits(0);
    assert!(!holds_key(&trio.node(1)) && holds_key(&trio.node(3)));

    for id in [2, 3] {
        erase(&trio.node(id), &["--key", key]).0.exits(0);
    }
    assert!(!holds_key(&trio.root));
    kdump!("verify", trio.root, "--deep", "--fail-on", "warning").exits(0);
    let bytes = |node: PathBuf| -> Vec<u8> {
        let logs = files(&node.join("wide.plain-0"), "log");
        logs.iter().flat_map(|log| fs::read(log).unwrap()).collect()
    };
    let [one, two, three] = trio.nodes().map(bytes);
    assert!(one == two && two == three);
}
