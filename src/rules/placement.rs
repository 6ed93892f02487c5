//! Whether a batch's offsets, which no checksum covers, fit where it lies.

use crate::format::batch::Header;
use crate::types::Offset;

/// The offsets that a segment may hold, as far as its name and its neighbour's tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    pub base: Option<Offset>,
    pub next_base: Option<Offset>,
}

/// Why a batch's offsets do not fit the place where it lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misplacement {
    /// It does not start after the batch before it.
    Behind {
        previous: Offset,
    },
    /// It does not end before the batch after it, which fits the one before.
    Ahead {
        next: Offset,
    },
    BelowBase {
        base: Offset,
    },
    InNextSegment {
        next_base: Offset,
    },
    Overflow {
        base: Offset,
    },
}

impl Bounds {
    /// `previous` is the last offset of the last batch that was in place.
    #[inline]
    pub fn judge(self, batch: &Header, previous: Option<Offset>) -> Option<Misplacement> {
        if let Some(previous) = previous.filter(|previous| batch.base_offset <= *previous) {
            return Some(Misplacement::Behind { previous });
        }
        let base = self.base.unwrap_or_default();
        let last = batch.last_offset();
        // Only the last offset must reach the base: a replica that starts over in the middle of
        // a batch names its segment after that offset, and stores the whole batch.
        if last < base || batch.base_offset.0 < 0 {
            return Some(Misplacement::BelowBase { base });
        }
        match self.next_base {
            Some(next_base) if last >= next_base => Some(Misplacement::InNextSegment { next_base }),
            _ if self.base.is_some() && last.relative_to(base).is_none() => {
                Some(Misplacement::Overflow { base })
            }
            _ => None,
        }
    }
}

/// `batch` follows a gap that starts at `expected`, and `next` overlaps it. One of the two has a
/// wrong offset: is it `batch`?
pub fn has_jumped(
    expected: Offset,
    batch: &Header,
    next: &Header,
    after_next: Option<&Header>,
) -> bool {
    let room = next.base_offset - expected;
    let next_is_confirmed = match after_next {
        Some(third) => {
            third.base_offset == next.next_offset() || third.base_offset <= batch.last_offset()
        }
        None => next.last_offset() < batch.base_offset,
    };
    room == batch.span() || (room > batch.span() && next_is_confirmed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch(first: i64, last: i64) -> Header {
        Header {
            base_offset: Offset(first),
            last_offset_delta: (last - first) as i32,
            ..Header::BLANK
        }
    }

    #[test]
    fn bounds() {
        let bounds = Bounds {
            base: Some(Offset(100)),
            next_base: Some(Offset(200)),
        };
        assert_eq!(bounds.judge(&batch(95, 100), None), None);
        assert_eq!(bounds.judge(&batch(150, 199), Some(Offset(120))), None);
        assert!(matches!(
            bounds.judge(&batch(95, 99), None),
            Some(Misplacement::BelowBase { .. })
        ));
        assert!(matches!(
            bounds.judge(&batch(150, 200), None),
            Some(Misplacement::InNextSegment { .. })
        ));
        assert!(matches!(
            bounds.judge(&batch(120, 130), Some(Offset(120))),
            Some(Misplacement::Behind { .. })
        ));
    }

    #[test]
    fn the_blame_for_an_overlap_goes_to_the_batch_that_fits_worse() {
        assert!(has_jumped(Offset(10), &batch(74, 78), &batch(15, 19), None));
        // A real gap before 50, and a next batch that has slipped from 55 to 53.
        assert!(!has_jumped(
            Offset(10),
            &batch(50, 54),
            &batch(53, 57),
            Some(&batch(60, 64))
        ));
    }
}
