//! Each thing that can be in a group's way, with its remedy, in words.

use crate::problem::shell_path;
use crate::query::groups::GroupOffset;
use crate::query::groups::damage::Damage;
use crate::query::groups::damaged_copy::DamagedCopy;
use crate::query::groups::next_record::Undecodable;
use crate::query::groups::standing::{Obstacle, Reset, Standing};
use crate::query::transactions::Open;
use crate::render::coordinators::OpenIn;
use crate::render::kafka_tools;
use crate::render::screen::Screen;
use crate::render::words::{counted, duration, second};
use crate::state::coordinators::GroupPartition;

/// Offsets that have one cause and one remedy. It is never empty.
pub(super) type Case<'a> = Vec<(&'a GroupOffset<'a>, &'a Standing<'a>)>;

pub(super) fn explain(case: &Case, damaged_copies: &[DamagedCopy], screen: &mut Screen) {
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
        Some(Obstacle::BeyondLogEnd) => beyond_end(first, standing, screen),
        Some(Obstacle::OpenTransaction(open)) => open_transaction(standing, open, screen),
        Some(Obstacle::Damage(damage)) => {
            let mut copies = damaged_copies.iter();
            let copy = copies.find(|damaged| damaged.copy.dir == standing.partition.dir);
            damage_ahead(standing, damage, copy, screen);
            skip_damage(first, standing, damage, screen);
        }
        None => {}
    }
    screen.gap();
}

pub(super) fn explain_undecodable(
    offset: &GroupOffset,
    standing: &Standing,
    record: &Undecodable,
    screen: &mut Screen,
) {
    let GroupPartition { group, partition } = offset.key;
    let at = record.offset;
    screen.say(
        0,
        format!("Group {group} may be stuck on {partition} at offset {at}."),
    );
    screen.say(
        1,
        format!(
            "Its next record does not decode: {}. A consumer that throws there fails again and \
             again. To see the record:",
            record.cause
        ),
    );
    let dir = shell_path(&standing.partition.dir);
    screen.command(
        2,
        &format!("kdump cat {dir} --from-offset {at} --to-offset {at} --json"),
    );
    screen.say(1, "To skip that one record, stop the group and move it:");
    let numbers = [partition.partition];
    let reset = kafka_tools::reset_offsets(group, &partition.topic, &numbers, Some(at + 1));
    screen.command(2, &reset);
    screen.gap();
}

fn time_skipped(reset: &Reset) -> String {
    match (reset.from_time, reset.to_time) {
        (Some(from), Some(to)) if from <= to => {
            let span = duration(to - from);
            format!(", or {span} of records from {}", second(from))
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
    let resets: Vec<_> = case.iter().filter_map(|(_, it)| it.reset).collect();
    let Some(earliest) = resets.iter().min_by_key(|reset| reset.to_time) else {
        return;
    };
    let start = match case.len() {
        1 => format!("The log now starts at offset {}.", earliest.to),
        _ => "These logs now start after the group's offsets.".into(),
    };
    screen.say(
        1,
        format!(
            "{start} Records were deleted before the group read them. Its consumers get \
             OffsetOutOfRangeException, or jump as auto.offset.reset says: with latest they also \
             skip all that is left."
        ),
    );
    let count = resets.iter().map(skipped).fold(0, u64::saturating_add);
    let count = counted(count, "deleted offset");
    let time = time_skipped(earliest);
    screen.say(
        1,
        format!("Stop the group, and move it to the oldest record. This skips {count}{time}:"),
    );
    let keys: Vec<_> = case.iter().map(|(offset, _)| offset.key).collect();
    let numbers: Vec<_> = keys.iter().map(|key| key.partition.partition).collect();
    let GroupPartition { group, partition } = keys[0];
    screen.command(
        2,
        &kafka_tools::reset_offsets(group, &partition.topic, &numbers, None),
    );
}

fn beyond_end(offset: &GroupOffset, standing: &Standing, screen: &mut Screen) {
    let end = standing.extent.end;
    let distance = counted(offset.commit.offset - end, "offset");
    screen.say(
        1,
        format!(
            "This copy of the log ends at offset {end}, {distance} earlier. The log lost its end, \
             or the topic was created again, or another broker has a longer copy. Consumers get \
             OffsetOutOfRangeException, and once the log has grown they miss the new records below \
             their offset."
        ),
    );
    screen.say(
        1,
        "If no copy is longer, stop the group and move it back to the end. This skips nothing:",
    );
    if let Some(command) = offset.reset_command() {
        screen.command(2, &command);
    }
}

fn open_transaction(standing: &Standing, open: &Open, screen: &mut Screen) {
    let transaction = OpenIn(standing.partition, open);
    let name = transaction.name();
    let stable = open.last_stable_offset;
    let blocked = counted(standing.extent.high_watermark - stable, "offset");
    screen.say(
        1,
        format!(
            "Consumers with read_committed wait at offset {stable}, because {name} is open. It \
             blocks {blocked}, and moving the group does not help."
        ),
    );
    let (words, command) = transaction.outlook();
    screen.say(1, words);
    if let Some(command) = command {
        screen.command(2, &command);
    }
}

fn damage_ahead(
    standing: &Standing,
    damage: &Damage,
    copy: Option<&DamagedCopy>,
    screen: &mut Screen,
) {
    let offsets = damage.offsets;
    let code = damage.problem.code().name();
    let effect = if damage.stops_consumers {
        format!("The log is corrupt at {offsets} ({code}). Consumers fail there, again and again.")
    } else {
        format!(
            "The log has lost {offsets} ({code}). Consumers pass over the gap without an error."
        )
    };
    match copy {
        Some(copy) => {
            screen.say(1, effect);
            copy.offer_leadership(screen);
            screen.say(1, "To see what can be repaired:");
        }
        None => screen.say(1, format!("{effect} To see what can be repaired:")),
    }
    let dir = shell_path(&standing.partition.dir);
    screen.command(2, &format!("kdump verify {dir}"));
}

fn skip_damage(offset: &GroupOffset, standing: &Standing, damage: &Damage, screen: &mut Screen) {
    let (Some(reset), Some(command)) = (standing.reset, offset.reset_command()) else {
        return;
    };
    let count = counted(skipped(&reset), "offset");
    let time = time_skipped(&reset);
    let mut words =
        format!("Or stop the group, and move it past the damage. This skips {count}{time}.");
    if !standing.has_arrived {
        let first = damage.offsets.first;
        let intact = first - offset.commit.offset;
        words += &format!(
            " The first {intact} are intact, so let the group reach offset {first} before you do \
             this."
        );
    }
    screen.say(1, words);
    screen.command(2, &command);
}
