//! The standard streams and the exit status of one run.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};

use super::args::Format;
use crate::error::{Error, Result};
use crate::finding::{Finding, Severity};
use crate::inspect::layout::{Printed, Trouble};
use crate::log::Reading;
use crate::log::discover::{Discovery, Selection, discover};
use crate::render::buffer::harmless;
use crate::render::table::Pager;
use crate::render::{self, Report};
use crate::types::TopicPartition;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done = 0,
    /// Done, and the answer is no.
    No = 1,
    /// Not done, or not all of it.
    Failed = 2,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

/// One line on stderr. A failure to say it is no reason to stop.
pub fn say(message: &str) {
    let _ = writeln!(io::stderr(), "kdump: {}", harmless(message));
}

pub struct Session {
    pub reading: Reading,
    pub format: Format,
    pub is_terminal: bool,
    pub status: Status,
    /// Whether findings are results, and go to stdout among the JSON lines.
    pub findings_are_results: bool,
    out: BufWriter<StdoutLock<'static>>,
    pager: Pager,
}

impl Session {
    pub fn new(reading: Reading, format: Format) -> Self {
        let stdout = io::stdout();
        let mut pager = Pager::default();
        pager.width = rustix::termios::tcgetwinsize(&stdout).ok().map(|size| size.ws_col).filter(|width| *width > 0);
        // A larger pipe means fewer trips between us and the reader. Anything else refuses.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&stdout, 1 << 20);
        let (is_terminal, out) = (stdout.is_terminal(), BufWriter::with_capacity(32 << 10, stdout.lock()));
        Self { reading, format, is_terminal, status: Status::Done, findings_are_results: false, out, pager }
    }

    pub fn raise(&mut self, status: Status) {
        self.status = self.status.max(status);
    }

    /// A remark on stderr, after the results so far.
    pub fn remark(&mut self, message: &str) {
        let _ = self.out.flush();
        say(message);
    }

    /// Reports a failure and goes on, unless it is the output that failed.
    pub fn carry_on<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error @ Error::Output(_)) => Err(error),
            Err(error) => {
                self.remark(&error.to_string());
                self.raise(Status::Failed);
                Ok(None)
            }
            Ok(value) => Ok(Some(value)),
        }
    }

    /// Finds what is in the paths, and reports those that hold nothing.
    pub fn discover(&mut self, paths: &[PathBuf], selection: &Selection) -> Result<Discovery> {
        let mut found = discover(paths, selection, &self.reading);
        for error in std::mem::take(&mut found.errors) {
            self.carry_on::<()>(Err(error))?;
        }
        if found.is_filtered && found.partitions.is_empty() {
            self.remark("no partition matches --topic and --partition");
            self.raise(Status::Failed);
        }
        Ok(found)
    }

    pub fn finding(&mut self, finding: Finding) -> Result<()> {
        if finding.severity == Severity::Error {
            self.raise(Status::No);
        }
        if self.findings_are_results && self.format == Format::Json {
            return self.report(&finding);
        }
        self.remark(&format!("{} {}", finding.severity.name(), render::finding::one_line(&finding)));
        Ok(())
    }

    pub fn trouble(&mut self, trouble: Trouble, name: Option<&TopicPartition>) -> Result<()> {
        self.carry_on(trouble)?.map_or(Ok(()), |finding| self.finding(finding.within(name)))
    }

    /// Bytes as they are.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.out.write_all(bytes).map_err(Error::Output)
    }

    /// Whole lines from a layout: rows if the format is a table.
    pub fn laid_out(&mut self, lines: &[u8]) -> Result<()> {
        match self.format {
            Format::Table => String::from_utf8_lossy(lines).lines().try_for_each(|row| {
                let page = self.pager.push(row.split('\t'));
                self.page(page)
            }),
            Format::Json if self.is_terminal => self.write(&render::json::for_terminal(lines)),
            _ => self.write(lines),
        }
    }

    /// The output of a stretch, with each trouble in its place.
    pub fn printed(&mut self, part: &mut Printed, name: Option<&TopicPartition>) -> Result<()> {
        let mut from = 0;
        for (at, trouble) in part.troubles.drain(..).take_while(|(at, _)| *at <= part.bytes.len()) {
            self.laid_out(&part.bytes[from..at])?;
            self.trouble(trouble, name)?;
            from = at;
        }
        self.laid_out(&part.bytes[from..])
    }

    fn page(&mut self, page: Option<String>) -> Result<()> {
        page.map_or(Ok(()), |page| self.write(page.as_bytes()))
    }

    pub fn columns(&mut self, columns: &[&'static str]) -> Result<()> {
        let page = self.pager.set_columns(columns);
        self.page(page)
    }

    /// Lines of text, after any table so far.
    pub fn text(&mut self, text: &str) -> Result<()> {
        let page = self.pager.take_page();
        self.page(page)?;
        for line in text.split('\n') {
            let written = if self.is_terminal {
                writeln!(self.out, "{}", coloured(&harmless(line)))
            } else {
                writeln!(self.out, "{line}")
            };
            written.map_err(Error::Output)?;
        }
        Ok(())
    }

    pub fn report(&mut self, report: &impl Report) -> Result<()> {
        let cells = if self.format == Format::Table { report.cells() } else { Vec::new() };
        if self.format == Format::Json {
            self.laid_out((report.json().to_string() + "\n").as_bytes())
        } else if cells.is_empty() {
            self.text(&report.text())
        } else {
            self.columns(&cells.iter().map(|(title, _)| *title).collect::<Vec<_>>())?;
            let page = self.pager.push(cells.iter().map(|(_, cell)| cell.as_str()));
            self.page(page)
        }
    }

    pub fn csv(&mut self, fields: &[&str]) -> Result<()> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let line = writer.write_record(fields).ok().and_then(|()| writer.into_inner().ok()).unwrap_or_default();
        self.text(String::from_utf8_lossy(&line).strip_suffix('\n').unwrap_or_default())
    }

    pub fn flush(&mut self) -> Result<()> {
        let page = self.pager.take_page();
        self.page(page)?;
        self.out.flush().map_err(Error::Output)
    }
}

/// Colours the severity that starts a finding.
fn coloured(line: &str) -> String {
    let colours = [("error [", AnsiColor::Red), ("warning [", AnsiColor::Yellow), ("note [", AnsiColor::Cyan)];
    let is_wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    match (colours.into_iter().find(|(start, _)| is_wanted && line.starts_with(start)), line.split_once(' ')) {
        (Some((_, colour)), Some((word, rest))) => {
            let style = Style::new().bold().fg_color(Some(colour.into()));
            format!("{style}{word}{style:#} {rest}")
        }
        _ => line.into(),
    }
}
