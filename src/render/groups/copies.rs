//! A damaged copy of a partition that groups depend on, in words and as a line.

use std::path::PathBuf;

use crate::lines::common::{InDir, PathText};
use crate::lines::{JsonLine, consumers};
use crate::log::partition::Partition;
use crate::problem::shell_path;
use crate::query::groups::damaged_copy::DamagedCopy;
use crate::render::Report;
use crate::render::buffer::harmless;
use crate::render::kafka_tools::{self, Election};
use crate::render::screen::Screen;
use crate::render::words::{joined, listed, or_dash, partition_name};
use crate::state::copies::node_of;

const MOST_NAMES: usize = 5;

/// `on node 2`, or `in DIR` where no node is known.
fn place(copy: &Partition) -> String {
    match node_of(copy) {
        Some(node) => format!("on node {node}"),
        None => format!("in {}", copy.dir.display()),
    }
}

impl DamagedCopy<'_> {
    /// Whether it is a copy of a coordinator's partition that keeps the wanted groups from running.
    fn strands_a_group(&self) -> bool {
        self.is_served && self.stranded.as_ref().is_some_and(|all| !all.is_empty())
    }

    /// The commands that make the intact copy the leader.
    fn leadership_commands(&self) -> Vec<String> {
        let (Some(replicas), Some(name)) = (&self.better_order, self.copy.topic_partition()) else {
            return Vec::new();
        };
        vec![
            kafka_tools::reassign(&[(name.clone(), replicas.clone())]),
            kafka_tools::elect(Election::Preferred, std::slice::from_ref(name)),
        ]
    }

    /// Offers to move the leadership, if that helps.
    pub(super) fn offer_leadership(&self, screen: &mut Screen) {
        let commands = self.leadership_commands();
        let (Some(intact), [_, ..]) = (self.intact, &commands[..]) else {
            return;
        };
        let place = place(intact);
        screen.say(
            1,
            format!("The copy {place} is intact. Make it the leader, which loses nothing:"),
        );
        for command in commands {
            screen.command(2, &command);
        }
    }

    /// What it means for the groups. `paths` are those that were given.
    pub(super) fn explain(&self, paths: &[PathBuf], screen: &mut Screen) {
        let name = partition_name(self.copy);
        let here = place(self.copy);
        let code = self.problem.code().name();
        let groups = self.stranded.as_deref().unwrap_or_default();
        if self.strands_a_group() {
            let (noun, verb) = if groups.len() == 1 {
                ("Group", "is")
            } else {
                ("Groups", "are")
            };
            let groups = listed(groups, MOST_NAMES);
            screen.say(
                0,
                format!("{noun} {groups} {verb} stuck without a coordinator."),
            );
            screen.say(
                1,
                format!(
                    "{name} {here} is corrupt ({code}), so the coordinator cannot load it. \
                     If the broker starts at all, consumers get NOT_COORDINATOR, or before Kafka 4 \
                     they find no offsets."
                ),
            );
        } else {
            screen.say(0, self.text());
            if self.stranded.is_some() && !self.is_served {
                screen.say(
                    1,
                    "If that copy becomes the leader, its coordinator cannot load it.",
                );
            }
        }
        if let Some(intact) = self.intact {
            let there = place(intact);
            screen.say(
                1,
                format!("What is shown below was read from the copy {there}."),
            );
        } else {
            screen.say(1, "Commits in the damaged part are missing below.");
        }
        self.offer_leadership(screen);
        screen.say(1, "To see what can be repaired:");
        let paths = joined(paths.iter().map(|path| shell_path(path)), " ");
        screen.command(2, &format!("kdump verify {paths}"));
        screen.gap();
    }
}

impl Report for DamagedCopy<'_> {
    fn json(&self) -> JsonLine {
        JsonLine::of(&consumers::DamagedCopy {
            place: InDir::new(self.copy.topic_partition(), &self.copy.dir),
            node_id: node_of(self.copy),
            code: self.problem.code().name(),
            served: self.is_served,
            stranded: self.stranded.as_deref(),
            intact_dir: self.intact.map(|copy| PathText(&copy.dir)),
            intact_node_id: self.intact.and_then(node_of),
            commands: self.leadership_commands(),
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        vec![
            ("damaged copy of", partition_name(self.copy)),
            ("node", or_dash(node_of(self.copy))),
            ("problem", self.problem.code().name().into()),
            ("served", self.is_served.to_string()),
            ("intact on node", or_dash(self.intact.and_then(node_of))),
        ]
    }

    fn text(&self) -> String {
        let name = partition_name(self.copy);
        let code = self.problem.code().name();
        let place = place(self.copy);
        harmless(&format!("The copy of {name} {place} is damaged ({code})."))
    }
}
