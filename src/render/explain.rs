//! What a pasted error means, and what to run.

use super::Report;
use super::screen::Screen;
use crate::lines::JsonLine;
use crate::lines::common::PathText;
use crate::lines::verifying::Cause;
use crate::problem::pasted::{Clue, Diagnosis, Known, Line};

/// So much of a line is quoted.
const QUOTED_CHARS: usize = 220;

/// The cause that some text tells.
pub struct Explanation<'a> {
    pub diagnosis: &'a Diagnosis,
    pub clue: &'a Clue,
}

fn meaning(known: Known) -> &'static str {
    match known {
        Known::Cause(cause) => cause.meaning,
        Known::Class(exception) => exception.meaning,
    }
}

fn quoted(line: &Line) -> String {
    let mut text: String = line.text.chars().take(QUOTED_CHARS).collect();
    if text.len() < line.text.len() {
        text.push('…');
    }
    text
}

impl Explanation<'_> {
    fn is_earlier(&self) -> bool {
        self.diagnosis.cause.is_none()
    }
}

impl Report for Explanation<'_> {
    fn json(&self) -> JsonLine {
        let log_dirs = self.diagnosis.log_dirs.iter();
        JsonLine::of(&Cause {
            name: self.clue.known.name(),
            line: self.clue.line.number,
            text: &self.clue.line.text,
            meaning: meaning(self.clue.known),
            command: self.diagnosis.command(self.clue),
            log_dirs: log_dirs.map(|dir| PathText(dir)).collect(),
            earlier: self.is_earlier(),
        })
    }

    fn cells(&self) -> Vec<(&'static str, String)> {
        vec![
            ("line", self.clue.line.number.to_string()),
            ("meaning", meaning(self.clue.known).into()),
            ("run", self.diagnosis.command(self.clue).unwrap_or_default()),
        ]
    }

    fn text(&self) -> String {
        Screen::plain(|screen| self.show(screen))
    }

    fn show(&self, screen: &mut Screen) {
        let Self { diagnosis, clue } = self;
        if self.is_earlier() {
            let number = clue.line.number;
            screen.say(
                0,
                format!("The last start shows no error. An earlier one did, near line {number}:"),
            );
        } else if diagnosis.lines > 1 {
            screen.say(0, format!("The cause is near line {}:", clue.line.number));
        }
        if diagnosis.lines > 1 {
            screen.say(1, quoted(&clue.line));
            screen.gap();
        }
        screen.say(0, meaning(clue.known));
        screen.gap();
        match clue.known {
            Known::Cause(cause) => screen.say(0, cause.advice),
            Known::Class(_) => screen.say(0, "Run:"),
        }
        if let Some(command) = diagnosis.command(clue) {
            screen.command(1, &command);
            if diagnosis.log_dirs.is_empty() && command.contains("LOG_DIR") {
                screen.say(
                    0,
                    "In place of LOG_DIR, give each of the broker's log.dirs.",
                );
            }
        }
        if let Some(earlier) = &diagnosis.earlier
            && !self.is_earlier()
        {
            screen.gap();
            let number = earlier.line.number;
            screen.say(
                0,
                format!("An earlier start had another error, near line {number}:"),
            );
            screen.say(1, quoted(&earlier.line));
        }
    }
}

/// What to say of text in which no known cause was found.
pub fn unknown(diagnosis: &Diagnosis) -> String {
    let what = if let Some(line) = &diagnosis.unknown_failure {
        let number = line.number;
        format!(
            "kdump does not know the error on line {number}: {}",
            quoted(line)
        )
    } else if diagnosis.has_started {
        "The broker started, and this text has no error that kdump knows.".into()
    } else if diagnosis.lines > 1 {
        "This text has no error that kdump knows.".into()
    } else {
        return "kdump does not know this text. Give it the broker's whole log with \
                `kdump explain - < server.log`, or check the files with `kdump verify LOG_DIR`."
            .into();
    };
    format!("{what} To check the broker's files, run `kdump verify LOG_DIR`.")
}
