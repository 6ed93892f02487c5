//! The answer to "why is the disk full?": the disks, the largest topics, and what to do about each.

use super::advice::{Advice, brief};
use super::{Item, bar, hold_text, key_text, leftover_advice, leftover_noun, policy};
use crate::format::names::OFFSETS_TOPIC;
use crate::query::stats::clients::Clients;
use crate::query::stats::holds::Cause;
use crate::query::stats::reason::Reason;
use crate::query::stats::topic::Topic;
use crate::query::stats::usage::{Disk, Kind, Leftover};
use crate::render::Report;
use crate::render::groups::Group;
use crate::render::screen::Align::{Left, Right};
use crate::render::screen::Screen;
use crate::render::verdict::broker_title;
use crate::render::words::{counted, duration, listed, or_dash, partition_name, short_bytes};
use crate::state::Broker;
use crate::store::or_current;

/// Unless `--top` says otherwise.
const USUAL_ROWS: usize = 5;
/// Without `--top`, a topic after the first is explained if it has at least one in this many bytes.
const NOTABLE_SHARE: u64 = 5;
pub const TOP_PRODUCERS: usize = 3;

pub struct Answer<'a, 'c> {
    pub broker: &'a Broker,
    pub disks: &'a [Disk<'a>],
    pub topics: &'a [Topic<'a>],
    pub leftovers: &'a [Leftover],
    pub clients: &'a Clients<'c>,
    pub top: Option<usize>,
    /// Whether each partition is listed, and each segment.
    pub has_partitions: bool,
    pub has_segments: bool,
}

pub fn disk_text(disk: &Disk) -> String {
    let space = disk.space.map(|space| {
        let (free, total) = (
            short_bytes(space.free_bytes),
            short_bytes(space.total_bytes),
        );
        format!(
            "The disk is {}% full, with {free} free of {total}.",
            space.used_percent()
        )
    });
    let usage = disk.usage.map(|usage| {
        let kinds = [
            (usage.segment_bytes, "segments"),
            (usage.index_bytes, "indexes"),
            (usage.snapshot_bytes, "snapshots"),
            (usage.leftover_bytes, "leftovers"),
            (usage.foreign_bytes, "files that are not Kafka's"),
        ];
        let parts = kinds
            .into_iter()
            .filter(|(size, _)| *size > 0)
            .map(|(size, kind)| format!("{} of {kind}", short_bytes(size)));
        let elsewhere = disk.space.filter(|space| {
            space.used_bytes / 2 > usage.total_bytes() && space.used_percent() >= 80
        });
        let elsewhere = elsewhere.map_or(
            "",
            |_| " Most of what fills the disk lies outside this directory.",
        );
        let parts = Some(listed(parts, kinds.len())).filter(|parts| !parts.is_empty());
        let parts = parts.map(|parts| format!(": {parts}")).unwrap_or_default();
        format!(
            "The directory takes {}{parts}.{elsewhere}",
            short_bytes(usage.total_bytes())
        )
    });
    Vec::from_iter(space.into_iter().chain(usage)).join(" ")
}

impl Answer<'_, '_> {
    fn disks(&self, screen: &mut Screen) {
        if self.disks.is_empty() {
            return;
        }
        screen.say(0, broker_title(self.broker));
        for disk in self.disks {
            match self.disks.len() {
                1 => screen.say(0, disk_text(disk)),
                _ => screen.item(
                    0,
                    format!(
                        "{}: {}",
                        or_current(&disk.log_dir.path).display(),
                        disk_text(disk)
                    ),
                ),
            }
        }
        let per_hour: u64 = self
            .topics
            .iter()
            .filter_map(|topic| topic.bytes_per_hour)
            .sum();
        if let [
            Disk {
                space: Some(space),
                usage: Some(_),
                log_dir,
            },
        ] = self.disks
            && log_dir.is_live
            && space.free_bytes / 24 < per_hour
        {
            let left = duration((space.free_bytes as f64 / per_hour as f64 * 3.6e6) as i64);
            screen.say(
                0,
                format!(
                    "At {} an hour it is full in {left}, unless something is deleted.",
                    short_bytes(per_hour)
                ),
            );
        }
        screen.gap();
    }

