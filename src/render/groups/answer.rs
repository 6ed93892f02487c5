//! The answer to "why is this group stuck?": each cause with its remedy, and then all the offsets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::Group;
use super::cases::{self, Case};
use crate::query::groups::damage::LOOK_AHEAD_BYTES;
use crate::query::groups::damaged_copy::DamagedCopy;
use crate::query::groups::standing::Obstacle;
use crate::query::groups::{GroupOffset, RemovedOffset};
use crate::query::transactions::USUAL_TIMEOUT_MS;
use crate::render::Report;
use crate::render::screen::Align::{Left, Right};
use crate::render::screen::Screen;
use crate::render::words::{counted, duration, listed, minute, or_dash, second, short_bytes};
use crate::rules::retention::DEFAULT_OFFSETS_RETENTION_MS;
use crate::state::coordinators::{GroupPartition, may_hold_commits};
use crate::types::Timestamp;

/// Offsets that expire within this time are pointed out.
const SOON_MS: i64 = 24 * 3_600_000;
const MOST_NAMES: usize = 5;

/// All that `groups` has to say.
pub struct Answer<'a> {
    pub offsets: &'a [GroupOffset<'a>],
    pub removed: &'a [RemovedOffset<'a>],
    pub damaged_copies: &'a [DamagedCopy<'a>],
    /// Whether the removed offsets are listed, and not only counted.
    pub lists_removed: bool,
    /// The busiest first.
    pub groups: &'a [Group<'a>],
    /// Those that were given.
    pub paths: &'a [PathBuf],
    pub now: Timestamp,
}

impl<'a> Answer<'a> {
    /// Puts the whole answer on a screen.
    pub fn show(&self, screen: &mut Screen) {
        for damaged in self.damaged_copies {
            if damaged.is_served && may_hold_commits(damaged.copy) {
                damaged.explain(self.paths, screen);
            }
        }
        for case in self.cases() {
            cases::explain(&case, self.damaged_copies, screen);
        }
        self.undecodable(screen);
        self.pending(screen);
        if screen.is_empty() {
            self.all_clear(screen);
        }
        for damaged in self.damaged_copies {
            if !damaged.is_served {
                damaged.explain(self.paths, screen);
            }
        }
        self.offsets_table(screen);
        self.removed_table(screen);
        self.expiry(screen);
        self.limits(screen);
        if self.groups.len() > 1 {
            let busiest = listed(self.groups.iter().take(3).map(Report::text), 3);
            screen.say(0, format!("The groups that commit most are {busiest}."));
        }
        let blocked = self.groups_where(|offset| {
            let standing = offset.standing.as_ref();
            let is_undecodable = standing.is_some_and(|it| it.undecodable.is_some());
            offset.obstacle().is_some() || offset.is_stranded || is_undecodable
        });
        if !blocked.is_empty() {
            let groups = listed(blocked, MOST_NAMES);
            screen.repeat_if_long(format!(
                "Groups with a problem: {groups}. The causes and remedies are at the top."
            ));
        }
    }

