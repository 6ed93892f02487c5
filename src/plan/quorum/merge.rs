//! Puts one metadata log together from all of its copies.
//!
//! The copy that would win an election is the true one. Another copy may end with records that
//! were never committed, so its batches fill a hole only where Raft proves that they belong there:
//! one leader wrote all the batches of an epoch, and two logs that share a batch share all before.

use std::collections::BTreeMap;

use super::facts::{Condition, LogCopy};
use super::records::{RawBatch, batches};
use crate::rules::quorum::LogEnd;
use crate::types::{LeaderEpoch, Offset, OffsetRange};

/// All that is left of the log: a snapshot, and the batches after it.
pub struct MergedLog<'a> {
    /// The end and the bytes of the newest intact snapshot.
    pub snapshot: Option<(LogEnd, &'a [u8])>,
    /// By their first offsets.
    pub batches: BTreeMap<Offset, RawBatch<'a>>,
    /// The offsets after the snapshot that no copy has, though some have later ones.
    pub holes: Vec<OffsetRange>,
    pub end: LogEnd,
}

/// Two copies hold different records at this offset and epoch, which one log never does.
pub struct Conflict {
    pub offset: Offset,
    /// Their places in the list of copies.
    pub copies: [usize; 2],
}

/// For each epoch, an offset that the true log is known to have reached in it.
type Lineage = BTreeMap<LeaderEpoch, Offset>;

impl MergedLog<'_> {
    /// The offset at which the batches should start.
    pub fn start(&self) -> Offset {
        self.snapshot.map_or(Offset(0), |(end, _)| end.offset)
    }
}

/// Merges the copies, which must have their content.
pub fn merge<'a>(copies: &[&'a LogCopy]) -> Result<MergedLog<'a>, Conflict> {
    let mut log = MergedLog {
        snapshot: newest_snapshot(copies),
        batches: BTreeMap::new(),
        holes: Vec::new(),
        end: LogEnd::EMPTY,
    };
    let start = log.start();

    // What is in a snapshot was committed, so a copy that ends before it cannot be the true one.
    let mut ranked: Vec<usize> = (0..copies.len()).collect();
    ranked.retain(|number| copies[*number].end.offset > start);
    ranked.sort_by_key(|number| std::cmp::Reverse(copies[*number].end));
    let mut tails = Vec::new();
    for number in &ranked {
        let mut tail: Vec<_> = batches(&copies[*number].content.batches.0).collect();
        tail.retain(|batch| batch.header.base_offset >= start);
        tails.push((*number, tail));
    }
    check_one_history(&tails)?;

    let mut lineage = Lineage::new();
    if let Some(best) = ranked.first() {
        let best = copies[*best];
        lineage.insert(best.end.epoch, best.end.offset);
        for pair in best.content.epochs.windows(2) {
            let [(epoch, _), (_, next_start)] = pair else {
                continue;
            };
            reach(&mut lineage, *epoch, *next_start);
        }
    }
    // What one copy proves can let in more of another, so each gets as many turns as there are.
    for _ in 0..tails.len() {
        for (_, tail) in &tails {
            for batch in proven_part(tail, &lineage) {
                let header = batch.header;
                reach(&mut lineage, header.leader_epoch, header.next_offset());
                log.batches.entry(header.base_offset).or_insert(*batch);
            }
        }
    }
    find_holes(&mut log);
    Ok(log)
}

/// The snapshot at offset 0 of a newly formatted node says nothing about the old log.
fn newest_snapshot<'a>(copies: &[&'a LogCopy]) -> Option<(LogEnd, &'a [u8])> {
    let mut newest: Option<(LogEnd, &[u8])> = None;
    for copy in copies {
        if copy.condition != Condition::Empty
            && let Some(end) = copy.snapshot_end
            && newest.is_none_or(|(so_far, _)| end.offset > so_far.offset)
        {
            newest = Some((end, &copy.content.snapshot.0));
        }
    }
    newest
}

fn check_one_history(tails: &[(usize, Vec<RawBatch>)]) -> Result<(), Conflict> {
    let mut seen = BTreeMap::new();
    for (number, tail) in tails {
        for RawBatch { header, .. } in tail {
            let place = (header.base_offset, header.leader_epoch);
            let (first, crc) = *seen.entry(place).or_insert((*number, header.crc));
            if crc != header.crc {
                return Err(Conflict {
                    offset: header.base_offset,
                    copies: [first, *number],
                });
            }
        }
    }
    Ok(())
}

