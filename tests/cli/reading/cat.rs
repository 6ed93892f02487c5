//! `cat`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::craft::*;
use super::{ORDERS, ORDERS_LOG, PAYMENTS};
use crate::support::{Run, copy_of, files, frames};

fn cat(path: impl AsRef<Path>, flags: &str) -> Run {
    let words = flags.split_whitespace().map(AsRef::as_ref);
    crate::support::run(
        &["cat".as_ref(), path.as_ref().as_os_str()]
            .into_iter()
            .chain(words)
            .collect::<Vec<_>>(),
        &[],
    )
}

fn partition(log: &[u8]) -> (TempDir, PathBuf) {
    let scratch = TempDir::new().unwrap();
    let dir = put(&scratch, &format!("t-3/{FIRST_LOG}"), log)
        .parent()
        .unwrap()
        .into();
    (scratch, dir)
}

#[test]
fn values_by_default_and_kcats_tokens() {
    let first = Head::at(0).around(&record(
        0,
        Some(b"k"),
        Some(b"a\x1b\xff"),
        &[(b"h", Some(b"1")), (b"n", None)],
    ));
    let (_scratch, dir) = partition(&[first, keyed(1, None, None)].concat());
    assert_eq!(cat(&dir, "").is_quiet().stdout, b"a\x1b\xff\n\n");
    let text = cat(&dir, r"-f %t,%p,%o,%T,%k,%K,%S,%h,%%\t\x41\n").text();
    assert_eq!(
        text,
        "t,3,0,1610629127000,k,1,3,h=1,n=NULL,%\tA\nt,3,1,1610629127001,,-1,-1,,%\tA\n"
    );
    assert_eq!(
        cat(&dir, "-f %R").stdout,
        [0, 0, 0, 3, 0xff, 0xff, 0xff, 0xff]
    );
    cat(&dir, "-f %z").exits(2).remarks("%z is no token");
    insta::assert_snapshot!("cat_table", cat(&dir, "--format table").text());
}

#[test]
fn filters_and_ranges_keep_just_the_records_that_match() {
    for topic in ["codec.zstd", "orders", "payments", "append-time"] {
        let dir = format!("fixtures/kraft/{topic}-0");
        let all = cat(&dir, "--json").lines("record");
        let (middle, time) = (&all[all.len() / 2], |record: &Value| {
            record["timestamp"].as_i64().unwrap()
        });
        let sample = all.iter().find(|record| record["key"].is_string()).unwrap();
        let (key, at) = (sample["key"].as_str().unwrap(), time(middle));
        let value = |record: &Value| record["value"].as_str().unwrap_or_default().to_owned();
        let offset = |record: &Value| record["offset"].as_i64().unwrap();
        let check = |flags: String, wanted: &dyn Fn(&Value) -> bool| {
            let want: Vec<_> = all
                .iter()
                .filter(|record| wanted(record))
                .map(offset)
                .collect();
            assert!(
                !want.is_empty() && want.len() < all.len(),
                "{topic} {flags} tells nothing"
            );
            let with = |more: &str| cat(&dir, &format!("{flags} {more}")).exits(0);
            assert_eq!(with("--json").record_offsets(), want, "{topic} {flags}");
            assert_eq!(with("--count").text(), format!("{}\n", want.len()));
            assert_eq!(
                with("--json --tail 7").record_offsets(),
                want[want.len().saturating_sub(7)..]
            );
            assert_eq!(
                with("--json --max-records 2").record_offsets(),
                want[..want.len().min(2)]
            );
        };
        check("--from-offset 570 --to-offset 700".into(), &|record| {
            (570..=700).contains(&offset(record))
        });
        check(format!("--since {at}"), &|record| time(record) >= at);
        check(format!("--until {at}"), &|record| time(record) < at);
        check(format!("--key {key}"), &|record| record["key"] == key);
        check(format!("--grep refund|paid --since {at}"), &|record| {
            time(record) >= at
                && (value(record).contains("refund") || value(record).contains("paid"))
        });
    }
}

