//! Random logs with random damage, judged by an oracle that shares no code with kdump.
//!
//! The producers keep one epoch for all their transactions, as before Kafka 4.0, so that only the
//! markers and the transaction indexes tell where one transaction ends and the next begins.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use tempfile::TempDir;

use super::cluster::log_bytes;
use crate::support::{copy_tree, files, frames, patch, resize};

const TRANSACTIONAL: u16 = 0x10;
const CONTROL: u16 = 0x20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Plain,
    Data,
    Commit,
    Abort,
    Empty,
}

/// A batch, read by its bytes alone.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Batch {
    first: i64,
    last: i64,
    producer: i64,
    role: Role,
    bytes: Vec<u8>,
}

fn number<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes[at..at + N].try_into().unwrap()
}

/// The batches of an intact log. Each must match its CRC.
fn parse(mut log: &[u8]) -> Vec<Batch> {
    let mut batches = Vec::new();
    while !log.is_empty() {
        let (bytes, rest) = log.split_at(12 + u32::from_be_bytes(number(log, 8)) as usize);
        assert_eq!(
            crc32c::crc32c(&bytes[21..]),
            u32::from_be_bytes(number(bytes, 17))
        );
        let attributes = u16::from_be_bytes(number(bytes, 21));
        let first = i64::from_be_bytes(number(bytes, 0));
        let role = if number(bytes, 57) == [0; 4] {
            Role::Empty
        } else if attributes & CONTROL != 0 {
            [Role::Abort, Role::Commit][usize::from(bytes[69])]
        } else if attributes & TRANSACTIONAL != 0 {
            Role::Data
        } else {
            Role::Plain
        };
        batches.push(Batch {
            first,
            last: first + i64::from(i32::from_be_bytes(number(bytes, 23))),
            producer: i64::from_be_bytes(number(bytes, 43)),
            role,
            bytes: bytes.to_vec(),
        });
        log = rest;
    }
    batches
}

/// The first offsets of the batches that a read_committed consumer gets.
fn visible(batches: &[Batch]) -> BTreeSet<i64> {
    let mut next_marker = HashMap::new();
    let mut visible = BTreeSet::new();
    for batch in batches.iter().rev() {
        let is_committed = next_marker.get(&batch.producer) == Some(&Role::Commit);
        match batch.role {
            Role::Commit | Role::Abort => {
                next_marker.insert(batch.producer, batch.role);
            }
            Role::Data if !is_committed => {}
            Role::Data | Role::Plain => {
                visible.insert(batch.first);
            }
            Role::Empty => {}
        }
    }
    visible
}

/// A batch of one record, with a key of four bytes.
fn encode(offset: i64, producer: i64, sequence: i32, role: Role, value: &[u8]) -> Vec<u8> {
    let attributes = match role {
        Role::Commit | Role::Abort => TRANSACTIONAL | CONTROL,
        Role::Data => TRANSACTIONAL,
        _ => 0,
    };
    let time = 4_000_000_000_000 + offset;
    let epoch: i16 = if producer < 0 { -1 } else { 0 };
    let mut record = vec![0, 0, 0, 8, 0, 0, 0, u8::from(role == Role::Commit)];
    record.push(value.len() as u8 * 2);
    record.extend(value);
    record.push(0);

    let mut body = Vec::from(attributes.to_be_bytes());
    body.extend(0i32.to_be_bytes());
    body.extend(
        [
            time.to_be_bytes(),
            time.to_be_bytes(),
            producer.to_be_bytes(),
        ]
        .concat(),
    );
    body.extend(epoch.to_be_bytes());
    body.extend(sequence.to_be_bytes());
    body.extend(1i32.to_be_bytes());
    body.push(record.len() as u8 * 2);
    body.extend(record);

    let mut batch = Vec::from(offset.to_be_bytes());
    batch.extend((body.len() as u32 + 9).to_be_bytes());
    batch.extend([0, 0, 0, 0, 2]);
    batch.extend(crc32c::crc32c(&body).to_be_bytes());
    batch.extend(body);
    batch
}

/// Three producers whose transactions overlap, and one that has none. All transactions end.
fn random_log(rng: &mut Rng) -> Vec<u8> {
    let mut log = Vec::new();
    let mut sequences = [0; 3];
    let mut is_open = [false; 3];
    let mut offset = 0;
    while offset < 90 || is_open.contains(&true) {
        let producer = rng.usize(..4);
        let value: Vec<u8> = (0..rng.usize(10..40)).map(|_| rng.u8(..)).collect();
        if producer == 3 {
            log.extend(encode(offset, -1, -1, Role::Plain, &value));
        } else if is_open[producer] && (offset >= 90 || rng.u8(..5) < 2) {
            let role = if rng.bool() {
                Role::Commit
            } else {
                Role::Abort
            };
            log.extend(encode(offset, producer as i64, -1, role, &[0; 6]));
            is_open[producer] = false;
        } else if offset < 90 {
            log.extend(encode(
                offset,
                producer as i64,
                sequences[producer],
                Role::Data,
                &value,
            ));
            sequences[producer] += 1;
            is_open[producer] = true;
        } else {
            continue;
        }
        offset += 1;
    }
    log
}

