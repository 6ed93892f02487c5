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
        let (log, wanted) = (
            scanner.log,
            OffsetRange {
                first: self.from,
                last: Offset::MAX,
            },
        );
        out.part.steps.extend(
            entry
                .problem(log, wanted)
                .map(|problem| Step::Problem(Ok(problem).into())),
        );
        // A batch whose offsets are wrong would be applied out of its turn.
        let is_due = |batch: &&Batch| {
            matches!(entry, Entry::Sound(_)) && batch.header.last_offset() >= self.from
        };
        let Some(batch) = entry.batch().filter(is_due) else {
            return Ok(ControlFlow::Continue(()));
        };
        if batch.header.is_control() {
            out.part
                .steps
                .push(Step::Batch(*batch, scanner.marker(batch)?));
            let payload = Payload::open(&batch.header, scanner.bytes(batch)?, inflater);
            let records = payload.iter().flat_map(Payload::records).flatten();
            let voters =
                records.filter(|record| ControlType::of(record) == Ok(ControlType::KRAFT_VOTERS));
            out.part.steps.extend(
                voters.filter_map(|record| Some(Step::Voters(record.offset, record.value?.into()))),
            );
            return Ok(ControlFlow::Continue(()));
        }
        out.part.steps.push(Step::Batch(*batch, None));
        let payload = Payload::open(&batch.header, scanner.bytes(batch)?, inflater);
        let payload = payload.map_err(|error| {
            out.part
                .steps
                .push(Step::Problem(batch.uninflatable(log, error).into()))
        });
        for record in payload.iter().flat_map(Payload::records) {
            let Steps { bytes, steps } = &mut *out.part;
            let mut keep = |field: &[u8]| {
                bytes.extend_from_slice(field);
                bytes.len() - field.len()..bytes.len()
            };
            steps.push(match record {
                Ok(record) if record.offset < self.from => continue,
                Ok(record) => Step::Record(
                    record.offset,
                    [record.key.map(&mut keep), record.value.map(&mut keep)],
                ),
                Err(cause) => Step::Problem(Ok(batch.undecodable(log, cause)).into()),
            });
            out.spill_if_full()?;
        }
        Ok(ControlFlow::Continue(()))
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
    parallel::scan(
        log,
        start,
        Depth::Checksums,
        &CopyRecords { from },
        |Steps { bytes, steps }| {
            for step in steps.drain(..) {
                match (step, &current) {
                    (Step::Problem(met), _) => keep(problems, *met),
                    (Step::Batch(batch, Some(marker)), _) => apply(Event::Marker {
                        batch: &batch.header,
                        marker,
                    }),
                    (Step::Voters(offset, value), Some(batch)) => {
                        let voters = decode_control(ControlType::KRAFT_VOTERS, Some(&value))
                            .and_then(Result::ok);
                        voters.into_iter().for_each(|record| {
                            apply(Event::Voters {
                                batch: &batch.header,
                                offset,
                                record,
                            })
                        });
                    }
                    (Step::Batch(batch, None), _) => current = Some(batch),
                    (Step::Record(offset, fields), Some(batch)) => {
                        let [key, value] = fields.map(|range| range.map(|range| &bytes[range]));
                        let record = topic.decode(key, value);
                        match record.malformed() {
                            Some(cause) => keep(
                                problems,
                                Ok(batch.record_problem(
                                    log,
                                    offset,
                                    Kind::RecordUndecodable { offset, cause },
                                )),
                            ),
                            None => apply(Event::Record {
                                batch: &batch.header,
                                offset,
                                record,
                            }),
                        }
                    }
                    (Step::Record(..) | Step::Voters(..), None) => {
                        unreachable!("a record follows its batch")
                    }
                }
            }
            Ok(ControlFlow::Continue(()))
        },
    )
}

/// A log of something else altogether would give one for each record.
fn keep(problems: &mut Vec<Result<Problem>>, met: Result<Problem>) {
    const MOST_TROUBLES: usize = 1000;
    if problems.len() < MOST_TROUBLES {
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
            // Whether offsets have jumped shows only from a batch before them, so this enters a little early.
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
