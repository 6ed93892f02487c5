//! Random damage from fixed seeds. `KDUMP_SEEDS=5000` tries that many seeds, and `KDUMP_SEEDS=17..18` tries one.

use std::ops::Range;

use fastrand::Rng;

use super::harm::{Around, COMPACTED, Harm, PLAIN, Setting, TRANSACTIONAL, Victim};
use crate::support::Frame;

/// Every run of this many seeds meets each setting once.
const SETTINGS: u64 = 18;
const HEADER_BYTES: usize = 61;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("KDUMP_SEEDS") else {
        return 0..4 * SETTINGS;
    };
    let (first, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |text: &str| {
        text.parse()
            .expect("KDUMP_SEEDS is a count, or a range such as 17..18")
    };
    number(first)..number(end)
}

fn setting(seed: u64) -> Setting {
    let turn = (seed % SETTINGS) as usize;
    Setting {
        partition: [PLAIN, COMPACTED, TRANSACTIONAL][turn % 3],
        around: [Around::Settings, Around::LogDir, Around::Nothing][turn / 3 % 3],
        crashed: turn >= 9,
    }
}

/// Chooses an index, and favours the first and the last, since most rules have a special case there.
fn pick(rng: &mut Rng, count: usize) -> usize {
    match rng.u8(..6) {
        0 => 0,
        1 => count - 1,
        _ => rng.usize(..count),
    }
}

fn harm(rng: &mut Rng, frames: &[Frame]) -> Harm {
    let batch = pick(rng, frames.len());
    let size = frames[batch].size as usize;
    // Noise and cuts destroy at least four bytes, because salvage may mend less than that.
    match rng.u8(..7) {
        0 => Harm::Zero { batch },
        1 => {
            let start = rng.usize(HEADER_BYTES..=size - 4);
            Harm::Noise {
                batch,
                bytes: start..size.min(start + rng.usize(4..40)),
            }
        }
        2 => Harm::Cut {
            batch,
            keep: rng.usize(1..=size - 4),
        },
        3 => Harm::Cut { batch, keep: 0 },
        4 => {
            let first = rng.usize(1..frames.len() - 1);
            Harm::CutOut {
                batches: first..(first + rng.usize(1..=12)).min(frames.len() - 1),
            }
        }
        5 => Harm::RemoveLog,
        _ => Harm::RemoveSegment,
    }
}

/// Does one or two harms, and starts again if they leave no batch to tell a story about.
fn damaged(seed: u64) -> (Victim, Vec<(usize, Harm)>) {
    let mut rng = Rng::with_seed(seed);
    loop {
        let (mut victim, mut harms) = (Victim::new(setting(seed)), Vec::new());
        for _ in 0..rng.u8(1..=2) {
            let segment = pick(&mut rng, victim.segments());
            let harm = harm(&mut rng, &victim.frames(segment));
            victim.harm(segment, &harm);
            harms.push((segment, harm));
        }
        if victim.has_intact_batch() {
            return (victim, harms);
        }
    }
}

#[track_caller]
fn assert_none(failures: impl Iterator<Item = Option<String>>) {
    let failures: Vec<_> = failures.flatten().collect();
    assert!(
        failures.is_empty(),
        "{} cases failed:\n{}",
        failures.len(),
        failures.join("\n")
    );
}

fn failure(victim: &Victim, case: String) -> Option<String> {
    let objections = victim.objections(&victim.story());
    (!objections.is_empty()).then(|| format!("{case}\n    {}", objections.join("\n    ")))
}

#[test]
fn every_command_tells_one_story_of_a_sound_partition() {
    assert_none(
        (0..SETTINGS)
            .map(setting)
            .map(|setting| failure(&Victim::new(setting), format!("{setting:?}"))),
    );
}

#[test]
fn every_command_tells_one_story_of_random_damage() {
    assert_none(seeds().map(|seed| {
        let (victim, harms) = damaged(seed);
        failure(
            &victim,
            format!(
                "seed {seed}: {:?}, harms by segment {harms:?}",
                setting(seed)
            ),
        )
    }));
}
