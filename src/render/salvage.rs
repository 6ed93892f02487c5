//! What `salvage` repairs, takes from replicas, leaves out and loses, and what to do with the copy.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Report;
use super::json::{Place, line, merged, path};
use super::screen::Screen;
use super::words::{bytes, counted, file_name, joined, or_dash, partition_name};
use crate::log::partition::Partition;
use crate::plan::salvage::Plan;
use crate::plan::salvage::copy::Copied;
use crate::plan::salvage::gaps::{Gap, Loss};
use crate::plan::salvage::markers::{Evidence, NewMarker};
use crate::plan::salvage::piece::{Repair, Run, Scrap};
use crate::problem::shell_path;
use crate::store::or_current;
use crate::types::{OffsetRange, Position, ProducerId};

/// One line of the plan.
pub struct Step<'a> {
    partition: &'a Partition,
    kind: &'static str,
    /// The file and byte that it is about, if not the whole partition.
    place: Option<(PathBuf, Position)>,
    offsets: Option<String>,
    message: String,
    fields: Value,
}

pub(super) fn gap_words(gap: &Gap) -> String {
    gap.last
        .map_or(format!("offsets from {}", gap.first), |last| {
            OffsetRange {
                first: gap.first,
                last,
            }
            .to_string()
        })
}

fn repair_words(repair: Repair, batch: Position) -> String {
    match repair {
        Repair::FlippedBit { byte, mask } => {
            format!(
                "bit {} of byte {} was flipped",
                mask.trailing_zeros(),
                batch + byte as u64
            )
        }
        Repair::WrongByte { byte, .. } => format!("byte {} was wrong", batch + byte as u64),
        Repair::Length { stated, actual } => {
            format!("the length was {stated}, and the CRC holds at {actual}")
        }
        Repair::Magic { stated, actual } => {
            format!("the magic was {stated}, and the CRC holds for {actual}")
        }
        Repair::BaseOffset { stated, actual } => {
            format!("the base offset was {stated}, and only {actual} fits")
        }
        Repair::LeaderEpoch { stated, actual } => {
            format!("the leader epoch was {stated}, and only {actual} fits")
        }
    }
}

impl<'a> Step<'a> {
    fn of_run(
        plan: &'a Plan,
        kind: &'static str,
        run: &Run,
        message: String,
        fields: Value,
    ) -> Self {
        let (place, fields) = (
            Some((plan.file(run.origin), run.from)),
            merged([json!(run.offsets), fields]),
        );
        Self {
            partition: plan.own(),
            kind,
            place,
            offsets: Some(run.offsets.to_string()),
            message,
            fields,
        }
    }

    fn of_gap(
        plan: &'a Plan,
        kind: &'static str,
        gap: &Gap,
        message: String,
        fields: Value,
    ) -> Self {
        let fields = merged([
            json!({ "first_offset": gap.first, "last_offset": gap.last }),
            fields,
        ]);
        Self {
            partition: plan.own(),
            kind,
            place: None,
            offsets: Some(gap_words(gap)),
            message,
            fields,
        }
    }

    /// All the lines of a plan. The scraps may have been kept in the directory `aside`.
    pub fn all(plan: &'a Plan, aside: Option<&Path>) -> Vec<Self> {
        let repaired = plan.runs().flat_map(|run| {
            run.repairs
                .iter()
                .map(|repair| Self::repaired(plan, run, *repair))
        });
        let names: HashMap<_, _> = plan.unreadable().collect();
        let kept_as = |number| {
            aside
                .zip(names.get(&number))
                .map(|(dir, name)| dir.join(name))
        };
        let dropped = plan
            .scraps
            .iter()
            .enumerate()
            .map(|(number, scrap)| Self::dropped(plan, scrap, kept_as(number).as_deref()));
        let filled = plan
            .runs()
            .filter(|run| !run.origin.is_own())
            .map(|run| Self::filled(plan, run));
        let diverged = plan
            .diverged
            .iter()
            .map(|(copy, gap)| Self::diverged(plan, &plan.copies[*copy], gap));
        let lost = plan
            .lost
            .iter()
            .zip(&plan.open_at_loss)
            .map(|(gap, open)| Self::lost(plan, gap, open));
        let ended = plan.markers.iter().map(|marker| Self::ended(plan, marker));
        repaired
            .chain(dropped)
            .chain(filled)
            .chain(diverged)
            .chain(lost)
            .chain(ended)
            .collect()
    }

    /// Its words within a step of `repair`, which tells by itself what is dropped and lost.
    pub(super) fn aside(&self) -> Option<String> {
        (!["dropped", "lost"].contains(&self.kind)).then(|| {
            format!(
                "{} {}: {}",
                self.kind,
                or_dash(self.offsets.as_ref()),
                self.message
            )
        })
    }

