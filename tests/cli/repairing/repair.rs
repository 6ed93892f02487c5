//! What a plan does, and what it costs.

use std::fs;

use serde_json::json;

use super::{Patient, served, state};
use crate::diagnosing::cases::{CASES, Dir};
use crate::support::{contents, copy_of, files, fixture, flip, frames, lock, patch, resize};

/// The faults that nothing on the disk can put right. `repair` names them, and leaves them.
const BY_HAND: &[&str] = &[
    "a plain batch within its producer's transaction",
    "records out of order",
    "a record later than its batch",
    "an orders record among the commits",
    "another cluster's topic",
    "a partition that is not this broker's",
    "a partition gone",
    "no meta.properties",
    "a metadata version from the future",
    "a partition of a topic that was never made",
];

#[test]
fn each_fault_is_cured_or_named_and_each_cure_can_be_taken_back() {
    let mut left = Vec::new();
    for case in CASES {
        let patient = Patient::with(case.edit);
        let before = state(&patient.dir.0);
        kdump!("repair", patient.dir.0, "--deep");
        assert!(
            state(&patient.dir.0) == before,
            "{}: the plan changed something",
            case.name
        );
        let run = patient.repair();
        let is_sound =
            kdump!("verify", patient.dir.0, "--deep", "--fail-on", "warning").status == 0;
        assert_eq!(
            run.lines("summary")[0]["unfixed"] == 0,
            is_sound,
            "{}: {}",
            case.name,
            run.text()
        );
        left.extend((!is_sound).then_some(case.name));
        if patient.undo.exists() && case.finding[0] != "repair-unfinished" {
            patient.undo().exits(0);
            assert!(
                state(&patient.dir.0) == before,
                "{}: the undo left something",
                case.name
            );
        }
    }
    assert_eq!(left, BY_HAND);
}

#[test]
fn a_healthy_broker_needs_nothing() {
    let patient = Patient::with(|_| {});
    assert_eq!(patient.repair().exits(0).lines("summary")[0]["steps"], 0);
    assert!(!patient.undo.exists());
}

#[test]
fn one_wrong_byte_is_put_right() {
    let patient = Patient::with(|dir| flip(&dir.victim().0, dir.victim().1.position + 100, 0xa7));
    kdump!(
        "repair",
        patient.dir.0,
        "--apply",
        "--undo-dir",
        patient.undo
    )
    .exits(0);
    let log = patient.dir.victim().0;
    assert!(
        fs::read(&log).unwrap()
            == fs::read(fixture("kraft/orders-0").join(log.file_name().unwrap())).unwrap()
    );
}

fn spoil_a_batch(dir: &Dir) {
    let (log, frame) = dir.victim();
    patch(&log, frame.position + frame.size - 9, b"spoilt");
}

#[test]
fn without_consent_to_a_loss_the_broker_is_kept_from_starting_into_it() {
    let patient = Patient::with(|dir| {
        spoil_a_batch(dir);
        dir.crash();
        fs::write(dir.at("recovery-point-offset-checkpoint"), "junk").unwrap();
        fs::remove_file(dir.orders(2, "index")).unwrap();
    });
    let damaged = fs::read(patient.dir.orders(2, "log")).unwrap();
    let run = kdump!(
        "repair",
        patient.dir.0,
        "--apply",
        "--undo-dir",
        patient.undo,
        "--json"
    )
    .exits(1);
    assert_eq!(run.lines("summary")[0]["guarded"], true);
    assert!(fs::read(patient.dir.orders(2, "log")).unwrap() == damaged);
    assert_eq!(
        kdump!("verify", patient.dir.0, "--json").lines("broker")[0]["starts"],
        false
    );
    patient.repair().exits(1);
    patient.assert_sound();
}

#[test]
fn a_lost_batch_costs_only_its_offsets_and_its_records_are_saved_unverified() {
    let patient = Patient::with(spoil_a_batch);
    let victim = patient.dir.victim().1;
    let lost = patient.repair().exits(1).lines("lost");
    assert_eq!(
        json!([lost.len(), lost[0]["first_offset"], lost[0]["last_offset"]]),
        json!([1, victim.first, victim.last])
    );
    patient.assert_sound();
    let mut want = served(&fixture("kraft/orders-0"));
    want.retain(|record| !(victim.first..=victim.last).contains(&record[0].as_i64().unwrap()));
    assert!(served(&patient.dir.at("orders-0")) == want);
    let saved = contents(&patient.undo)
        .into_iter()
        .find(|(path, _)| path.to_string_lossy().contains("unverified"));
    let first: serde_json::Value = serde_json::from_str(
        String::from_utf8(saved.unwrap().1)
            .unwrap()
            .lines()
            .next()
            .unwrap(),
    )
    .unwrap();
    assert_eq!(
        json!([first["offset"], first["verified"]]),
        json!([victim.first, false])
    );
}

