//! Whole log directories with many files damaged at once: an answer or a message, never a panic.

use std::fs;

use crate::support::{contents, copy_of, files, fixture, patch};

const EXTREMES: [[u8; 8]; 3] = [i64::MAX.to_be_bytes(), i64::MIN.to_be_bytes(), [0xff; 8]];

#[test]
fn seeded_damage_to_any_file_is_found_and_ends_no_command() {
    for (seed, name) in (0..12).zip(["kraft", "zookeeper"].into_iter().cycle()) {
        let (mut random, (_scratch, dir)) = (fastrand::Rng::with_seed(seed), copy_of(name));
        for (path, mut bytes) in contents(&dir)
            .into_iter()
            .filter(|(_, bytes)| bytes.len() > 8)
        {
            let at = random.usize(..bytes.len() - 8);
            match random.u8(..16) {
                0 => bytes.truncate(at),
                1 => bytes[at] ^= 1 << random.u8(..8),
                2 => bytes[at..]
                    .iter_mut()
                    .take(500)
                    .for_each(|byte| *byte = random.u8(..)),
                3 => bytes[..8].copy_from_slice(&EXTREMES[at % 3]),
                4 => bytes[at / 4 * 4..][..8].copy_from_slice(&EXTREMES[at % 3]),
                _ => continue,
            }
            fs::write(path, bytes).unwrap();
        }
        kdump!("verify", dir, "--deep").exits(1);
        // `kdump!` fails on a panic or a signal.
        kdump!("diff", dir, fixture(name));
        kdump!("stats", dir, "--deep", "--retention-ms", "1h");
        for command in ["stats", "groups", "transactions", "metadata"] {
            kdump!(command, dir);
        }
    }
}

#[test]
fn legacy_wrappers_with_absurd_offsets_do_not_overflow_the_sums() {
    let scratch = tempfile::tempdir().unwrap();
    for partition in ["t-0", "t-1", "t-2"].map(|name| scratch.path().join(name)) {
        kdump!(
            "write",
            partition,
            "--generate",
            "3",
            "--magic",
            "1",
            "--codec",
            "gzip"
        )
        .exits(0);
        patch(&files(&partition, "log")[0], 0, &EXTREMES[0]);
    }
    assert_eq!(
        kdump!("stats", scratch.path(), "--json")
            .exits(1)
            .lines("topic")[0]["records"],
        u64::MAX
    );
}
