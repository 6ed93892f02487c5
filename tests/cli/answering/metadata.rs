//! What happened?

use std::fs;

use serde_json::{Value, json};

use super::commits::{THEN, append, exact};
use super::{fields, on_terminal};
use crate::support::{copy_of, copy_tree, files};

fn has_topic(at: &str, topic: &str) -> bool {
    kdump!("metadata", "fixtures/kraft", "--at", at, "--json")
        .exits(0)
        .lines("topic")
        .iter()
        .any(|it| it["topic"] == topic)
}

#[test]
fn the_first_screen_has_the_deleted_topic_and_how_to_save_it() {
    // The real broker deleted `doomed`. This puts back a directory as it was before it was erased.
    let (_scratch, dir) = copy_of("kraft");
    let left = dir.join("doomed-0.92b56ed71d5c4d2ead0cabb4edeabc27-delete");
    copy_tree(&dir.join("trimmed-0"), &left);
    fs::write(
        left.join("partition.metadata"),
        "version: 0\ntopic_id: 96Ud7WqPSEK2rnC3v6c4pA",
    )
    .unwrap();
    for columns in [80, 120] {
        on_terminal(columns, &[&"metadata", &dir]).first_screen_has(&[
            "Topic doomed (id 96Ud7WqPSEK2rnC3v6c4pA, 1 partition) was deleted at 2026-12-25 10:39:14 UTC.",
            "a running broker will erase them",
            &format!("mv {} {}-rescued/", left.display(), dir.display()),
            "--create --topic doomed --partitions 1 --replication-factor 1",
        ]);
    }
    let run = kdump!("metadata", dir, "--topic", "doomed", "--json").exits(0);
    assert_eq!(
        fields(&run, "deleted_topic", &["topic", "recreated", "dirs"]),
        json!([["doomed", false, [left]]])
    );
}

#[test]
fn the_voter_has_the_directory_id_of_meta_properties() {
    for at in ["5", "now"] {
        let run = kdump!("metadata", "fixtures/kraft", "--at", at, "--json").exits(0);
        assert_eq!(
            fields(&run, "voter", &["node_id", "directory_id"]),
            json!([[1, "xhiX_08SSLmwiPLkdkrqXw"]])
        );
    }
}

#[test]
fn the_state_is_shown_as_it_was_at_an_offset_or_a_time() {
    let run = kdump!(
        "metadata",
        "fixtures/kraft",
        "--topic",
        "doomed",
        "--history",
        "--json"
    )
    .exits(0);
    assert_eq!(
        fields(&run, "change", &["event"]),
        json!([["topic_created"], ["topic_deleted"]])
    );
    for name in ["offset", "timestamp"] {
        let [created, deleted] = [0, 1].map(|at| run.lines("change")[at][name].as_i64().unwrap());
        let found = [created - 1, created, deleted - 1, deleted]
            .map(|at| has_topic(&at.to_string(), "doomed"));
        assert_eq!(found, [false, true, true, false], "{name}");
    }
    assert!(
        kdump!("metadata", "fixtures/kraft", "--at", "2020-01-01")
            .exits(2)
            .stderr
            .contains("reaches back only")
    );
    assert!(
        kdump!("metadata", "fixtures/kraft", "--at", "20261225")
            .exits(2)
            .stderr
            .contains("ends at offset 302")
    );
}

#[test]
fn a_moment_before_the_oldest_snapshot_is_refused() {
    let (_scratch, log) = copy_of("kraft/__cluster_metadata-0");
    let tail = kdump!("cat", log, "--from-offset", "271", "--raw")
        .exits(0)
        .stdout;
    ["log", "index", "timeindex"]
        .iter()
        .flat_map(|kind| files(&log, kind))
        .for_each(|file| fs::remove_file(file).unwrap());
    fs::write(log.join("00000000000000000271.log"), tail).unwrap();
    kdump!("metadata", log, "--at", "269").exits(2);
    assert!(
        !kdump!("metadata", log, "--at", "270", "--json")
            .exits(0)
            .lines("topic")
            .is_empty()
    );
}

#[test]
fn a_changed_setting_is_shown_with_its_undo_and_a_secret_is_not() {
    let (_scratch, dir) = copy_of("kraft");
    let text = |text: &str| [&[text.len() as u8 + 1], text.as_bytes()].concat();
    let setting = |kind: u8, resource, key, value| -> Value {
        let record = [
            &[1, 4, 0, kind][..],
            &text(resource),
            &text(key),
            &text(value),
            &[0],
        ]
        .concat();
        json!({ "value": exact(&record), "timestamp": THEN })
    };
    let records = [
        setting(4, "1", "ssl.key.password", "hunter2"),
        setting(2, "orders", "retention.ms", "60000"),
    ];
    append(&dir.join("__cluster_metadata-0"), records);
    on_terminal(80, &[&"metadata", &dir]).first_screen_has(&[
        "retention.ms of topic orders went from -1 to 60000 (1m).",
        "--topic orders --alter --add-config retention.ms=-1",
    ]);
    for format in ["text", "table", "json"] {
        let shown = kdump!("metadata", dir, "--history", "--format", format)
            .exits(0)
            .text();
        assert!(
            shown.contains("ssl.key.password of broker 1 was changed")
                && !shown.contains("hunter2"),
            "{shown}"
        );
    }
}
