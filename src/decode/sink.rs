//! What a reader tells of a body, whatever its format.

use std::sync::atomic::{AtomicU64, Ordering};

use super::fault::Result;

/// The name of a field.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: Box<str>,
    /// No other text has this number, so a sink can know a name again without comparing it.
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    pub serial: u64,
    /// `,"name":`
    pub(super) json: Box<[u8]>,
}

impl Name {
    /// Prepares what sinks need of a name.
    pub fn new(text: &str) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(1);
        Self {
            text: text.into(),
            serial: MADE.fetch_add(1, Ordering::Relaxed),
            json: format!(",{}:", serde_json::Value::from(text))
                .into_bytes()
                .into(),
        }
    }
}

/// How finely a time is given. The value is its number of fraction digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    Seconds = 0,
    Millis = 3,
    Micros = 6,
    Nanos = 9,
}

impl Unit {
    /// How many of this unit make a second.
    #[inline]
    pub fn per_second(self) -> i64 {
        match self {
            Self::Seconds => 1,
            Self::Millis => 1000,
            Self::Micros => 1_000_000,
            Self::Nanos => 1_000_000_000,
        }
    }
}

/// The time zone that a timestamp is meant in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    Utc,
    /// A reading of some clock, whose zone the writer did not give.
    Local,
}

/// A time since 1970.
#[derive(Clone, Copy, Debug)]
pub struct Instant {
    pub seconds: i64,
    pub nanos: u32,
    pub unit: Unit,
    pub zone: Zone,
}

impl Instant {
    /// The instant that is `count` units after the start of 1970.
    #[inline]
    pub fn new(count: i64, unit: Unit, zone: Zone) -> Self {
        let nanos =
            count.rem_euclid(unit.per_second()) * (Unit::Nanos.per_second() / unit.per_second());
        Self {
            seconds: count.div_euclid(unit.per_second()),
            nanos: nanos as u32,
            unit,
            zone,
        }
    }

    /// Rounded down.
    #[inline]
    pub fn count(self, unit: Unit) -> i128 {
        let fraction = i64::from(self.nanos) / (Unit::Nanos.per_second() / unit.per_second());
        i128::from(self.seconds) * i128::from(unit.per_second()) + i128::from(fraction)
    }
}

#[derive(Clone, Copy, Debug)]
#[cfg_attr(
    not(feature = "protobuf"),
    allow(dead_code, reason = "only Protobuf has some of them")
)]
/// A decoded value that has no parts.
pub enum Scalar<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    /// Protobuf's JSON has 64-bit integers in quotes.
    QuotedInteger(i64),
    QuotedUnsigned(u64),
    Float(f32),
    Double(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// The digits are a big-endian number in two's complement. A negative scale adds zeros.
    Decimal {
        digits: &'a [u8],
        scale: i32,
    },
    /// Days since 1970.
    Date(i32),
    TimeOfDay(i64, Unit),
    Instant(Instant),
    Uuid(&'a [u8; 16]),
}

/// A decoded value that has parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nest {
    Struct,
    List,
    Map,
}

/// A value is a scalar, a document, or what lies between an `open` and its `close`. There, each
/// value follows a `field`, an `item` or a `key`.
pub trait Sink {
    fn scalar(&mut self, value: Scalar) -> Result<()>;
    /// Valid JSON.
    fn document(&mut self, json: &str) -> Result<()>;
    fn open(&mut self, nest: Nest) -> Result<()>;
    fn field(&mut self, name: &Name) -> Result<()>;
    fn item(&mut self) -> Result<()>;
    fn key(&mut self, key: Scalar) -> Result<()>;
    fn close(&mut self, nest: Nest) -> Result<()>;
    /// The next value is this branch of a union that has several, besides null.
    fn branch(&mut self, _name: &str) -> Result<()> {
        Ok(())
    }
}

/// A sink for finding out only whether a body can be read.
pub struct Discard;

impl Sink for Discard {
    fn scalar(&mut self, _: Scalar) -> Result<()> {
        Ok(())
    }

    fn document(&mut self, _: &str) -> Result<()> {
        Ok(())
    }

    fn open(&mut self, _: Nest) -> Result<()> {
        Ok(())
    }

    fn field(&mut self, _: &Name) -> Result<()> {
        Ok(())
    }

    fn item(&mut self) -> Result<()> {
        Ok(())
    }

    fn key(&mut self, _: Scalar) -> Result<()> {
        Ok(())
    }

    fn close(&mut self, _: Nest) -> Result<()> {
        Ok(())
    }
}
