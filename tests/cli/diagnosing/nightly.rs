//! Checking a part of a broker, and the metrics of a check.

use std::fs::File;
use std::time::UNIX_EPOCH;

use serde_json::json;

use super::cases::Dir;
use super::fields;
use crate::support::{contents, copy_of, flip, frames};

#[test]
fn since_checks_only_the_segments_that_have_changed_and_says_so() {
    let (_scratch, dir) = copy_of("kraft");
    let dir = Dir(dir);
    dir.rot();
    let age = || {
        contents(&dir.0)
            .keys()
            .for_each(|file| File::open(file).unwrap().set_modified(UNIX_EPOCH).unwrap())
    };
    age();
    let run = kdump!("verify", dir.0, "--since", "-1h", "--json").exits(0);
    assert_eq!(
        fields(&run, "summary", &["segments", "skipped_segments"]),
        json!([[0, 31]])
    );
    assert_eq!(fields(&run, "broker", &["partial"]), json!([[true]]));
    // No segment raises an alarm for having been checked without its neighbours.
    for log in contents(&dir.0)
        .keys()
        .filter(|file| file.extension().is_some_and(|it| it == "log"))
    {
        File::open(log)
            .unwrap()
            .set_modified(std::time::SystemTime::now())
            .unwrap();
        let run = kdump!("verify", dir.0, "--since", "-1h", "--fail-on", "warning")
            .exits((*log == dir.victim().0).into());
        assert!(
            run.text().contains("Left out 30 older segments."),
            "{}",
            run.text()
        );
        File::open(log).unwrap().set_modified(UNIX_EPOCH).unwrap();
    }
}

#[test]
fn the_summary_of_a_shard_counts_the_partitions_left_out() {
    let run = kdump!("verify", "fixtures/kraft", "--shard", "1/3", "--json").exits(0);
    let counts = fields(&run, "summary", &["partitions", "skipped_partitions"]);
    assert_eq!(
        counts[0][0].as_u64().unwrap() + counts[0][1].as_u64().unwrap(),
        17
    );
}

#[test]
fn the_series_do_not_grow_with_the_findings_and_labels_are_escaped() {
    let (scratch, dir) = copy_of("kraft");
    let odd = Dir(scratch.path().join("a\"b\\c\nd"));
    std::fs::rename(dir, &odd.0).unwrap();
    let metrics = || {
        kdump!("verify", odd.0, "--format", "prometheus")
            .exits(1)
            .text()
    };
    odd.rot();
    let (few, log) = (metrics(), odd.orders(0, "log"));
    frames(&log)
        .iter()
        .step_by(2)
        .take(9)
        .for_each(|frame| flip(&log, frame.position + 70, 1));
    let many = metrics();
    assert_eq!(few.lines().count(), many.lines().count());
    assert!(
        many.contains("kdump_verify_findings{code=\"batch-crc-mismatch\",severity=\"error\"} 10\n"),
        "{many}"
    );
    assert!(
        many.contains(r#"a\"b\\c\\nd",node="1"} 1"#) && many.contains("kdump_verify_complete 1\n"),
        "{many}"
    );
}
