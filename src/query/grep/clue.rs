//! A plain string that every match of a pattern holds. Where it is absent, the pattern need not be
//! tried, and looking for it is several times as fast.

use regex_syntax::hir::{Class, Hir, HirKind};

use crate::vector::{self, Case};

/// A shorter string occurs nearly everywhere.
const SHORTEST_BYTES: usize = 4;
/// More bytes rule out no more, and this bounds the work at each place.
const LONGEST_BYTES: usize = 32;

/// The string, and where it lies in a match.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Clue {
    bytes: Vec<u8>,
    case: Case,
    /// The most bytes that a match has before it. `None` if there is no limit.
    most_before: Option<usize>,
}

impl Clue {
    /// The longest such string in a pattern that is a sequence of parts.
    pub(super) fn of(tree: &Hir) -> Option<Self> {
        let parts = match tree.kind() {
            HirKind::Concat(parts) => parts.as_slice(),
            _ => std::slice::from_ref(tree),
        };
        let mut before = Some(0_usize);
        let mut clues = vec![Self::empty(before)];
        for part in parts {
            let lengths = before.zip(part.properties().maximum_len());
            before = lengths.and_then(|(before, len)| before.checked_add(len));
            let clue = clues.last_mut()?;
            if let HirKind::Literal(literal) = part.kind() {
                clue.bytes.extend_from_slice(&literal.0);
            } else if let Some(letter) = letter_in_either_case(part) {
                clue.bytes.push(letter);
                clue.case = Case::Ignored;
            } else {
                clues.push(Self::empty(before));
            }
        }
        let mut longest = clues.into_iter().max_by_key(|clue| clue.bytes.len())?;
        if longest.bytes.len() < SHORTEST_BYTES {
            return None;
        }
        longest.bytes.truncate(LONGEST_BYTES);
        Some(longest)
    }

    fn empty(most_before: Option<usize>) -> Self {
        Self {
            bytes: Vec::new(),
            case: Case::Exact,
            most_before,
        }
    }

    /// A place before which no match starts. `None` if the bytes have no match at all.
    #[inline]
    pub(super) fn earliest_match(&self, bytes: &[u8]) -> Option<usize> {
        let place = vector::skip_to(bytes, &self.bytes, self.case)?;
        let most_before = self.most_before.unwrap_or(usize::MAX);
        Some(place.saturating_sub(most_before))
    }
}

/// The ASCII letter, if the part matches its two cases and nothing else. In Unicode, `k` and `s`
/// each have a third form, so they do not count.
fn letter_in_either_case(part: &Hir) -> Option<u8> {
    let class = match part.kind() {
        HirKind::Class(Class::Unicode(class)) => class.to_byte_class()?,
        HirKind::Class(Class::Bytes(class)) => class.clone(),
        _ => return None,
    };
    let ranges = class.iter().flat_map(|range| range.start()..=range.end());
    match ranges.collect::<Vec<u8>>()[..] {
        [upper, lower] if upper.eq_ignore_ascii_case(&lower) => Some(lower),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clue(pattern: &str) -> Option<(String, Case, Option<usize>)> {
        let clue = Clue::of(&regex_syntax::parse(pattern).unwrap())?;
        let text = String::from_utf8(clue.bytes).unwrap();
        Some((text, clue.case, clue.most_before))
    }

    #[test]
    fn the_longest_string_that_each_match_has_is_taken() {
        let expected = |text: &str, case, before| Some((text.to_string(), case, before));
        assert_eq!(clue("hunter2"), expected("hunter2", Case::Exact, Some(0)));
        assert_eq!(
            clue("(?i)[0-9]{2}ITEM/42."),
            expected("item/42", Case::Ignored, Some(2))
        );
        assert_eq!(clue("a.*hunter"), expected("hunter", Case::Exact, None));
        // The long s takes two bytes.
        assert_eq!(
            clue("(?i)password"),
            expected("word", Case::Ignored, Some(6))
        );
        for pattern in ["abc", "hunter|secret", "(?:hunter)?", "ab[cd]ef"] {
            assert_eq!(clue(pattern), None, "{pattern}");
        }
    }
}
