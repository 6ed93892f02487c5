//! The pages of a column of text or bytes.
//!
//! These columns are most of an export. The parquet crate wants a counted handle for each value,
//! and copies it twice. Here the values already lie as a page has them, and are compressed in
//! place.
//!
//! | A data page, of version 1 | |
//! |---|---|
//! | Repetition levels, if the column has any | their length in 4 bytes, and a run |
//! | Definition levels | the same |
//! | Plain values | each one's length in 4 bytes, and its bytes |
//! | Or numbers in the dictionary | their width in bits, in 1 byte, and a run |
//!
//! A run starts with a varint. An even one is twice the count of one value, which follows. An odd
//! one is twice the count of groups, plus 1, and each group has 8 values, packed from the low bits.

use std::ops::Range;

use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::data_type::ByteArray;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

use super::column::{Column, Level};
use crate::codec::quick_snappy;
use crate::decode::shape::Shape;
use crate::wire::put_unsigned_varint;

/// The plain values of one page take about this much.
pub const PAGE_BYTES: usize = 128 << 10;
const MOST_PAGE_LEVELS: usize = 20_000;
/// Names, states and countries fit. For a column of ids, the search for repeats ends early.
const MOST_DICTIONARY_BYTES: usize = 128 << 10;
/// A value takes at least 4 of those bytes, so the table never fills, and a number fits 16 bits.
const MOST_DICTIONARY_SLOTS: usize = 1 << 16;
/// Values that were made to have the same hash must not cost the square of their count.
const MOST_PROBES: usize = 100;
/// The footer holds the least and the greatest value of each chunk, unless they are longer.
const MOST_STATISTIC_BYTES: usize = 256;

/// The different values of a column.
struct Dictionary {
    /// For each entry, the number of the column's first value that is it.
    firsts: Vec<usize>,
    /// The entries, as their page has them.
    plain: Vec<u8>,
    /// For each of the column's values, the number of its entry.
    numbers: Vec<u16>,
}

impl Dictionary {
    /// `None` if the column has no values, or too many different ones.
    fn of(column: &Column) -> Option<Self> {
        let count = column.ends.len();
        if count == 0 {
            return None;
        }
        let mut dictionary = Self {
            firsts: Vec::new(),
            plain: Vec::new(),
            numbers: Vec::with_capacity(count),
        };
        // An open hash table. A slot has the number of an entry, plus 1.
        let mut slots = vec![0_u16; (2 * count).next_power_of_two().min(MOST_DICTIONARY_SLOTS)];
        let mut entries: Vec<&[u8]> = Vec::new();
        let mut start = 0;
        for (number, &end) in column.ends.iter().enumerate() {
            let value = &column.bytes[start..end];
            start = end;
            let mut slot = hash(value) & (slots.len() - 1);
            let mut probes = 0;
            while slots[slot] != 0 && entries[usize::from(slots[slot]) - 1] != value {
                slot = (slot + 1) & (slots.len() - 1);
                probes += 1;
            }
            if slots[slot] == 0 {
                if probes > MOST_PROBES
                    || dictionary.plain.len() + value.len() > MOST_DICTIONARY_BYTES
                {
                    return None;
                }
                entries.push(value);
                dictionary.firsts.push(number);
                dictionary.plain.extend_from_slice(value);
                slots[slot] = entries.len() as u16;
            }
            dictionary.numbers.push(slots[slot] - 1);
        }
        Some(dictionary)
    }
}

