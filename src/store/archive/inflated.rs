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
    /// The CRC of each block when it was first decoded. The stream's own checksum vouches only for
    /// that pass, so a block that is decoded again is compared with this.
    checksums: Vec<u32>,
    is_first_pass: bool,
}

#[derive(Default)]
struct Cache {
    blocks: HashMap<u64, Block>,
    order: VecDeque<u64>,
}

/// A compressed stream, as the bytes that it stands for.
pub struct Inflated {
    source: Arc<Source>,
    reader: Mutex<Reader>,
    cache: Mutex<Cache>,
}

impl Inflated {
    /// Starts the first pass.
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
            checksums: Vec::new(),
            is_first_pass: true,
        };
        Self {
            source,
            reader: reader.into(),
            cache: Mutex::default(),
        }
    }

    /// Says in the first pass that a file starts just after what was last read, and that it will
    /// be wanted again.
    pub fn mark(&self) {
        let mut reader = locked(&self.reader);
        if let Some(block) = reader
            .progress
            .and_then(|progress| progress.next_block.checked_sub(1))
        {
            reader.marks.insert(block);
            reader.bookmark_file(self.cached(block));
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
        if cache.order.len() >= CACHED_BLOCKS
            && let Some(oldest) = cache.order.pop_front()
            && let Some(block) = cache.blocks.remove(&oldest)
        {
            // A reader or a bookmark may still hold it.
            return Arc::into_inner(block).unwrap_or_default();
        }
        Vec::new()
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
        let last = number + reader.go_before(number);
        let mut wanted = None;
        while let Some(progress) = reader.progress
            && progress.next_block <= last
        {
            let next = progress.next_block;
            if reader.end.as_ref().is_some_and(|(end, _)| next > *end) {
                break;
            }
            let block = Arc::new(reader.next_block(&self.source, self.spare_buffer())?);
            if reader.marks.contains(&next) && next != number {
                reader.bookmark_file(Some(block.clone()));
            }
            if next == number {
                wanted = Some(block.clone());
            }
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
            at += now.len() as u64;
            buffer = later;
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

    /// The last bookmark at or before a block.
    fn bookmark_before(&self, number: u64) -> u64 {
        let nearest = self.bookmarks.range(..=number).next_back();
        *nearest.expect("the start has a bookmark").0
    }

    /// Puts the decoder as close before a block as it can. Gives the number of further blocks that
    /// make the jump worth its cost, so that readers who take turns do not jump all the time.
    fn go_before(&mut self, number: u64) -> u64 {
        if let Some(progress) = self.progress
            && (self.bookmark_before(number)..=number).contains(&progress.next_block)
        {
            return 0;
        }
        // The reader who is interrupted may come back at once, so a short distance counts too.
        self.leave_bookmark(None, self.blocks_worth_a_bookmark() / 3);
        let place = self.bookmark_before(number);
        let bookmark = self.bookmarks.get_mut(&place).expect("it was just found");
        self.decoder.restore(&mut bookmark.state);
        self.progress = Some(bookmark.progress);
        self.blocks_worth_a_bookmark()
            .saturating_sub(number - place)
            .min(CACHED_BLOCKS as u64 / 16)
    }

    /// Leaves a bookmark for a large file that starts in the block that was just decoded.
    fn bookmark_file(&mut self, block: Option<Block>) {
        self.leave_bookmark(block, self.blocks_worth_a_bookmark());
    }

    /// Saves the state here, if the last bookmark is more than `least_distance` blocks back.
    fn leave_bookmark(&mut self, previous: Option<Block>, least_distance: u64) {
        let Some(progress) = self.progress else {
            return;
        };
        let here = progress.next_block;
        let distance = here - self.bookmark_before(here);
        if distance <= least_distance || !self.make_room(here, distance) {
            return;
        }
        let bookmark = Bookmark {
            progress,
            state: self.decoder.save(),
            previous,
            is_of_first_pass: self.is_first_pass,
        };
        self.bookmarks.insert(here, bookmark);
    }

    /// Gives whether there is room for a bookmark `here` that saves decoding `distance` blocks.
    /// When the budget is spent, it takes the room of one that is worth less.
    fn make_room(&mut self, here: u64, distance: u64) -> bool {
        // After the first pass, a bookmark is worth less the further it is from the reader.
        let worth = |distance: u64, place: u64| {
            if self.is_first_pass {
                distance as f64
            } else {
                distance as f64 / (1 + place.abs_diff(here)) as f64
            }
        };
        let mut rivals = 0;
        let mut least_worth = worth(distance, here);
        let mut weakest = None;
        let mut before = 0;
        for (&place, bookmark) in self.bookmarks.iter().skip(1) {
            if bookmark.is_of_first_pass == self.is_first_pass {
                rivals += 1;
                if worth(place - before, place) < least_worth {
                    least_worth = worth(place - before, place);
                    weakest = Some(place);
                }
            }
            before = place;
        }
        let bookmark_bytes = self.decoder.state_bytes() + BLOCK_BYTES as usize;
        if rivals < (BOOKMARK_BUDGET_BYTES / bookmark_bytes).max(2) {
            return true;
        }
        let Some(weakest) = weakest else {
            return false;
        };
        self.bookmarks.remove(&weakest);
        true
    }

    /// Makes sure that the input buffer holds the byte at `position`, unless the source ends there.
    fn load_input(&mut self, source: &Source, position: Position) -> Result<(), Stop> {
        if position >= self.input_start && position - self.input_start < self.input.len() as u64 {
            return Ok(());
        }
        let len = (source.end() - position).min(INPUT_BYTES as u64);
        self.input_start = position;
        self.input.resize(len as usize, 0);
        if let Err(error) = source.peek(position, &mut self.input) {
            self.input.clear();
            return Err(Stop::Failed(error));
        }
        Ok(())
    }

    /// Decodes the next block into a buffer. The last block is a short one.
    fn next_block(&mut self, source: &Source, mut block: Vec<u8>) -> Result<Vec<u8>, Stop> {
        let mut progress = self.progress.take().expect("the caller has looked");
        block.resize(BLOCK_BYTES as usize, 0);
        let mut filled = 0;
        let mut end = None;
        while filled < block.len() && end.is_none() {
            self.load_input(source, progress.input)?;
            let input = &self.input[(progress.input - self.input_start) as usize..];
            if progress.is_at_boundary && input.is_empty() {
                end = Some(End::Proper);
                break;
            }
            // A tape drive, or tar writing to a pipe, pads a stream with zeros. Another may follow.
            if progress.is_at_boundary && input[0] == 0 {
                let zeros = input.iter().take_while(|byte| **byte == 0).count();
                progress.input = progress.input + zeros as u64;
                continue;
            }
            match self.decoder.step(input, &mut block[filled..]) {
                Err(cause) => end = Some(End::Damaged(format!("it does not decompress ({cause})"))),
                Ok(step) if step.read + step.written == 0 && !step.is_at_boundary => {
                    end = Some(End::CutShort)
                }
                Ok(step) => {
                    filled += step.written;
                    progress.input = progress.input + step.read as u64;
                    progress.is_at_boundary = step.is_at_boundary;
                }
            }
        }
        block.truncate(filled);
        if let Some(end) = end {
            // How much of a damaged block comes out depends on where the input was cut in pieces.
            if matches!(end, End::Proper) {
                self.check(progress.next_block, &block)?;
            }
            self.end = Some((progress.next_block, end));
        } else {
            self.check(progress.next_block, &block)?;
            progress.next_block += 1;
            self.progress = Some(progress);
        }
        Ok(block)
    }

    /// Notes a block's checksum the first time, and compares with it every later time.
    fn check(&mut self, number: u64, block: &[u8]) -> Result<(), Stop> {
        let checksum = crc32fast::hash(block);
        match self.checksums.get(number as usize) {
            None => self.checksums.push(checksum),
            Some(first) if *first == checksum => {}
            Some(_) => return Err(Stop::Damaged("it changed while it was read".into())),
        }
        Ok(())
    }
}
