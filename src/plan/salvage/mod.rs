//! An intact log from what is left of a partition. `salvage` writes all of it elsewhere, `repair`
//! writes what differs in place, and `restore` writes it into another cluster.
//!
//! [`new_logs`] has the whole way:
//!
//! 1. Each replica is read once into its [`Remains`].
//! 2. What it lacks is taken from the `--from` copies ([`borrow`]).
//! 3. Several replicas are brought to one log ([`agree`]).
//! 4. What is still lost is fetched again ([`cut`]), or gets markers and stand-ins.
//! 5. The batches are divided into segments ([`layout`]), and the result is checked ([`check`]).
//!
//! Nothing here holds records. [`copy`] reads them a second time, when it writes the files.

mod agree;
mod batches;
mod borrow;
mod check;
mod collect;
pub mod copy;
pub mod correction;
pub mod cut;
pub mod dropped;
pub mod elsewhere;
mod epochs;
mod examine;
pub mod far;
pub mod gaps;
pub mod layout;
mod likeness;
pub mod markers;
mod mend;
pub mod new_log;
mod old_aborts;
pub mod open_at_losses;
mod place;
pub mod remains;
pub mod run;
mod stand_ins;
pub mod unverified;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use borrow::check_source;
use cut::Cut;
use markers::{Endings, OpenAtEnd};
use new_log::NewLog;
use remains::Remains;
use run::end_of;
use stand_ins::StandIns;

use crate::error::Result;
use crate::facts::Sightings;
use crate::log::Reading;
use crate::log::log_dir::LogDir;
use crate::log::partition::Partition;
use crate::rules::epochs::Epochs;
use crate::types::{LeaderEpoch, Offset, OffsetRange};

/// A copy that is to get a new log.
pub struct Replica<'a> {
    pub partition: Partition,
    /// What `verify` has seen of it, which need not be read again.
    pub seen: Option<&'a Sightings>,
    /// What is left of it, if its host has read it already.
    pub remains: Option<Remains>,
    /// The offsets in which only the other replicas show that it has lost something.
    pub lacking: Vec<OffsetRange>,
}

/// What becomes of offsets that none of the copies has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnLoss {
    /// They get stand-ins, and stay lost.
    StandIn,
    /// The log is cut before them, and the broker fetches the rest from a replica that was not
    /// given.
    FetchAgain,
}

/// The copies of one partition, and what is to become of them.
pub struct Request<'a> {
    pub replicas: Vec<Replica<'a>>,
    /// Copies that are only read. Each must be of this partition ([`check_source`]).
    pub sources: Vec<Partition>,
    pub on_loss: OnLoss,
    pub open_at_end: OpenAtEnd,
    /// The partition's leader epoch in the metadata.
    pub leader_epoch: Option<LeaderEpoch>,
    /// Where the logs of the transaction coordinators may lie.
    pub log_dirs: Vec<Arc<LogDir>>,
}

/// The new log of a copy that stands alone, and that nothing can be fetched for.
pub fn new_log(
    partition: Partition,
    sources: Vec<Partition>,
    open_at_end: OpenAtEnd,
    reading: &Reading,
) -> Result<NewLog> {
    for source in &sources {
        check_source(&partition, source)?;
    }
    let request = Request {
        log_dirs: partition.log_dir.iter().cloned().collect(),
        replicas: vec![Replica {
            partition,
            seen: None,
            remains: None,
            lacking: Vec::new(),
        }],
        sources,
        on_loss: OnLoss::StandIn,
        open_at_end,
        leader_epoch: None,
    };
    let mut logs = new_logs(&request, reading)?;
    Ok(logs.pop().expect("each replica gets a log"))
}

/// The new log of each replica, in their order.
pub fn new_logs(request: &Request, reading: &Reading) -> Result<Vec<NewLog>> {
    let replicas = &request.replicas;
    let mut copies: Vec<_> = replicas.iter().map(|it| it.partition.clone()).collect();
    copies.extend(request.sources.iter().cloned());

    let mut all = Vec::new();
    for (copy, replica) in replicas.iter().enumerate() {
        let mut remains = match &replica.remains {
            Some(remains) => remains.clone(),
            None => Remains::of(&replica.partition, copy, replica.seen, reading)?,
        };
        for source in replicas.len()..copies.len() {
            borrow::borrow(&mut remains, &copies, source, reading)?;
        }
        all.push(remains);
    }
    if all.len() > 1 {
        let lacking: Vec<_> = replicas.iter().map(|it| it.lacking.clone()).collect();
        let background = agree::Background {
            leader_epoch: request.leader_epoch,
            lacking: &lacking,
        };
        agree::agree(&mut all, &copies, &background, reading)?;
    }

    let mut cuts = Vec::new();
    for remains in &mut all {
        cuts.push(match request.on_loss {
            OnLoss::FetchAgain => cut::at_first_damage(remains),
            OnLoss::StandIn => None,
        });
        remains.gaps.retain(|gap| gap.loss.is_some());
    }
    let lacks_transactions = |it: &Replica| it.seen.is_some_and(|seen| !seen.has_transactions);
    let has_transactions = !replicas.iter().all(lacks_transactions);
    let endings = add_stand_ins(&mut all, &copies, request, has_transactions, reading)?;

    let mut logs = Vec::new();
    for (remains, cut) in all.into_iter().zip(cuts) {
        let mut log = finish(remains, cut, &endings, &copies, replicas.len());
        log.has_transactions = has_transactions;
        check::check(&log, reading)?;
        logs.push(log);
    }
    Ok(logs)
}

