//! Patterns, and whether some bytes match them.

use std::ops::{ControlFlow, Range};

use regex_automata::meta::Regex;
use regex_syntax::hir::{Hir, HirKind, Look, Repetition};

use super::clue::Clue;
use super::keys::KeySet;
use crate::error::{Error, Result};

/// The most memory that compiled patterns may take.
const PATTERN_LIMIT_BYTES: usize = 256 << 20;
/// The most that each thread may remember of the automaton's states. Many patterns need many.
const STATES_LIMIT_BYTES: usize = 256 << 20;

/// What must surround a match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Boundary {
    #[default]
    Anywhere,
    /// No letter, digit or underscore touches it.
    Word,
    /// It is a whole key, value, or header's name or value.
    Field,
}

/// How patterns are read. The default is a regular expression that minds case.
#[derive(Clone, Copy, Debug, Default)]
pub struct Syntax {
    pub is_literal: bool,
    pub ignores_case: bool,
    pub boundary: Boundary,
}

#[derive(Debug)]
enum Engine {
    Regex {
        exact: Regex,
        /// The same without anchors and boundaries, so that the bytes around a field do not count.
        loose: Regex,
        clue: Option<Clue>,
    },
    Keys(Box<KeySet>),
}

/// Some patterns, of which any one may match.
#[derive(Debug)]
pub struct Matcher {
    engine: Engine,
    boundary: Boundary,
}

impl Matcher {
    /// A literal pattern may hold any bytes. A regular expression must be UTF-8.
    pub fn new(patterns: &[Vec<u8>], syntax: Syntax) -> Result<Self> {
        let boundary = syntax.boundary;
        if let Some(keys) = key_set(patterns, syntax) {
            let engine = Engine::Keys(Box::new(keys));
            return Ok(Self { engine, boundary });
        }
        let mut trees = Vec::new();
        for pattern in patterns {
            trees.push(parse(pattern, syntax)?);
        }
        let any = Hir::alternation(trees);
        let clue = Clue::of(&any);
        let between =
            |before, any, after| Hir::concat(vec![Hir::look(before), any, Hir::look(after)]);
        let tree = match boundary {
            Boundary::Anywhere => any,
            // Unicode's boundary never matches beside a byte that is not UTF-8, and would miss
            // words in binary values. `is_bounded` looks at the letters beyond ASCII.
            Boundary::Word => between(Look::WordStartHalfAscii, any, Look::WordEndHalfAscii),
            Boundary::Field => between(Look::Start, any, Look::End),
        };
        let exact = compile(&tree)?;
        let loose = if tree.properties().look_set().is_empty() {
            exact.clone()
        } else {
            compile(&without_anchors(&tree))?
        };
        let engine = Engine::Regex { exact, loose, clue };
        Ok(Self { engine, boundary })
    }

    /// False only if no part of these bytes matches when it is taken alone.
    #[inline]
    pub fn may_match_within(&self, bytes: &[u8]) -> bool {
        match &self.engine {
            Engine::Regex { loose, .. } => {
                let from = self.earliest_match(bytes);
                from.is_some_and(|from| loose.is_match(&bytes[from..]))
            }
            Engine::Keys(keys) => keys.find_each(bytes, |_| ControlFlow::Break(())).is_break(),
        }
    }

    /// A place where a match may start, among bytes whose fields are not told apart. No match lies
    /// wholly before it.
    #[inline]
    pub fn first_within(&self, bytes: &[u8]) -> Option<usize> {
        match &self.engine {
            Engine::Regex { loose, .. } => {
                let from = self.earliest_match(bytes)?;
                Some(from + loose.find(&bytes[from..])?.start())
            }
            Engine::Keys(keys) => {
                let mut first = None;
                let _ = keys.find_each(bytes, |range| {
                    first = Some(range.start);
                    ControlFlow::Break(())
                });
                first
            }
        }
    }

    /// Whether a key, a value, or a header's name or value matches.
    #[inline]
    pub fn is_match(&self, field: &[u8]) -> bool {
        if self.earliest_match(field).is_none() {
            return false;
        }
        match &self.engine {
            Engine::Regex { exact, .. } if self.boundary != Boundary::Word => exact.is_match(field),
            _ => self.find_each(field, |_| ControlFlow::Break(())).is_break(),
        }
    }

