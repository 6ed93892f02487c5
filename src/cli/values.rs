//! Sizes, times and durations as users type them.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, ZonedDateTime};

use crate::query::lookup::Target;
use crate::render::words::date;
use crate::rules::settings::Limit;
use crate::types::Timestamp;

pub fn now() -> Timestamp {
    Timestamp(jiff::Timestamp::now().as_millisecond())
}

/// `65536`, `64KiB`, `1G`: powers of 1024.
pub fn size(text: &str) -> Result<u64, String> {
    let text = text.trim();
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim_start().to_ascii_lowercase();
    let prefix =
        unit.strip_suffix("ib").filter(|prefix| !prefix.is_empty()).or(unit.strip_suffix('b')).unwrap_or(&unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix);
    let bytes = digits.parse::<u64>().ok().zip(power).and_then(|(count, power)| count.checked_mul(1 << (10 * power)));
    bytes.ok_or_else(|| "a size is a whole number, perhaps with K, M or G: 65536, 64KiB, 1G".into())
}

/// Milliseconds, or a span such as `7d` or `1h30m`.
pub fn duration_ms(text: &str) -> Result<i64, String> {
    let of_span = || {
        let span: Span = text.parse().ok()?;
        i64::try_from(span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.as_millis()).ok()
    };
    text.parse().ok().or_else(of_span).ok_or_else(|| "a duration is milliseconds, or like 90s, 15m, 2h, 7d".into())
}

pub fn size_limit(text: &str) -> Result<Limit<u64>, String> {
    (text != "-1").then(|| size(text)).transpose().map(Limit)
}

pub fn duration_limit(text: &str) -> Result<Limit<i64>, String> {
    duration_ms(text).map(|ms| Limit((ms >= 0).then_some(ms)))
}

/// Epoch milliseconds, RFC 3339, a date, or a span back from now.
pub fn time(text: &str) -> Result<Timestamp, String> {
    let text = text.trim();
    if let Ok(ms) = text.parse::<i64>() {
        if (1_000_000_000..10_000_000_000).contains(&ms) {
            let (as_ms, as_seconds) = (date(Timestamp(ms)), date(Timestamp(ms * 1000)));
            super::session::say(&format!(
                "warning: {ms} is taken as milliseconds, {as_ms}; for {as_seconds} write {ms}000"
            ));
        }
        return Ok(Timestamp(ms));
    }
    if text.starts_with('-') {
        return duration_ms(text).map(|ms| now() + ms);
    }
    let in_zone = || text.parse::<ZonedDateTime>().map(|zoned| zoned.timestamp());
    // A zone that could not be used must not be passed over in silence.
    let in_utc = || {
        text.parse::<DateTime>()
            .ok()
            .filter(|_| !text.contains('['))?
            .to_zoned_datetime(TimeZone::UTC)
            .ok()
            .map(|zoned| zoned.timestamp())
    };
    let moment = text.parse::<jiff::Timestamp>().or_else(|_| in_zone()).ok().or_else(in_utc);
    let hint = "a time is epoch milliseconds, 2021-01-14T12:58:47Z, 2021-01-14, or a span back from now such as -2h";
    moment.map(|moment| Timestamp(moment.as_millisecond())).ok_or_else(|| hint.into())
}

pub fn time_target(text: &str) -> Result<Target, String> {
    match text {
        "latest" | "-1" => Ok(Target::Latest),
        "earliest" | "-2" => Ok(Target::Earliest),
        "max" | "max-timestamp" | "-3" => Ok(Target::MaxTime),
        _ if text.parse::<i64>().is_ok_and(i64::is_negative) => {
            Err("the negative times are -1 (latest), -2 (earliest) and -3 (max)".into())
        }
        _ => time(text).map(Target::Time),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        assert_eq!(["65536", "64KiB", "64 kb", "1G"].map(|text| size(text).unwrap()), [65536, 65536, 65536, 1 << 30]);
        assert!(["", "-1", "1.5G", "1ib", "99999999999T"].iter().all(|text| size(text).is_err()));
    }

    #[test]
    fn times_are_utc_unless_they_say_otherwise() {
        for text in
            ["1610582400000", "2021-01-14", "2021-01-14 00:00", "2021-01-14T01:00:00+01:00", "2021-01-14T00:00:00.000Z"]
        {
            assert_eq!(time(text), Ok(Timestamp(1_610_582_400_000)), "{text}");
        }
        assert_eq!(duration_ms("-1d2h"), Ok(-93_600_000));
        assert!(time("01/02/2021").is_err());
    }
}
