//! Reading anywhere in a compressed stream, in bounded memory and with nothing on disk.
//!
//! The first pass saves the decoder's state where large files start, and thins these bookmarks
//! evenly to fit a budget. A later read goes on from the nearest one. It leaves bookmarks of its
//! own, which are kept densest around the reader, and the blocks that it passes stay cached.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use super::decoder::{Decoder, Saved};
use super::tar::{Stop, Tape};
use crate::store::{Source, locked};
use crate::types::Position;

const BLOCK_BYTES: u64 = 128 << 10;
const INPUT_BYTES: usize = 128 << 10;
/// More than the threads of one scan are apart.
const CACHED_BLOCKS: usize = 384;
/// For the bookmarks of the first pass, and again for later ones.
const BOOKMARK_BUDGET_BYTES: usize = 48 << 20;

type Block = Arc<Vec<u8>>;

/// How far a decoder has come.
#[derive(Clone, Copy, Default)]
struct Progress {
    next_block: u64,
    input: Position,
    is_at_boundary: bool,
}

struct Bookmark {
    progress: Progress,
    state: Saved,
    /// The block before it, in which the file starts that it was made for.
    previous: Option<Block>,
    is_of_first_pass: bool,
}

/// Where the stream stops, and why.
#[derive(Clone)]
enum End {
    Proper,
    CutShort,
    Damaged(String),
}

struct Reader {
    decoder: Decoder,
    /// `None` after a failure, until a bookmark is taken up.
    progress: Option<Progress>,
    input: Vec<u8>,
    input_start: Position,
    /// By the number of the next block.
    bookmarks: BTreeMap<u64, Bookmark>,
    /// The blocks in which large files start.
    marks: BTreeSet<u64>,
    /// The number of the last block, which is a short one.
    end: Option<(u64, End)>,
    is_first_pass: bool,
}

#[derive(Default)]
struct Cache {
    blocks: HashMap<u64, Block>,
    order: VecDeque<u64>,
}

pub struct Inflated {
    source: Arc<Source>,
    reader: Mutex<Reader>,
    cache: Mutex<Cache>,
}

impl Inflated {
    pub fn new(source: Arc<Source>, mut decoder: Decoder) -> Self {
        let start = Bookmark {
            progress: Progress::default(),
            state: decoder.save(),
            previous: None,
            is_of_first_pass: true,
        };
        let reader = Reader {
            decoder,
            progress: Some(start.progress),
            input: Vec::new(),
            input_start: Position::START,
            bookmarks: [(0, start)].into(),
            marks: BTreeSet::new(),
            end: None,
            is_first_pass: true,
        };
        Self {
            source,
            reader: reader.into(),
            cache: Mutex::default(),
        }
    }

    /// Says in the first pass that a file starts just after what was last read, and will be wanted again.
    pub fn mark(&self) {
        let mut reader = locked(&self.reader);
        if let Some(block) = reader
            .progress
            .and_then(|progress| progress.next_block.checked_sub(1))
        {
            reader.marks.insert(block);
            reader.leave_bookmark(self.cached(block), false);
        }
    }

    /// Ends the first pass. It reads to the end of the stream, where the checksum is.
    pub fn finish(&self) -> Result<(), Stop> {
        let result = self.block(u64::MAX / BLOCK_BYTES);
        let mut reader = locked(&self.reader);
        reader.is_first_pass = false;
        if matches!(reader.end, Some((_, End::Proper))) {
            Ok(())
        } else {
            result.map(drop)
        }
    }

    fn cached(&self, number: u64) -> Option<Block> {
        locked(&self.cache).blocks.get(&number).cloned()
    }

    /// A buffer for the next block: that of the oldest one, once the cache is full.
    fn spare_buffer(&self) -> Vec<u8> {
        let mut cache = locked(&self.cache);
        let oldest = if cache.order.len() >= CACHED_BLOCKS {
            cache.order.pop_front()
        } else {
            None
        };
        oldest
            .and_then(|oldest| Arc::into_inner(cache.blocks.remove(&oldest)?))
            .unwrap_or_default()
    }

    fn block(&self, number: u64) -> Result<Block, Stop> {
        if let Some(block) = self.cached(number) {
            return Ok(block);
        }
        let mut reader = locked(&self.reader);
        let kept = || reader.bookmarks.get(&(number + 1))?.previous.clone();
        if let Some(block) = self.cached(number).or_else(kept) {
            return Ok(block);
        }
        let (mut wanted, last) = (None, number + reader.go_before(number));
        while let Some(next) = reader
            .progress
            .map(|progress| progress.next_block)
            .filter(|next| *next <= last)
        {
            if reader.end.as_ref().is_some_and(|(end, _)| next > *end) {
                break;
            }
            let block = Arc::new(reader.next_block(&self.source, self.spare_buffer())?);
            if reader.marks.contains(&next) && next != number {
                reader.leave_bookmark(Some(block.clone()), false);
            }
            wanted = wanted.or((next == number).then(|| block.clone()));
            let mut cache = locked(&self.cache);
            if cache.blocks.insert(next, block).is_none() {
                cache.order.push_back(next);
            }
        }
        wanted.ok_or_else(|| reader.stop())
    }
}

