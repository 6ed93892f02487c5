//! A [`Problem`] is something wrong in Kafka's files. It is a value: it is reported, and the work
//! goes on. Whoever finds one only names its [`Kind`]; the table of kinds has the words and the
//! fix.

pub mod cluster;
mod codes;
pub mod exceptions;
mod fix;
mod kinds;
mod outcome;
pub mod pasted;
pub mod remote;
mod stored;

use std::path::{Path, PathBuf};

pub use codes::Code;
pub use fix::{Fix, OldIds, shell_path, shell_word};
pub use kinds::Kind;
pub use outcome::{Consequence, Fate, Severity};
use serde::{Deserialize, Serialize};

use crate::rules::replication::Standing;
use crate::types::{Offset, OffsetRange, Position, TopicPartition};

/// Something wrong, with its place. Whoever reads a file fills in the place, and the verdict adds
/// what the next start does about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub kind: Kind,
    pub severity: Severity,
    pub partition: Option<TopicPartition>,
    #[serde(with = "crate::types::any_path")]
    pub file: PathBuf,
    pub position: Option<Position>,
    /// The offsets that the damaged bytes held. At the end of a log the last one may be unknown.
    pub first_offset: Option<Offset>,
    pub last_offset: Option<Offset>,
    pub resume_offset: Option<Offset>,
    /// What the broker's next start would drop.
    pub lost: Option<OffsetRange>,
    /// Only `verify` knows this, and only where there is a log directory.
    pub consequence: Option<Consequence>,
    /// How many more of its kind this one stands for.
    pub more: u64,
    /// Whether other replicas can stand in for this copy of the partition.
    pub standing: Standing,
    /// What becomes of the directory, where the broker does not take it for its own.
    pub fate: Option<Fate>,
    /// The groups or transactional ids that are left without a coordinator by it.
    pub stranded: Vec<String>,
    /// The consumer groups whose committed offsets lie before the end of the damage.
    pub groups_yet_to_cross: Vec<String>,
    /// The fix, where the circumstances call for another one than its kind has.
    pub other_fix: Option<Fix>,
}

impl Problem {
    /// A problem of this file, with no place in it and no consequence yet.
    pub fn new(kind: Kind, file: &Path) -> Self {
        Self {
            severity: kind.severity(),
            kind,
            partition: None,
            file: file.into(),
            position: None,
            first_offset: None,
            last_offset: None,
            resume_offset: None,
            lost: None,
            consequence: None,
            more: 0,
            standing: Standing::Unknown,
            fate: None,
            stranded: Vec::new(),
            groups_yet_to_cross: Vec::new(),
            other_fix: None,
        }
    }

    /// The same, at this byte.
    pub fn at(self, position: Position) -> Self {
        Self {
            position: Some(position),
            ..self
        }
    }

    /// The same, for these offsets.
    pub fn covering(self, OffsetRange { first, last }: OffsetRange) -> Self {
        Self {
            first_offset: Some(first),
            last_offset: Some(last),
            resume_offset: Some(last + 1),
            ..self
        }
    }

    /// The same, with another severity.
    pub fn rated(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// The same, with what the next start does about it.
    pub fn causing(self, consequence: Consequence) -> Self {
        Self {
            consequence: Some(consequence),
            ..self
        }
    }

    /// The same problem, as a reason why the broker does not start.
    pub fn stopping(self) -> Self {
        self.rated(Severity::Error)
            .causing(Consequence::RefusesToStart)
    }

    /// The same problem, where nothing can be said of a broker's next start.
    pub fn unforetold(self) -> Self {
        Self {
            consequence: None,
            lost: None,
            ..self
        }
    }

    /// The same problem, as the reason why this becomes of the partition's directory.
    pub fn fated(self, fate: Fate) -> Self {
        Self {
            fate: Some(fate),
            ..self
        }
    }

    /// The same problem, where the circumstances call for another fix than its kind has.
    pub fn fixed_by(self, fix: Fix) -> Self {
        Self {
            other_fix: Some(fix),
            ..self
        }
    }

    /// The same problem, as the reason why the next start drops these offsets.
    pub fn losing(self, lost: OffsetRange) -> Self {
        let lost = OffsetRange::hull(self.lost, Some(lost));
        Self {
            lost,
            ..self.rated(Severity::Error).causing(Consequence::LosesData)
        }
    }

    /// The same, in this partition.
    pub fn within(self, partition: Option<&TopicPartition>) -> Self {
        Self {
            partition: partition.cloned(),
            ..self
        }
    }

    /// Its stable code.
    pub fn code(&self) -> Code {
        self.kind.code()
    }

    /// The offsets that it is about, if both ends are known.
    pub fn offsets(&self) -> Option<OffsetRange> {
        OffsetRange::new(self.first_offset?, self.last_offset?)
    }

    /// Whether it heals only because the broker fetches the records again from another replica.
    pub fn is_fetched_again(&self) -> bool {
        let misses_records = self.lost.is_some() || self.offsets().is_some();
        self.consequence == Some(Consequence::SelfHeals)
            && self.severity > Severity::Note
            && matches!(self.standing, Standing::Replaceable { .. })
            && misses_records
    }

    /// What is wrong, in whole sentences.
    pub fn message(&self) -> String {
        let mut message = self.kind.message();
        if let Some(fate) = self.fate {
            message = format!("{message} {}", fate.sentence());
        }
        if self.more > 0 {
            message = format!("{message} This stands for {} more like it.", self.more);
        }
        message
    }

    /// What puts it right. Whatever a broker leaves in normal operation needs no repair.
    pub fn fix(&self) -> Fix {
        let usual = self.kind.fix();
        debug_assert!(
            matches!(self.kind, Kind::Cluster(_)) || self.code().has_fix(&usual),
            "the row of {} lacks {usual:?}",
            self.code().name()
        );
        match self.other_fix.clone().unwrap_or(usual) {
            fix @ Fix::ByHand(_) => fix,
            _ if self.severity == Severity::Note => Fix::Nothing,
            fix => fix,
        }
    }
}
