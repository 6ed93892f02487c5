//! `kdump write`.

mod flags;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::ensure;
use clap::{Args, ValueHint};
use flags::{BatchFlags, GenerateFlags, LineFlags, LogFlags};

use super::args::{Format, Output};
use super::session::{Session, Status};
use super::{Run, values};
use crate::append::appender::Appender;
use crate::append::batcher::{Batcher, Style};
use crate::append::input::generate::{self, Recipe};
use crate::append::input::lines::Lines;
use crate::append::input::raw;
use crate::append::progress::Event;
use crate::append::target::{Consent, Target};
use crate::error::Result;
use crate::format::meta::Mode;
use crate::format::names::Checkpoint;
use crate::log::Reading;
use crate::log::partition::Partition;
use crate::render::problem::one_line;
use crate::render::write::{Changed, Summary, how_far};

/// The length of a batch must fit 31 bits, whatever a codec adds.
const MOST_INPUT_BYTES: u64 = 1 << 30;

/// Append records to a partition directory, as a broker does
///
/// Reads the lines of `cat --json` from standard input. Only "value" is needed in each.
#[derive(Args)]
#[command(after_help = r#"Examples:
  echo '{"key":"k","value":"v"}' | kdump write demo-0
  kdump cat orders-0 --json --since -2h | kdump write recent-0 --keep-offsets --codec zstd
  kdump cat orders-0 --raw | kdump write copy/orders-0 --raw --segment-bytes 64M
  kdump write test-0 --generate 100000 --producer-id 7 --transactions commit,abort"#)]
pub struct Write {
    /// The partition's directory, which is made if need be
    #[arg(value_name = "PARTITION_DIR", value_hint = ValueHint::DirPath)]
    dir: PathBuf,
    /// Read whole batches, and append them unchanged, offsets included
    #[arg(long)]
    raw: bool,
    /// Add to a partition that has data
    #[arg(long)]
    append: bool,
    /// Write inside a stopped broker's log directory
    #[arg(long)]
    in_log_dir: bool,
    /// Refuse a line, a raw batch or a generated value longer than this
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = values::size)]
    max_input_bytes: u64,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    log: LogFlags,
    #[command(flatten)]
    lines: LineFlags,
    #[command(flatten)]
    batches: BatchFlags,
    #[command(flatten)]
    generated: GenerateFlags,
}

impl Write {
    fn feed(
        &self,
        (style, recipe): (&Style, Option<Recipe>),
        lines: &mut Lines,
        appender: &mut Appender,
        reading: &Reading,
    ) -> Result<()> {
        let input = io::stdin().lock();
        // A larger pipe means fewer trips between the writer and us. Anything else refuses.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&input, 1 << 20);
        if self.raw {
            return raw::feed(
                input,
                self.max_input_bytes as usize,
                reading.inflater(),
                appender,
            );
        }
        let mut batcher = Batcher::new(appender, style);
        let fed = match recipe {
            Some(recipe) => generate::feed(&recipe, &mut batcher),
            None => lines.feed(input, &reading.threads, &mut batcher),
        };
        // The records before a bad line are kept.
        batcher.finish().and(fed)
    }

    /// What the log directory's other files will make of the new records.
    fn advise(&self, partition: &Partition, has_grown: bool, session: &mut Session) {
        let is_kraft = partition.context().and_then(|dir| dir.mode()) == Some(Mode::Kraft);
        if is_kraft && self.log.topic_id.is_none() && partition.topic_id().parsed().is_none() {
            session.remark(
                "warning: The broker sets aside a partition that has no topic id. --topic-id gives \
                 it one.",
            );
        }
        if has_grown && let Some(offset) = partition.checkpoint(Checkpoint::HighWatermark) {
            session.remark(&format!(
                "The high watermark stays at {offset} until the broker moves it. `cat --isolation \
                 none` reads past it."
            ));
        }
    }
}

fn tell_of(event: Event, partition: &Partition, session: &mut Session) -> Result<()> {
    match event {
        Event::Cut(tail) => session.remark(&format!("note {}; cut off", one_line(&tail))),
        Event::Segment(change) => {
            session.report(&Changed(partition, &change))?;
            // A table is laid out once all of its rows are known.
            if session.format != Format::Table {
                session.flush()?;
            }
        }
    }
    Ok(())
}

impl Run for Write {
    fn format(&self) -> Format {
        self.output.format()
    }

    fn gives_verdict(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        let style = self.batches.style()?;
        let reading = session.reading.clone();
        let limit_bytes = self.max_input_bytes;
        let recipe = self
            .generated
            .recipe(self.batches.log_append_time && self.log.now.is_none());
        ensure!(
            limit_bytes <= MOST_INPUT_BYTES,
            "--max-input-bytes cannot be above 1GiB."
        );
        let is_too_large = recipe.is_some_and(|recipe| recipe.value_bytes as u64 > limit_bytes);
        ensure!(!is_too_large, "--record-bytes is above --max-input-bytes.");
        if recipe.is_none() && io::stdin().is_terminal() {
            ensure!(
                !self.raw,
                "--raw reads binary data. Give it a file or a pipe as standard input."
            );
            session.remark(r#"reading lines such as {"value":"v"} from the terminal; Ctrl-D ends"#);
        }
        crate::store::survive_file_size_limit();
        let consent = Consent {
            append: self.append,
            in_log_dir: self.in_log_dir,
        };
        let mut target = Target::claim(&self.dir, consent, self.log.topic_id, &reading)?;
        let partition = target.partition.clone();
        // A reader that has gone away must not stop the writing half done.
        let mut shown = Ok(());
        let mut tell = |event| {
            let result = tell_of(event, &partition, session);
            if shown.is_ok() {
                shown = result;
            }
        };
        let settings = self.log.settings(&partition.settings());
        let mut appender = Appender::open(&mut target, settings, &reading, &mut tell)?;
        let mut lines = Lines::new(self.lines.policy(limit_bytes as usize));
        let fed = self.feed((&style, recipe), &mut lines, &mut appender, &reading);
        let mut closed = appender.close(&reading);
        let failures: Vec<_> = fed.err().into_iter().chain(closed.failure.take()).collect();
        for failure in &failures {
            session.remark(&failure.to_string());
        }
        if !failures.is_empty() {
            session.remark(&how_far(&closed));
            session.raise(Status::Failed);
        }
        if closed.written.records == 0 && lines.ignored > 0 && failures.is_empty() {
            session.remark("No line is a record. `dump --json` prints them with --print-data-log.");
        }
        self.advise(&partition, closed.written.batches > 0, session);
        let complete = failures.is_empty();
        session.report(&Summary {
            partition: &partition,
            closed: &closed,
            ignored_lines: lines.ignored,
            complete,
        })?;
        Ok(shown?)
    }
}