impl Tape for Inflated {
    fn read(&self, mut at: u64, mut buffer: &mut [u8]) -> Result<(), Stop> {
        while !buffer.is_empty() {
            let block = self.block(at / BLOCK_BYTES)?;
            let bytes = block.get((at % BLOCK_BYTES) as usize..).unwrap_or_default();
            if bytes.is_empty() {
                return Err(locked(&self.reader).stop());
            }
            let (now, later) = buffer.split_at_mut(bytes.len().min(buffer.len()));
            now.copy_from_slice(&bytes[..now.len()]);
            (at, buffer) = (at + now.len() as u64, later);
        }
        Ok(())
    }
}

impl Reader {
    fn stop(&self) -> Stop {
        match &self.end {
            Some((_, End::Damaged(cause))) => Stop::Damaged(cause.clone()),
            _ => Stop::CutShort,
        }
    }

    /// How many blocks take as long to decode as a few copies of the state take to make.
    fn blocks_worth_a_bookmark(&self) -> u64 {
        3 * self.decoder.state_bytes() as u64 / BLOCK_BYTES
    }

    /// Puts the decoder as close before a block as it can. Gives the number of further blocks that
    /// make the jump worth its cost, so that readers who take turns do not spend their time jumping.
    fn go_before(&mut self, number: u64) -> u64 {
        let nearest = |reader: &Self| {
            *reader
                .bookmarks
                .range(..=number)
                .next_back()
                .expect("the start has one")
                .0
        };
        if self
            .progress
            .is_some_and(|progress| (nearest(self)..=number).contains(&progress.next_block))
        {
            return 0;
        }
        self.leave_bookmark(None, true);
        let place = nearest(self);
        let bookmark = self.bookmarks.get_mut(&place).expect("it was just found");
        self.decoder.restore(&mut bookmark.state);
        self.progress = Some(bookmark.progress);
        self.blocks_worth_a_bookmark()
            .saturating_sub(number - place)
            .min(CACHED_BLOCKS as u64 / 16)
    }

    /// A reader who `is_interrupted` may come back at once, so a short distance is worth a bookmark too.
    fn leave_bookmark(&mut self, previous: Option<Block>, is_interrupted: bool) {
        let Some(progress) = self.progress else {
            return;
        };
        let (here, is_of_first_pass) = (progress.next_block, self.is_first_pass);
        let distance = self
            .bookmarks
            .range(..=here)
            .next_back()
            .map_or(0, |(before, _)| here - before);
        if distance <= self.blocks_worth_a_bookmark() / if is_interrupted { 3 } else { 1 } {
            return;
        }
        let room =
            (BOOKMARK_BUDGET_BYTES / (self.decoder.state_bytes() + BLOCK_BYTES as usize)).max(2);
        let worth = |distance: u64, place: u64| {
            distance as f64
                / if is_of_first_pass {
                    1.0
                } else {
                    (1 + place.abs_diff(here)) as f64
                }
        };
        let rivals = self.bookmarks.keys().zip(self.bookmarks.iter().skip(1));
        let rivals =
            rivals.filter(|(_, (_, bookmark))| bookmark.is_of_first_pass == is_of_first_pass);
        let rivals: Vec<_> = rivals
            .map(|(before, (place, _))| (worth(place - before, *place), *place))
            .collect();
        if let Some((least, place)) = rivals
            .iter()
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .filter(|_| rivals.len() >= room)
        {
            if *least >= worth(distance, here) {
                return;
            }
            self.bookmarks.remove(place);
        }
        self.bookmarks.insert(
            here,
            Bookmark {
                progress,
                state: self.decoder.save(),
                previous,
                is_of_first_pass,
            },
        );
    }

    fn next_block(&mut self, source: &Source, mut block: Vec<u8>) -> Result<Vec<u8>, Stop> {
        let mut progress = self.progress.take().expect("the caller has looked");
        block.resize(BLOCK_BYTES as usize, 0);
        let (mut filled, mut end) = (0, None);
        while filled < block.len() && end.is_none() {
            if progress.input < self.input_start
                || progress.input - self.input_start >= self.input.len() as u64
            {
                self.input_start = progress.input;
                self.input.resize(
                    (source.end() - progress.input).min(INPUT_BYTES as u64) as usize,
                    0,
                );
                source
                    .peek(progress.input, &mut self.input)
                    .map(drop)
                    .inspect_err(|_| self.input.clear())
                    .map_err(Stop::Failed)?;
            }
            let input = &self.input[(progress.input - self.input_start) as usize..];
            // A tape drive, or tar writing to a pipe, pads the stream with zeros.
            if progress.is_at_boundary && input.first().is_none_or(|byte| *byte == 0) {
                end = Some(End::Proper);
                break;
            }
            match self.decoder.step(input, &mut block[filled..]) {
                Err(cause) => end = Some(End::Damaged(format!("it does not decompress ({cause})"))),
                Ok(step) if step.read + step.written == 0 && !step.is_at_boundary => {
                    end = Some(End::CutShort)
                }
                Ok(step) => {
                    filled += step.written;
                    (progress.input, progress.is_at_boundary) =
                        (progress.input + step.read as u64, step.is_at_boundary);
                }
            }
        }
        block.truncate(filled);
        match end {
            Some(end) => self.end = Some((progress.next_block, end)),
            None => {
                self.progress = Some(Progress {
                    next_block: progress.next_block + 1,
                    ..progress
                })
            }
        }
        Ok(block)
    }
}
