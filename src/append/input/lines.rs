//! A stream of JSON lines: parsed on several threads, judged and appended in order.

use std::io::Read;
use std::ops::ControlFlow;

use super::json::{self, Bytes, Line, RecordLine};
use super::{Place, pump, too_long};
use crate::append::batcher::{Batcher, NewRecord};
use crate::error::Result;
use crate::format::record::{Content, RecordHeader};
use crate::pipeline::Threads;

/// About this many bytes of lines are one thread's job.
const PIECE_BYTES: usize = 32 << 10;

/// Which lines are taken.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub keep_offsets: bool,
    pub mixed_partitions: bool,
    pub uncommitted: bool,
    pub corrupt: bool,
    pub limit_bytes: usize,
}

/// The state of the stream.
pub struct Lines {
    policy: Policy,
    number: u64,
    /// The topic and the partition of the first lines that named them.
    topic: Option<Vec<u8>>,
    partition: Option<i32>,
    in_transactional_batch: bool,
    /// Lines of other types than `record`.
    pub ignored: u64,
}

/// Whole lines, without the last line feed, in pieces of the same form.
fn pieces(lines: &[u8]) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    let mut rest = lines;
    while let Some(at) = rest
        .get(PIECE_BYTES..)
        .and_then(|tail| memchr::memchr(b'\n', tail))
    {
        pieces.push(&rest[..PIECE_BYTES + at]);
        rest = &rest[PIECE_BYTES + at + 1..];
    }
    pieces.push(rest);
    pieces
}

/// Each line's length, and what it says.
fn parse_piece(piece: &[u8]) -> Vec<(usize, Result<Line<'_>, String>)> {
    let mut lines = Vec::with_capacity(memchr::memchr_iter(b'\n', piece).count() + 1);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', piece).chain([piece.len()]) {
        lines.push((end - start, json::parse(&piece[start..end])));
        start = end + 1;
    }
    lines
}

fn plain<'a>(bytes: &'a Option<Bytes>) -> Option<&'a [u8]> {
    bytes.as_ref().map(|bytes| &*bytes.0)
}

impl Lines {
    /// Before the first line.
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            number: 0,
            topic: None,
            partition: None,
            in_transactional_batch: false,
            ignored: 0,
        }
    }

    /// Appends the record of each line, and stops at the first line that is refused.
    pub fn feed(
        &mut self,
        input: impl Read,
        threads: &Threads,
        batcher: &mut Batcher,
    ) -> Result<()> {
        let limit_bytes = self.policy.limit_bytes;
        // So many bytes at the start are known to have no line feed.
        let mut searched = 0;
        pump(input, |bytes, is_last| {
            let line_end = memchr::memrchr(b'\n', &bytes[searched..]).map(|at| searched + at);
            let end = if is_last { Some(bytes.len()) } else { line_end };
            if let Some(end) = end {
                threads.ordered(
                    threads.count() * 4,
                    pieces(&bytes[..end]).into_iter(),
                    parse_piece,
                    |lines| {
                        for (len, line) in &lines {
                            self.take(*len, line, batcher)?;
                        }
                        Ok(ControlFlow::Continue(()))
                    },
                )?;
                batcher.appender.drain()?;
            }
            let used = end.map_or(0, |end| bytes.len().min(end + 1));
            searched = bytes.len() - used;
            if searched > limit_bytes {
                Err(too_long(Place::Line(self.number + 1), "line", limit_bytes))
            } else {
                Ok(used)
            }
        })
    }

    fn take(
        &mut self,
        len: usize,
        line: &Result<Line, String>,
        batcher: &mut Batcher,
    ) -> Result<()> {
        self.number += 1;
        let place = Place::Line(self.number);
        if len > self.policy.limit_bytes {
            return Err(too_long(place, "line", self.policy.limit_bytes));
        }
        match line.as_ref().map_err(|cause| place.refuses(cause))? {
            Line::Blank => {}
            Line::Other => self.ignored += 1,
            Line::Batch { is_transactional } => {
                self.in_transactional_batch = *is_transactional;
                self.ignored += 1;
            }
            Line::Record(record) => {
                self.judge(record).map_err(|cause| place.refuses(cause))?;
                let headers = record.headers.iter().flatten();
                let headers: Vec<_> = headers
                    .map(|header| RecordHeader {
                        key: &header.key.0,
                        value: plain(&header.value),
                    })
                    .collect();
                let content = Content {
                    key: plain(&record.key),
                    value: plain(&record.value),
                    headers: &headers,
                };
                let mut offset = None;
                if self.policy.keep_offsets {
                    offset = record.offset;
                }
                batcher.push(&NewRecord {
                    offset,
                    timestamp: record.timestamp,
                    content,
                    place,
                })?;
            }
        }
        Ok(())
    }

    /// Whether the record names another topic or partition than those before it.
    fn is_foreign(&mut self, record: &RecordLine) -> bool {
        if let Some(name) = plain(&record.topic)
            && self.topic.get_or_insert_with(|| name.into()) != name
        {
            return true;
        }
        let Some(number) = record.partition else {
            return false;
        };
        *self.partition.get_or_insert(number) != number
    }

    /// Refuses a record that would come out as an ordinary, intact one and is none.
    fn judge(&mut self, record: &RecordLine) -> Result<(), &'static str> {
        let policy = self.policy;
        if self.is_foreign(record) && !policy.mixed_partitions {
            return Err("the record is of another partition than those before it; \
                        --allow-mixed-partitions takes it");
        }
        if record.crc_valid == Some(false) && !policy.corrupt {
            return Err(
                "the record failed its CRC, and would get a good one; --allow-corrupt takes it",
            );
        }
        if record.offset.is_none() && policy.keep_offsets {
            return Err("the record has no offset for --keep-offsets to keep");
        }
        if policy.uncommitted {
            return Ok(());
        }
        match plain(&record.transaction) {
            Some(b"aborted") => Err(
                "the record's transaction was aborted; --allow-uncommitted takes it as any other",
            ),
            Some(b"open") => {
                Err("the record's transaction is open; --allow-uncommitted takes it as any other")
            }
            None if self.in_transactional_batch => Err(
                "the record is in a transaction, and `dump` does not say whether that was \
                 committed; use `cat --json`, or --allow-uncommitted to take it as any other",
            ),
            _ => Ok(()),
        }
    }
}
