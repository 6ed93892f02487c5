//! One leaf column of a row group: its values, and the two levels that say where each belongs.

use crate::decode::json::Json;
use crate::decode::shape::Shape;
use crate::decode::sink::{Scalar, Sink};
use crate::decode::{Fault, text};
use crate::vector::put_short_bytes;

/// How many of the optional and repeated fields above a value are there, or at which of the
/// repeated ones it starts a new item.
pub type Level = i16;

/// The widest decimals that fit Parquet's INT32.
pub const INT_DIGITS: u32 = 9;
/// The widest decimals that fit Parquet's INT64.
pub const LONG_DIGITS: u32 = 18;

const LENGTH_BYTES: usize = 4;

/// Of the vectors of values, each shape uses one.
#[derive(Default)]
pub struct Column {
    pub shape: Shape,
    /// The definition level of a value that is not null.
    pub defined: Level,
    pub is_repeated: bool,
    pub definitions: Vec<Level>,
    pub repetitions: Vec<Level>,
    pub bools: Vec<bool>,
    pub ints: Vec<i32>,
    pub longs: Vec<i64>,
    pub floats: Vec<f32>,
    pub doubles: Vec<f64>,
    /// Decimals that are too wide for `longs`.
    pub wide_decimals: Vec<i128>,
    /// Text and bytes as a page has them: each value after its length, in 4 bytes.
    pub bytes: Vec<u8>,
    /// Where each value ends in `bytes`.
    pub ends: Vec<usize>,
    pub rows: usize,
}

/// The fault of a value that its column cannot hold.
#[cold]
pub fn misfit() -> Fault {
    Fault::new("a value does not fit the type that its schema gives to its column")
}

impl Column {
    /// An empty column.
    pub fn new(shape: Shape, defined: Level, is_repeated: bool) -> Self {
        Self {
            shape,
            defined,
            is_repeated,
            ..Self::default()
        }
    }

    /// Adds the levels of a value, or of a null.
    #[inline(always)]
    pub fn levels(&mut self, definition: Level, repetition: Level) {
        self.definitions.push(definition);
        if self.is_repeated {
            self.repetitions.push(repetition);
        }
        self.rows += usize::from(repetition == 0);
    }

    /// Starts a value whose content will be appended to `bytes`.
    #[inline(always)]
    pub fn start_bytes(&mut self) {
        self.bytes.extend_from_slice(&[0; LENGTH_BYTES]);
    }

    /// Makes a value of what was appended since [`Self::start_bytes`].
    pub fn end_bytes(&mut self, repetition: Level) {
        let start = self.start_of(self.ends.len());
        let len = (self.bytes.len() - start - LENGTH_BYTES) as u32;
        self.bytes[start..start + LENGTH_BYTES].copy_from_slice(&len.to_le_bytes());
        self.ends.push(self.bytes.len());
        self.levels(self.defined, repetition);
    }

