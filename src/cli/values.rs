//! Sizes, times and durations as users type them.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, ZonedDateTime};

use crate::query::lookup::Target;
use crate::render::words::date;
use crate::rules::settings::Limit;
use crate::state::history::Moment;
use crate::types::{Offset, Timestamp};

/// The time on this machine's clock.
pub fn now() -> Timestamp {
    Timestamp(jiff::Timestamp::now().as_millisecond())
}

/// `65536`, `64KiB`, `1.5G`, `1Gi`: powers of 1024.
pub fn size(text: &str) -> Result<u64, String> {
    let text = text.trim();
    let (number, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(text.len()),
    );
    let unit = unit.trim_start().to_ascii_lowercase();
    let unit = unit.strip_suffix('b').unwrap_or(&unit);
    let prefix = unit
        .strip_suffix('i')
        .filter(|prefix| !prefix.is_empty())
        .unwrap_or(unit);
    let bytes = || {
        let power = ["", "k", "m", "g", "t"]
            .iter()
            .position(|known| *known == prefix)?;
        // Without a unit, 1.000 is more likely a thousand than a fraction of a byte.
        let (whole, fraction) = match number.split_once('.') {
            Some(parts) if power > 0 => parts,
            _ => (number, ""),
        };
        let scaled = [whole, fraction]
            .concat()
            .parse::<u128>()
            .ok()?
            .checked_mul(1 << (10 * power))?;
        u64::try_from(scaled / 10u128.checked_pow(fraction.len().try_into().ok()?)?).ok()
    };
    bytes().ok_or_else(|| {
        "A size is a number of bytes, or has K, M, G or T: 65536, 64KiB, 1.5G.".into()
    })
}

/// Milliseconds, or a span such as `7d` or `1h30m`.
pub fn duration_ms(text: &str) -> Result<i64, String> {
    let text = text.trim();
    let of_span = || {
        let span: Span = text.parse().ok()?;
        i64::try_from(
            span.to_duration(jiff::SpanRelativeTo::days_are_24_hours())
                .ok()?
                .as_millis(),
        )
        .ok()
    };
    text.parse()
        .ok()
        .or_else(of_span)
        .ok_or_else(|| "A duration is milliseconds, or like 90s, 15m, 2h or 7d.".into())
}

/// A duration that cannot be negative.
pub fn length_ms(text: &str) -> Result<i64, String> {
    let ms = duration_ms(text)?;
    if ms < 0 {
        return Err("It cannot be negative.".into());
    }
    Ok(ms)
}

/// A size, or -1 for no limit.
pub fn size_limit(text: &str) -> Result<Limit<u64>, String> {
    if text.trim() == "-1" {
        return Ok(Limit(None));
    }
    Ok(Limit(Some(size(text)?)))
}

/// A duration, or -1 for no limit.
pub fn duration_limit(text: &str) -> Result<Limit<i64>, String> {
    if text.trim() == "-1" {
        return Ok(Limit(None));
    }
    let ms = duration_ms(text)?;
    if ms < 0 {
        let advice = "A limit cannot be negative. Write 7d for seven days, or -1 for no limit.";
        return Err(advice.into());
    }
    Ok(Limit(Some(ms)))
}

/// A date and a time of day with no zone, as milliseconds in UTC.
fn in_utc(text: &str) -> Option<i64> {
    let zoned = text
        .parse::<DateTime>()
        .ok()?
        .to_zoned_datetime(TimeZone::UTC)
        .ok()?;
    Some(zoned.timestamp().as_millisecond())
}

/// What else a number of milliseconds may have been meant as: a date without its hyphens, or a
/// time in another unit.
fn likelier_time(number: i64) -> Option<Timestamp> {
    const LIKELY_MS: std::ops::Range<i64> = 1_000_000_000_000..10_000_000_000_000;
    let digits = number.to_string();
    let mut readings = Vec::new();
    if [8, 12, 14].contains(&digits.len()) {
        let padded = format!("{digits:0<14}");
        readings.extend(in_utc(&format!("{}T{}", &padded[..8], &padded[8..])));
    }
    readings.extend([
        number.saturating_mul(1000),
        number / 1000,
        number / 1_000_000,
    ]);
    readings
        .into_iter()
        .find(|ms| LIKELY_MS.contains(ms))
        .map(Timestamp)
}

