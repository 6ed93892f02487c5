//! A sound copy of a damaged partition. A plan is made from one reading; the copy is a second.

mod collect;
pub mod copy;
mod epochs;
mod fill;
pub mod gaps;
pub mod layout;
pub mod piece;
mod place;
pub mod repair;
mod stand_ins;

use std::path::PathBuf;

use fill::Filler;
use gaps::{Gap, Loss};
use layout::NewSegment;
use piece::{Origin, Run, Scrap};
use place::Placer;

use crate::error::{Error, Result};
use crate::format::names::FileKind;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::problem::Problem;
use crate::rules::epochs::Epochs;
use crate::types::Offset;

pub struct Plan<'a> {
    /// The damaged partition, then the replicas.
    pub copies: &'a [Partition],
    pub segments: Vec<NewSegment>,
    pub scraps: Vec<Scrap>,
    /// In order. The number in a loss is that of a scrap.
    pub lost: Vec<Gap>,
    /// Replicas that were not used for a gap, by their number in `copies`.
    pub diverged: Vec<(usize, Gap)>,
    /// The gaps of which nothing tells whether they are a loss.
    pub unexplained: Vec<Problem>,
    pub end: Offset,
    epochs: Epochs,
}

/// Fails if the names or the ids say that a replica is of something else.
fn check_replica(own: &Partition, replica: &Partition) -> Result<()> {
    let ids = own.topic_id().parsed().copied().zip(replica.topic_id().parsed().copied());
    let names = own.topic_partition().zip(replica.topic_partition());
    let reason = match (ids, names) {
        (Some((ours, theirs)), _) if ours != theirs => format!("its topic id is {theirs}, not {ours}"),
        (_, Some((ours, theirs))) if ours.partition != theirs.partition || (ids.is_none() && ours != theirs) => {
            format!("it is {theirs}, not {ours}")
        }
        _ => return Ok(()),
    };
    Err(Error::refused(&replica.dir, format!("this is no replica of the partition: {reason}")))
}

impl<'a> Plan<'a> {
    pub fn make(copies: &'a [Partition], reading: &Reading) -> Result<Self> {
        let own = &copies[0];
        copies[1..].iter().try_for_each(|replica| check_replica(own, replica))?;
        let found = collect::collect(own, reading)?;
        let witnessed_end = own.witnesses().reached_beyond(Offset::MIN);
        let mut placer = Placer {
            partition: own,
            reading,
            lengths: &found.lengths,
            witnessed_end,
            kept: Default::default(),
            scars: Vec::new(),
        };
        placer.place(&found.pieces)?;
        let (Placer { mut kept, scars, .. }, checkpoint) = (placer, own.epochs());
        let is_final = witnessed_end >= kept.values().last().map(Run::end);
        epochs::repair(&mut kept, checkpoint.parsed(), is_final);
        let (mut lost, mut diverged) = (gaps::find(own, &found, &kept, &scars, reading), Vec::new());
        let filler = Filler { own, epochs: checkpoint.parsed(), reading };
        for (copy, replica) in copies.iter().enumerate().skip(1) {
            for gap in std::mem::take(&mut lost) {
                let scars = if let Some(Loss::Unreadable(number)) = gap.loss { &scars[number..] } else { &[] };
                let bytes = scars.first().map_or(0, |scar| scar.scrap.to - scar.scrap.from);
                let offer = filler.offer((copy, replica), &gap, bytes, &kept)?;
                lost.extend(offer.leaves(&gap, bytes));
                diverged.extend(offer.has_diverged.then_some((copy, gap)));
                kept.extend(offer.runs.into_iter().map(|run| (run.offsets.first, run)));
            }
        }
        lost.retain(|gap| gap.loss.is_some());
        let mut epochs = epochs::list(&kept, checkpoint.parsed());
        stand_ins::add(&mut kept, &lost, own, &epochs);
        let segments = layout::lay_out(own, &found.lengths, kept.into_values(), &lost);
        let end = segments.last().map(|last| last.runs.last().map_or(last.base, Run::end)).unwrap_or_default();
        epochs.truncate_end(end + 1);
        let scraps = scars.into_iter().map(|scar| scar.scrap);
        Ok(Self {
            copies,
            segments,
            scraps: scraps.collect(),
            lost,
            diverged,
            unexplained: found.unexplained,
            end,
            epochs,
        })
    }

    pub fn own(&self) -> &'a Partition {
        &self.copies[0]
    }

    pub fn file(&self, origin: Origin) -> PathBuf {
        self.copies[origin.copy].path(origin.segment, FileKind::Log)
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.segments.iter().flat_map(|segment| &segment.runs)
    }
}
