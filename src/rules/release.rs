//! What differs between the releases of Kafka, from 2.8 on.
//!
//! The loader of one partition is nearly the same in all of them. So there is one model, and it
//! asks this table wherever a release makes a difference.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::format::meta::Mode;

/// The major, minor and patch number of one release.
type Version = (u8, u8, u8);

/// Stands for the last patch release of a minor release.
const ANY_PATCH: u8 = u8::MAX;

/// Each minor release, with the highest level of `metadata.version` that it supports. Before 3.3
/// there is no such feature.
const MINOR_RELEASES: &[(u8, u8, i64)] = &[
    (2, 8, 0),
    (3, 0, 0),
    (3, 1, 0),
    (3, 2, 0),
    (3, 3, 7),
    (3, 4, 8),
    (3, 5, 11),
    (3, 6, 14),
    (3, 7, 19),
    (3, 8, 20),
    (3, 9, 21),
    (4, 0, 25),
    (4, 1, 27),
    (4, 2, 29),
    (4, 3, 30),
    (4, 4, 33),
];

/// The lowest level of `metadata.version` that Kafka 4 starts with, which is 3.3-IV3.
const OLDEST_LEVEL_OF_KAFKA_4: i64 = 7;

/// Something that Kafka does from one release on, and did not do before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// A finished `.swap` is only renamed. Before, its segment was recovered.
    TrustsSwaps,
    /// All `.swap` files count as one piece of work, and the segments between them are deleted.
    DeletesBetweenSwaps,
    /// A metadata log that starts above offset 0 needs a snapshot.
    NeedsSnapshot,
    /// A log directory may hold `remote-log-index-cache`.
    KnowsIndexCache,
    /// A log directory may hold a name that ends in `-stray`.
    KnowsStrayNames,
    /// Under KRaft, a directory that is not the broker's own is renamed. Before, it was erased.
    RenamesStrays,
    /// Under KRaft, a partition without `partition.metadata` is not served.
    NeedsTopicId,
    /// `meta.properties` has a `directory.id`.
    DirectoryIds,
    /// A partition without an id, or a second copy with a stale one, is renamed. Before, it stopped
    /// the broker.
    RenamesDoubtfulCopies,
    /// The metadata log may list the voters. Before, only `controller.quorum.voters` did.
    DynamicQuorum,
    /// There is no ZooKeeper mode, and no `metadata.version` below 3.3-IV3.
    DropsZookeeper,
    /// `log.segment.bytes` must be at least 1 MiB.
    LargeSegmentsOfBroker,
    /// A topic's `segment.bytes` must be at least 1 MiB.
    LargeSegmentsOfTopic,
    /// A `.txnindex` entry with a negative version stops the load. Before, only a positive one did.
    RefusesNegativeAbortVersions,
}

impl Change {
    /// The first release that has it.
    fn since(self) -> Version {
        match self {
            Self::TrustsSwaps | Self::DeletesBetweenSwaps => (3, 0, 0),
            Self::NeedsSnapshot => (3, 3, 0),
            Self::KnowsIndexCache => (3, 5, 0),
            Self::KnowsStrayNames => (3, 6, 1),
            Self::RenamesStrays | Self::NeedsTopicId | Self::DirectoryIds => (3, 7, 0),
            Self::RenamesDoubtfulCopies => (3, 7, 1),
            Self::DynamicQuorum => (3, 9, 0),
            Self::DropsZookeeper | Self::LargeSegmentsOfBroker => (4, 0, 0),
            Self::LargeSegmentsOfTopic | Self::RefusesNegativeAbortVersions => (4, 1, 0),
        }
    }
}

/// The release that will start next, as closely as it is known. A disk never tells the patch number
/// and often not the minor one, so this is a range. Ask [`Self::may_have`] or [`Self::may_lack`],
/// whichever leads to the worse outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    oldest: Version,
    newest: Version,
}

impl Release {
    /// The newest release that kdump was tested with.
    pub const NEWEST: Self = Self::minor(4, 4);
    /// Any release that kdump knows.
    pub const ANY: Self = Self {
        oldest: (2, 8, 0),
        newest: Self::NEWEST.newest,
    };

