//! The comparison of one partition's copies.

use serde_json::{Value, json};

use super::Report;
use super::json::{Place, line, merged, path};
use super::screen::Screen;
use super::words::{counted, joined, listed, name_of, or_dash, partition_name};
use crate::problem::shell_path;
use crate::query::diff::{Comparison, Copy, State};
use crate::types::LeaderEpoch;

fn last_epoch(copy: &Copy) -> Option<LeaderEpoch> {
    Some(copy.partition.last_epoch(copy.extent.leader_epoch))
        .filter(|epoch| *epoch != LeaderEpoch::NONE)
}

impl Report for Comparison<'_> {
    fn json(&self) -> Value {
        let copy = |copy: &Copy| {
            json!({
                "dir": path(&copy.partition.label()),
                "log_start_offset": copy.extent.start,
                "high_watermark": copy.extent.high_watermark,
                "high_watermark_source": copy.extent.high_watermark_source(),
                "log_end_offset": copy.extent.end,
                "leader_epoch": copy.leader_epoch,
                "last_leader_epoch": last_epoch(copy),
            })
        };
        let fields = json!({
            "state": self.state,
            "offset": self.offset,
            "differs_by_compaction": self.differs_by_compaction,
            "copies": self.copies.iter().map(copy).collect::<Vec<_>>(),
        });
        let first = self.copies[0].partition;
        line(
            "replicas",
            first.topic_partition(),
            Place::Dir(&first.dir),
            fields,
        )
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let each = |cell: fn(&Copy) -> String| joined(self.copies.iter().map(cell), " / ");
        vec![
            ("partition", partition_name(self.copies[0].partition)),
            ("state", name_of(self.state)),
            ("from offset", or_dash(self.offset)),
            ("epochs there", each(|copy| or_dash(copy.leader_epoch))),
            ("starts", each(|copy| copy.extent.start.to_string())),
            (
                "high watermarks",
                each(|copy| copy.extent.high_watermark.to_string()),
            ),
            ("ends", each(|copy| copy.extent.end.to_string())),
        ]
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.explain(screen))
    }
}

impl Comparison<'_> {
    fn explain(&self, screen: &mut Screen) {
        let (offset, copies) = (or_dash(self.offset), self.copies.len());
        let state = match self.state {
            State::Identical => format!("identical in {copies} copies"),
            State::Behind => format!("behind from offset {offset}"),
            State::Diverged => format!("DIVERGED from offset {offset}"),
            State::Missing => "missing: only one side has it".into(),
        };
        let aside = if self.differs_by_compaction {
            ", but for what compaction removed from some"
        } else {
            ""
        };
        screen.item(
            0,
            format!(
                "{}: {state}{aside}",
                partition_name(self.copies[0].partition)
            ),
        );
        for copy in &self.copies {
            let (extent, dir) = (copy.extent, copy.partition.label());
            let there = self.offset.zip(copy.leader_epoch).map(|(offset, epoch)| {
                format!(
                    " It has {} from there on, starting in epoch {epoch}.",
                    counted(extent.end - offset, "offset")
                )
            });
            screen.item(
                1,
                format!(
                    "{}: start {}, high watermark {} ({}), end {}, last epoch {}.{}",
                    dir.display(),
                    extent.start,
                    extent.high_watermark,
                    extent.high_watermark_source(),
                    extent.end,
                    or_dash(last_epoch(copy)),
                    there.unwrap_or_default()
                ),
            );
        }
        // What an election or acks=1 lost is on the copy that the oldest leader wrote.
        let holders = self
            .copies
            .iter()
            .filter(|copy| copy.leader_epoch.is_some());
        if let Some(loser) = holders.min_by_key(|copy| (copy.leader_epoch, -copy.extent.end.0)) {
            screen.say(1, "To save the records that the other copies may lack:");
            let dir = shell_path(&loser.partition.label());
            screen.command(
                2,
                &format!("kdump cat {dir} --from-offset {offset} --isolation none --json"),
            );
        }
        screen.gap();
    }
}

/// All the comparisons of a run.
pub struct Summary<'a> {
    pub comparisons: &'a [Comparison<'a>],
    /// The partitions that could not be read.
    pub failed: usize,
    /// Those with damage, where the copies could not be compared in full.
    pub damaged: usize,
}

/// From the worst.
pub const STATES: [State; 4] = [
    State::Diverged,
    State::Behind,
    State::Missing,
    State::Identical,
];

impl Summary<'_> {
    fn in_state(&self, state: State) -> impl Iterator<Item = &Comparison<'_>> {
        self.comparisons
            .iter()
            .filter(move |comparison| comparison.state == state)
    }

    /// What differs, with the worst first. Identical partitions are only counted, unless there is just one.
    pub fn explain(&self, screen: &mut Screen) {
        let all = STATES.into_iter().flat_map(|state| self.in_state(state));
        all.filter(|it| it.state != State::Identical || self.comparisons.len() == 1)
            .for_each(|it| it.explain(screen));
    }
}

impl Report for Summary<'_> {
    fn json(&self) -> Value {
        let counts = STATES
            .into_iter()
            .map(|state| (name_of(state), self.in_state(state).count().into()))
            .collect();
        let start =
            json!({ "type": "summary", "partitions": self.comparisons.len() + self.failed });
        merged([
            start,
            Value::Object(counts),
            json!({ "damaged": self.damaged, "unreadable": self.failed }),
        ])
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        let part = |state| {
            let names = || {
                self.in_state(state)
                    .map(|it| partition_name(it.copies[0].partition))
            };
            let which = if state == State::Identical {
                String::new()
            } else {
                format!(" ({})", listed(names(), 3))
            };
            Some(names().count())
                .filter(|count| *count > 0)
                .map(|count| format!("{count} {}{which}", name_of(state)))
        };
        let failed = (self.failed > 0).then(|| format!("{} unreadable", self.failed));
        let parts = joined(STATES.into_iter().filter_map(part).chain(failed), ", ");
        let damaged = (self.damaged > 0).then(|| {
            format!(
                " Damaged offsets of {} were left out.",
                counted(self.damaged, "partition")
            )
        });
        format!(
            "Compared {}: {parts}.{}",
            counted(self.comparisons.len() + self.failed, "partition"),
            damaged.unwrap_or_default()
        )
    }
}
