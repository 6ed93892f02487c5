//! Made-up records, the same for the same recipe.

use super::Place;
use crate::append::batcher::{Batcher, NewRecord};
use crate::append::settings::Clock;
use crate::error::Result;
use crate::format::record::Content;
use crate::types::Timestamp;

/// Sixteen letters, so that a value compresses to about half.
const LETTERS: &[u8; 16] = b"etaoinshrdlucmfw";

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

pub fn feed(recipe: &Recipe, batcher: &mut Batcher) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(recipe.seed);
    let (mut key, mut value, mut time) = (Vec::new(), vec![0; recipe.value_bytes], recipe.start);
    let clock = batcher.appender.settings.clock;
    for number in 1..=recipe.records {
        if recipe.keys > 0 {
            key.clear();
            key.extend_from_slice(b"key-");
            key.extend_from_slice(
                itoa::Buffer::new()
                    .format(random.u64(..recipe.keys))
                    .as_bytes(),
            );
        }
        for letters in value.chunks_mut(16) {
            let bits = random.u64(..);
            letters
                .iter_mut()
                .enumerate()
                .for_each(|(n, letter)| *letter = LETTERS[(bits >> (4 * n)) as usize & 15]);
        }
        batcher.appender.settings.clock = if recipe.drives_clock {
            Clock::Fixed(time)
        } else {
            clock
        };
        let content = Content {
            key: (recipe.keys > 0).then_some(&key),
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
