//! `dump` on sound files.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::craft::*;
use super::{ORDERS, ORDERS_LOG, PAYMENTS, shell, transcript};
use crate::support::{BINARY, contents, copy_of, files, fixture, frames};

#[test]
fn text_is_kafkas_byte_for_byte() {
    let cases = transcript::cases(&transcript::stored());
    assert_eq!(
        cases.len(),
        fs::read_to_string(fixture("kafka-dump-log.args"))
            .unwrap()
            .lines()
            .count()
    );
    for case in cases {
        assert_eq!(case.difference(&case.run_kdump().is_quiet().stdout), None);
    }
}

#[test]
fn a_link_with_kafkas_name_is_dump() {
    let scratch = TempDir::new().unwrap();
    for name in ["kafka-dump-log", "kafka-dump-log.sh"] {
        let link = scratch.path().join(name);
        std::os::unix::fs::symlink(BINARY, &link).unwrap();
        let run = shell(
            env!("CARGO_MANIFEST_DIR"),
            &format!("{} --files={ORDERS_LOG} --deep", link.display()),
        );
        assert_eq!(
            run.is_quiet().stdout,
            kdump!("dump", ORDERS_LOG, "--deep-iteration").stdout
        );
    }
}

#[test]
fn a_directory_is_its_segments_in_order_and_stays_unchanged() {
    let (_scratch, dir) = copy_of("kraft");
    let before = contents(&dir);
    let each: Vec<_> = files(&dir.join("orders-0"), "log")
        .iter()
        .flat_map(|log| kdump!("dump", log).stdout)
        .collect();
    assert_eq!(kdump!("dump", dir.join("orders-0")).is_quiet().stdout, each);
    assert_eq!(
        kdump!("dump", dir, "--topic", "orders").is_quiet().stdout,
        each
    );
    kdump!("dump", dir, "--print-data-log", "--json").is_quiet();
    kdump!("dump", dir, "--topic", "order")
        .exits(2)
        .remarks("No partition matches");
    assert!(contents(&dir) == before);
}

#[test]
fn standard_input_and_any_name_give_the_same_batches() {
    let (scratch, log) = (
        TempDir::new().unwrap(),
        fixture("kraft/orders-0/00000000000000000583.log"),
    );
    let after_heading =
        |run: crate::support::Run| run.is_quiet().text().split_once('\n').unwrap().1.to_owned();
    let (want, bytes) = (after_heading(kdump!("dump", log)), fs::read(&log).unwrap());
    assert_eq!(after_heading(kdump_with!(bytes; "dump", "-")), want);
    for end in [
        ".log.deleted",
        ".log.swap",
        ".log.cleaned",
        "-q1Sh-9_ISia_zwGINzRvyQ.log",
    ] {
        assert_eq!(
            after_heading(kdump!(
                "dump",
                put(&scratch, &format!("00000000000000000583{end}"), &bytes)
            )),
            want
        );
    }
    for name in ["copy.log", "segment", "with space.bak"] {
        assert_eq!(
            after_heading(kdump!("dump", put(&scratch, name, &bytes))),
            want,
            "{name}"
        );
    }
}

#[test]
fn a_stream_too_long_for_memory_is_read_whole() {
    let run = kdump_with!(log_of(vec![vec![b'x'; 1 << 20]; 20]); "dump", "-", "--json");
    assert_eq!(
        run.is_quiet().integers("batch", "base_offset"),
        Vec::from_iter(0..20)
    );
}

#[test]
fn a_foreign_file_gets_one_line_and_the_others_are_read() {
    let scratch = TempDir::new().unwrap();
    let text = "[2024-01-01 10:00:00,000] INFO Kafka Server started\n".repeat(100);
    let foreign: [(_, &[u8], _); 4] = [
        ("server.log", text.as_bytes(), "not a Kafka log segment"),
        ("0-1-v1.log", &[0x9c; 500], "Redpanda"),
        ("0.log.gz", &gzip(text.as_bytes()), "unpack it"),
        ("empty.txt", b"", "not a Kafka log segment"),
    ];
    for (name, bytes, words) in foreign {
        let run = kdump!("dump", put(&scratch, name, bytes), ORDERS_LOG, "--json")
            .exits(2)
            .remarks(words);
        assert_eq!(run.stderr.lines().count(), 1);
        assert_eq!(run.lines("batch").len(), frames(ORDERS_LOG.as_ref()).len());
    }
    kdump!("dump", scratch.path())
        .exits(2)
        .remarks("No Kafka segment");
    kdump!("dump", "absent.log")
        .exits(2)
        .remarks("absent.log: No such file");
}

