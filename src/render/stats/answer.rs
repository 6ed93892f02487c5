//! The answer to "why is the disk full?": the disks, the largest topics, and what to do about each.

use super::advice::{Advice, brief};
use super::items::Item;
use super::words::{bar, disk_text, hold_text, key_text, leftover_advice, leftover_noun, policy};
use crate::format::names::OFFSETS_TOPIC;
use crate::problem::shell_path;
use crate::query::stats::holds::Cause;
use crate::query::stats::reason::Reason;
use crate::query::stats::topic::{TOP_PRODUCERS, Topic};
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
/// From here on, a stopped broker may not start.
const FULL_PERCENT: u64 = 99;

/// All that `stats` has to say of one broker.
pub struct Answer<'a> {
    pub broker: &'a Broker,
    pub disks: &'a [Disk<'a>],
    pub topics: &'a [Topic<'a>],
    pub leftovers: &'a [Leftover],
    pub top: Option<usize>,
    /// Whether each partition is listed, and each segment.
    pub has_partitions: bool,
    pub has_segments: bool,
}

/// Kafka's own commands need a running broker, and one with a full disk may not start.
fn offer_room(disk: &Disk, screen: &mut Screen) {
    const MOST_MIB: u64 = 10 << 10;
    let Some(space) = disk.space else {
        return;
    };
    if disk.log_dir.is_live || space.used_percent() < FULL_PERCENT {
        return;
    }
    screen.say(
        0,
        "The broker is stopped, and may not start on so full a disk. Kafka's commands below need \
         it running. To see how room can be made first:",
    );
    let dir = shell_path(or_current(&disk.log_dir.path));
    let mebibytes = ((space.total_bytes / 20) >> 20).clamp(1, MOST_MIB);
    screen.command(1, &format!("kdump repair {dir} --free {mebibytes}M"));
}

fn writers(topic: &Topic) -> Option<String> {
    let top = topic.traffic.top_producers(TOP_PRODUCERS);
    if top.iter().all(|producer| producer.id.is_none()) {
        return None;
    }
    let mut producers = Vec::new();
    for producer in top {
        let share = (producer.bytes as f64 * 100.0 / topic.totals.bytes.max(1) as f64).round();
        let Some(id) = producer.id else {
            producers.push(format!("producers without an id ({share}%)"));
            continue;
        };
        producers.push(match topic.clients.transactional_ids.get(&id) {
            Some(name) => format!("producer {id} (\"{name}\", {share}%)"),
            None => format!("producer {id} ({share}%)"),
        });
    }
    let producers = listed(producers, TOP_PRODUCERS);
    if topic.traffic.is_estimated() {
        Some(format!("Written by {producers}, as an estimate."))
    } else {
        Some(format!("Written by {producers}."))
    }
}

/// What is wrong with a topic besides the reason that was `told`: one paragraph for each kind.
fn warnings(topic: &Topic, told: Option<Reason>) -> Vec<String> {
    let mut warnings = Vec::new();
    if topic.traffic.is_flooded() {
        let count = topic.traffic.producer_ids();
        let name = topic.name.unwrap_or("this log");
        warnings.push(format!(
            "About {count} producer ids wrote to {name}, with few batches each. A client that \
             makes a new producer for each send does that, and the broker keeps every id in memory."
        ));
    }
    for cause in [
        Cause::Outgrown,
        Cause::FutureTimestamp,
        Cause::TimestampInSeconds,
    ] {
        if cause == Cause::FutureTimestamp && told == Some(Reason::FutureTimestamp) {
            continue;
        }
        let Some((stats, hold)) = topic.first_hold(cause) else {
            continue;
        };
        let name = partition_name(stats.partition);
        let mut text = format!("In {name}, {}.", hold_text(stats, hold));
        let busiest = &topic.clients.busiest;
        if cause == Cause::Outgrown && !busiest.is_empty() {
            let groups = busiest.iter().map(|(name, it)| Group(name, it).text());
            text += &format!(
                " Most commits there are by {}.",
                listed(groups, busiest.len())
            );
        }
        warnings.push(text);
    }
    warnings
}

/// What `--deep` has found out about a topic's keys.
fn estimates(topic: &Topic) -> Option<String> {
    let superseded = short_bytes(topic.superseded_bytes()?);
    let mut text = format!("Estimates: compaction would free {superseded}.");
    let top = topic.top_keys();
    // The keys of `__consumer_offsets` are binary, and its groups are named in another way.
    if !top.is_empty() && topic.name != Some(OFFSETS_TOPIC) {
        let mut keys = Vec::new();
        for (_, key, size) in top {
            keys.push(format!("{} ({})", key_text(key), short_bytes(size)));
        }
        text += &format!(
            " The largest keys, uncompressed, are {}.",
            listed(keys, usize::MAX)
        );
    }
    Some(text)
}

