//! For `#[serde(with = "failures")]`: what could not be read travels as its messages, so that facts
//! from elsewhere never pass for complete when they are not.

use serde::{Deserialize, Deserializer, Serializer};

use crate::error::Error;

/// Writes each failure as its message.
pub fn serialize<S: Serializer>(errors: &[Error], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(errors.iter().map(Error::to_string))
}

/// Reads the messages back as failures.
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Error>, D::Error> {
    let messages = Vec::<String>::deserialize(deserializer)?;
    Ok(messages.into_iter().map(Error::Worded).collect())
}
