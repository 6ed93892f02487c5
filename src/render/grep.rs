//! The records that a search found, and what it says besides.

use std::ops::Range;

use anstyle::{AnsiColor, Style};

use super::Report;
use super::buffer::{Harmless, put};
use super::decoder::put_decoded;
use super::json::{line_start, put_exact, put_headers};
use super::words::{date, name_of};
use crate::decode::{Carrier, Lens, Side};
use crate::internal_topics::InternalTopic;
use crate::lines::JsonLine;
use crate::lines::finding::{DamagedMatch, MatchCount};
use crate::query::grep::{Hidden, Hit, Matcher};
use crate::query::outlet::Outlet;
use crate::types::TopicPartition;

/// On a terminal, a field that is longer than this is cut down to the part around its first match.
const LONGEST_SHOWN_BYTES: usize = 240;
/// So much is shown before that match.
const LEAD_BYTES: usize = 60;

const NAME_STYLE: Style = AnsiColor::Magenta.on_default();
const OFFSET_STYLE: Style = AnsiColor::Green.on_default();
const MARK_STYLE: Style = AnsiColor::Yellow.on_default();
const MATCH_STYLE: Style = AnsiColor::Red.on_default().bold();

/// The titles over [`Hits::row`].
pub const HIT_COLUMNS: &[&str] = &["partition", "offset", "time (UTC)", "hidden", "record"];

/// The words that mark a record which no consumer gets.
fn mark(hidden: Hidden) -> &'static str {
    match hidden {
        Hidden::BelowLogStart => "below the log start",
        Hidden::Aborted => "aborted",
        Hidden::OpenTransaction => "blocked by an open transaction",
        Hidden::AboveHighWatermark => "above the high watermark",
        Hidden::Corrupt => "corrupt batch",
        Hidden::DeletedFile => "deleted segment",
        Hidden::OtherFile => "file outside the log",
        Hidden::DeletedDirectory => "deleted partition",
        Hidden::StrayDirectory => "stray directory",
        Hidden::FutureDirectory => "future replica",
        Hidden::Unknown => "may be hidden",
    }
}

/// Prints the hits of one directory.
#[derive(Clone, Copy)]
pub struct Hits<'a> {
    /// What each line starts with.
    pub label: &'a str,
    pub name: Option<&'a TopicPartition>,
    pub matcher: &'a Matcher,
    pub lenses: [Lens<'a>; 2],
    pub for_terminal: bool,
    pub has_colour: bool,
}

