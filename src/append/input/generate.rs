//! Made-up records, the same for the same recipe.

use super::Place;
use crate::append::batcher::{Batcher, NewRecord};
use crate::append::settings::Clock;
use crate::error::Result;
use crate::format::record::Content;
use crate::types::Timestamp;

/// Sixteen letters, so that a value compresses to about half.
const LETTERS: &[u8; 16] = b"etaoinshrdlucmfw";

/// What `--generate` makes.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub records: u64,
    pub seed: u64,
    pub value_bytes: usize,
    /// How many different keys there are. With none, keys are null.
    pub keys: u64,
    pub start: Timestamp,
    pub step_ms: i64,
    /// Whether the log's clock follows the records' times, so that append times are repeatable too.
    pub drives_clock: bool,
}

/// Appends the recipe's records.
pub fn feed(recipe: &Recipe, batcher: &mut Batcher) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(recipe.seed);
    let mut key_bytes = Vec::new();
    let mut value = vec![0; recipe.value_bytes];
    let mut time = recipe.start;
    let clock = batcher.appender.settings.clock;
    for number in 1..=recipe.records {
        let mut key = None;
        if recipe.keys > 0 {
            let mut digits = itoa::Buffer::new();
            key_bytes.clear();
            key_bytes.extend_from_slice(b"key-");
            key_bytes.extend_from_slice(digits.format(random.u64(..recipe.keys)).as_bytes());
            key = Some(&key_bytes[..]);
        }
        // Four random bits choose a letter.
        for letters in value.chunks_mut(16) {
            let bits = random.u64(..);
            for (at, letter) in letters.iter_mut().enumerate() {
                *letter = LETTERS[(bits >> (4 * at)) as usize & 15];
            }
        }
        batcher.appender.settings.clock = if recipe.drives_clock {
            Clock::Fixed(time)
        } else {
            clock
        };
        let content = Content {
            key,
            value: Some(&value),
            headers: &[],
        };
        batcher.push(&NewRecord {
            offset: None,
            timestamp: Some(time),
            content,
            place: Place::Generated(number),
        })?;
        time = time + recipe.step_ms;
    }
    Ok(())
}
