//! The part of the LZ4 frame format that Kafka reads: the first frame, of independent blocks.
//!
//! | Bytes | Field (little-endian) |
//! |---|---|
//! | 4 | magic |
//! | 1 + 1 | flags, largest block size |
//! | 0 or 8 | content size, unchecked |
//! | 1 | header checksum |
//! | 4 + n + (0 or 4), repeated | length (top bit: stored), block, checksum |
//! | 4 + (0 or 4) | zero, content checksum (unchecked) |

use lz4_flex::block::DecompressError;
use twox_hash::XxHash32;

use super::output::{InflateError, Output, corrupt};
use crate::wire::Reader;

/// What the frame header's checksum covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeaderChecksum {
    Standard,
    /// Under message format 0 Kafka wrongly covered the magic too, and now checks nothing.
    Magic0,
}

const MAGIC: [u8; 4] = [0x04, 0x22, 0x4d, 0x18];
const VERSION_1_INDEPENDENT: u8 = 0x60;
const FIXED_FLAGS: u8 = 0xe3;
const BLOCK_CHECKSUMS: u8 = 0x10;
const CONTENT_SIZE: u8 = 0x08;
const CONTENT_CHECKSUM: u8 = 0x04;
const STORED: u32 = 1 << 31;
const BLOCKS_OF_64_KIB: u8 = 0x40;

fn header_checksum(covered: &[u8]) -> u8 {
    (XxHash32::oneshot(0, covered) >> 8) as u8
}

pub(super) fn inflate(
    frame: &[u8],
    checksum: HeaderChecksum,
    out: &mut Output,
) -> Result<(), InflateError> {
    let mut input = Reader(frame);
    if input.array()? != MAGIC {
        return Err(corrupt("the LZ4 frame has no magic number"));
    }
    let [flags, block_size] = input.array()?;
    if flags & FIXED_FLAGS != VERSION_1_INDEPENDENT || block_size & 0xcf != BLOCKS_OF_64_KIB {
        return Err(corrupt(
            "the LZ4 frame has options that Kafka does not read",
        ));
    }
    if flags & CONTENT_SIZE != 0 {
        input.take(8)?;
    }
    let descriptor = &frame[MAGIC.len()..frame.len() - input.0.len()];
    if input.u8()? != header_checksum(descriptor) && checksum == HeaderChecksum::Standard {
        return Err(corrupt("the LZ4 frame header fails its checksum"));
    }
    let max_block_bytes = 1 << (8 + 2 * (block_size >> 4));
    loop {
        let word = u32::from_le_bytes(input.array()?);
        let block = input.take((word & !STORED) as usize)?;
        if block.is_empty() {
            // Kafka does not check the content's checksum, but it does read it.
            input.take(if flags & CONTENT_CHECKSUM != 0 { 4 } else { 0 })?;
            return Ok(());
        }
        if flags & BLOCK_CHECKSUMS != 0
            && u32::from_le_bytes(input.array()?) != XxHash32::oneshot(0, block)
        {
            return Err(corrupt("an LZ4 block fails its checksum"));
        }
        if word & STORED != 0 {
            out.exactly(block.len())?.copy_from_slice(block);
            out.len += block.len();
            continue;
        }
        let room = out.room(max_block_bytes)?;
        out.len += match lz4_flex::block::decompress_into(block, room) {
            Ok(len) => len,
            Err(DecompressError::OutputTooSmall { .. }) if room.len() < max_block_bytes => {
                return Err(InflateError::TooLarge);
            }
            Err(_) => return Err(corrupt("the LZ4 data is corrupt")),
        };
    }
}

pub(super) fn compress(plain: &[u8], checksum: HeaderChecksum, out: &mut Vec<u8>) {
    let start = out.len()
        + if checksum == HeaderChecksum::Magic0 {
            0
        } else {
            MAGIC.len()
        };
    out.extend_from_slice(&MAGIC);
    out.extend_from_slice(&[VERSION_1_INDEPENDENT, BLOCKS_OF_64_KIB]);
    out.push(header_checksum(&out[start..]));
    for chunk in plain.chunks(64 << 10) {
        let packed = lz4_flex::block::compress(chunk);
        let (block, flag) = if packed.len() < chunk.len() {
            (&packed[..], 0)
        } else {
            (chunk, STORED)
        };
        out.extend_from_slice(&(block.len() as u32 | flag).to_le_bytes());
        out.extend_from_slice(block);
    }
    out.extend_from_slice(&[0; 4]);
}
