//! The partitions that have no leader, and which nodes can give them one.

use std::collections::BTreeMap;

use crate::cluster::verdict::NewLeader;
use crate::problem::Problem;
use crate::render::kafka_tools::Election;
use crate::render::replicas::show_election;
use crate::render::screen::Align::Left;
use crate::render::screen::Screen;
use crate::render::words::{counted, joined, listed};
use crate::state::cluster::{Assignment, Cluster};
use crate::types::{NodeId, TopicPartition};

const MOST_ROWS: usize = 4;
const MOST_NAMES: usize = 2;

/// A longer command than for this many partitions is left to `verify`.
const MOST_ELECTIONS: usize = 100;

/// The partitions that no broker serves.
pub struct Offline<'a> {
    pub cluster: &'a Cluster,
    pub partitions: Vec<(TopicPartition, &'a Assignment)>,
    pub successors: Successors,
    /// It compares the copies in the same paths.
    pub verify_command: String,
}

/// What the verdict on the cluster says of those partitions.
#[derive(Default)]
pub struct Successors {
    /// Each tells what every replica lacks.
    pub problems: Vec<Problem>,
    /// The replica of each that loses least.
    pub leaders: Vec<NewLeader>,
}

fn nodes(list: &[NodeId]) -> String {
    if list.is_empty() {
        return "-".into();
    }
    let mut sorted = list.to_vec();
    sorted.sort();
    joined(sorted, ",")
}

impl Offline<'_> {
    pub(super) fn show(&self, screen: &mut Screen) {
        let is_running = self.cluster.has_broker_up();
        // A lone broker that is stopped is no news, and leaves no choice.
        if self.partitions.is_empty() || (!is_running && self.cluster.brokers.len() <= 1) {
            return;
        }
        let count = counted(self.partitions.len(), "partition");
        let state = if is_running {
            format!("OFFLINE: {count} without a leader.")
        } else {
            format!("No broker is up, which leaves {count} without a leader.")
        };
        let eligible = if self.cluster.from_zookeeper {
            "in sync"
        } else {
            "in sync or an eligible leader replica (ELR)"
        };
        screen.say(
            0,
            format!("{state} Each gets one when a node starts that is {eligible}."),
        );
        self.table(screen);
        if is_running {
            self.election(screen);
        }
        screen.gap();
    }

    /// Partitions that wait for the same nodes share a row.
    fn table(&self, screen: &mut Screen) {
        let mut alike = BTreeMap::<[String; 3], Vec<&TopicPartition>>::new();
        for (name, assignment) in &self.partitions {
            let lists = [&assignment.isr, &assignment.elr, &assignment.last_known_elr];
            alike
                .entry(lists.map(|it| nodes(it)))
                .or_default()
                .push(name);
        }
        let mut alike = Vec::from_iter(alike);
        alike.sort_by_key(|(_, names)| std::cmp::Reverse(names.len()));
        let has_more = alike.len() > MOST_ROWS;
        let mut rows = Vec::new();
        for ([isr, elr, last], names) in alike.into_iter().take(MOST_ROWS) {
            rows.push([isr, elr, last, listed(names, MOST_NAMES)]);
        }
        let titles = ["in sync", "ELR", "last known ELR", "partitions"];
        screen.columns(titles.map(|title| (title, Left)), rows);
        if has_more {
            screen.say(0, "--format table lists every partition.");
        }
    }

    fn election(&self, screen: &mut Screen) {
        let Successors { problems, leaders } = &self.successors;
        if leaders.is_empty() || leaders.len() > MOST_ELECTIONS {
            screen.say(
                0,
                "If those nodes cannot come back, give verify the directories of all the others. \
                 It names the replica that loses least:",
            );
            screen.command(2, &self.verify_command);
            return;
        }
        for problem in problems.iter().take(MOST_NAMES) {
            if let Some(name) = &problem.partition {
                screen.item(0, format!("{name}: {}", problem.message()));
            }
        }
        show_election(&Vec::from_iter(leaders), Election::Unclean, screen);
    }
}
