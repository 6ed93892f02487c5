//! gzip, snappy, LZ4 and zstd, in the framings that Kafka reads and writes.

mod gzip;
mod lz4;
mod output;
#[cfg(feature = "parquet")]
pub mod quick_snappy;
mod snappy;
mod zstd;

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use lz4::HeaderChecksum;
pub use output::InflateError;
use output::Output;

/// The discriminants are those of a batch's attributes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Codec {
    #[default]
    None = 0,
    Gzip = 1,
    Snappy = 2,
    Lz4 = 3,
    Zstd = 4,
}

impl Codec {
    /// Each codec, at the place of its number in a batch's attributes.
    pub const ALL: [Self; 5] = [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];

    /// Kafka's name for it.
    pub fn name(self) -> &'static str {
        ["none", "gzip", "snappy", "lz4", "zstd"][self as usize]
    }

    /// Appends `plain` to `out`, compressed.
    pub fn compress(self, plain: &[u8], checksum: HeaderChecksum, out: &mut Vec<u8>) {
        match self {
            Self::None => out.extend_from_slice(plain),
            Self::Gzip => gzip::compress(plain, out),
            Self::Snappy => snappy::compress(plain, out),
            Self::Lz4 => lz4::compress(plain, checksum, out),
            Self::Zstd => zstd::compress(plain, out),
        }
    }
}

/// Each thread may inflate this much on its own. Only one at a time may go beyond.
pub const OWN_BUDGET_BYTES: usize = 4 << 20;
static BEYOND_BUDGET: Mutex<()> = Mutex::new(());
thread_local!(static HAS_TURN: Cell<bool> = const { Cell::new(false) });

/// A thread's turn to go beyond the budget.
struct Turn {
    _held: MutexGuard<'static, ()>,
}

impl Turn {
    /// `None` if this thread has the turn already, and would wait for itself.
    fn take() -> Option<Self> {
        if HAS_TURN.replace(true) {
            return None;
        }
        Some(Self {
            _held: BEYOND_BUDGET.lock().unwrap_or_else(PoisonError::into_inner),
        })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        HAS_TURN.set(false);
    }
}

/// Inflates one batch after another, reusing its buffer and the codecs' state.
pub struct Inflater {
    limit_bytes: usize,
    buffer: Vec<u8>,
    decoders: Decoders,
}

#[derive(Default)]
struct Decoders {
    gzip: Option<libdeflater::Decompressor>,
    zstd: Option<::zstd::zstd_safe::DCtx<'static>>,
}

/// A batch's plain bytes. While a large one lives, other threads wait to inflate theirs.
pub struct Inflated<'a> {
    pub bytes: Cow<'a, [u8]>,
    _turn: Option<Turn>,
}

impl Inflater {
    /// It refuses a batch that would be larger than the limit.
    pub fn new(limit_bytes: usize) -> Self {
        Self {
            limit_bytes,
            buffer: Vec::new(),
            decoders: Decoders::default(),
        }
    }

    /// Decompresses a batch's records. They stay valid until the next call.
    #[inline]
    pub fn inflate<'a>(
        &'a mut self,
        codec: Codec,
        checksum: HeaderChecksum,
        input: &'a [u8],
    ) -> Result<Inflated<'a>, InflateError> {
        if codec == Codec::None {
            return Ok(Inflated {
                bytes: input.into(),
                _turn: None,
            });
        }
        let own_limit = self.limit_bytes.min(OWN_BUDGET_BYTES);
        match self
            .decoders
            .run(codec, checksum, input, &mut self.buffer, own_limit)
        {
            Err(InflateError::TooLarge) if self.limit_bytes > own_limit => {
                let turn = Turn::take();
                let mut bytes = Vec::new();
                let len =
                    self.decoders
                        .run(codec, checksum, input, &mut bytes, self.limit_bytes)?;
                bytes.truncate(len);
                Ok(Inflated {
                    bytes: bytes.into(),
                    _turn: turn,
                })
            }
            result => Ok(Inflated {
                bytes: self.buffer[..result?].into(),
                _turn: None,
            }),
        }
    }
}

