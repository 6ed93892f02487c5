//! Records and streams that are too large to hold.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::craft::*;
use super::shell;
use crate::support::{Run, flip, frames};

fn packed(records: &[u8]) -> Vec<u8> {
    Head {
        attributes: ZSTD,
        ..Head::at(0)
    }
    .around(&zstd::encode_all(records, 1).unwrap())
}

/// With this many MiB for its heap. The run's exit status is kept, whatever reads its output.
fn within(mib: u32, log: &[u8], arguments: &str) -> Run {
    let scratch = TempDir::new().unwrap();
    put(&scratch, &format!("t-0/{FIRST_LOG}"), log);
    shell(
        &scratch,
        &format!(
            "set -o pipefail; ulimit -d {}; $KDUMP --threads 2 {arguments}",
            mib << 10
        ),
    )
}

fn many_headers(count: usize) -> Vec<u8> {
    let body = [
        &[0, 0, 0, 1, 1][..],
        &varint(count as i64),
        &[0, 1].repeat(count),
    ]
    .concat();
    packed(&[varint(body.len() as i64), body].concat())
}

#[test]
fn the_output_of_a_huge_record_is_streamed() {
    const LEN: usize = 12 << 20;
    let log = packed(&record(0, None, Some(&vec![1; LEN]), &[]));
    let printed = |log: &[u8], arguments: &str| {
        within(48, log, &format!("{arguments} t-0 | wc -c"))
            .is_quiet()
            .text()
            .trim()
            .parse::<usize>()
            .unwrap()
    };
    assert_eq!(printed(&log, "cat --json") / LEN, 6);
    assert_eq!(printed(&log, "dump --json --value-as hex") / LEN, 8);
    assert_eq!(printed(&log, "cat -f %s%s%s%s"), 4 * LEN);
    assert!(printed(&log, "cat --format table --value-as hex") < 50_000);
    assert_eq!(
        printed(&many_headers(3 << 20), "cat --json") / (3 << 20),
        r#"{"key":"","value":null},"#.len()
    );
}

#[test]
fn a_streamed_record_has_the_same_bytes_in_every_format() {
    let text = "é\"🙂\n".repeat(400_000);
    let binary: Vec<u8> = (0..2_500_001)
        .map(|n: u32| n.wrapping_mul(2_654_435_761).to_be_bytes()[0])
        .collect();
    let huge = record(
        0,
        Some(&binary),
        Some(text.as_bytes()),
        &[(text.as_bytes(), Some(&binary)), (b"k", None)],
    );
    let scratch = TempDir::new().unwrap();
    let log = put(
        &scratch,
        FIRST_LOG,
        &[batch(0, b"a"), Head::at(1).around(&huge), batch(2, b"z")].concat(),
    );
    let base64 = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, &binary);
    let records = kdump!("cat", log, "--json", "--key-as", "base64")
        .is_quiet()
        .lines("record");
    assert!(
        records.len() == 3
            && records[1]["value"] == text
            && records[1]["key"] == json!({ "base64": base64 })
    );
    assert!(records[1]["key_decoded"] == base64);
    assert!(
        records[1]["headers"]
            == json!([{ "key": text, "value": { "base64": base64 } }, { "key": "k", "value": null }])
    );
    assert!(kdump!("cat", log, "--max-records", "2").is_quiet().text() == format!("a\n{text}\n"));
    assert_eq!(
        kdump!("cat", log, "--max-records", "1").is_quiet().text(),
        "a\n"
    );
    let dumped = kdump!("dump", log, "--print-data-log", "--skip-record-metadata")
        .is_quiet()
        .text();

    assert!(
        dumped.contains(&format!(" payload: {text}\n")) && dumped.matches("\n| key: ").count() == 1
    );
}

#[test]
fn a_lack_of_memory_is_named_as_that() {
    let log = [
        packed(&record(0, None, Some(&vec![1; 60 << 20]), &[])),
        batch(1, b"next"),
    ]
    .concat();
    let run = within(40, &log, "cat t-0")
        .exits(2)
        .remarks("The batch at byte 0 was not inflated")
        .remarks("ulimit -d");
    assert!(run.text() == "next\n" && !run.stderr.contains("--max-inflate-bytes"));
    within(100, &log, "export t-0 --format csv --out out")
        .exits(2)
        .remarks("the command was not finished")
        .remarks("ulimit -d");
}

#[test]
fn what_has_to_hold_a_record_has_a_limit() {
    within(
        100,
        &many_headers(1_000_001),
        "export t-0 --format csv --out out",
    )
    .exits(2)
    .remarks("more than 1000000 headers");
    let log = [
        batch(0, b"first"),
        Head::at(1).around(&record(0, None, Some(&vec![1; 4 << 20]), &[])),
    ]
    .concat();
    let run = within(100, &log, "cat t-0 --json --merge --max-inflate-bytes 8M")
        .exits(2)
        .remarks("without --merge");
    assert_eq!(run.record_offsets(), [0]);
}

#[test]
fn standard_input_is_read_in_stretches_and_gives_what_the_file_gives() {
    let scratch = TempDir::new().unwrap();
    let log = put(
        &scratch,
        FIRST_LOG,
        &log_of((0..4000).map(|n| vec![b'x'; 10_000 + n % 7])),
    );
    let agree = |setup: &str, flags: &str, status| {
        let fields = |run: Run| {
            let batches = run.exits(status).lines("batch").into_iter();
            batches
                .map(|batch| json!([batch["position"], batch["base_offset"], batch["crc_valid"]]))
                .collect::<Vec<_>>()
        };
        let piped = fields(shell(
            &scratch,
            &format!("cat {FIRST_LOG} | {setup} $KDUMP dump --json {flags} -"),
        ));
        assert!(
            piped.len() > 1000
                && piped
                    == fields(shell(
                        &scratch,
                        &format!("$KDUMP dump --json {flags} {FIRST_LOG}")
                    ))
        );
    };
    for flags in [
        "",
        "--from-offset 1000 --to-offset 3400",
        "--max-bytes 20000000",
    ] {
        agree("TMPDIR=absent", flags, 0);
    }
    let (intact, frames) = (fs::read(&log).unwrap(), frames(&log));
    let at_edge = frames
        .iter()
        .position(|frame| frame.position + frame.size > 16 << 20)
        .unwrap();
    // A wrong base offset shows only in the batches that follow.
    for (frame, byte) in [
        (at_edge - 2, 5),
        (at_edge - 1, 5),
        (at_edge, 100),
        (3000, 9),
    ] {
        fs::write(&log, &intact).unwrap();
        flip(&log, frames[frame].position + byte, 0x40);
        agree("", "", 1);
    }
}
