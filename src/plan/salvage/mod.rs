//! A sound version of a damaged partition. The plan is made from one reading, and the copy is a second.
//! `salvage` writes all of it elsewhere, `repair` writes what differs in place, and `restore` writes
//! it into another cluster.

mod batches;
mod collect;
pub mod copy;
mod epochs;
mod fill;
pub mod gaps;
pub mod layout;
pub mod markers;
pub mod piece;
mod place;
pub mod repair;
mod stand_ins;
pub mod unverified;

use std::path::PathBuf;

use fill::Filler;
use gaps::{Gap, Loss};
use layout::NewSegment;
use markers::{Evidence, NewMarker, Survey};
use piece::{Origin, Run, Scrap, ScrapKind};
use place::Placer;
use stand_ins::StandIns;

use crate::diagnose::Sightings;
use crate::error::{Error, Result};
use crate::format::names::FileKind;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::problem::Problem;
use crate::rules::epochs::Epochs;
use crate::types::{Offset, ProducerId};

pub struct Plan {
    /// The damaged partition, and then the replicas.
    pub copies: Vec<Partition>,
    pub segments: Vec<NewSegment>,
    pub scraps: Vec<Scrap>,
    /// In order. The number in a loss is that of a scrap.
    pub lost: Vec<Gap>,
    /// For each lost range, the producers whose transaction was open where it starts.
    pub open_at_loss: Vec<Vec<ProducerId>>,
    pub markers: Vec<NewMarker>,
    /// Replicas that were not used for a gap, by their number in `copies`.
    pub diverged: Vec<(usize, Gap)>,
    /// The gaps of which nothing tells whether they are a loss.
    pub unexplained: Vec<Problem>,
    pub end: Offset,
    pub epochs: Epochs,
    /// Whether the log may have transactions, so that its indexes and snapshots depend on earlier segments.
    has_transactions: bool,
}

/// What the planner is told besides the files.
#[derive(Clone, Copy, Default)]
pub struct Given<'a> {
    pub seen: Option<&'a Sightings>,
    /// Whether to look for transactions that hang although no offset is lost.
    pub may_hang: bool,
    /// Whether every open transaction must end, because its coordinator stays behind.
    pub ends_all: bool,
}

/// Fails if the names or the ids say that a replica is of something else.
fn check_replica(own: &Partition, replica: &Partition) -> Result<()> {
    let ids = own
        .topic_id()
        .parsed()
        .copied()
        .zip(replica.topic_id().parsed().copied());
    let names = own.topic_partition().zip(replica.topic_partition());
    let reason = match (ids, names) {
        (Some((ours, theirs)), _) if ours != theirs => {
            format!("its topic id is {theirs}, not {ours}")
        }
        (_, Some((ours, theirs)))
            if ours.partition != theirs.partition || (ids.is_none() && ours != theirs) =>
        {
            format!("it is {theirs}, not {ours}")
        }
        _ => return Ok(()),
    };
    Err(Error::refused(
        &replica.dir,
        format!("this is no replica of the partition: {reason}"),
    ))
}

impl Plan {
    pub fn make(copies: Vec<Partition>, given: Given, reading: &Reading) -> Result<Self> {
        let own = &copies[0];
        copies[1..]
            .iter()
            .try_for_each(|replica| check_replica(own, replica))?;
        let found = collect::collect(own, given.seen, reading)?;
        let witnessed_end = own.witnesses().reached_beyond(Offset::MIN);
        let (kept, scars, files_in_place) = Default::default();
        let mut placer = Placer {
            partition: own,
            reading,
            lengths: &found.lengths,
            witnessed_end,
            kept,
            scars,
            files_in_place,
        };
        placer.place(&found.pieces)?;
        let (
            Placer {
                mut kept, scars, ..
            },
            checkpoint,
        ) = (placer, own.epochs());
        let is_final = witnessed_end >= kept.values().last().map(Run::end);
        epochs::repair(&mut kept, checkpoint.parsed(), is_final);

        let (mut lost, mut diverged) =
            (gaps::find(own, &found, &kept, &scars, reading), Vec::new());
        let filler = Filler {
            own,
            epochs: checkpoint.parsed(),
            reading,
            passed: Default::default(),
        };
        for (copy, replica) in copies.iter().enumerate().skip(1) {
            for gap in std::mem::take(&mut lost) {
                let scars = if let Some(Loss::Unreadable(number)) = gap.loss {
                    &scars[number..]
                } else {
                    &[]
                };
                let bytes = scars
                    .first()
                    .map_or(0, |scar| scar.scrap.to - scar.scrap.from);
                let offer = filler.offer((copy, replica), &gap, bytes, &kept)?;
                lost.extend(offer.leaves(&gap, bytes));
                diverged.extend(offer.has_diverged.then_some((copy, gap)));
                kept.extend(offer.runs.into_iter().map(|run| (run.offsets.first, run)));
            }
        }
        lost.retain(|gap| gap.loss.is_some());

        let has_transactions = given.seen.is_none_or(|seen| seen.has_transactions);
        let may_lack_markers =
            has_transactions && (!lost.is_empty() || given.may_hang || given.ends_all);
        let mut survey = if may_lack_markers {
            Survey::of(&copies, &kept, &lost, reading)?
        } else {
            Survey::default()
        };
        survey.open_at_loss.resize(lost.len(), Vec::new());
        let ends = kept
            .values()
            .last()
            .map(Run::end)
            .into_iter()
            .chain(lost.last().and_then(|gap| Some(gap.last? + 1)));
        let end = ends
            .chain(own.segments.last().map(|last| last.base))
            .max()
            .unwrap_or_default();
        let markers = if may_lack_markers {
            survey.markers(own, &lost, end, given.ends_all, reading)
        } else {
            Vec::new()
        };

        let mut epochs = epochs::list(&kept, checkpoint.parsed());
        let mut stand_ins = StandIns {
            kept: &mut kept,
            partition: own,
            epochs: &epochs,
        };
        markers
            .iter()
            .for_each(|marker| stand_ins.add_marker(marker));
        stand_ins.fill(&lost);
        let segments = layout::lay_out(own, &found.lengths, kept.into_values(), &lost);
        let end = segments
            .last()
            .map(|last| last.runs.last().map_or(last.base, Run::end))
            .unwrap_or_default();
        epochs.truncate_end(end + 1);
        let (scraps, open_at_loss) = (
            scars.into_iter().map(|scar| scar.scrap).collect(),
            survey.open_at_loss,
        );
        let unexplained = found.unexplained;
        Ok(Self {
            copies,
            segments,
            scraps,
            lost,
            open_at_loss,
            markers,
            diverged,
            unexplained,
            end,
            epochs,
            has_transactions,
        })
    }

    pub fn own(&self) -> &Partition {
        &self.copies[0]
    }

    pub fn file(&self, origin: Origin) -> PathBuf {
        self.copies[origin.copy].path(origin.segment, FileKind::Log)
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.segments.iter().flat_map(|segment| &segment.runs)
    }

    /// Whether records stay lost, or a transaction is aborted that may have been committed.
    pub fn loses_records(&self) -> bool {
        !self.lost.is_empty()
            || self
                .markers
                .iter()
                .any(|marker| marker.evidence == Evidence::None)
    }

    /// Whether it does that, or leaves out bytes that may hold something and that no replica makes good.
    pub fn gives_up_bytes(&self) -> bool {
        let drops_bytes = self
            .scraps
            .iter()
            .any(|scrap| scrap.kind == ScrapKind::Unreadable && !scrap.is_zeros);
        self.loses_records() || (drops_bytes && self.runs().all(|run| run.origin.is_own()))
    }
}
