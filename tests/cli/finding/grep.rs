//! `kdump grep`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, copy_of, copy_tree, files, flip, frames};

/// A partition that holds a secret in a key, a value and a header, at offsets 10, 25 and 40.
fn secrets(flags: &[&str]) -> (TempDir, PathBuf) {
    let mut lines = String::new();
    for number in 0..60 {
        let mut row = json!({"key": format!("k{number}"), "value": format!("value {number}")});
        match number {
            10 => row["key"] = json!("s3cret"),
            25 => row["value"] = json!("my S3CRET."),
            40 => row["headers"] = json!([{"key": "token", "value": "s3crets"}]),
            _ => {}
        }
        lines += &format!("{row}\n");
    }
    let scratch = TempDir::new().unwrap();
    let dir = scratch.path().join("t-0");
    let mut arguments = vec!["write".as_ref(), dir.as_os_str()];
    arguments.extend(flags.iter().map(std::ffi::OsStr::new));
    crate::support::run(&arguments, lines.as_bytes()).exits(0);
    (scratch, dir)
}

fn column(run: &Run, field: &str) -> Vec<Value> {
    let lines = run.lines("match");
    lines.iter().map(|line| line[field].clone()).collect()
}

fn first_log(partition: &Path) -> PathBuf {
    files(partition, "log").remove(0)
}

#[test]
fn it_finds_keys_values_and_headers_in_every_codec() {
    for codec in ["none", "gzip", "snappy", "lz4", "zstd"] {
        let (_scratch, dir) = secrets(&["--codec", codec, "--batch-records", "7"]);
        let run = kdump!("grep", "-i", "s3cret", dir, "--json").exits(0);
        assert_eq!(column(&run, "offset"), [10, 25, 40]);
        let fields = [json!(["key"]), json!(["value"]), json!(["header"])];
        assert_eq!(column(&run, "fields"), fields);
        assert_eq!(run.lines("summary")[0]["complete"], true);
        assert_eq!(kdump!("grep", "absent", dir).exits(1).text(), "");
    }
}

#[test]
fn it_takes_ripgreps_flags() {
    let (scratch, dir) = secrets(&["--batch-records", "1"]);
    let said = |run: Run| run.exits(0).text();
    assert_eq!(
        said(kdump!("grep", "s3cret", dir)),
        "t-0:10:key=s3cret value=value 10\nt-0:40:key=k40 value=value 40 header token=s3crets\n"
    );
    assert_eq!(said(kdump!("grep", "-ciw", "s3cret", dir)), "2\n");
    assert_eq!(said(kdump!("grep", "-cix", "s3cret", dir)), "1\n");
    assert_eq!(said(kdump!("grep", "-civ", "s3cret", dir)), "57\n");
    assert_eq!(said(kdump!("grep", "-cF", ".", dir)), "1\n");
    assert_eq!(said(kdump!("grep", "-c", "^value 5.?$", dir)), "11\n");
    assert_eq!(said(kdump!("grep", "-c", "-m", "4", "value", dir)), "4\n");
    assert_eq!(
        said(kdump!("grep", "-c", "-e", "k59", "-e", "token", dir)),
        "2\n"
    );
    assert_eq!(said(kdump!("grep", "-l", "k59", dir)), "t-0\n");
    assert_eq!(said(kdump!("grep", "-o", "S3.", dir)), "t-0:25:S3C\n");
    assert_eq!(said(kdump!("grep", "-q", "k59", dir)), "");

    let file = scratch.path().join("keys.txt");
    fs::write(&file, "\u{feff}k58\r\n\r\nk59\r\n").unwrap();
    assert_eq!(said(kdump!("grep", "-c", "-f", file, dir)), "2\n");
    let many: String = (30..5000).map(|n| format!("value {n}\n")).collect();
    assert_eq!(
        said(kdump_with!(many; "grep", "-cF", "-f", "-", dir)),
        "30\n"
    );
    let refusal = kdump!("grep", "a(", dir).exits(2).stderr;
    assert!(refusal.contains("unclosed group"), "{refusal}");
}

#[test]
fn it_finds_what_dump_finds_and_calls_visible_what_cat_gives() {
    let places = |run: Run, kind: &str, only_visible: bool| {
        let mut places = BTreeSet::new();
        for line in run.lines(kind) {
            if !only_visible || line["visible"] == true {
                places.insert(format!("{} {}", line["file"], line["offset"]));
            }
        }
        places
    };
    for dir in ["fixtures/kraft", "fixtures/zookeeper", "fixtures/generated"] {
        // No record holds this, so all are found, even those with no key and no value.
        let all = || kdump!("grep", "-v", "no such text", dir, "--json").exits(0);
        let consumed = places(kdump!("cat", dir, "--json"), "record", false);
        assert_eq!(places(all(), "match", true), consumed, "{dir}");
        let stored = places(
            kdump!("dump", dir, "--print-data-log", "--json"),
            "record",
            false,
        );
        assert!(places(all(), "match", false).is_superset(&stored), "{dir}");
    }
    let reasons = column(&kdump!("grep", "", "fixtures/kraft", "--json"), "hidden");
    for reason in ["aborted", "open_transaction", "below_log_start"] {
        assert!(reasons.contains(&json!(reason)), "{reason}");
    }
}

