//! One line for each thing that a new log has done with a stretch of the old one.

use std::path::{Path, PathBuf};

use crate::lines::common::{InDir, InFile, InFileOrDir, PathText};
use crate::lines::{JsonLine, changing};
use crate::plan::salvage::copy::unreadable;
use crate::plan::salvage::correction::{Correction, Odds};
use crate::plan::salvage::dropped::{Dropped, Reason};
use crate::plan::salvage::gaps::{Gap, Loss};
use crate::plan::salvage::markers::{Evidence, NewMarker};
use crate::plan::salvage::new_log::NewLog;
use crate::plan::salvage::run::Run;
use crate::render::Report;
use crate::render::screen::Screen;
use crate::render::words::{bytes, file_name, joined, or_dash};
use crate::types::Position;

/// A fact about a new log, with its place and its words.
pub struct Detail<'a> {
    log: &'a NewLog,
    /// The file that it is about, if not the whole partition.
    file: Option<PathBuf>,
    position: Option<Position>,
    pub fact: Fact<'a>,
    /// The offsets that it is about, in words.
    offsets: Option<String>,
    message: String,
}

/// What a line is about.
pub enum Fact<'a> {
    Repaired(&'a Run, Correction),
    /// With the file that keeps the bytes, if one does.
    Dropped(&'a Dropped, Option<PathBuf>),
    Filled(&'a Run),
    /// With the directory of the copy that could not be used.
    Diverged(&'a Gap, &'a Path),
    Lost(&'a Gap),
    Ended(&'a NewMarker),
}

impl Fact<'_> {
    /// The `type` of its line.
    fn name(&self) -> &'static str {
        match self {
            Self::Repaired(..) => "repaired",
            Self::Dropped(..) => "dropped",
            Self::Filled(..) => "filled",
            Self::Diverged(..) => "diverged",
            Self::Lost(..) => "lost",
            Self::Ended(..) => "ended",
        }
    }
}

/// All the lines of a new log. Its dropped bytes may have been kept in the directory `aside`.
pub fn details<'a>(log: &'a NewLog, aside: Option<&Path>) -> Vec<Detail<'a>> {
    let mut all = Vec::from_iter(corrections(log));
    all.extend(log.dropped.iter().map(|it| dropped(log, it, aside)));
    all.extend(fills(log));
    all.extend(divergences(log));
    all.extend(log.lost.iter().map(|it| lost(log, it)));
    all.extend(endings(log));
    all
}

/// The lines of the batches that were corrected.
pub fn corrections(log: &NewLog) -> impl Iterator<Item = Detail<'_>> {
    log.runs().flat_map(move |run| {
        let corrections = run.corrections.iter();
        corrections.map(move |it| repaired(log, run, *it))
    })
}

/// The lines of what was taken from other copies.
pub fn fills(log: &NewLog) -> impl Iterator<Item = Detail<'_>> {
    log.borrowed().map(|run| filled(log, run))
}

/// The lines of the copies that could not be used.
pub fn divergences(log: &NewLog) -> impl Iterator<Item = Detail<'_>> {
    let copies = log.diverged.iter();
    copies.map(|(copy, gap)| diverged(log, *copy, gap))
}

/// The lines of the transactions that get a marker.
pub fn endings(log: &NewLog) -> impl Iterator<Item = Detail<'_>> {
    log.markers.iter().map(|marker| ended(log, marker))
}

/// The offsets of a gap, in words.
pub fn gap_words(gap: &Gap) -> String {
    match gap.last {
        Some(_) => gap.offsets().to_string(),
        None => format!("offsets from {}", gap.first),
    }
}

fn repaired<'a>(log: &'a NewLog, run: &'a Run, correction: Correction) -> Detail<'a> {
    let mut message = match correction {
        Correction::FlippedBit { byte, mask } => {
            let bit = mask.trailing_zeros();
            format!("bit {bit} of byte {} was flipped", run.from + byte as u64)
        }
        Correction::WrongByte { byte, .. } => format!("byte {} was wrong", run.from + byte as u64),
        Correction::Length { stated, actual } => {
            format!("the length was {stated}, and the CRC holds at {actual}")
        }
        Correction::Magic { stated, actual } => {
            format!("the magic was {stated}, and the CRC holds for {actual}")
        }
        Correction::BaseOffset { stated, actual } => {
            format!("the base offset was {stated}, and only {actual} fits")
        }
        Correction::LeaderEpoch { stated, actual } => {
            format!("the leader epoch was {stated}, and only {actual} fits")
        }
    };
    if let Some(Odds(odds)) = correction.odds(run.bytes()) {
        message += &format!(". That is a guess: heavier damage looks the same 1 time in {odds}");
    }
    Detail {
        log,
        file: Some(log.file(run.origin)),
        position: Some(run.from),
        fact: Fact::Repaired(run, correction),
        offsets: Some(run.offsets.to_string()),
        message,
    }
}

fn dropped<'a>(log: &'a NewLog, dropped: &'a Dropped, aside: Option<&Path>) -> Detail<'a> {
    let mut message = match dropped.reason {
        Reason::Unreadable | Reason::Duplicate | Reason::Tail => dropped.cause.clone(),
        Reason::Replaced => "another copy has the real batches".into(),
        Reason::Refetched => "the broker fetches them again from the leader".into(),
        Reason::RuledOut => "a later leader was elected without them".into(),
        Reason::Outvoted => "the other replicas hold different records here".into(),
    };
    let mut kept_as = None;
    if let (Some(dir), Some(name)) = (aside, unreadable::name_for(log, dropped)) {
        let file = dir.join(name);
        message += &format!("; kept as {}", file.display());
        kept_as = Some(file);
    }
    Detail {
        log,
        file: Some(log.file(dropped.origin)),
        position: Some(dropped.from),
        fact: Fact::Dropped(dropped, kept_as),
        offsets: dropped.offsets.map(|offsets| offsets.to_string()),
        message,
    }
}

