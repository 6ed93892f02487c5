//! `rebuild-index`.

use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use serde_json::json;

use super::*;
use crate::support::{copy_of, fixture, flip, frames, resize, size_of};

const INDEXES: [&str; 3] = ["index", "timeindex", "txnindex"];

/// The extension, state and `written` of each file that is not identical.
fn differing(run: &Run) -> Value {
    let lines = run
        .lines("index_file")
        .into_iter()
        .filter(|line| line["state"] != "identical");
    lines
        .map(|line| {
            json!([
                line["file"].as_str().unwrap().rsplit('.').next(),
                line["state"],
                line["written"]
            ])
        })
        .collect()
}

#[test]
fn it_writes_what_the_broker_wrote_for_a_segment_a_partition_or_a_log_directory() {
    let (scratch, payments) = (TempDir::new().unwrap(), fixture("kraft/payments-0"));
    let [all, one, last] = ["all", "one", "new/last"].map(|name| scratch.path().join(name));
    let active = files(&payments, "log").pop().unwrap();
    for (path, out) in [
        (&fixture("kraft"), &all),
        (&payments, &one),
        (&active, &last),
    ] {
        kdump!("rebuild-index", path, "--out", out).exits(0);
    }
    let mut wanted = named(&payments, &INDEXES);
    assert!(named(&all.join("payments-0"), &INDEXES) == wanted && named(&one, &INDEXES) == wanted);
    wanted.retain(|name, _| Path::new(name).file_stem() == active.file_stem());
    assert!(wanted.len() == 3 && named(&last, &INDEXES) == wanted);
}

#[test]
fn what_brokers_leave_is_never_called_wrong() {
    for path in ["kraft", "zookeeper"] {
        let summary = kdump!("rebuild-index", fixture(path), "--json")
            .exits(0)
            .lines("summary");
        assert!(
            summary[0]["identical"].as_u64() > Some(10) && summary[0]["sound"].as_u64() > Some(0),
            "{summary:?}"
        );
    }
}

#[test]
fn in_place_replaces_only_the_wrong_and_the_missing_and_keeps_their_owner() {
    let (_scratch, dir) = copy_of("kraft/payments-0");
    let (original, logs) = (contents(&dir), files(&dir, "log"));
    let (wrong, sound) = (
        logs[0].with_extension("index"),
        logs[1].with_extension("index"),
    );
    flip(&wrong, 7, 4);
    fs::remove_file(logs[0].with_extension("txnindex")).unwrap();
    resize(&sound, 0);
    fs::set_permissions(&wrong, fs::Permissions::from_mode(0o640)).unwrap();
    // Only root can give the file away.
    let _ = chown(&wrong, Some(1234), Some(1234));
    let owner = || {
        wrong
            .metadata()
            .map(|file| (file.uid(), file.gid(), file.mode()))
            .unwrap()
    };
    let (before, owner_before) = (contents(&dir), owner());
    let states = |written| {
        json!([
            ["index", "wrong", written],
            ["txnindex", "missing", written],
            ["index", "sound", false]
        ])
    };
    assert_eq!(
        differing(&kdump!("rebuild-index", dir, "--json").exits(1)),
        states(false)
    );
    assert!(contents(&dir) == before);
    assert_eq!(
        differing(&kdump!("rebuild-index", dir, "--json", "--in-place").exits(0)),
        states(true)
    );
    assert_eq!((owner(), size_of(&sound)), (owner_before, 0));
    kdump!("rebuild-index", dir, "--in-place", "--force").exits(0);
    assert!(contents(&dir) == original);
}

#[test]
fn it_stays_out_of_a_running_brokers_directory_and_out_of_its_input() {
    let (scratch, broker) = copy_of("kraft");
    let (dir, link) = (broker.join("orders-0"), scratch.path().join("link"));
    fs::remove_file(&files(&dir, "index")[0]).unwrap();
    std::os::unix::fs::symlink(&dir, &link).unwrap();
    let held = lock(&broker);
    for path in [&dir, &link] {
        assert_refused(
            kdump!("rebuild-index", path, "--in-place"),
            "holds this lock",
        );
        assert_refused(
            kdump!("rebuild-index", dir, "--out", path.join("new")),
            "in the log directory",
        );
    }
    drop(held);
    assert_refused(
        kdump!("rebuild-index", dir, "--out", scratch.path()),
        "not empty",
    );
    kdump!("rebuild-index", dir).exits(1);
}

#[test]
fn a_damaged_segment_is_refused_and_the_others_are_done() {
    let (_scratch, dir) = copy_of("kraft/orders-0");
    let logs = files(&dir, "log");
    let batch = frames(&logs[0])[3];
    flip(&logs[0], batch.position + 70, 1);
    files(&dir, "index")
        .iter()
        .for_each(|index| fs::remove_file(index).unwrap());
    let (before, run) = (
        log_bytes(&dir),
        kdump!("rebuild-index", dir, "--in-place", "--json").exits(2),
    );
    assert_eq!(
        fields(&run.lines("finding"), &["file", "position"]),
        json!([[logs[0], batch.position]])
    );
    assert_eq!(
        files(&dir, "index"),
        Vec::from_iter(logs[1..].iter().map(|log| log.with_extension("index")))
    );
    assert!(log_bytes(&dir) == before);
}

#[test]
fn after_a_crash_the_sound_part_is_indexed() {
    let (scratch, dir) = copy_of("kraft/orders-0");
    let (wanted, active, out) = (
        named(&dir, &INDEXES),
        files(&dir, "log").pop().unwrap(),
        scratch.path().join("out"),
    );
    resize(&active, 1 << 20);
    resize(&active.with_extension("index"), 10 << 20);
    assert_eq!(
        differing(&kdump!("rebuild-index", dir, "--out", out, "--json").exits(0)),
        json!([["index", "sound", true]])
    );
    assert!(named(&out, &INDEXES) == wanted);
}

#[test]
fn an_abort_whose_transaction_began_in_a_segment_that_is_gone_stays() {
    // The marker shares its segment with some of its data, or with none.
    for records in [3, 4] {
        let (_scratch, dir) = new_partition();
        let flags =
            "--keys 0 --batch-records 1 --segment-bytes 340 --producer-id 1 --transactions abort";
        write(&dir, &format!("--generate {records} {flags}"), "").exits(0);
        let (wanted, mut logs) = (named(&dir, &["txnindex"]), files(&dir, "log"));
        logs.pop();
        logs.iter()
            .chain(&files(&dir, "snapshot"))
            .for_each(|file| fs::remove_file(file).unwrap());
        kdump!("rebuild-index", dir, "--in-place", "--force").exits(0);
        assert!(wanted.len() == 1 && named(&dir, &["txnindex"]) == wanted);
    }
}