    /// A place before which no match starts. `None` if there is certainly no match.
    #[inline]
    fn earliest_match(&self, bytes: &[u8]) -> Option<usize> {
        match &self.engine {
            Engine::Regex {
                clue: Some(clue), ..
            } => clue.earliest_match(bytes),
            _ => Some(0),
        }
    }

    /// The parts of a field that match, in order. None is empty, and no two overlap.
    pub fn spans(&self, field: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let _ = self.find_each(field, |range| {
            if !range.is_empty() {
                found.push(range);
            }
            ControlFlow::Continue(())
        });
        found.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
        found.dedup_by(|later, earlier| later.start < earlier.end);
        found
    }

    fn find_each(
        &self,
        field: &[u8],
        mut found: impl FnMut(Range<usize>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut if_bounded = |range: Range<usize>| {
            if self.is_bounded(field, &range) {
                found(range)
            } else {
                ControlFlow::Continue(())
            }
        };
        match &self.engine {
            Engine::Keys(keys) => keys.find_each(field, if_bounded),
            Engine::Regex { exact, .. } => {
                for found in exact.find_iter(field) {
                    if_bounded(found.range())?;
                }
                ControlFlow::Continue(())
            }
        }
    }

    fn is_bounded(&self, field: &[u8], range: &Range<usize>) -> bool {
        match self.boundary {
            Boundary::Anywhere => true,
            Boundary::Field => range.len() == field.len(),
            Boundary::Word => {
                // No character is longer than four bytes.
                let before = &field[range.start.saturating_sub(4)..range.start];
                let after = &field[range.end..field.len().min(range.end + 4)];
                let last = String::from_utf8_lossy(before).chars().next_back();
                let next = String::from_utf8_lossy(after).chars().next();
                !last.is_some_and(is_in_word) && !next.is_some_and(is_in_word)
            }
        }
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn parse(pattern: &[u8], syntax: Syntax) -> Result<Hir> {
    if syntax.is_literal && !syntax.ignores_case {
        return Ok(Hir::literal(pattern));
    }
    let shown = String::from_utf8_lossy(pattern);
    let text = if syntax.is_literal {
        escaped(pattern)
    } else if str::from_utf8(pattern).is_ok() {
        shown.to_string()
    } else {
        return Err(Error::Worded(format!(
            "The pattern '{shown}' is not UTF-8. Add -F to search for these bytes, \
             or write a byte as (?-u:\\xFF)."
        )));
    };
    let mut parser = regex_syntax::ParserBuilder::new();
    parser.utf8(false);
    parser.multi_line(true);
    parser.case_insensitive(syntax.ignores_case);
    parser.build().parse(&text).map_err(|error| {
        let cause = match &error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            other => other.to_string(),
        };
        Error::Worded(format!(
            "The pattern '{shown}' is not a regular expression: {cause}. \
             To search for the text itself, put \\ before each special character, \
             or give -F to `kdump grep`."
        ))
    })
}

/// A regular expression that stands for just these bytes.
fn escaped(literal: &[u8]) -> String {
    let mut text = String::new();
    for chunk in literal.utf8_chunks() {
        text += &regex::escape(chunk.valid());
        for byte in chunk.invalid() {
            text += &format!("(?-u:\\x{byte:02x})");
        }
    }
    text
}

/// The patterns as a set of keys, if they are many and each stands for a plain text.
fn key_set(patterns: &[Vec<u8>], syntax: Syntax) -> Option<KeySet> {
    let minding_case = Syntax {
        ignores_case: false,
        ..syntax
    };
    let mut keys = Vec::new();
    for pattern in patterns {
        let HirKind::Literal(literal) = parse(pattern, minding_case).ok()?.into_kind() else {
            return None;
        };
        // A pattern may turn the flag off for itself, as in `(?-i)a`.
        let is_plain = syntax.is_literal || !pattern.contains(&b'(');
        if syntax.ignores_case && !(is_plain && literal.0.is_ascii()) {
            return None;
        }
        keys.push(literal.0.into_vec());
    }
    keys.sort_unstable();
    keys.dedup();
    KeySet::new(&keys, syntax.ignores_case)
}

fn compile(tree: &Hir) -> Result<Regex> {
    let config = Regex::config()
        .utf8_empty(false)
        .nfa_size_limit(Some(PATTERN_LIMIT_BYTES))
        .hybrid_cache_capacity(STATES_LIMIT_BYTES);
    let built = Regex::builder().configure(config).build_from_hir(tree);
    built.map_err(|_| {
        Error::Worded(format!(
            "The patterns would need more than {} MiB of memory. Search for fewer at a time.",
            PATTERN_LIMIT_BYTES >> 20
        ))
    })
}

/// The parser limits how deep a tree is, and so how deep this goes.
fn without_anchors(tree: &Hir) -> Hir {
    match tree.kind() {
        HirKind::Look(_) => Hir::empty(),
        HirKind::Empty | HirKind::Literal(_) | HirKind::Class(_) => tree.clone(),
        HirKind::Capture(group) => without_anchors(&group.sub),
        HirKind::Repetition(repetition) => Hir::repetition(Repetition {
            sub: Box::new(without_anchors(&repetition.sub)),
            ..*repetition
        }),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(without_anchors).collect()),
        HirKind::Alternation(parts) => {
            Hir::alternation(parts.iter().map(without_anchors).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matcher(pattern: &str, boundary: Boundary) -> Matcher {
        let syntax = Syntax {
            boundary,
            ..Syntax::default()
        };
        Matcher::new(&[pattern.into()], syntax).unwrap()
    }

    #[test]
    fn anchors_hold_in_a_field_and_not_in_the_bytes_around_it() {
        let matcher = matcher(r"^ab\b$", Boundary::Anywhere);
        assert!(matcher.is_match(b"ab") && !matcher.is_match(b"xabx"));
        assert!(matcher.may_match_within(b"xabx") && !matcher.may_match_within(b"xaxb"));
    }

    #[test]
    fn a_word_ends_at_a_binary_byte_and_not_at_a_letter_of_any_script() {
        let matcher = matcher("caf", Boundary::Word);
        assert!(matcher.is_match(b"\x8ccaf\xff") && matcher.is_match("«caf»".as_bytes()));
        assert!(!matcher.is_match("café".as_bytes()) && !matcher.is_match(b"caf_"));
    }

    #[test]
    fn a_repeated_group_keeps_its_meaning() {
        let matcher = matcher("^(?:a{2})?b(?:c+)?$", Boundary::Anywhere);
        assert!(matcher.is_match(b"b") && matcher.is_match(b"aabcc") && !matcher.is_match(b"ab"));
        assert!(matcher.may_match_within(b"b"));
    }

    #[test]
    fn a_long_text_matches_where_the_regex_crate_says() {
        let words = [
            "pass",
            "PASS",
            "pa\u{17f}s",
            "word",
            "WORD",
            "Word",
            "7",
            " ",
            "\n",
            "é",
            "@",
            "`",
        ];
        let patterns = [
            "password",
            "(?i)password",
            "(?i)[0-9]{1,3}word",
            "7.*word7",
            "(?i)é?word@",
            "(?i:word)pass",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for pattern in patterns {
            let ours = matcher(pattern, Boundary::Anywhere);
            let theirs = regex::Regex::new(pattern).unwrap();
            for round in 0..500 {
                let pieces = (0..round % 150).map(|_| words[random.usize(..words.len())]);
                let text: String = pieces.collect();
                let first = theirs.find(&text).map(|found| found.start());
                assert_eq!(ours.first_within(text.as_bytes()), first, "{pattern}");
                assert_eq!(ours.may_match_within(text.as_bytes()), first.is_some());
                assert_eq!(ours.is_match(text.as_bytes()), first.is_some());
            }
        }
    }

    #[test]
    fn many_keys_match_as_a_few_do() {
        let boundaries = [Boundary::Anywhere, Boundary::Word, Boundary::Field];
        for (boundary, ignores_case) in boundaries.iter().flat_map(|it| [(*it, false), (*it, true)])
        {
            let syntax = Syntax {
                boundary,
                ignores_case,
                ..Syntax::default()
            };
            let keys: Vec<_> = (0..500).map(|n| format!("user-{n}").into_bytes()).collect();
            let many = Matcher::new(&keys, syntax).unwrap();
            let few = Matcher::new(&keys[..80], syntax).unwrap();
            assert!(matches!(many.engine, Engine::Keys(_)));
            for field in [
                "user-77",
                "a user-77.",
                "user-77x",
                "user-",
                "xuser-7",
                "USER-7",
                "user\r7",
            ] {
                let field = field.as_bytes();
                assert_eq!(many.is_match(field), few.is_match(field), "{boundary:?}");
            }
        }
    }
}