fn filled<'a>(log: &'a NewLog, run: &'a Run) -> Detail<'a> {
    Detail {
        log,
        file: Some(log.file(run.origin)),
        position: Some(run.from),
        fact: Fact::Filled(run),
        offsets: Some(run.offsets.to_string()),
        message: format!("{} taken from the replica", bytes(run.bytes())),
    }
}

fn diverged<'a>(log: &'a NewLog, copy: usize, gap: &'a Gap) -> Detail<'a> {
    let replica = &log.copies[copy];
    let label = replica.label();
    Detail {
        log,
        file: None,
        position: None,
        fact: Fact::Diverged(gap, &replica.dir),
        offsets: Some(gap_words(gap)),
        message: format!(
            "{} has diverged here, or cannot be shown to be the same log",
            label.display()
        ),
    }
}

fn lost<'a>(log: &'a NewLog, gap: &'a Gap) -> Detail<'a> {
    let mut detail = Detail {
        log,
        file: None,
        position: None,
        fact: Fact::Lost(gap),
        offsets: Some(gap_words(gap)),
        message: "no file holds them".into(),
    };
    if let Some(Loss::Unreadable(number)) = gap.loss {
        let dropped = &log.dropped[number];
        detail.file = Some(log.file(dropped.origin));
        detail.position = Some(dropped.from);
        detail.message = "in the dropped bytes".into();
    }
    detail
}

fn ended<'a>(log: &'a NewLog, new: &'a NewMarker) -> Detail<'a> {
    let done = if new.marker.aborts {
        "aborted"
    } else {
        "committed"
    };
    let why = match new.evidence {
        Evidence::TransactionIndex => "as the transaction index shows",
        Evidence::Coordinator => "as its coordinator's log shows",
        Evidence::None => {
            "because nothing tells how it ended. If it was committed, its records must be sent \
             again"
        }
    };
    let producer = new.producer_id;
    let first = new.first_offset;
    Detail {
        log,
        file: None,
        position: None,
        fact: Fact::Ended(new),
        offsets: Some(format!("offset {}", new.offset)),
        message: format!(
            "the transaction of producer {producer} from offset {first} is {done}, {why}"
        ),
    }
}

impl Detail<'_> {
    /// Its words within a step of `repair`.
    pub fn brief(&self) -> String {
        let offsets = or_dash(self.offsets.as_ref());
        format!("{} {offsets}: {}", self.fact.name(), self.message)
    }
}

impl Report for Detail<'_> {
    fn json(&self) -> JsonLine {
        let own = self.log.own();
        let place = match &self.file {
            Some(file) => InFileOrDir::File(InFile::new(own.topic_partition(), file)),
            None => InFileOrDir::Dir(InDir::new(own.topic_partition(), &own.dir)),
        };
        let position = self.position;
        let message = &self.message;
        match &self.fact {
            Fact::Repaired(run, correction) => JsonLine::of(&changing::Repaired {
                place,
                position,
                offsets: run.offsets,
                correction: *correction,
                odds: correction.odds(run.bytes()),
                message,
            }),
            Fact::Dropped(dropped, kept_as) => JsonLine::of(&changing::Dropped {
                place,
                position,
                bytes: dropped.bytes(),
                reason: dropped.reason,
                kept_as: kept_as.as_deref().map(PathText),
                offsets: dropped.offsets,
                message,
            }),
            Fact::Filled(run) => JsonLine::of(&changing::Filled {
                place,
                position,
                offsets: run.offsets,
                bytes: run.bytes(),
                message,
            }),
            Fact::Diverged(gap, replica) => JsonLine::of(&changing::Diverged {
                place,
                position,
                first_offset: gap.first,
                last_offset: gap.last,
                replica: PathText(replica),
                message,
            }),
            Fact::Lost(gap) => {
                let open_producer_ids = self.log.open_at_losses.producers_at(gap.first);
                JsonLine::of(&changing::Lost {
                    place,
                    position,
                    first_offset: gap.first,
                    last_offset: gap.last,
                    may_hold_marker: !open_producer_ids.is_empty(),
                    open_producer_ids,
                    message,
                })
            }
            Fact::Ended(new) => JsonLine::of(&changing::Ended {
                place,
                position,
                offset: new.offset,
                producer_id: new.producer_id,
                first_offset: new.first_offset,
                outcome: if new.marker.aborts { "abort" } else { "commit" },
                evidence: new.evidence,
                message,
            }),
        }
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        vec![
            ("what", self.fact.name().into()),
            ("offsets", or_dash(self.offsets.as_ref())),
            ("file", or_dash(self.file.as_deref().map(file_name))),
            ("byte", or_dash(self.position)),
            ("message", self.message.clone()),
        ]
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        let mut parts = Vec::from_iter(self.offsets.clone());
        if let (Some(file), Some(position)) = (&self.file, self.position) {
            parts.push(format!("{}, byte {position}", file.display()));
        }
        parts.push(self.message.clone());
        screen.labelled(&format!("{:8} ", self.fact.name()), joined(parts, ": "));
    }
}