    fn ended(plan: &'a Plan, new: &NewMarker) -> Self {
        let (producer, first) = (new.transaction.producer_id, new.transaction.first_offset);
        let (outcome, how) = if new.marker.aborts {
            ("aborted", "abort")
        } else {
            ("committed", "commit")
        };
        let why = match new.evidence {
            Evidence::TransactionIndex => "as the transaction index shows",
            Evidence::Coordinator => "as its coordinator's log shows",
            Evidence::None => {
                "because nothing tells how it ended. If it was committed, its records must be sent again"
            }
        };
        let fields = json!({ "offset": new.offset, "producer_id": producer, "first_offset": first, "outcome": how, "evidence": new.evidence });
        let message = format!(
            "the transaction of producer {producer} from offset {first} is {outcome}, {why}"
        );
        Self {
            partition: plan.own(),
            kind: "ended",
            place: None,
            offsets: Some(format!("offset {}", new.offset)),
            message,
            fields,
        }
    }

    fn repaired(plan: &'a Plan, run: &Run, repair: Repair) -> Self {
        Self::of_run(
            plan,
            "repaired",
            run,
            repair_words(repair, run.from),
            json!(repair),
        )
    }

    pub fn filled(plan: &'a Plan, run: &Run) -> Self {
        let message = format!("{} taken from the replica", bytes(run.bytes()));
        Self::of_run(
            plan,
            "filled",
            run,
            message,
            json!({ "bytes": run.bytes() }),
        )
    }

    pub fn dropped(plan: &'a Plan, scrap: &Scrap, kept_as: Option<&Path>) -> Self {
        let kept = kept_as
            .map(|file| format!("; kept as {}", file.display()))
            .unwrap_or_default();
        Self {
            partition: plan.own(),
            kind: "dropped",
            place: Some((plan.file(scrap.origin), scrap.from)),
            offsets: None,
            message: format!("{}{kept}", scrap.cause),
            fields: json!({ "bytes": scrap.to - scrap.from, "reason": scrap.kind, "kept_as": kept_as.map(path) }),
        }
    }

    pub fn diverged(plan: &'a Plan, replica: &Partition, gap: &Gap) -> Self {
        let message = format!(
            "{} has diverged here, or cannot be shown to be the same log",
            replica.label().display()
        );
        Self::of_gap(
            plan,
            "diverged",
            gap,
            message,
            json!({ "replica": path(&replica.dir) }),
        )
    }

    pub fn lost(plan: &'a Plan, gap: &Gap, open: &[ProducerId]) -> Self {
        let scrap = if let Some(Loss::Unreadable(number)) = gap.loss {
            plan.scraps.get(number)
        } else {
            None
        };
        let message = String::from(if scrap.is_some() {
            "in the dropped bytes"
        } else {
            "no file holds them"
        });
        let fields = json!({ "may_hold_marker": !open.is_empty(), "open_producer_ids": open });
        let place = scrap.map(|scrap| (plan.file(scrap.origin), scrap.from));
        Self {
            place,
            ..Self::of_gap(plan, "lost", gap, message, fields)
        }
    }
}

impl Report for Step<'_> {
    fn json(&self) -> Value {
        let place = self
            .place
            .as_ref()
            .map_or(Place::Dir(&self.partition.dir), |(file, _)| {
                Place::File(file)
            });
        let position = json!({ "position": self.place.as_ref().map(|(_, position)| position) });
        let fields = merged([
            position,
            self.fields.clone(),
            json!({ "message": self.message }),
        ]);
        line(self.kind, self.partition.topic_partition(), place, fields)
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        vec![
            ("what", self.kind.into()),
            ("offsets", or_dash(self.offsets.as_ref())),
            (
                "file",
                or_dash(self.place.as_ref().map(|(file, _)| file_name(file))),
            ),
            (
                "byte",
                or_dash(self.place.as_ref().map(|(_, position)| position)),
            ),
            ("message", self.message.clone()),
        ]
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        let place = self
            .place
            .as_ref()
            .map(|(file, position)| format!("{}, byte {position}", file.display()));
        let parts = [self.offsets.clone(), place, Some(self.message.clone())];
        screen.labelled(
            &format!("{:8} ", self.kind),
            joined(parts.into_iter().flatten(), ": "),
        );
    }
}

pub struct Summary<'a> {
    pub plan: &'a Plan,
    pub copied: &'a Copied,
    /// The damaged partition's directory, by a path that ends in its name.
    pub dir: &'a Path,
    pub out: Option<&'a Path>,
    pub needed_bytes: u64,
    pub is_written: bool,
    pub damaged_only: bool,
}

