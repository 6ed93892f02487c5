//! The text checkpoints: a version line (`0`), a count line, then a line for each entry.
//!
//! | File | Entry |
//! |---|---|
//! | `leader-epoch-checkpoint` | epoch, start offset |
//! | the four offset checkpoints | topic, partition, offset |
//!
//! As strict as Kafka, which takes CRLF and an empty file, but no BOM and no blank line.

use std::collections::HashMap;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::types::{LeaderEpoch, Offset, Position, TopicPartition};

/// Why Kafka refuses a text file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MalformedText {
    pub position: Position,
    pub cause: String,
}

/// Kafka reads its small files as UTF-8, and throws at a byte that is not, wherever that lies.
pub fn as_text(bytes: &[u8]) -> Result<&str, MalformedText> {
    std::str::from_utf8(bytes).map_err(|error| MalformedText {
        position: Position(error.valid_up_to() as u64),
        cause: "it holds a byte that is not UTF-8".into(),
    })
}

/// A line as Java's `readLine` gives it.
pub(super) struct Line<'a> {
    number: usize,
    position: Position,
    pub text: &'a str,
}

impl Line<'_> {
    /// The complaint that this line is not what belongs here.
    pub fn is_not(&self, wanted: &str) -> MalformedText {
        let shown: String = self.text.chars().take(60).collect();
        let cause = match self.text {
            "" => format!("line {} is blank, where {wanted} belongs", self.number),
            text if self.number == 1 && text.bytes().all(|byte| byte == 0) => {
                "it holds only zero bytes".into()
            }
            text if text.contains('\0') => format!("line {} holds zero bytes", self.number),
            text if text.starts_with('\u{feff}') => {
                format!("line {} starts with a byte order mark (BOM)", self.number)
            }
            _ => format!("line {} is {shown:?}, where {wanted} belongs", self.number),
        };
        MalformedText {
            position: self.position,
            cause,
        }
    }
}

/// What `\s` matches in Java, at which Kafka splits a line.
pub(super) fn is_java_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | '\x0b' | '\x0c' | '\r')
}

/// The numbered lines of a checkpoint.
pub(super) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let ended = text
        .split_inclusive('\n')
        .map(|line| line.strip_suffix('\n').unwrap_or(line));
    ended
        .flat_map(|line| {
            line.split_terminator('\r')
                .chain(line.is_empty().then_some(line))
        })
        .enumerate()
        .map(|(n, line)| Line {
            number: n + 1,
            position: Position((line.as_ptr().addr() - text.as_ptr().addr()) as u64),
            text: line,
        })
}

fn parse<T>(
    text: &str,
    shape: &str,
    entry: impl Fn(&[&str]) -> Option<T>,
) -> Result<Vec<T>, MalformedText> {
    let mut lines = lines(text);
    let Some(version) = lines.next() else {
        return Ok(Vec::new());
    };
    if version.text.parse() != Ok(0) {
        return Err(version.is_not("the version, 0,"));
    }
    let Some(count) = lines.next() else {
        return Ok(Vec::new());
    };
    let stated: usize = count
        .text
        .parse()
        .map_err(|_| count.is_not("the number of entries"))?;
    let entries = lines
        .map(|line| {
            let words: Vec<_> = line
                .text
                .split(is_java_space)
                .filter(|word| !word.is_empty())
                .collect();
            // To Java's `split`, leading space is an empty first word.
            if line.text.starts_with(is_java_space) {
                return Err(line.is_not(shape));
            }
            entry(&words).ok_or_else(|| line.is_not(shape))
        })
        .collect::<Result<Vec<_>, _>>()?;
    if entries.len() != stated {
        let cause = format!(
            "line 2 promises {stated} entries, and the file has {}",
            entries.len()
        );
        return Err(MalformedText {
            position: count.position,
            cause,
        });
    }
    Ok(entries)
}

/// The entries of one of a log directory's offset checkpoints.
pub type Offsets = HashMap<TopicPartition, Offset>;

/// Reads an offset checkpoint, and refuses what Kafka refuses.
pub fn parse_offsets(text: &str) -> Result<Offsets, MalformedText> {
    let entries = parse(text, "\"topic partition offset\"", |words| {
        let [topic, partition, offset] = words else {
            return None;
        };
        Some((
            TopicPartition {
                topic: topic.to_string(),
                partition: partition.parse().ok()?,
            },
            offset.parse().ok()?,
        ))
    });
    entries.map(Offsets::from_iter)
}

/// The entries that can still be read in a file that Kafka refuses.
pub fn remnants_of_offsets(text: &str) -> Offsets {
    // A last line without its line end may have lost digits.
    let lines = text
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n'));
    lines
        .filter_map(|line| parse_offsets(&format!("0\n1\n{line}")).ok())
        .flatten()
        .collect()
}

/// The text of an offset checkpoint.
pub fn encode_offsets(offsets: &Offsets) -> String {
    let mut lines: Vec<_> = offsets
        .iter()
        .map(|(name, offset)| format!("{} {} {offset}\n", name.topic, name.partition))
        .collect();
    lines.sort();
    format!("0\n{}\n{}", lines.len(), lines.concat())
}

/// Where a leader's records begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EpochEntry {
    pub epoch: LeaderEpoch,
    pub start_offset: Offset,
}

/// Reads a `leader-epoch-checkpoint`, and refuses what Kafka refuses.
pub fn parse_epochs(text: &str) -> Result<Vec<EpochEntry>, MalformedText> {
    parse(text, "\"epoch offset\"", |words| {
        let [epoch, offset] = words else { return None };
        let entry = EpochEntry {
            epoch: epoch.parse().ok()?,
            start_offset: offset.parse().ok()?,
        };
        if entry.epoch.0 < 0 || entry.start_offset.0 < 0 {
            return None;
        }
        Some(entry)
    })
}

/// The text of a `leader-epoch-checkpoint`.
pub fn encode_epochs(entries: &[EpochEntry]) -> String {
    entries
        .iter()
        .fold(format!("0\n{}\n", entries.len()), |mut text, entry| {
            let _ = writeln!(text, "{} {}", entry.epoch, entry.start_offset);
            text
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_what_kafka_takes() {
        for (text, entries) in [
            ("", 0),
            ("0\n", 0),
            ("0\r\n1\r\n3 7\r\n", 1),
            ("0\r1\r3\t7 ", 1),
            ("0\n1\n3 7\r", 1),
            ("0\n1\n3\x0c7\x0b", 1),
        ] {
            assert_eq!(
                parse_epochs(text).map(|parsed| parsed.len()),
                Ok(entries),
                "{text:?}"
            );
        }
    }

    #[test]
    fn names_the_cause_and_the_byte_of_what_kafka_refuses() {
        for (text, byte, cause) in [
            ("\u{feff}0\n0\n", 0, "byte order mark"),
            ("0\n1\nt 0 5\n\n", 10, "line 4 is blank"),
            ("0\n2\nt 0 5\n", 2, "promises 2"),
            ("0\n1\nt 0\n", 4, "line 3 is \"t 0\""),
            ("\0\0", 0, "only zero bytes"),
        ] {
            let bad = parse_offsets(text).unwrap_err();
            assert!(
                bad.position == Position(byte) && bad.cause.contains(cause),
                "{bad:?}"
            );
        }
    }
}