fn reach(lineage: &mut Lineage, epoch: LeaderEpoch, offset: Offset) {
    let reached = lineage.entry(epoch).or_insert(offset);
    *reached = offset.max(*reached);
}

/// A copy's batches up to the last one that is known to be in the true log.
fn proven_part<'t, 'a>(tail: &'t [RawBatch<'a>], lineage: &Lineage) -> &'t [RawBatch<'a>] {
    let last = tail.iter().rposition(|batch| {
        let reached = lineage.get(&batch.header.leader_epoch);
        reached.is_some_and(|reached| batch.header.next_offset() <= *reached)
    });
    match last {
        Some(last) => &tail[..=last],
        None => &[],
    }
}

/// Also sets the end, and drops a batch that overlaps the one before it.
fn find_holes(log: &mut MergedLog) {
    let mut end = log.snapshot.map_or(LogEnd::EMPTY, |(end, _)| end);
    for (first, batch) in std::mem::take(&mut log.batches) {
        if first < end.offset {
            continue;
        }
        log.holes.extend(OffsetRange::until(end.offset, first));
        end = LogEnd {
            epoch: batch.header.leader_epoch,
            offset: batch.header.next_offset(),
        };
        log.batches.insert(first, batch);
    }
    log.end = end;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::batch::Header;
    use crate::format::builder::BatchBuilder;
    use crate::format::record::Content;
    use crate::types::Timestamp;

    /// A copy with one batch for each offset and epoch. The value tells histories apart.
    fn copy_of(history: u8, batches: &[(i64, i32)]) -> LogCopy {
        let mut copy = LogCopy::empty();
        copy.condition = Condition::Intact;
        for (offset, epoch) in batches {
            let template = Header {
                leader_epoch: LeaderEpoch(*epoch),
                ..Header::BLANK
            };
            let content = Content {
                value: Some(&[history]),
                ..Content::default()
            };
            let mut builder = BatchBuilder::default();
            builder.push(&template, Offset(*offset), Timestamp(1), &content);
            let mut bytes = Vec::new();
            builder.finish(&mut bytes);
            copy.content.batches.0.extend(bytes);
            copy.end = LogEnd {
                epoch: LeaderEpoch(*epoch),
                offset: Offset(offset + 1),
            };
        }
        copy
    }

    fn merged(copies: &[&LogCopy]) -> Vec<(i64, i32)> {
        let log = merge(copies).ok().unwrap();
        let headers = log.batches.values().map(|batch| batch.header);
        let pairs = headers.map(|it| (it.base_offset.0, it.leader_epoch.0));
        pairs.collect()
    }

    #[test]
    fn holes_are_filled_from_shorter_copies() {
        let best = copy_of(0, &[(2, 2), (3, 2)]);
        let first = copy_of(0, &[(0, 1)]);
        let middle = copy_of(0, &[(1, 1), (2, 2)]);
        assert_eq!(
            merged(&[&first, &best, &middle]),
            [(0, 1), (1, 1), (2, 2), (3, 2)]
        );
    }

    #[test]
    fn the_tail_of_a_deposed_leader_fills_no_hole() {
        let mut best = copy_of(0, &[(0, 1), (3, 2)]);
        let deposed = copy_of(0, &[(0, 1), (1, 1), (2, 1), (3, 1), (4, 1)]);
        assert_eq!(merged(&[&deposed, &best]), [(0, 1), (3, 2)]);

        // The checkpoint proves that epoch 1 held offset 1, and not offset 2.
        best.content.epochs = vec![(LeaderEpoch(1), Offset(0)), (LeaderEpoch(2), Offset(2))];
        assert_eq!(merged(&[&deposed, &best]), [(0, 1), (1, 1), (3, 2)]);
        let holes = merge(&[&deposed, &best]).ok().unwrap().holes;
        assert_eq!(
            holes,
            Vec::from_iter(OffsetRange::new(Offset(2), Offset(2)))
        );
    }

    #[test]
    fn logs_that_were_started_apart_are_not_mixed() {
        let old = copy_of(0, &[(0, 1), (1, 1)]);
        let new = copy_of(1, &[(0, 1)]);
        assert_eq!(merge(&[&old, &new]).err().unwrap().copies, [0, 1]);
    }
}
