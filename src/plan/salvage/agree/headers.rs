//! No checksum covers a batch's leader epoch or base offset. Where one replica's own files could
//! not show that they are wrong, the same batch on another replica can.

use crate::error::Result;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::plan::salvage::batches::Headers;
use crate::plan::salvage::epochs::lists;
use crate::plan::salvage::remains::Remains;
use crate::plan::salvage::run::{Run, overlapping};
use crate::rules::epochs::Epochs;
use crate::types::{LeaderEpoch, Offset, OffsetRange};

struct Witnesses<'a> {
    replicas: &'a [Remains],
    checkpoints: &'a [Option<Epochs>],
    copies: &'a [Partition],
    reading: &'a Reading,
}

/// Corrects the lone batches that another replica has under another epoch or offset. A false epoch
/// could otherwise pass for an election, and a false offset for one more batch.
pub fn correct(replicas: &mut [Remains], copies: &[Partition], reading: &Reading) -> Result<()> {
    let mut checkpoints = Vec::new();
    for replica in replicas.iter() {
        checkpoints.push(copies[replica.copy].epochs().parsed().cloned());
    }
    for number in 0..replicas.len() {
        let witnesses = Witnesses {
            replicas,
            checkpoints: &checkpoints,
            copies,
            reading,
        };
        let epochs = witnesses.true_epochs(number)?;
        let last_offsets = witnesses.true_offsets_of_last(number)?;

        let replica = &mut replicas[number];
        for (first, epoch) in epochs {
            let run = replica.kept.get_mut(&first).expect("it was just seen");
            run.correct_epoch(epoch);
        }
        if let Some(offsets) = last_offsets {
            let (_, mut last) = replica.kept.pop_last().expect("it was just seen");
            last.correct_offsets(offsets);
            replica.keep(last);
            // Only the false offset made it seem that something was missing before the batch.
            replica.gaps.retain(|gap| gap.first < offsets.first);
        }
    }
    Ok(())
}

impl Witnesses<'_> {
    /// Whether more than a run's own header speaks for its epoch.
    fn has_certain_epoch(&self, number: usize, run: &Run) -> bool {
        let checkpoint = self.checkpoints[number].as_ref();
        !run.is_single() || checkpoint.is_some_and(|it| lists(it, run.head.leader_epoch))
    }

    /// The runs that hold this offset on the other replicas, each with its replica's number.
    fn others_at(&self, own: usize, offset: Offset) -> Vec<(usize, &Run)> {
        let offsets = OffsetRange {
            first: offset,
            last: offset,
        };
        let mut found = Vec::new();
        for (number, replica) in self.replicas.iter().enumerate() {
            if number != own {
                found.extend(overlapping(&replica.kept, offsets).map(|run| (number, run)));
            }
        }
        found
    }

    /// The batch of a run that holds this offset, if its records are those of `ours`.
    fn twin(&self, ours: &Run, run: &Run, offset: Offset) -> Result<Option<Run>> {
        let mut batches = Headers::new([run.clone()], self.copies, self.reading);
        while let Some(batch) = batches.take()? {
            if batch.offsets.last < offset {
                continue;
            }
            let is_twin = batch.head.crc == ours.head.crc && batch.bytes() == ours.bytes();
            return Ok(if is_twin { Some(batch) } else { None });
        }
        Ok(None)
    }

    /// The batches of a replica whose epoch is wrong, by their first offset, with the right one.
    fn true_epochs(&self, number: usize) -> Result<Vec<(Offset, LeaderEpoch)>> {
        let mut wrong = Vec::new();
        for ours in self.replicas[number].kept.values() {
            if ours.head.is_legacy() || self.has_certain_epoch(number, ours) {
                continue;
            }
            let first = ours.offsets.first;
            for (other, theirs) in self.others_at(number, first) {
                if theirs.epoch() != ours.epoch()
                    && self.has_certain_epoch(other, theirs)
                    && let Some(twin) = self.twin(ours, theirs, first)?
                    && twin.offsets == ours.offsets
                {
                    wrong.push((first, twin.head.leader_epoch));
                    break;
                }
            }
        }
        Ok(wrong)
    }

    /// Where a replica's last batch belongs, if it has jumped ahead of the one before it.
    fn true_offsets_of_last(&self, number: usize) -> Result<Option<OffsetRange>> {
        let mut runs = self.replicas[number].kept.values().rev();
        let (Some(last), Some(before)) = (runs.next(), runs.next()) else {
            return Ok(None);
        };
        let expected = before.end();
        if !last.is_single() || last.offsets.first == expected {
            return Ok(None);
        }
        // A producer may have sent the same batch twice. Then the others have it in both places.
        for (_, theirs) in self.others_at(number, last.offsets.first) {
            let twin = self.twin(last, theirs, last.offsets.first)?;
            if twin.is_some_and(|twin| twin.offsets == last.offsets) {
                return Ok(None);
            }
        }
        for (_, theirs) in self.others_at(number, expected) {
            if let Some(twin) = self.twin(last, theirs, expected)?
                && twin.offsets.first == expected
            {
                return Ok(Some(twin.offsets));
            }
        }
        Ok(None)
    }
}
