//! Input and surroundings that are out to stop the reader.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use tempfile::TempDir;

use super::craft::*;
use super::{ORDERS, shell};
use crate::support::{Run, copy_of, copy_tree, files};

/// With 200 MB of address space, and a minute of CPU time so that a hang fails.
fn capped(log: &[u8], arguments: &str) -> Run {
    let scratch = TempDir::new().unwrap();
    put(&scratch, FIRST_LOG, log);
    shell(
        &scratch,
        &format!("ulimit -v 200000 -t 60; MALLOC_ARENA_MAX=1 $KDUMP {arguments} {FIRST_LOG}"),
    )
}

#[test]
fn a_batch_that_inflates_past_the_limit_is_refused_and_the_next_is_read() {
    let block = vec![0; 1 << 20];
    let lz4_block = lz4_flex::block::compress(&block[..1 << 16]);
    let lz4_block = [&(lz4_block.len() as u32).to_le_bytes()[..], &lz4_block].concat();
    let snappy_block = snap::raw::Encoder::new().compress_vec(&block).unwrap();
    let snappy_block = [
        &(snappy_block.len() as u32).to_be_bytes()[..],
        &snappy_block,
    ]
    .concat();
    let bombs = [
        (GZIP, gzip(&block).repeat(300)),
        (
            SNAPPY,
            [
                &b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01"[..],
                &snappy_block.repeat(300),
            ]
            .concat(),
        ),
        (
            LZ4,
            [
                &b"\x04\x22\x4d\x18\x60\x40\x82"[..],
                &lz4_block.repeat(4800),
                &[0; 4],
            ]
            .concat(),
        ),
        (ZSTD, zstd::encode_all(&block[..], 1).unwrap().repeat(4000)),
    ];
    for (attributes, body) in bombs {
        let log = [
            Head {
                attributes,
                ..Head::at(0)
            }
            .around(&body),
            batch(1, b"next"),
        ]
        .concat();
        let run = capped(&log, "cat --max-inflate-bytes 8M")
            .exits(2)
            .remarks("The batch at byte 0 inflates to more than 8388608");
        assert_eq!(run.text(), "next\n");
        assert_eq!(
            capped(&log, "cat").exits(2).remarks("byte 0").text(),
            "next\n"
        );
    }
}

#[test]
fn a_huge_count_or_length_allocates_nothing() {
    let (huge, one) = (varint(i32::MAX.into()), record(0, None, None, &[]));
    let sized = |body: &[&[u8]]| [varint(body.concat().len() as i64), body.concat()].concat();
    let batches = [
        Head {
            count: i32::MAX,
            ..Head::at(0)
        }
        .around(&one),
        Head::at(0).around(&huge),
        Head::at(0).around(&sized(&[&[0, 0, 0], &huge])),
        Head::at(0).around(&sized(&[&[0, 0, 0, 1, 1], &huge])),
        Head {
            attributes: SNAPPY,
            ..Head::at(0)
        }
        .around(&[0xff, 0xff, 0xff, 0xff, 0x07, 0]),
        Head {
            attributes: LZ4,
            ..Head::at(0)
        }
        .around(b"\x04\x22\x4d\x18\x60\x40\x82\xff\xff\xff\x7f"),
        legacy(
            0,
            1,
            GZIP,
            &gzip(&legacy(0, 1, GZIP, &gzip(&legacy(0, 1, 0, b"nested")))),
        ),
    ];
    for batch in batches {
        capped(&batch, "dump --print-data-log")
            .exits(1)
            .remarks("batch-undecodable");
    }
    let partition_record = [&[1, 3, 0][..], &[0; 20], &[0xff, 0xff, 0xff, 0xff, 0x07]].concat();
    capped(
        &batch(0, &partition_record),
        "dump --cluster-metadata-decoder",
    )
    .exits(1)
    .remarks("more items than");
}

#[test]
fn false_headers_that_each_claim_half_the_file_are_passed() {
    let mut header = Head::at(5).around(&[]);
    header[8..12].copy_from_slice(&(2_u32 << 20).to_be_bytes());
    let log = [header.repeat(70_000), batch(9, b"real")].concat();
    assert_eq!(capped(&log, "cat").exits(1).text(), "real\n");
}

