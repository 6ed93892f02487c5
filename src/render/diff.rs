//! The comparison of one partition's copies.

use std::path::Path;

use super::Report;
use super::buffer::harmless;
use super::screen::Screen;
use super::words::{counted, joined, listed, name_of, or_dash};
use crate::lines::JsonLine;
use crate::lines::common::InDir;
use crate::lines::verifying::{DiffSummary, Replicas};
use crate::problem::shell_path;
use crate::query::diff::{Compared, CopyLine, State};

/// From the worst.
pub const STATES: [State; 4] = [
    State::Diverged,
    State::Behind,
    State::Missing,
    State::Identical,
];

impl Report for Compared {
    fn json(&self) -> JsonLine {
        JsonLine::of(&Replicas {
            place: InDir::new(self.name.as_ref(), Path::new(&self.copies[0].dir)),
            state: self.state,
            offset: self.offset,
            offset_is_exact: self.offset_is_exact,
            differs_by_compaction: self.differs_by_compaction,
            copies: &self.copies,
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        let each = |cell: fn(&CopyLine) -> String| joined(self.copies.iter().map(cell), " / ");
        vec![
            ("partition", self.title()),
            ("state", name_of(self.state)),
            ("from offset", or_dash(self.offset)),
            ("epochs there", each(|it| or_dash(it.leader_epoch))),
            ("starts", each(|it| it.log_start_offset.to_string())),
            ("high watermarks", each(|it| it.high_watermark.to_string())),
            ("ends", each(|it| it.log_end_offset.to_string())),
        ]
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.explain(screen))
    }
}

impl Compared {
    /// `topic-partition`, or the first path if that does not tell.
    fn title(&self) -> String {
        match &self.name {
            Some(name) => harmless(&name.to_string()),
            None => harmless(&self.copies[0].dir),
        }
    }

    fn explain(&self, screen: &mut Screen) {
        let offset = or_dash(self.offset);
        let mut state = match self.state {
            State::Identical => format!("identical in {} copies", self.copies.len()),
            State::Behind => format!("behind from offset {offset}"),
            State::Diverged if self.offset_is_exact => format!("DIVERGED from offset {offset}"),
            State::Diverged => format!("DIVERGED at offset {offset} or soon after it"),
            State::Missing => "missing: only one side has it".into(),
        };
        if self.differs_by_compaction {
            state += ", but for what compaction removed from some";
        }
        screen.item(0, format!("{}: {state}", self.title()));
        for copy in &self.copies {
            let mut words = format!(
                "{}: start {}, high watermark {} ({}), end {}, last epoch {}.",
                copy.dir,
                copy.log_start_offset,
                copy.high_watermark,
                copy.high_watermark_source,
                copy.log_end_offset,
                or_dash(copy.last_leader_epoch),
            );
            if let Some(offset) = self.offset
                && let Some(epoch) = copy.leader_epoch
            {
                let rest = counted(copy.log_end_offset - offset, "offset");
                words += &format!(" It has {rest} from there on, starting in epoch {epoch}.");
            }
            screen.item(1, words);
        }
        if let Some((place, dir)) = &self.richest {
            let host = match self.copies[*place].dir.strip_suffix(dir.as_str()) {
                Some("") | None => String::new(),
                Some(source) => {
                    format!(", run this on the host of {}", source.trim_end_matches(':'))
                }
            };
            let lead = format!("To save the records that the other copies may lack{host}:");
            screen.say(1, lead);
            let dir = shell_path(Path::new(dir));
            let command = format!("kdump cat {dir} --from-offset {offset} --isolation none --json");
            screen.command(2, &command);
        }
        screen.gap();
    }
}

/// All the comparisons of a run.
pub struct Summary<'a> {
    pub comparisons: &'a [Compared],
    /// The partitions that could not be read.
    pub failed: usize,
    /// Those with damage, where the copies could not be compared in full.
    pub damaged: usize,
    /// Those that are assigned to only one of the brokers.
    pub unshared: usize,
}

impl Summary<'_> {
    /// The comparisons that came to this state.
    pub fn in_state(&self, state: State) -> impl Iterator<Item = &Compared> {
        self.comparisons.iter().filter(move |it| it.state == state)
    }

    /// What differs, with the worst first. Identical partitions are only counted, unless there is
    /// just one.
    pub fn explain(&self, screen: &mut Screen) {
        for state in STATES {
            if state != State::Identical || self.comparisons.len() == 1 {
                for comparison in self.in_state(state) {
                    comparison.explain(screen);
                }
            }
        }
    }
}

impl Report for Summary<'_> {
    fn json(&self) -> JsonLine {
        JsonLine::of(&DiffSummary {
            partitions: self.comparisons.len() + self.failed,
            diverged: self.in_state(State::Diverged).count(),
            behind: self.in_state(State::Behind).count(),
            missing: self.in_state(State::Missing).count(),
            identical: self.in_state(State::Identical).count(),
            damaged: self.damaged,
            unreadable: self.failed,
            unshared: self.unshared,
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn text(&self) -> String {
        let mut parts = Vec::new();
        for state in STATES {
            let count = self.in_state(state).count();
            if count == 0 {
                continue;
            }
            let mut part = format!("{count} {}", name_of(state));
            if state != State::Identical {
                let names = listed(self.in_state(state).map(Compared::title), 3);
                part += &format!(" ({names})");
            }
            parts.push(part);
        }
        if self.failed > 0 {
            parts.push(format!("{} unreadable", self.failed));
        }
        let all = counted(self.comparisons.len() + self.failed, "partition");
        let mut text = format!("Compared {all}: {}.", parts.join(", "));
        if self.damaged > 0 {
            let damaged = counted(self.damaged, "partition");
            text += &format!(" Damaged offsets of {damaged} were left out.");
        }
        if self.unshared > 0 {
            let unshared = counted(self.unshared, "partition");
            text += &format!(" Left out {unshared} that these brokers do not share.");
        }
        text
    }
}
