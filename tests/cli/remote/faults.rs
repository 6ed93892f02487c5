//! S3 that pages, throttles, drops connections and denies.

use super::mock::{Fault, Mock, SECRET, TOKEN};
use crate::support::{files, fixture, size_of};

const WHOLE: [&str; 2] = ["s3://b/broker/trimmed-0", "s3://b/bucket"];

#[test]
fn passing_faults_are_retried_and_nothing_is_written() {
    let variant = fixture("tiered/compressed");
    for fault in [
        Fault::Status(503),
        Fault::Status(429),
        Fault::DropBeforeAnswer,
        Fault::DropInBody,
    ] {
        let is_hit = |line: &str| {
            line.contains("bucket") && (line.contains(".log") || line.contains("continuation"))
        };
        let mock = Mock::serve(&variant, move |line, before| {
            (before == 0 && is_hit(line)).then_some(fault)
        });
        let run = mock
            .run(&["cat", WHOLE[0], WHOLE[1], "-f", "%o %T\\n"])
            .exits(0);
        assert!(run.text() == std::fs::read_to_string(variant.join("consumed.txt")).unwrap());
        let requests = mock.requests.lock().unwrap();
        assert!(
            requests
                .iter()
                .all(|line| line.starts_with("GET ") || line.starts_with("HEAD "))
        );
        assert!(
            requests
                .iter()
                .any(|line| line.contains("continuation-token"))
        );
    }
}

#[test]
fn a_lasting_fault_is_status_2_with_no_finding_and_no_secret() {
    for victim in [
        ".log",
        ".indexes",
        ".rsm-manifest",
        ".index ",
        "checkpoint",
        "%2F0%2F",
        "__remote",
    ] {
        for status in [403, 500] {
            let mock = Mock::serve(&fixture("tiered/plain"), move |line, _| {
                line.contains(victim).then_some(Fault::Status(status))
            });
            let run = mock
                .run(&["verify", WHOLE[0], WHOLE[1], "--deep", "--json"])
                .exits(2);
            let said = run.text() + &run.stderr;
            assert!(
                run.lines("finding")
                    .iter()
                    .all(|it| it["severity"] == "note"),
                "{victim} {status}: {said}"
            );
            assert!(
                said.contains(&format!("S3 answered {status}")),
                "{victim}: {said}"
            );
            assert!(!said.contains(SECRET) && !said.contains(TOKEN), "{said}");
        }
    }
}

#[test]
fn without_keys_the_metadata_service_is_not_asked_when_that_is_disabled() {
    let mock = Mock::serve(&fixture("tiered/plain"), |_, _| None);
    assert!(
        mock.run_with(&[], &["verify", WHOLE[1]])
            .exits(2)
            .stderr
            .contains("AWS_EC2_METADATA_DISABLED")
    );
    assert!(mock.requests.lock().unwrap().is_empty());
}

#[test]
fn a_lookup_gets_few_objects_from_the_bucket() {
    let variant = fixture("tiered/compressed");
    let (mock, local) = (
        Mock::serve(&variant, |_, _| None),
        variant.join("broker/trimmed-0"),
    );
    let consumed = std::fs::read_to_string(variant.join("consumed.txt")).unwrap();
    let time = consumed
        .lines()
        .nth(600)
        .unwrap()
        .split_once(' ')
        .unwrap()
        .1;
    mock.run(&[
        "lookup",
        local.to_str().unwrap(),
        WHOLE[1],
        "--timestamp",
        time,
    ])
    .exits(0);
    let requests = mock.requests.lock().unwrap();
    assert_eq!(
        requests
            .iter()
            .filter(|line| line.starts_with("GET /b/"))
            .count(),
        3,
        "{requests:#?}"
    );
}

#[test]
fn a_scan_gets_ranges_of_8_mib_and_a_glance_gets_one_small_range() {
    let dir = tempfile::tempdir().unwrap();
    let partition = dir.path().join("t-0");
    kdump!("write", partition, "--generate", "300000").exits(0);
    let (bytes, mock) = (
        size_of(&files(&partition, "log")[0]),
        Mock::serve(dir.path(), |_, _| None),
    );
    assert!(bytes > 24 << 20, "{bytes}");
    let gets_of_log = || {
        let requests = std::mem::take(&mut *mock.requests.lock().unwrap());
        requests
            .iter()
            .filter(|line| line.starts_with("GET ") && line.contains(".log "))
            .count() as u64
    };
    let run = mock
        .run(&["verify", "s3://b/t-0", "--json", "--threads", "1"])
        .exits(0);
    assert_eq!(run.lines("summary")[0]["bytes"], bytes);
    // The first block and the last are each looked at before the scan.
    assert!(gets_of_log() <= bytes.div_ceil(8 << 20) + 2);
    mock.run(&["cat", "s3://b/t-0", "--max-records", "1"])
        .exits(0);
    assert!(gets_of_log() <= 2);
}
