//! The standard streams and the exit status of one run.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};

use super::args::Format;
use super::streams::{columns_of, say, screen_of};
use crate::error::{Error, Result};
use crate::lines::JsonLine;
use crate::log::Reading;
use crate::log::discover::{Discovery, Selection, discover};
use crate::log::partition::Partition;
use crate::problem::{Problem, Severity};
use crate::query::layout::Printed;
use crate::render::buffer::harmless;
use crate::render::screen::Screen;
use crate::render::table::Pager;
use crate::render::words::{counted, partition_name};
use crate::render::{self, Report};
use crate::state::Brokers;
use crate::types::TopicPartition;

/// The exit status. A higher one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// kdump finished, and nothing is wrong.
    Done = 0,
    /// kdump finished and found a problem, or found no match.
    No = 1,
    /// kdump could not do all of its work.
    Failed = 2,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

/// How a run reads, where its results go, and how it has gone so far.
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
    /// A run that prints to standard output, and has found nothing wrong yet.
    pub fn new(reading: Reading, format: Format) -> Self {
        let stdout = io::stdout();
        // A larger pipe means fewer trips between us and the reader. Anything else refuses.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&stdout, 1 << 20);
        Self {
            reading,
            format,
            is_terminal: stdout.is_terminal(),
            has_colour: anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never,
            status: Status::Done,
            problems_are_results: false,
            out: BufWriter::with_capacity(32 << 10, stdout.lock()),
            pager: Pager::new(columns_of(&stdout)),
            last_failure: String::new(),
        }
    }

    /// Makes the exit status at least this.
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
    pub fn json(&mut self, line: JsonLine) -> Result<()> {
        let mut text = String::from(line);
        text.push('\n');
        self.laid_out(text.as_bytes())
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
            self.fail(error)?;
        }
        self.carry_on(found.check_match(selection))?;
        Ok(found)
    }

    /// Finds the brokers in the paths, with their settings and checkpoints.
    pub fn brokers(&mut self, paths: &[PathBuf], selection: &Selection) -> Result<Brokers> {
        let mut brokers = Brokers::find(paths, selection, None, &self.reading);
        self.report_errors(&mut brokers).map(|()| brokers)
    }

    /// Reports what could not be read of some brokers, and the checkpoints that cannot be used.
    pub fn report_errors(&mut self, brokers: &mut Brokers) -> Result<()> {
        for error in brokers.errors.drain(..) {
            self.fail(error)?;
        }
        for log_dir in brokers.all.iter().flat_map(|broker| &broker.node.log_dirs) {
            for error in log_dir.unusable_checkpoints() {
                self.fail(error)?;
            }
        }
        Ok(())
    }

    /// One copy of each partition in the paths.
    pub fn best_copies(
        &mut self,
        paths: &[PathBuf],
        selection: &Selection,
    ) -> Result<Vec<Partition>> {
        let mut brokers = self.brokers(paths, selection)?;
        Ok(self.take_best_copies(&mut brokers))
    }

    /// One copy of each partition of these brokers.
    pub fn take_best_copies(&mut self, brokers: &mut Brokers) -> Vec<Partition> {
        let partitions = brokers.take_best_copies(&self.reading);
        self.tell_of_tiers(&partitions);
        partitions
    }

    /// Says what of these logs is in tiered storage that was not given, and what a bucket alone
    /// cannot tell.
    pub fn tell_of_tiers(&mut self, partitions: &[Partition]) {
        for partition in partitions {
            if let Some(offsets) = partition.offsets_out_of_reach() {
                self.remark(&format!(
                    "note: In {}, only tiered storage has {offsets}. \
                     Give its folder or s3:// URL as another PATH.",
                    partition_name(partition)
                ));
            }
        }
        let alone = partitions.iter().filter(|it| it.is_only_remote()).count();
        if alone > 0 {
            self.remark(&format!(
                "note: kdump read {} from tiered storage alone. That lacks the newest records, \
                 and deleted records may show. Give the broker's log directory too.",
                counted(alone, "partition")
            ));
        }
        let mut remotes = partitions.iter().flat_map(|partition| &partition.remote);
        if remotes.any(|remote| !remote.knows_states) {
            self.remark(
                "note: There is no readable __remote_log_metadata to tell which remote segments \
                 count, so kdump takes each whole one as finished.",
            );
        }
    }

    /// Reports a problem. An error makes the exit status 1.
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

    /// Reports what a scan of this partition met: a problem, or a failure.
    pub fn met(&mut self, met: Result<Problem>, name: Option<&TopicPartition>) -> Result<()> {
        match met {
            Ok(problem) => self.problem(problem.within(name)),
            Err(error) => self.fail(error),
        }
    }

    /// Bytes as they are.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.out.write_all(bytes).map_err(Error::Output)
    }

    /// Whole lines from a layout: rows if the format is a table.
    pub fn laid_out(&mut self, lines: &[u8]) -> Result<()> {
        match self.format {
            Format::Table => {
                for row in String::from_utf8_lossy(lines).lines() {
                    let page = self.pager.push(row.split('\t'));
                    self.page(page)?;
                }
                Ok(())
            }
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
        self.write(page.unwrap_or_default().as_bytes())
    }

    /// Sets the titles of the rows to come.
    pub fn columns(&mut self, columns: &[&'static str]) -> Result<()> {
        let page = self.pager.set_columns(columns);
        self.page(page)
    }

    /// Lines of text, after any table so far.
    pub fn text(&mut self, text: &str) -> Result<()> {
        let page = self.pager.take_page();
        self.page(page)?;
        for line in text.split('\n') {
            let written = if !self.is_terminal {
                writeln!(self.out, "{line}")
            } else if self.has_colour {
                writeln!(self.out, "{}", coloured(&harmless(line)))
            } else {
                writeln!(self.out, "{}", harmless(line))
            };
            written.map_err(Error::Output)?;
        }
        Ok(())
    }

    /// Prints what `fill` puts on a screen as wide as standard output.
    pub fn show(&mut self, fill: impl FnOnce(&mut Screen)) -> Result<()> {
        let mut screen = screen_of(io::stdout());
        fill(&mut screen);
        match screen.take() {
            Some(text) => self.text(&text),
            None => Ok(()),
        }
    }

    /// One result, in the format that was asked for.
    pub fn report(&mut self, report: &impl Report) -> Result<()> {
        if self.format == Format::Json {
            return self.json(report.json());
        }
        if self.format == Format::Table {
            let (titles, cells): (Vec<_>, Vec<_>) = report.cells().into_iter().unzip();
            if !cells.is_empty() {
                self.columns(&titles)?;
                let page = self.pager.push(cells.iter().map(String::as_str));
                return self.page(page);
            }
        }
        if self.is_terminal {
            self.show(|screen| report.show(screen))
        } else {
            self.text(&report.text())
        }
    }

    /// One line of CSV.
    pub fn csv(&mut self, fields: &[&str]) -> Result<()> {
        let mut line = Vec::new();
        let written = csv::Writer::from_writer(&mut line).write_record(fields);
        written.map_err(|cause| Error::Output(cause.into()))?;
        let line = String::from_utf8_lossy(&line);
        self.text(line.strip_suffix('\n').unwrap_or(&line))
    }

    /// Writes all that is held back.
    pub fn flush(&mut self) -> Result<()> {
        // A request to a bucket may have failed for a reader that made do without the answer.
        if !self.has_failed()
            && let Some(error) = self.reading.store.first_failure()
        {
            self.fail(error)?;
        }
        let page = self.pager.take_page();
        self.page(page)?;
        self.out.flush().map_err(Error::Output)
    }
}

/// Colours the severity that starts a problem.
fn coloured(line: &str) -> String {
    let Some((word, rest)) = line.split_once(" [") else {
        return line.into();
    };
    let colour = match word {
        "error" => AnsiColor::Red,
        "warning" => AnsiColor::Yellow,
        "note" => AnsiColor::Cyan,
        _ => return line.into(),
    };
    let style = Style::new().bold().fg_color(Some(colour.into()));
    format!("{style}{word}{style:#} [{rest}")
}
