//! The plans of `repair` and `restore`: what each step does, why, and what it costs.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::json::{Exact, Place, line, merged, path};
use super::words::{counted, file_name, joined, or_dash};
use super::{Report, salvage};
use crate::format::record::Record;
use crate::plan::restore::Advice;
use crate::plan::salvage::Plan;
use crate::plan::step::{Action, Step};
use crate::problem::{Problem, shell_word};
use crate::render::screen::Screen;
use crate::types::Position;

/// A step of many problems lists this many of them in text.
const MOST_REASONS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Planned,
    Applied,
    /// It was left out for want of `--accept-loss`.
    HeldBack,
}

pub struct StepReport<'a> {
    pub number: usize,
    pub step: &'a Step,
    pub fate: Fate,
}

impl StepReport<'_> {
    fn action(&self) -> &'static str {
        match &self.step.action {
            Action::SetOwners(_) => "set_owner",
            Action::WriteIds(_) => "write_meta_properties",
            Action::WriteTopicId(_) => "write_topic_id",
            Action::MoveAside => "move_aside",
            Action::Rewrite(plan, _)
                if plan.segments.iter().all(|segment| segment.is_unchanged) =>
            {
                "rebuild"
            }
            Action::Rewrite(..) => "rewrite",
            Action::Restore(..) => "restore",
            Action::RebuildCheckpoint(..) => "rebuild_checkpoint",
            Action::RemoveCleanMarker => "remove_clean_marker",
        }
    }

    fn deed(&self) -> String {
        let path = self.step.path.display();
        match &self.step.action {
            Action::SetOwners(files) => {
                format!(
                    "Give {} in {path} to user {}.",
                    counted(files.len(), "file"),
                    or_dash(files.first().map(|(_, owner)| owner.user))
                )
            }
            Action::WriteIds(ids) => format!(
                "Write {path} with node.id={}, cluster.id={} and directory.id={}.",
                ids.node, ids.cluster, ids.directory
            ),
            Action::WriteTopicId(id) => format!("Write {path} with the topic id {id}."),
            Action::MoveAside => format!("Move {path} into the undo directory."),
            Action::Rewrite(plan, options) => {
                match plan
                    .segments
                    .iter()
                    .filter(|segment| !segment.is_unchanged)
                    .count()
                {
                    0 if options.reindexed.is_empty() => {
                        format!("Derive the leader epochs of {path} from its batches.")
                    }
                    0 => format!(
                        "Rebuild the indexes of {} in {path}.",
                        counted(options.reindexed.len(), "segment")
                    ),
                    count => {
                        format!(
                            "Write {} of {path} again, with every batch that is whole.",
                            counted(count, "segment")
                        )
                    }
                }
            }
            Action::Restore(plan, _, start) => {
                format!(
                    "Copy offsets {start} to {} from {} into {path}.",
                    plan.end - 1,
                    plan.own().dir.display()
                )
            }
            Action::RebuildCheckpoint(..) => format!("Derive {path} from the logs."),
            Action::RemoveCleanMarker => {
                format!(
                    "Move {path} into the undo directory. The files show that the stop was not clean."
                )
            }
        }
    }

    fn cost(&self) -> String {
        let lost = self
            .step
            .plan()
            .into_iter()
            .flat_map(|plan| &plan.lost)
            .map(salvage::gap_words);
        let cost = match joined(lost, ", ") {
            _ if self.step.expires => {
                "retention deletes records as soon as the broker starts".into()
            }
            lost if !lost.is_empty() => format!("{lost} stay lost"),
            _ if self.step.plan().is_some_and(Plan::loses_records) => {
                "a transaction is aborted".into()
            }
            _ if self.step.gives_up_bytes() => {
                "no offset, but bytes that hold no batch are left out".into()
            }
            _ => return "nothing.".into(),
        };
        match self.fate {
            Fate::Planned => format!("{cost}. This needs --accept-loss."),
            Fate::Applied => format!("{cost}."),
            Fate::HeldBack => format!("{cost}. NOT DONE: this needs --accept-loss."),
        }
    }

    /// A line for each problem that the step puts right, and then one for each thing that it mends or loses.
    pub fn json_lines(&self) -> Vec<Value> {
        let step = self.step;
        let of = |problem: Option<&Problem>| {
            let fields = json!({
                "number": self.number,
                "code": problem.map(|problem| problem.code().name()),
                "action": self.action(),
                "applied": self.fate == Fate::Applied,
                "needs_accept_loss": step.gives_up_bytes(),
                "message": self.deed(),
            });
            let name = problem
                .and_then(|problem| problem.partition.as_ref())
                .or(step.partition.as_ref());
            line(
                "step",
                name,
                Place::File(problem.map_or(&step.path, |problem| &problem.file)),
                fields,
            )
        };
        let reasons = step
            .reasons
            .iter()
            .map(Some)
            .chain(step.reasons.is_empty().then_some(None));
        let details = step
            .plan()
            .into_iter()
            .flat_map(|plan| salvage::Step::all(plan, None));
        reasons
            .map(of)
            .chain(details.map(|detail| detail.json()))
            .collect()
    }

    pub fn show(&self, screen: &mut Screen) {
        let (shown, rest) = self
            .step
            .reasons
            .split_at(self.step.reasons.len().min(MOST_REASONS));
        let why = |problem: &Problem| {
            format!(
                "[{}] {}: {}",
                problem.code().name(),
                file_name(&problem.file),
                problem.message()
            )
        };
        screen.labelled(&format!("{}. ", self.number), self.deed());
        let reasons = shown
            .iter()
            .map(why)
            .chain((!rest.is_empty()).then(|| format!("and {} more", rest.len())));
        reasons.for_each(|reason| screen.labelled("   why:  ", reason));
        let details = self
            .step
            .plan()
            .into_iter()
            .flat_map(|plan| salvage::Step::all(plan, None));
        details
            .filter_map(|detail| detail.aside())
            .for_each(|detail| screen.labelled("   also: ", detail));
        screen.labelled("   cost: ", self.cost());
    }
}

