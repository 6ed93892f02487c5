//! Beside a broker that writes, rolls, compacts and deletes, no command raises an alarm or misses a record.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::harness::{self, Broker, wait_until};
use crate::support::{Run, files};

const KEYS: u32 = 300;

/// Two minutes, unless `SOAK_SECONDS` says otherwise.
fn duration() -> Duration {
    Duration::from_secs(
        std::env::var("SOAK_SECONDS").map_or(120, |seconds| seconds.parse().unwrap()),
    )
}

#[track_caller]
fn calm(run: Run) -> Run {
    assert!(
        run.stderr
            .lines()
            .all(|line| line.starts_with("kdump: note: ") && !line.contains('[')),
        "{}",
        run.stderr
    );
    run.exits(0)
}

/// The offsets and keys that `cat` gives. The producer's record number n has offset n.
fn records(dir: &Path, topic: &str, flags: [&str; 2]) -> (Vec<(u32, u32)>, String) {
    let run = calm(kdump!(
        "cat", dir, "--topic", topic, "-f", "%o %k\\n", flags[0], flags[1]
    ));
    let record = |line: &str| {
        line.split_once(" key-")
            .map(|(offset, key)| (offset.parse().unwrap(), key.parse().unwrap()))
    };
    let records: Vec<_> = run
        .text()
        .lines()
        .map(|line| record(line).unwrap())
        .collect();
    assert!(
        records.is_sorted_by(|a, b| a.0 < b.0)
            && records.iter().all(|(offset, key)| offset % KEYS == *key)
    );
    (records, run.stderr)
}

fn look(dir: &Path) {
    for flag in ["--all", "--deep", "--no-mmap"] {
        let run = kdump!("verify", dir, "--fail-on", "warning", flag).exits(0);
        assert!(
            run.stderr.is_empty() && run.text().contains("is running"),
            "{}{}",
            run.stderr,
            run.text()
        );
    }
    for flag in ["--json", "--deep"] {
        calm(kdump!("stats", dir, flag));
    }
    // A slow reader is sure to be overtaken by the broker.
    for flags in [
        ["--isolation", "none"],
        ["--max-bytes-per-second", "1M"],
        ["--merge", "--no-mmap"],
    ] {
        for topic in ["expiring", "preallocated"] {
            let (records, remarks) = records(dir, topic, flags);
            let has_gap = records.windows(2).any(|pair| pair[0].0 + 1 != pair[1].0);
            assert!(
                !has_gap || remarks.contains("the running broker deleted"),
                "{topic} {flags:?}: {remarks}"
            );
        }
    }
    let (records, _) = records(dir, "compacted", ["--isolation", "none"]);
    assert_eq!(
        records
            .iter()
            .map(|(_, key)| key)
            .collect::<BTreeSet<_>>()
            .len(),
        KEYS as usize
    );
}

#[test]
fn verify_stats_and_cat_are_quiet_beside_a_broker_at_work() {
    let (_scratch, dir) = harness::format();
    let eager = [
        ("log.retention.check.interval.ms", "100"),
        ("log.initial.task.delay.ms", "0"),
        ("log.cleaner.backoff.ms", "50"),
        ("log.flush.offset.checkpoint.interval.ms", "200"),
        ("log.flush.start.offset.checkpoint.interval.ms", "200"),
        ("replica.high.watermark.checkpoint.interval.ms", "100"),
        ("metadata.log.max.record.bytes.between.snapshots", "500"),
    ];
    let broker = Broker::start(&dir, &eager);
    let topics: [(&str, &[_]); 3] = [
        ("expiring", &[("retention.bytes", "600000")]),
        (
            "preallocated",
            &[("retention.bytes", "600000"), ("preallocate", "true")],
        ),
        (
            "compacted",
            &[
                ("cleanup.policy", "compact"),
                ("min.cleanable.dirty.ratio", "0.01"),
            ],
        ),
    ];
    let mut clients = topics.map(|(topic, settings)| {
        let mut client = broker.client();
        let small = [
            ("internal.segment.bytes", "100000"),
            ("file.delete.delay.ms", "100"),
        ];
        client.create(topic, 1, &[settings, &small].concat());
        client.stream(topic, KEYS, 3000, &[("linger.ms", "2")]);
        client
    });
    let oldest = |topic: &str| {
        files(&dir.join(format!("{topic}-0")), "log")
            .into_iter()
            .next()
    };
    let cleaned =
        || std::fs::read_to_string(dir.join("cleaner-offset-checkpoint")).unwrap_or_default();
    wait_until("the cleaner has run", || cleaned().contains("compacted"));

    let (start, mut rounds, mut deletions, mut cleanings) =
        (Instant::now(), 0, BTreeSet::new(), BTreeSet::new());
    let mut round = || {
        look(&dir);
        rounds += 1;
        deletions.insert(oldest("expiring"));
        cleanings.insert(cleaned());
        deletions.len() > 20 && cleanings.len() > 20
    };
    while start.elapsed() < duration() {
        round();
    }
    wait_until("the broker has done enough of everything", round);
    println!("{rounds} rounds");
    assert!(clients.iter_mut().all(|client| client.stop_stream() > 0));
    drop(clients);
    broker.kill();
    kdump!("verify", dir, "--deep", "--fail-on", "warning").exits(0);
}
