//! Which records are wanted. Each test is made as early as it can be: on the batch's header, on
//! its inflated bytes, or on the record.

use memchr::memmem;
use regex::bytes::Regex;

use crate::format::batch::{Header, TimestampType};
use crate::format::record::Record;
use crate::types::{ProducerId, Timestamp};

#[derive(Clone, Debug)]
pub struct Pattern {
    regex: Regex,
    /// Without anchors, a match in a value is a match in the bytes around it too.
    is_context_free: bool,
}

impl std::str::FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = regex_syntax::ParserBuilder::new().utf8(false).build().parse(text);
        Ok(Self {
            regex: Regex::new(text)?,
            is_context_free: parsed.is_ok_and(|tree| tree.properties().look_set().is_empty()),
        })
    }
}

#[derive(Clone, Debug)]
pub struct HeaderFilter {
    pub key: Vec<u8>,
    /// `None` takes any value.
    pub value: Option<Vec<u8>>,
}

/// A record must pass every test that is set.
#[derive(Debug, Default)]
pub struct Filter {
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub producer: Option<ProducerId>,
    pub key: Option<Vec<u8>>,
    pub headers: Vec<HeaderFilter>,
    pub value: Option<Pattern>,
}

impl Filter {
    #[inline]
    pub fn admits_batch(&self, batch: &Header) -> bool {
        let has_one_time = batch.timestamp_type() == TimestampType::LogAppendTime;
        self.producer.is_none_or(|producer| producer == batch.producer_id)
            && self.since.is_none_or(|since| batch.max_timestamp >= since)
            && self.until.is_none_or(|until| !has_one_time || batch.max_timestamp < until)
    }

    #[inline]
    pub fn admits_payload(&self, bytes: &[u8]) -> bool {
        let mut literals =
            self.key.iter().chain(self.headers.iter().map(|header| header.value.as_ref().unwrap_or(&header.key)));
        literals.all(|literal| memmem::find(bytes, literal).is_some())
            && self.value.as_ref().is_none_or(|pattern| !pattern.is_context_free || pattern.regex.is_match(bytes))
    }

    #[inline]
    pub fn admits(&self, record: &Record) -> bool {
        let has = |wanted: &HeaderFilter| {
            let mut named = record.headers.clone().filter(|header| header.key == wanted.key);
            named.any(|header| wanted.value.is_none() || header.value == wanted.value.as_deref())
        };
        self.since.is_none_or(|since| record.timestamp >= since)
            && self.until.is_none_or(|until| record.timestamp < until)
            && (self.key.is_none() || record.key == self.key.as_deref())
            && self.headers.iter().all(has)
            && self.value.as_ref().is_none_or(|pattern| record.value.is_some_and(|value| pattern.regex.is_match(value)))
    }
}
