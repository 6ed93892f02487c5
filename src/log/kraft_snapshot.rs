//! Whether a KRaft snapshot is whole: sound batches, from a header record to a footer record.

use crate::error::Result;
use crate::format::control::ControlType;
use crate::format::payload::Payload;
use crate::log::file::LogFile;
use crate::log::scan::{Batch, Cursor, Depth};
use crate::problem::{Kind, Problem};
use crate::types::Position;

/// The first thing that is wrong with it.
pub fn check(log: &LogFile) -> Result<Option<Problem>> {
    let corrupt = |at, kind| Ok(Some(Problem::new(kind, log.path()).at(at)));
    log.scan(Cursor::default(), Depth::Checksums, |scanner| {
        let mut first = None;
        let mut last = None;
        while let Some(entry) = scanner.next_entry()? {
            if let Some(skipped) = entry.skipped() {
                return corrupt(
                    skipped.position,
                    Kind::SnapshotCorrupt {
                        within: skipped.problem(log).kind.into(),
                    },
                );
            }
            last = entry.batch().copied();
            first = first.or(last);
        }
        let mut holds = |batch: &Batch, wanted: ControlType| -> Result<bool> {
            if !batch.header.is_control() {
                return Ok(false);
            }
            let mut inflater = log.reading.inflater();
            let payload = Payload::open(&batch.header, scanner.bytes(batch)?, &mut inflater);
            let mut records = payload.iter().flat_map(Payload::records).flatten();
            Ok(records.any(|record| ControlType::of(&record) == Ok(wanted)))
        };
        match first.zip(last) {
            None => corrupt(Position::START, Kind::SnapshotEmpty),
            Some((first, _)) if !holds(&first, ControlType::SNAPSHOT_HEADER)? => {
                corrupt(Position::START, Kind::SnapshotWithoutHeader)
            }
            Some((_, last)) if !holds(&last, ControlType::SNAPSHOT_FOOTER)? => {
                corrupt(log.end(), Kind::SnapshotWithoutFooter)
            }
            Some(_) => Ok(None),
        }
    })
}
