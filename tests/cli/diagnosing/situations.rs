//! A whole broker, held against its configuration, its metadata log and its user.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::cases::Dir;
use crate::support::{Run, copy_of, copy_tree, files, frames, lock, resize};

/// A copy of a log directory.
pub(super) struct Node {
    pub scratch: TempDir,
    pub dir: PathBuf,
}

impl Node {
    pub fn of(fixture: &str) -> Self {
        let (scratch, dir) = copy_of(fixture);
        Self { scratch, dir }
    }

    /// Verifies by a server.properties with these lines more.
    pub fn verify(&self, lines: &str) -> Run {
        let (config, dir) = (
            self.scratch.path().join("server.properties"),
            self.dir.display(),
        );
        let usual = "process.roles=broker,controller\nnode.id=1\ncontroller.listener.names=CONTROLLER\n\
            controller.quorum.bootstrap.servers=localhost:9093\nlog.retention.ms=-1";
        fs::write(&config, format!("{usual}\nlog.dirs={dir}\n{lines}\n")).unwrap();
        kdump!("verify", "--config", config, "--json")
    }
}

/// The code and the consequence of each error.
pub(super) fn errors(run: &Run) -> Value {
    let errors = run
        .lines("finding")
        .into_iter()
        .filter(|finding| finding["severity"] == "error");
    errors
        .map(|finding| json!([finding["code"], finding["consequence"]]))
        .collect()
}

pub(super) fn finding(run: &Run, code: &str) -> Option<Value> {
    run.lines("finding")
        .into_iter()
        .find(|finding| finding["code"] == code)
}

#[test]
fn the_configuration_is_held_against_the_disk() {
    let node = Node::of("kraft");
    assert_eq!(errors(&node.verify("").exits(0)), json!([]));
    for (lines, code) in [
        ("node.id=2", "meta-properties-mismatch"),
        ("log.segment.bytes=1G", "setting-refused"),
        ("log.cleanup.policy = compact;delete", "setting-refused"),
        (
            "controller.quorum.voters=2@localhost:9093",
            "quorum-without-voters",
        ),
    ] {
        assert_eq!(
            errors(&node.verify(lines).exits(1)),
            json!([[code, "refuses_to_start"]]),
            "{lines}"
        );
    }
    let other = kdump!(
        "verify",
        node.dir,
        "--cluster-id",
        "Vx3kq0S1QnS9uYw7b2LmNg",
        "--json"
    )
    .exits(1);
    assert_eq!(errors(&other)[0][0], "meta-properties-mismatch");
}

#[test]
fn a_setting_that_cannot_be_known_is_neither_refused_nor_a_default() {
    let run = Node::of("kraft")
        .verify("log.retention.bytes=${env:RETENTION}")
        .exits(0);
    assert_eq!(
        (
            finding(&run, "setting-refused"),
            finding(&run, "retention-passed")
        ),
        (None, None)
    );
}

#[test]
fn records_past_their_retention_are_a_note() {
    let run = Node::of("kraft").verify("log.retention.bytes=1").exits(0);
    let note = finding(&run, "retention-passed").unwrap();
    assert_eq!(
        (&note["severity"], &note["consequence"]),
        (&json!("note"), &json!("loses_data"))
    );
}

#[test]
fn without_its_metadata_log_a_lone_controller_stops_or_starts_a_new_cluster() {
    let node = Node::of("kraft");
    fs::remove_dir_all(node.dir.join("__cluster_metadata-0")).unwrap();
    assert_eq!(
        errors(&node.verify("")),
        json!([["metadata-log-missing", "refuses_to_start"]])
    );
    let with_voters = node.verify("controller.quorum.voters=1@localhost:9093");
    assert_eq!(
        errors(&with_voters),
        json!([["metadata-log-missing", "loses_data"]])
    );
    // A broker fetches it again.
    node.verify("process.roles=broker").exits(0);
}

#[test]
fn a_zookeeper_directory_does_not_start_as_kraft() {
    assert!(finding(&Node::of("zookeeper").verify("").exits(1), "mode-mismatch").is_some());
}

#[test]
fn an_empty_log_directory_may_be_a_volume_that_is_not_mounted() {
    let node = Node::of("kraft");
    let second = node.scratch.path().join("second");
    fs::create_dir(&second).unwrap();
    let run = node
        .verify(&format!(
            "log.dirs={},{}",
            node.dir.display(),
            second.display()
        ))
        .exits(1);
    assert_eq!(
        errors(&run),
        json!([["meta-properties-missing", "refuses_to_start"]])
    );
    assert!(run.text().contains("mounted"), "{}", run.text());
}

#[test]
fn the_log_directory_that_the_partitions_belong_in_is_missed() {
    let node = Node::of("kraft");
    let other = node.scratch.path().join("other");
    copy_tree(
        &node.dir.join("__cluster_metadata-0"),
        &other.join("__cluster_metadata-0"),
    );
    let meta = fs::read_to_string(node.dir.join("meta.properties")).unwrap();
    fs::write(
        other.join("meta.properties"),
        meta.replace("directory.id=xhiX", "directory.id=yhiX"),
    )
    .unwrap();
    let missed = finding(
        &node
            .verify(&format!("log.dirs={}", other.display()))
            .exits(1),
        "log-dir-missing",
    );
    assert_eq!(missed.unwrap()["consequence"], "fails_reads");
}

