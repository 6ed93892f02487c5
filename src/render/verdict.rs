//! The closing lines of `verify`, and its problems summed up for people.

use std::collections::{BTreeSet, HashSet};

use super::Report;
use super::problem::one_line;
use super::screen::{Align, Screen};
use super::words::{bytes, counted, joined, listed, or_dash, partition_name};
use crate::format::meta::Mode;
use crate::lines::JsonLine;
use crate::lines::common::PathText;
use crate::lines::verifying::{self, VerifySummary, WhichBroker};
use crate::log::partition::Partition;
use crate::problem::{Consequence, Fate, Fix, Problem, Severity};
use crate::state::Broker;
use crate::store::or_current;
use crate::verdict::Verdict;

/// Of problems that are alike, this many are shown in full.
const MOST_ALIKE: usize = 3;

/// The process that holds the lock of one of the broker's log directories, if it is in sight.
fn lock_holder(broker: &Broker) -> Option<u32> {
    let mut log_dirs = broker.node.log_dirs.iter();
    log_dirs.find_map(|log_dir| log_dir.lock_holder)
}

/// The first line about a broker, for `verify` and `stats`.
pub fn broker_title(broker: &Broker) -> String {
    let node = &broker.node;
    let mode = match node.mode() {
        Some(Mode::Kraft) => "KRaft",
        Some(Mode::Zookeeper) => "ZooKeeper",
        None => "mode unknown",
    };
    let state = if node.is_live() {
        "is running"
    } else if broker.stopped_cleanly() {
        "stopped cleanly"
    } else if broker.partitions.iter().all(Partition::is_metadata_log) {
        "holds no topics"
    } else {
        "was not stopped cleanly"
    };
    let dirs = node
        .log_dirs
        .iter()
        .map(|log_dir| or_current(&log_dir.path).display());
    format!(
        "Node {} ({mode}, cluster {}) in {} {state}.",
        or_dash(node.id()),
        or_dash(node.cluster_id()),
        joined(dirs, ", ")
    )
}

/// The fields that name a broker in JSON, for `verify` and `stats`.
pub fn which_broker(broker: &Broker) -> WhichBroker<'_> {
    let mut directory_ids = Vec::new();
    let mut paths = Vec::new();
    for log_dir in &broker.node.log_dirs {
        directory_ids.push(log_dir.meta.parsed().and_then(|meta| meta.directory_id));
        paths.push(PathText(&log_dir.path));
    }
    WhichBroker {
        node_id: broker.node.id(),
        cluster_id: broker.node.cluster_id(),
        directory_ids,
        mode: broker.node.mode(),
        log_dirs: paths,
        running: broker.node.is_live(),
        lock_holder: lock_holder(broker),
        clean_shutdown: broker.stopped_cleanly(),
    }
}

/// What `verify` says last of a broker.
pub struct BrokerVerdict<'a> {
    pub broker: &'a Broker,
    pub verdict: Verdict,
    /// Whether only some of its partitions were checked.
    pub is_partial: bool,
    /// Whether some of what was asked for could not be read.
    pub is_incomplete: bool,
    /// Whether owners and modes were held against a user other than root.
    pub has_user: bool,
    /// Whether `--since` left segments out.
    pub has_skipped: bool,
    /// The command that plans a repair, if any of its problems has one.
    pub repair_command: Option<String>,
}

/// Something that a verdict does not rest on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unchecked {
    UnreadableFiles,
    TopicsInZookeeper,
    TopicsInMetadataLog,
    OlderSegments,
    Configuration,
    Owners,
}

