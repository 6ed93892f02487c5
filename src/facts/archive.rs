//! What changes when a broker's files lie in an archive.

use super::{Checked, Checker, Diagnosis};
use crate::log::partition::Partition;
use crate::problem::{Kind, Problem};
use crate::state::Broker;

impl Checker<'_> {
    /// The result of `check` for each partition. A compressed archive is read once, from its front to its back.
    pub(super) fn each_partition(
        &self,
        partitions: &[Partition],
        check: impl Fn(&Partition) -> Checked + Sync,
    ) -> Vec<Checked> {
        let places: Vec<_> = partitions
            .iter()
            .map(|partition| self.reading.store.place_of(&partition.dir))
            .collect();
        if places.iter().all(Option::is_none) {
            return self.reading.threads.map(partitions.iter(), check);
        }
        let mut numbers: Vec<_> = (0..partitions.len()).collect();
        numbers.sort_by_key(|number| places[*number]);
        let mut results: Vec<_> = numbers
            .into_iter()
            .map(|number| (number, check(&partitions[number])))
            .collect();
        results.sort_by_key(|(number, _)| *number);
        results.into_iter().map(|(_, checked)| checked).collect()
    }

    /// Where an archive breaks off, a file that is absent says nothing of the broker, and its start
    /// cannot be foretold. What stays is the damage within the files that are there.
    pub(super) fn allow_for_lost_files(
        &self,
        broker: &Broker,
        mut diagnosis: Diagnosis,
    ) -> Diagnosis {
        let store = &self.reading.store;
        let keep_certain = |checked: &mut Checked| {
            let is_of_absence = |problem: &Problem| matches!(problem.kind, Kind::EndMissing { .. });
            checked
                .problems
                .retain(|it| it.position.is_some() && store.exists(&it.file) && !is_of_absence(it));
            checked
                .problems
                .iter_mut()
                .for_each(|problem| (problem.consequence, problem.lost) = (None, None));
        };
        let is_cut = broker
            .node
            .log_dirs
            .iter()
            .any(|log_dir| store.is_incomplete(&log_dir.path));
        if is_cut {
            keep_certain(&mut diagnosis.general);
        }
        for (partition, checked) in broker.partitions.iter().zip(&mut diagnosis.partitions) {
            if partition.is_incomplete {
                keep_certain(checked);
            } else if is_cut {
                checked
                    .problems
                    .iter_mut()
                    .for_each(|problem| (problem.consequence, problem.lost) = (None, None));
            }
        }
        diagnosis
    }
}