#[test]
fn an_unlocked_directory_of_a_running_broker_is_offline() {
    let node = Node::of("kraft");
    let second = node.scratch.path().join("second");
    fs::create_dir(&second).unwrap();
    fs::rename(node.dir.join("orders-0"), second.join("orders-0")).unwrap();
    let meta = fs::read_to_string(node.dir.join("meta.properties")).unwrap();
    fs::write(
        second.join("meta.properties"),
        meta.replace("directory.id=xhiX", "directory.id=yhiX"),
    )
    .unwrap();
    let _running = lock(&node.dir);
    let run = node
        .verify(&format!(
            "log.dirs={},{}",
            node.dir.display(),
            second.display()
        ))
        .exits(1);
    assert_eq!(errors(&run), json!([["log-dir-offline", "fails_reads"]]));
}

#[test]
fn files_that_the_brokers_user_cannot_open_stop_it() {
    fn open_to_all(path: &Path) {
        fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
        fs::read_dir(path)
            .into_iter()
            .flatten()
            .for_each(|entry| open_to_all(&entry.unwrap().path()));
    }
    let node = Node::of("kraft");
    open_to_all(&node.dir);
    kdump!("verify", node.dir, "--user", "54321:54321").exits(0);
    let log = Dir(node.dir.clone()).orders(2, "log");
    fs::set_permissions(&log, fs::Permissions::from_mode(0o644)).unwrap();
    let run = kdump!("verify", node.dir, "--user", "54321:54321", "--json").exits(1);
    let denied = finding(&run, "permission-denied").unwrap();
    assert_eq!(
        (&denied["file"], &denied["consequence"]),
        (&json!(log), &json!("refuses_to_start"))
    );
    assert!(denied["remedy"].as_str().unwrap().contains("chown"));
}

#[test]
fn a_deleted_topic_is_a_note_that_says_how_to_keep_it() {
    let node = Node::of("kraft");
    copy_tree(
        &node.dir.join("orders-0"),
        &node
            .dir
            .join("gone-0.92b56ed71d5c4d2ead0cabb4edeabc27-delete"),
    );
    let note = finding(&node.verify("").exits(0), "leftover").unwrap();
    assert!(
        note["remedy"].as_str().unwrap().contains("Run: mv "),
        "{note}"
    );
}

#[test]
fn a_segment_between_two_swaps_would_be_deleted() {
    let node = Node::of("kraft");
    let logs = files(&node.dir.join("orders-0"), "log");
    [&logs[1], &logs[3]]
        .into_iter()
        .for_each(|log| copy_tree(log, &log.with_extension("log.swap")));
    assert_eq!(
        errors(&node.verify("")),
        json!([["swap-deletes-segment", "loses_data"]])
    );
}

#[test]
fn a_wrong_last_offset_does_not_vouch_for_a_false_log_start() {
    let node = Node::of("kraft");
    let log = Dir(node.dir.clone()).orders(6, "log");
    crate::support::flip(&log, frames(&log).last().unwrap().position + 2, 1);
    fs::write(
        node.dir.join("log-start-offset-checkpoint"),
        "0\n2\norders 0 9999\ntrimmed 0 777\n",
    )
    .unwrap();
    assert_eq!(
        finding(&node.verify("").exits(1), "log-start-beyond-end").unwrap()["lost_first_offset"],
        0
    );
}

#[test]
fn cat_says_where_a_deleted_topic_still_lies() {
    let node = Node::of("kraft");
    let left = node
        .dir
        .join("gone-0.92b56ed71d5c4d2ead0cabb4edeabc27-delete");
    copy_tree(&node.dir.join("orders-0"), &left);
    let run = kdump!("cat", node.dir, "--topic", "gone").exits(2);
    assert!(
        run.stderr.contains(left.to_str().unwrap()),
        "{}",
        run.stderr
    );
}

#[test]
fn damage_gets_a_map_and_the_groups_that_have_yet_to_cross_it() {
    let node = Node::of("kraft");
    let dir = Dir(node.dir.clone());
    let last = *frames(&dir.orders(6, "log")).last().unwrap();
    crate::support::flip(&dir.orders(6, "log"), last.position + last.size - 1, 1);
    dir.rot();
    fs::remove_file(dir.orders(2, "index")).unwrap();
    let text = kdump!("verify", node.dir).exits(1).text();
    assert_eq!(
        text.lines().next().unwrap(),
        "[============X-----=====================X] 0 to 3994 of orders-0"
    );
    let offsets = kdump!(
        "groups",
        node.dir,
        "--topic",
        "orders",
        "--partition",
        "0",
        "--json"
    )
    .lines("group_offset");
    let behind = offsets
        .iter()
        .filter(|it| it["offset"].as_i64() <= Some(last.last))
        .map(|it| it["group"].clone());
    let findings = kdump!("verify", node.dir, "--json").lines("finding");
    let named = &findings
        .iter()
        .find(|it| it["last_offset"] == last.last)
        .unwrap()["groups_yet_to_cross"];
    assert!(
        *named == behind.collect::<Value>() && *named != json!([]),
        "{named}"
    );
}

#[test]
fn a_lookup_says_when_an_open_transaction_hides_the_record() {
    let reasons = |offset| {
        kdump!(
            "lookup",
            "fixtures/kraft/payments-0",
            "--offset",
            offset,
            "--json"
        )
        .lines("lookup")[0]["reasons"]
            .to_string()
    };
    assert!(
        reasons("943").contains("open_transaction") && !reasons("938").contains("open_transaction")
    );
}

#[test]
fn the_verdict_says_what_was_not_checked() {
    let node = Node::of("kraft");
    assert!(
        kdump!("verify", node.dir.join("orders-0"))
            .exits(0)
            .text()
            .contains("orders-0 only")
    );
    let log = files(&node.dir.join("orders-0"), "log").remove(2);
    resize(&log, frames(&log)[3].position + 5);
    let text = kdump!("verify", node.dir).exits(1).text();
    assert!(
        text.contains("give --config")
            && text
                .trim_end()
                .lines()
                .last()
                .unwrap()
                .starts_with("  kdump repair ")
    );
}
