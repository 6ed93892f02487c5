//! The standard streams and the exit status of one run.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};

use super::args::Format;
use super::{meter, terminal};
use crate::error::{Error, Result};
use crate::log::Reading;
use crate::log::discover::{Discovery, Selection, discover};
use crate::log::partition::Partition;
use crate::problem::{Problem, Severity};
use crate::query::layout::Printed;
use crate::render::buffer::harmless;
use crate::render::table::Pager;
use crate::render::{self, Report};
use crate::state::Brokers;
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

/// One message on stderr, which is one line unless a terminal wraps it. A failure to say it is no reason to stop.
pub fn say(message: &str) {
    let mut screen = terminal::screen_of(io::stderr());
    screen.item(0, format!("kdump: {message}"));
    let _ = meter::aside(|| writeln!(io::stderr(), "{}", screen.take().unwrap_or_default()));
}

pub struct Session {
    pub reading: Reading,
    pub format: Format,
    pub is_terminal: bool,
    pub has_colour: bool,
    pub status: Status,
    /// Whether problems are results, and go to stdout among the JSON lines.
    pub problems_are_results: bool,
    out: BufWriter<StdoutLock<'static>>,
    pager: Pager,
    /// A missing key fails every segment in the same words.
    last_failure: String,
}

impl Session {
    pub fn new(reading: Reading, format: Format) -> Self {
        let stdout = io::stdout();
        let mut pager = Pager::default();
        pager.width = rustix::termios::tcgetwinsize(&stdout)
            .ok()
            .map(|size| size.ws_col)
            .filter(|width| *width > 0);
        // A larger pipe means fewer trips between us and the reader. Anything else refuses.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&stdout, 1 << 20);
        let (is_terminal, out) = (
            stdout.is_terminal(),
            BufWriter::with_capacity(32 << 10, stdout.lock()),
        );
        let has_colour = anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
        Self {
            reading,
            format,
            is_terminal,
            has_colour,
            status: Status::Done,
            problems_are_results: false,
            out,
            pager,
            last_failure: String::new(),
        }
    }

    pub fn raise(&mut self, status: Status) {
        self.status = self.status.max(status);
    }

    /// Whether some of the work could not be done.
    pub fn has_failed(&self) -> bool {
        self.status == Status::Failed
    }

    /// A remark on stderr, after the results so far.
    pub fn remark(&mut self, message: &str) {
        let _ = self.out.flush();
        say(message);
    }

    /// Reports a failure and goes on, unless it is the output that failed.
    pub fn fail(&mut self, error: Error) -> Result<()> {
        if matches!(error, Error::Output(_)) {
            return Err(error);
        }
        let failure = error.to_string();
        if failure != self.last_failure || !matches!(error, Error::Refused { .. }) {
            self.remark(&failure);
        }
        self.last_failure = failure;
        self.raise(Status::Failed);
        Ok(())
    }