#[test]
fn it_searches_what_awaits_deletion() {
    let (_data, log_dir) = copy_of("kraft");
    let (_scratch, dir) = secrets(&[]);
    let id = "92b56ed71d5c4d2ead0cabb4edeabc27";
    copy_tree(&dir, &log_dir.join(format!("t-0.{id}-delete")));
    copy_tree(&dir, &log_dir.join(format!("u-0.{id}-stray")));
    for name in [
        "00000000000000000000.log.deleted",
        "00000000000000000000.log.cleaned",
    ] {
        fs::copy(first_log(&dir), log_dir.join("orders-0").join(name)).unwrap();
    }
    let run = kdump!("grep", "S3CRET", log_dir, "--json").exits(0);
    let reasons = [
        "other_file",
        "deleted_file",
        "deleted_directory",
        "stray_directory",
    ];
    assert_eq!(column(&run, "hidden"), reasons);
    let run = kdump!("grep", "S3CRET", log_dir, "--topic", "t").exits(0);
    assert!(
        run.text()
            .ends_with("t-0:25:[deleted partition] key=k25 value=my S3CRET.\n")
    );
    let run = kdump!("grep", "-l", "S3CRET", log_dir, "-g", "![tu]").exits(0);
    assert_eq!(run.text(), "orders-0\n");
    kdump!("grep", "S3CRET", log_dir, "--topic", "nothing*").exits(2);
}

#[test]
fn it_searches_damaged_bytes_and_says_what_it_could_not() {
    let (_scratch, dir) = secrets(&["--batch-records", "7"]);
    let batch = frames(&first_log(&dir))[3];
    flip(&first_log(&dir), batch.position + 17, 1);
    let run = kdump!("grep", "S3CRET", dir, "--json").exits(0);
    assert_eq!(column(&run, "hidden"), ["corrupt"]);
    flip(&first_log(&dir), batch.position + 8, 0x40);
    let run = kdump!("grep", "S3CRET", dir, "--json").exits(0);
    assert_eq!(run.lines("damaged_match").len(), 1);

    let (_scratch, dir) = secrets(&["--batch-records", "7", "--codec", "gzip"]);
    flip(
        &first_log(&dir),
        frames(&first_log(&dir))[3].position + 61,
        0xff,
    );
    let run = kdump!("grep", "S3CRET", dir, "--json").exits(1);
    assert_eq!(run.lines("finding")[0]["first_offset"], 21);
    assert_eq!(run.lines("summary")[0]["complete"], false);
    assert!(run.stderr.contains("A match may be hidden there"));
}

#[test]
fn it_decodes_by_itself_when_the_schemas_are_there() {
    let data = "fixtures/payloads/data";
    let records = kdump!("cat", data, "--value-as", "registry", "--json").lines("record");
    let decoded = records.iter().find_map(|record| {
        let (name, value) = record["value_decoded"].as_object()?.iter().next()?;
        Some(format!("{{\"{name}\":{value}"))
    });
    let pattern = decoded.unwrap();
    let run = kdump!("grep", "-F", pattern, data, "--json").exits(0);
    assert!(
        column(&run, "value_decoded")[0]
            .to_string()
            .contains(&pattern)
    );
    assert!(
        kdump!("grep", "-F", pattern, data)
            .text()
            .contains(&pattern)
    );
    let first_topic = column(&run, "topic").remove(0);
    let topic = first_topic.as_str().unwrap();
    kdump!("grep", "-F", pattern, data, "--topic", topic, "--no-decode").exits(1);
}

#[test]
fn the_output_is_the_same_for_any_number_of_threads() {
    let scratch = TempDir::new().unwrap();
    let dir = scratch.path().join("t-0");
    let lines: String = (0..40_000)
        .map(|n| format!("{{\"value\":\"record {n}.\"}}\n"))
        .collect();
    kdump_with!(lines; "write", dir, "--batch-records", "3").exits(0);
    let alone = kdump!("grep", r"77\.", dir, "--threads", "1")
        .exits(0)
        .text();
    assert_eq!(alone.lines().count(), 400);
    assert_eq!(kdump!("grep", r"77\.", dir, "--threads", "5").text(), alone);
    assert_eq!(kdump!("grep", r"77\.", dir, "--no-mmap").text(), alone);
}

#[test]
fn each_replica_is_searched_and_named() {
    let lines = kdump!("grep", "-l", "user-77", "fixtures/trio")
        .exits(0)
        .text();
    for node in ["fixtures/trio/1/", "fixtures/trio/2/", "fixtures/trio/3/"] {
        assert!(lines.lines().any(|line| line.starts_with(node)), "{lines}");
    }
}
