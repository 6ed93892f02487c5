//! The one way to change a log. `repair`, `restore` and `erase` each make a [`Plan`] of steps, and
//! an [`execution`] has `disk` take them under a journal, so that all of it can be taken back.

pub mod advice;
mod checkpoints;
pub mod erase;
pub mod execution;
pub mod files;
pub mod free;
pub mod quorum;
pub mod rebuild;
pub mod repair;
pub mod restore;
pub mod rewrite;
mod room;
pub mod salvage;
pub mod site;
pub mod step;

use std::collections::HashSet;

use advice::Advice;
use step::Step;

use crate::error::Error;
use crate::problem::Problem;

/// What would put things right, and what is left over.
#[derive(Default)]
pub struct Plan {
    /// In the order in which they are taken.
    pub steps: Vec<Step>,
    /// What only a person can put right.
    pub by_hand: Vec<Problem>,
    /// What could not be read or planned. The steps are good all the same.
    pub errors: Vec<Error>,
    pub advice: Vec<Advice>,
}

impl Plan {
    /// Asserts what must hold between the steps. Each new log was checked when it was made.
    pub fn check(&self) {
        let mut rewritten = HashSet::new();
        for step in &self.steps {
            for change in step.log_changes() {
                let is_first = rewritten.insert(&change.dir);
                assert!(is_first, "two steps would write {}", change.dir.display());
                assert!(
                    step.needs_consent() || !change.log.loses_records(),
                    "records of {} would be given up without consent",
                    change.dir.display()
                );
                assert!(
                    !(change.log.own().is_metadata_log() && change.log.loses_records()),
                    "a metadata log is never padded"
                );
            }
        }
    }
}
