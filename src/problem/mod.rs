//! A [`Problem`] is something wrong in Kafka's files. It is a value: it is reported, and the work
//! goes on. Whoever finds one only names its [`Kind`]; the table of kinds has the words and the fix.

pub mod cluster;
mod codes;
pub mod exceptions;
mod fix;
mod kinds;
pub mod pasted;
mod stored;

use std::path::{Path, PathBuf};

pub use codes::Code;
pub use fix::{Fix, OldIds, shell_path, shell_word};
pub use kinds::Kind;
use serde::{Deserialize, Serialize};

use crate::types::{NodeId, Offset, OffsetRange, Position, TopicPartition};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["note", "warning", "error"][self as usize]
    }
}

/// What the broker's next start does about a problem, from harmless to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Consequence {
    None,
    SelfHeals,
    FailsReads,
    LosesData,
    RefusesToStart,
}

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
    /// The other brokers with an in-sync copy of the partition. `None` if nothing tells.
    pub other_replicas: Option<Vec<NodeId>>,
    /// The groups or transactional ids that are left without a coordinator by it.
    pub stranded: Vec<String>,
    /// The consumer groups whose committed offsets lie before the end of the damage.
    pub groups_yet_to_cross: Vec<String>,
    /// The fix, where the circumstances call for another one than its kind has.
    pub other_fix: Option<Fix>,
}

impl Problem {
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
            other_replicas: None,
            stranded: Vec::new(),
            groups_yet_to_cross: Vec::new(),
            other_fix: None,
        }
    }

    pub fn at(self, position: Position) -> Self {
        Self {
            position: Some(position),
            ..self
        }
    }

    pub fn covering(self, OffsetRange { first, last }: OffsetRange) -> Self {
        Self {
            first_offset: Some(first),
            last_offset: Some(last),
            resume_offset: Some(last + 1),
            ..self
        }
    }

    pub fn rated(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn causing(self, consequence: Consequence) -> Self {
        Self {
            consequence: Some(consequence),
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

    pub fn within(self, partition: Option<&TopicPartition>) -> Self {
        Self {
            partition: partition.cloned(),
            ..self
        }
    }

    pub fn code(&self) -> Code {
        self.kind.code()
    }

    pub fn offsets(&self) -> Option<OffsetRange> {
        OffsetRange::new(self.first_offset?, self.last_offset?)
    }

    pub fn message(&self) -> String {
        match self.more {
            0 => self.kind.message(),
            more => format!(
                "{} This stands for {more} more like it.",
                self.kind.message()
            ),
        }
    }

    /// What puts it right. Whatever a broker leaves in normal operation needs no repair.
    pub fn fix(&self) -> Fix {
        match self.other_fix.clone().unwrap_or_else(|| self.kind.fix()) {
            fix @ Fix::ByHand(_) => fix,
            _ if self.severity == Severity::Note => Fix::Nothing,
            fix => fix,
        }
    }
}