    /// The value, or `None` after [`Self::fail`].
    pub fn carry_on<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) => self.fail(error).map(|()| None),
        }
    }

    /// One JSON line.
    pub fn json(&mut self, line: &impl serde::Serialize) -> Result<()> {
        let mut bytes = serde_json::to_vec(line).map_err(|cause| Error::Output(cause.into()))?;
        bytes.push(b'\n');
        self.laid_out(&bytes)
    }

    /// Finds what is physically in the paths, and reports those that hold nothing.
    pub fn discover(&mut self, paths: &[PathBuf], selection: &Selection) -> Result<Discovery> {
        let mut found = discover(paths, selection, &self.reading);
        crate::state::remote::attach(&mut found, selection, &self.reading);
        found.partitions = found
            .partitions
            .into_iter()
            .map(Partition::with_remote)
            .collect();
        self.tell_of_tiers(&found.partitions);
        for error in std::mem::take(&mut found.errors) {
            self.carry_on::<()>(Err(error))?;
        }
        self.carry_on(found.check_match(selection))?;
        Ok(found)
    }

    /// Finds the brokers in the paths, for a command whose answers rest on their settings and checkpoints.
    pub fn brokers(&mut self, paths: &[PathBuf], selection: &Selection) -> Result<Brokers> {
        let mut brokers = Brokers::find(paths, selection, None, &self.reading);
        self.report_errors(&mut brokers).map(|()| brokers)
    }

    pub fn report_errors(&mut self, brokers: &mut Brokers) -> Result<()> {
        let log_dirs = brokers.all.iter().flat_map(|broker| &broker.node.log_dirs);
        let mut errors = brokers
            .errors
            .drain(..)
            .chain(log_dirs.flat_map(|log_dir| log_dir.unusable_checkpoints()));
        errors.try_for_each(|error| self.carry_on::<()>(Err(error)).map(drop))
    }

    /// One copy of each partition in the paths.
    pub fn best_copies(
        &mut self,
        paths: &[PathBuf],
        selection: &Selection,
    ) -> Result<Vec<Partition>> {
        let partitions = self
            .brokers(paths, selection)?
            .take_best_copies(&self.reading);
        self.tell_of_tiers(&partitions);
        Ok(partitions)
    }

    /// Says what of these logs is in tiered storage that was not given, and what a bucket alone cannot tell.
    pub fn tell_of_tiers(&mut self, partitions: &[Partition]) {
        for partition in partitions {
            if let Some(offsets) = partition.offsets_out_of_reach() {
                let name = render::words::partition_name(partition);
                self.remark(&format!(
                    "note: {name}: only tiered storage has {offsets}; give its folder or s3:// URL as another PATH"
                ));
            }
        }
        let alone = partitions
            .iter()
            .filter(|partition| partition.is_only_remote())
            .count();
        let untold = partitions
            .iter()
            .flat_map(|partition| &partition.remote)
            .filter(|remote| !remote.knows_states)
            .count();
        if alone > 0 {
            self.remark(&format!(
            "note: {} read from tiered storage alone, which lacks the newest records and does not tell where a log starts, so deleted records may show; give the broker's log directory too",
            render::words::counted(alone, "partition")
        ));
        }
        if untold > 0 {
            self.remark("note: no readable __remote_log_metadata tells which remote segments count, so each whole one is taken for finished");
        }
    }

    pub fn problem(&mut self, problem: Problem) -> Result<()> {
        if problem.severity == Severity::Error {
            self.raise(Status::No);
        }
        if self.problems_are_results && self.format == Format::Json {
            return self.report(&problem);
        }
        self.remark(&format!(
            "{} {}",
            problem.severity.name(),
            render::problem::one_line(&problem)
        ));
        Ok(())
    }

    pub fn met(&mut self, met: Result<Problem>, name: Option<&TopicPartition>) -> Result<()> {
        self.carry_on(met)?
            .map_or(Ok(()), |problem| self.problem(problem.within(name)))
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

    /// The output of a stretch, with each problem in its place.
    pub fn printed(&mut self, part: &mut Printed, name: Option<&TopicPartition>) -> Result<()> {
        let mut from = 0;
        for (at, met) in part
            .problems
            .drain(..)
            .take_while(|(at, _)| *at <= part.bytes.len())
        {
            self.laid_out(&part.bytes[from..at])?;
            self.met(met, name)?;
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
            let written = match (self.is_terminal, self.has_colour) {
                (true, true) => writeln!(self.out, "{}", coloured(&harmless(line))),
                (true, false) => writeln!(self.out, "{}", harmless(line)),
                (false, _) => writeln!(self.out, "{line}"),
            };
            written.map_err(Error::Output)?;
        }
        Ok(())
    }

    pub fn report(&mut self, report: &impl Report) -> Result<()> {
        let cells = if self.format == Format::Table {
            report.cells()
        } else {
            Vec::new()
        };
        if self.format == Format::Json {
            self.laid_out((report.json().to_string() + "\n").as_bytes())
        } else if cells.is_empty() && self.is_terminal {
            terminal::show(self, |screen| report.show(screen))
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
        let line = writer
            .write_record(fields)
            .ok()
            .and_then(|()| writer.into_inner().ok())
            .unwrap_or_default();
        self.text(
            String::from_utf8_lossy(&line)
                .strip_suffix('\n')
                .unwrap_or_default(),
        )
    }

    pub fn flush(&mut self) -> Result<()> {
        let unreported = self
            .reading
            .store
            .first_failure()
            .filter(|_| self.status != Status::Failed);
        self.carry_on(unreported.map_or(Ok(()), Err))?;
        let page = self.pager.take_page();
        self.page(page)?;
        self.out.flush().map_err(Error::Output)
    }
}

/// Colours the severity that starts a problem.
fn coloured(line: &str) -> String {
    let colours = [
        ("error [", AnsiColor::Red),
        ("warning [", AnsiColor::Yellow),
        ("note [", AnsiColor::Cyan),
    ];

    match (
        colours
            .into_iter()
            .find(|(start, _)| line.starts_with(start)),
        line.split_once(' '),
    ) {
        (Some((_, colour)), Some((word, rest))) => {
            let style = Style::new().bold().fg_color(Some(colour.into()));
            format!("{style}{word}{style:#} {rest}")
        }
        _ => line.into(),
    }
}
