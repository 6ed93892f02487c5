//! Finding, in a damaged stretch, the batches whose own CRC points at what is wrong with them.

use super::correction::Correction;
use super::examine::examine;
use crate::codec::Inflater;
use crate::format::batch::{CURRENT_MAGIC, HEADER_BYTES, Header, MAGIC_AT, PREFIX_BYTES};
use crate::format::legacy;
use crate::types::{Offset, OffsetRange};
use crate::wire::Reader;

/// Kafka's default `message.max.bytes`. Heavier damage passes for one flipped bit with a chance
/// that grows with the batch: at this size about 1 in 500, before its records have to parse.
const FLIP_LIMIT_BYTES: usize = (1 << 20) + PREFIX_BYTES;
/// A wrong byte can be 255 things where a wrong bit can be 8, so the same odds need a batch 32
/// times as small.
const BYTE_LIMIT_BYTES: usize = 32 << 10;
/// A batch may end in this many zeros of its own, before those of a preallocated file.
const OWN_ZEROS: usize = 16;
/// Each size that is tried is one more chance in 2^32 of a false match.
const GUESSES: usize = 4;

/// A batch that can be had back.
pub struct Mended {
    /// From the stretch's start.
    pub at: usize,
    pub header: Header,
    pub first_offset: Offset,
    pub corrections: Vec<Correction>,
}

struct Search<'a> {
    /// The offsets that the stretch can have held.
    offsets: OffsetRange,
    inflater: &'a mut Inflater,
    /// How many more bytes may be gone over, which keeps the work linear whatever they hold.
    budget: usize,
}

/// The batches in `stretch` that can be had back, in order.
pub fn mend(stretch: &[u8], offsets: OffsetRange, inflater: &mut Inflater) -> Vec<Mended> {
    let mut search = Search {
        offsets,
        inflater,
        budget: 16 * stretch.len() + (64 << 20),
    };
    let zeros_start = stretch
        .iter()
        .rposition(|byte| *byte != 0)
        .map_or(0, |last| last + 1);
    let mut found = Vec::new();
    let mut at = 0;
    // Whether each batch so far has led to the next, so that one must start at `at`.
    let mut is_in_step = true;
    while at < zeros_start && search.budget > 0 {
        let rest = &stretch[at..];
        // A whole batch that the scanner passed over, and that no neighbour leads to, is a record's
        // value.
        if let Some(mended) = search.batch(rest, zeros_start - at)
            && (is_in_step || !mended.corrections.is_empty())
        {
            let size = mended.header.size() as usize;
            found.push(Mended { at, ..mended });
            at += size;
        } else if let Some(size) = confirmed_size(rest) {
            at += size;
        } else if let Some(distance) = search.next_header(rest, |_| true) {
            is_in_step = false;
            at += distance;
        } else {
            break;
        }
    }
    found
}

/// The size that a batch states, if the next one or the end is there.
fn confirmed_size(bytes: &[u8]) -> Option<usize> {
    let header = Header::parse(bytes).filter(Header::has_possible_length)?;
    let size = header.size() as usize;
    let rest = bytes.get(size..)?;
    let is_header = |next: Header| next.has_plausible_fields() && next.length != 0;
    if rest.is_empty() || Header::parse(rest).is_some_and(is_header) {
        Some(size)
    } else {
        None
    }
}

/// Where a legacy message's key and value say that it ends.
fn legacy_size(bytes: &[u8], magic: i8) -> Option<usize> {
    let mut input = Reader(bytes.get(legacy::key_at(magic)..)?);
    for _ in 0..2 {
        input.i32().and_then(|len| input.nullable(len)).ok()?;
    }
    Some(bytes.len() - input.0.len())
}

