//! Jute, the encoding of ZooKeeper's files: big-endian fields with no tags and no padding.
//!
//! | Type | Bytes |
//! |---|---|
//! | buffer, string | i32 length, -1 for null; the bytes |
//! | list | i32 count, -1 for null; the items |
//! | ACL | a list of: permissions i32, scheme string, id string |

use crate::wire::{Malformed, Reader};

/// The magic, the version and an id that nothing uses.
pub(super) const FILE_HEADER_BYTES: usize = 16;
const FILE_VERSION: i32 = 2;

/// Reads the header that both kinds of file start with.
pub(super) fn file_header(input: &mut Reader, magic: &[u8; 4]) -> Result<(), Malformed> {
    if input.array::<4>()? != *magic {
        return Err(Malformed("it does not start as ZooKeeper's files do"));
    }
    if input.i32()? != FILE_VERSION {
        return Err(Malformed(
            "its format has a version that kdump does not know",
        ));
    }
    input.i64()?;
    Ok(())
}

/// A null buffer reads as an empty one.
pub(super) fn buffer<'a>(input: &mut Reader<'a>) -> Result<&'a [u8], Malformed> {
    let len = input.i32()?;
    Ok(input.nullable(len)?.unwrap_or_default())
}

pub(super) fn string<'a>(input: &mut Reader<'a>) -> Result<&'a str, Malformed> {
    std::str::from_utf8(buffer(input)?).map_err(|_| Malformed("a path is not UTF-8"))
}

/// The number of items in a list. Each takes some bytes, so a wrong count soon runs out of input.
pub(super) fn count(input: &mut Reader) -> Result<u32, Malformed> {
    Ok(input.i32()?.max(0).unsigned_abs())
}

/// An ACL can hold the hash of a password, and nothing here needs it.
pub(super) fn skip_acl(input: &mut Reader) -> Result<(), Malformed> {
    for _ in 0..count(input)? {
        input.i32()?;
        buffer(input)?;
        buffer(input)?;
    }
    Ok(())
}

/// Adler-32, which ZooKeeper stores in 64 bits.
pub(super) fn checksum(bytes: &[u8]) -> i64 {
    libdeflater::adler32(bytes).into()
}
