//! `kdump dump`: what it does with each kind of file.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::flags::Dump as Flags;
use crate::cli::args::Format;
use crate::cli::index::{name_of_file, print_entries};
use crate::cli::session::Session;
use crate::decode::Decoding;
use crate::error::Result;
use crate::facts::lone_index::{Checkable, LoneIndex, read_producers};
use crate::format::index::{AbortedTransaction, OffsetEntry, TimeEntry};
use crate::format::names::{self, FileKind, FileName};
use crate::internal_topics::InternalTopic;
use crate::log::discover::require_kafka;
use crate::log::file::LogFile;
use crate::log::partition::Partition;
use crate::log::scan::{Cursor, Depth};
use crate::log::{parallel, piped};
use crate::problem::Severity;
use crate::query::dump::Dump;
use crate::query::layout::Layout;
use crate::query::schemas::{Framed, Watched};
use crate::query::undecoded::Undecoded;
use crate::render::entries::{EntryView, Producer};
use crate::render::kafka::{self, Contents, KafkaLayout};
use crate::render::record_json::JsonLayout;
use crate::render::record_table::TableLayout;
use crate::render::words::{file_name, or_dash};
use crate::types::{Offset, OffsetRange, Position, TopicPartition};

pub(super) struct Dumper<'a> {
    pub flags: &'a Flags,
    pub offsets: OffsetRange,
    pub decodings: &'a [Decoding; 2],
    pub framed: &'a Framed,
    pub undecoded: Undecoded,
    pub session: &'a mut Session,
}

