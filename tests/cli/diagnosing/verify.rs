//! Each finding code, and each remedy that is a command.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::cases::{CASES, Dir};
use super::{fields, write};
use crate::support::{
    BINARY, contents, copy_of, copy_tree, files, fixture, flip, frames, patch, resize,
};

fn findings(dir: &Path) -> Vec<Value> {
    kdump!("verify", dir, "--deep", "--json").lines("finding")
}

#[test]
fn every_code_is_named_by_a_test() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut sources = contents(&root.join("tests"));
    for dir in ["src/verdict", "src/cluster"] {
        sources.extend(contents(&root.join(dir)));
    }
    let bytes: Vec<_> = sources.into_values().flatten().collect();
    let text = String::from_utf8_lossy(&bytes);
    let mut untested = Vec::new();
    for line in kdump!("explain", "--json").exits(0).lines("code") {
        // As JSON, a code has the quotes that it has in a test.
        if !text.contains(&line["code"].to_string()) {
            untested.push(line["code"].clone());
        }
    }
    assert_eq!(untested, Vec::<Value>::new());
}

#[test]
fn one_fault_is_one_finding_and_nothing_is_changed() {
    let place = |finding: &Value| {
        (
            finding["code"].clone(),
            finding["topic"].clone(),
            finding["partition"].clone(),
        )
    };
    let usual: Vec<_> = findings(&fixture("kraft")).iter().map(place).collect();
    let mut wrong = Vec::new();
    for case in CASES {
        let (_scratch, dir) = copy_of("kraft");
        (case.edit)(&Dir(dir.clone()));
        let before = contents(&dir);
        let run = kdump!("verify", dir, "--deep", "--json");
        let new = run
            .lines("finding")
            .into_iter()
            .filter(|finding| !usual.contains(&place(finding)));
        let got: Vec<_> = new
            .map(|finding| json!([finding["code"], finding["severity"], finding["consequence"]]))
            .collect();
        let starts = run.lines("broker")[0]["starts"].clone();
        if (json!(got), run.status, starts)
            != (
                json!([case.finding]),
                (case.finding[1] == "error").into(),
                json!(case.finding[2] != "refuses_to_start"),
            )
        {
            wrong.push(format!(
                "{}: {} with status {}",
                case.name,
                json!(got),
                run.status
            ));
        }
        assert!(contents(&dir) == before, "{}", case.name);
    }
    assert_eq!(wrong, Vec::<String>::new());
}

/// Pastes a remedy's command into a shell.
fn paste(command: &str) -> i32 {
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let output = std::process::Command::new("bash")
        .args(["-c", command])
        .env("PATH", path)
        .output()
        .unwrap();
    assert!(
        output.status.code() < Some(2),
        "{command}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.status.code().unwrap()
}

#[test]
fn each_remedy_that_is_a_command_runs_and_cures() {
    let mut commands = BTreeSet::new();
    for case in CASES {
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path().join("it's $(data)");
        copy_tree(&fixture("kraft"), &dir);
        (case.edit)(&Dir(dir.clone()));
        for finding in findings(&dir) {
            let Some((_, command)) = finding["remedy"].as_str().unwrap().split_once("Run: ") else {
                continue;
            };
            paste(command);
            commands.insert(command.split(' ').next().unwrap().to_owned());
            let is_same = |after: &Value| {
                (&after["code"], &after["file"]) == (&finding["code"], &finding["file"])
            };
            assert!(!findings(&dir).iter().any(is_same), "{}", case.name);
        }
        let verdict = kdump!("verify", dir, "--json").lines("broker").remove(0);
        if let Some(command) = verdict["repair_command"].as_str() {
            assert_eq!(paste(command), 1, "{}", case.name);
            commands.insert("kdump".into());
        }
    }
    assert!(commands.contains("kdump"), "{commands:?}");
}

#[test]
fn a_segment_over_two_gibibytes_stops_the_broker() {
    let (_scratch, dir) = copy_of("kraft");
    let dir = Dir(dir);
    dir.crash();
    resize(&dir.orders(6, "log"), 1 << 31);
    let run = kdump!("verify", dir.at("orders-0"), "--json").exits(1);
    assert_eq!(
        fields(&run, "finding", &["code", "consequence"])[0],
        json!(["segment-too-large", "refuses_to_start"])
    );
}

#[test]
fn a_bad_message_inside_a_sound_wrapper_needs_deep() {
    let scratch = tempfile::tempdir().unwrap();
    let partition = scratch.path().join("t-0");
    // LZ4 stores what it cannot shrink, so the inner message can be edited in place.
    write(
        &partition,
        [json!({"value": "q8Zk", "timestamp": 0x1234_5678_9abc_i64})],
        &["--magic", "1", "--codec", "lz4"],
    );
    let log = &files(&partition, "log")[0];
    let value = fs::read(log)
        .unwrap()
        .windows(4)
        .position(|bytes| bytes == b"q8Zk")
        .unwrap();
    flip(log, value as u64, 1);
    patch(
        log,
        12,
        &crc32fast::hash(&fs::read(log).unwrap()[16..]).to_be_bytes(),
    );
    kdump!("verify", partition).exits(0);
    let run = kdump!("verify", partition, "--deep", "--json").exits(1);
    assert_eq!(
        fields(&run, "finding", &["code", "first_offset", "consequence"]),
        json!([["record-crc-mismatch", 0, null]])
    );
}

#[test]
fn two_log_directories_of_one_broker_are_held_against_each_other() {
    let (scratch, first) = copy_of("kraft");
    let second = scratch.path().join("second");
    copy_tree(&first.join("orders-0"), &second.join("orders-0"));
    copy_tree(
        &first.join("__cluster_metadata-0"),
        &second.join("__cluster_metadata-0"),
    );
    copy_tree(
        &first.join("meta.properties"),
        &second.join("meta.properties"),
    );
    fs::write(
        second.join("cleaner-offset-checkpoint"),
        "0\n1\naccounts 0 5\n",
    )
    .unwrap();
    let run = kdump!(
        "verify",
        first,
        second,
        "--json",
        "--ignore",
        "partition-missing,offset-hole"
    )
    .exits(1);
    let codes = json!([
        ["meta-properties-mismatch"],
        ["metadata-log-misplaced"],
        ["duplicate-partition"],
        ["cleaner-checkpoint-conflict"]
    ]);
    assert_eq!(fields(&run, "finding", &["code"]), codes);
    assert_eq!(
        fields(&run, "broker", &["node_id", "starts"]),
        json!([[1, false]])
    );
    assert_eq!(
        paste(
            run.lines("finding")[2]["remedy"]
                .as_str()
                .unwrap()
                .split_once("Run: ")
                .unwrap()
                .1
        ),
        0
    );
}

#[test]
fn no_flipped_header_bit_goes_unseen() {
    let (_scratch, partition) = copy_of("kraft/orders-0");
    let log = &files(&partition, "log")[2];
    let (all, mut random) = (frames(log), fastrand::Rng::with_seed(7));
    for frame in [all[0], all[40], all[all.len() - 1]] {
        for (at, mask) in (0..61).map(|at| (frame.position + at, 1 << random.u8(..8))) {
            flip(log, at, mask);
            let run = kdump!("verify", partition, "--fail-on", "warning", "--json").exits(1);
            assert_eq!(
                fields(&run, "finding", &["position"]),
                json!([[frame.position]]),
                "byte {at}, mask {mask}"
            );
            flip(log, at, mask);
        }
    }
}
