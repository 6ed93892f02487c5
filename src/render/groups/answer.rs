//! The answer to "why is this group stuck?": each cause with its remedy, and then all the offsets.

use std::collections::{BTreeMap, BTreeSet};

use super::{Group, GroupOffset, RemovedOffset};
use crate::problem::shell_path;
use crate::query::groups::GroupPartition;
use crate::query::groups::damage::{Damage, LOOK_AHEAD_BYTES};
use crate::query::groups::standing::{Obstacle, Reset, Standing};
use crate::query::transactions::USUAL_TIMEOUT_MS;
use crate::render::coordinators::OpenIn;
use crate::render::screen::Align::{Left, Right};
use crate::render::screen::Screen;
use crate::render::words::{counted, duration, listed, minute, or_dash, second, short_bytes};
use crate::render::{Report, kafka_tools};
use crate::rules::retention::DEFAULT_OFFSETS_RETENTION_MS;
use crate::types::Timestamp;

/// Offsets that expire within this time are pointed out.
const SOON_MS: i64 = 24 * 3_600_000;
const MOST_NAMES: usize = 5;

pub struct Answer<'a> {
    pub offsets: &'a [GroupOffset<'a>],
    pub removed: &'a [RemovedOffset<'a>],
    /// Whether the removed offsets are listed, and not only counted.
    pub lists_removed: bool,
    /// The busiest first.
    pub groups: &'a [Group<'a>],
    pub now: Timestamp,
}

/// Offsets that have one cause and one remedy.
type Case<'a> = Vec<(&'a GroupOffset<'a>, &'a Standing<'a>)>;

fn time_skipped(reset: &Reset) -> String {
    match (reset.from_time, reset.to_time) {
        (Some(from), Some(to)) if from <= to => {
            format!(
                ", or {} of records from {}",
                duration(to - from),
                second(from)
            )
        }
        (Some(from), _) => format!(", with records from {}", second(from)),
        (None, Some(to)) => format!(", and goes on with a record of {}", second(to)),
        (None, None) => String::new(),
    }
}

fn skipped(reset: &Reset) -> u64 {
    reset.skipped.map_or(0, |skipped| skipped.count())
}

fn before_start(case: &Case, screen: &mut Screen) {
    let ((first, _), resets) = (
        case[0],
        case.iter().filter_map(|(_, standing)| standing.reset),
    );
    let Some(earliest) = resets.clone().min_by_key(|reset| reset.to_time) else {
        return;
    };
    let start = match case.len() {
        1 => format!("The log now starts at offset {}.", earliest.to),
        _ => "These logs now start after the group's offsets.".into(),
    };
    screen.say(
        1,
        format!(
            "{start} Records were deleted before the group read them. Its consumers get OffsetOutOfRangeException, \
             or jump as auto.offset.reset says: with latest they also skip all that is left."
        ),
    );
    let count = counted(
        resets.fold(0u64, |sum, reset| sum.saturating_add(skipped(&reset))),
        "deleted offset",
    );
    let time = time_skipped(&earliest);
    screen.say(
        1,
        format!("Stop the group, and move it to the oldest record. This skips {count}{time}:"),
    );
    let numbers: Vec<_> = case
        .iter()
        .map(|(offset, _)| offset.key.partition.partition)
        .collect();
    screen.command(
        2,
        &kafka_tools::reset_offsets(&first.key.group, &first.key.partition.topic, &numbers, None),
    );
}

fn damage_ahead(offset: &GroupOffset, standing: &Standing, damage: &Damage, screen: &mut Screen) {
    let (offsets, code) = (damage.offsets, damage.problem.code().name());
    let effect = match damage.stops_consumers {
        true => format!(
            "The log is corrupt at {offsets} ({code}). Consumers fail there, again and again."
        ),
        false => format!(
            "The log has lost {offsets} ({code}). Consumers pass over the gap without an error."
        ),
    };
    screen.say(1, format!("{effect} To see what can be repaired:"));
    screen.command(
        2,
        &format!("kdump verify {}", shell_path(&standing.partition.dir)),
    );
    let Some(reset) = standing.reset else { return };
    let (count, time) = (counted(skipped(&reset), "offset"), time_skipped(&reset));
    let wait = match standing.has_arrived {
        true => String::new(),
        false => format!(
            " The first {} are intact, so let the group reach offset {} before you do this.",
            offsets.first - offset.commit.offset,
            offsets.first
        ),
    };
    screen.say(
        1,
        format!("Or stop the group, and move it past the damage. This skips {count}{time}.{wait}"),
    );
    offset
        .reset_command()
        .inspect(|command| screen.command(2, command));
}

