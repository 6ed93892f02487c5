//! The records of an internal topic in order, decoded, for those who rebuild a state from them.

use std::ops::{ControlFlow, Range};

use crate::codec::Inflater;
use crate::error::Result;
use crate::format::batch::Header;
use crate::format::control::{ControlType, Marker};
use crate::format::payload::Payload;
use crate::internal_topics::{DecodedRecord, InternalTopic, Struct, decode_control};
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::parallel::{self, Part, Visitor, Yield};
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Cursor, Depth, Entry, Scanner};
use crate::problem::{Kind, Problem};
use crate::types::{Offset, OffsetRange};

/// What a replay meets.
pub enum Event<'a> {
    Record {
        batch: &'a Header,
        offset: Offset,
        record: DecodedRecord<'a>,
    },
    Marker {
        batch: &'a Header,
        marker: Marker,
    },
    /// The voters of the KRaft quorum, from a control record.
    Voters {
        batch: &'a Header,
        offset: Offset,
        record: Struct<'a>,
    },
}

/// What a scanning thread hands over.
enum Step {
    Batch(Batch, Option<Marker>),
    /// Its key and value, in the part's bytes.
    Record(Offset, [Option<Range<usize>>; 2]),
    /// The value of a control record that lists the voters.
    Voters(Offset, Vec<u8>),
    Problem(Box<Result<Problem>>),
}

#[derive(Default)]
struct Steps {
    bytes: Vec<u8>,
    steps: Vec<Step>,
}

impl Steps {
    /// Copies a key or a value, and says where it is.
    fn keep(&mut self, field: &[u8]) -> Range<usize> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(field);
        start..self.bytes.len()
    }

    fn push_problem(&mut self, met: Result<Problem>) {
        self.steps.push(Step::Problem(met.into()));
    }
}

impl Part for Steps {
    fn held_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(self.steps.as_slice())
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.steps.clear();
    }
}

struct CopyRecords {
    from: Offset,
}

impl Visitor for CopyRecords {
    type Part = Steps;

    fn visit(
        &self,
        entry: Entry,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
        out: &mut Yield<Steps>,
    ) -> Result<ControlFlow<()>> {
        let log = scanner.log;
        let wanted = OffsetRange {
            first: self.from,
            last: Offset::MAX,
        };
        if let Some(problem) = entry.problem(log, wanted) {
            out.part.push_problem(Ok(problem));
        }
        // A batch whose offsets are wrong would be applied out of its turn.
        if let Entry::Sound(batch) = &entry
            && batch.header.last_offset() >= self.from
        {
            if batch.header.is_control() {
                copy_control(batch, scanner, inflater, out.part)?;
            } else {
                self.copy_records(batch, scanner, inflater, out)?;
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

fn copy_control(
    batch: &Batch,
    scanner: &mut Scanner,
    inflater: &mut Inflater,
    out: &mut Steps,
) -> Result<()> {
    out.steps.push(Step::Batch(*batch, scanner.marker(batch)?));
    let Ok(payload) = Payload::open(&batch.header, scanner.bytes(batch)?, inflater) else {
        return Ok(());
    };
    for record in payload.records().flatten() {
        if ControlType::of(&record) == Ok(ControlType::KRAFT_VOTERS)
            && let Some(value) = record.value
        {
            out.steps.push(Step::Voters(record.offset, value.into()));
        }
    }
    Ok(())
}

impl CopyRecords {
    fn copy_records(
        &self,
        batch: &Batch,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
        out: &mut Yield<Steps>,
    ) -> Result<()> {
        let log = scanner.log;
        out.part.steps.push(Step::Batch(*batch, None));
        let payload = match Payload::open(&batch.header, scanner.bytes(batch)?, inflater) {
            Ok(payload) => payload,
            Err(error) => {
                out.part.push_problem(batch.uninflatable(log, error));
                return Ok(());
            }
        };
        for record in payload.records() {
            match record {
                Ok(record) if record.offset < self.from => continue,
                Ok(record) => {
                    let key = record.key.map(|key| out.part.keep(key));
                    let value = record.value.map(|value| out.part.keep(value));
                    out.part
                        .steps
                        .push(Step::Record(record.offset, [key, value]));
                }
                Err(cause) => out.part.push_problem(Ok(batch.undecodable(log, cause))),
            }
            out.spill_if_full()?;
        }
        Ok(())
    }
}

/// Replays one file from the offset `from`. What cannot be read is added to `problems`.
pub fn replay_file(
    log: &LogFile,
    (start, from): (Cursor, Offset),
    topic: InternalTopic,
    problems: &mut Vec<Result<Problem>>,
    apply: &mut impl FnMut(Event),
) -> Result<()> {
    let mut current: Option<Batch> = None;
    let visitor = CopyRecords { from };
    parallel::scan(log, start, Depth::Checksums, &visitor, |part| {
        for step in part.steps.drain(..) {
            match step {
                Step::Problem(met) => keep(problems, *met),
                Step::Batch(batch, None) => current = Some(batch),
                Step::Batch(batch, Some(marker)) => apply(Event::Marker {
                    batch: &batch.header,
                    marker,
                }),
                Step::Voters(offset, value) => {
                    let decoded = decode_control(ControlType::KRAFT_VOTERS, Some(&value));
                    if let (Some(batch), Some(Ok(record))) = (&current, decoded) {
                        apply(Event::Voters {
                            batch: &batch.header,
                            offset,
                            record,
                        });
                    }
                }
                Step::Record(offset, fields) => {
                    let batch = current.as_ref().expect("a record follows its batch");
                    let [key, value] = fields.map(|range| range.map(|range| &part.bytes[range]));
                    let record = topic.decode(key, value);
                    if let Some(cause) = record.malformed() {
                        let kind = Kind::RecordUndecodable { offset, cause };
                        keep(problems, Ok(batch.record_problem(log, offset, kind)));
                    } else {
                        apply(Event::Record {
                            batch: &batch.header,
                            offset,
                            record,
                        });
                    }
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    })
}

/// A log of something else altogether would give one for each record.
fn keep(problems: &mut Vec<Result<Problem>>, met: Result<Problem>) {
    const MOST_PROBLEMS: usize = 1000;
    if problems.len() < MOST_PROBLEMS {
        problems.push(met);
    }
}

/// Replays a partition from the offset `from` to the end of its log, as a coordinator loads it.
pub fn replay(
    partition: &Partition,
    from: Offset,
    topic: InternalTopic,
    reading: &Reading,
    mut apply: impl FnMut(Event),
) -> Vec<Result<Problem>> {
    let mut problems = Vec::from_iter(partition.missing_log().map(Ok));
    for number in partition
        .selected()
        .filter(|number| *number >= partition.segment_of(from))
    {
        let replayed = partition.open(number, reading).and_then(|log| {
            // A gap shows only from the batch before it, so this enters a little early.
            let start = partition.enter_at_offset(number, &log, from - 1)?.cursor;
            replay_file(&log, (start, from), topic, &mut problems, &mut apply)
        });
        problems.extend(replayed.err().map(Err));
    }
    problems
        .into_iter()
        .map(|met| met.map(|problem| problem.within(partition.topic_partition())))
        .collect()
}