/// A record from bytes that were given up, as a line of the file beside the journal.
pub fn unverified_line(plan: &Plan, file: &Path, position: Position, record: &Record) -> Value {
    let exact = |bytes: Option<&[u8]>| {
        let mut text = Vec::new();
        bytes.inspect(|bytes| super::buffer::Piece::put(Exact(bytes), &mut text));
        serde_json::from_slice(&text).unwrap_or(Value::Null)
    };
    let headers: Vec<_> = record
        .headers
        .clone()
        .map(|it| json!({ "key": exact(Some(it.key)), "value": exact(it.value) }))
        .collect();
    let fields = json!({
        "position": position,
        "verified": false,
        "crc_valid": false,
        "offset": record.offset,
        "timestamp": record.timestamp,
        "key": exact(record.key),
        "value": exact(record.value),
        "headers": headers,
    });
    line(
        "record",
        plan.own().topic_partition(),
        Place::File(file),
        fields,
    )
}

#[derive(Default, Serialize)]
pub struct Summary {
    pub steps: usize,
    pub applied: usize,
    pub needing_accept_loss: usize,
    /// The problems that are left, or that the plan would leave.
    pub unfixed: usize,
    pub lost_offsets: u64,
    pub unverified_records: u64,
    /// Whether the broker is kept from starting, because it would lose records.
    pub guarded: bool,
    /// What applies the plan, or what takes it back.
    pub command: Option<String>,
    #[serde(skip)]
    pub is_plan: bool,
}

impl Summary {
    pub fn count(&mut self, step: &Step, fate: Fate) {
        self.steps += 1;
        self.applied += usize::from(fate == Fate::Applied);
        self.needing_accept_loss += usize::from(fate != Fate::Applied && step.gives_up_bytes());
        let lost = step
            .plan()
            .into_iter()
            .flat_map(|plan| &plan.lost)
            .filter(|gap| gap.last.is_some());
        self.lost_offsets = lost
            .map(|gap| gap.offsets().count())
            .fold(self.lost_offsets, u64::saturating_add);
    }
}

impl Report for Summary {
    fn json(&self) -> Value {
        merged([json!({ "type": "summary" }), json!(self)])
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        let (steps, lost) = (
            counted(self.steps, "step"),
            counted(self.lost_offsets, "offset"),
        );
        let sentences = [
            Some(match (self.steps, self.is_plan) {
                (0, _) if self.unfixed == 0 => "There is nothing to do.".into(),
                (0, _) => "There is nothing that kdump can do by itself.".into(),
                (_, true) => format!("The plan has {steps}, and loses {lost}. Nothing was changed."),
                (_, false) if self.applied == self.steps => format!("Applied {steps}, and lost {lost}."),
                (_, false) => format!("Applied {} of {steps}. To apply the rest, run this again with --accept-loss.", self.applied),
            }),
            (self.unverified_records > 0).then(|| {
                format!("{} could still be parsed in the corrupt bytes, and are saved beside the journal, unverified.", counted(self.unverified_records, "record"))
            }),
            (self.unfixed > 0).then(|| format!("Left for you to deal with: {}, shown above.", counted(self.unfixed, "problem"))),
            self.guarded.then(|| "The broker would lose records if it started now, so it is kept from starting. To let it, run this again with --accept-loss.".into()),
            (!self.is_plan && self.applied == self.steps && self.steps > 0 && self.unfixed == 0).then(|| "The result was verified. You can start the broker.".into()),
            self.command.as_ref().map(|_| match self.is_plan {
                true => "To apply it, stop the broker and run:".into(),
                false => "Until the broker has started, this takes it all back:".into(),
            }),
        ];
        sentences
            .into_iter()
            .flatten()
            .for_each(|sentence| screen.say(0, sentence));
        self.command
            .iter()
            .for_each(|command| screen.command(1, command));
    }
}