    /// Any release after those.
    const LATER: Self = Self {
        oldest: (Self::NEWEST.oldest.0, Self::NEWEST.oldest.1 + 1, 0),
        newest: (u8::MAX, u8::MAX, ANY_PATCH),
    };

    /// Any patch release of one minor release.
    pub const fn minor(major: u8, minor: u8) -> Self {
        Self {
            oldest: (major, minor, 0),
            newest: (major, minor, ANY_PATCH),
        }
    }

    /// The release whose nodes register with this as their highest `metadata.version`. A level
    /// between two releases is one that was not yet stable in the earlier, or is stable in the
    /// later.
    pub fn supporting_up_to(level: i64) -> Self {
        match MINOR_RELEASES.iter().find(|(.., most)| *most >= level) {
            Some((major, minor, _)) => Self::minor(*major, *minor),
            None => Self::LATER,
        }
    }

    /// Whether kdump knows every release of the range.
    pub fn is_known(self) -> bool {
        self.newest <= Self::NEWEST.newest
    }

    /// Whether at least one release of the range has the change.
    pub fn may_have(self, change: Change) -> bool {
        self.newest >= change.since()
    }

    /// Whether at least one release of the range is older than the change.
    pub fn may_lack(self, change: Change) -> bool {
        self.oldest < change.since()
    }

    /// The part of the range from `other` on. A sign that leaves nothing is passed over.
    fn at_least(self, other: Self) -> Self {
        if other.oldest > self.newest {
            return self;
        }
        Self {
            oldest: self.oldest.max(other.oldest),
            ..self
        }
    }

    /// The part of the range up to `other`. A sign that leaves nothing is passed over.
    fn at_most(self, other: Self) -> Self {
        if other.newest < self.oldest {
            return self;
        }
        Self {
            newest: self.newest.min(other.newest),
            ..self
        }
    }

    /// The levels of `metadata.version` that some release of the range starts with.
    pub fn metadata_versions(self) -> RangeInclusive<i64> {
        let least = if self.may_lack(Change::DropsZookeeper) {
            0
        } else {
            OLDEST_LEVEL_OF_KAFKA_4
        };
        let known = MINOR_RELEASES
            .iter()
            .find(|(major, minor, _)| (*major, *minor, ANY_PATCH) >= self.newest);
        // Nothing is known of a release after the newest, so no level is too high for it.
        least..=known.map_or(i64::MAX, |(.., most)| *most)
    }
}

/// What `.kafka_cleanshutdown` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Empty,
    Json,
}

/// What a node's disks show of the release that last ran on them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signs {
    pub mode: Option<Mode>,
    /// The highest `metadata.version` that the node has registered with.
    pub level_supported: Option<i64>,
    /// The `metadata.version` of the cluster. It is raised by hand, some time after an upgrade.
    pub level_in_force: Option<i64>,
    pub has_directory_id: Option<bool>,
    pub marker: Option<Marker>,
    /// Whether the configuration names the controllers only by their addresses.
    pub looks_up_voters: bool,
}

impl Signs {
    /// The release that will start next. That is the one that last ran, unless the configuration is
    /// written for a later one.
    pub fn release(&self) -> Release {
        let last = self.last_run();
        if self.looks_up_voters && !last.may_have(Change::DynamicQuorum) {
            return Release::ANY.at_least(Release::minor(3, 9));
        }
        last
    }

