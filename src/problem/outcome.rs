//! How bad a problem is, and what the broker does about it.

use serde::{Deserialize, Serialize};

/// From harmless to worst. `docs/verify.md` says what each one promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    /// Its name in text and in JSON.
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

/// What a broker does with a partition's directory that it does not take for its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// Under KRaft, since 3.7.
    SetAside,
    /// Under KRaft, up to 3.6.
    Erased,
    /// Under KRaft, where the release is in doubt.
    MayBeErased,
    /// Under ZooKeeper.
    Unserved,
}

impl Fate {
    /// What the broker will do, in a sentence.
    pub(super) fn sentence(self) -> &'static str {
        match self {
            Self::SetAside => "The broker will set these records aside, in a -stray directory.",
            Self::Erased => "The broker will ERASE these records a minute after it starts.",
            Self::MayBeErased => {
                "Kafka 3.6 and older will ERASE these records. Later releases set them aside."
            }
            Self::Unserved => "The broker will keep these records, and not serve them.",
        }
    }
}
