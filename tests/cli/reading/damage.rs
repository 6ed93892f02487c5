//! Each kind of damage: its code, its byte, its offsets, and that the dump goes on.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::craft::*;
use crate::support::{Run, copy_of, files, resize, size_of};

/// The size of each batch of `five()`.
const SIZE: usize = 73;

fn five() -> Vec<u8> {
    log_of([b"value"; 5])
}

fn edited(at: usize, bytes: &[u8]) -> Vec<u8> {
    let mut log = five();
    log[2 * SIZE + at..][..bytes.len()].copy_from_slice(bytes);
    log
}

fn with_third(third: &[u8]) -> Vec<u8> {
    [&five()[..2 * SIZE], third, &five()[3 * SIZE..]].concat()
}

fn dump(log: &[u8]) -> Run {
    let scratch = TempDir::new().unwrap();
    kdump!(
        "dump",
        put(&scratch, FIRST_LOG, log),
        "--print-data-log",
        "--json"
    )
}

fn cat(log: &[u8]) -> Run {
    let scratch = TempDir::new().unwrap();
    kdump!("cat", put(&scratch, FIRST_LOG, log), "--json")
}

fn gist(finding: &Value) -> Value {
    json!([
        finding["code"],
        finding["position"],
        finding["first_offset"],
        finding["last_offset"]
    ])
}

#[test]
fn one_damaged_batch_is_named_and_the_rest_is_read() {
    let mut inner = legacy(0, 1, 0, b"value");
    inner[12] ^= 1;
    let cases = [
        ("batch-crc-mismatch", edited(70, b"X")),
        ("batch-bad-length", edited(8, &[0x7f])),
        ("batch-bad-length", edited(8, &[0xff])),
        ("batch-bad-length", edited(11, &[60])),
        ("batch-bad-length", edited(11, &[61 + SIZE as u8])),
        ("batch-bad-magic", edited(16, &[9])),
        ("batch-bad-magic", edited(16, &[1])),
        (
            "batch-bad-header",
            with_third(
                &Head {
                    attributes: 7,
                    ..Head::at(2)
                }
                .around(b"?"),
            ),
        ),
        (
            "batch-undecodable",
            with_third(
                &Head {
                    attributes: GZIP,
                    ..Head::at(2)
                }
                .around(b"not gzip"),
            ),
        ),
        (
            "batch-undecodable",
            with_third(&Head::at(2).around(&[0x7e, 0])),
        ),
        (
            "record-crc-mismatch",
            with_third(&legacy(2, 1, GZIP, &gzip(&inner))),
        ),
        ("zeroed-bytes", edited(0, &[0; SIZE])),
        ("unreadable-bytes", with_third(&[0xa5; 200])),
        ("offset-out-of-order", edited(7, &[0])),
        ("offset-out-of-order", edited(6, &[1])),
        ("offset-overflow", edited(1, &[1])),
        ("offset-out-of-order", edited(0, &[0x80])),
    ];
    for (code, log) in cases {
        let run = dump(&log).exits(1);
        assert_eq!(gist(&run.only("finding")), json!([code, 2 * SIZE, 2, 2]));
        assert!(run.record_offsets().ends_with(&[3, 4]), "{code}");
        let printed = cat(&log)
            .exits(1)
            .remarks(&format!("[{code}]"))
            .remarks("byte 146")
            .record_offsets();
        assert!(
            printed.starts_with(&[0, 1]) && printed.ends_with(&[3, 4]),
            "{code}"
        );
        assert!(printed.len() == 4 || code.starts_with("offset-"), "{code}");
    }
}

#[test]
fn offsets_must_lie_between_the_names_of_the_segments() {
    let scratch = TempDir::new().unwrap();
    put(&scratch, FIRST_LOG, &five());
    put(&scratch, "00000000000000000004.log", &five()[3 * SIZE..]);
    let run = kdump!("dump", scratch.path(), "--json").exits(1);
    assert_eq!(run.column("finding", "code"), ["offset-outside-segment"; 2]);
    assert_eq!(run.integers("finding", "position"), [4 * SIZE as i64, 0]);
}

#[test]
fn a_batch_that_fails_its_crc_is_shown_and_marked() {
    let run = dump(&edited(70, b"X"));
    assert_eq!(
        run.column("batch", "crc_valid"),
        [true, true, false, true, true]
    );
    assert_eq!(run.lines("record")[2]["crc_valid"], false);
    let text = kdump_with!(edited(70, b"X"); "dump", "-", "--format", "table").exits(1);
    insta::assert_snapshot!("damage_table", text.text() + &text.stderr);
}

#[test]
fn a_tail_is_damage_unless_a_broker_may_have_been_writing_it() {
    for (code, change) in [("torn-tail", -10), ("zero-tail", 5000)] {
        for (is_active, is_clean, status) in [(true, false, 0), (true, true, 1), (false, false, 1)]
        {
            let (_scratch, dir) = copy_of("kraft");
            let (partition, logs) = (dir.join("trimmed-0"), files(&dir.join("trimmed-0"), "log"));
            let log = &logs[usize::from(is_active)];
            resize(log, size_of(log).saturating_add_signed(change));
            if !is_clean {
                std::fs::remove_file(dir.join(".kafka_cleanshutdown")).unwrap();
            }
            let finding = kdump!("dump", log, "--json").exits(status).only("finding");
            assert_eq!(
                json!([finding["code"], finding["severity"]]),
                json!([code, if status == 0 { "note" } else { "error" }])
            );
            // The batch that was torn lies below the high watermark, so a consumer misses it even after a crash.
            kdump!("cat", partition, "--count").exits(if change < 0 { 1 } else { status });
        }
    }
}

/// A value may hold whole batches, with offsets that would fit.
#[test]
fn batches_inside_a_damaged_batch_are_not_records() {
    for (first, count) in [(0, 3), (1000, 3), (1000, 200), (1, 200)] {
        let inside: Vec<_> = (first..first + count)
            .flat_map(|offset| batch(offset, b"false"))
            .collect();
        let mut carrier = batch(2, &inside);
        carrier[20] ^= 1;
        assert_eq!(
            cat(&with_third(&carrier)).exits(1).record_offsets(),
            [0, 1, 3, 4],
            "{first} {count}"
        );
    }
    let carrier = batch(
        2,
        &(1000..1005)
            .flat_map(|offset| batch(offset, b"false"))
            .collect::<Vec<_>>(),
    );
    for zeros in [0, 1000] {
        let torn = [
            &five()[..2 * SIZE],
            &carrier[..carrier.len() - 30],
            &vec![0; zeros],
        ]
        .concat();
        assert_eq!(cat(&torn).is_quiet().record_offsets(), [0, 1]);
    }
}

#[test]
fn a_torn_wrapper_does_not_give_up_the_message_stored_in_it() {
    let wrapper = legacy(0, 1, GZIP, &gzip(&legacy(0, 1, 0, b"inner")));
    assert_eq!(
        dump(&wrapper[..wrapper.len() - 8]).exits(0).only("finding")["code"],
        "torn-tail"
    );
}

#[test]
fn a_false_length_before_a_gap_in_the_offsets_loses_nothing_else() {
    let mut log = [
        batch(0, b"value"),
        batch(10, b"value"),
        batch(20, b"value"),
        vec![0; 500],
    ]
    .concat();
    log[SIZE + 9] = 1;
    assert_eq!(cat(&log).exits(1).record_offsets(), [0, 20]);
}
