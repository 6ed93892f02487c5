//! The records of an internal topic in order, decoded, for those who rebuild a state from them.

use std::ops::{ControlFlow, Range};

use super::layout::{Misfit, Trouble};
use crate::codec::Inflater;
use crate::error::Result;
use crate::format::batch::Header;
use crate::format::control::Marker;
use crate::format::payload::Payload;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::parallel::{self, Part, Visitor, Yield};
use crate::log::partition::Partition;
use crate::log::scan::{Batch, Cursor, Depth, Entry, Scanner};
use crate::schema::{DecodedRecord, InternalTopic};
use crate::types::{Offset, OffsetRange};

pub enum Event<'a> {
    Record { batch: &'a Header, offset: Offset, record: DecodedRecord<'a> },
    Marker { batch: &'a Header, marker: Marker },
}

enum Step {
    Batch(Batch, Option<Marker>),
    /// Its key and value, in the part's bytes.
    Record(Offset, [Option<Range<usize>>; 2]),
    Trouble(Box<Trouble>),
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
        let (log, wanted) = (scanner.log, OffsetRange { first: self.from, last: Offset::MAX });
        let damage = entry.damage().filter(|damage| damage.may_touch(wanted) && !damage.is_routine(log));
        out.part.steps.extend(damage.map(|damage| Step::Trouble(Ok(damage.finding(log)).into())));
        let Some(batch) = entry.batch().filter(|batch| batch.header.last_offset() >= self.from) else {
            return Ok(ControlFlow::Continue(()));
        };
        if batch.header.is_control() {
            out.part.steps.push(Step::Batch(*batch, scanner.marker(batch)?));
            return Ok(ControlFlow::Continue(()));
        }
        out.part.steps.push(Step::Batch(*batch, None));
        let payload = Payload::open(&batch.header, scanner.bytes(batch)?, inflater);
        let payload =
            payload.map_err(|error| out.part.steps.push(Step::Trouble(batch.uninflatable(log, error).into())));
        for record in payload.iter().flat_map(Payload::records) {
            let Steps { bytes, steps } = &mut *out.part;
            let mut keep = |field: &[u8]| {
                bytes.extend_from_slice(field);
                bytes.len() - field.len()..bytes.len()
            };
            steps.push(match record {
                Ok(record) if record.offset < self.from => continue,
                Ok(record) => Step::Record(record.offset, [record.key.map(&mut keep), record.value.map(&mut keep)]),
                Err(cause) => Step::Trouble(Ok(batch.undecodable(log, cause)).into()),
            });
            out.spill_if_full()?;
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// Replays one file from the offset `from`. What cannot be read is added to `troubles`.
pub fn replay_file(
    log: &LogFile,
    (start, from): (Cursor, Offset),
    topic: InternalTopic,
    troubles: &mut Vec<Trouble>,
    apply: &mut impl FnMut(Event),
) -> Result<()> {
    let mut current = None;
    parallel::scan(log, start, Depth::Checksums, &CopyRecords { from }, |Steps { bytes, steps }| {
        for step in steps.drain(..) {
            match (step, &current) {
                (Step::Trouble(trouble), _) => keep_trouble(troubles, *trouble),
                (Step::Batch(batch, Some(marker)), _) => apply(Event::Marker { batch: &batch.header, marker }),
                (Step::Batch(batch, None), _) => current = Some(batch),
                (Step::Record(offset, fields), Some(batch)) => {
                    let [key, value] = fields.map(|range| range.map(|range| &bytes[range]));
                    let record = topic.decode(key, value);
                    match record.malformed() {
                        Some(cause) => keep_trouble(troubles, Ok(Misfit::from(cause).finding(log, batch, offset))),
                        None => apply(Event::Record { batch: &batch.header, offset, record }),
                    }
                }
                (Step::Record(..), None) => unreachable!("a record follows its batch"),
            }
        }
        Ok(ControlFlow::Continue(()))
    })
}

/// A log of something else altogether would give one for each record.
fn keep_trouble(troubles: &mut Vec<Trouble>, trouble: Trouble) {
    const MOST_TROUBLES: usize = 1000;
    if troubles.len() < MOST_TROUBLES {
        troubles.push(trouble);
    }
}

/// Replays a partition from the offset `from` to the end of its log, as a coordinator loads it.
pub fn replay(
    partition: &Partition,
    from: Offset,
    topic: InternalTopic,
    reading: &Reading,
    mut apply: impl FnMut(Event),
) -> Vec<Trouble> {
    let mut troubles = Vec::new();
    for number in partition.selected().filter(|number| *number >= partition.segment_of(from)) {
        let replayed = partition.open(number, reading).and_then(|log| {
            let start = partition.enter_at_offset(number, &log, from)?.cursor;
            replay_file(&log, (start, from), topic, &mut troubles, &mut apply)
        });
        troubles.extend(replayed.err().map(Err));
    }
    troubles.into_iter().map(|trouble| trouble.map(|finding| finding.within(partition.topic_partition()))).collect()
}