impl Search<'_> {
    fn spend(&mut self, bytes: usize) {
        self.budget = self.budget.saturating_sub(bytes);
    }

    /// The first header of magic 2 after the start, with offsets that belong in the stretch.
    fn next_header(&mut self, bytes: &[u8], is_wanted: impl Fn(&Header) -> bool) -> Option<usize> {
        let fits = |header: Header| {
            header.has_plausible_fields()
                && self.offsets.contains(header.base_offset)
                && is_wanted(&header)
        };
        let magics = memchr::memchr_iter(CURRENT_MAGIC as u8, bytes.get(MAGIC_AT + 1..)?);
        let found = magics
            .map(|at| at + 1)
            .find(|at| Header::parse(&bytes[*at..]).is_some_and(fits));
        self.spend(found.unwrap_or(bytes.len()));
        found
    }

    /// The batch that `bytes` starts with. Only zeros follow `zeros_start`.
    fn batch(&mut self, bytes: &[u8], zeros_start: usize) -> Option<Mended> {
        let stated = Header::parse(bytes);
        let mut head = [0; HEADER_BYTES];
        let len = bytes.len().min(HEADER_BYTES);
        head[..len].copy_from_slice(&bytes[..len]);
        let stated_magic = head[MAGIC_AT] as i8;
        for magic in [CURRENT_MAGIC, 1, 0] {
            head[MAGIC_AT] = magic as u8;
            let Some(header) = Header::parse(&head[..len]) else {
                continue;
            };
            let Some(size) = self.size_by_crc(&header, bytes, zeros_start) else {
                continue;
            };
            let length = (size - PREFIX_BYTES) as i32;
            let mut corrections = Vec::new();
            if length != header.length {
                corrections.push(Correction::Length {
                    stated: header.length,
                    actual: length,
                });
            }
            if magic != stated_magic {
                corrections.push(Correction::Magic {
                    stated: stated_magic,
                    actual: magic,
                });
            }
            return self.confirmed(&bytes[..size], corrections);
        }
        let header =
            stated.filter(|header| header.has_known_magic() && header.has_possible_length())?;
        let batch = bytes
            .get(..header.size() as usize)
            .filter(|batch| batch.len() <= FLIP_LIMIT_BYTES)?;
        self.spend(4 * batch.len());
        self.confirmed(batch, vec![wrong_byte(&header, batch)?])
    }

    /// The sizes that anything suggests for a batch of magic 2.
    fn likely_sizes(&mut self, header: &Header, bytes: &[u8], zeros_start: usize) -> Vec<usize> {
        let mut sizes = vec![header.size() as usize];
        let follows = |next: &Header| {
            let distance = next.base_offset - header.last_offset();
            (1..=i32::MAX.into()).contains(&distance)
        };
        let next = self.next_header(bytes, follows);
        sizes.extend(next);
        // The next batch may be damaged too, and still start with the offset that follows.
        let next_offset = header.next_offset().0.to_be_bytes();
        let body = bytes
            .get(HEADER_BYTES..next.unwrap_or(bytes.len()))
            .unwrap_or_default();
        for at in memchr::memmem::find_iter(body, &next_offset).take(GUESSES) {
            sizes.push(HEADER_BYTES + at);
        }
        // Unless the very next batch is there, this one may be the last before zeros or the end.
        if !next.is_some_and(|at| bytes[at..].starts_with(&next_offset)) {
            sizes.extend(zeros_start..=zeros_start + OWN_ZEROS);
            sizes.push(bytes.len());
        }
        sizes
    }

    /// The size, of those that anything suggests, at which the batch matches its CRC.
    fn size_by_crc(&mut self, header: &Header, bytes: &[u8], zeros_start: usize) -> Option<usize> {
        let mut sizes = if header.is_legacy() {
            Vec::from_iter(legacy_size(bytes, header.magic))
        } else if header.has_plausible_fields() || header.base_offset.0 < 0 {
            self.likely_sizes(header, bytes, zeros_start)
        } else {
            return None;
        };
        sizes.retain(|size| (legacy::least_size(header.magic)..=bytes.len()).contains(size));
        sizes.sort_unstable();
        let (crc, mut done) = header.checksum();
        let mut value = 0;
        // A legacy CRC covers the magic, which may be the wrong byte.
        if header.is_legacy() {
            value = crc.of(&[header.magic as u8]);
            done += 1;
        }
        for size in sizes {
            self.spend(size - done);
            value = crc.append(value, &bytes[done..size]);
            done = size;
            if value == header.crc {
                return Some(size);
            }
        }
        None
    }

    /// The batch after `corrections`, if it then matches its CRC and its records parse.
    fn confirmed(&mut self, batch: &[u8], corrections: Vec<Correction>) -> Option<Mended> {
        let mut batch = batch.to_vec();
        for correction in &corrections {
            correction.apply(&mut batch);
        }
        let header = Header::parse(&batch)?;
        let is_possible = header.has_known_magic()
            && header.has_possible_length()
            && header.impossibility().is_none();
        if !is_possible || !header.crc_matches(&batch) {
            return None;
        }
        let inside = examine(&header, &batch, self.inflater).ok()?;
        Some(Mended {
            at: 0,
            header,
            first_offset: inside.first_offset,
            corrections,
        })
    }
}

