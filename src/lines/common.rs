//! What many lines share

use std::path::Path;

use serde::{Serialize, Serializer};

use crate::format::record::RecordHeader;
use crate::store::or_current;
use crate::types::TopicPartition;

/// A path as a string. The empty path is the current directory.
#[derive(Clone, Copy)]
pub struct PathText<'a>(pub &'a Path);

impl Serialize for PathText<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&or_current(self.0).to_string_lossy())
    }
}

/// The exact bytes: a string if they are UTF-8, and else an object with their base64.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Bytes<'a> {
    Text(&'a str),
    Binary { base64: String },
}

impl<'a> From<&'a [u8]> for Bytes<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) => Self::Text(text),
            Err(_) => Self::Binary {
                base64: base64::Engine::encode(&base64::prelude::BASE64_STANDARD, bytes),
            },
        }
    }
}

/// The file that a line is about.
#[derive(Clone, Copy, Serialize)]
pub struct InFile<'a> {
    /// Null if the path does not tell.
    pub topic: Option<&'a str>,
    /// The partition's number.
    pub partition: Option<i32>,
    /// The path, as reached from the argument.
    pub file: PathText<'a>,
}

impl<'a> InFile<'a> {
    /// A file of this partition.
    pub fn new(name: Option<&'a TopicPartition>, file: &'a Path) -> Self {
        Self {
            topic: name.map(|name| name.topic.as_str()),
            partition: name.map(|name| name.partition),
            file: PathText(file),
        }
    }
}

/// The directory that a line is about.
#[derive(Clone, Copy, Serialize)]
pub struct InDir<'a> {
    /// Null if the path does not tell.
    pub topic: Option<&'a str>,
    /// The partition's number.
    pub partition: Option<i32>,
    /// The path, as reached from the argument.
    pub dir: PathText<'a>,
}

impl<'a> InDir<'a> {
    /// A directory of this partition.
    pub fn new(name: Option<&'a TopicPartition>, dir: &'a Path) -> Self {
        Self {
            topic: name.map(|name| name.topic.as_str()),
            partition: name.map(|name| name.partition),
            dir: PathText(dir),
        }
    }
}

/// A file if the line is about one, and else the partition's directory.
#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum InFileOrDir<'a> {
    File(InFile<'a>),
    Dir(InDir<'a>),
}

/// One header of a record.
#[derive(Serialize)]
pub struct Header<'a> {
    /// Its name.
    pub key: Bytes<'a>,
    /// Its content.
    pub value: Option<Bytes<'a>>,
}

impl<'a> From<RecordHeader<'a>> for Header<'a> {
    fn from(header: RecordHeader<'a>) -> Self {
        Self {
            key: header.key.into(),
            value: header.value.map(Bytes::from),
        }
    }
}