#[test]
fn offsets_select_records_across_segments_with_both_ends() {
    for (partition, from, to) in [
        (ORDERS, 575, 1170),
        ("fixtures/zookeeper/magic0-0", 655, 700),
        (ORDERS, 7, 7),
    ] {
        let (first, last) = (from.to_string(), to.to_string());
        let run = kdump!(
            "dump",
            partition,
            "--from-offset",
            first,
            "--to-offset",
            last,
            "--print-data-log",
            "--json"
        );
        assert_eq!(run.is_quiet().record_offsets(), Vec::from_iter(from..=to));
    }
    kdump!("dump", ORDERS, "--from-offset", "2", "--to-offset", "1")
        .exits(2)
        .remarks("above");
}

#[test]
fn json_holds_the_exact_bytes() {
    let scratch = TempDir::new().unwrap();
    let body = record(
        0,
        Some(b"\"\\\n\0"),
        Some(b"\xff\xfe"),
        &[(b"h", Some(b"1")), (b"h", None), (b"b", Some(b"\x80"))],
    );
    let log = put(
        &scratch,
        "t-3/00000000000000000000.log",
        &[Head::at(0).around(&body), keyed(1, None, Some(b""))].concat(),
    );
    let records = kdump!("dump", log, "--print-data-log", "--json")
        .is_quiet()
        .lines("record");
    let headers = json!([{"key": "h", "value": "1"}, {"key": "h", "value": null}, {"key": "b", "value": {"base64": "gA=="}}]);
    let want = json!({"type": "record", "topic": "t", "partition": 3, "file": log, "offset": 0, "timestamp": TIME,
        "key": "\"\\\n\0", "value": {"base64": "//4="}, "headers": headers});
    assert_eq!(records[0], want);
    assert_eq!(
        [&records[1]["key"], &records[1]["value"]],
        [&json!(null), &json!("")]
    );
}

#[test]
fn a_wrapper_tells_its_first_offset_and_count_whatever_its_size() {
    let scratch = TempDir::new().unwrap();
    for size in [10, 3 << 20] {
        let inner: Vec<_> = (0..3)
            .flat_map(|offset| legacy(offset, 1, 0, &vec![b'x'; size]))
            .collect();
        let log = put(&scratch, FIRST_LOG, &legacy(12, 1, GZIP, &gzip(&inner)));
        let batch = kdump!("dump", log, "--json").is_quiet().only("batch");
        assert_eq!(
            json!([batch["base_offset"], batch["last_offset"], batch["count"]]),
            json!([10, 12, 3])
        );
    }
}

#[test]
fn our_own_layouts() {
    let dump = |flags: &str| {
        shell(
            env!("CARGO_MANIFEST_DIR"),
            &format!("$KDUMP dump {PAYMENTS} {flags}"),
        )
        .is_quiet()
        .text()
    };
    insta::assert_snapshot!("batch_table", dump("--to-offset 20 --format table"));
    insta::assert_snapshot!(
        "record_table",
        dump("--to-offset 8 --format table --print-data-log")
    );
    insta::assert_snapshot!("dump_json", dump("--to-offset 8 --json --print-data-log"));
}

#[test]
fn decoder_classes_have_old_and_new_names_and_others_get_a_message() {
    let log = keyed(0, Some(&[0, 0, 1, 0]), Some(&[0xff; 8]));
    for package in ["kafka.serializer", "org.apache.kafka.tools.api"] {
        let (key, value) = (
            format!("{package}.IntegerDecoder"),
            format!("{package}.LongDecoder"),
        );
        let run = kdump_with!(log; "dump", "-", "--key-decoder-class", key, "--value-decoder-class", value);
        assert!(run.is_quiet().text().ends_with(" key: 256 payload: -1\n"));
    }
    kdump!(
        "dump",
        ORDERS_LOG,
        "--value-decoder-class",
        "com.example.Avro"
    )
    .exits(2)
    .remarks("cannot load Java");
}
