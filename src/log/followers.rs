//! Runs of small, ordinary batches, at a few bytes each. A producer that does not linger writes one
//! record to a batch, and handing each whole header on would cost more than its checksum does.

use super::scan::{Batch, Cursor, Scanner};
use crate::format::batch::{CURRENT_MAGIC, Header};
use crate::types::{Position, ProducerId, Timestamp};

/// Beyond this a batch's checksum is nearly all that it costs.
const LARGEST_BYTES: u64 = 4096;

/// An intact batch of magic 2, in no transaction and with a record for each offset, that continues
/// the offsets and the leader epoch of the one before.
#[derive(Clone, Copy)]
pub(super) struct Follower {
    length: i32,
    crc: u32,
    last_offset_delta: i32,
    max_timestamp: Timestamp,
    producer_id: ProducerId,
}

impl Follower {
    /// The header has its place, offsets, count, CRC, epoch, largest time and producer. The rest is
    /// blank.
    #[inline(always)]
    pub fn after(self, before: &Batch) -> Batch {
        let Self {
            crc,
            length,
            last_offset_delta,
            max_timestamp,
            producer_id,
        } = self;
        let base_offset = before.header.next_offset();
        let leader_epoch = before.header.leader_epoch;
        let header = Header {
            base_offset,
            crc,
            count: last_offset_delta + 1,
            length,
            leader_epoch,
            last_offset_delta,
            max_timestamp,
            producer_id,
            ..Header::BLANK
        };
        Batch {
            position: before.end(),
            header,
        }
    }
}

impl Scanner<'_, '_> {
    /// Passes the followers of the batch just scanned that start before `until`. Any other batch is
    /// left to [`Self::next_entry`], which would have called each of these sound too.
    pub(super) fn take_followers(
        &mut self,
        leader: &Batch,
        until: Position,
        followers: &mut Vec<Follower>,
    ) {
        let log = self.log;
        let mut last = *leader;
        let mut rest = self.window.at_hand(leader.end());
        while last.end() < until
            && let Some(header) = Header::parse_current(rest)
            && (header.magic == CURRENT_MAGIC && !header.is_transactional() && !header.is_control())
            && (header.base_offset - last.header.last_offset() == 1
                && header.leader_epoch == leader.header.leader_epoch)
            && (header.has_possible_length()
                && header.size() <= LARGEST_BYTES
                && header.impossibility().is_none())
            && (i64::from(header.count) == header.span() && !header.is_thinned())
            && log.bounds.judge(&header, None).is_none()
            && rest
                .split_off(..header.size() as usize)
                .is_some_and(|bytes| header.crc_matches(bytes))
        {
            let Header {
                crc,
                length,
                last_offset_delta,
                max_timestamp,
                producer_id,
                ..
            } = header;
            followers.push(Follower {
                crc,
                length,
                last_offset_delta,
                max_timestamp,
                producer_id,
            });
            last = Batch {
                position: last.end(),
                header,
            };
        }
        self.cursor = Cursor::after(&last);
    }
}