impl Advice {
    /// Its name in JSON, its words, and a command.
    fn parts(&self) -> (&'static str, String, Option<String>) {
        const SERVER: &str = "--bootstrap-server localhost:9092";
        match self {
            Self::CreateTopic {
                topic,
                partitions,
                settings,
            } => {
                let configs = settings.iter().flatten().map(|(key, value)| {
                    format!(" --config {}", shell_word(format!("{key}={value}")))
                });
                let doubt = if settings.is_none() {
                    " Its old settings are unknown, and it may have had more partitions."
                } else {
                    ""
                };
                let words = format!(
                    "The cluster has no topic {topic}. Start the broker, make the topic, stop the broker, and run this again.{doubt}"
                );
                let command = format!(
                    "kafka-topics.sh {SERVER} --create --topic {} --partitions {partitions}{}",
                    shell_word(topic),
                    joined(configs, "")
                );
                ("create_topic", words, Some(command))
            }
            Self::NotAssigned { name, replicas } if replicas.is_empty() => {
                let command = format!(
                    "kafka-topics.sh {SERVER} --alter --topic {} --partitions {}",
                    shell_word(&name.topic),
                    name.partition + 1
                );
                (
                    "not_assigned",
                    format!(
                        "Topic {} has no partition {} yet. Add it, and run this again.",
                        name.topic, name.partition
                    ),
                    Some(command),
                )
            }
            Self::NotAssigned { name, replicas } => (
                "not_assigned",
                format!(
                    "{name} is not assigned to this broker. Restore it on broker {}.",
                    joined(replicas, " and ")
                ),
                None,
            ),
            Self::Expires { topic, is_certain } => {
                let when = if *is_certain {
                    "Retention would"
                } else {
                    "Unless server.properties keeps records longer than Kafka's default of 7 days, retention would"
                };
                let words = format!(
                    "{when} delete records of {topic} as soon as the broker starts. Before you restore, with the broker running, turn it off."
                );
                let command = format!(
                    "kafka-configs.sh {SERVER} --alter --topic {} --add-config retention.ms=-1,retention.bytes=-1",
                    shell_word(topic)
                );
                ("retention", words, Some(command))
            }
            Self::OtherReplicas { topic, replicas } => {
                let words = format!(
                    "{topic} also has replicas on broker {}. Restore it there too before you start any of them: an empty leader would make this copy truncate itself.",
                    joined(replicas, " and ")
                );
                ("other_replicas", words, None)
            }
            Self::GroupOffsets { topic } => {
                let words = format!(
                    "The records of {topic} keep their offsets, so a group can go on where it was. Save its offsets with `kdump groups OLD_LOG_DIR --topic {} --group GROUP --format csv > offsets.csv`, and put them back once the broker runs.",
                    shell_word(topic)
                );
                (
                    "group_offsets",
                    words,
                    Some(format!(
                        "kafka-consumer-groups.sh {SERVER} --reset-offsets --group GROUP --from-file offsets.csv --execute"
                    )),
                )
            }
        }
    }
}

impl Report for Advice {
    fn json(&self) -> Value {
        let (kind, message, command) = self.parts();
        json!({ "type": "advice", "advice": kind, "blocking": self.is_blocking(), "message": message, "command": command })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        let (_, words, command) = self.parts();
        screen.say(0, words);
        command
            .iter()
            .for_each(|command| screen.command(1, command));
    }
}

/// The files that an undo has put back or removed.
pub struct Undone<'a>(pub &'a [std::path::PathBuf]);

impl Report for Undone<'_> {
    fn json(&self) -> Value {
        json!({ "type": "summary", "undone": self.0.iter().map(|file| path(file)).collect::<Vec<_>>() })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        match self.0.len() {
            0 => "There is nothing to take back.".into(),
            count => format!(
                "Took back the changes to {}. Every byte, owner and mode is as it was before.",
                counted(count, "file")
            ),
        }
    }
}
