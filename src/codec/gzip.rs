//! gzip as Java reads it: every member, and whatever follows the last is ignored.

use libdeflater::{CompressionLvl, Compressor, DecompressionError, Decompressor};

use super::output::{InflateError, Output, corrupt};
use crate::wire::Reader;

const MAGIC: [u8; 3] = [0x1f, 0x8b, 8];
const HEADER_BYTES: usize = 10;
/// Deflate cannot pack more bytes than this into one.
const MAX_RATIO: usize = 1032;

const FLAGS_AT: usize = 3;
const HEADER_CRC: u8 = 0x02;
const EXTRA: u8 = 0x04;
const NAME_AND_COMMENT: [u8; 2] = [0x08, 0x10];
const RESERVED: u8 = 0xe0;

/// Java checks a header's CRC and ignores its reserved flags. libdeflate does the opposite.
fn as_java_reads<'a>(member: &'a [u8], copy: &'a mut Vec<u8>) -> Result<&'a [u8], InflateError> {
    let flags = member.get(FLAGS_AT).copied().unwrap_or(0);
    if flags & HEADER_CRC != 0 {
        let mut input = Reader(member);
        input.take(HEADER_BYTES)?;
        if flags & EXTRA != 0 {
            let len = u16::from_le_bytes(input.array()?);
            input.take(len.into())?;
        }
        for _ in NAME_AND_COMMENT.iter().filter(|flag| flags & **flag != 0) {
            while input.u8()? != 0 {}
        }
        let crc = crc32fast::hash(&member[..member.len() - input.0.len()]);
        if u16::from_le_bytes(input.array()?) != crc as u16 {
            return Err(corrupt("the gzip header fails its checksum"));
        }
    }
    if flags & RESERVED == 0 {
        return Ok(member);
    }
    member.clone_into(copy);
    copy[FLAGS_AT] &= !RESERVED;
    Ok(copy)
}

pub(super) fn inflate(
    decoder: &mut Decompressor,
    mut input: &[u8],
    out: &mut Output,
) -> Result<(), InflateError> {
    // The last member ends with its inflated size, which is a good first guess and no more.
    let stated = input
        .last_chunk()
        .map_or(0, |size| u32::from_le_bytes(*size) as usize);
    let mut wanted = stated
        .min(input.len().saturating_mul(MAX_RATIO))
        .clamp(1, 8 << 20);
    let mut without_reserved = Vec::new();
    loop {
        let room = out.room(wanted)?;
        match decoder.gzip_decompress(as_java_reads(input, &mut without_reserved)?, room) {
            Ok(len) => {
                // libdeflate does not say where the member ends. Its trailer does.
                let mut trailer = [0; 8];
                trailer[..4].copy_from_slice(&crc32fast::hash(&room[..len]).to_le_bytes());
                trailer[4..].copy_from_slice(&(len as u32).to_le_bytes());
                out.len += len;
                let body = &input[HEADER_BYTES + 2..];
                let end = memchr::memmem::find(body, &trailer)
                    .map_or(body.len(), |at| at + trailer.len());
                input = &body[end..];
                if !input.starts_with(&MAGIC) {
                    return Ok(());
                }
            }
            Err(DecompressionError::InsufficientSpace) if room.len() < wanted => {
                return Err(InflateError::TooLarge);
            }
            Err(DecompressionError::InsufficientSpace) => {
                wanted = wanted.saturating_mul(4).max(4096)
            }
            // Whatever follows a whole member and does not start like one is ignored.
            Err(_) if out.len > 0 && input.len() < HEADER_BYTES => return Ok(()),
            Err(_) => return Err(corrupt("the gzip data is corrupt")),
        }
    }
}

pub(super) fn compress(plain: &[u8], out: &mut Vec<u8>) {
    let mut encoder = Compressor::new(CompressionLvl::default());
    let start = out.len();
    out.resize(start + encoder.gzip_compress_bound(plain.len()), 0);
    let len = encoder
        .gzip_compress(plain, &mut out[start..])
        .expect("the bound leaves room");
    out.truncate(start + len);
}