#[test]
fn headers_producers_and_anchored_patterns() {
    let with = |offset, producer, value: &[u8], header| {
        Head {
            producer,
            ..Head::at(offset)
        }
        .around(&record(0, Some(b"ab"), Some(value), &[header]))
    };
    let log = [
        with(0, 7, b"ab", (&b"h"[..], Some(&b"1=2"[..]))),
        with(1, 8, b"cab", (b"h", None)),
        with(2, 7, b"\xff", (b"g", Some(b"h"))),
    ];
    let (_scratch, dir) = partition(&log.concat());
    let cases = [
        ("--header h", "01"),
        ("--header h=1=2", "0"),
        ("--header h=", ""),
        ("--header h --header g", ""),
        ("--producer-id 7", "02"),
        ("--producer-id 7 --header h", "0"),
        ("--grep ab", "01"),
        ("--grep ^ab$", "0"),
        (r"--grep (?-u)\xff", "2"),
        ("--key a", ""),
        ("--tail 0", ""),
        ("--max-records 0", ""),
        ("--tail 99", "012"),
    ];
    for (flags, want) in cases {
        assert_eq!(
            cat(&dir, &format!("-f %o {flags}")).is_quiet().text(),
            want,
            "{flags}"
        );
    }
}

#[test]
fn times_in_the_wrong_order_are_refused() {
    cat(ORDERS, "--since -1h --until -2h")
        .exits(2)
        .remarks("--since is after --until");
}

#[test]
fn tail_counts_in_each_partition_and_max_records_over_all() {
    let both = "--topic orders --topic trimmed --json";
    assert_eq!(
        cat("fixtures/kraft", &format!("{both} --tail 2")).record_offsets(),
        [3993, 3994, 1498, 1499]
    );
    assert_eq!(
        cat(
            "fixtures/kraft",
            &format!("{both} --tail 2 --max-records 3")
        )
        .record_offsets(),
        [3993, 3994, 1498]
    );
}

#[test]
fn isolation_hides_and_says_so() {
    let sent = |offset, producer| {
        Head {
            attributes: TRANSACTIONAL,
            producer,
            ..Head::at(offset)
        }
        .around(&record(0, None, None, &[]))
    };
    let (abort, commit) = (control(2, 7, 0, &[0; 6]), control(3, 8, 1, &[0; 6]));
    let (scratch, dir) = partition(
        &[
            sent(0, 7),
            sent(1, 8),
            abort,
            commit,
            sent(4, 7),
            batch(5, b"v"),
            batch(6, b"v"),
        ]
        .concat(),
    );
    put(&scratch, "replication-offset-checkpoint", b"0\n1\nt 3 6\n");
    let committed = cat(&dir, "--json")
        .exits(0)
        .remarks("an open transaction hides 2 offsets (4 to 5)");
    assert_eq!(
        committed
            .remarks("--isolation read_uncommitted")
            .record_offsets(),
        [1]
    );
    let uncommitted = cat(&dir, "--json --isolation read_uncommitted")
        .exits(0)
        .remarks("high watermark hides 1 offset (6 to 6)");
    assert_eq!(uncommitted.record_offsets(), [0, 1, 4, 5]);
    let all = cat(&dir, "--json --isolation none");
    assert_eq!(
        json!(all.is_quiet().column("record", "transaction")),
        json!(["aborted", null, "open", null, null])
    );
    assert_eq!(
        cat(&dir, "--json --to-offset 3")
            .is_quiet()
            .record_offsets(),
        [1]
    );
}

#[test]
fn aborted_records_stay_hidden_without_indexes_or_snapshots() {
    let want = cat(PAYMENTS, "--json").record_offsets();
    assert!(
        want.len()
            < cat(PAYMENTS, "--json --isolation read_uncommitted")
                .record_offsets()
                .len()
    );
    let (_scratch, dir) = copy_of("kraft/payments-0");
    for extension in ["txnindex", "snapshot", "index"] {
        files(&dir, extension)
            .iter()
            .for_each(|file| fs::remove_file(file).unwrap());
        assert_eq!(cat(&dir, "--json").exits(0).record_offsets(), want);
    }
    for from in (0..900).step_by(83) {
        let want: Vec<_> = want
            .iter()
            .copied()
            .filter(|offset| (from..=from + 40).contains(offset))
            .collect();
        assert_eq!(
            cat(
                &dir,
                &format!("--json --from-offset {from} --to-offset {}", from + 40)
            )
            .record_offsets(),
            want
        );
    }
}

