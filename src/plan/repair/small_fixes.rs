//! The steps for problems whose fix needs nothing but the problem itself.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::facts::owners::User;
use crate::format::names::Checkpoint;
use crate::plan::Plan;
use crate::plan::step::{Action, Step};
use crate::problem::{Fix, Problem, Severity};
use crate::state::Broker;
use crate::state::setup::Setup;
use crate::store::{Store, parent_of};

/// Turns one broker's problems into steps.
pub struct SmallFixes<'a> {
    broker: &'a Broker,
    /// The user that the broker runs as, if that was given.
    user: Option<&'a User>,
    setup: Setup,
    store: &'a Store,
    /// The number of the step that moves or derives a path. Several problems may call for it.
    shared: HashMap<PathBuf, usize>,
}

impl<'a> SmallFixes<'a> {
    /// For one broker's files.
    pub fn new(
        broker: &'a Broker,
        user: Option<&'a User>,
        setup: &Setup,
        store: &'a Store,
    ) -> Self {
        let setup = Setup {
            configs: broker.node.config.iter().cloned().collect(),
            ..setup.clone()
        };
        Self {
            broker,
            user,
            setup,
            store,
            shared: HashMap::new(),
        }
    }

    /// Adds a step for the problem, or leaves it to a person.
    pub fn add(&mut self, problem: Problem, plan: &mut Plan) {
        if problem.severity == Severity::Note {
            return;
        }
        let mut path = problem.file.clone();
        let action = match problem.fix() {
            Fix::WriteIds(ids) => Action::WriteIds(ids),
            Fix::WriteTopicId(id) if !self.has_twin(&problem) => Action::WriteTopicId(id),
            Fix::WriteQuorumState(epoch) => Action::WriteQuorumState(epoch),
            Fix::SetLogStart(offset) => Action::SetLogStart(offset),
            Fix::GiveTo { dir, .. } => {
                path = dir;
                self.set_owners(&path)
            }
            Fix::MoveAside(dir) => return self.move_aside(dir.unwrap_or(path), problem, plan),
            Fix::RebuildCheckpoint => return self.rebuild_checkpoint(problem, plan),
            _ => return plan.by_hand.push(problem),
        };
        plan.steps.push(Step::new(action, &path, Some(problem)));
    }

    /// Whether the broker has the problem's partition in a second directory. It sets the copy with
    /// the stale id aside, but would refuse to start if both had the right one.
    fn has_twin(&self, problem: &Problem) -> bool {
        let served = self
            .broker
            .partitions
            .iter()
            .filter(|it| it.context().is_some());
        let copies = served.filter(|it| it.topic_partition() == problem.partition.as_ref());
        copies.count() > 1
    }

    fn set_owners(&self, dir: &Path) -> Action {
        let is_log_dir = self.broker.node.log_dirs.iter().any(|it| it.path == dir);
        let log_dir = if is_log_dir {
            dir.to_owned()
        } else {
            parent_of(dir)
        };
        let files = match User::of(&log_dir, self.user, self.store) {
            Some(user) => user.denied_in(dir, is_log_dir, self.store),
            None => Vec::new(),
        };
        Action::SetOwners(files)
    }

    /// The step for a path that several problems may share. `action` is that of a new one.
    fn shared_step<'p>(&mut self, path: &Path, action: Action, plan: &'p mut Plan) -> &'p mut Step {
        let number = *self.shared.entry(path.to_owned()).or_insert_with(|| {
            plan.steps.push(Step::new(action, path, None));
            plan.steps.len() - 1
        });
        &mut plan.steps[number]
    }

    fn move_aside(&mut self, path: PathBuf, problem: Problem, plan: &mut Plan) {
        let step = self.shared_step(&path, Action::MoveAside, plan);
        step.partition = step.partition.take().or(problem.partition.clone());
        step.reasons.push(problem);
    }

    fn rebuild_checkpoint(&mut self, problem: Problem, plan: &mut Plan) {
        let mut kinds = Checkpoint::ALL.into_iter();
        let kind = kinds.find(|kind| problem.file.ends_with(kind.file_name()));
        let action = Action::RebuildCheckpoint {
            kind: kind.expect("the problem is in a checkpoint"),
            wrong: Vec::new(),
            setup: self.setup.clone(),
        };
        let step = self.shared_step(&problem.file, action, plan);
        if let Action::RebuildCheckpoint { wrong, .. } = &mut step.action {
            wrong.extend(problem.partition.clone());
        }
        step.reasons.push(problem);
    }
}