impl Unchecked {
    fn sentence(self) -> &'static str {
        match self {
            Self::UnreadableFiles => "Some files could not be read, and nothing is known of them.",
            Self::TopicsInZookeeper => {
                "Topic settings are unknown, because ZooKeeper has them. Topic ids and retention \
                 were not checked. Give --zookeeper-data."
            }
            Self::TopicsInMetadataLog => {
                "Topic settings are unknown: no intact metadata log is among these paths. \
                 Assignments and retention were not checked."
            }
            Self::OlderSegments => {
                "Older segments were not checked, and damage in them could change this verdict."
            }
            Self::Configuration => {
                "Without --config, kdump does not know the broker's own settings, or whether it \
                 has other log directories."
            }
            Self::Owners => {
                "Owners and modes were not checked. If the broker does not run as root, give \
                 --user."
            }
        }
    }

    /// A few words, for those that most runs have. They share one line.
    fn briefly(self) -> Option<&'static str> {
        match self {
            Self::Configuration => Some("the broker's settings (give --config)"),
            Self::Owners => Some("file owners (give --user)"),
            _ => None,
        }
    }
}

impl BrokerVerdict<'_> {
    fn unchecked(&self) -> Vec<Unchecked> {
        let node = &self.broker.node;
        let mut unchecked = Vec::new();
        if self.is_incomplete {
            unchecked.push(Unchecked::UnreadableFiles);
        }
        let has_topics = !self
            .broker
            .partitions
            .iter()
            .all(Partition::is_metadata_log);
        if has_topics && node.cluster().is_none() {
            unchecked.push(match node.mode() {
                Some(Mode::Zookeeper) => Unchecked::TopicsInZookeeper,
                _ => Unchecked::TopicsInMetadataLog,
            });
        }
        if self.has_skipped {
            unchecked.push(Unchecked::OlderSegments);
        }
        if node.config.is_none() {
            unchecked.push(Unchecked::Configuration);
        }
        if !self.has_user {
            unchecked.push(Unchecked::Owners);
        }
        unchecked
    }

    fn start(&self) -> String {
        if !self.verdict.starts {
            return "The broker WILL NOT START.".into();
        }
        if self.is_incomplete {
            return "Nothing that could be read will stop the broker from starting.".into();
        }
        match &self.broker.partitions[..] {
            _ if !self.is_partial => "The broker will start.".into(),
            [only] => format!(
                "Checked {} only. It will not stop the broker from starting.",
                partition_name(only)
            ),
            some => format!(
                "Checked {} only. They will not stop the broker from starting.",
                counted(some.len(), "partition")
            ),
        }
    }

    fn loss(&self) -> Option<String> {
        let verdict = &self.verdict;
        if verdict.offsets_lost > 0 {
            return Some(format!(
                "When it starts, it WILL LOSE {} in {}.",
                counted(verdict.offsets_lost, "offset"),
                counted(verdict.partitions_losing, "partition")
            ));
        }
        let sentence = if verdict.partitions_losing > 0 {
            match verdict.fate {
                Some(Fate::SetAside) => "When it starts, it WILL SET ITS PARTITIONS ASIDE.",
                Some(Fate::Erased) => "When it starts, it WILL ERASE ITS PARTITIONS.",
                Some(Fate::MayBeErased) => "When it starts, it MAY ERASE ITS PARTITIONS.",
                Some(Fate::Unserved) | None => "When it starts, it WILL LOSE RECORDS.",
            }
        } else if !verdict.starts
            || verdict.partitions_in_doubt > 0
            || verdict.offsets_fetched_again > 0
        {
            return None;
        } else if self.is_partial {
            "No intact record that was checked will be lost."
        } else {
            "It will lose no intact record."
        };
        Some(sentence.into())
    }

    /// What else the start brings, a sentence for each.
    fn details(&self) -> Vec<String> {
        let verdict = &self.verdict;
        let mut details = Vec::new();
        if verdict.partitions_in_doubt > 0 {
            details.push(format!(
                "It MAY LOSE records in {}. That depends on topic settings that kdump does not \
                 know.",
                counted(verdict.partitions_in_doubt, "partition")
            ));
        }
        if verdict.offsets_fetched_again > 0 {
            details.push(format!(
                "It will drop {} and fetch them again. Start it only while another replica leads.",
                counted(verdict.offsets_fetched_again, "offset")
            ));
        }
        if !verdict.starts && self.broker.node.mode() == Some(Mode::Zookeeper) {
            details.push(
                "Do not try to start it. Under ZooKeeper, a start that fails can empty two \
                 checkpoints."
                    .into(),
            );
        }
        if verdict.partitions_failing_reads > 0 {
            details.push(format!(
                "Consumers will get errors, gaps or wrong answers from {}.",
                counted(verdict.partitions_failing_reads, "partition")
            ));
        }
        if verdict.offsets_expired > 0 {
            details.push(format!(
                "Retention will delete {} soon after the start.",
                counted(verdict.offsets_expired, "offset")
            ));
        }
        if verdict.rescan_bytes > 0 {
            details.push(format!(
                "The start will read {} of topic data again.",
                bytes(verdict.rescan_bytes)
            ));
        }
        details
    }

    fn show_basis(&self, screen: &mut Screen) {
        if self.broker.node.is_live() {
            let holder = match lock_holder(self.broker) {
                Some(id) => format!("Process {id}"),
                None => "A process in another container or on another host".into(),
            };
            screen.say(
                1,
                format!("{holder} holds its lock, so no second broker can start here."),
            );
        }
        let mut brief = Vec::new();
        for unchecked in self.unchecked() {
            match unchecked.briefly() {
                Some(words) => brief.push(words),
                None => screen.say(1, unchecked.sentence()),
            }
        }
        let mut basis = format!("Judged for Kafka {}.", self.verdict.release);
        if !brief.is_empty() {
            basis += &format!(" Not checked: {}.", joined(brief, " and "));
        }
        screen.say(1, basis);
    }

    /// A row for each fault, since their full text may have scrolled away.
    fn show_faults(&self, screen: &mut Screen) {
        let faults = &self.verdict.faults;
        if faults.len() < 2 {
            return;
        }
        let row = |fault: &Problem| {
            [
                briefly(fault),
                fault.code().name().into(),
                self.place(fault),
            ]
        };
        screen.gap();
        screen.columns(
            [
                ("next start", Align::Left),
                ("problem", Align::Left),
                ("where", Align::Left),
            ],
            faults.iter().map(row),
        );
        if self.verdict.more_faults > 0 {
            screen.say(
                0,
                format!("and {} more, none of them worse", self.verdict.more_faults),
            );
        }
    }

    /// The file, without the log directory if there is only one.
    fn place(&self, fault: &Problem) -> String {
        if let [only] = &self.broker.node.log_dirs[..]
            && let Ok(within) = fault.file.strip_prefix(&only.path)
            && !within.as_os_str().is_empty()
        {
            return within.display().to_string();
        }
        or_current(&fault.file).display().to_string()
    }
}

