//! What a start does about each problem that needs no more than itself and the release to be
//! judged. Damage in a segment needs the course of the load, and is judged in `blame`.

use crate::facts::files::DamagedSnapshot;
use crate::format::names::{FileName, Stage};
use crate::problem::{Consequence, Fate, Fix, Kind, Problem, Severity};
use crate::rules::release::{Change, Release};

/// The problem with its consequence. `None` if it is no problem for this release.
pub(super) fn judged(found: &Problem, release: Release) -> Option<Problem> {
    let problem = found.clone();
    let consequence = match &found.kind {
        Kind::NameWithoutOffset if is_swap(found) && !release.may_have(Change::TrustsSwaps) => {
            return None;
        }
        Kind::BetweenSwaps { offsets } if release.may_have(Change::DeletesBetweenSwaps) => {
            return Some(problem.losing(*offsets));
        }
        Kind::BetweenSwaps { .. } => return None,
        Kind::SnapshotMissing { .. } if !release.may_have(Change::NeedsSnapshot) => {
            return Some(problem.rated(Severity::Warning).causing(Consequence::None));
        }
        // A name like this is itself a sign of a release that knows it, unless another one was
        // named.
        Kind::SetAside { .. } if !release.may_have(Change::KnowsStrayNames) => {
            let problem = Problem::new(Kind::NameTooNew { release }, &found.file);
            return Some(problem.within(found.partition.as_ref()).stopping());
        }

        Kind::NameWithoutOffset
        | Kind::EpochListMalformed { .. }
        | Kind::SnapshotMissing { .. }
        | Kind::Denied { .. }
        | Kind::CheckpointMalformed { .. }
        | Kind::NotAPartitionName
        | Kind::NestedLogDir
        | Kind::RepairUnfinished => return Some(problem.stopping()),

        Kind::NameMakesSegment { .. }
        | Kind::SegmentMissing { .. }
        | Kind::LogStartLeftBehind { .. }
        | Kind::TransactionHangs { .. }
        | Kind::RemoteMissing { .. }
        | Kind::RemoteWrongSize { .. }
        | Kind::RemoteDamaged { .. }
        | Kind::RemoteHole { .. } => Consequence::FailsReads,
        Kind::RemoteCorrupt { .. } if found.severity == Severity::Error => Consequence::FailsReads,

        Kind::IndexOrphaned
        | Kind::WorkInProgress { .. }
        | Kind::ProducerSnapshotCorrupt { .. }
        | Kind::AwaitsDeletion { .. } => Consequence::SelfHeals,

        _ => Consequence::None,
    };
    Some(problem.causing(consequence))
}

fn is_swap(problem: &Problem) -> bool {
    FileName::parse(&problem.file.to_string_lossy()).stage == Stage::Swap
}

/// A node exits on a damaged snapshot only if it reads that one.
pub(super) fn of_snapshot(snapshot: &DamagedSnapshot) -> Problem {
    let mut problem = snapshot.problem.clone();
    if snapshot.is_spare {
        problem = problem.fixed_by(Fix::MoveAside(None));
    }
    if snapshot.is_needed {
        problem.stopping()
    } else {
        problem.rated(Severity::Warning).causing(Consequence::None)
    }
}

/// What a KRaft broker does with a directory that it does not take for its own.
pub(super) fn fate_of_strays(release: Release) -> Fate {
    if !release.may_have(Change::RenamesStrays) {
        Fate::Erased
    } else if release.may_lack(Change::RenamesStrays) {
        Fate::MayBeErased
    } else {
        Fate::SetAside
    }
}
