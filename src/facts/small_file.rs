//! One of Kafka's small text files, as a fact.

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::format::checkpoint::MalformedText;
use crate::log::log_dir::Found;

/// What a small file holds. Why one is unreadable is among the failures of the pass.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum SmallFile<T> {
    #[default]
    Absent,
    Unreadable,
    Malformed(MalformedText),
    Parsed(T),
}

impl<T> SmallFile<T> {
    /// The fact for what was found. A failed read goes to `errors`.
    pub(super) fn new(found: Found<T>, errors: &mut Vec<Error>) -> Self {
        match found {
            Found::Absent => Self::Absent,
            Found::Malformed(malformed) => Self::Malformed(malformed),
            Found::Parsed(value) => Self::Parsed(value),
            Found::Unreadable(error) => {
                errors.push(error);
                Self::Unreadable
            }
        }
    }

    /// The content, if Kafka can use the file.
    pub fn parsed(&self) -> Option<&T> {
        match self {
            Self::Parsed(value) => Some(value),
            _ => None,
        }
    }
}
