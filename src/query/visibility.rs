//! Which records of a partition a consumer gets. Each fact is read when it is first needed, so a
//! log without transactions never pays for them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::error::Result;
use crate::format::batch::Header;
use crate::log::Reading;
use crate::log::outcomes::{Outcome, Outcomes};
use crate::log::partition::Partition;
use crate::log::seek::Extent;
use crate::rules::transactions::Tracker;
use crate::types::{Offset, OffsetRange};

/// `OnceLock::get_or_try_init`, which is not stable. Two threads may both do the work.
pub fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}

/// What is known so far of how a partition ends and of its transactions.
#[derive(Clone)]
pub struct Horizon {
    pub extent: Extent,
    /// Where the log ends for the consumer, transactions aside.
    pub confirmed: Offset,
    /// Where the oldest transaction starts that is open at `confirmed`.
    unstable: OnceLock<Option<Offset>>,
}

impl Horizon {
    /// Reads nothing yet: the open transactions are looked for when they are first needed.
    pub fn new(extent: Extent, confirmed: Offset) -> Self {
        Self {
            extent,
            confirmed,
            unstable: OnceLock::new(),
        }
    }

    /// The start of the oldest open transaction, if there is one and it has been looked for.
    pub fn known_unstable_offset(&self) -> Option<Offset> {
        self.unstable.get().copied().flatten()
    }
}

/// The ends of a log, and the fate of its transactions.
pub struct Visibility<'a> {
    partition: &'a Partition,
    reading: &'a Reading,
    pub horizon: Horizon,
    open_at_end: OnceLock<Tracker>,
    /// The last that a segment needed. After a long transaction they hold for the next ones too.
    outcomes: Mutex<Option<Arc<Outcomes>>>,
}

impl<'a> Visibility<'a> {
    /// This reads nothing.
    pub fn new(partition: &'a Partition, horizon: Horizon, reading: &'a Reading) -> Self {
        Self {
            partition,
            reading,
            horizon,
            open_at_end: OnceLock::new(),
            outcomes: Mutex::new(None),
        }
    }

    /// Where a `read_committed` consumer stops, if a transaction is open.
    pub fn first_unstable_offset(&self) -> Result<Option<Offset>> {
        let Horizon {
            extent,
            confirmed,
            unstable,
        } = &self.horizon;
        let first = once(unstable, || {
            let open = self.partition.open_transactions(*confirmed, self.reading)?;
            Ok(open.first_unstable_offset())
        })?;
        Ok(first.map(|offset| offset.clamp(extent.start, *confirmed)))
    }

    /// The fate of a batch that lies in segment `number` and reaches into `range`. `of_segment`
    /// keeps what was learned, for the other batches there.
    #[inline]
    pub fn outcome(
        &self,
        batch: &Header,
        number: usize,
        range: OffsetRange,
        of_segment: &OnceLock<Arc<Outcomes>>,
    ) -> Result<Outcome> {
        if !batch.is_transactional() {
            return Ok(Outcome::Committed);
        }
        Ok(once(of_segment, || self.outcomes(number, range))?.of(batch))
    }

    fn outcomes(&self, number: usize, range: OffsetRange) -> Result<Arc<Outcomes>> {
        let segments = &self.partition.segments;
        let first = range.first.max(segments[number].base);
        let last = match segments.get(number + 1) {
            Some(next) => range.last.min(next.base - 1),
            None => range.last,
        };
        let mut known = self.outcomes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = known.as_ref()
            && known.covers.contains(first)
            && known.covers.contains(last)
        {
            return Ok(known.clone());
        }
        let end = self.horizon.extent.end;
        let open = once(&self.open_at_end, || {
            self.partition.open_transactions(end, self.reading)
        })?;
        let wanted = OffsetRange { first, last };
        let outcomes = Arc::new(self.partition.outcomes(wanted, open, self.reading)?);
        *known = Some(outcomes.clone());
        Ok(outcomes)
    }
}
