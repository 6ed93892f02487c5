//! A real broker over what `write`, `rebuild-index` and `salvage` made.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::harness::client::{Client, Isolation};
use crate::harness::{self, Broker, wait_until};
use crate::support::{BINARY, contents, files, flip, frames, patch, run};

const RECORDS: usize = 600;
const TRANSACTIONS: &str = "--producer-id 900 --transactions commit,abort --transaction-records 70";

/// The flags of each partition of the topic, and how many records a read_committed consumer gets from it.
fn styles() -> Vec<(String, usize)> {
    let codecs = ["none", "gzip", "snappy", "lz4", "zstd"];
    let current = codecs.map(|codec| (format!("--codec {codec} {TRANSACTIONS}"), 320));
    let legacy = codecs[..4].iter().flat_map(|codec| {
        [0, 1].map(|magic| (format!("--codec {codec} --magic {magic}"), RECORDS))
    });
    let others = [
        (
            "--base-offset 5000000000 --producer-id 901 --preallocate",
            RECORDS,
        ),
        ("--log-append-time", RECORDS),
        ("--producer-id 902 --transactions commit,open,abort", 100),
    ];
    current
        .into_iter()
        .chain(legacy)
        .chain(others.map(|(flags, count)| (flags.into(), count)))
        .collect()
}

fn generate(dir: &Path, flags: &str) {
    let flags = format!(
        "--in-log-dir --generate {RECORDS} --batch-records 9 --segment-bytes 16K --time-step-ms 10 {flags}"
    );
    run(
        &Vec::from_iter(
            ["write".as_ref(), dir.as_os_str()]
                .into_iter()
                .chain(flags.split(' ').map(OsStr::new)),
        ),
        &[],
    )
    .exits(0);
}

/// The records of a partition as `cat` sees them, before a broker has touched it.
fn records(dir: &Path) -> Vec<Value> {
    kdump!("cat", dir, "--json", "--isolation", "none")
        .exits(0)
        .lines("record")
}

#[track_caller]
fn assert_served(client: &mut Client, partition: usize, isolation: Isolation, wanted: &[Value]) {
    let consumed = client.consume("t", partition as u32, None, isolation);
    assert_eq!(consumed.error, None, "partition {partition}");
    let text =
        |bytes: &Option<Vec<u8>>| bytes.clone().map(|bytes| String::from_utf8(bytes).unwrap());
    let got = consumed
        .records
        .iter()
        .map(|got| json!([got.offset, got.timestamp, text(&got.key), text(&got.value)]));
    let wanted = wanted.iter().map(|line| {
        json!([
            line["offset"],
            line["timestamp"],
            line["key"],
            line["value"]
        ])
    });
    assert!(
        got.eq(wanted),
        "partition {partition}, {isolation:?}: {} records",
        consumed.records.len()
    );
}

