//! What damage is called. A finding is a value: it is reported, and the work goes on.

mod codes;

use std::path::{Path, PathBuf};

pub use codes::Code;
use serde::Serialize;

use crate::types::{Offset, OffsetRange, Position, TopicPartition};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

/// What the broker's next start does about a finding, from harmless to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Consequence {
    None,
    SelfHeals,
    FailsReads,
    LosesData,
    RefusesToStart,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub partition: Option<TopicPartition>,
    pub file: PathBuf,
    pub position: Option<Position>,
    /// The offsets that the damaged bytes held. At the end of a log the last may be unknown.
    pub first_offset: Option<Offset>,
    pub last_offset: Option<Offset>,
    pub resume_offset: Option<Offset>,
    /// What the broker's next start would drop.
    pub lost: Option<OffsetRange>,
    pub message: String,
    /// Advice for this case, where there is more to say than the code's.
    pub remedy: Option<String>,
    pub consequence: Option<Consequence>,
}

impl Finding {
    pub fn new(code: Code, file: &Path, message: impl Into<String>) -> Self {
        Self {
            code,
            severity: code.severity(),
            partition: None,
            file: file.into(),
            position: None,
            first_offset: None,
            last_offset: None,
            resume_offset: None,
            lost: None,
            message: message.into(),
            remedy: None,
            consequence: None,
        }
    }

    pub fn at(self, position: Position) -> Self {
        Self { position: Some(position), ..self }
    }

    pub fn covering(self, offsets: OffsetRange) -> Self {
        Self {
            first_offset: Some(offsets.first),
            last_offset: Some(offsets.last),
            resume_offset: Some(offsets.last + 1),
            ..self
        }
    }

    pub fn rated(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn causing(self, consequence: Consequence) -> Self {
        Self { consequence: Some(consequence), ..self }
    }

    pub fn advise(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub fn within(self, partition: Option<&TopicPartition>) -> Self {
        Self { partition: partition.cloned(), ..self }
    }

    pub fn offsets(&self) -> Option<OffsetRange> {
        OffsetRange::new(self.first_offset?, self.last_offset?)
    }

    pub fn remedy(&self) -> &str {
        self.remedy.as_deref().unwrap_or(self.code.remedy())
    }
}

/// A word of a command that we suggest, safe to paste into a shell.
pub fn shell_word(word: impl AsRef<std::ffi::OsStr>) -> String {
    let bytes = word.as_ref().as_encoded_bytes();
    match std::str::from_utf8(bytes) {
        Ok(text) if !text.is_empty() && bytes.iter().all(|b| b.is_ascii_alphanumeric() || b"_-./+:,@".contains(b)) => {
            text.into()
        }
        Ok(text) if !text.contains(char::is_control) => format!("'{}'", text.replace('\'', r"'\''")),
        _ => format!("$'{}'", bytes.escape_ascii()),
    }
}

/// A path in a command that we suggest. One that starts with `-` must not pass for a flag.
pub fn shell_path(path: &Path) -> String {
    let dashed = path.as_os_str().as_encoded_bytes().starts_with(b"-");
    if dashed { shell_word(Path::new(".").join(path)) } else { shell_word(path) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggested_words_are_inert() {
        assert_eq!(shell_word("a/b-0"), "a/b-0");
        assert_eq!(shell_word("it's $(x)"), r"'it'\''s $(x)'");
        assert_eq!(shell_word("a\n\x1b'"), r"$'a\n\x1b\''");
        assert_eq!(shell_path(Path::new("--t-0")), "./--t-0");
    }
}
