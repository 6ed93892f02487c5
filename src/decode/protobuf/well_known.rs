//! The messages of `google.protobuf` that have a JSON form of their own.

use std::ops::RangeInclusive;

use super::read::{Run, Walk};
use super::table::{Message, WellKnown};
use super::wire::Content;
use crate::decode::fault::{Result, fail};
use crate::decode::input::utf8;
use crate::decode::sink::{Instant, Name, Nest, Scalar, Sink, Unit, Zone};
use crate::decode::text;

const SECOND_NANOS: i32 = 1_000_000_000;
/// The years 1 to 9999.
const TIMESTAMP_SECONDS: RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;

/// The fewest digits that lose nothing.
fn unit_of(nanos: u32) -> Unit {
    match nanos {
        0 => Unit::Seconds,
        _ if nanos.is_multiple_of(1_000_000) => Unit::Millis,
        _ if nanos.is_multiple_of(1000) => Unit::Micros,
        _ => Unit::Nanos,
    }
}

fn camel_case(path: &str, out: &mut String) {
    for (number, word) in path.split('_').enumerate() {
        let mut letters = word.chars();
        out.extend(letters.next().map(|first| {
            if number > 0 {
                first.to_ascii_uppercase()
            } else {
                first
            }
        }));
        out.extend(letters);
    }
}

impl<'a, S: Sink> Walk<'a, S> {
    fn pair(&self, mut all: Run) -> [Content<'a>; 2] {
        [0, 1].map(|place| {
            self.last(self.take_run(&mut all, place))
                .unwrap_or_default()
        })
    }

    pub(super) fn well_known(
        &mut self,
        kind: WellKnown,
        message: &'a Message,
        all: Run,
    ) -> Result<()> {
        let [first, second] = self.pair(all.clone());
        let seconds = first.number as i64;
        let nanos = second.number as i32;
        match kind {
            WellKnown::Container | WellKnown::Wrapper => self.field(&message.fields[0], all),
            WellKnown::Value if all.is_empty() => self.sink.scalar(Scalar::Null),
            WellKnown::Value => {
                self.field(&message.fields[self.seen[all.start].place as usize], all)
            }
            WellKnown::Timestamp => {
                if !TIMESTAMP_SECONDS.contains(&seconds) || !(0..SECOND_NANOS).contains(&nanos) {
                    fail!("{seconds} seconds and {nanos} nanoseconds are not a valid Timestamp");
                }
                let nanos = nanos as u32;
                self.sink.scalar(Scalar::Instant(Instant {
                    seconds,
                    nanos,
                    unit: unit_of(nanos),
                    zone: Zone::Utc,
                }))
            }
            WellKnown::Duration => {
                if nanos.unsigned_abs() >= SECOND_NANOS as u32
                    || seconds.signum() * i64::from(nanos.signum()) < 0
                {
                    fail!("{seconds} seconds and {nanos} nanoseconds are not a valid Duration");
                }
                let sign = if seconds < 0 || nanos < 0 { "-" } else { "" };
                let mut spelled = format!("{sign}{}", seconds.unsigned_abs()).into_bytes();
                text::fraction(
                    nanos.unsigned_abs(),
                    unit_of(nanos.unsigned_abs()),
                    &mut spelled,
                );
                spelled.push(b's');
                self.sink.scalar(Scalar::Text(utf8(&spelled)?))
            }
            WellKnown::FieldMask => {
                let mut paths = String::new();
                for (number, seen) in self.seen[all].iter().enumerate() {
                    if number > 0 {
                        paths.push(',');
                    }
                    camel_case(utf8(seen.content.bytes)?, &mut paths);
                }
                self.sink.scalar(Scalar::Text(&paths))
            }
            WellKnown::Any => {
                self.sink.open(Nest::Struct)?;
                if !first.bytes.is_empty() || !second.bytes.is_empty() {
                    self.any(utf8(first.bytes)?, second)?;
                }
                self.sink.close(Nest::Struct)
            }
        }
    }

    /// A message that the schema does not define stays bytes, so that the rest is still read.
    fn any(&mut self, url: &str, value: Content<'a>) -> Result<()> {
        self.sink.field(&Name::new("@type"))?;
        self.sink.scalar(Scalar::Text(url))?;
        let messages = self.messages;
        let known = messages
            .by_name
            .get(url.rsplit('/').next().unwrap_or(url))
            .map(|number| &messages.all[*number]);
        self.hold(value, |walk, run| match known {
            Some(message) if message.well_known.is_none() => {
                let all = walk.cut(message, run)?;
                walk.fields(message, all)
            }
            Some(message) => {
                walk.sink.field(&Name::new("value"))?;
                walk.message(message, run)
            }
            None => {
                walk.sink.field(&Name::new("value"))?;
                walk.sink.scalar(Scalar::Bytes(value.bytes))
            }
        })
    }
}