/// A problem's consequence in two or three words.
fn briefly(problem: &Problem) -> String {
    let words = match problem.consequence {
        Some(Consequence::RefusesToStart) => "WILL NOT START",
        Some(Consequence::LosesData) => "LOSES RECORDS",
        Some(Consequence::FailsReads) => "fails reads",
        Some(Consequence::SelfHeals) if problem.is_fetched_again() => "fetches again",
        Some(Consequence::SelfHeals) => "heals itself",
        Some(Consequence::None) => "no effect",
        None => "unknown",
    };
    words.into()
}

impl Report for BrokerVerdict<'_> {
    fn json(&self) -> JsonLine {
        let verdict = &self.verdict;
        JsonLine::of(&verifying::Broker {
            broker: which_broker(self.broker),
            kafka_version: verdict.release.to_string(),
            starts: verdict.starts,
            offsets_lost: verdict.offsets_lost,
            offsets_fetched_again: verdict.offsets_fetched_again,
            partitions_in_doubt: verdict.partitions_in_doubt,
            rescan_bytes: verdict.rescan_bytes,
            metadata_rescan_bytes: verdict.metadata_rescan_bytes,
            partial: self.is_partial,
            offsets_expired: verdict.offsets_expired,
            assumed: self
                .unchecked()
                .into_iter()
                .map(Unchecked::sentence)
                .collect(),
            repair_command: self.repair_command.as_deref(),
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        screen.item(0, broker_title(self.broker));
        self.show_basis(screen);
        screen.say(
            1,
            joined([self.start()].into_iter().chain(self.loss()), " "),
        );
        for detail in self.details() {
            screen.say(1, detail);
        }
        self.show_faults(screen);
    }
}

impl Report for VerifySummary {
    fn json(&self) -> JsonLine {
        JsonLine::of(self)
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        let mut text = format!(
            "Checked {}, {}, {}",
            counted(self.partitions, "partition"),
            counted(self.segments, "segment"),
            bytes(self.bytes)
        );
        if self.deep {
            text += ", every record";
        }
        text += &format!(
            ": {}, {}, {}",
            counted(self.errors, "error"),
            counted(self.warnings, "warning"),
            counted(self.notes, "note")
        );
        if self.ignored > 0 {
            text += &format!(", {} ignored", self.ignored);
        }
        text += ".";
        let mut left_out = Vec::new();
        if self.skipped_partitions > 0 {
            left_out.push(counted(self.skipped_partitions, "other partition"));
        }
        if self.skipped_segments > 0 {
            left_out.push(counted(self.skipped_segments, "older segment"));
        }
        if !left_out.is_empty() {
            text += &format!(" Left out {}.", joined(left_out, " and "));
        }
        if !self.complete {
            text += " INCOMPLETE: not everything could be read.";
        }
        text
    }
}

/// Whether it is a note that needs no action.
pub fn is_routine(problem: &Problem) -> bool {
    problem.severity == Severity::Note && problem.fix() == Fix::Nothing
}

/// The notes that need no action. Text only counts them.
#[derive(Default)]
pub struct RoutineNotes {
    count: usize,
    codes: BTreeSet<&'static str>,
}

impl RoutineNotes {
    /// Counts one more.
    pub fn add(&mut self, note: &Problem) {
        self.count += 1;
        self.codes.insert(note.code().name());
    }

    /// Says in one line what there is, if there is any.
    pub fn show(&self, screen: &mut Screen) {
        if self.count == 0 {
            return;
        }
        let notes = counted(self.count, "note");
        let codes = listed(self.codes.iter().copied(), MOST_ALIKE);
        let words =
            format!("Nothing has to be done about {notes} ({codes}). --all shows every note.");
        screen.say(0, words);
    }
}

/// Shows problems with the worst last, nearest the prompt. Unless `in_full`, it shows the first few
/// of many that are alike, gives a note one line, and only counts the notes that need no action.
pub fn digest(problems: &[&Problem], in_full: bool, screen: &mut Screen) {
    let mut routine = RoutineNotes::default();
    let mut rest = Vec::new();
    for &problem in problems {
        if !in_full && is_routine(problem) {
            routine.add(problem);
        } else {
            rest.push(problem);
        }
    }
    routine.show(screen);
    let order = |problem: &Problem| (problem.severity, problem.consequence, problem.code());
    rest.sort_by_key(|problem| order(problem));
    for alike in rest.chunk_by(|one, other| order(one) == order(other)) {
        let shown = if in_full {
            show_in_full(alike, screen)
        } else if alike[0].severity == Severity::Note {
            screen.item(0, format!("note {}", one_line(alike[0])));
            1
        } else {
            show_in_full(&alike[..alike.len().min(MOST_ALIKE)], screen)
        };
        count_the_rest(&alike[shown..], screen);
    }
}

/// Gives how many it has shown.
fn show_in_full(problems: &[&Problem], screen: &mut Screen) -> usize {
    for problem in problems {
        screen.gap();
        problem.show(screen);
    }
    problems.len()
}

fn count_the_rest(rest: &[&Problem], screen: &mut Screen) {
    if rest.is_empty() {
        return;
    }
    let partitions: HashSet<_> = rest
        .iter()
        .filter_map(|problem| problem.partition.as_ref())
        .collect();
    let place = match partitions.len() {
        0 => String::new(),
        count => format!(" in {}", counted(count, "partition")),
    };
    screen.say(
        1,
        format!("and {} more like it{place}; --all shows them", rest.len()),
    );
}
