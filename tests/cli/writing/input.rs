//! What `write` reads, and what it refuses.

use serde_json::json;

use super::*;
use crate::support::{fixture, frames};

const RECORD: [&str; 5] = ["offset", "timestamp", "key", "value", "headers"];

#[test]
fn what_cat_and_dump_print_reads_back() {
    for name in ["kraft/odd-records-0", "zookeeper/upgraded.compact-0"] {
        let original = fixture(name);
        for printed in [
            kdump!("cat", original, "--json"),
            kdump!("dump", original, "--json", "--print-data-log"),
        ] {
            let (_scratch, dir) = new_partition();
            write(&dir, "--keep-offsets --threads 3", printed.exits(0).stdout).exits(0);
            assert!(
                fields(&records(&dir), &RECORD) == fields(&records(&original), &RECORD),
                "{name}"
            );
        }
    }
}

#[test]
fn a_bom_crlf_blank_lines_and_what_is_unknown_change_nothing() {
    let clean = "{\"key\":\"\",\"value\":{\"base64\":\"/wA=\"}}\n{\"value\":null}\n";
    let messy = "\u{feff}{\"key\":\"\",\"new\":[1],\"value\":{\"base64\":\"/wA=\"}}\r\n\r\n \n{\"type\":\"new\",\"offset\":\"x\"}\r\n{\"value\":null}";
    let [clean, messy] = [clean, messy].map(|input| {
        let (_scratch, dir) = new_partition();
        write(&dir, "--now 5", input).exits(0);
        fields(&records(&dir), &RECORD)
    });
    assert_eq!(
        clean,
        json!([[0, 5, "", { "base64": "/wA=" }, []], [1, 5, null, null, []]])
    );
    assert_eq!(messy, clean);
}

#[test]
fn a_bad_line_is_named_and_those_before_it_are_kept() {
    let long = format!("{{\"value\":\"{}\"}}", "v".repeat(3 << 20));
    for (flags, line, cause) in [
        ("", "{\"value\":\"cut", "one whole JSON object"),
        ("", "{\"key\":\"k\"}", "missing field `value`"),
        ("--keep-offsets", "{\"value\":\"\"}", "no offset"),
        (
            "--keep-offsets",
            "{\"offset\":5,\"value\":\"\"}",
            "offsets must rise",
        ),
        (
            "--keep-offsets",
            "{\"offset\":9223372036854775807,\"value\":\"\"}",
            "cannot hold",
        ),
        (
            "--magic 1",
            "{\"value\":\"\",\"headers\":[{\"key\":\"h\"}]}",
            "has headers",
        ),
        ("--max-input-bytes 1K", &long, "longer than 1024 bytes"),
        ("--segment-bytes 1K", &long, "cannot fit --segment-bytes"),
    ] {
        let (_scratch, dir) = new_partition();
        let run = write(
            &dir,
            flags,
            format!(
                "{{\"offset\":5,\"value\":\"kept\"}}\n\n{line}\n{{\"offset\":9,\"value\":\"\"}}\n"
            ),
        );
        assert!(
            run.stderr.contains("line 3: ") && run.stderr.contains("up to line 1 is kept"),
            "{}",
            run.stderr
        );
        assert_eq!(
            fields(&run.lines("summary"), &["records", "last_line", "complete"]),
            json!([[1, 1, false]])
        );
        assert_refused(run, cause);
        assert_eq!(fields(&records(&dir), &["value"]), json!([["kept"]]));
        assert_sound(&dir);
    }
}

#[test]
fn doubtful_records_need_their_flag() {
    for (lines, flag) in [
        (
            r#"{"topic":"b","partition":0,"value":""}"#,
            "--allow-mixed-partitions",
        ),
        (
            r#"{"topic":"a","partition":1,"value":""}"#,
            "--allow-mixed-partitions",
        ),
        (
            r#"{"transaction":"aborted","value":""}"#,
            "--allow-uncommitted",
        ),
        (
            r#"{"transaction":"open","value":""}"#,
            "--allow-uncommitted",
        ),
        (
            "{\"type\":\"batch\",\"is_transactional\":true}\n{\"value\":\"\"}",
            "--allow-uncommitted",
        ),
        (r#"{"crc_valid":false,"value":""}"#, "--allow-corrupt"),
    ] {
        let ((_scratch, dir), input) = (
            new_partition(),
            format!("{{\"topic\":\"a\",\"partition\":0,\"value\":\"\"}}\n{lines}"),
        );
        assert_refused(write(&dir, "", &input), flag);
        write(&dir, &format!("--append {flag}"), &input).exits(0);
        assert_eq!(records(&dir).len(), 3);
    }
}

#[test]
fn a_bad_raw_batch_is_named_by_its_byte() {
    let log = &files(&fixture("kraft/orders-0"), "log")[0];
    let (sound, at) = (fs::read(log).unwrap(), frames(log)[2].position as usize);
    let edited = |byte: usize| {
        [
            &sound[..at + byte],
            &[!sound[at + byte]],
            &sound[at + byte + 1..],
        ]
        .concat()
    };
    for (input, cause) in [
        (edited(70), "fails its CRC"),
        (edited(16), "no batch starts here"),
        (sound[..at + 70].to_vec(), "ends 70 bytes into a batch"),
        ([&sound[..at], &sound].concat(), "offsets must rise"),
    ] {
        let (_scratch, dir) = new_partition();
        let run = write(&dir, "--raw", input);
        assert!(
            run.stderr.contains(&format!("byte {at}: ")),
            "{}",
            run.stderr
        );
        assert_refused(run, cause);
        assert!(log_bytes(&dir) == sound[..at]);
    }
}