#[test]
fn a_replica_fills_the_gap_and_nothing_is_lost() {
    let patient = Patient::with(spoil_a_batch);
    kdump!(
        "repair",
        patient.dir.0,
        "--from",
        fixture("kraft"),
        "--apply",
        "--undo-dir",
        patient.undo
    )
    .exits(0);
    assert!(served(&patient.dir.at("orders-0")) == served(&fixture("kraft/orders-0")));
}

#[test]
fn offsets_that_were_read_are_not_given_out_again() {
    let patient = Patient::with(|dir| {
        resize(
            &dir.orders(6, "log"),
            frames(&dir.orders(6, "log"))[30].position,
        )
    });
    patient.repair().exits(1);
    let end = |dir| {
        kdump!("stats", dir, "--json").exits(0).lines("partition")[0]["log_end_offset"].clone()
    };
    assert_eq!(
        end(patient.dir.at("orders-0")),
        end(fixture("kraft/orders-0"))
    );
}

#[test]
fn wherever_a_marker_is_lost_no_aborted_record_is_served_and_no_consumer_stalls() {
    let (truth, log) = (
        served(&fixture("kraft/payments-0")),
        files(&fixture("kraft/payments-0"), "log").remove(0),
    );
    let markers = frames(&log).into_iter().filter(|frame| frame.size == 78);
    for marker in markers.step_by(7) {
        let patient = Patient::with(|dir| {
            patch(
                &files(&dir.at("payments-0"), "log")[0],
                marker.position,
                &[0; 78],
            )
        });
        patient.repair();
        patient.assert_sound();
        assert!(
            served(&patient.dir.at("payments-0")) == truth,
            "marker {}",
            marker.first
        );
    }
}

#[test]
fn a_running_broker_is_left_alone() {
    let patient = Patient::with(Dir::rot);
    let (before, _running) = (state(&patient.dir.0), lock(&patient.dir.0));
    patient.repair().exits(2);
    assert!(state(&patient.dir.0) == before);
}

#[test]
fn an_undo_directory_inside_the_log_directory_is_refused() {
    let patient = Patient::with(Dir::rot);
    kdump!(
        "repair",
        patient.dir.0,
        "--apply",
        "--undo-dir",
        patient.dir.at("undo")
    )
    .exits(2);
    assert!(!patient.dir.at("undo").exists());
}

#[test]
fn a_page_of_another_log_with_higher_offsets_is_not_kept() {
    let (scratch, log_dir) = copy_of("zookeeper");
    let [own, other] = [log_dir.join("t-0"), scratch.path().join("other-0")];
    let batches = ["--generate=400", "--batch-records=4", "--in-log-dir"];
    let [a, b, c] = batches;
    kdump!("write", own, a, b, c).exits(0);
    kdump!("write", other, a, b, "--seed=1", "--base-offset=1000").exits(0);
    fs::write(
        log_dir.join("recovery-point-offset-checkpoint"),
        "0\n1\nt 0 400\n",
    )
    .unwrap();
    let original = served(&own);
    let [log, foreign] = [&own, &other].map(|dir| files(dir, "log").remove(0));
    patch(&log, 8192, &fs::read(foreign).unwrap()[100..][..4096]);

    let problems = kdump!("verify", own, "--json").exits(1).lines("finding");
    assert!(
        problems.iter().all(|it| it["consequence"] != "loses_data"),
        "{problems:?}"
    );
    let undo = scratch.path().join("undo");
    kdump!(
        "repair",
        own,
        "--apply",
        "--accept-loss",
        "--undo-dir",
        undo
    )
    .exits(1);
    let repaired = served(&own);
    assert!(repaired.iter().all(|record| original.contains(record)));
    assert!(repaired.len() > 350 && repaired.last() == original.last());
    kdump!("verify", own, "--fail-on", "warning").exits(0);
}