impl Summary<'_> {
    fn changed_segments(&self) -> usize {
        self.plan
            .segments
            .iter()
            .filter(|segment| !segment.is_unchanged)
            .count()
    }

    fn lost_offsets(&self) -> Option<u64> {
        self.plan
            .lost
            .iter()
            .map(|gap| gap.last.map(|_| gap.offsets().count()))
            .sum()
    }

    /// The shell command that puts the copy in place. The original goes beside it, out of the log directory.
    fn command(&self, out: &Path) -> Option<String> {
        // Under the original's name a broker would erase the copy, or leave it aside.
        if self
            .plan
            .own()
            .name
            .as_ref()
            .is_some_and(|name| !name.is_current())
        {
            return None;
        }
        let absolute = |path: &Path| -> PathBuf {
            std::path::absolute(or_current(path))
                .unwrap_or(path.into())
                .components()
                .collect()
        };
        let (dir, out) = (absolute(self.dir), absolute(out));
        let mut aside = out.clone();
        aside.as_mut_os_string().push(".original");
        let [dir_word, out_word, aside] = [&dir, &out, &aside].map(|path| shell_path(path));
        if !self.damaged_only {
            return Some(format!(
                "mkdir {aside} && mv {dir_word} {aside}/ && mv {out_word} {dir_word}"
            ));
        }
        let replaced = self.copied.replaced.iter().chain(&self.copied.superseded);
        let replaced: Vec<_> = replaced.map(|name| shell_path(&dir.join(name))).collect();
        let set_aside = (!replaced.is_empty())
            .then(|| format!("mkdir {aside} && mv {} {aside}/", replaced.join(" ")));
        let install = (self.copied.files > 0).then(|| format!("mv {out_word}/* {dir_word}/"));
        [set_aside, install]
            .into_iter()
            .flatten()
            .reduce(|first, second| format!("{first} && {second}"))
    }
}

impl Report for Summary<'_> {
    fn json(&self) -> Value {
        let (plan, names) = (self.plan, |names: &[std::ffi::OsString]| -> Vec<_> {
            names.iter().map(|name| path(Path::new(name))).collect()
        });
        let fields = json!({
            "out": self.out.map(path),
            "written": self.is_written,
            "segments": plan.segments.len(),
            "changed_segments": self.changed_segments(),
            "bytes": plan.segments.iter().map(|segment| segment.bytes).sum::<u64>(),
            "needed_bytes": self.needed_bytes,
            "log_end_offset": plan.end,
            "lost_offsets": self.lost_offsets(),
            "superseded": names(&self.copied.superseded),
            "left_behind": names(&self.copied.left_behind),
            "command": self.out.filter(|_| self.is_written).and_then(|out| self.command(out)),
        });
        line(
            "summary",
            plan.own().topic_partition(),
            Place::Dir(&plan.own().dir),
            fields,
        )
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        let (plan, copied) = (self.plan, self.copied);
        let lost = self
            .lost_offsets()
            .map_or("an unknown number of offsets".into(), |count| {
                counted(count, "offset")
            });
        let (name, segments) = (
            partition_name(plan.own()),
            counted(plan.segments.len(), "segment"),
        );
        let mut say = |text: String| screen.say(0, text);
        say(format!(
            "{name}: {segments}, {} changed; {lost} lost",
            self.changed_segments()
        ));
        if plan.lost.last().is_some_and(|gap| gap.first >= plan.end) {
            say(format!(
                "The copy ends before offset {}: a leader would give the lost offsets to new records.",
                plan.end
            ));
        }
        if !copied.left_behind.is_empty() {
            say(format!(
                "Not copied: {}",
                joined(copied.left_behind.iter().map(|name| name.display()), ", ")
            ));
        }
        let Some(out) = self.out.filter(|_| self.is_written) else {
            return say(format!(
                "Nothing was written. The copy needs about {}.",
                bytes(self.needed_bytes)
            ));
        };
        say(format!(
            "Wrote {} to {}.",
            counted(copied.files, "file"),
            out.display()
        ));
        if plan
            .own()
            .name
            .as_ref()
            .is_some_and(|name| !name.is_current())
        {
            say("The broker does not serve the original's directory. To bring the copy back, use `kdump restore`."
                .into());
        } else if let Some(command) = self.command(out) {
            say("Where a healthy in-sync replica exists, re-replicating from it is better.".into());
            say("Otherwise stop the broker, put the copy in place, and start the broker:".into());
            screen.command(1, &command);
        }
    }
}
