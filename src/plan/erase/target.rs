//! Which records are to be erased.

use crate::decode::{Decoding, Lens};
use crate::error::Result;
use crate::format::record::Record;
use crate::log::Reading;
use crate::query::grep::{Boundary, Fields, Matcher, Search, Syntax, Test};
use crate::types::{Offset, OffsetRange};

/// What a record must hold to be erased.
pub enum Content {
    /// Every record of the offsets goes.
    Anything,
    /// Its key is one of these, byte for byte.
    Keys(Vec<Vec<u8>>),
    /// Its key, its value or a header matches, as for `kdump grep`.
    Patterns {
        patterns: Vec<Vec<u8>>,
        syntax: Syntax,
        decodings: [Decoding; 2],
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    None,
    Key,
    Any,
}

/// The records with some content, within some offsets.
pub struct Target {
    matcher: Matcher,
    decodings: [Decoding; 2],
    /// The part of a record that must match.
    part: Part,
    offsets: OffsetRange,
}

/// How a list of keys is matched.
pub(super) const WHOLE_FIELD: Syntax = Syntax {
    is_literal: true,
    ignores_case: false,
    boundary: Boundary::Field,
};

impl Target {
    /// Fails if a pattern is not valid.
    pub fn new(content: Content, offsets: OffsetRange) -> Result<Self> {
        let stored = Default::default();
        let (matcher, decodings, part) = match content {
            Content::Anything => (Matcher::new(&[], WHOLE_FIELD)?, stored, Part::None),
            Content::Keys(keys) => (Matcher::new(&keys, WHOLE_FIELD)?, stored, Part::Key),
            Content::Patterns {
                patterns,
                syntax,
                decodings,
            } => (Matcher::new(&patterns, syntax)?, decodings, Part::Any),
        };
        Ok(Self {
            matcher,
            decodings,
            part,
            offsets,
        })
    }

    /// A search whose hits include every record of the target.
    pub(super) fn search<'a>(&'a self, reading: &'a Reading) -> Search<'a> {
        Search {
            matcher: &self.matcher,
            decodings: &self.decodings,
            // With no pattern, every record is one that does not match.
            is_inverted: self.part == Part::None,
            reading,
        }
    }

    /// Whether a record goes, in which these fields match.
    pub(super) fn takes(&self, offset: Offset, fields: Fields) -> bool {
        let has_content = match self.part {
            Part::None => true,
            Part::Key => fields.key,
            Part::Any => fields.is_any(),
        };
        has_content && self.offsets.contains(offset)
    }

    /// The same for a record that another search has found.
    pub(super) fn takes_record(&self, record: &Record, topic: Option<&str>) -> bool {
        let mut test = Test::new(&self.matcher, Lens::both(&self.decodings, topic));
        self.takes(record.offset, test.fields(record))
    }

    /// Whether a key that loses one record loses them all.
    pub(super) fn takes_whole_keys(&self) -> bool {
        self.part == Part::Key && self.offsets.first <= Offset(0)
    }
}