#[test]
fn a_long_run_of_one_byte_is_passed() {
    for byte in [0, 1, 2, 0xff] {
        let log = [vec![byte; 20 << 20], batch(9, b"real")].concat();
        assert_eq!(capped(&log, "cat").exits(1).text(), "real\n");
    }
}

#[test]
fn an_unreadable_segment_or_index_costs_only_itself() {
    for (victim, lost) in [(1, 581), (6, 479)] {
        for make in ["mkfifo", "ln -s absent"] {
            let (_scratch, partition) = copy_of("kraft/orders-0");
            let name = files(&partition, "log")[victim]
                .file_name()
                .unwrap()
                .to_str()
                .unwrap()
                .to_owned();
            let run = shell(
                &partition,
                &format!("rm {name} && {make} {name} && $KDUMP cat . --count"),
            );
            assert_eq!(
                run.exits(2).remarks(&name).text(),
                format!("{}\n", 3995 - lost)
            );
            assert_eq!(
                kdump!("dump", partition, "--deep-iteration", "--json")
                    .exits(2)
                    .lines("record")
                    .len(),
                3995 - lost
            );
        }
    }
    let (_scratch, partition) = copy_of("kraft/orders-0");
    shell(
        &partition,
        "for index in *index; do rm $index && mkfifo $index; done",
    )
    .exits(0);
    for (flag, value) in [("--offset", "1104"), ("--timestamp", "max")] {
        let want = kdump!("lookup", ORDERS, flag, value, "--format", "csv").text();
        assert_eq!(
            kdump!("lookup", partition, flag, value, "--format", "csv")
                .exits(0)
                .remarks("cannot be read")
                .text(),
            want
        );
    }
}

#[test]
fn a_loop_of_links_is_walked_once() {
    let (scratch, _) = copy_of("kraft/orders-0");
    let run = shell(
        &scratch,
        "ln -s . here; ln -s .. orders-0/up; ln -s self self; $KDUMP dump . --json",
    );
    assert_eq!(
        run.is_quiet().lines("batch").len(),
        kdump!("dump", ORDERS, "--json").lines("batch").len()
    );
    kdump!("dump", scratch.path().join("self"))
        .exits(2)
        .remarks("symbolic links");
}

#[cfg(target_os = "linux")]
#[test]
fn paths_need_not_be_utf8() {
    let scratch = TempDir::new().unwrap();
    let dir = scratch.path().join(OsStr::from_bytes(b"caf\xe9"));
    copy_tree(ORDERS.as_ref(), &dir.join("orders-0"));
    assert_eq!(
        kdump!("cat", dir, "--json")
            .is_quiet()
            .record_offsets()
            .len(),
        3995
    );
    let file = dir.join(OsStr::from_bytes(b"\xff.log"));
    fs::write(&file, batch(0, b"v")).unwrap();
    assert_eq!(
        kdump!("dump", "--files", file, "--json")
            .is_quiet()
            .only("batch")["count"],
        1
    );
}

#[test]
fn many_segments_need_few_open_files() {
    let scratch = TempDir::new().unwrap();
    for (partition, offset) in
        (0..10).flat_map(|partition| (0..10).map(move |offset| (partition, offset)))
    {
        put(
            &scratch,
            &format!("t-{partition}/{offset:020}.log"),
            &batch(offset, &[b'x'; 70_000]),
        );
    }
    let run = |arguments: &str| {
        shell(
            &scratch,
            &format!("ulimit -n 16; $KDUMP {arguments} . --threads 2"),
        )
    };
    assert_eq!(run("cat --count").is_quiet().text(), "100\n");
    assert_eq!(run("dump --json").is_quiet().lines("batch").len(), 100);
    assert_eq!(
        run("lookup --timestamp max --json")
            .exits(0)
            .integers("lookup", "offset"),
        [9; 10]
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_failure() {
    shell(
        env!("CARGO_MANIFEST_DIR"),
        &format!("$KDUMP cat {ORDERS} --tail 1 >/dev/full"),
    )
    .exits(2)
    .remarks("No space left");
}
