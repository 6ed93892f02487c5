//! The comparison of one partition's copies.

use serde_json::{Value, json};

use super::Report;
use super::json::{Place, line, path};
use super::words::{counted, joined, name_of, or_dash, partition_name};
use crate::problem::shell_path;
use crate::query::diff::{Comparison, Copy, State};
use crate::types::LeaderEpoch;

fn last_epoch(copy: &Copy) -> Option<LeaderEpoch> {
    Some(copy.partition.last_epoch(copy.extent.leader_epoch)).filter(|epoch| *epoch != LeaderEpoch::NONE)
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
        line("replicas", first.topic_partition(), Place::Dir(&first.dir), fields)
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let each = |cell: fn(&Copy) -> String| joined(self.copies.iter().map(cell), " / ");
        vec![
            ("partition", partition_name(self.copies[0].partition)),
            ("state", name_of(self.state)),
            ("from offset", or_dash(self.offset)),
            ("epochs there", each(|copy| or_dash(copy.leader_epoch))),
            ("starts", each(|copy| copy.extent.start.to_string())),
            ("high watermarks", each(|copy| copy.extent.high_watermark.to_string())),
            ("ends", each(|copy| copy.extent.end.to_string())),
        ]
    }

    fn text(&self) -> String {
        let (offset, copies) = (or_dash(self.offset), self.copies.len());
        let state = match self.state {
            State::Identical => format!("identical in {copies} copies"),
            State::Behind => format!("behind from offset {offset}"),
            State::Diverged => format!("DIVERGED from offset {offset}"),
            State::Missing => "missing: only one side has it".into(),
        };
        let aside = if self.differs_by_compaction { ", but for what compaction removed from some" } else { "" };
        let mut lines = vec![format!("{}: {state}{aside}", partition_name(self.copies[0].partition))];
        for copy in &self.copies {
            let (extent, dir) = (copy.extent, copy.partition.label());
            let there = self.offset.zip(copy.leader_epoch);
            let there = there.map(|(offset, epoch)| {
                format!("; {} from there, starting in epoch {epoch}", counted(extent.end - offset, "offset"))
            });
            lines.push(format!(
                "{}: start {}, high watermark {} ({}), end {}, last epoch {}{}",
                dir.display(),
                extent.start,
                extent.high_watermark,
                extent.high_watermark_source(),
                extent.end,
                or_dash(last_epoch(copy)),
                there.unwrap_or_default()
            ));
        }
        // What an election or acks=1 lost is on the copy that the oldest leader wrote.
        let loser = self
            .copies
            .iter()
            .filter(|copy| copy.leader_epoch.is_some())
            .min_by_key(|copy| (copy.leader_epoch, -copy.extent.end.0));
        lines.extend(loser.map(|copy| {
            format!(
                "to export: kdump cat {} --from-offset {offset} --isolation none --json",
                shell_path(&copy.partition.label())
            )
        }));
        lines.join("\n  ")
    }
}
