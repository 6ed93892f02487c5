//! Numbers, times and paths for people.

use std::fmt::Display;
use std::path::Path;

use super::buffer::harmless;
use crate::log::partition::Partition;
use crate::types::Timestamp;

/// RFC 3339 in UTC. A dash for no time, and for one beyond the calendar.
pub fn date(time: Timestamp) -> String {
    match jiff::Timestamp::from_millisecond(time.0) {
        Ok(moment) if time != Timestamp::NONE => format!("{moment:.3}"),
        _ => "-".into(),
    }
}

fn formatted(time: Timestamp, chars: usize) -> String {
    let date = date(time);
    match date.get(..chars) {
        Some(start) => start.replace('T', " "),
        None => date,
    }
}

/// `2021-01-14 12:58`, in UTC, for a column whose title says so.
pub fn minute(time: Timestamp) -> String {
    formatted(time, 16)
}

/// `2021-01-14 12:58:47 UTC`, for a sentence.
pub fn second(time: Timestamp) -> String {
    formatted(time, 19) + " UTC"
}

/// With two decimals, as in `1.30 MiB`.
pub fn bytes(count: u64) -> String {
    indicatif::BinaryBytes(count).to_string()
}

/// To two or three digits, as in `1.3 MiB` and `342 KiB`, for a glance at sizes.
pub fn short_bytes(count: u64) -> String {
    let power = count.saturating_add(count / 2048).max(1).ilog(1024);
    let number = count as f64 / 1024f64.powi(power as i32);
    let unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize];
    let decimals = usize::from(power > 0 && number < 9.95);
    format!("{number:.decimals$} {unit}")
}

/// The two largest units, as in `3d 4h`.
pub fn duration(ms: i64) -> String {
    let units = [
        ("d", 86_400_000),
        ("h", 3_600_000),
        ("m", 60_000),
        ("s", 1000),
        ("ms", 1),
    ];
    let mut rest = ms.max(0);
    let mut parts = Vec::new();
    let fitting = units.into_iter().skip_while(|(_, size)| *size > ms);
    for (unit, size) in fitting.take(2) {
        if rest >= size {
            parts.push(format!("{}{unit}", rest / size));
        }
        rest %= size;
    }
    if parts.is_empty() {
        return "0s".into();
    }
    parts.join(" ")
}

/// `1 segment`, `2 segments`, `2 batches`.
pub fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    let ending = if count == N::from(1) {
        ""
    } else if noun.ends_with("ch") || noun.ends_with('x') {
        "es"
    } else {
        "s"
    };
    format!("{count} {noun}{ending}")
}

/// A dash for what is not known.
pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

/// A path's last part.
pub fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or(path.as_os_str())
        .to_string_lossy()
        .into_owned()
}

/// `topic-partition`, or the path if that does not tell.
pub fn partition_name(partition: &Partition) -> String {
    match partition.topic_partition() {
        Some(name) => harmless(&name.to_string()),
        None => harmless(&partition.label().to_string_lossy()),
    }
}

/// The name that an enum's value has in JSON.
pub fn name_of(value: impl serde::Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|name| name.as_str().map(String::from))
        .unwrap_or("-".into())
}

/// The items with the separator between them.
pub fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(separator)
}

/// `a`, `a and b`, `a, b, c and 7 more`.
pub fn listed(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut words: Vec<_> = items
        .by_ref()
        .take(most)
        .map(|item| item.to_string())
        .collect();
    // To count the rest one by one would also word each of them.
    let more = match items.size_hint() {
        (least, Some(most)) if least == most => least,
        _ => items.count(),
    };
    if more > 0 {
        words.push(format!("{more} more"));
    }
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_lists() {
        assert_eq!(
            [0, 1023, 1331, 350_146, u64::MAX].map(short_bytes),
            ["0 B", "1023 B", "1.3 KiB", "342 KiB", "16 EiB"]
        );
        assert_eq!(
            [1, 2, 5].map(|count| listed(0..count, 2)),
            ["0", "0 and 1", "0, 1 and 3 more"]
        );
    }

    #[test]
    fn times() {
        assert_eq!(
            date(Timestamp(1_610_629_127_300)),
            "2021-01-14T12:58:47.300Z"
        );
        assert_eq!(
            [date(Timestamp::NONE), date(Timestamp(i64::MAX))],
            ["-", "-"]
        );
        assert_eq!(
            [0, 999, 3_600_000, 93_784_000].map(duration),
            ["0s", "999ms", "1h", "1d 2h"]
        );
    }
}