    fn table(&self, screen: &mut Screen, count: usize) {
        let (shown, rest) = self.topics.split_at(count.min(self.topics.len()));
        let Some(largest) = shown.first().map(|topic| topic.totals.bytes) else {
            return;
        };
        let row = |topic: &Topic| {
            [
                or_dash(topic.name),
                short_bytes(topic.totals.bytes),
                bar(topic.totals.bytes, largest, 6),
                or_dash(topic.bytes_per_hour.map(short_bytes)),
                policy(&topic.partitions[0].settings)
                    + &topic
                        .kept
                        .as_ref()
                        .map(|kept| format!(": {}", brief(kept.reason)))
                        .unwrap_or_default(),
            ]
        };
        let titles = [
            ("topic", Left),
            ("size", Right),
            ("", Left),
            ("per hour", Right),
            ("policy: why it is kept", Left),
        ];
        screen.columns(titles, shown.iter().map(row));
        if !rest.is_empty() {
            let size = short_bytes(rest.iter().map(|topic| topic.totals.bytes).sum());
            screen.say(
                0,
                format!(
                    "and {size} in {}. --top N shows more.",
                    counted(rest.len(), "smaller topic")
                ),
            );
        }
        screen.gap();
    }

    fn writers(&self, topic: &Topic) -> Option<String> {
        let traffic = &topic.traffic;

        let top = Some(traffic.top_producers(TOP_PRODUCERS))
            .filter(|top| top.iter().any(|it| it.id.is_some()))?;
        let producers = top.iter().map(|producer| {
            let share = (producer.bytes as f64 * 100.0 / topic.totals.bytes.max(1) as f64).round();
            let Some(id) = producer.id else {
                return format!("producers without an id ({share}%)");
            };
            let named = topic
                .totals
                .has_transactions
                .then(|| self.clients.judge().coordinators.transactional_id(id));
            match named.flatten() {
                Some(name) => format!("producer {id} (\"{name}\", {share}%)"),
                None => format!("producer {id} ({share}%)"),
            }
        });
        let estimated = if traffic.is_estimated() {
            ", as an estimate"
        } else {
            ""
        };
        Some(format!(
            "Written by {}{estimated}.",
            listed(producers, TOP_PRODUCERS)
        ))
    }

    /// What is wrong with a topic besides the reason that was told: one paragraph for each kind.
    fn warnings(&self, topic: &Topic, reason: Option<Reason>) -> Vec<String> {
        let mut warnings = Vec::from_iter(topic.traffic.is_flooded().then(|| {
            format!(
                "About {} producer ids wrote to {}, with few batches each. A client that makes a new producer for \
                 each send does that, and the broker keeps every id in memory.",
                topic.traffic.producer_ids(),
                topic.name.unwrap_or("this log")
            )
        }));
        let causes = [
            (Cause::Outgrown, None),
            (Cause::FutureTimestamp, Some(Reason::FutureTimestamp)),
            (Cause::TimestampInSeconds, None),
        ];
        for (cause, _) in causes
            .into_iter()
            .filter(|(_, told)| told.is_none() || *told != reason)
        {
            let Some((stats, hold)) = topic
                .partitions
                .iter()
                .find_map(|it| Some((it, it.hold(cause)?)))
            else {
                continue;
            };
            let mut text = format!(
                "In {}, {}.",
                partition_name(stats.partition),
                hold_text(stats, hold)
            );
            if cause == Cause::Outgrown {
                let number = stats.partition.topic_partition().map(|name| name.partition);
                let groups = self
                    .clients
                    .ledger()
                    .busiest()
                    .into_iter()
                    .filter(|(_, it)| it.coordinator == number);
                let groups = listed(
                    groups
                        .take(3)
                        .map(|(name, activity)| Group(name, activity).text()),
                    3,
                );
                text.extend(
                    (!groups.is_empty()).then(|| format!(" Most commits there are by {groups}.")),
                );
            }
            warnings.push(text);
        }
        warnings
    }