    /// The surest signs come first, and one that contradicts them is passed over.
    fn last_run(&self) -> Release {
        if let Some(level) = self.level_supported {
            return Release::supporting_up_to(level);
        }
        let mut release = match self.mode {
            Some(Mode::Zookeeper) => Release::ANY.at_most(Release::minor(3, 9)),
            Some(Mode::Kraft) => Release::ANY.at_least(Release::minor(3, 0)),
            None => Release::ANY,
        };
        if let Some(level) = self.level_in_force {
            release = release.at_least(Release::supporting_up_to(level));
        }
        if self.has_directory_id == Some(true) || self.marker == Some(Marker::Json) {
            return release.at_least(Release::minor(3, 7));
        }
        // Only KRaft always gives a directory an id.
        let lacks_id = self.mode == Some(Mode::Kraft) && self.has_directory_id == Some(false);
        if lacks_id || self.marker == Some(Marker::Empty) {
            return release.at_most(Release::minor(3, 6));
        }
        release
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (major, minor, patch) = self.oldest;
        let (last_major, last_minor, _) = self.newest;
        if *self == Self::LATER {
            write!(f, "{major}.{minor} or later")
        } else if self.oldest == self.newest {
            write!(f, "{major}.{minor}.{patch}")
        } else if (major, minor) == (last_major, last_minor) {
            write!(f, "{major}.{minor}")
        } else {
            write!(f, "{major}.{minor} to {last_major}.{last_minor}")
        }
    }
}

impl FromStr for Release {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const SHAPE: &str = "write a release of Apache Kafka as 3.9 or 3.9.1";
        let numbers: Result<Vec<u8>, _> = text.split('.').map(str::parse).collect();
        let release = match numbers.map_err(|_| SHAPE)?[..] {
            [major, minor] => Self::minor(major, minor),
            [major, minor, patch] => Self {
                oldest: (major, minor, patch),
                newest: (major, minor, patch),
            },
            _ => return Err(SHAPE),
        };
        if release.oldest < Self::ANY.oldest {
            return Err("kdump can foretell a start only for Kafka 2.8 and later");
        }
        if release.oldest.0 > Self::NEWEST.oldest.0 + 1 {
            return Err(
                "give the release of Apache Kafka; Confluent Platform 7.6 is Kafka 3.6, and 8.0 \
                 is 4.0",
            );
        }
        Ok(release)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn release(text: &str) -> Release {
        text.parse().unwrap()
    }

    #[test]
    fn a_release_without_a_patch_number_is_on_both_sides_of_a_patch() {
        let change = Change::RenamesDoubtfulCopies;
        assert!(release("3.7").may_have(change) && release("3.7").may_lack(change));
        assert!(!release("3.7.0").may_have(change));
        assert!(!release("3.7.1").may_lack(change));
    }

    #[test]
    fn a_release_is_printed_as_it_was_typed_and_nonsense_is_refused() {
        for text in ["2.8", "3.9.1", "4.10"] {
            assert_eq!(release(text).to_string(), text);
        }
        for text in ["", "4", "2.7", "7.6", "3.x", "3.9.1.1"] {
            assert!(text.parse::<Release>().is_err(), "{text}");
        }
        assert_eq!(
            Release::ANY.at_most(release("3.9")).to_string(),
            "2.8 to 3.9"
        );
    }

    #[test]
    fn without_a_registration_the_files_narrow_the_range() {
        let told = |mode, has_directory_id, marker| {
            let signs = Signs {
                mode: Some(mode),
                has_directory_id,
                marker,
                ..Signs::default()
            };
            signs.release().to_string()
        };
        assert_eq!(told(Mode::Zookeeper, Some(false), None), "2.8 to 3.9");
        assert_eq!(
            told(Mode::Zookeeper, Some(false), Some(Marker::Empty)),
            "2.8 to 3.6"
        );
        assert_eq!(
            told(Mode::Zookeeper, Some(false), Some(Marker::Json)),
            "3.7 to 3.9"
        );
        assert_eq!(told(Mode::Kraft, Some(false), None), "3.0 to 3.6");
        assert_eq!(
            told(Mode::Kraft, Some(true), Some(Marker::Empty)),
            "3.7 to 4.4"
        );
        assert_eq!(Release::supporting_up_to(34).to_string(), "4.5 or later");
    }

    #[test]
    fn a_registration_tells_the_minor_release() {
        for (level, text) in [(7, "3.3"), (14, "3.6"), (21, "3.9"), (33, "4.4")] {
            assert_eq!(Release::supporting_up_to(level), release(text));
            assert_eq!(*release(text).metadata_versions().end(), level);
        }
    }
}
