//! The records that still parse in the bytes that a plan gives up. No checksum vouches for them, so
//! they are for a person to look at, and never go back into a log.

use super::Plan;
use super::piece::{Scrap, ScrapKind};
use crate::error::Result;
use crate::format::batch::Header;
use crate::format::payload::Payload;
use crate::format::record::Record;
use crate::log::Reading;
use crate::types::Position;

/// A length in damaged bytes may be false, so no more than this is read for one batch.
const BATCH_LIMIT_BYTES: u64 = 32 << 20;

impl Plan {
    /// Shows each such record, with its scrap and the place of its batch.
    pub fn unverified(
        &self,
        reading: &Reading,
        mut each: impl FnMut(&Scrap, Position, &Record) -> Result<()>,
    ) -> Result<()> {
        for scrap in self
            .scraps
            .iter()
            .filter(|scrap| scrap.kind == ScrapKind::Unreadable && !scrap.is_zeros)
        {
            let (log, mut at) = (
                self.own().open_bare(scrap.origin.segment, reading)?,
                scrap.from,
            );
            while let Some(header) = log
                .peek_header(at)?
                .filter(|header| at < scrap.to && header.is_plausible())
            {
                let bytes = log.source.copy(
                    at,
                    header.size().min(scrap.to - at).min(BATCH_LIMIT_BYTES) as usize,
                )?;
                let mut inflater = reading.inflater();
                let is_readable = Header::parse(&bytes).is_some();
                let payload = is_readable
                    .then(|| Payload::open(&header, &bytes, &mut inflater).ok())
                    .flatten();
                payload
                    .iter()
                    .filter(|_| !header.is_control())
                    .flat_map(Payload::records)
                    .flatten()
                    .try_for_each(|record| each(scrap, at, &record))?;
                at = at + header.size();
            }
        }
        Ok(())
    }
}
