//! One line of `cat --json` or `dump --json`, parsed. Touches no file.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor};

use crate::types::{Offset, Timestamp};

/// A string, or `{"base64":"..."}`.
#[derive(Debug, PartialEq, Eq)]
pub struct Bytes<'a>(pub Cow<'a, [u8]>);

struct BytesVisitor;

impl<'de> Visitor<'de> for BytesVisitor {
    type Value = Bytes<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a string or {"base64":"..."}"#)
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Bytes(text.as_bytes().into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Bytes(text.as_bytes().to_vec().into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let other = || {
            de::Error::custom(r#"an object here must be {"base64":"..."}; give JSON as a string"#)
        };
        if map
            .next_key::<Bytes>()?
            .is_none_or(|key| *key.0 != *b"base64")
        {
            return Err(other());
        }
        let text: Cow<str> = map.next_value()?;
        if map.next_key::<de::IgnoredAny>()?.is_some() {
            return Err(other());
        }
        let bytes = STANDARD
            .decode(&*text)
            .map_err(|cause| de::Error::custom(format!("bad base64: {cause}")))?;
        Ok(Bytes(bytes.into()))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Bytes<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(BytesVisitor)
    }
}

/// One header of a record.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(expecting = r#"a header: {"key":...,"value":...}"#)]
pub struct HeaderField<'a> {
    #[serde(borrow)]
    pub key: Bytes<'a>,
    pub value: Option<Bytes<'a>>,
}

/// The fields that are read of a record's line.
#[derive(Debug, PartialEq, Deserialize)]
pub struct RecordLine<'a> {
    #[serde(rename = "type", borrow)]
    kind: Option<Bytes<'a>>,
    pub topic: Option<Bytes<'a>>,
    pub partition: Option<i32>,
    pub offset: Option<Offset>,
    pub timestamp: Option<Timestamp>,
    pub key: Option<Bytes<'a>>,
    /// It may be null, and must be there: a misspelt name is not a tombstone.
    #[serde(deserialize_with = "Option::deserialize")]
    pub value: Option<Bytes<'a>>,
    pub headers: Option<Vec<HeaderField<'a>>>,
    pub transaction: Option<Bytes<'a>>,
    pub crc_valid: Option<bool>,
}

/// What is read of a line of any other type.
#[derive(Deserialize)]
struct OtherLine {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    is_transactional: serde_json::Value,
}

/// What a line is.
#[derive(Debug)]
pub enum Line<'a> {
    Blank,
    Record(RecordLine<'a>),
    /// `dump` prints it before the batch's records.
    Batch {
        is_transactional: bool,
    },
    Other,
}

/// A line without a type is a record. The error is the cause, in words.
pub fn parse(line: &[u8]) -> Result<Line<'_>, String> {
    let text = simdutf8::compat::from_utf8(line).map_err(|cause| {
        format!(
            "column {}: the text is not UTF-8; for Kafka's own batches give --raw",
            cause.valid_up_to() + 1
        )
    })?;
    let text = text.trim_start_matches('\u{feff}');
    match text.trim_ascii_start().as_bytes().first() {
        None => return Ok(Line::Blank),
        Some(b'{') => {}
        Some(_) => {
            return Err(
                r#"not a JSON object such as {"value":"..."}; for Kafka's own batches give --raw"#
                    .into(),
            );
        }
    }
    let failure = match serde_json::from_str::<RecordLine>(text) {
        Ok(record)
            if record
                .kind
                .as_ref()
                .is_none_or(|kind| *kind.0 == *b"record") =>
        {
            return Ok(Line::Record(record));
        }
        Ok(_) => return Ok(Line::Other),
        Err(failure) => failure,
    };
    match serde_json::from_str::<OtherLine>(text) {
        Ok(line) if line.kind == "batch" => Ok(Line::Batch {
            is_transactional: line.is_transactional == true,
        }),
        Ok(line) if line.kind != "record" => Ok(Line::Other),
        _ => {
            let words = failure.to_string();
            let place = format!(" at line 1 column {}", failure.column());
            let cause: String = words.trim_end_matches(&place).chars().take(200).collect();
            let hint = if failure.is_data() {
                ""
            } else {
                "; each line must be one whole JSON object"
            };
            Err(format!("column {}: {cause}{hint}", failure.column()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(line: &str) -> Result<Option<Vec<u8>>, String> {
        match parse(line.as_bytes())? {
            Line::Record(record) => Ok(record.value.map(|value| value.0.into_owned())),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn values_are_exact() {
        assert_eq!(value(r#"{"value":null}"#), Ok(None));
        assert_eq!(value("\u{feff}{\"value\":\"\"}\r"), Ok(Some(vec![])));
        assert_eq!(
            value(r#"{"value":"\u0000\n","later":[{}]}"#),
            Ok(Some(vec![0, 10]))
        );
        assert_eq!(
            value(r#"{"type":"record","value":{"base64":"\/wA="}}"#),
            Ok(Some(vec![255, 0]))
        );
    }

    #[test]
    fn nothing_is_guessed() {
        for (line, cause) in [
            (r#"{"Value":"v"}"#, "missing field `value`"),
            (r#"{"value":7}"#, "expected a string"),
            (
                r#"{"value":{"base64":"AA==","id":1}}"#,
                "give JSON as a string",
            ),
            (r#"{"value":{"base64":"!"}}"#, "bad base64"),
            (r#"{"value":"\ud800"}"#, "column"),
            (r#"{"value":"a","timestamp":1.5}"#, "floating point"),
            (r#"{"value":"a"}{"value":"b"}"#, "one whole JSON object"),
            (r#"["v"]"#, "not a JSON object"),
        ] {
            assert!(
                value(line).unwrap_err().contains(cause),
                "{line}: {:?}",
                value(line)
            );
        }
    }

    #[test]
    fn other_types_may_give_the_same_names_other_meanings() {
        assert!(matches!(
            parse(br#"{"offset":"x","value":7,"type":"later"}"#),
            Ok(Line::Other)
        ));
        assert!(matches!(
            parse(br#"{"type":"control","value":"v"}"#),
            Ok(Line::Other)
        ));
    }
}