fn explain(case: &Case, screen: &mut Screen) {
    let (first, standing) = case[0];
    let GroupPartition { group, partition } = first.key;
    let place = match case.len() {
        1 => format!("{partition} at offset {}", first.commit.offset),
        count => format!("{count} partitions of {}", partition.topic),
    };
    let state = if standing.has_arrived {
        "is stuck on"
    } else {
        "has a problem ahead. It is on"
    };
    screen.say(0, format!("Group {group} {state} {place}."));
    match &standing.obstacle {
        Some(Obstacle::BeforeLogStart) => before_start(case, screen),
        Some(Obstacle::BeyondLogEnd) => {
            let end = standing.extent.end;
            screen.say(
                1,
                format!(
                    "This copy of the log ends at offset {end}, {} earlier. The log lost its end, or the topic was \
                     created again, or another broker has a longer copy. Consumers get OffsetOutOfRangeException, \
                     and once the log has grown they miss the new records below their offset.",
                    counted(first.commit.offset - end, "offset")
                ),
            );
            screen.say(1, "If no copy is longer, stop the group and move it back to the end. This skips nothing:");
            first
                .reset_command()
                .inspect(|command| screen.command(2, command));
        }
        Some(Obstacle::OpenTransaction(open)) => {
            let (transaction, stable) = (OpenIn(standing.partition, open), open.last_stable_offset);
            screen.say(
                1,
                format!(
                    "Consumers with read_committed wait at offset {stable}, because {} is open. It blocks {}, and \
                     moving the group does not help.",
                    transaction.name(),
                    counted(standing.extent.high_watermark - stable, "offset")
                ),
            );
            let (words, command) = transaction.outlook();
            screen.say(1, words);
            command.inspect(|command| screen.command(2, command));
        }
        Some(Obstacle::Damage(damage)) => damage_ahead(first, standing, damage, screen),
        None => {}
    }
    screen.gap();
}