/// Makes the stand-ins once, so that all replicas get the same bytes and the same outcomes.
fn add_stand_ins(
    all: &mut [Remains],
    copies: &[Partition],
    request: &Request,
    has_transactions: bool,
    reading: &Reading,
) -> Result<Endings> {
    // The replica with the most of the log shows the most of its transactions.
    let extent = |it: &&Remains| (end_of(&it.kept), std::cmp::Reverse(it.start), it.gaps.len());
    let model = all.iter().max_by_key(extent).expect("there is a replica");
    let may_lack_markers = !model.gaps.is_empty() || request.open_at_end != OpenAtEnd::Leave;
    let mut endings = Endings::default();
    if has_transactions && may_lack_markers && request.on_loss == OnLoss::StandIn {
        let open_at_end = request.open_at_end;
        endings = markers::decide(model, all, copies, open_at_end, &request.log_dirs, reading)?;
    }

    let mut bases = BTreeSet::new();
    for remains in all.iter() {
        bases.extend(remains.bases(&copies[remains.copy]));
        bases.insert(remains.start);
    }
    let stand_ins = StandIns {
        kept: &model.kept,
        epochs: &epochs_of(model, copies, all.len()),
        bases: &bases,
    };
    let made = stand_ins.make(&model.gaps, &endings.markers);
    let model_end = end_of(&model.kept);
    for remains in all {
        let reaches_the_end = end_of(&remains.kept) == model_end;
        for run in &made {
            let offset = run.offsets.first;
            let passed = remains
                .gaps
                .partition_point(|gap| gap.offsets().last < offset);
            let is_lost = remains
                .gaps
                .get(passed)
                .is_some_and(|gap| gap.first <= offset);
            if is_lost || (reaches_the_end && Some(offset) >= model_end) {
                remains.keep(run.clone());
            }
        }
    }
    Ok(endings)
}

/// The list of leader epochs for a log. A checkpoint also knows the leaders that wrote nothing, so
/// one is taken if it agrees with the batches: the replica's own, or else another's.
fn epochs_of(remains: &Remains, copies: &[Partition], replicas: usize) -> Epochs {
    let own = &copies[remains.copy];
    let has_grown = own
        .segments
        .first()
        .is_none_or(|it| remains.start < it.base);
    if replicas == 1 && !has_grown {
        return epochs::list(&remains.kept, own.epochs().parsed());
    }
    // A first entry that comes too late would tell of a DeleteRecords that never was.
    let first_run = remains.kept.values().find(|run| run.epoch().is_some());
    let latest_start = first_run.map(|run| run.offsets.first.max(remains.start));
    for copy in [own].into_iter().chain(&copies[..replicas]) {
        let Some(mut checkpoint) = copy.epochs().parsed().cloned() else {
            continue;
        };
        let first_entry = checkpoint.entries().first();
        let covers =
            first_entry.is_some_and(|it| latest_start.is_none_or(|at| it.start_offset <= at));
        if covers && epochs::agree(&remains.kept, &checkpoint) {
            if copy.dir != own.dir {
                checkpoint.truncate_start(remains.start);
            }
            return checkpoint;
        }
    }
    epochs::from_batches(&remains.kept)
}

fn finish(
    remains: Remains,
    cut: Option<Cut>,
    endings: &Endings,
    copies: &[Partition],
    replicas: usize,
) -> NewLog {
    let segments = layout::lay_out(&copies[remains.copy], &remains);
    let end = segments.last().map_or(Offset(0), |last| last.end());
    let mut epochs = epochs_of(&remains, copies, replicas);
    // An entry at the very end is that of a leader that has written nothing. A replica that was cut
    // must not claim to know that leader, or it would not ask where their logs part.
    epochs.truncate_end(if cut.is_some() { end } else { end + 1 });

    let mut markers = endings.markers.clone();
    markers.retain(|it| {
        remains
            .kept
            .get(&it.offset)
            .is_some_and(|run| run.made.is_some())
    });
    NewLog {
        copies: copies.to_vec(),
        copy: remains.copy,
        start: remains.start,
        segments,
        epochs,
        lengths: remains.lengths,
        dropped: remains.dropped,
        lost: remains.gaps,
        open_at_losses: endings.open_at_losses.clone(),
        markers,
        cut,
        diverged: remains.diverged,
        unexplained: remains.unexplained,
        differs_from: remains.differs_from,
        is_compared: replicas > 1,
        has_transactions: true,
    }
}
