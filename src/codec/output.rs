//! Where a codec puts what it inflates, and how that can fail.

use crate::memory::{self, OutOfMemory};
use crate::wire::Malformed;

/// Why a batch was not decompressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InflateError {
    TooLarge,
    OutOfMemory(OutOfMemory),
    Corrupt(Malformed),
}

impl From<Malformed> for InflateError {
    fn from(cause: Malformed) -> Self {
        Self::Corrupt(cause)
    }
}

pub(super) fn corrupt(cause: &'static str) -> InflateError {
    Malformed(cause).into()
}

/// Where a codec puts what it inflates. `buffer` keeps its length between batches, so that it is
/// not zeroed again for each.
pub(super) struct Output<'a> {
    pub(super) buffer: &'a mut Vec<u8>,
    pub(super) len: usize,
    pub(super) limit: usize,
}

impl Output<'_> {
    /// Room for `wanted` more bytes, or for as many as the limit leaves.
    pub(super) fn room(&mut self, wanted: usize) -> Result<&mut [u8], InflateError> {
        let end = self.len.saturating_add(wanted).min(self.limit);
        if end > self.buffer.capacity() {
            let capacity = end.max(self.buffer.capacity() * 2).min(self.limit);
            memory::reserve(self.buffer, capacity).map_err(InflateError::OutOfMemory)?;
        }
        if end > self.buffer.len() {
            self.buffer.resize(end, 0);
        }
        Ok(&mut self.buffer[self.len..end])
    }

    pub(super) fn exactly(&mut self, len: usize) -> Result<&mut [u8], InflateError> {
        if len > self.limit - self.len {
            Err(InflateError::TooLarge)
        } else {
            self.room(len)
        }
    }
}