impl Hits<'_> {
    /// `orders-0:25:key=k value=v`, with the headers that match.
    pub fn line(&self, hit: &Hit, out: &mut Vec<u8>) {
        self.start(hit, out);
        self.content(hit, out);
        out.push(b'\n');
    }

    /// A line for each part that matches.
    pub fn matching_parts(&self, hit: &Hit, out: &mut Vec<u8>) {
        let mut put_parts = |field: &[u8]| {
            for span in self.matcher.spans(field) {
                self.start(hit, out);
                self.styled(MATCH_STYLE, &field[span], out);
                out.push(b'\n');
            }
        };
        for side in Side::BOTH {
            put_parts(&self.shown(hit, side).unwrap_or_default());
        }
        for header in hit.record.headers.clone() {
            put_parts(header.key);
            put_parts(header.value.unwrap_or_default());
        }
    }

    /// The cells of a table's row, with tabs between them.
    pub fn row(&self, hit: &Hit, out: &mut Vec<u8>) {
        let time = date(hit.record.timestamp);
        put!(
            out,
            Harmless(self.label.as_bytes()),
            "\t",
            hit.record.offset
        );
        put!(
            out,
            "\t",
            time.as_str(),
            "\t",
            hit.hidden.map_or("", mark),
            "\t"
        );
        let in_cell = Self {
            for_terminal: true,
            has_colour: false,
            ..*self
        };
        in_cell.content(hit, out);
        out.push(b'\n');
    }

    /// A JSON line of the type `match`.
    pub fn json(&self, hit: &Hit, out: &mut Vec<u8>) {
        let record = hit.record;
        put!(out, line_start("match", self.name, hit.file).as_str());
        put!(out, ",\"position\":", hit.batch.position);
        put!(out, ",\"offset\":", record.offset);
        put!(out, ",\"timestamp\":", record.timestamp);
        let mut names = Vec::new();
        for (name, matches) in [
            ("\"key\"", hit.fields.key),
            ("\"value\"", hit.fields.value),
            ("\"header\"", hit.fields.header),
        ] {
            if matches {
                names.push(name);
            }
        }
        put!(
            out,
            ",\"fields\":[",
            names.join(",").as_str(),
            "],\"visible\":"
        );
        match hit.hidden {
            None => put!(out, "true,\"hidden\":null"),
            Some(Hidden::Unknown) => put!(out, "null,\"hidden\":null"),
            Some(hidden) => put!(out, "false,\"hidden\":\"", name_of(hidden).as_str(), "\""),
        }
        put!(out, ",\"key\":");
        put_exact(out, Outlet::CLOSED, record.key);
        put!(out, ",\"value\":");
        put_exact(out, Outlet::CLOSED, record.value);
        put!(out, ",\"headers\":");
        put_headers(out, Outlet::CLOSED, record.headers.clone());
        if let Some(topic) = self.internal_topic() {
            let decoded = topic.decode(record.key, record.value);
            put!(out, ",\"key_decoded\":", decoded.key.as_ref());
            put!(out, ",\"value_decoded\":", decoded.value.as_ref());
        } else {
            for lens in self.lenses {
                // The line says why a record does not decode, and the search counts those.
                let _ = put_decoded(out, Outlet::CLOSED, lens, record);
            }
        }
        put!(out, "}\n");
    }

    fn internal_topic(&self) -> Option<InternalTopic> {
        InternalTopic::named(&self.name?.topic)
    }

    fn start(&self, hit: &Hit, out: &mut Vec<u8>) {
        self.styled(NAME_STYLE, self.label.as_bytes(), out);
        out.push(b':');
        let mut digits = itoa::Buffer::new();
        self.styled(
            OFFSET_STYLE,
            digits.format(hit.record.offset.0).as_bytes(),
            out,
        );
        out.push(b':');
        if let Some(hidden) = hit.hidden {
            self.styled(MARK_STYLE, format!("[{}]", mark(hidden)).as_bytes(), out);
            out.push(b' ');
        }
    }

    fn content(&self, hit: &Hit, out: &mut Vec<u8>) {
        if let Some(key) = self.shown(hit, Side::Key) {
            put!(out, "key=");
            self.field(&key, out);
            out.push(b' ');
        }
        match self.shown(hit, Side::Value) {
            Some(value) => {
                put!(out, "value=");
                self.field(&value, out);
            }
            None => put!(out, "(no value)"),
        }
        for header in hit.record.headers.clone() {
            let value_matches = header
                .value
                .is_some_and(|value| self.matcher.is_match(value));
            if hit.fields.header && (value_matches || self.matcher.is_match(header.key)) {
                put!(out, " header ");
                self.field(header.key, out);
                out.push(b'=');
                self.field(header.value.unwrap_or_default(), out);
            }
        }
    }

    /// A key or value, decoded unless the match is only in its bytes.
    fn shown(&self, hit: &Hit, side: Side) -> Option<Vec<u8>> {
        let stored = hit.record.payload(side)?;
        let lens = self.lenses[side as usize];
        let mut text = Vec::new();
        if let Some(topic) = self.internal_topic() {
            let decoded = topic.decode(hit.record.key, hit.record.value);
            match if side == Side::Key {
                &decoded.key
            } else {
                &decoded.value
            } {
                Some(message @ Ok(_)) => put!(&mut text, message),
                _ => return Some(stored.into()),
            }
        } else if lens.is_clear() || lens.text(hit.record, &mut text).is_err() {
            return Some(stored.into());
        }
        if self.matcher.is_match(stored) && !self.matcher.is_match(&text) {
            return Some(stored.into());
        }
        Some(text)
    }

    fn field(&self, bytes: &[u8], out: &mut Vec<u8>) {
        if !self.for_terminal && !self.has_colour {
            return put!(out, bytes);
        }
        let spans = self.matcher.spans(bytes);
        let shown = if self.for_terminal {
            excerpt(bytes, spans.first())
        } else {
            0..bytes.len()
        };
        if shown.start > 0 {
            put!(out, "…");
        }
        let mut at = shown.start;
        for span in spans.iter().take_while(|span| span.start < shown.end) {
            let end = span.end.min(shown.end);
            self.text(&bytes[at..span.start], out);
            self.styled(MATCH_STYLE, &bytes[span.start..end], out);
            at = end;
        }
        self.text(&bytes[at..shown.end], out);
        if shown.end < bytes.len() {
            put!(out, "…");
        }
    }

    fn styled(&self, style: Style, bytes: &[u8], out: &mut Vec<u8>) {
        if self.has_colour {
            put!(out, style.render().to_string().as_str());
            self.text(bytes, out);
            put!(out, style.render_reset().to_string().as_str());
        } else {
            self.text(bytes, out);
        }
    }

    fn text(&self, bytes: &[u8], out: &mut Vec<u8>) {
        if self.for_terminal {
            put!(out, Harmless(bytes));
        } else {
            put!(out, bytes);
        }
    }
}

/// The part of a field that a terminal gets. It starts at or before the first match.
pub fn excerpt(bytes: &[u8], first_match: Option<&Range<usize>>) -> Range<usize> {
    if bytes.len() <= LONGEST_SHOWN_BYTES {
        return 0..bytes.len();
    }
    // A character has at most three bytes after its first, and each of them starts with 10.
    let character_start = |at: usize| {
        let is_start = |at: &usize| bytes.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80);
        (at.saturating_sub(3)..=at).rfind(is_start).unwrap_or(at)
    };
    let start = first_match.map_or(0, |span| span.start.saturating_sub(LEAD_BYTES));
    let end = bytes.len().min(start + LONGEST_SHOWN_BYTES);
    character_start(start)..character_start(end)
}

/// How many records of a directory match: the answer to `-c` and `-l`.
pub struct Counted<'a> {
    pub count: MatchCount<'a>,
    /// `None` if only one directory was searched, so that a count needs no name.
    pub label: Option<&'a str>,
}

impl Report for Counted<'_> {
    fn json(&self) -> JsonLine {
        JsonLine::of(&self.count)
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let mut cells = Vec::new();
        if let Some(label) = self.label {
            cells.push(("partition", label.into()));
        }
        if let Some(matches) = self.count.matches {
            cells.push(("matches", matches.to_string()));
        }
        cells
    }

    fn text(&self) -> String {
        let cells: Vec<_> = self.cells().into_iter().map(|(_, cell)| cell).collect();
        cells.join(":")
    }
}

impl Report for DamagedMatch<'_> {
    fn json(&self) -> JsonLine {
        JsonLine::of(self)
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        format!(
            "{}: The damaged bytes at byte {} match. No record can be read from them.",
            self.place.file.0.display(),
            self.position
        )
    }
}
