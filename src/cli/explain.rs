//! `kdump explain`.

use std::ffi::OsString;
use std::io::{self, BufRead, IsTerminal, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::bail;
use clap::builder::{OsStringValueParser, PossibleValue, TypedValueParser};
use clap::{Args, ValueHint};

use super::args::{Format, Output};
use super::session::Session;
use super::{Run, terminal};
use crate::error::{At, Error, Result, did_you_mean};
use crate::problem::Code;
use crate::problem::exceptions::EXCEPTIONS;
use crate::problem::pasted::{Diagnosis, Reader};
use crate::render::explain::{Explanation, unknown};
use crate::store::Source;
use crate::types::Position;

/// What a line has beyond this is not read. A stack trace in JSON is one line, and fits.
const LONGEST_LINE_BYTES: u64 = 64 << 10;
/// Without arguments, standard input is read only if text arrives this soon. A script may have
/// left it open by chance, and wants the list of codes.
const WAIT_FOR_INPUT: Duration = Duration::from_secs(3);

/// Takes any text, and offers the codes and the exceptions to a shell that completes.
#[derive(Clone)]
struct Subject;

fn names() -> impl Iterator<Item = &'static str> {
    let codes = Code::ALL.iter().map(|code| code.name());
    codes.chain(EXCEPTIONS.iter().map(|exception| exception.name))
}

impl TypedValueParser for Subject {
    type Value = OsString;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<OsString, clap::Error> {
        OsStringValueParser::new().parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(names().map(PossibleValue::new)))
    }
}

/// Say what an error in a broker's log or a code of verify means, and what to run
#[derive(Args)]
#[command(after_help = "\
Examples:
  kdump explain /var/log/kafka/server.log
  kubectl logs kafka-0 --previous | kdump explain -
  kdump explain 'java.io.IOException: No space left on device'
  kdump explain batch-crc-mismatch")]
pub struct Explain {
    /// A line or a stack trace, a log file, - for standard input, or a code [default: every code]
    #[arg(value_parser = Subject, hide_possible_values = true, value_hint = ValueHint::FilePath)]
    text: Vec<OsString>,
    /// List the exceptions, each with the command to run
    #[arg(long, conflicts_with = "text")]
    exceptions: bool,
    #[command(flatten)]
    output: Output,
}

impl Run for Explain {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        if self.exceptions {
            for exception in EXCEPTIONS {
                session.report(exception)?;
            }
            return Ok(());
        }
        let joined = self.text.join(" ".as_ref());
        let text = joined.to_string_lossy();
        let text = text.trim();
        let reads_input = match text {
            "" => self.format() == Format::Text && has_input(),
            _ => text == "-",
        };
        if reads_input {
            return explain(&read(io::stdin().lock(), Path::new("-"))?, session);
        }
        if self.text.is_empty() {
            for code in Code::ALL {
                session.report(code)?;
            }
            return Ok(());
        }
        // `verify` prints a code in brackets.
        if let Some(code) = Code::named(text.trim_matches(['[', ']'])) {
            return Ok(terminal::report(session, &code)?);
        }
        if let Some(exception) = EXCEPTIONS.iter().find(|it| it.name == text) {
            return Ok(terminal::report(session, exception)?);
        }
        let path = Path::new(&joined);
        let is_one_word = !text.contains(char::is_whitespace);
        let is_path = is_one_word && (text.contains('/') || text.ends_with(".log"));
        if is_path || (!text.contains("://") && session.reading.store.exists(path)) {
            let source = session.reading.store.open_unmapped(path)?;
            let file = io::BufReader::with_capacity(256 << 10, Sequential(source, Position::START));
            return explain(&read(file, path)?, session);
        }
        let diagnosis = read(text.as_bytes(), Path::new("-"))?;
        let near = did_you_mean(text, names());
        if diagnosis.cause.is_none() && is_one_word && !near.is_empty() {
            bail!("kdump knows no code or exception of this name.{near}");
        }
        explain(&diagnosis, session)
    }
}

/// Whether something was piped or redirected to standard input.
fn has_input() -> bool {
    if io::stdin().is_terminal() {
        return false;
    }
    let (sender, receiver) = std::sync::mpsc::channel();
    // What this reads stays in the buffer of standard input.
    std::thread::spawn(move || {
        let has_bytes = io::stdin().lock().fill_buf().is_ok_and(|it| !it.is_empty());
        sender.send(has_bytes)
    });
    receiver.recv_timeout(WAIT_FOR_INPUT).unwrap_or(false)
}

/// A file from its start to its end, with the place that has been reached.
struct Sequential(Source, Position);

impl Read for Sequential {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.peek(self.1, buffer).map_err(io::Error::other)?.len();
        self.1 = self.1 + len as u64;
        Ok(len)
    }
}

/// `name` is for messages.
fn read(mut input: impl BufRead, name: &Path) -> Result<Diagnosis> {
    match input.fill_buf().at(name)? {
        [0x1f, 0x8b, ..] => {
            let advice = "This is compressed. Run `zcat FILE | kdump explain -`.";
            return Err(Error::refused(name, advice));
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            let advice = "This is UTF-16. Run `iconv -f UTF-16 FILE | kdump explain -`.";
            return Err(Error::refused(name, advice));
        }
        _ => {}
    }
    let mut reader = Reader::default();
    let mut line = Vec::new();
    loop {
        line.clear();
        let mut start = input.by_ref().take(LONGEST_LINE_BYTES);
        if start.read_until(b'\n', &mut line).at(name)? == 0 {
            return Ok(reader.finish());
        }
        if !line.ends_with(b"\n") {
            input.skip_until(b'\n').at(name)?;
        }
        reader.read(&String::from_utf8_lossy(&line));
    }
}

fn explain(diagnosis: &Diagnosis, session: &mut Session) -> anyhow::Result<()> {
    let clue = match (&diagnosis.cause, &diagnosis.earlier) {
        (Some(clue), _) => clue,
        (None, Some(clue)) if diagnosis.unknown_failure.is_none() => clue,
        (None, _) => bail!(unknown(diagnosis)),
    };
    // Scripts that paste an exception read this line.
    if session.format == Format::Json
        && let Some(exception) = clue.class
    {
        session.report(exception)?;
    }
    Ok(terminal::report(session, &Explanation { diagnosis, clue })?)
}
