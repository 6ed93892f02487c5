//! Which records are wanted. Each test is made as early as it can be: on the batch's header, on
//! its inflated bytes, or on the record.

use memchr::memmem;
use regex::bytes::Regex;

use crate::decode::{Decoding, Encoding, Lens};
use crate::format::batch::{Header, TimestampType};
use crate::format::record::Record;
use crate::types::{ProducerId, Timestamp};

/// The argument of `cat --grep`.
#[derive(Clone, Debug)]
pub struct Pattern {
    regex: Regex,
    /// Without anchors, a match in a value is a match in the bytes around it too.
    is_context_free: bool,
}

impl std::str::FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = regex_syntax::ParserBuilder::new()
            .utf8(false)
            .build()
            .parse(text);
        Ok(Self {
            regex: Regex::new(text)?,
            is_context_free: parsed.is_ok_and(|tree| tree.properties().look_set().is_empty()),
        })
    }
}

/// A header that a record must have.
#[derive(Clone, Debug)]
pub struct HeaderFilter {
    pub key: Vec<u8>,
    /// `None` takes any value.
    pub value: Option<Vec<u8>>,
}

/// The key that a record must have.
#[derive(Debug)]
pub enum KeyFilter {
    Bytes(Vec<u8>),
    /// The key is shown as JSON. It has this text, is this string, or equals this document.
    Shown {
        text: Vec<u8>,
        string: Vec<u8>,
        document: Option<serde_json::Value>,
    },
}

impl KeyFilter {
    /// Text that no key can be shown as stands for its own bytes.
    pub fn new(text: &[u8], decoding: &Decoding) -> Self {
        match decoding {
            Decoding::Plain(encoding) if *encoding != Encoding::Json => Self::Bytes(
                str::from_utf8(text)
                    .ok()
                    .and_then(|text| encoding.parse(text))
                    .unwrap_or(text.into()),
            ),
            _ => Self::Shown {
                text: text.into(),
                string: serde_json::Value::from(String::from_utf8_lossy(text))
                    .to_string()
                    .into(),
                document: match text.trim_ascii().first() {
                    Some(b'{' | b'[') => serde_json::from_slice(text).ok(),
                    _ => None,
                },
            },
        }
    }

    #[inline]
    fn admits(&self, record: &Record, lens: Lens, scratch: &mut Vec<u8>) -> bool {
        match self {
            Self::Bytes(bytes) => record.key == Some(bytes),
            Self::Shown {
                text,
                string,
                document,
            } => {
                let is_equal = |shown: &[u8], wanted: &serde_json::Value| {
                    serde_json::from_slice(shown)
                        .is_ok_and(|shown: serde_json::Value| shown == *wanted)
                };
                record.key.is_some()
                    && test_shown(record, lens, scratch, |shown| {
                        shown == text
                            || shown == string
                            || document.as_ref().is_some_and(|it| is_equal(shown, it))
                    })
            }
        }
    }
}

/// Tests the text that the user would see, which is made in `scratch`.
fn test_shown(
    record: &Record,
    lens: Lens,
    scratch: &mut Vec<u8>,
    test: impl FnOnce(&[u8]) -> bool,
) -> bool {
    scratch.clear();
    // What does not decode is shown as it is, and is reported if it passes.
    let _ = lens.text(record, scratch);
    test(scratch)
}

/// A record must pass every test that is set.
#[derive(Debug, Default)]
pub struct Filter {
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub producer: Option<ProducerId>,
    pub key: Option<KeyFilter>,
    pub headers: Vec<HeaderFilter>,
    pub value: Option<Pattern>,
}

impl Filter {
    /// False if the header alone shows that no record of the batch passes.
    #[inline]
    pub fn admits_batch(&self, batch: &Header) -> bool {
        let has_one_time = batch.timestamp_type() == TimestampType::LogAppendTime;
        self.producer
            .is_none_or(|producer| producer == batch.producer_id)
            && self.since.is_none_or(|since| batch.max_timestamp >= since)
            && self
                .until
                .is_none_or(|until| !has_one_time || batch.max_timestamp < until)
    }

    /// False if the inflated bytes show that no record of the batch passes.
    #[inline]
    pub fn admits_payload(&self, bytes: &[u8], [_, value]: [Lens; 2]) -> bool {
        let key = if let Some(KeyFilter::Bytes(key)) = &self.key {
            Some(key)
        } else {
            None
        };
        let mut literals = key.into_iter().chain(
            self.headers
                .iter()
                .map(|header| header.value.as_ref().unwrap_or(&header.key)),
        );
        let pattern = self
            .value
            .as_ref()
            .filter(|pattern| pattern.is_context_free && value.is_clear());
        literals.all(|literal| memmem::find(bytes, literal).is_some())
            && pattern.is_none_or(|pattern| pattern.regex.is_match(bytes))
    }

    /// Whether the record passes. `scratch` is for its decoded text.
    #[inline]
    pub fn admits(&self, record: &Record, [key, value]: [Lens; 2], scratch: &mut Vec<u8>) -> bool {
        let has = |wanted: &HeaderFilter| {
            let mut named = record
                .headers
                .clone()
                .filter(|header| header.key == wanted.key);
            named.any(|header| wanted.value.is_none() || header.value == wanted.value.as_deref())
        };
        self.since.is_none_or(|since| record.timestamp >= since)
            && self.until.is_none_or(|until| record.timestamp < until)
            && self.headers.iter().all(has)
            && self
                .key
                .as_ref()
                .is_none_or(|wanted| wanted.admits(record, key, scratch))
            && self
                .value
                .as_ref()
                .is_none_or(|Pattern { regex, .. }| match record.value {
                    Some(bytes) if value.is_clear() => regex.is_match(bytes),
                    Some(_) => test_shown(record, value, scratch, |shown| regex.is_match(shown)),
                    None => false,
                })
    }
}
