//! The lines that `--json` prints, as types. Scripts rely on them, so a field may be added and none
//! may be renamed or taken away.
//!
//! `docs/json.md` is made of the files here. Their comments are written for its readers, and
//! `UPDATE=1 cargo test json` writes the page again.

pub mod changing;
pub mod cluster;
pub mod common;
pub mod consumers;
pub mod finding;
pub mod records;
pub mod stats;
pub mod verifying;

use serde::Serialize;

/// The text of one line, without its newline.
pub struct JsonLine(String);

impl JsonLine {
    /// Spells out one of the types in this module.
    pub fn of(line: &impl Serialize) -> Self {
        Self(serde_json::to_string(line).expect("a line has only strings for keys"))
    }

    /// The same as a value, which a digest can hold.
    pub fn to_value(&self) -> serde_json::Value {
        serde_json::from_str(&self.0).expect("it was written as JSON")
    }
}

impl From<JsonLine> for String {
    fn from(line: JsonLine) -> Self {
        line.0
    }
}