    fn explain(&self, topic: &Topic, screen: &mut Screen) {
        let (size, partitions) = (
            short_bytes(topic.totals.bytes),
            counted(topic.partitions.len(), "partition"),
        );
        screen.say(
            0,
            format!(
                "{} takes {size} in {partitions}.",
                topic.name.unwrap_or("This log")
            ),
        );
        if let Some(advice) = topic
            .kept
            .as_ref()
            .map(|kept| Advice::on(topic, kept, self.clients))
        {
            screen.say(1, format!("{} {}", advice.cause, advice.remedy));
            advice.command.inspect(|command| screen.command(2, command));
        }
        self.warnings(topic, topic.kept.as_ref().map(|kept| kept.reason))
            .iter()
            .for_each(|text| screen.say(1, text));
        self.writers(topic)
            .inspect(|writers| screen.say(1, writers));
        if let Some(superseded) = topic.superseded_bytes() {
            let keys = topic
                .top_keys()
                .into_iter()
                .map(|(_, key, size)| format!("{} ({})", key_text(key), short_bytes(size)));
            let keys = Some(listed(keys, usize::MAX))
                .filter(|keys| !keys.is_empty() && topic.name != Some(OFFSETS_TOPIC));
            let keys = keys
                .map(|keys| format!(" The largest keys, uncompressed, are {keys}."))
                .unwrap_or_default();
            screen.say(
                1,
                format!(
                    "Estimates: compaction would free {}.{keys}",
                    short_bytes(superseded)
                ),
            );
        }
        for stats in topic.partitions.iter().filter(|_| self.has_partitions) {
            screen.item(1, Item::Partition(stats, 0).text());
            stats
                .holds
                .iter()
                .for_each(|hold| screen.item(2, Item::Hold(stats, hold).text()));
            let segments = stats.segments.iter().filter(|_| self.has_segments);
            segments.for_each(|segment| screen.item(2, Item::Segment(stats, segment, 0).text()));
        }
        screen.gap();
    }

    /// One paragraph for each kind, the largest first, so that no warning is ever left out.
    fn leftovers(&self, screen: &mut Screen) {
        let mut kinds = Vec::<(&str, Vec<&Leftover>)>::new();
        for leftover in self.leftovers {
            let advice = leftover_advice(leftover.kind);
            match kinds.iter_mut().find(|(known, _)| *known == advice) {
                Some((_, all)) => all.push(leftover),
                None => kinds.push((advice, vec![leftover])),
            }
        }
        let sum = |all: &[&Leftover]| all.iter().map(|leftover| leftover.bytes).sum::<u64>();
        kinds.sort_by_key(|(_, all)| std::cmp::Reverse(sum(all)));
        for (advice, all) in kinds {
            screen.say(
                0,
                format!(
                    "{} in {}. {advice}",
                    short_bytes(sum(&all)),
                    leftover_noun(all[0].kind, all.len())
                ),
            );
            let is_routine = matches!(all[0].kind, Kind::Staged(_));
            let rows = self.top.unwrap_or(if self.has_partitions {
                usize::MAX
            } else if is_routine {
                1
            } else {
                3
            });
            for leftover in all.iter().take(rows) {
                screen.command(
                    1,
                    &format!(
                        "{} ({})",
                        leftover.path.display(),
                        short_bytes(leftover.bytes)
                    ),
                );
            }
        }
        screen.gap();
    }

    pub fn show(&self, screen: &mut Screen) {
        let rows = self.top.unwrap_or(if self.has_partitions {
            usize::MAX
        } else {
            USUAL_ROWS
        });
        self.disks(screen);
        self.table(screen, rows);
        let total: u64 = self.topics.iter().map(|topic| topic.totals.bytes).sum();
        let unserved: u64 = self.leftovers.iter().map(|leftover| leftover.bytes).sum();
        let are_leftovers_first = self
            .topics
            .first()
            .is_none_or(|largest| largest.totals.bytes < unserved);

        if are_leftovers_first {
            self.leftovers(screen);
        }
        let (is_asked, mut warnings) = (self.top.is_some() || self.has_partitions, Vec::new());
        for (at, topic) in self.topics.iter().enumerate() {
            if at < rows && (is_asked || at == 0 || topic.totals.bytes * NOTABLE_SHARE >= total) {
                self.explain(topic, screen);
            } else if !is_asked {
                warnings.extend(self.warnings(topic, None));
            }
        }
        warnings
            .iter()
            .take(USUAL_ROWS)
            .for_each(|text| screen.say(0, text));
        if let Some(more) = warnings
            .len()
            .checked_sub(USUAL_ROWS)
            .filter(|more| *more > 0)
        {
            screen.say(
                0,
                format!(
                    "Smaller topics have {} like these. --top N shows them.",
                    counted(more, "more warning")
                ),
            );
        }
        screen.gap();
        if !are_leftovers_first {
            self.leftovers(screen);
        }
        if let Some((name, kept)) = self
            .topics
            .first()
            .and_then(|topic| topic.name.zip(topic.kept.as_ref()))
        {
            let (size, why) = (short_bytes(self.topics[0].totals.bytes), brief(kept.reason));
            screen.repeat_if_long(format!(
                "The largest topic is {name}, with {size} ({why}). See above."
            ));
        }
    }
}