#[test]
fn raw_is_a_slice_of_whole_batches() {
    let (batches, bytes) = (frames(ORDERS_LOG.as_ref()), fs::read(ORDERS_LOG).unwrap());
    let run = cat(
        ORDERS,
        &format!(
            "--raw --from-offset {} --to-offset {}",
            batches[30].last, batches[60].first
        ),
    );
    assert!(
        run.is_quiet().stdout
            == bytes[batches[30].position as usize..batches[61].position as usize]
    );
    cat(ORDERS, "--raw --key k").exits(2);
    cat("fixtures/kraft", "--raw")
        .exits(2)
        .remarks("one partition");
}

#[test]
fn keys_and_values_as_other_types() {
    let (_scratch, dir) = partition(&keyed(0, Some(&[0xff; 4]), Some(&[0, 0, 0, 0, 0, 0, 1, 0])));
    assert_eq!(
        cat(&dir, "-f %k,%s --key-as int32 --value-as int64")
            .is_quiet()
            .text(),
        "-1,256"
    );
    assert_eq!(
        cat(&dir, "-f %k,%s --key-as hex --value-as base64")
            .is_quiet()
            .text(),
        "ffffffff,AAAAAAAAAQA="
    );
    let (_scratch, dir) = partition(&log_of([
        "{\"a\":\n[1]}",
        "not JSON",
        "nor this",
        &"[".repeat(100_000),
    ]));
    let run = cat(&dir, "--json --value-as json")
        .exits(0)
        .remarks("offset 1")
        .remarks("3 records in all");
    assert_eq!(
        json!(run.column("record", "value_decoded")),
        json!([{"a": [1]}, null, null, null])
    );
    assert_eq!(run.column("record", "value")[1], "not JSON");
}

#[test]
fn an_open_transaction_hides_the_rest_with_or_without_producer_snapshots() {
    let (_scratch, partition) = crate::support::copy_of("kraft/payments-0");
    let read = || {
        let run = kdump!("cat", partition, "-f", "%o\n").exits(0);
        (run.text(), run.stderr)
    };
    // A later segment of plain records lies behind the open transaction too.
    kdump_with!("{\"value\":\"late\"}"; "write", partition, "--append", "--segment-bytes", "1000")
        .exits(0);
    let with_snapshots = read();
    assert!(
        with_snapshots.1.contains("4 offsets (942 to 945)"),
        "{}",
        with_snapshots.1
    );
    crate::support::files(&partition, "snapshot")
        .iter()
        .for_each(|file| std::fs::remove_file(file).unwrap());
    assert_eq!(read(), with_snapshots);
}

#[test]
fn shards_are_disjoint_and_complete() {
    let lines = |flags: &[&str]| -> Vec<String> {
        let words = ["cat", "fixtures/kraft", "-f", r"%t %p %o\n"]
            .iter()
            .chain(flags)
            .map(std::ffi::OsStr::new);
        crate::support::run(&words.collect::<Vec<_>>(), &[])
            .exits(0)
            .text()
            .lines()
            .map(String::from)
            .collect()
    };
    let (mut all, mut shared) = (
        lines(&[]),
        ["0/3", "1/3", "2/3"]
            .map(|shard| lines(&["--shard", shard]))
            .concat(),
    );
    all.sort();
    shared.sort();
    assert_eq!(shared, all);
    let sizes = ["0/2", "1/2"].map(|shard| lines(&["--topic", "orders", "--shard", shard]).len());
    assert_eq!(
        (sizes.iter().min(), sizes.iter().max()),
        (Some(&0), Some(&3995))
    );
    kdump!("cat", "fixtures/kraft", "--shard", "3/3").exits(2);
}
