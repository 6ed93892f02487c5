//! A type for each kind of number in Kafka's files.
//!
//! These come from files that may be damaged, so their arithmetic saturates and never panics.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

macro_rules! number {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        pub struct $name(pub $inner);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = std::num::ParseIntError;
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
}

macro_rules! scale {
    ($name:ident($inner:ty)) => {
        impl Add<$inner> for $name {
            type Output = Self;
            fn add(self, distance: $inner) -> Self {
                Self(self.0.saturating_add(distance))
            }
        }

        impl Sub<$inner> for $name {
            type Output = Self;
            fn sub(self, distance: $inner) -> Self {
                Self(self.0.saturating_sub(distance))
            }
        }

        impl Sub for $name {
            type Output = $inner;
            fn sub(self, other: Self) -> $inner {
                self.0.saturating_sub(other.0)
            }
        }
    };
}

number!(
    /// A record's place in its partition.
    Offset(i64)
);
number!(
    /// An offset as the indexes store it: counted from the segment's base offset.
    RelativeOffset(i32)
);
number!(
    /// A byte's place in a file.
    Position(u64)
);
number!(
    /// Milliseconds since the epoch.
    Timestamp(i64)
);
number!(
    /// Names an idempotent or transactional producer.
    ProducerId(i64)
);
number!(
    /// Counts the leaders that a partition has had.
    LeaderEpoch(i32)
);
number!(
    /// Names a broker or a controller.
    NodeId(i32)
);
scale!(Offset(i64));
scale!(Position(u64));
scale!(Timestamp(i64));

impl Offset {
    /// Below every offset.
    pub const MIN: Self = Self(i64::MIN);
    /// Above every offset.
    pub const MAX: Self = Self(i64::MAX);

    /// `None` if a segment that starts at `base` cannot hold this offset.
    pub fn relative_to(self, base: Offset) -> Option<RelativeOffset> {
        i32::try_from(self - base)
            .ok()
            .filter(|n| *n >= 0)
            .map(RelativeOffset)
    }
}

impl RelativeOffset {
    /// The offset that it stands for in the segment with this base.
    pub fn absolute(self, base: Offset) -> Offset {
        base + i64::from(self.0)
    }
}

impl Position {
    /// A file's first byte.
    pub const START: Self = Self(0);
    /// Beyond the end of every file.
    pub const MAX: Self = Self(u64::MAX);
}

impl Timestamp {
    /// Kafka's value for no time.
    pub const NONE: Self = Self(-1);
}

impl ProducerId {
    /// Kafka's value for a producer that is not idempotent.
    pub const NONE: Self = Self(-1);
}

impl LeaderEpoch {
    /// Kafka's value for an unknown epoch.
    pub const NONE: Self = Self(-1);
}

/// A run of offsets, both ends included. Never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OffsetRange {
    /// The first offset.
    #[serde(rename = "first_offset")]
    pub first: Offset,
    /// The last offset, which is part of the range.
    #[serde(rename = "last_offset")]
    pub last: Offset,
}

impl OffsetRange {
    /// Every offset.
    pub const ALL: Self = Self {
        first: Offset::MIN,
        last: Offset::MAX,
    };

    /// `None` if it would be empty.
    pub fn new(first: Offset, last: Offset) -> Option<Self> {
        if first > last {
            return None;
        }
        Some(Self { first, last })
    }

    /// From `first` up to, and without, `end`.
    pub fn until(first: Offset, end: Offset) -> Option<Self> {
        if first >= end {
            return None;
        }
        Some(Self {
            first,
            last: end - 1,
        })
    }

    /// How many offsets it has.
    pub fn count(self) -> u64 {
        self.last.0.abs_diff(self.first.0).saturating_add(1)
    }

    /// Whether the offset is in it. Both ends are.
    pub fn contains(self, offset: Offset) -> bool {
        self.first <= offset && offset <= self.last
    }

    /// The least range that holds both.
    pub fn hull(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        a.zip(b)
            .map(|(a, b)| Self {
                first: a.first.min(b.first),
                last: a.last.max(b.last),
            })
            .or(a)
            .or(b)
    }

    /// The offsets that both have, if there are any.
    pub fn intersect(self, other: Self) -> Option<Self> {
        Self::new(self.first.max(other.first), self.last.min(other.last))
    }
}

impl fmt::Display for OffsetRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last {
            write!(f, "offset {}", self.first)
        } else {
            write!(f, "offsets {} to {}", self.first, self.last)
        }
    }
}

/// The name of a partition.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TopicPartition {
    pub topic: String,
    pub partition: i32,
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.topic, self.partition)
    }
}

/// An id of a topic, directory or remote segment. Kafka writes it as URL-safe base64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid(pub [u8; 16]);

impl Uuid {
    /// Kafka's value for no id.
    pub const ZERO: Self = Self([0; 16]);

    /// Kafka keeps the first hundred directory ids for itself, with meanings such as "not assigned
    /// yet".
    pub fn is_reserved(self) -> bool {
        u128::from_be_bytes(self.0) < 100
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&URL_SAFE_NO_PAD.encode(self.0))
    }
}

impl FromStr for Uuid {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
        // Java ignores padding and the four spare bits of the last character.
        let lenient = GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(DecodePaddingMode::Indifferent);
        let bytes = GeneralPurpose::new(&base64::alphabet::URL_SAFE, lenient)
            .decode(text)
            .ok();
        bytes
            .and_then(|bytes| bytes.try_into().ok())
            .map(Self)
            .ok_or("an id is 22 characters of URL-safe base64")
    }
}

impl<'de> Deserialize<'de> for Uuid {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map_err(serde::de::Error::custom)
    }
}

impl Serialize for Uuid {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// For `#[serde(with = "crate::types::any_path")]`. A path need not be UTF-8, and serde's own form
/// of it fails then. In JSON this gives text where it can, and else a list of bytes.
pub mod any_path {
    use std::ffi::OsString;
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum TextOrBytes {
        Text(String),
        Bytes(Vec<u8>),
    }

    /// Writes the path as text where it can, and else as bytes.
    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) if serializer.is_human_readable() => text.serialize(serializer),
            _ => path.as_os_str().as_bytes().serialize(serializer),
        }
    }

    /// Reads a path in either form.
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        let stored = if deserializer.is_human_readable() {
            TextOrBytes::deserialize(deserializer)?
        } else {
            TextOrBytes::Bytes(Vec::deserialize(deserializer)?)
        };
        match stored {
            TextOrBytes::Text(text) => Ok(text.into()),
            TextOrBytes::Bytes(bytes) => Ok(OsString::from_vec(bytes).into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_holds_offsets_up_to_i32_max_above_its_base() {
        let base = Offset(5_000_000_000);
        assert_eq!(
            (base + 0x7fff_ffff).relative_to(base),
            Some(RelativeOffset(i32::MAX))
        );
        assert_eq!((base + 0x8000_0000).relative_to(base), None);
        assert_eq!((base - 1).relative_to(base), None);
    }

    #[test]
    fn ids_read_back_and_bad_ones_are_refused() {
        let text = "q1Sh-9_ISia_zwGINzRvyQ";
        assert_eq!(text.parse::<Uuid>().unwrap().to_string(), text);
        assert!("q1Sh".parse::<Uuid>().is_err());
    }
}
