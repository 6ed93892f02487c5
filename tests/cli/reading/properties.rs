//! Fixtures cut and corrupted at random, from a fixed seed.

use std::fs;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::craft::put;
use crate::support::{copy_of, files, fixture, frames};

#[derive(Clone, Debug)]
enum Harm {
    Flip(u8),
    Zeros(usize),
    Noise(Vec<u8>),
    Cut,
}

fn harms() -> impl Strategy<Value = Vec<(Index, Harm)>> {
    let harm = prop_oneof![
        4 => (0..8_u8).prop_map(Harm::Flip),
        2 => (1..3000_usize).prop_map(Harm::Zeros),
        2 => prop::collection::vec(any::<u8>(), 1..300).prop_map(Harm::Noise),
        1 => Just(Harm::Cut),
    ];
    prop::collection::vec((any::<Index>(), harm), 1..4)
}

fn inflict(bytes: &mut Vec<u8>, at: usize, harm: &Harm) {
    let rest = bytes.iter_mut().skip(at);
    match harm {
        Harm::Flip(bit) => rest.take(1).for_each(|byte| *byte ^= 1 << bit),
        Harm::Zeros(len) => rest.take(*len).for_each(|byte| *byte = 0),
        Harm::Noise(noise) => rest.zip(noise).for_each(|(byte, noise)| *byte = *noise),
        Harm::Cut => bytes.truncate(at),
    }
}

const LOGS: &[&str] = &[
    "kraft/trimmed-0/00000000000000001236.log",
    "kraft/accounts-0/00000000000000001465.log",
    "kraft/odd-records-0/00000000000000000000.log",
    "zookeeper/magic0-0/00000000000000000662.log",
    "zookeeper/upgraded.lz4-0/00000000000000000000.log",
    "every-record-type/__transaction_state-0/00000000000000000000.log",
];

fn config(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn no_sound_batch_is_lost_and_nothing_unsound_is_printed(name in select(LOGS), harms in harms(), at_header: bool) {
        let (original, scratch) = (fixture(name), TempDir::new().unwrap());
        let (sound, batches) = (fs::read(&original).unwrap(), frames(&original));
        let mut bytes = sound.clone();
        for (place, harm) in &harms {
            let near_header = place.get(&batches).position as usize + place.index(1 << 30) % 61;
            inflict(&mut bytes, if at_header { near_header } else { place.index(sound.len()) }, harm);
        }
        let log = put(&scratch, name.rsplit('/').next().unwrap(), &bytes);
        let intact = |from: u64, to: u64| bytes.get(from as usize..to as usize) == Some(&sound[from as usize..to as usize]);

        let dumped = kdump!("dump", log, "--json", "--print-data-log");
        prop_assert!(dumped.status < 2, "{}", dumped.stderr);
        let valid: Vec<_> = dumped.lines("batch").into_iter().filter(|batch| batch["crc_valid"] == true).collect();
        for frame in batches.iter().filter(|frame| intact(frame.position, frame.position + frame.size)) {
            prop_assert!(valid.iter().any(|batch| batch["position"] == frame.position), "{frame:?} is lost");
        }

        // The offset and the leader epoch are under no checksum, so records are compared without them.
        let contents = |path| kdump!("cat", path, "--isolation", "none", "--key-as", "hex", "--value-as", "hex", "-f", "%T %k %s\n").text();
        let (before, after) = (contents(&original), contents(&log));
        let mut known = before.lines();
        prop_assert!(after.lines().all(|line| known.any(|known| known == line)));
        prop_assert!(after == before || !dumped.lines("finding").is_empty() || sound.starts_with(&bytes));
    }

    #[test]
    fn lookup_equals_a_scan_whatever_the_indexes_hold(
        name in select(&["kraft/trimmed-0", "kraft/accounts-0", "kraft/payments-0", "kraft/append-time-0", "zookeeper/upgraded.lz4-0"][..]),
        extension in select(&["index", "timeindex", "none"][..]),
        harms in harms(),
        offset in 0..1800_i64,
        skew in -1..2_i64,
    ) {
        let (_scratch, partition) = copy_of(name);
        for file in files(&partition, extension) {
            let mut bytes = fs::read(&file).unwrap();
            let len = bytes.len().max(1);
            harms.iter().for_each(|(place, harm)| inflict(&mut bytes, place.index(len), harm));
            fs::write(file, bytes).unwrap();
        }
        let find = |flag: &str, value: &str, how: &str| {
            let answer = kdump!("lookup", partition, flag, value, how, "--json").only("lookup");
            ["offset", "timestamp", "position", "reasons", "log_end_offset"].map(|field| answer[field].clone())
        };
        let by_offset = find("--offset", &offset.to_string(), "--scan");
        prop_assert_eq!(&find("--offset", &offset.to_string(), "--no-mmap"), &by_offset);
        let time = by_offset[1].as_i64().map_or("max".into(), |time| (time + skew).max(0).to_string());
        prop_assert_eq!(find("--timestamp", &time, "--no-mmap"), find("--timestamp", &time, "--scan"));
    }
}
