//! The last lines of a plan: what it comes to, and what to type.

use std::path::PathBuf;

use crate::lines::JsonLine;
use crate::lines::changing::PlanSummary;
use crate::plan::execution::{Outlook, Tally};
use crate::problem::shell_path;
use crate::render::Report;
use crate::render::screen::Screen;
use crate::render::words::{bytes, counted, joined};

/// It stands for the undo directory where the disk beside the log directory has no room.
const ELSEWHERE: &str = "DIR_ON_ANOTHER_DISK";

/// What a run comes to.
#[derive(Default)]
pub struct Summary {
    pub tally: Tally,
    /// The problems that are left, or that the plan would leave.
    pub unfixed: usize,
    /// Whether the broker is kept from starting.
    pub guarded: bool,
    pub outlook: Option<Outlook>,
    pub is_plan: bool,
    /// Whether something could not be read.
    pub is_incomplete: bool,
    /// Whether what the steps have written was verified afterwards.
    pub is_verified: bool,
    /// Whether the steps have made the next start worse.
    pub is_worse: bool,
    /// Whether the command takes `--from`.
    pub may_take_copies: bool,
    /// Whether the run covers more than one node.
    pub is_cluster: bool,
    pub next: Next,
}

/// What the operator may want to type.
#[derive(Default)]
pub enum Next {
    #[default]
    Nothing,
    Apply {
        /// The command that printed the plan.
        typed: String,
        /// A place for the undo directory, quoted. `None` if the broker's disk has no room.
        undo_dir: Option<String>,
    },
    Undo(PathBuf),
}

fn applying(typed: &str, undo_dir: Option<&str>) -> String {
    format!(
        "{typed} --apply --undo-dir {}",
        undo_dir.unwrap_or(ELSEWHERE)
    )
}

impl Summary {
    fn command(&self) -> Option<String> {
        match &self.next {
            Next::Nothing => None,
            Next::Undo(undo_dir) => Some(format!("kdump repair --undo {}", shell_path(undo_dir))),
            Next::Apply { typed, undo_dir } => {
                let mut command = applying(typed, undo_dir.as_deref());
                if self.tally.needing_accept_loss > 0 {
                    command += " --accept-loss";
                }
                Some(command)
            }
        }
    }

    fn headline(&self) -> String {
        let tally = &self.tally;
        let steps = counted(tally.steps, "step");
        let lost = counted(tally.lost_offsets, "offset");
        if tally.steps == 0 && self.unfixed == 0 && !self.is_incomplete {
            "There is nothing to do.".into()
        } else if tally.steps == 0 {
            "There is nothing that kdump can do by itself.".into()
        } else if self.is_plan {
            format!("The plan has {steps}, and loses {lost}. Nothing was changed.")
        } else if tally.applied == tally.steps {
            format!("Applied {steps}, and lost {lost}.")
        } else {
            let applied = tally.applied;
            format!(
                "Applied {applied} of {steps}. To apply the rest, run this again with \
                 --accept-loss."
            )
        }
    }

    /// What has to be stopped, or may be started.
    fn nodes(&self) -> &'static str {
        if self.is_cluster {
            "the nodes"
        } else {
            "the broker"
        }
    }

    /// Whether the broker may start now, and why not.
    fn about_the_start(&self) -> Option<String> {
        let tally = &self.tally;
        let nodes = self.nodes();
        let is_all_done = tally.steps > 0 && tally.applied == tally.steps;
        let words = if self.is_worse {
            format!(
                "After these steps the next start would be worse than before, so kdump keeps \
                 {nodes} from starting. Take them back."
            )
        } else if self.guarded && self.outlook == Some(Outlook::Unsafe) {
            format!(
                "A start would now lose records, so kdump keeps {nodes} from starting. To go on, \
                 run this again with --accept-loss."
            )
        } else if self.guarded {
            format!(
                "An earlier repair keeps {nodes} from starting. Only `kdump repair` of the whole \
                 broker, without --topic or --partition, can end that."
            )
        } else if !is_all_done || self.unfixed > 0 || self.is_incomplete || !self.is_verified {
            return None;
        } else if tally.cut_replicas > 0 {
            "The result was verified.".into()
        } else if self.outlook == Some(Outlook::AllIsSafe) {
            format!("The result was verified. You can start {nodes}.")
        } else {
            format!("The partitions that were written are verified. You can start {nodes}.")
        };
        Some(words)
    }

    fn show_fetching(&self, screen: &mut Screen) {
        let tally = &self.tally;
        let replicas = counted(tally.cut_replicas, "replica");
        let nodes = joined(&tally.fetched_from, " or ");
        screen.say(
            0,
            format!(
                "The broker will fetch the rest of {replicas} again, at least {}. Start it only \
                 once each of those partitions has a leader on node {nodes}. If this node led with \
                 a log that was cut, the others would cut theirs too.",
                bytes(tally.fetched_bytes)
            ),
        );
    }

    /// The commands that apply a plan, from the one that loses least.
    fn show_choices(&self, typed: &str, undo_dir: Option<&str>, screen: &mut Screen) {
        let tally = &self.tally;
        let nodes = self.nodes();
        let lossless = applying(typed, undo_dir);
        if undo_dir.is_none() {
            screen.say(
                0,
                format!(
                    "This disk is nearly full. Put a new directory on another disk \
                in the place of {ELSEWHERE}."
                ),
            );
        }
        if tally.needing_accept_loss == 0 {
            screen.say(0, format!("To apply it, stop {nodes} and run:"));
            return screen.command(1, &lossless);
        }
        if self.may_take_copies {
            screen.say(
                0,
                "If you have another copy, such as a replica or a backup, see first what \
                it gives back:",
            );
            screen.command(1, &format!("{typed} --from COPY"));
        }
        if tally.needing_accept_loss < tally.steps {
            screen.say(
                0,
                format!("To take only the steps that lose nothing, stop {nodes} and run:"),
            );
            screen.command(1, &lossless);
        }
        screen.say(0, format!("To apply all of it, stop {nodes} and run:"));
        screen.command(1, &format!("{lossless} --accept-loss"));
    }
}

impl Report for Summary {
    fn json(&self) -> JsonLine {
        let tally = &self.tally;
        JsonLine::of(&PlanSummary {
            steps: tally.steps,
            applied: tally.applied,
            needing_accept_loss: tally.needing_accept_loss,
            unfixed: self.unfixed,
            lost_offsets: tally.lost_offsets,
            unverified_records: tally.unverified_records,
            fetched_bytes: tally.fetched_bytes,
            guarded: self.guarded,
            command: self.command(),
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        screen.say(0, self.headline());
        if self.tally.unverified_records > 0 {
            let records = counted(self.tally.unverified_records, "record");
            screen.say(
                0,
                format!(
                    "kdump could still parse {records} in the corrupt bytes. The undo directory \
                     has what it found, in files named unverified-*.jsonl."
                ),
            );
        }
        if self.unfixed > 0 {
            let problems = counted(self.unfixed, "problem");
            screen.say(
                0,
                format!("Left for you to deal with: {problems}, shown above."),
            );
        }
        if let Some(words) = self.about_the_start() {
            screen.say(0, words);
        }
        if self.tally.cut_replicas > 0 {
            self.show_fetching(screen);
        }
        if let Next::Apply { typed, undo_dir } = &self.next {
            self.show_choices(typed, undo_dir.as_deref(), screen);
        } else if let Some(command) = self.command() {
            screen.say(0, "Until Kafka has started, this takes it all back:");
            screen.command(1, &command);
        }
    }
}
