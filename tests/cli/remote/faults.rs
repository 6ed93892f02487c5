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

#[test]
fn a_doubtful_listing_is_never_taken_for_a_whole_one() {
    let truncated = "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>";
    let endless = "<ListBucketResult><NextContinuationToken>1</NextContinuationToken>\
        </ListBucketResult>";
    for (body, words) in [
        ("<!DOCTYPE html><html><p>Log in</p></html>", "not a listing"),
        ("", "not a listing"),
        ("<Error><Code>InternalError</Code></Error>", "InternalError"),
        ("<?xml version=\"1.0\"?><ListBucketResult>", "breaks off"),
        (truncated, "only a part of the listing"),
        (endless, "the same page"),
    ] {
        let mock = Mock::serve(&fixture("tiered/plain"), move |line, _| {
            let is_hit = line.contains("prefix=broker%2Ftrimmed-0%2F");
            is_hit.then_some(Fault::Answer(200, body))
        });
        let run = mock.run(&["verify", "s3://b/broker", "--json"]).exits(2);
        assert!(run.stderr.contains(words), "{body}: {}", run.stderr);
        assert_eq!(run.lines("summary")[0]["complete"], false);
    }
}

#[test]
fn the_advice_names_the_cause() {
    for (status, body, words) in [
        (
            403,
            "<Error><Code>InvalidObjectState</Code></Error>",
            "Glacier",
        ),
        (
            403,
            "<Error><Code>RequestTimeTooSkewed</Code></Error>",
            "clock",
        ),
        (
            400,
            "<Error><Code>ExpiredToken</Code></Error>",
            "has expired",
        ),
        (
            301,
            "<Error><Code>PermanentRedirect</Code></Error>",
            "another region",
        ),
    ] {
        let mock = Mock::serve(&fixture("tiered/plain"), move |line, _| {
            line.contains(".log ")
                .then_some(Fault::Answer(status, body))
        });
        let run = mock.run(&["cat", WHOLE[0]]).exits(2);
        assert!(run.stderr.contains(words), "{body}: {}", run.stderr);
    }
}

#[test]
fn a_key_that_cannot_be_asked_for_is_named_and_the_rest_is_read() {
    let dir = tempfile::tempdir().unwrap();
    kdump!("write", dir.path().join("data/t-0"), "--generate", "5").exits(0);
    let listing = "<ListBucketResult>\
        <CommonPrefixes><Prefix>data//</Prefix></CommonPrefixes>\
        <CommonPrefixes><Prefix>data/t-0/</Prefix></CommonPrefixes></ListBucketResult>";
    let mock = Mock::serve(dir.path(), move |line, _| {
        let is_hit = line.contains("prefix=data%2F ") || line.contains("prefix=data%2F&");
        is_hit.then_some(Fault::Answer(200, listing))
    });
    let run = mock.run(&["cat", "s3://b/data", "--count"]).exits(2);
    assert_eq!(run.text(), "5\n");
    assert!(run.stderr.contains("\"data//\" was not read"), "{run:?}");
}