/// The one bit or byte, in what the CRC covers or in the CRC itself, that explains the mismatch.
fn wrong_byte(header: &Header, batch: &[u8]) -> Option<Correction> {
    let (crc, from) = header.checksum();
    let difference = crc.of(&batch[from..]) ^ header.crc;
    let may_be_a_byte = batch.len() <= BYTE_LIMIT_BYTES;

    let in_checksum = header.checksum_field().zip(difference.to_be_bytes());
    let in_checksum: Vec<_> = in_checksum.filter(|(_, mask)| *mask != 0).collect();
    if let [(byte, mask)] = in_checksum[..]
        && (may_be_a_byte || mask.is_power_of_two())
    {
        return Some(guess(byte, mask));
    }
    let covered = batch.len() - from;
    if let Some((byte, mask)) = crc.locate_flip(difference, covered) {
        return Some(guess(from + byte, mask));
    }
    if may_be_a_byte && let Some((byte, mask)) = crc.locate_byte(difference, covered) {
        return Some(guess(from + byte, mask));
    }
    None
}

fn guess(byte: usize, mask: u8) -> Correction {
    if mask.is_power_of_two() {
        Correction::FlippedBit { byte, mask }
    } else {
        Correction::WrongByte { byte, mask }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::Codec;
    use crate::format::builder::BatchBuilder;
    use crate::format::record::Content;
    use crate::types::Timestamp;

    fn batch(magic: i8, codec: Codec, value: &[u8]) -> Vec<u8> {
        let (mut builder, mut bytes) = (BatchBuilder::default(), Vec::new());
        let template = Header {
            magic,
            attributes: codec as i16,
            ..Header::BLANK
        };
        builder.push(
            &template,
            Offset(7),
            Timestamp(9),
            &Content {
                value: Some(value),
                ..Content::default()
            },
        );
        builder.finish(&mut bytes);
        bytes
    }

    fn mended(mut bytes: Vec<u8>) -> Option<Vec<u8>> {
        let found = mend(&bytes, OffsetRange::ALL, &mut Inflater::new(1 << 22)).pop()?;
        found
            .corrections
            .iter()
            .for_each(|correction| correction.apply(&mut bytes));
        Some(bytes)
    }

    #[test]
    fn any_one_byte_of_a_small_batch_is_put_right_and_none_of_a_large_one() {
        for (magic, len, is_mended) in
            [(2, 100, true), (1, 100, true), (2, BYTE_LIMIT_BYTES, false)]
        {
            let sound = batch(magic, Codec::None, &vec![7; len]);
            for at in [22, 40, sound.len() - 50, sound.len() - 2] {
                let mut bytes = sound.clone();
                bytes[at] ^= 0xa6;
                assert_eq!(
                    mended(bytes),
                    is_mended.then(|| sound.clone()),
                    "magic {magic}, byte {at}"
                );
            }
        }
    }

    #[test]
    fn any_one_bit_that_the_crc_can_speak_for_is_put_right() {
        for (magic, codec) in [
            (2, Codec::None),
            (2, Codec::Lz4),
            (1, Codec::Gzip),
            (1, Codec::None),
            (0, Codec::None),
        ] {
            let sound = batch(magic, codec, b"a value");
            let is_unguarded = |byte: usize| byte < 8 || (magic == 2 && (12..16).contains(&byte));
            for bit in (0..sound.len() * 8).filter(|bit| !is_unguarded(bit / 8)) {
                let mut bytes = sound.clone();
                bytes[bit / 8] ^= 1 << (bit % 8);
                assert_eq!(
                    mended(bytes).as_ref(),
                    Some(&sound),
                    "magic {magic}, bit {bit}"
                );
            }
        }
    }

    #[test]
    fn two_flipped_bits_and_one_in_a_large_batch_are_left_alone() {
        let sound = batch(2, Codec::None, b"a value");
        for bit in 21 * 8..(sound.len() - 1) * 8 {
            let mut bytes = sound.clone();
            bytes[bit / 8] ^= 1 << (bit % 8);
            bytes[sound.len() - 1] ^= 1;
            assert_eq!(mended(bytes), None, "bit {bit}");
        }
        let mut large = batch(2, Codec::None, &vec![b'v'; FLIP_LIMIT_BYTES]);
        large[1000] ^= 1;
        assert_eq!(mended(large), None);
    }
}