/// Harms the `.log` files, and leaves the indexes as the broker wrote them.
fn harm(partition: &Path, rng: &mut Rng) {
    let logs = files(partition, "log");
    let layout: Vec<_> = logs.iter().map(|log| frames(log)).collect();
    for _ in 0..rng.u8(1..=4) {
        let segment = rng.usize(..logs.len());
        let log = &logs[segment];
        let Some(&frame) = rng.choice(&layout[segment]) else {
            continue;
        };
        let room = log.metadata().unwrap().len().saturating_sub(frame.position) as usize;
        if room < frame.size as usize {
            continue;
        }
        match rng.u8(..4) {
            0 => patch(log, frame.position, &vec![0; rng.usize(60..400).min(room)]),
            1 if segment + 1 < logs.len() => resize(log, frame.position + rng.u64(..30)),
            _ => patch(log, frame.position + frame.size - 8, b"spoilt!!"),
        }
    }
}

fn check(seed: u64, copies: usize) {
    let mut rng = Rng::with_seed(seed);
    let scratch = TempDir::new().unwrap();
    let bytes = random_log(&mut rng);
    let original = parse(&bytes);
    let whole = scratch.path().join("whole/t-0");
    kdump_with!(bytes; "write", whole, "--raw", "--segment-bytes", "2500").exits(0);

    let mut partitions: Vec<PathBuf> = Vec::new();
    let mut surviving = BTreeSet::new();
    let alike = rng.u64(..);
    for copy in 0..copies {
        let partition = scratch.path().join(format!("{copy}/t-0"));
        copy_tree(&whole, &partition);
        harm(&partition, &mut Rng::with_seed(alike));
        if copy > 0 || (copies > 1 && rng.bool()) {
            harm(&partition, &mut rng);
        }
        let left = log_bytes(&partition);
        let is_left = |it: &&Batch| left.windows(it.bytes.len()).any(|bytes| bytes == it.bytes);
        surviving.extend(original.iter().filter(is_left).map(|it| it.first));
        partitions.push(partition);
    }

    let undo = scratch.path().join("undo");
    let mut arguments =
        Vec::from(["repair", "--apply", "--accept-loss", "--json"].map(AsRef::as_ref));
    arguments.extend(["--undo-dir".as_ref(), undo.as_os_str()]);
    for partition in &partitions {
        arguments.extend([
            partition.as_os_str(),
            "--from".as_ref(),
            partition.as_os_str(),
        ]);
    }
    let run = crate::support::run(&arguments, &[]);
    assert!(run.status < 2, "seed {seed}: {}", run.stderr);
    // What it has aborted for want of evidence, it has said. That is the loss that was accepted.
    let mut admitted = BTreeSet::new();
    for ended in run
        .lines("ended")
        .iter()
        .filter(|it| it["evidence"] == "none")
    {
        let field = |name: &str| ended[name].as_i64().unwrap();
        let is_of_it = |it: &&Batch| {
            it.producer == field("producer_id")
                && (field("first_offset")..field("offset")).contains(&it.first)
        };
        admitted.extend(original.iter().filter(is_of_it).map(|it| it.first));
    }

    let repaired = parse(&log_bytes(&partitions[0]));
    for pair in repaired.windows(2) {
        assert_eq!(
            pair[0].last + 1,
            pair[1].first,
            "seed {seed}: the offsets do not go on"
        );
    }
    for batch in &original {
        let is_kept = repaired.contains(batch);
        assert!(
            is_kept || !surviving.contains(&batch.first),
            "seed {seed}: {} is lost",
            batch.first
        );
    }
    for batch in repaired
        .iter()
        .filter(|it| matches!(it.role, Role::Plain | Role::Data))
    {
        assert!(
            original.contains(batch),
            "seed {seed}: {} is invented",
            batch.first
        );
    }
    let before = visible(&original);
    let after = visible(&repaired);
    assert!(
        after.is_subset(&before),
        "seed {seed}: aborted records are served"
    );
    for hidden in before.difference(&after) {
        let is_accounted_for = !surviving.contains(hidden) || admitted.contains(hidden);
        assert!(
            is_accounted_for,
            "seed {seed}: {hidden} is hidden in silence"
        );
    }
    for partition in &partitions {
        assert!(
            parse(&log_bytes(partition)) == repaired,
            "seed {seed}: the copies differ"
        );
    }
    kdump!("verify", partitions[0], "--deep").exits(0);
}

/// `KDUMP_SEEDS=5000` tries that many seeds.
fn seeds() -> std::ops::Range<u64> {
    let count = std::env::var("KDUMP_SEEDS")
        .ok()
        .and_then(|text| text.parse().ok());
    0..count.unwrap_or(60)
}

#[test]
fn a_lone_log_keeps_every_whole_batch_and_every_outcome() {
    for seed in seeds() {
        check(seed, 1);
    }
}

#[test]
fn three_copies_keep_every_batch_that_is_whole_on_any() {
    for seed in seeds() {
        check(seed, 3);
    }
}
