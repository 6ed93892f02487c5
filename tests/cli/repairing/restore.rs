//! Partitions come back into the topics that the cluster now has.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Patient, served, state};
use crate::support::{Run, contents, copy_tree, fixture};

/// A broker whose `orders-0` is gone, and a copy of it that another cluster's topic id is in.
fn bereft() -> (Patient, PathBuf) {
    let patient = Patient::with(|_| {});
    let source = patient
        .scratch
        .path()
        .join("orders-0.92b56ed71d5c4d2ead0cabb4edeabc27-delete");
    fs::rename(patient.dir.at("orders-0"), &source).unwrap();
    fs::write(
        source.join("partition.metadata"),
        "version: 0\ntopic_id: Vx3kq0S1QnS9uYw7b2LmNg",
    )
    .unwrap();
    (patient, source)
}

fn restore(patient: &Patient, source: &Path) -> Run {
    kdump!(
        "restore",
        source,
        "--into",
        patient.dir.0,
        "--apply",
        "--undo-dir",
        patient.undo,
        "--json"
    )
}

#[test]
fn the_records_come_back_under_the_new_id_and_it_can_be_taken_back() {
    let (patient, source) = bereft();
    let (before, original) = (state(&patient.dir.0), contents(&source));
    kdump!("restore", source, "--into", patient.dir.0).exits(1);
    assert!(state(&patient.dir.0) == before);
    restore(&patient, &source).exits(0);
    patient.assert_sound();
    assert!(served(&patient.dir.at("orders-0")) == served(&fixture("kraft/orders-0")));
    assert_eq!(
        restore(&patient, &source).exits(0).lines("summary")[0]["steps"],
        0
    );
    patient.undo().exits(0);
    assert!(state(&patient.dir.0) == before && contents(&source) == original);
}

#[test]
fn a_partition_that_has_records_is_refused() {
    let patient = Patient::with(|_| {});
    assert!(
        restore(&patient, &fixture("kraft/orders-0"))
            .exits(2)
            .stderr
            .contains("has or had records")
    );
}

#[test]
fn a_topic_that_does_not_exist_gets_the_command_that_makes_it() {
    let patient = Patient::with(|_| {});
    let source = patient.scratch.path().join("it.is-gone-2");
    copy_tree(&fixture("kraft/orders-0"), &source);
    fs::remove_file(source.join("partition.metadata")).unwrap();
    let advice = restore(&patient, &source).exits(1).lines("advice");
    assert!(
        advice[0]["command"]
            .as_str()
            .unwrap()
            .ends_with("--create --topic it.is-gone --partitions 3 --replication-factor 1"),
        "{advice:?}"
    );
}