/// A hash of a value with its length before it, which makes at least 4 bytes.
#[inline]
fn hash(value: &[u8]) -> usize {
    let mix =
        |state: u64, word: u64| (state.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut state = 0;
    for word in value.as_chunks::<8>().0 {
        state = mix(state, u64::from_le_bytes(*word));
    }
    let last = match value.last_chunk::<8>() {
        Some(word) => u64::from_le_bytes(*word),
        None => value
            .last_chunk()
            .map_or(0, |it| u32::from_le_bytes(*it).into()),
    };
    (mix(state, last) >> 48) as usize
}

/// Writes pages, and keeps count of them.
struct Pages<W> {
    writer: W,
    plain_bytes: usize,
    written_bytes: u64,
}

impl<W: PageWriter> Pages<W> {
    /// `page` makes a page of the compressed parts.
    fn write(&mut self, parts: &[&[u8]], page: impl FnOnce(bytes::Bytes) -> Page) -> Result<()> {
        let len: usize = parts.iter().map(|part| part.len()).sum();
        let mut compressed = Vec::with_capacity(len / 2 + 64);
        quick_snappy::compress(parts, &mut compressed);
        let page = CompressedPage::new(page(compressed.into()), len);
        let written = self.writer.write_page(page)?;
        self.plain_bytes += written.uncompressed_size;
        self.written_bytes += written.bytes_written;
        Ok(())
    }
}

/// Writes the column's pages, and gives what the file's footer says of them.
pub fn write(
    column: &Column,
    described: &ColumnDescPtr,
    writer: impl PageWriter,
) -> Result<ColumnCloseResult> {
    let mut pages = Pages {
        writer,
        plain_bytes: 0,
        written_bytes: 0,
    };
    let mut metadata = ColumnChunkMetaData::builder(described.clone());
    let mut encodings = vec![Encoding::PLAIN, Encoding::RLE];
    let mut dictionary = None;
    if column.shape == Shape::Text {
        dictionary = Dictionary::of(column);
    }
    if let Some(dictionary) = &dictionary {
        pages.write(&[&dictionary.plain], |buf| Page::DictionaryPage {
            buf,
            num_values: dictionary.firsts.len() as u32,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        })?;
        encodings.push(Encoding::RLE_DICTIONARY);
        metadata = metadata.set_dictionary_page_offset(Some(0));
    }
    metadata = metadata.set_data_page_offset(pages.written_bytes as i64);
    write_data_pages(column, described, dictionary.as_ref(), &mut pages)?;
    pages.writer.close()?;
    // Nobody chooses row groups by the raw bytes of their values.
    if described.path().parts() != ["value"] {
        metadata = metadata.set_statistics(match &dictionary {
            Some(dictionary) => statistics(column, dictionary.firsts.iter().copied()),
            None => statistics(column, 0..column.ends.len()),
        });
    }
    let metadata = metadata
        .set_compression(Compression::SNAPPY)
        .set_encodings(encodings)
        .set_num_values(column.definitions.len() as i64)
        .set_total_compressed_size(pages.written_bytes as i64)
        .set_total_uncompressed_size(pages.plain_bytes as i64);
    Ok(ColumnCloseResult {
        bytes_written: pages.written_bytes,
        rows_written: column.rows as u64,
        metadata: metadata.build()?,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    })
}

/// The levels of one page, and the values that they stand for.
#[derive(Default)]
struct Span {
    levels: Range<usize>,
    values: Range<usize>,
}

impl Span {
    /// The span of the next page. It ends where a row does.
    fn next(&self, column: &Column, most_bytes: usize) -> Self {
        let mut level = self.levels.end;
        let mut value = self.values.end;
        let start = column.start_of(value);
        let last_value = column
            .ends
            .partition_point(|end| end.saturating_sub(start) < most_bytes);
        let end_level = column.definitions.len().min(level + MOST_PAGE_LEVELS);
        // Without nulls and lists, each level is a value and a row.
        if !column.is_repeated && column.ends.len() == column.definitions.len() {
            let span = level..end_level.min(last_value + 1);
            return Self {
                levels: span.clone(),
                values: span,
            };
        }
        let is_inside_row = |level: usize| column.repetitions.get(level).is_some_and(|it| *it > 0);
        while (level < end_level && value <= last_value) || is_inside_row(level) {
            value += usize::from(column.definitions[level] == column.defined);
            level += 1;
        }
        Self {
            levels: self.levels.end..level,
            values: self.values.end..value,
        }
    }
}

fn write_data_pages(
    column: &Column,
    described: &ColumnDescPtr,
    dictionary: Option<&Dictionary>,
    pages: &mut Pages<impl PageWriter>,
) -> Result<()> {
    let most_bytes = dictionary.map_or(PAGE_BYTES, |_| usize::MAX);
    let mut span = Span::default();
    let mut head = Vec::new();
    while span.levels.end < column.definitions.len() {
        span = span.next(column, most_bytes);
        head.clear();
        if column.is_repeated {
            let levels = &column.repetitions[span.levels.clone()];
            put_levels(levels, described.max_rep_level(), &mut head);
        }
        put_levels(
            &column.definitions[span.levels.clone()],
            column.defined,
            &mut head,
        );
        let mut plain = &[][..];
        let mut encoding = Encoding::PLAIN;
        if let Some(dictionary) = dictionary {
            let width = bits_for(dictionary.firsts.len() as u16 - 1);
            head.push(width as u8);
            put_run(
                &dictionary.numbers[span.values.clone()],
                |it| it,
                width,
                &mut head,
            );
            encoding = Encoding::RLE_DICTIONARY;
        } else {
            plain =
                &column.bytes[column.start_of(span.values.start)..column.start_of(span.values.end)];
        }
        pages.write(&[&head, plain], |buf| Page::DataPage {
            buf,
            num_values: span.levels.len() as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })?;
    }
    Ok(())
}

fn bits_for(greatest: u16) -> u32 {
    greatest.max(1).ilog2() + 1
}

fn put_levels(levels: &[Level], greatest: Level, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    put_run(levels, |it| it as u16, bits_for(greatest as u16), out);
    let len = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&len.to_le_bytes());
}

