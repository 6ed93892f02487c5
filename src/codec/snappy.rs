//! Snappy in xerial's framing, or one raw block.
//!
//! | Bytes | Field |
//! |---|---|
//! | 8 | `82 "SNAPPY" 00`; the header may come again between blocks |
//! | 4 + 4 | two version numbers, unchecked |
//! | 4 + n, repeated | length, raw block |

use super::output::{InflateError, Output, corrupt};
use crate::wire::Reader;

const HEADER: &[u8; 16] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";
const MAGIC_BYTES: usize = 8;
const BLOCK_BYTES: usize = 32 << 10;
/// Snappy's longest copy gives 64 bytes for 3.
const MAX_RATIO: usize = 22;

pub(super) fn inflate(input: &[u8], out: &mut Output) -> Result<(), InflateError> {
    let magic = &HEADER[..MAGIC_BYTES];
    if !input.starts_with(magic) {
        return block(input, out);
    }
    let mut input = Reader(input);
    // Too few bytes for the length of a block are a quiet end.
    while input.0.len() >= 4 {
        if input.0.starts_with(magic) {
            input.take(HEADER.len())?;
        } else {
            let len = input.u32()?;
            block(input.take(len as usize)?, out)?;
        }
    }
    Ok(())
}

fn block(input: &[u8], out: &mut Output) -> Result<(), InflateError> {
    let bad = corrupt("the snappy data is corrupt");
    let len = snap::raw::decompress_len(input)
        .ok()
        .filter(|len| len / MAX_RATIO <= input.len())
        .ok_or(bad)?;
    out.len += snap::raw::Decoder::new()
        .decompress(input, out.exactly(len)?)
        .map_err(|_| bad)?;
    Ok(())
}

pub(super) fn compress(plain: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(HEADER);
    let mut encoder = snap::raw::Encoder::new();
    for chunk in plain.chunks(BLOCK_BYTES) {
        let block = encoder
            .compress_vec(chunk)
            .expect("a block is far below snappy's limit");
        out.extend_from_slice(&(block.len() as u32).to_be_bytes());
        out.extend_from_slice(&block);
    }
}
