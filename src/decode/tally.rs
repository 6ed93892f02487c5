//! What was noticed while records were decoded, for the notes at the end of a run.

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

/// Something that at least one key or value showed.
#[derive(Clone, Copy, Debug)]
pub enum Seen {
    Decoded,
    /// It names no schema of a registry.
    Unframed,
    /// It has a frame that no `_schemas` topic explains.
    GlueFrame,
    ApicurioFrame,
    SingleObjectFrame,
    /// It was read with a schema file, after a frame.
    Framed,
    /// It was read without a frame, and could have been read with one too.
    Ambiguous,
    /// It has fields that the schema file lacks.
    UnknownFields,
    /// The schema file has several messages, and nothing says which it is.
    NeedsMessage,
}

/// A set that all threads add to.
#[derive(Debug, Default)]
pub struct Tally(AtomicU16);

impl Tally {
    /// Adds to the set. Only the first time writes, so threads do not slow each other down.
    #[inline]
    pub(super) fn note(&self, seen: Seen) {
        if !self.has(seen) {
            self.0.fetch_or(1 << seen as u16, Relaxed);
        }
    }

    /// Whether it was noted.
    #[inline]
    pub fn has(&self, seen: Seen) -> bool {
        self.0.load(Relaxed) & (1 << seen as u16) != 0
    }
}