/// Damages a partition in three ways, and puts its salvaged copy in its place. Gives the records lost.
fn damage_and_salvage(dir: &Path, out: &Path) -> usize {
    let logs = files(dir, "log");
    let batches = frames(&logs[1]);
    let last = batches[batches.len() - 1];
    flip(&logs[1], batches[1].position + 100, 4);
    patch(&logs[1], batches[4].position + 8, &[0x7f]);
    patch(&logs[1], last.position, &vec![0; last.size as usize]);
    let salvaged = kdump!("salvage", dir, "--out", out, "--json").exits(1);
    let command = salvaged.lines("summary")[0]["command"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(
        Command::new("sh")
            .args(["-c", &command])
            .status()
            .unwrap()
            .success()
    );
    (last.last - last.first + 1) as usize
}

/// Kills a writer that has flushed 500 records.
fn kill_a_writer(dir: &Path) {
    let mut command = Command::new(BINARY);
    command
        .arg("write")
        .arg(dir)
        .args("--in-log-dir --preallocate --segment-bytes 4K --flush-messages 10".split(' '));
    let mut writer = command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    writer
        .stdin
        .as_mut()
        .unwrap()
        .write_all(&b"{\"value\":\"flushed\"}\n".repeat(505))
        .unwrap();
    let last_offset = || Some(frames(&files(dir, "log").pop()?).pop()?.last);
    wait_until("the writer has flushed", || last_offset() == Some(499));
    writer.kill().unwrap();
    writer.wait().unwrap();
}

#[test]
fn a_broker_serves_written_rebuilt_and_salvaged_partitions_and_recovers_a_killed_writers() {
    let ((scratch, data), mut styles) = (harness::format(), styles());
    let (salvaged, killed) = (styles.len(), styles.len() + 1);
    let dirs: Vec<PathBuf> = (0..=killed)
        .map(|number| data.join(format!("t-{number}")))
        .collect();
    let broker = Broker::start(&data, &[]);
    let topic_id = broker.client().create("t", dirs.len() as u32, &[]);
    broker.stop();

    fs::remove_dir_all(&dirs[0]).unwrap();
    dirs.iter()
        .zip(&styles)
        .for_each(|(dir, (flags, _))| generate(dir, &format!("{flags} --topic-id={topic_id}")));
    for index in ["index", "timeindex", "txnindex"]
        .iter()
        .flat_map(|extension| files(&dirs[1], extension))
    {
        fs::remove_file(index).unwrap();
    }
    kdump!("rebuild-index", dirs[1], "--in-place").exits(0);
    generate(&dirs[salvaged], "--producer-id 903");
    let lost = damage_and_salvage(&dirs[salvaged], &scratch.path().join("salvaged"));
    styles.push((String::new(), RECORDS - lost));

    let written: Vec<_> = dirs[..killed].iter().map(|dir| records(dir)).collect();
    let times: Vec<i64> = (-1..62).map(|step| 1_609_459_200_000 + step * 97).collect();
    let look_up = |time: &i64| {
        kdump!(
            "lookup",
            data,
            "--topic",
            "t",
            "--timestamp",
            time.to_string(),
            "--json"
        )
        .lines("lookup")
    };
    let answers: Vec<_> = times.iter().map(look_up).collect();
    let segment_files = || {
        let mut all: Vec<_> = dirs[..killed]
            .iter()
            .flat_map(|dir| contents(dir))
            .collect();
        all.retain(|(path, _)| {
            path.extension()
                .is_some_and(|extension| extension != "snapshot")
        });
        all
    };
    let before = segment_files();

    let broker = Broker::start(&data, &[]);
    let mut client = broker.client();
    for (number, (all, (flags, committed))) in written.iter().zip(&styles).enumerate() {
        assert_eq!(
            all.len(),
            if number == salvaged {
                *committed
            } else {
                RECORDS
            }
        );
        assert_served(&mut client, number, Isolation::ReadUncommitted, all);
        let stable = all.iter().take_while(|line| line["transaction"] != "open");
        let stable: Vec<_> = stable
            .filter(|line| line["transaction"].is_null())
            .cloned()
            .collect();
        assert_eq!(stable.len(), *committed, "{flags}");
        assert_served(&mut client, number, Isolation::ReadCommitted, &stable);
        let ours: Vec<_> = answers
            .iter()
            .map(|lines| lines[number]["offset"].as_i64())
            .collect();
        assert_eq!(
            client.offsets_for_times("t", number as u32, &times),
            ours,
            "{flags}"
        );
    }
    drop(client);
    let log = broker.stop();
    for alarm in [
        "Recovering unflushed",
        "ebuilding index",
        "Could not find offset index",
        "orrupt",
    ] {
        assert!(
            !log.lines()
                .any(|line| line.contains("partition=t-") && line.contains(alarm)),
            "{log}"
        );
    }
    assert!(
        segment_files() == before,
        "the broker changed a segment's file"
    );

    kill_a_writer(&dirs[killed]);
    let flushed = records(&dirs[killed]);
    let broker = Broker::start(&data, &[]);
    let mut client = broker.client();
    assert_eq!(flushed.len(), 500);
    assert_served(&mut client, killed, Isolation::ReadCommitted, &flushed);
    assert_eq!(
        client.produce("t", killed as u32, &[json!({ "value": "next" })], &[]),
        [500]
    );
    assert!(
        broker
            .log()
            .lines()
            .any(|line| line.contains(&format!("t-{killed}"))
                && line.contains("Recovering unflushed"))
    );
}