impl Dumper<'_> {
    /// One file, or a run of directories.
    pub fn dump(&mut self, paths: &[PathBuf]) -> Result<()> {
        if !self.session.reading.store.is_dir(&paths[0]) {
            let dumped = self.file(&paths[0]);
            return self.session.carry_on(dumped).map(drop);
        }
        for partition in self
            .session
            .discover(paths, &self.flags.select.selection())?
            .partitions
        {
            let wanted =
                partition.segment_of(self.offsets.first)..=partition.segment_of(self.offsets.last);
            for number in partition
                .selected()
                .filter(|number| wanted.contains(number))
            {
                self.announce(&partition.path(number, FileKind::Log))?;
                let dumped = self.segment(&partition, number);
                self.session.carry_on(dumped)?;
            }
            for file in partition.unloaded_logs() {
                self.dump(&[partition.dir.join(file)])?;
            }
        }
        Ok(())
    }

    fn heading(&mut self, text: &str) -> Result<()> {
        if self.session.format == Format::Json {
            Ok(())
        } else {
            self.session.text(text)
        }
    }

    fn announce(&mut self, path: &Path) -> Result<()> {
        self.heading(&format!("Dumping {}", kafka::java_path(path)))
    }

    fn file(&mut self, path: &Path) -> Result<()> {
        let reading = &self.session.reading.clone();
        self.announce(path)?;
        if path == Path::new("-") {
            return self.standard_input(path);
        }
        let name = file_name(path);
        match FileName::parse(&name).kind {
            Some(FileKind::OffsetIndex) => self.index::<OffsetEntry>(path),
            Some(FileKind::TimeIndex) => self.index::<TimeEntry>(path),
            Some(FileKind::TransactionIndex) => self.index::<AbortedTransaction>(path),
            Some(FileKind::ProducerSnapshot) => self.producers(path),
            _ if names::is_text_file(&name) && reading.store.exists(path) => {
                self.session.remark(&format!(
                    "note: {} is passed over, because it is text. `kdump verify` checks it.",
                    path.display()
                ));
                Ok(())
            }
            _ => {
                require_kafka(&LogFile::new(reading.store.open(path)?, reading))?;
                let partition = Partition::around_file(path, reading)?;
                self.segment(&partition, partition.selected().start)
            }
        }
    }

    fn standard_input(&mut self, name: &Path) -> Result<()> {
        let reading = &self.session.reading.clone();
        piped::in_stretches(
            reading.store.open_stream(name, std::io::stdin().lock()),
            reading,
            |log, start, end| {
                if start.position == Position::START {
                    require_kafka(log)?;
                    self.log_heading(log, log.first_sound_offset()?.unwrap_or_default())?;
                }
                let byte_limit = self.byte_limit();
                self.log(
                    log,
                    None,
                    start,
                    byte_limit
                        .into_iter()
                        .chain(end.map(|end| end.position))
                        .min(),
                )?;
                let is_last = |end: Cursor| {
                    end.last_offset > Some(self.offsets.last)
                        || byte_limit.is_some_and(|limit| limit < end.position)
                };
                Ok(if end.is_none_or(is_last) {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            },
        )
    }

    /// To Kafka its default, i32::MAX, means no limit even when it is spelled out.
    fn byte_limit(&self) -> Option<Position> {
        self.flags
            .max_bytes
            .filter(|bytes| *bytes != i32::MAX as u64)
            .map(Position)
    }

    fn log_heading(&mut self, log: &LogFile, base: Offset) -> Result<()> {
        if self.session.format == Format::Table {
            return Ok(());
        }
        self.heading(&kafka::log_heading(&file_name(log.path()), base))
    }

    fn segment(&mut self, partition: &Partition, number: usize) -> Result<()> {
        let log = partition.open_bare(number, &self.session.reading)?;
        let entrance = partition.enter_at_offset(number, &log, self.offsets.first)?;
        self.log_heading(&log, partition.segments[number].base)?;
        self.log(
            &log,
            partition.topic_partition(),
            entrance.cursor,
            self.byte_limit(),
        )
    }

    fn log(
        &mut self,
        log: &LogFile,
        name: Option<&TopicPartition>,
        start: Cursor,
        byte_limit: Option<Position>,
    ) -> Result<()> {
        let stretch = (start, byte_limit);
        let flags = self.flags;
        let file_name = file_name(log.path());
        let with_contents =
            flags.print_data_log || flags.decoders.is_chosen() || flags.decoding.is_any_chosen();
        let with_records = with_contents || flags.deep_iteration;
        let decoder = flags.decoder(
            self.decodings,
            name,
            FileName::parse(&file_name).kind == Some(FileKind::KraftSnapshot),
        );
        match self.session.format {
            Format::Json => self.scan(
                log,
                name,
                stretch,
                with_records,
                JsonLayout::new(name, log.path(), decoder),
            ),
            Format::Table => {
                let layout = TableLayout {
                    partition: or_dash(name),
                    decoder: if with_records { Some(decoder) } else { None },
                };
                self.session.columns(layout.columns())?;
                self.scan(log, name, stretch, with_records, layout)
            }
            _ => {
                let contents = if with_contents {
                    flags.decoders.for_text()
                } else {
                    Contents::Hidden
                };
                let layout = KafkaLayout {
                    file_name,
                    contents,
                    record_metadata: !flags.skip_record_metadata,
                    for_terminal: self.session.is_terminal,
                };
                self.scan(log, name, stretch, with_records, layout)
            }
        }
    }

    fn scan(
        &mut self,
        log: &LogFile,
        name: Option<&TopicPartition>,
        (start, byte_limit): (Cursor, Option<Position>),
        with_records: bool,
        layout: impl Layout,
    ) -> Result<()> {
        let is_users = name.is_some_and(|name| InternalTopic::named(&name.topic).is_none());
        let is_watched = self.session.is_terminal
            && is_users
            && self.flags.print_data_log
            && !self.flags.decoders.is_chosen();
        let dump = Dump {
            layout: Watched(layout, if is_watched { Some(self.framed) } else { None }),
            with_records,
            offsets: self.offsets,
            byte_limit,
        };
        parallel::scan(log, start, Depth::Checksums, &dump, |part| {
            for (offset, failure) in part.undecoded.drain(..) {
                self.undecoded.add(
                    || name.map_or(log.path().display().to_string(), ToString::to_string),
                    offset,
                    *failure,
                );
            }
            self.session.printed(part, name).map(ControlFlow::Continue)
        })
    }

    fn index<E: Checkable + EntryView>(&mut self, path: &Path) -> Result<()> {
        let index = LoneIndex::<E>::open(path, &self.session.reading)?;
        let name = name_of_file(path, &self.session.reading.store);
        let is_text = self.session.format == Format::Text;
        let is_txnindex = E::KIND == FileKind::TransactionIndex;
        let is_empty = E::KIND == FileKind::OffsetIndex && index.file.slots() == 0;
        if is_empty {
            self.heading(&format!("{} is empty.", kafka::java_path(path)))?;
        }
        let problem = if self.flags.index_sanity_check && !is_txnindex {
            let problem = index.sanity()?;
            if problem.is_none() && !is_empty {
                self.heading(&format!("{} passed sanity check.", kafka::java_path(path)))?;
            }
            problem
        } else {
            if !self.flags.verify_index_only || is_txnindex {
                print_entries(&index.file, name.as_ref(), self.offsets, self.session)?;
                // Kafka prints the first slot of a preallocated index even while it is unused.
                let shows_blank = E::KIND == FileKind::TimeIndex || index.log_has_data();
                if is_text
                    && shows_blank
                    && index.file.len == 0
                    && index.file.slots() > 0
                    && self.offsets == OffsetRange::ALL
                {
                    let mut line = Vec::new();
                    index.file.get(0)?.text(&mut line);
                    self.session.write(&line)?;
                }
            }
            index.truth(&self.session.reading)?
        };
        if let Some(problem) = problem {
            self.session.problem(problem.within(name.as_ref()))?;
        }
        Ok(())
    }

    fn producers(&mut self, file: &Path) -> Result<()> {
        let name = name_of_file(file, &self.session.reading.store);
        let name = name.as_ref();
        let producers = match read_producers(file, &self.session.reading.store)? {
            Ok(producers) => producers,
            Err(problem) => {
                return self
                    .session
                    .problem(problem.rated(Severity::Error).within(name));
            }
        };
        for state in producers {
            self.session.report(&Producer { name, file, state })?;
        }
        Ok(())
    }
}
