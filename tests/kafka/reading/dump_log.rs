//! `dump` beside the real kafka-dump-log, on what no healthy broker writes.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;

use super::craft::*;
use super::transcript;
use crate::harness;
use crate::support::{copy_tree, fixture};

fn kafka_transcript(cwd: &Path, commands: &[String]) -> String {
    let list = put(cwd, "commands", commands.join("\n").as_bytes());
    let output = harness::command("DumpEach")
        .arg(list)
        .current_dir(cwd)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Named logs, each with its flags and the exit status that kdump owes.
#[derive(Default)]
struct Trials(Vec<(String, Vec<u8>, String, i32)>);

impl Trials {
    fn add(&mut self, name: impl ToString, log: Vec<u8>, flags: &str, status: i32) {
        self.0.push((
            name.to_string().replace(' ', "-"),
            log,
            flags.into(),
            status,
        ));
    }

    fn judge(self) {
        let scratch = TempDir::new().unwrap();
        let command =
            |(number, (name, log, flags, _)): (usize, &(String, Vec<u8>, String, i32))| {
                format!(
                    "--files {} {flags}",
                    put(&scratch, &format!("{number}.{name}/{FIRST_LOG}"), log).display()
                )
            };
        let commands: Vec<_> = self.0.iter().enumerate().map(command).collect();
        let cases = transcript::cases(&kafka_transcript(scratch.path(), &commands));
        assert_eq!(cases.len(), commands.len());
        let mut faults = Vec::new();
        for (case, (.., status)) in cases.iter().zip(&self.0) {
            let run = case.run_kdump();
            faults.extend(case.difference(&run.stdout));
            if run.status != *status {
                faults.push(format!(
                    "{}: exit {}: {} {:?}",
                    case.arguments, run.status, run.stderr, case.threw
                ));
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}

/// With `UPDATE=1` it writes the transcript anew, for the commands in `fixtures/kafka-dump-log.args`.
#[test]
fn the_stored_transcript_is_what_kafka_prints() {
    let scratch = TempDir::new().unwrap();
    copy_tree(&fixture(""), &scratch.path().join("fixtures"));
    let commands: Vec<_> = fs::read_to_string(fixture("kafka-dump-log.args"))
        .unwrap()
        .lines()
        .map(Into::into)
        .collect();
    let printed = kafka_transcript(scratch.path(), &commands);
    if std::env::var_os("UPDATE").is_some() {
        fs::write(
            fixture(transcript::FILE),
            zstd::encode_all(printed.as_bytes(), 19).unwrap(),
        )
        .unwrap();
    }
    assert!(printed == transcript::stored());
}

#[test]
fn invalid_utf8_of_every_shape() {
    // Both ends of each class of byte that a UTF-8 decoder tells apart.
    const BYTES: &[u8] =
        b"a\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff";
    let mut texts = vec![Vec::new()];
    for from in [0, 1, 20, 381] {
        let longer = texts[from..]
            .iter()
            .flat_map(|text| BYTES.iter().map(move |byte| [text, &[*byte][..]].concat()));
        texts.extend(longer.collect::<Vec<_>>());
    }
    let chunk = |(number, texts): (i64, &[Vec<u8>])| {
        let each = |(delta, text): (i64, &Vec<u8>)| {
            record(
                delta,
                Some(&[text, &b"z"[..]].concat()),
                Some(text),
                &[(text, None)],
            )
        };
        let body: Vec<_> = (0..).zip(texts).flat_map(each).collect();
        Head {
            count: texts.len() as i32,
            ..Head::at(number * 1000)
        }
        .around(&body)
    };
    let mut trials = Trials::default();
    trials.add(
        "utf8",
        (0..).zip(texts.chunks(1000)).flat_map(chunk).collect(),
        "--print-data-log",
        0,
    );
    let topic = |(offset, name): (i64, &Vec<u8>)| {
        batch(
            offset,
            &[&[1, 2, 0, name.len() as u8 + 1], &name[..], &[7; 16], &[0]].concat(),
        )
    };
    let names: Vec<_> = texts[..7240]
        .iter()
        .cloned()
        .chain((0..128).map(|byte| vec![byte]))
        .chain(["é\u{2028}🙂".into()])
        .collect();
    trials.add(
        "names",
        (0..).zip(&names).flat_map(topic).collect(),
        "--cluster-metadata-decoder",
        0,
    );
    trials.judge();
}

#[test]
fn damaged_batches() {
    let mut trials = Trials::default();
    let wrapper = |offset, magic| {
        legacy(
            offset,
            magic,
            GZIP,
            &gzip(&legacy(offset, magic, 0, b"inner")),
        )
    };
    let logs: [[Vec<u8>; 3]; 4] = [
        [0, 1, 2].map(|offset| batch(offset, b"value")),
        [0, 1, 2].map(|offset| legacy(offset, 0, 0, b"value")),
        [0, 1, 2].map(|offset| legacy(offset, 1, 0, b"value")),
        [0, 1, 2].map(|offset| wrapper(offset, 1)),
    ];
    for (kind, batches) in logs.iter().enumerate() {
        let (log, size) = (batches.concat(), batches[0].len());
        for flags in ["--print-data-log", "--max-message-size 1000"] {
            for cut in 2 * size..3 * size {
                trials.add(format!("{kind} cut {cut}"), log[..cut].to_vec(), flags, 0);
            }
            // The leader epoch is under no checksum. After a false length or magic kdump finds what Kafka misses.
            let is_covered = |at: &usize| *at > 16 || (kind > 0 && (12..16).contains(at));
            // Known differences: Kafka prints a legacy size below -1 as it is, and ignores gzip's reserved flags.
            let differs = |at: &usize| [0..0, 18..23, 26..31, 37..38][kind].contains(at);
            for (at, mask) in (0..size)
                .filter(|at| is_covered(at) && !differs(at))
                .flat_map(|at| [(at, 1), (at, 0x80)])
            {
                let mut log = log.clone();
                log[size + at] ^= mask;
                trials.add(format!("{kind} flip {at} {mask}"), log, flags, 1);
            }
        }
    }
    for magic in [3, 100, 0xff] {
        let mut log = logs[0].concat();
        log[logs[0][0].len() + 16] = magic;
        trials.add(format!("magic {magic}"), log, "--print-data-log", 1);
    }
    for zeros in [1, 11, 12, 16, 17, 18, 100] {
        trials.add(
            format!("zeros {zeros}"),
            [logs[0].concat(), vec![0; zeros]].concat(),
            "--print-data-log",
            0,
        );
    }
    for limit in [0, 72, 73, 74, 146, 1000] {
        trials.add(
            "limit",
            logs[0].concat(),
            &format!("--max-bytes {limit}"),
            0,
        );
    }
    trials.judge();
}

#[test]
fn rare_batches_and_framings() {
    let (mut trials, one) = (Trials::default(), record(0, None, Some(b"value"), &[]));
    let packed = |attributes, body: &[u8]| {
        Head {
            attributes,
            ..Head::at(0)
        }
        .around(body)
    };
    let zstd = |plain: &[u8]| zstd::bulk::compress(plain, 1).unwrap();
    let logs = [
        ("empty file", Vec::new()),
        (
            "empty batch",
            Head {
                count: 0,
                ..Head::at(0)
            }
            .around(&[]),
        ),
        ("delete horizon", packed(0x40, &one)),
        ("append time", packed(0x08, &one)),
        (
            "raw snappy",
            packed(
                SNAPPY,
                &snap::raw::Encoder::new().compress_vec(&one).unwrap(),
            ),
        ),
        (
            "gzip members",
            packed(
                GZIP,
                &[gzip(&one[..4]), gzip(&[]), gzip(&one[4..])].concat(),
            ),
        ),
        (
            "zstd frames",
            packed(ZSTD, &[zstd(&one[..4]), zstd(&one[4..])].concat()),
        ),
        ("unknown control", control(0, 7, 99, b"what")),
        (
            "marker from the future",
            control(0, 7, 1, &[0, 9, 0, 0, 0, 5, 1, 2]),
        ),
        (
            "nulls",
            [
                keyed(0, None, None),
                keyed(1, Some(b""), Some(b"")),
                keyed(2, Some(b"k"), None),
            ]
            .concat(),
        ),
    ];
    for (name, log) in logs {
        for flags in [
            "--print-data-log",
            "--deep-iteration --skip-record-metadata",
            "--print-data-log --skip-record-metadata",
        ] {
            trials.add(name, log.clone(), flags, 0);
        }
    }
    let class = |name| {
        format!(
            "--key-decoder-class org.apache.kafka.tools.api.{name} --value-decoder-class org.apache.kafka.tools.api.{name}"
        )
    };
    let numbers = [
        keyed(0, Some(&[0x80; 8]), Some(&[0xff; 9])),
        keyed(1, None, Some(&[1; 8])),
    ]
    .concat();
    for name in ["IntegerDecoder", "LongDecoder", "StringDecoder"] {
        trials.add(name, numbers.clone(), &class(name), 0);
    }
    trials.add("short", batch(0, b"abc"), &class("IntegerDecoder"), 1);
    trials.judge();
}

#[test]
fn remote_log_records_and_records_from_the_future() {
    let partition = [&b"\x02t"[..], &[0xfb; 16], &[0, 0, 0, 3, 0]].concat();
    let id = [&partition[..], &[9; 16], &[0]].concat();
    let (long, int) = (|n: u8| [0, 0, 0, 0, 0, 0, 1, n], |n: u8| [0, 0, 1, n]);
    let span = [
        &long(1)[..],
        &long(2),
        &int(3),
        &long(4),
        &long(5),
        &[3],
        &int(9),
        &long(2),
        &[0],
        &int(8),
        &long(1),
        &[0],
        &int(6),
    ]
    .concat();
    let mut remote = Vec::new();
    for (state, custom, tags) in [
        (0, &[0][..], &[0][..]),
        (1, &[3, 7, 7], &[1, 0, 1, 1]),
        (2, &[1], &[0]),
        (3, &[0], &[0]),
    ] {
        remote.push([&[1, 0, 0], &id[..], &span, custom, &[state], tags].concat());
        remote.push([&[1, 1, 0], &id[..], &int(1), &long(2), custom, &[state, 0]].concat());
        remote.push(
            [
                &[1, 2, 0],
                &partition[..],
                &int(1),
                &long(2),
                &[state % 3, 0],
            ]
            .concat(),
        );
        remote.push([&[1, 3, 0], &[9; 16][..], &span, custom, &[state], tags].concat());
    }
    let mut trials = Trials::default();
    let known = kdump!(
        "cat",
        fixture("every-record-type/__cluster_metadata-0"),
        "--value-as",
        "base64"
    )
    .text();
    let values: Vec<_> = known
        .lines()
        .map(|line| BASE64_STANDARD.decode(line).unwrap())
        .collect();
    let is_newest = |value: &&Vec<u8>| {
        values
            .iter()
            .all(|other| other[1] != value[1] || other[2] <= value[2])
    };
    for value in values.iter().filter(is_newest) {
        let future = [&[1, value[1], 99], &value[3..]].concat();
        trials.add(
            format!("type {}", value[1]),
            log_of([future]),
            "--cluster-metadata-decoder",
            0,
        );
    }
    for flags in ["", " --skip-record-metadata"] {
        let mut add = |name: &str, log, decoder: &str| {
            trials.add(name, log, &format!("--{decoder}-decoder{flags}"), 0)
        };
        add("remote", log_of(&remote), "remote-log-metadata");
        let topic =
            |version: u8, tags: &[u8]| [&[1, 2, version, 2, b't'], &[7; 16][..], tags].concat();
        add(
            "unknown type",
            log_of([[1, 120, 0, 0]]),
            "remote-log-metadata",
        );
        add(
            "unknown version",
            log_of([[&[1, 2, 9], &remote[2][3..]].concat()]),
            "remote-log-metadata",
        );
        add("unknown type", log_of([[1, 120, 0, 0]]), "cluster-metadata");
        add(
            "unknown version",
            log_of([topic(9, &[0])]),
            "cluster-metadata",
        );
        add(
            "unknown tag",
            log_of([topic(0, &[1, 99, 1, 0xab])]),
            "cluster-metadata",
        );
        let keys: [(_, &[u8]); 3] = [
            ("offsets", b"\0\x01\0\x01g\0\x01t\0\0\0\0"),
            ("transaction-log", b"\0\0\0\x01t"),
            ("share-group-state", b"\0\0\0\x01g0123456789abcdef\0\0\0\0"),
        ];
        for (decoder, key) in keys {
            add(
                "unknown type",
                keyed(0, Some(&[1, 44, 0]), Some(&[0, 0])),
                decoder,
            );
            add(
                "unknown version",
                keyed(0, Some(key), Some(&[0, 99, 0])),
                decoder,
            );
            add("tombstone", keyed(0, Some(key), None), decoder);
        }
    }
    trials.judge();
}
