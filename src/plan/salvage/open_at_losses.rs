//! Which producers had a transaction open where each loss starts.
//!
//! A list for each loss would take the square of their number, since one transaction can stay open
//! over all of them. So each transaction is kept once, with the losses that it spans.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::types::{Offset, ProducerId};

/// A transaction that was open at some losses in a row.
#[derive(Clone, Debug)]
pub struct Span {
    pub producer_id: ProducerId,
    /// Where the transaction began.
    pub first_offset: Offset,
    /// The numbers of those losses.
    pub losses: Range<usize>,
}

/// The transactions that the losses of one log interrupt.
#[derive(Debug, Default)]
pub struct OpenAtLosses {
    /// The first offset of each loss, rising.
    starts: Vec<Offset>,
    /// The spans by their length, rounded up to a power of two, and then by their first loss. A
    /// search need not look further back than that length.
    by_length: BTreeMap<usize, Vec<Span>>,
}

impl OpenAtLosses {
    /// `starts` has the first offset of each loss, rising.
    pub fn new(starts: Vec<Offset>, mut spans: Vec<Span>) -> Self {
        spans.retain(|span| !span.losses.is_empty());
        spans.sort_by_key(|span| span.losses.start);
        let mut by_length = BTreeMap::<_, Vec<_>>::new();
        for span in spans {
            let length = span.losses.len().next_power_of_two();
            by_length.entry(length).or_default().push(span);
        }
        Self { starts, by_length }
    }

    /// The producers at the loss that starts at this offset, the oldest transaction first.
    pub fn producers_at(&self, start: Offset) -> Vec<ProducerId> {
        let Ok(loss) = self.starts.binary_search(&start) else {
            return Vec::new();
        };
        let mut open = Vec::new();
        for (length, spans) in &self.by_length {
            let from = spans.partition_point(|span| span.losses.start + length <= loss);
            let to = spans.partition_point(|span| span.losses.start <= loss);
            for span in &spans[from..to] {
                if span.losses.contains(&loss) {
                    open.push((span.first_offset, span.producer_id));
                }
            }
        }
        open.sort_unstable();
        open.into_iter().map(|(_, producer)| producer).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_loss_has_the_transactions_that_span_it_oldest_first() {
        const LOSSES: usize = 70;
        let mut random = fastrand::Rng::with_seed(1);
        let mut spans = Vec::new();
        for number in 0..300 {
            let first = random.usize(..LOSSES);
            spans.push(Span {
                producer_id: ProducerId(1000 - number),
                first_offset: Offset(number),
                losses: first..random.usize(first..=LOSSES),
            });
        }
        let start_of = |loss: usize| Offset(10 * loss as i64);
        let open = OpenAtLosses::new((0..LOSSES).map(start_of).collect(), spans.clone());
        for loss in 0..LOSSES {
            let spanning = spans.iter().filter(|span| span.losses.contains(&loss));
            let expected = Vec::from_iter(spanning.map(|span| span.producer_id));
            assert_eq!(open.producers_at(start_of(loss)), expected);
            assert_eq!(open.producers_at(start_of(loss) + 1), []);
        }
    }
}