impl<'a> Answer<'a> {
    /// Those that are stuck come first. One command moves a group to the start of many partitions.
    fn cases(&self) -> Vec<Case<'a>> {
        let mut cases = BTreeMap::<_, Case>::new();
        for (offset, standing) in self
            .offsets
            .iter()
            .filter_map(|offset| Some((offset, offset.standing.as_ref()?)))
        {
            let (GroupPartition { group, partition }, Some(obstacle)) =
                (offset.key, &standing.obstacle)
            else {
                continue;
            };
            let number =
                (!matches!(obstacle, Obstacle::BeforeLogStart)).then_some(partition.partition);
            cases
                .entry((!standing.has_arrived, group, &partition.topic, number))
                .or_default()
                .push((offset, standing));
        }
        cases.into_values().collect()
    }

    fn groups_where(&self, holds: impl Fn(&GroupOffset) -> bool) -> BTreeSet<&str> {
        self.offsets
            .iter()
            .filter(|offset| holds(offset))
            .map(|offset| offset.key.group.as_str())
            .collect()
    }

    /// A commit in a young transaction is routine.
    fn pending(&self, screen: &mut Screen) {
        let old = self
            .offsets
            .iter()
            .filter_map(|offset| Some((&offset.key.group, offset.pending?)));
        let old: BTreeMap<_, _> = old
            .filter(|(_, (_, time))| self.now - *time > USUAL_TIMEOUT_MS)
            .collect();
        for (group, (producer, time)) in old {
            screen.say(
                0,
                format!(
                    "Group {group} has a commit of {} in a transaction of producer {producer} that is still open. A \
                     consumer that starts waits until that ends. kdump transactions says how to end it.",
                    second(time)
                ),
            );
            screen.gap();
        }
    }

    fn expiry(&self, screen: &mut Screen) {
        let mut due = BTreeMap::<&str, (Timestamp, bool)>::new();
        for offset in self.offsets {
            let time = offset
                .expires_at
                .or(offset.age.expires_at(Some(DEFAULT_OFFSETS_RETENTION_MS)));
            let Some(time) = time.filter(|time| *time - self.now < SOON_MS) else {
                continue;
            };
            let entry = (time, offset.expires_at.is_some());
            due.entry(&offset.key.group)
                .and_modify(|first| *first = entry.min(*first))
                .or_insert(entry);
        }
        if due.is_empty() {
            return;
        }
        let when = |(group, (time, _)): (&&str, &(Timestamp, bool))| match *time - self.now {
            ms if ms > 0 => format!("{group} (in {})", duration(ms)),
            _ => format!("{group} (due since {} UTC)", minute(*time)),
        };
        let groups = listed(due.iter().map(when), MOST_NAMES);
        screen.say(
            0,
            match due.values().all(|(_, is_known)| *is_known) {
                true => format!("A running broker will delete the unused offsets of {groups}."),
                false => format!(
                    "If offsets.retention.minutes is Kafka's usual 7 days, a running broker will delete the unused \
                     offsets of {groups}. Add --config server.properties to be sure."
                ),
            } + " To keep a copy, use --format csv.",
        );
    }

    fn tables(&self, screen: &mut Screen) {
        if !self.offsets.is_empty() {
            let row = |offset: &GroupOffset| {
                let (GroupPartition { group, partition }, commit) = (offset.key, offset.commit);
                let (at, lag) = (commit.offset.to_string(), or_dash(offset.lag()));
                [
                    group.clone(),
                    partition.to_string(),
                    at,
                    lag,
                    minute(commit.time),
                    offset.note().into(),
                ]
            };
            let problem = if self.offsets.iter().all(|offset| offset.note().is_empty()) {
                ""
            } else {
                "problem"
            };
            let titles = [
                ("group", Left),
                ("partition", Left),
                ("offset", Right),
                ("lag", Right),
                ("committed (UTC)", Left),
                (problem, Left),
            ];
            screen.columns(titles, self.offsets.iter().map(row));
            screen.gap();
        }
        if self.lists_removed && !self.removed.is_empty() {
            screen.say(0, "The broker has deleted these offsets. Consumers start there as auto.offset.reset says.");
            let row = |offset: &RemovedOffset| {
                let (GroupPartition { group, partition }, removed) = (offset.key, offset.removed);
                [
                    group.clone(),
                    partition.to_string(),
                    removed.commit.offset.to_string(),
                    minute(removed.at),
                    offset.why().into(),
                ]
            };
            let titles = [
                ("group", Left),
                ("partition", Left),
                ("last offset", Right),
                ("removed (UTC)", Left),
                ("why", Left),
            ];
            screen.columns(titles, self.removed.iter().map(row));
            screen
                .say(0, "--removed --format csv prints them for kafka-consumer-groups.sh --reset-offsets --from-file.");
            screen.gap();
        } else if !self.removed.is_empty() {
            screen.say(
                0,
                format!(
                    "--removed shows {} that the broker has deleted.",
                    counted(self.removed.len(), "offset")
                ),
            );
        }
    }

    /// What was not checked, so that "no problem" is not taken for more than it is.
    fn limits(&self, screen: &mut Screen) {
        let is_absent = |offset: &&GroupOffset| {
            offset.standing.is_none() && offset.is_for_deleted_topic != Some(true)
        };
        let absent: BTreeSet<_> = self
            .offsets
            .iter()
            .filter(is_absent)
            .map(|offset| &offset.key.partition)
            .collect();
        if !absent.is_empty() {
            screen.say(
                0,
                format!(
                    "Not in these paths, and so not checked: {}.",
                    listed(absent, MOST_NAMES)
                ),
            );
        }
        if self
            .offsets
            .iter()
            .filter_map(|offset| offset.standing.as_ref())
            .any(|it| it.unchecked_from.is_some())
        {
            let ahead = short_bytes(LOOK_AHEAD_BYTES);
            screen
                .say(0, format!("Only the {ahead} after each offset were checked for damage. --deep checks the rest."));
        }
    }

    pub fn show(&self, screen: &mut Screen) {
        let cases = self.cases();
        cases.iter().for_each(|case| explain(case, screen));
        self.pending(screen);
        if screen.is_empty() && self.offsets.iter().any(|offset| offset.standing.is_some()) {
            screen.say(0, "Nothing in the logs that were checked blocks a group.");
            let idle = self
                .groups
                .iter()
                .filter(|group| group.1.members() == 0)
                .map(|group| group.0);
            let lagging = self.groups_where(|offset| offset.lag().is_some_and(|lag| lag > 0));
            let idle: BTreeSet<_> = idle.filter(|group| lagging.contains(group)).collect();
            if !idle.is_empty() {
                let idle = listed(idle, MOST_NAMES);
                screen.say(
                    0,
                    format!(
                        "These have lag and no member, so see whether their consumers run: {idle}."
                    ),
                );
            }
            screen.gap();
        }
        self.tables(screen);
        self.expiry(screen);
        self.limits(screen);
        if self.groups.len() > 1 {
            let busiest = listed(self.groups.iter().take(3).map(Report::text), 3);
            screen.say(0, format!("The groups that commit most are {busiest}."));
        }

        let blocked = self.groups_where(|offset| offset.obstacle().is_some());
        if !blocked.is_empty() {
            let groups = listed(blocked, MOST_NAMES);
            screen.repeat_if_long(format!(
                "Groups with a problem: {groups}. The causes and remedies are at the top."
            ));
        }
    }
}
