//! What a reader tells of a body, whatever its format.

use super::fault::Result;

/// The name of a field.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: Box<str>,
    /// `,"name":`
    pub(super) json: Box<[u8]>,
}

impl Name {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.into(),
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
    pub fn per_second(self) -> i64 {
        10_i64.pow(self as u32)
    }
}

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
    /// The digits are a big-endian number in two's complement.
    Decimal {
        digits: &'a [u8],
        scale: u32,
    },
    /// Days since 1970.
    Date(i32),
    TimeOfDay(i64, Unit),
    Instant(Instant),
    Uuid(&'a [u8; 16]),
}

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
}
