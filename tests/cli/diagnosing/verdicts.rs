//! What `verify` concludes, and the forms that it says it in.

use std::fs;

use serde_json::json;

use super::cases::Dir;
use super::fields;
use crate::support::{copy_of, copy_tree, fixture, flip, frames, patch, size_of};

#[test]
fn the_same_bad_batch_costs_more_the_more_is_recovered() {
    let (_scratch, dir) = copy_of("kraft");
    let dir = Dir(dir);
    let (log, frame) = dir.victim();
    let verify = || kdump!("verify", dir.0, "--topic", "orders", "--json").exits(1);
    let names = [
        "position",
        "first_offset",
        "last_offset",
        "resume_offset",
        "lost_first_offset",
        "lost_last_offset",
    ];
    let want = |lost_last: Option<i64>| {
        json!([[
            frame.position,
            frame.first,
            frame.last,
            frame.last + 1,
            lost_last.map(|_| frame.last + 1),
            lost_last
        ]])
    };
    let errors = || {
        json!([fields(&verify(), "finding", &names)
            .as_array()
            .unwrap()
            .last()])
    };
    dir.rot();
    assert_eq!(errors(), want(None));
    assert_eq!(
        fields(
            &verify(),
            "broker",
            &["starts", "offsets_lost", "rescan_bytes", "clean_shutdown"]
        ),
        json!([[true, 0, 0, true]])
    );

    let index = fs::read(dir.orders(2, "index")).unwrap();
    fs::remove_file(dir.orders(2, "index")).unwrap();
    assert_eq!(errors(), want(Some(1743)));
    assert_eq!(
        fields(&verify(), "broker", &["offsets_lost", "rescan_bytes"]),
        json!([[1743 - frame.last, size_of(&log)]])
    );

    fs::write(dir.orders(2, "index"), index).unwrap();
    fs::remove_file(dir.at("recovery-point-offset-checkpoint")).unwrap();
    dir.crash();
    assert_eq!(errors(), want(Some(3994)));
}

#[test]
fn stray_batches_that_repeat_offsets_from_before_the_cut_are_no_loss() {
    let (_scratch, dir) = copy_of("kraft");
    let dir = Dir(dir);
    let (log, bytes) = (
        dir.orders(2, "log"),
        fs::read(dir.orders(2, "log")).unwrap(),
    );
    let all = frames(&log);
    patch(
        &log,
        all[60].position + 30,
        &bytes[all[50].position as usize..all[53].position as usize],
    );
    fs::remove_file(dir.at("recovery-point-offset-checkpoint")).unwrap();
    dir.crash();
    let findings = kdump!("verify", dir.0, "--topic", "orders", "--json")
        .exits(1)
        .lines("finding");
    let first_lost = findings
        .iter()
        .filter_map(|finding| finding["lost_first_offset"].as_i64())
        .min();
    let damage_ends = all[60].position + 30 + all[53].position - all[50].position;
    assert_eq!(
        first_lost,
        all.iter()
            .find(|frame| frame.position >= damage_ends)
            .map(|frame| frame.first)
    );
}

#[test]
fn damage_in_the_metadata_log_costs_what_no_snapshot_covers_even_after_a_clean_stop() {
    let (_scratch, dir) = copy_of("kraft");
    let log = dir.join("__cluster_metadata-0/00000000000000000000.log");
    flip(&log, frames(&log)[5].position + 65, 1);
    let run = kdump!(
        "verify",
        dir,
        "--ignore",
        "offset-hole,partition-missing",
        "--json"
    )
    .exits(1);
    let names = [
        "code",
        "consequence",
        "lost_first_offset",
        "lost_last_offset",
    ];
    assert_eq!(
        fields(&run, "finding", &names),
        json!([["batch-crc-mismatch", "loses_data", 271, 302]])
    );
}

#[test]
fn the_configuration_gives_directories_ids_and_policies() {
    let (scratch, dir) = copy_of("zookeeper");
    let config = scratch.path().join("server.properties");
    let verify = |settings: &str| {
        fs::write(
            &config,
            format!(
                "\u{feff}log.dirs = {}\r\n\r\n# a comment\r\n{settings}\r\n",
                dir.display()
            ),
        )
        .unwrap();
        let run = kdump!("verify", "--config", config, "--json");
        run.lines("finding")
            .iter()
            .filter(|finding| finding["severity"] == "error")
            .map(|finding| finding["code"].clone())
            .collect::<Vec<_>>()
    };
    assert!(verify("broker.id=1").is_empty());
    assert_eq!(verify("broker.id=2"), ["meta-properties-mismatch"]);
    copy_tree(&fixture("kraft/orders-0"), &dir.join("orders-0"));
    let middle = Dir(dir.clone()).orders(2, "log");
    ["log", "index", "timeindex"]
        .iter()
        .for_each(|extension| fs::remove_file(middle.with_extension(extension)).unwrap());
    assert_eq!(verify(""), ["offset-hole"]);
    assert!(verify("log.cleanup.policy=compact").is_empty());
}

#[test]
fn warnings_fail_only_on_request_and_ignored_codes_never() {
    let (_scratch, dir) = copy_of("kraft");
    fs::remove_file(Dir(dir.clone()).orders(2, "index")).unwrap();
    kdump!("verify", dir).exits(0);
    kdump!("verify", dir, "--fail-on", "warning").exits(1);
    kdump!(
        "verify",
        dir,
        "--fail-on",
        "warning",
        "--ignore",
        "index-missing"
    )
    .exits(0);
    kdump!("verify", dir, "--ignore", "no-such-code").exits(2);
}

#[test]
fn what_cannot_be_read_makes_the_summary_incomplete() {
    let (scratch, dir) = copy_of("kraft");
    let run = kdump!("verify", dir, scratch.path().join("absent"), "--json").exits(2);
    assert_eq!(
        fields(&run, "summary", &["complete", "partitions"]),
        json!([[false, 17]])
    );
    assert_eq!(fields(&run, "broker", &["partial"]), json!([[true]]));
    kdump!("verify", dir, "--topic", "absent").exits(2);
}

#[test]
fn many_alike_are_summed_up_in_text_and_all_listed_in_json() {
    let (_scratch, partition) = copy_of("kraft/orders-0");
    let log = partition.join("00000000000000000000.log");
    frames(&log)
        .iter()
        .step_by(2)
        .take(12)
        .for_each(|frame| flip(&log, frame.position + 70, 1));
    let text = kdump!("verify", partition).exits(1).text();
    assert!(
        text.matches("error [").count() == 3 && text.contains("and 9 more like it"),
        "{text}"
    );
    assert_eq!(
        kdump!("verify", partition, "--all")
            .text()
            .matches("error [")
            .count(),
        12
    );
    assert_eq!(
        kdump!("verify", partition, "--json").lines("finding").len(),
        12
    );
}

#[test]
fn junit_escapes_whatever_names_hold() {
    let scratch = tempfile::tempdir().unwrap();
    let dir = scratch.path().join("data");
    ["magic0-0", "meta.properties"]
        .iter()
        .for_each(|name| copy_tree(&fixture("zookeeper").join(name), &dir.join(name)));
    fs::create_dir(dir.join("<a>&\"\x1b")).unwrap();
    let xml = kdump!("verify", dir, "--format", "junit").exits(1).text();
    insta::assert_snapshot!(xml.replace(scratch.path().to_str().unwrap(), ""));
}

#[test]
fn a_healthy_directory_gets_a_few_lines() {
    insta::assert_snapshot!(kdump!("verify", "fixtures/kraft").exits(0).text());
}