fn put_run<T: Copy + PartialEq>(
    values: &[T],
    number: impl Fn(T) -> u16,
    width: u32,
    out: &mut Vec<u8>,
) {
    let Some(first) = values.first() else {
        return;
    };
    // Each is equal to the next.
    if values[1..] == values[..values.len() - 1] {
        put_unsigned_varint(out, 2 * values.len() as u64);
        out.extend_from_slice(&number(*first).to_le_bytes()[..width.div_ceil(8) as usize]);
        return;
    }
    put_unsigned_varint(out, 2 * values.len().div_ceil(8) as u64 + 1);
    for group in values.chunks(8) {
        let mut bits = 0_u128;
        for value in group.iter().rev() {
            bits = bits << width | u128::from(number(*value));
        }
        out.extend_from_slice(&bits.to_le_bytes()[..width as usize]);
    }
}

/// `candidates` are the numbers of the values among which are the least and the greatest.
fn statistics(column: &Column, candidates: impl Iterator<Item = usize>) -> Statistics {
    let mut values = candidates.map(|number| Ordered::of(column.value(number)));
    let mut least = None;
    let mut greatest = None;
    if let Some(first) = values.next() {
        let mut low = first;
        let mut high = first;
        for value in values {
            if value < low {
                low = value;
            } else if value > high {
                high = value;
            }
        }
        if low.1.len().max(high.1.len()) <= MOST_STATISTIC_BYTES {
            least = Some(ByteArray::from(low.1.to_vec()));
            greatest = Some(ByteArray::from(high.1.to_vec()));
        }
    }
    let nulls = (column.definitions.len() - column.ends.len()) as u64;
    Statistics::byte_array(least, greatest, None, Some(nulls), false)
}

/// Bytes with their first eight as a number, which settles most comparisons without a call.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Ordered<'a>(u64, &'a [u8]);

impl<'a> Ordered<'a> {
    #[inline]
    fn of(bytes: &'a [u8]) -> Self {
        if let Some(first) = bytes.first_chunk() {
            return Self(u64::from_be_bytes(*first), bytes);
        }
        let mut first = [0; 8];
        first[..bytes.len()].copy_from_slice(bytes);
        Self(u64::from_be_bytes(first), bytes)
    }
}
