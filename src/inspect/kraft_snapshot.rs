//! Whether a KRaft snapshot is whole: sound batches, from a header record to a footer record.

use crate::error::Result;
use crate::finding::{Code, Finding};
use crate::format::control::ControlType;
use crate::format::payload::Payload;
use crate::log::file::LogFile;
use crate::log::scan::{Batch, Cursor, Depth, Scanner};
use crate::types::Position;

/// The first thing wrong with it.
pub fn check(log: &LogFile) -> Result<Option<Finding>> {
    let corrupt = |at, cause: &str| Ok(Some(Finding::new(Code::KraftSnapshotCorrupt, log.path(), cause).at(at)));
    let mut scanner = Scanner::new(log, Cursor::default(), Depth::Checksums);
    let (mut first, mut last) = (None, None);
    while let Some(entry) = scanner.next_entry()? {
        if let Some(damage) = entry.damage() {
            return corrupt(damage.position, &damage.finding(log).message);
        }
        last = entry.batch().copied();
        first = first.or(last);
    }
    let mut holds = |batch: &Batch, wanted: ControlType| -> Result<bool> {
        let mut inflater = log.reading.inflater();
        let payload = Payload::open(&batch.header, scanner.bytes(batch)?, &mut inflater)
            .ok()
            .filter(|_| batch.header.is_control());
        Ok(payload.iter().flat_map(Payload::records).flatten().any(|record| ControlType::of(&record) == Ok(wanted)))
    };
    let found = match first.zip(last) {
        None => corrupt(Position::START, "the snapshot is empty"),
        Some((first, _)) if !holds(&first, ControlType::SNAPSHOT_HEADER)? => {
            corrupt(Position::START, "the snapshot has no header")
        }
        Some((_, last)) if !holds(&last, ControlType::SNAPSHOT_FOOTER)? => {
            corrupt(log.end(), "the snapshot ends without a footer")
        }
        Some(_) => Ok(None),
    };
    log.source.confirm().and(found)
}