impl Decoders {
    fn run(
        &mut self,
        codec: Codec,
        checksum: HeaderChecksum,
        input: &[u8],
        buffer: &mut Vec<u8>,
        limit: usize,
    ) -> Result<usize, InflateError> {
        // One byte more than is allowed tells "exactly the limit" from "over it".
        let mut out = Output {
            buffer,
            len: 0,
            limit: limit.saturating_add(1),
        };
        match codec {
            Codec::None => unreachable!("plain batches are borrowed"),
            Codec::Gzip => gzip::inflate(self.gzip.get_or_insert_default(), input, &mut out)?,
            Codec::Snappy => snappy::inflate(input, &mut out)?,
            Codec::Lz4 => lz4::inflate(input, checksum, &mut out)?,
            Codec::Zstd => zstd::inflate(self.zstd.get_or_insert_default(), input, &mut out)?,
        }
        if out.len > limit {
            Err(InflateError::TooLarge)
        } else {
            Ok(out.len)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packed(codec: Codec, plain: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        codec.compress(plain, HeaderChecksum::Standard, &mut out);
        out
    }

    #[test]
    fn odd_framings_are_read_or_refused_as_kafka_does() {
        let edited = |codec: Codec, edit: &dyn Fn(&mut Vec<u8>)| {
            let mut packed = Vec::new();
            codec.compress(b"some records", HeaderChecksum::Standard, &mut packed);
            edit(&mut packed);
            inflate(codec, &packed, 1 << 20).ok()
        };
        let whole = Some(b"some records".to_vec());
        assert_eq!(edited(Codec::Gzip, &|bytes| bytes[3] |= 0x20), whole);
        assert_eq!(
            edited(Codec::Gzip, &|bytes| bytes.extend([0x1f, 0x8b, 8, 0])),
            whole
        );
        assert_eq!(
            edited(Codec::Snappy, &|bytes| bytes.extend([1, 2, 3])),
            whole
        );
        assert_eq!(
            edited(Codec::Gzip, &|bytes| drop(
                bytes.splice(3..10, [2, 0, 0, 0, 0, 0, 0, 0, 0])
            )),
            None
        );
        let with_window = |window| {
            inflate(
                Codec::Zstd,
                &[0x28, 0xb5, 0x2f, 0xfd, 0, window, 9, 0, 0, b'x'],
                1 << 20,
            )
            .ok()
        };
        assert_eq!(
            [with_window(0x88), with_window(0x89)],
            [Some(b"x".to_vec()), None]
        );
        let cut_before_its_checksum =
            |bytes: &mut Vec<u8>| drop(bytes.splice(4..7, [0x64, 0x40, 0xa7]));
        assert_eq!(edited(Codec::Lz4, &cut_before_its_checksum), None);
        assert_eq!(
            edited(Codec::Lz4, &|bytes| (
                cut_before_its_checksum(bytes),
                bytes.extend([0; 4])
            )
                .0),
            whole
        );
    }

    fn inflate(codec: Codec, input: &[u8], limit: usize) -> Result<Vec<u8>, InflateError> {
        Inflater::new(limit)
            .inflate(codec, HeaderChecksum::Standard, input)
            .map(|plain| plain.bytes.to_vec())
    }

    #[test]
    fn every_codec_reads_back_up_to_the_limit_exactly() {
        for len in [1, 100_000, OWN_BUDGET_BYTES + 5] {
            let plain: Vec<u8> = (0..len).map(|n| (n / 1000) as u8).collect();
            for codec in &Codec::ALL[1..] {
                let input = packed(*codec, &plain);
                assert!(
                    inflate(*codec, &input, len) == Ok(plain.clone()),
                    "{codec:?} {len}"
                );
                assert_eq!(
                    inflate(*codec, &input, len - 1),
                    Err(InflateError::TooLarge),
                    "{codec:?} {len}"
                );
            }
        }
    }

    #[test]
    fn a_second_frame_is_read_by_all_but_lz4() {
        for codec in &Codec::ALL[1..] {
            let want: &[u8] = if *codec == Codec::Lz4 {
                b"abc"
            } else {
                b"abcabc"
            };
            assert_eq!(
                inflate(*codec, &packed(*codec, b"abc").repeat(2), 100).unwrap(),
                want,
                "{codec:?}"
            );
        }
    }

    #[test]
    fn junk_after_the_end_is_an_error_for_zstd_and_not_for_gzip() {
        let with_junk =
            |codec| inflate(codec, &[packed(codec, b"abc"), vec![0xff; 9]].concat(), 100);
        assert_eq!(with_junk(Codec::Gzip).unwrap(), b"abc");
        assert!(matches!(
            with_junk(Codec::Zstd),
            Err(InflateError::Corrupt(_))
        ));
    }

    #[test]
    fn cut_input_never_gives_the_whole() {
        let plain = b"a record, a record, and another record";
        for codec in &Codec::ALL[1..] {
            let input = packed(*codec, plain);
            for len in 0..input.len() {
                assert_ne!(
                    inflate(*codec, &input[..len], 100).unwrap_or_default(),
                    plain,
                    "{codec:?} {len}"
                );
            }
        }
    }

    #[test]
    fn snappy_without_the_xerial_header_is_one_raw_block() {
        assert_eq!(
            inflate(Codec::Snappy, &[3, 8, b'a', b'b', b'c'], 100).unwrap(),
            b"abc"
        );
    }

    #[test]
    fn the_lz4_header_checksum_of_magic_0_passes_only_there() {
        let mut input = Vec::new();
        Codec::Lz4.compress(b"abc", HeaderChecksum::Magic0, &mut input);
        assert_eq!(input[..7], [0x04, 0x22, 0x4d, 0x18, 0x60, 0x40, 0x1a]);
        assert!(inflate(Codec::Lz4, &input, 100).is_err());
        assert!(
            Inflater::new(100)
                .inflate(Codec::Lz4, HeaderChecksum::Magic0, &input)
                .is_ok()
        );
    }
}
