//! ZooKeeper's own files, whole and damaged. A state is either the true one, or refused.

use std::fs;

use serde_json::Value;

use super::Site;
use crate::support::{Run, fixture, flip, resize, size_of};

fn state(run: Run) -> Vec<Value> {
    let mut lines = [
        run.lines("topic"),
        run.lines("assignment"),
        run.lines("cluster_broker"),
    ]
    .concat();
    for line in &mut lines {
        line["dir"] = Value::Null;
    }
    lines
}

fn true_state() -> Vec<Value> {
    state(Site::new().run("metadata", &[]).exits(0))
}

fn remove(site: &Site, names: &[&str]) {
    for name in names {
        fs::remove_file(site.file(name)).unwrap();
    }
}

#[test]
fn each_snapshot_gives_the_same_state_with_the_logs_after_it() {
    let expected = true_state();
    for gone in [
        &["snapshot.0", "snapshot.22", "snapshot.45"][..],
        &["snapshot.0", "snapshot.45"],
        &["snapshot.0", "snapshot.22", "log.1"],
    ] {
        let site = Site::new();
        remove(&site, gone);
        assert_eq!(
            state(site.run("metadata", &[]).exits(0)),
            expected,
            "{gone:?}"
        );
    }
    for name in ["snapshot.56.gz", "snapshot.56.snappy"] {
        let site = Site::new();
        remove(
            &site,
            &[
                "snapshot.0",
                "snapshot.22",
                "snapshot.45",
                "log.1",
                "log.24",
            ],
        );
        fs::copy(
            fixture("zookeeper-3.9/compressed").join(name),
            site.file(name),
        )
        .unwrap();
        assert_eq!(
            state(site.run("metadata", &[]).exits(0)),
            expected,
            "{name}"
        );
    }
}

#[test]
fn a_torn_snapshot_falls_back_on_an_older_one() {
    let expected = true_state();
    for len in [0, 10, 4000] {
        let site = Site::new();
        resize(&site.file("snapshot.45"), len);
        let run = site.run("metadata", &[]).exits(0);
        assert!(
            run.stderr
                .contains("snapshot.45: ZooKeeper's snapshot is torn")
        );
        assert_eq!(state(run), expected);
    }
}

#[test]
fn a_state_that_may_be_out_of_date_is_refused() {
    let cases: [(&[&str], &str); 3] = [
        (&["log.1", "log.24", "log.47"], "dataLogDir"),
        (&["snapshot.45", "log.24"], "are missing"),
        (
            &["snapshot.0", "snapshot.22", "snapshot.45", "log.1"],
            "snapshots are not here",
        ),
    ];
    for (gone, words) in cases {
        let site = Site::new();
        remove(&site, gone);
        for command in ["metadata", "verify", "stats"] {
            let run = site.run(command, &[]).exits(2);
            assert!(run.stderr.contains(words), "{command}: {}", run.stderr);
        }
    }
}

#[test]
fn a_corrupt_transaction_is_named_by_its_byte() {
    let site = Site::new();
    flip(&site.file("log.47"), 40, 1);
    let run = site.run("metadata", &[]).exits(2);
    assert!(
        run.stderr.contains("log.47: ") && run.stderr.contains("at byte 16: "),
        "{}",
        run.stderr
    );
}

#[test]
fn a_flipped_bit_never_gives_another_state() {
    let expected = true_state();
    let site = Site::new();
    for name in ["snapshot.45", "log.24"] {
        let file = site.file(name);
        for at in (0..size_of(&file).min(8000)).step_by(401) {
            flip(&file, at, 0x40);
            let run = site.run("metadata", &[]);
            assert!(
                run.status == 2 || state(run) == expected,
                "{name}, byte {at}"
            );
            flip(&file, at, 0x40);
        }
    }
}

#[test]
fn the_logs_may_lie_in_a_directory_of_their_own() {
    let expected = true_state();
    let site = Site::new();
    let logs = site.zookeeper.with_file_name("datalog");
    fs::create_dir_all(logs.join("version-2")).unwrap();
    for name in ["log.1", "log.24", "log.47"] {
        fs::rename(site.file(name), logs.join("version-2").join(name)).unwrap();
    }
    let both = site.run("metadata", &["--zookeeper-data", logs.to_str().unwrap()]);
    assert_eq!(state(both.exits(0)), expected);
    let above = kdump!(
        "metadata",
        "--zookeeper-data",
        logs.parent().unwrap(),
        "--json"
    );
    assert_eq!(state(above.exits(0)), expected);
}

#[test]
fn a_directory_without_zookeepers_files_is_refused() {
    let site = Site::new();
    let run = kdump!("stats", site.broker, "--zookeeper-data", site.broker).exits(2);
    assert!(
        run.stderr.contains("which holds version-2"),
        "{}",
        run.stderr
    );
}
