//! One line for each thing that a new log has done with a stretch of the old one.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::plan::salvage::copy::unreadable;
use crate::plan::salvage::correction::{Correction, Odds};
use crate::plan::salvage::dropped::{Dropped, Reason};
use crate::plan::salvage::gaps::{Gap, Loss};
use crate::plan::salvage::markers::{Evidence, NewMarker};
use crate::plan::salvage::new_log::{Lost, NewLog};
use crate::plan::salvage::run::Run;
use crate::render::Report;
use crate::render::json::{Place, line, path};
use crate::render::screen::Screen;
use crate::render::words::{bytes, file_name, joined, or_dash};
use crate::types::{Offset, OffsetRange, Position, ProducerId};

/// A fact about a new log, with its place and its words.
#[derive(Serialize)]
pub struct Detail<'a> {
    #[serde(skip)]
    log: &'a NewLog,
    /// The file that it is about, if not the whole partition.
    #[serde(skip)]
    file: Option<PathBuf>,
    position: Option<Position>,
    #[serde(flatten)]
    pub fact: Fact<'a>,
    /// The offsets that it is about, in words.
    #[serde(skip)]
    offsets: Option<String>,
    message: String,
}

/// The fields of each kind of line.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Fact<'a> {
    Repaired {
        #[serde(flatten)]
        offsets: OffsetRange,
        #[serde(flatten)]
        correction: Correction,
        /// The correction is false once in so many times. Null if it is no guess.
        odds: Option<Odds>,
    },
    Dropped {
        bytes: u64,
        reason: Reason,
        kept_as: Option<Value>,
        #[serde(flatten)]
        offsets: Option<OffsetRange>,
    },
    Filled {
        #[serde(flatten)]
        offsets: OffsetRange,
        bytes: u64,
    },
    Diverged {
        first_offset: Offset,
        last_offset: Option<Offset>,
        replica: Value,
    },
    Lost {
        first_offset: Offset,
        last_offset: Option<Offset>,
        may_hold_marker: bool,
        open_producer_ids: &'a [ProducerId],
    },
    Ended {
        offset: Offset,
        producer_id: ProducerId,
        first_offset: Offset,
        outcome: &'static str,
        evidence: Evidence,
    },
}

impl Fact<'_> {
    /// The `type` of its line.
    fn name(&self) -> &'static str {
        match self {
            Self::Repaired { .. } => "repaired",
            Self::Dropped { .. } => "dropped",
            Self::Filled { .. } => "filled",
            Self::Diverged { .. } => "diverged",
            Self::Lost { .. } => "lost",
            Self::Ended { .. } => "ended",
        }
    }
}

/// All the lines of a new log. Its dropped bytes may have been kept in the directory `aside`.
pub fn details<'a>(log: &'a NewLog, aside: Option<&Path>) -> Vec<Detail<'a>> {
    let mut all = Vec::new();
    for run in log.runs() {
        for correction in &run.corrections {
            all.push(repaired(log, run, *correction));
        }
    }
    all.extend(log.dropped.iter().map(|it| dropped(log, it, aside)));
    all.extend(log.borrowed().map(|run| filled(log, run)));
    all.extend(
        log.diverged
            .iter()
            .map(|(copy, gap)| diverged(log, *copy, gap)),
    );
    all.extend(log.lost.iter().map(|it| lost(log, it)));
    all.extend(log.markers.iter().map(|marker| ended(log, marker)));
    all
}

/// The offsets of a gap, in words.
pub fn gap_words(gap: &Gap) -> String {
    match gap.last {
        Some(_) => gap.offsets().to_string(),
        None => format!("offsets from {}", gap.first),
    }
}

fn repaired<'a>(log: &'a NewLog, run: &Run, correction: Correction) -> Detail<'a> {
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
    let odds = correction.odds(run.bytes());
    if let Some(Odds(odds)) = odds {
        message += &format!(". That is a guess: heavier damage looks the same 1 time in {odds}");
    }
    Detail {
        log,
        file: Some(log.file(run.origin)),
        position: Some(run.from),
        fact: Fact::Repaired {
            offsets: run.offsets,
            correction,
            odds,
        },
        offsets: Some(run.offsets.to_string()),
        message,
    }
}

fn dropped<'a>(log: &'a NewLog, dropped: &Dropped, aside: Option<&Path>) -> Detail<'a> {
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
        kept_as = Some(path(&file));
    }
    Detail {
        log,
        file: Some(log.file(dropped.origin)),
        position: Some(dropped.from),
        fact: Fact::Dropped {
            bytes: dropped.bytes(),
            reason: dropped.reason,
            kept_as,
            offsets: dropped.offsets,
        },
        offsets: dropped.offsets.map(|offsets| offsets.to_string()),
        message,
    }
}

fn filled<'a>(log: &'a NewLog, run: &Run) -> Detail<'a> {
    Detail {
        log,
        file: Some(log.file(run.origin)),
        position: Some(run.from),
        fact: Fact::Filled {
            offsets: run.offsets,
            bytes: run.bytes(),
        },
        offsets: Some(run.offsets.to_string()),
        message: format!("{} taken from the replica", bytes(run.bytes())),
    }
}

fn diverged<'a>(log: &'a NewLog, copy: usize, gap: &Gap) -> Detail<'a> {
    let replica = &log.copies[copy];
    let label = replica.label();
    Detail {
        log,
        file: None,
        position: None,
        fact: Fact::Diverged {
            first_offset: gap.first,
            last_offset: gap.last,
            replica: path(&replica.dir),
        },
        offsets: Some(gap_words(gap)),
        message: format!(
            "{} has diverged here, or cannot be shown to be the same log",
            label.display()
        ),
    }
}

fn lost<'a>(log: &'a NewLog, lost: &'a Lost) -> Detail<'a> {
    let mut detail = Detail {
        log,
        file: None,
        position: None,
        fact: Fact::Lost {
            first_offset: lost.gap.first,
            last_offset: lost.gap.last,
            may_hold_marker: !lost.open_producers.is_empty(),
            open_producer_ids: &lost.open_producers,
        },
        offsets: Some(gap_words(&lost.gap)),
        message: "no file holds them".into(),
    };
    if let Some(Loss::Unreadable(number)) = lost.gap.loss {
        let dropped = &log.dropped[number];
        detail.file = Some(log.file(dropped.origin));
        detail.position = Some(dropped.from);
        detail.message = "in the dropped bytes".into();
    }
    detail
}

fn ended<'a>(log: &'a NewLog, new: &NewMarker) -> Detail<'a> {
    let (outcome, done) = if new.marker.aborts {
        ("abort", "aborted")
    } else {
        ("commit", "committed")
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
        fact: Fact::Ended {
            offset: new.offset,
            producer_id: producer,
            first_offset: first,
            outcome,
            evidence: new.evidence,
        },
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
    fn json(&self) -> Value {
        let own = self.log.own();
        let place = match &self.file {
            Some(file) => Place::File(file),
            None => Place::Dir(&own.dir),
        };
        line(
            self.fact.name(),
            own.topic_partition(),
            place,
            serde_json::json!(self),
        )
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