impl Answer<'_> {
    /// Puts the whole answer on a screen.
    pub fn show(&self, screen: &mut Screen) {
        self.disks(screen);
        self.table(screen);
        let unserved: u64 = self.leftovers.iter().map(|leftover| leftover.bytes).sum();
        let largest = self.topics.first();
        if largest.is_none_or(|topic| topic.totals.bytes < unserved) {
            self.leftovers(screen);
            self.explanations(screen);
        } else {
            self.explanations(screen);
            self.leftovers(screen);
        }
        if let Some(topic) = largest
            && let (Some(name), Some(kept)) = (topic.name, &topic.kept)
        {
            let size = short_bytes(topic.totals.bytes);
            let why = brief(kept.reason);
            screen.repeat_if_long(format!(
                "The largest topic is {name}, with {size} ({why}). See above."
            ));
        }
    }

    /// How many of a list are shown, if the user has not asked for more than the `usual`.
    fn rows(&self, usual: usize) -> usize {
        match self.top {
            Some(top) => top,
            None if self.has_partitions => usize::MAX,
            None => usual,
        }
    }

    fn disks(&self, screen: &mut Screen) {
        if self.disks.is_empty() {
            return;
        }
        screen.say(0, broker_title(self.broker));
        for disk in self.disks {
            if self.disks.len() == 1 {
                screen.say(0, disk_text(disk));
                self.forecast(disk, screen);
            } else {
                let dir = or_current(&disk.log_dir.path).display();
                screen.item(0, format!("{dir}: {}", disk_text(disk)));
            }
            offer_room(disk, screen);
        }
        screen.gap();
    }

    /// Says when a running broker's only disk will be full, if that is within a day.
    fn forecast(&self, disk: &Disk, screen: &mut Screen) {
        let (Some(space), Some(_)) = (disk.space, disk.usage) else {
            return;
        };
        let per_hour: u64 = self.topics.iter().filter_map(|it| it.bytes_per_hour).sum();
        if disk.log_dir.is_live && space.free_bytes / 24 < per_hour {
            let hours = space.free_bytes as f64 / per_hour as f64;
            let left = duration((hours * 3_600_000.0) as i64);
            let rate = short_bytes(per_hour);
            screen.say(
                0,
                format!("At {rate} an hour it is full in {left}, unless something is deleted."),
            );
        }
    }

    fn table(&self, screen: &mut Screen) {
        let count = self.rows(USUAL_ROWS).min(self.topics.len());
        let (shown, rest) = self.topics.split_at(count);
        let Some(largest) = shown.first().map(|topic| topic.totals.bytes) else {
            return;
        };
        let row = |topic: &Topic| {
            let mut why = policy(&topic.partitions[0].settings);
            if let Some(kept) = &topic.kept {
                why += &format!(": {}", brief(kept.reason));
            }
            [
                or_dash(topic.name),
                short_bytes(topic.totals.bytes),
                bar(topic.totals.bytes, largest, 6),
                or_dash(topic.bytes_per_hour.map(short_bytes)),
                why,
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
            let topics = counted(rest.len(), "smaller topic");
            screen.say(0, format!("and {size} in {topics}. --top N shows more."));
        }
        screen.gap();
    }

    /// Explains the large topics, and gives the warnings of the others.
    fn explanations(&self, screen: &mut Screen) {
        let total: u64 = self.topics.iter().map(|topic| topic.totals.bytes).sum();
        let is_asked = self.top.is_some() || self.has_partitions;
        let mut others = Vec::new();
        for (at, topic) in self.topics.iter().enumerate() {
            let is_notable = at == 0 || topic.totals.bytes * NOTABLE_SHARE >= total;
            if at < self.rows(USUAL_ROWS) && (is_asked || is_notable) {
                self.explain(topic, screen);
            } else if !is_asked {
                others.extend(warnings(topic, None));
            }
        }
        for text in others.iter().take(USUAL_ROWS) {
            screen.say(0, text);
        }
        if others.len() > USUAL_ROWS {
            let more = counted(others.len() - USUAL_ROWS, "more warning");
            screen.say(
                0,
                format!("Smaller topics have {more} like these. --top N shows them."),
            );
        }
        screen.gap();
    }

    fn explain(&self, topic: &Topic, screen: &mut Screen) {
        let name = topic.name.unwrap_or("This log");
        let size = short_bytes(topic.totals.bytes);
        let partitions = counted(topic.partitions.len(), "partition");
        screen.say(0, format!("{name} takes {size} in {partitions}."));
        if let Some(kept) = &topic.kept {
            let advice = Advice::on(topic, kept);
            screen.say(1, format!("{} {}", advice.cause, advice.remedy));
            if let Some(command) = &advice.command {
                screen.command(2, command);
            }
        }
        let mut paragraphs = warnings(topic, topic.kept.as_ref().map(|kept| kept.reason));
        paragraphs.extend(writers(topic));
        paragraphs.extend(estimates(topic));
        for text in paragraphs {
            screen.say(1, text);
        }
        if self.has_partitions {
            self.partitions(topic, screen);
        }
        screen.gap();
    }

    fn partitions(&self, topic: &Topic, screen: &mut Screen) {
        for stats in &topic.partitions {
            screen.item(1, Item::Partition(stats, 0).text());
            for hold in &stats.holds {
                screen.item(2, Item::Hold(stats, hold).text());
            }
            if self.has_segments {
                for segment in &stats.segments {
                    screen.item(2, Item::Segment(stats, segment, 0).text());
                }
            }
        }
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
            let size = short_bytes(sum(&all));
            let noun = leftover_noun(all[0].kind, all.len());
            screen.say(0, format!("{size} in {noun}. {advice}"));
            let is_routine = matches!(all[0].kind, Kind::Staged(_));
            for leftover in all.iter().take(self.rows(if is_routine { 1 } else { 3 })) {
                let size = short_bytes(leftover.bytes);
                screen.command(1, &format!("{} ({size})", leftover.path.display()));
            }
        }
        screen.gap();
    }
}