/// Epoch milliseconds, RFC 3339, a date, `now`, or a span back from now.
pub fn time(text: &str) -> Result<Timestamp, String> {
    let text = text.trim();
    if let Ok(ms) = text.parse::<i64>() {
        if let Some(likelier) = likelier_time(ms) {
            super::streams::say(&format!(
                "warning: {ms} is taken as milliseconds, which is {}. For {} write {likelier}.",
                date(Timestamp(ms)),
                date(likelier)
            ));
        }
        return Ok(Timestamp(ms));
    }
    if text.eq_ignore_ascii_case("now") {
        return Ok(now());
    }
    let span = text.strip_prefix("now").unwrap_or(text);
    if span.starts_with('-') || span.ends_with(" ago") {
        return Ok(now() + duration_ms(span)?);
    }
    // This is how we print a time in a sentence.
    let text = match text.split_at_checked(text.len().saturating_sub(3)) {
        Some((time, zone)) if ["UTC", "GMT"].contains(&&*zone.to_uppercase()) => time.trim_end(),
        _ => text,
    };
    if let Ok(moment) = text.parse::<jiff::Timestamp>() {
        return Ok(Timestamp(moment.as_millisecond()));
    }
    if let Ok(zoned) = text.parse::<ZonedDateTime>() {
        return Ok(Timestamp(zoned.timestamp().as_millisecond()));
    }
    // A zone that could not be used must not be passed over in silence.
    if !text.contains('[')
        && let Some(ms) = in_utc(text)
    {
        return Ok(Timestamp(ms));
    }
    Err(
        "A time is epoch milliseconds, 2021-01-14T12:58:47Z, 2021-01-14, now, or a span back \
         from now such as -2h."
            .into(),
    )
}

/// An offset of the metadata log, or a time. No such log has as many records as there were
/// milliseconds from 1970 to 2001.
pub fn moment(text: &str) -> Result<Moment, String> {
    match text.trim().parse() {
        Ok(offset @ 0..1_000_000_000_000) => Ok(Moment::Offset(Offset(offset))),
        Ok(i64::MIN..0) => Err(
            "An offset cannot be negative. A span back from now needs a unit, as in -2h.".into(),
        ),
        _ => time(text).map(Moment::Time),
    }
}

/// A time, or one of Kafka's names and numbers for a place in a log.
pub fn time_target(text: &str) -> Result<Target, String> {
    match text {
        "latest" | "-1" => Ok(Target::Latest),
        "earliest" | "-2" => Ok(Target::Earliest),
        "max" | "max-timestamp" | "-3" => Ok(Target::MaxTime),
        _ if text.parse::<i64>().is_ok_and(i64::is_negative) => {
            Err("The negative times are -1 (latest), -2 (earliest) and -3 (max).".into())
        }
        _ => time(text).map(Target::Time),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        assert_eq!(
            ["65536", "64KiB", "64 kb", "1G"].map(|text| size(text).unwrap()),
            [65536, 65536, 65536, 1 << 30]
        );
        assert_eq!(
            ["1.5G", "1Gi", "0.5 MiB"].map(|text| size(text).unwrap()),
            [3 << 29, 1 << 30, 1 << 19]
        );
        assert!(
            [
                "",
                "-1",
                "1.000",
                "1.2.3G",
                ".G",
                "1,5G",
                "1ib",
                "99999999999T"
            ]
            .iter()
            .all(|text| size(text).is_err())
        );
    }

    #[test]
    fn only_minus_one_turns_a_limit_off() {
        assert_eq!(
            ["-1", "7d"].map(|text| duration_limit(text).unwrap()),
            [Limit(None), Limit(Some(604_800_000))]
        );
        assert!(
            ["-7d", "-2", "-1ms"]
                .iter()
                .all(|text| duration_limit(text).is_err())
        );
    }

    #[test]
    fn a_number_that_is_likely_no_milliseconds_is_noticed() {
        for number in [
            20210114,
            202101140000,
            20210114000000,
            1_610_582_400,
            1_610_582_400_000_000,
            1_610_582_400_000_000_000,
        ] {
            assert_eq!(
                likelier_time(number),
                Some(Timestamp(1_610_582_400_000)),
                "{number}"
            );
        }
        assert_eq!(
            [0, 1000, 1_610_582_400_000, -1_234_567, i64::MIN].map(likelier_time),
            [None; 5]
        );
    }

    #[test]
    fn times_back_from_now() {
        for (text, back_ms) in [
            ("now", 0),
            ("now-2h", 7_200_000),
            ("-2h", 7_200_000),
            ("2 hours ago", 7_200_000),
        ] {
            let (before, found, after) = (now(), time(text).unwrap() + back_ms, now());
            assert!((before..=after).contains(&found), "{text}");
        }
    }

    #[test]
    fn times_are_utc_unless_they_say_otherwise() {
        for text in [
            "1610582400000",
            "2021-01-14",
            "2021-01-14 00:00",
            "2021-01-14 00:00 UTC",
            "2021-01-14T01:00:00+01:00",
            "2021-01-14T00:00:00.000Z",
        ] {
            assert_eq!(time(text), Ok(Timestamp(1_610_582_400_000)), "{text}");
        }
        assert_eq!(duration_ms("-1d2h"), Ok(-93_600_000));
        assert!(time("01/02/2021").is_err());
    }
}
