//! zstd as Kafka reads it: every frame, and nothing after the last.

use zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode;
use zstd::zstd_safe::{self, DCtx};

use super::output::{InflateError, Output, corrupt};

const KAFKA_LEVEL: i32 = 3;
const NO_ROOM: usize = (ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall as usize).wrapping_neg();

/// Kafka decodes a stream, and so has zstd's limit of 2^27 bytes. Decoding in one piece has none.
fn has_too_large_a_window(frame: &[u8]) -> bool {
    const SINGLE_SEGMENT: u8 = 0x20;
    const WINDOW_OF_128_MIB: u8 = (27 - 10) << 3;
    let [0x28, 0xb5, 0x2f, 0xfd, flags, window, ..] = *frame else {
        return false;
    };
    flags & SINGLE_SEGMENT == 0 && window > WINDOW_OF_128_MIB
}

pub(super) fn inflate(
    decoder: &mut DCtx,
    input: &[u8],
    out: &mut Output,
) -> Result<(), InflateError> {
    // Kafka's frames do not state their size. One call into ample room needs no window buffer.
    if has_too_large_a_window(input) {
        return Err(corrupt(
            "the zstd frame needs a window of more than 128 MiB, which Kafka refuses",
        ));
    }
    let stated = zstd_safe::get_frame_content_size(input)
        .ok()
        .flatten()
        .unwrap_or(0);
    if stated >= out.limit as u64 {
        return Err(InflateError::TooLarge);
    }
    let mut wanted = input
        .len()
        .saturating_mul(8)
        .max(out.buffer.len())
        .max(256 << 10);
    loop {
        let room = out.room(wanted)?;
        match decoder.decompress(room, input) {
            Ok(len) => {
                out.len = len;
                return Ok(());
            }
            Err(NO_ROOM) if room.len() < wanted => return Err(InflateError::TooLarge),
            Err(NO_ROOM) => wanted = wanted.saturating_mul(4),
            Err(_) => return Err(corrupt("the zstd data is corrupt")),
        }
    }
}

pub(super) fn compress(plain: &[u8], out: &mut Vec<u8>) {
    out.extend(zstd::bulk::compress(plain, KAFKA_LEVEL).expect("zstd compresses any bytes"));
}
