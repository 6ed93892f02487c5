//! What a broker remembers of each producer: the content of a `.snapshot`.

use std::collections::BTreeMap;

use super::transactions::{EndedTransaction, Tracker};
use crate::format::batch::{Header, NO_SEQUENCE};
use crate::format::control::Marker;
use crate::format::producer_snapshot::ProducerState;
use crate::types::{ProducerId, Timestamp};

/// The default of `producer.id.expiration.ms`.
const EXPIRATION_MS: i64 = 24 * 3_600_000;

/// Sees a partition's batches in order.
#[derive(Clone, Debug, Default)]
pub struct Producers {
    states: BTreeMap<ProducerId, ProducerState>,
    transactions: Tracker,
}

impl Producers {
    /// Takes a snapshot's word. Where it agrees with what was seen, the details of that are kept.
    pub fn adopt(&mut self, snapshot: &[ProducerState]) {
        self.states = snapshot
            .iter()
            .map(|state| (state.producer_id, *state))
            .collect();
        let stated = Tracker::from_snapshot(snapshot);
        let starts = |tracker: &Tracker| -> Vec<_> {
            tracker
                .open()
                .map(|open| (open.producer_id, open.first_offset))
                .collect()
        };
        if starts(&stated) != starts(&self.transactions) {
            self.transactions = stated;
        }
    }

    /// `marker` is what a control batch holds, if that is a marker.
    #[inline]
    pub fn batch(&mut self, batch: &Header, marker: Option<Marker>) -> Option<EndedTransaction> {
        if batch.producer_id.0 < 0 || (batch.is_control() && marker.is_none()) {
            return None;
        }
        let without_data = ProducerState {
            producer_id: batch.producer_id,
            producer_epoch: batch.producer_epoch,
            last_sequence: NO_SEQUENCE,
            last_offset: None,
            offset_delta: 0,
            timestamp: batch.max_timestamp,
            coordinator_epoch: -1,
            transaction_first_offset: None,
        };
        let state = self.states.entry(batch.producer_id).or_insert(without_data);
        if state.producer_epoch != batch.producer_epoch {
            *state = ProducerState {
                coordinator_epoch: state.coordinator_epoch,
                ..without_data
            };
        }
        state.timestamp = batch.max_timestamp;
        if let Some(marker) = marker {
            state.coordinator_epoch = marker.coordinator_epoch;
        } else {
            state.last_sequence = batch.sequence(batch.last_offset_delta);
            (state.last_offset, state.offset_delta) =
                (Some(batch.last_offset()), batch.last_offset_delta);
        }
        self.transactions.batch(batch, marker)
    }

    /// Forgets those that have been idle for a day, unless their transaction is open.
    pub fn expire(&mut self, now: Timestamp) {
        self.states.retain(|id, state| {
            now - state.timestamp < EXPIRATION_MS || self.transactions.get(*id).is_some()
        });
    }

    /// What is known of a producer.
    pub fn get(&self, producer: ProducerId) -> Option<&ProducerState> {
        self.states.get(&producer)
    }

    /// The transactions of these producers.
    pub fn transactions(&self) -> &Tracker {
        &self.transactions
    }

    /// What a producer snapshot that is taken now would hold.
    pub fn snapshot(&self) -> Vec<ProducerState> {
        let first_offset = |id| self.transactions.get(id).map(|open| open.first_offset);
        let states = self.states.iter();
        states
            .map(|(id, state)| ProducerState {
                transaction_first_offset: first_offset(*id),
                ..*state
            })
            .collect()
    }
}
