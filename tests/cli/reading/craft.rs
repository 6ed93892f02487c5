//! Batches built byte by byte, without the product.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::fs;
use std::path::{Path, PathBuf};

pub const FIRST_LOG: &str = "00000000000000000000.log";
pub const TIME: i64 = 1_610_629_127_000;
pub const GZIP: i16 = 1;
pub const SNAPPY: i16 = 2;
pub const LZ4: i16 = 3;
pub const ZSTD: i16 = 4;
pub const TRANSACTIONAL: i16 = 0x10;
pub const CONTROL: i16 = 0x20;

pub fn varint(number: i64) -> Vec<u8> {
    let (mut rest, mut out) = (((number << 1) ^ (number >> 63)) as u64, Vec::new());
    while rest > 127 {
        out.push(rest as u8 | 128);
        rest >>= 7;
    }
    out.push(rest as u8);
    out
}

fn sized(bytes: Option<&[u8]>) -> Vec<u8> {
    bytes.map_or(varint(-1), |bytes| {
        [&varint(bytes.len() as i64), bytes].concat()
    })
}

/// A record `delta` offsets and milliseconds into its batch.
pub fn record(
    delta: i64,
    key: Option<&[u8]>,
    value: Option<&[u8]>,
    headers: &[(&[u8], Option<&[u8]>)],
) -> Vec<u8> {
    let mut body = [
        vec![0],
        varint(delta),
        varint(delta),
        sized(key),
        sized(value),
        varint(headers.len() as i64),
    ]
    .concat();
    body.extend(
        headers
            .iter()
            .flat_map(|(key, value)| [sized(Some(key)), sized(*value)].concat()),
    );
    sized(Some(&body))
}

/// A header's fields. Unless said otherwise a record's time is [`TIME`] plus its offset.
#[derive(Clone, Copy)]
pub struct Head {
    pub offset: i64,
    pub count: i32,
    pub attributes: i16,
    pub producer: i64,
    pub time: i64,
}

impl Head {
    pub fn at(offset: i64) -> Self {
        Self {
            offset,
            count: 1,
            attributes: 0,
            producer: -1,
            time: TIME.wrapping_add(offset),
        }
    }

    /// The batch, with a true length and CRC whatever `body` is.
    pub fn around(self, body: &[u8]) -> Vec<u8> {
        let (last, epoch) = (self.count.max(1) - 1, self.producer.min(0));
        let covered: [&[u8]; 9] = [
            &self.attributes.to_be_bytes(),
            &last.to_be_bytes(),
            &self.time.to_be_bytes(),
            &self.time.wrapping_add(last.into()).to_be_bytes(),
            &self.producer.to_be_bytes(),
            &(epoch as i16).to_be_bytes(),
            &(epoch as i32).to_be_bytes(),
            &self.count.to_be_bytes(),
            body,
        ];
        let covered = covered.concat();
        let (length, crc) = (covered.len() as u32 + 9, crc32c::crc32c(&covered));
        [
            &self.offset.to_be_bytes()[..],
            &length.to_be_bytes(),
            &[0, 0, 0, 0, 2],
            &crc.to_be_bytes(),
            &covered,
        ]
        .concat()
    }
}

pub fn keyed(offset: i64, key: Option<&[u8]>, value: Option<&[u8]>) -> Vec<u8> {
    Head::at(offset).around(&record(0, key, value, &[]))
}

pub fn batch(offset: i64, value: &[u8]) -> Vec<u8> {
    keyed(offset, None, Some(value))
}

/// One batch for each value, from offset 0.
pub fn log_of<V: AsRef<[u8]>>(values: impl IntoIterator<Item = V>) -> Vec<u8> {
    (0..)
        .zip(values)
        .flat_map(|(offset, value)| batch(offset, value.as_ref()))
        .collect()
}

pub fn control(offset: i64, producer: i64, kind: u8, value: &[u8]) -> Vec<u8> {
    let head = Head {
        attributes: CONTROL | TRANSACTIONAL,
        producer,
        ..Head::at(offset)
    };
    head.around(&record(0, Some(&[0, 0, 0, kind]), Some(value), &[]))
}

/// A short input is stored as it is.
pub fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = libdeflater::Compressor::new(libdeflater::CompressionLvl::new(1).unwrap());
    let mut out = vec![0; encoder.gzip_compress_bound(plain.len())];
    let len = encoder.gzip_compress(plain, &mut out).unwrap();
    out[..len].to_vec()
}

/// A message of magic 0 or 1 with a null key.
pub fn legacy(offset: i64, magic: u8, attributes: i16, value: &[u8]) -> Vec<u8> {
    let (time, size) = (TIME.to_be_bytes(), (value.len() as u32).to_be_bytes());
    let covered = [
        &[magic, attributes as u8],
        &time[..8 * usize::from(magic)],
        &[0xff; 4],
        &size,
        value,
    ]
    .concat();
    let (length, crc) = (covered.len() as u32 + 4, crc32fast::hash(&covered));
    [
        &offset.to_be_bytes()[..],
        &length.to_be_bytes(),
        &crc.to_be_bytes(),
        &covered,
    ]
    .concat()
}

/// Writes a file, and the directories above it.
pub fn put(dir: impl AsRef<Path>, name: &str, bytes: &[u8]) -> PathBuf {
    let path = dir.as_ref().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}