    /// Those that are stuck come first.
    fn cases(&self) -> Vec<Case<'a>> {
        let mut cases = BTreeMap::<_, Case>::new();
        for offset in self.offsets {
            let Some(standing) = &offset.standing else {
                continue;
            };
            let GroupPartition { group, partition } = offset.key;
            let number = match standing.obstacle {
                None => continue,
                // One command moves a group to the start of many partitions.
                Some(Obstacle::BeforeLogStart) => None,
                Some(_) => Some(partition.partition),
            };
            let order = (!standing.has_arrived, group, &partition.topic, number);
            cases.entry(order).or_default().push((offset, standing));
        }
        cases.into_values().collect()
    }

    fn groups_where(&self, holds: impl Fn(&GroupOffset) -> bool) -> BTreeSet<&str> {
        let offsets = self.offsets.iter().filter(|offset| holds(offset));
        offsets.map(|offset| offset.key.group.as_str()).collect()
    }

    fn undecodable(&self, screen: &mut Screen) {
        for offset in self.offsets {
            if let Some(standing) = &offset.standing
                && let Some(record) = &standing.undecodable
            {
                cases::explain_undecodable(offset, standing, record, screen);
            }
        }
    }

    fn all_clear(&self, screen: &mut Screen) {
        if self.offsets.iter().all(|offset| offset.standing.is_none()) {
            return;
        }
        screen.say(0, "Nothing in the logs that were checked blocks a group.");
        let lags = |offset: &GroupOffset, is_caught_up: bool| {
            let standing = offset.standing.as_ref();
            offset.lag().is_some_and(|lag| lag > 0)
                && standing.is_some_and(|standing| standing.is_caught_up == is_caught_up)
        };
        let behind = self.groups_where(|offset| lags(offset, false));
        let mut idle = BTreeSet::new();
        for Group(name, activity) in self.groups {
            if activity.members() == 0 && behind.contains(name) {
                idle.insert(name);
            }
        }
        if !idle.is_empty() {
            let idle = listed(idle, MOST_NAMES);
            screen.say(
                0,
                format!(
                    "These have lag and no member, so see whether their consumers run: {idle}."
                ),
            );
        }
        let done = &self.groups_where(|offset| lags(offset, true)) - &behind;
        if !done.is_empty() {
            let done = listed(done, MOST_NAMES);
            screen.say(
                0,
                format!(
                    "These have read every committed record, and their lag is only transaction \
                     markers and aborted records: {done}."
                ),
            );
        }
        screen.gap();
    }

    /// A commit in a young transaction is routine.
    fn pending(&self, screen: &mut Screen) {
        let mut old = BTreeMap::new();
        for offset in self.offsets {
            if let Some((producer, time)) = offset.pending
                && self.now - time > USUAL_TIMEOUT_MS
            {
                old.insert(&offset.key.group, (producer, time));
            }
        }
        for (group, (producer, time)) in old {
            let time = second(time);
            screen.say(
                0,
                format!(
                    "Group {group} has a commit of {time} in a transaction of producer {producer} \
                     that is still open. A consumer that starts waits until that ends. kdump \
                     transactions says how to end it."
                ),
            );
            screen.gap();
        }
    }

    fn expiry(&self, screen: &mut Screen) {
        let mut due = BTreeMap::<&str, Timestamp>::new();
        let mut is_assumed = false;
        for offset in self.offsets {
            let usual = offset.age.expires_at(Some(DEFAULT_OFFSETS_RETENTION_MS));
            if let Some(time) = offset.expires_at.or(usual)
                && time - self.now < SOON_MS
            {
                let first = due.entry(&offset.key.group).or_insert(time);
                *first = time.min(*first);
                is_assumed |= offset.expires_at.is_none();
            }
        }
        if due.is_empty() {
            return;
        }
        let when = |(group, time): (&str, Timestamp)| match time - self.now {
            ms if ms > 0 => format!("{group} (in {})", duration(ms)),
            _ => format!("{group} (due since {} UTC)", minute(time)),
        };
        let groups = listed(due.into_iter().map(when), MOST_NAMES);
        let warning = if is_assumed {
            format!(
                "If offsets.retention.minutes is Kafka's usual 7 days, a running broker will \
                 delete the unused offsets of {groups}. Add --config server.properties to be sure."
            )
        } else {
            format!("A running broker will delete the unused offsets of {groups}.")
        };
        screen.say(0, format!("{warning} To keep a copy, use --format csv."));
    }

    fn offsets_table(&self, screen: &mut Screen) {
        if self.offsets.is_empty() {
            return;
        }
        let row = |offset: &GroupOffset| {
            [
                offset.key.group.clone(),
                offset.key.partition.to_string(),
                offset.commit.offset.to_string(),
                or_dash(offset.lag()),
                minute(offset.commit.time),
                offset.note().into(),
            ]
        };
        let has_notes = self.offsets.iter().any(|it| !it.note().is_empty());
        let titles = [
            ("group", Left),
            ("partition", Left),
            ("offset", Right),
            ("lag", Right),
            ("committed (UTC)", Left),
            (if has_notes { "problem" } else { "" }, Left),
        ];
        screen.columns(titles, self.offsets.iter().map(row));
        screen.gap();
    }

    fn removed_table(&self, screen: &mut Screen) {
        if self.removed.is_empty() {
            return;
        }
        if !self.lists_removed {
            let count = counted(self.removed.len(), "offset");
            screen.say(
                0,
                format!("--removed shows {count} that the broker has deleted."),
            );
            return;
        }
        screen.say(
            0,
            "The broker has deleted these offsets. Consumers start there as auto.offset.reset \
             says.",
        );
        let row = |offset: &RemovedOffset| {
            [
                offset.key.group.clone(),
                offset.key.partition.to_string(),
                offset.removed.commit.offset.to_string(),
                minute(offset.removed.at),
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
        screen.say(
            0,
            "--removed --format csv prints them for kafka-consumer-groups.sh --reset-offsets \
             --from-file.",
        );
        screen.gap();
    }

    /// What was not checked, so that "no problem" is not taken for more than it is.
    fn limits(&self, screen: &mut Screen) {
        let mut absent = BTreeSet::new();
        let mut is_partly_checked = false;
        for offset in self.offsets {
            if let Some(standing) = &offset.standing {
                is_partly_checked |= standing.unchecked_from.is_some();
            } else if offset.is_for_deleted_topic != Some(true) {
                absent.insert(&offset.key.partition);
            }
        }
        if !absent.is_empty() {
            let absent = listed(absent, MOST_NAMES);
            screen.say(
                0,
                format!("Not in these paths, and so not checked: {absent}."),
            );
        }
        if is_partly_checked {
            let ahead = short_bytes(LOOK_AHEAD_BYTES);
            screen.say(
                0,
                format!(
                    "Only the {ahead} after each offset were checked for damage. --deep checks the \
                     rest."
                ),
            );
        }
    }
}
