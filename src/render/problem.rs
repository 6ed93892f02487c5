//! Findings, and the pages of their codes.

use super::Report;
use super::screen::Screen;
use super::words::{name_of, or_dash};
use crate::lines::common::InFile;
use crate::lines::{JsonLine, verifying};
use crate::problem::exceptions::Exception;
use crate::problem::{Code, Consequence, Fate, Problem};
use crate::render::remedy::remedy;

/// What follows the severity: the place, the cause, and the offsets.
pub fn one_line(problem: &Problem) -> String {
    let byte = problem
        .position
        .map(|position| format!(": byte {position}"))
        .unwrap_or_default();
    let offsets = offsets(problem)
        .map(|offsets| format!(" ({offsets})"))
        .unwrap_or_default();
    format!(
        "[{}] {}{byte}: {}{offsets}",
        problem.code().name(),
        problem.file.display(),
        problem.message()
    )
}

fn offsets(problem: &Problem) -> Option<String> {
    let held = problem
        .offsets()
        .map(|offsets| offsets.to_string())
        .or(problem
            .first_offset
            .map(|first| format!("from offset {first}")));
    let resume = problem
        .resume_offset
        .map(|offset| format!("resume at offset {offset}"));
    [held, resume]
        .into_iter()
        .flatten()
        .reduce(|held, resume| format!("{held}; {resume}"))
}

fn some_of(names: &[String]) -> Option<String> {
    const MOST_NAMES: usize = 10;
    let (shown, rest) = names.split_at(names.len().min(MOST_NAMES));
    let more = if rest.is_empty() {
        String::new()
    } else {
        format!(" and {} more", rest.len())
    };
    if shown.is_empty() {
        return None;
    }
    Some(format!("{}{more}", shown.join(", ")))
}

fn next_start(problem: &Problem) -> Option<String> {
    let lost = match problem.lost {
        Some(lost) => lost.to_string(),
        None => "intact records".into(),
    };
    Some(match problem.consequence? {
        Consequence::None => return None,
        Consequence::SelfHeals if problem.is_fetched_again() => {
            "the broker fetches the records again, if another replica leads".into()
        }
        Consequence::SelfHeals => "the broker repairs it and loses no intact record".into(),
        Consequence::FailsReads => {
            "the broker starts, and consumers get errors, gaps or wrong answers".into()
        }
        Consequence::LosesData if problem.fate == Some(Fate::Erased) => {
            format!("the broker ERASES {lost}")
        }
        Consequence::LosesData => format!("the broker DROPS {lost}"),
        Consequence::RefusesToStart => "the broker WILL NOT START".into(),
    })
}

impl Report for Problem {
    fn json(&self) -> JsonLine {
        JsonLine::of(&verifying::Finding {
            place: InFile::new(self.partition.as_ref(), &self.file),
            code: self.code().name(),
            severity: self.severity,
            position: self.position,
            first_offset: self.first_offset,
            last_offset: self.last_offset,
            resume_offset: self.resume_offset,
            lost_first_offset: self.lost.map(|lost| lost.first),
            lost_last_offset: self.lost.map(|lost| lost.last),
            consequence: self.consequence,
            stranded: &self.stranded,
            groups_yet_to_cross: &self.groups_yet_to_cross,
            message: self.message(),
            remedy: remedy(self),
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        vec![
            ("severity", self.severity.name().into()),
            ("code", self.code().name().into()),
            ("file", self.file.display().to_string()),
            ("byte", or_dash(self.position)),
            ("offsets", or_dash(offsets(self))),
            ("next start", name_of(self.consequence)),
            ("message", self.message()),
        ]
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        let byte = self
            .position
            .map(|position| format!(", byte {position}"))
            .unwrap_or_default();
        screen.item(
            0,
            format!(
                "{} [{}] {}{byte}",
                self.severity.name(),
                self.code().name(),
                self.file.display()
            ),
        );
        screen.say(1, self.message());
        let remedy = remedy(self);
        let (advice, command) = remedy
            .split_once(" Run: ")
            .map_or((&*remedy, None), |(advice, it)| (advice, Some(it)));
        let details = [
            ("  affects:    ", offsets(self)),
            (
                "  groups:     ",
                some_of(&self.groups_yet_to_cross)
                    .map(|names| format!("these have yet to cross it: {names}")),
            ),
            (
                "  strands:    ",
                some_of(&self.stranded)
                    .map(|names| format!("{names}, whose coordinator cannot load this partition")),
            ),
            ("  next start: ", next_start(self)),
            (
                "  remedy:     ",
                Some(format!(
                    "{advice}{}",
                    if command.is_some() { " Run:" } else { "" }
                )),
            ),
        ];
        for (label, detail) in details {
            if let Some(detail) = detail {
                screen.labelled(label, detail);
            }
        }
        if let Some(command) = command {
            screen.command(2, command);
        }
    }
}

impl Report for Code {
    fn json(&self) -> JsonLine {
        JsonLine::of(&verifying::Code {
            code: self.name(),
            severity: self.severity(),
            meaning: self.meaning(),
            remedy: &self.remedy(),
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        vec![
            ("code", self.name().into()),
            ("usually", self.severity().name().into()),
            ("meaning", self.meaning().into()),
        ]
    }

    fn show(&self, screen: &mut Screen) {
        for line in self.text().lines() {
            screen.say(0, line);
        }
    }

    /// Markdown, which `docs/findings.md` is made of.
    fn text(&self) -> String {
        format!(
            "## {}\n\nUsual severity: {}. {}\n\nRemedy: {}\n",
            self.name(),
            self.severity().name(),
            self.meaning(),
            self.remedy()
        )
    }
}

impl Report for Exception {
    fn json(&self) -> JsonLine {
        JsonLine::of(&verifying::Exception {
            name: self.name,
            meaning: self.meaning,
            command: self.command,
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        vec![
            ("exception", self.name.into()),
            ("meaning", self.meaning.into()),
            ("run", self.command.into()),
        ]
    }

    /// A row of the table in `docs/exceptions.md`.
    fn text(&self) -> String {
        format!(
            "| `{}` | {} | `{}` |",
            self.name, self.meaning, self.command
        )
    }

    fn show(&self, screen: &mut Screen) {
        screen.say(0, format!("{}: {} Run:", self.name, self.meaning));
        screen.command(1, self.command);
    }
}
