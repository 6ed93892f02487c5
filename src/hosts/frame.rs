//! What passes between two kdumps. The host starts with one line, its greeting. Then both send
//! frames.
//!
//! | At | Field |
//! |---|---|
//! | 0 | length of the JSON, u32 |
//! | 4 | length of the raw bytes, u32 |
//! | 8 | CRC-32C of both, u32 |
//! | 12 | CRC-32C of the twelve bytes before, u32 |
//! | 16 | the JSON, and then the raw bytes |
//!
//! A frame with no JSON only shows that the host is alive.

use std::io::{self, BufRead, Read, Write};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::service::Service;
use crate::wire::field;

/// Raise this whenever a request or a reply changes. Both sides must have the same.
const PROTOCOL: u32 = 2;
const GREETING_START: &str = "kdump-serve ";
/// A login script may print this much before the greeting.
const MOST_NOISE_BYTES: u64 = 64 << 10;
const MOST_JSON_BYTES: usize = 256 << 20;
const MOST_RAW_BYTES: usize = 1 << 30;

/// The JSON of a frame to a host.
#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub service: Service,
    pub body: Box<RawValue>,
}

/// The JSON of a frame from a host.
#[derive(Serialize, Deserialize)]
pub(super) enum Reply<T> {
    Done(T),
    Failed(String),
}

/// One message, in either direction.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub json: Vec<u8>,
    pub raw: Vec<u8>,
}

/// The version that both sides must have, as the greeting states it.
pub fn own_version() -> String {
    format!("{} (protocol {PROTOCOL})", env!("CARGO_PKG_VERSION"))
}

/// Sends the line that tells which kdump this is.
pub(super) fn write_greeting(out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{GREETING_START}{}", own_version())?;
    out.flush()
}

/// The version of the other side. `None` if its output ends, or goes on, without a greeting.
pub fn read_greeting(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut input = input.take(MOST_NOISE_BYTES);
    let mut line = Vec::new();
    while input.read_until(b'\n', &mut line)? > 0 {
        let text = String::from_utf8_lossy(&line);
        if let Some((_, version)) = text.split_once(GREETING_START)
            && let Some(version) = version.strip_suffix('\n')
        {
            return Ok(Some(version.into()));
        }
        line.clear();
    }
    Ok(None)
}

fn invalid(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

fn check_lengths(json_len: usize, raw_len: usize) -> io::Result<()> {
    if json_len > MOST_JSON_BYTES || raw_len > MOST_RAW_BYTES {
        return Err(invalid(
            "a message is larger than 256 MiB of JSON and 1 GiB of bytes",
        ));
    }
    Ok(())
}

impl Frame {
    fn checksum(&self) -> u32 {
        crc32c::crc32c_append(crc32c::crc32c(&self.json), &self.raw)
    }

    /// Sends the frame, with its lengths and its checksums.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        check_lengths(self.json.len(), self.raw.len())?;
        let mut header = Vec::new();
        header.extend((self.json.len() as u32).to_be_bytes());
        header.extend((self.raw.len() as u32).to_be_bytes());
        header.extend(self.checksum().to_be_bytes());
        header.extend(crc32c::crc32c(&header).to_be_bytes());
        out.write_all(&header)?;
        out.write_all(&self.json)?;
        out.write_all(&self.raw)?;
        out.flush()
    }

    /// `None` if the input ends between two frames.
    pub fn read(input: &mut impl BufRead) -> io::Result<Option<Self>> {
        if input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut header = [0; 16];
        input.read_exact(&mut header)?;
        let number = |at| u32::from_be_bytes(field(&header, at));
        if crc32c::crc32c(&header[..12]) != number(12) {
            return Err(invalid("bytes came that are no message of kdump's"));
        }
        let json_len = number(0) as usize;
        let raw_len = number(4) as usize;
        check_lengths(json_len, raw_len)?;
        let frame = Self {
            json: read_bytes(input, json_len)?,
            raw: read_bytes(input, raw_len)?,
        };
        if frame.checksum() != number(8) {
            return Err(invalid("a message does not match its checksum"));
        }
        Ok(Some(frame))
    }
}

/// Memory is taken as the bytes come, so a false length takes none.
fn read_bytes(input: &mut impl Read, len: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.take(len as u64).read_to_end(&mut bytes)? < len {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cut_and_every_flipped_bit_is_noticed() {
        let frame = Frame {
            json: b"{}".into(),
            raw: b"bytes".into(),
        };
        let mut bytes = Vec::new();
        frame.write(&mut bytes).unwrap();
        assert_eq!(Frame::read(&mut &bytes[..]).unwrap(), Some(frame));
        for length in 1..bytes.len() {
            assert!(Frame::read(&mut &bytes[..length]).is_err(), "{length}");
        }
        for bit in 0..bytes.len() * 8 {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(Frame::read(&mut &damaged[..]).is_err(), "{bit}");
        }
    }

    #[test]
    fn what_a_login_script_prints_is_passed_over() {
        let mut bytes = b"Welcome!\nno line end".to_vec();
        write_greeting(&mut bytes).unwrap();
        assert_eq!(read_greeting(&mut &bytes[..]).unwrap(), Some(own_version()));
        let endless = &mut io::BufReader::new(io::repeat(b'y'));
        assert_eq!(read_greeting(endless).unwrap(), None);
    }
}