    /// Where the value of this number starts in `bytes`, with its length.
    #[inline(always)]
    pub fn start_of(&self, number: usize) -> usize {
        number.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    /// The text or the bytes of the value of this number.
    #[inline(always)]
    pub fn value(&self, number: usize) -> &[u8] {
        &self.bytes[self.start_of(number) + LENGTH_BYTES..self.ends[number]]
    }

    /// Adds a value that is not null.
    #[inline(always)]
    pub fn push(&mut self, value: Scalar, repetition: Level) -> Result<(), Fault> {
        match (&self.shape, value) {
            (Shape::Bytes, Scalar::Bytes(bytes)) => self.push_bytes(bytes),
            (Shape::Text, Scalar::Text(text)) => self.push_bytes(text.as_bytes()),
            (Shape::Long, Scalar::Integer(number) | Scalar::QuotedInteger(number)) => {
                self.longs.push(number)
            }
            (Shape::Int, Scalar::Integer(number)) => {
                self.ints.push(number.try_into().map_err(|_| misfit())?)
            }
            (Shape::Bool, Scalar::Bool(flag)) => self.bools.push(flag),
            (Shape::Double, Scalar::Double(number)) => self.doubles.push(number),
            (Shape::Instant(unit, _), Scalar::Instant(instant)) => {
                self.longs
                    .push(instant.count(*unit).try_into().map_err(|_| misfit())?);
            }
            (Shape::Text | Shape::Json, _) => return self.push_spelled(value, repetition),
            _ => self.push_rare(value)?,
        }
        self.levels(self.defined, repetition);
        Ok(())
    }

    #[inline(always)]
    fn push_bytes(&mut self, bytes: &[u8]) {
        self.bytes
            .extend_from_slice(&(bytes.len() as u32).to_le_bytes());
        put_short_bytes(&mut self.bytes, bytes);
        self.ends.push(self.bytes.len());
    }

    fn push_spelled(&mut self, value: Scalar, repetition: Level) -> Result<(), Fault> {
        self.start_bytes();
        if self.shape == Shape::Json {
            Json(&mut self.bytes).scalar(value)?;
        } else {
            text::put(value, &mut self.bytes);
        }
        self.end_bytes(repetition);
        Ok(())
    }

    fn push_rare(&mut self, value: Scalar) -> Result<(), Fault> {
        match (&self.shape, value) {
            (Shape::Unsigned, Scalar::QuotedUnsigned(number)) => self.longs.push(number as i64),
            (Shape::Float, Scalar::Float(number)) => self.floats.push(number),
            (Shape::Double, Scalar::Float(number)) => self.doubles.push(number.into()),
            (Shape::Double, Scalar::Integer(number) | Scalar::QuotedInteger(number)) => {
                self.doubles.push(number as f64);
            }
            (Shape::Double, Scalar::QuotedUnsigned(number)) => self.doubles.push(number as f64),
            (Shape::Date, Scalar::Date(days)) => self.ints.push(days),
            (&Shape::Decimal { precision, scale }, _) => {
                let number = text::as_decimal(value, precision, scale).ok_or_else(misfit)?;
                if precision <= INT_DIGITS {
                    self.ints.push(number as i32);
                } else if precision <= LONG_DIGITS {
                    self.longs.push(number as i64);
                } else {
                    self.wide_decimals.push(number);
                }
            }
            _ => return Err(misfit()),
        }
        Ok(())
    }

    /// Whether two of the last `count` values are equal.
    pub fn has_twins(&self, count: usize) -> bool {
        if count < 2 || self.ends.len() < count {
            return false;
        }
        let first = self.ends.len() - count;
        let mut values: Vec<_> = (first..self.ends.len()).map(|it| self.value(it)).collect();
        values.sort_unstable();
        values.windows(2).any(|pair| pair[0] == pair[1])
    }

    /// Takes back all that came after this many rows.
    pub fn keep_rows(&mut self, rows: usize) {
        while self.rows > rows {
            if self.definitions.pop() == Some(self.defined) {
                self.bools.pop();
                self.ints.pop();
                self.longs.pop();
                self.floats.pop();
                self.doubles.pop();
                self.wide_decimals.pop();
                self.ends.pop();
            }
            self.rows -= usize::from(self.repetitions.pop().unwrap_or(0) == 0);
        }
        self.bytes.truncate(self.ends.last().copied().unwrap_or(0));
    }

    /// About how much memory it takes.
    pub fn held_bytes(&self) -> usize {
        self.bytes.len() + 12 * self.definitions.len()
    }

    /// Keeps the room, whose pages are mapped already.
    pub fn clear(&mut self) {
        self.rows = 0;
        self.definitions.clear();
        self.repetitions.clear();
        self.bools.clear();
        self.ints.clear();
        self.longs.clear();
        self.floats.clear();
        self.doubles.clear();
        self.wide_decimals.clear();
        self.bytes.clear();
        self.ends.clear();
    }
}
