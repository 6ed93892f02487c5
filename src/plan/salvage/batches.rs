//! Going through the batches of kept runs again.

use std::collections::VecDeque;

use super::examine::examine;
use super::far;
use super::run::{Origin, Run};
use crate::error::{Error, Result};
use crate::format::batch::{HEADER_BYTES, Header};
use crate::format::control::Marker;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::partition::Partition;

/// Reads runs from the copies. It keeps the last file open, since runs come in their files' order.
pub struct Batches<'a> {
    copies: &'a [Partition],
    reading: &'a Reading,
    open: Option<(Origin, LogFile<'a>)>,
}

fn changed(log: &LogFile) -> Error {
    Error::Changed {
        path: log.path().into(),
    }
}

impl<'a> Batches<'a> {
    /// For runs that lie in these copies.
    pub fn new(copies: &'a [Partition], reading: &'a Reading) -> Self {
        Self {
            copies,
            reading,
            open: None,
        }
    }

    fn file(&mut self, origin: Origin) -> Result<&LogFile<'a>> {
        let log = match self.open.take() {
            Some((open, log)) if open == origin => log,
            _ => self.copies[origin.copy].open_bare(origin.segment, self.reading)?,
        };
        Ok(&self.open.insert((origin, log)).1)
    }

    /// Shows each batch, as corrected, with its marker if it is one. Each is checked again, in case
    /// its file has changed since the plan was made.
    pub fn read(
        &mut self,
        run: &Run,
        mut each: impl FnMut(&Header, &mut [u8], Option<Marker>) -> Result<()>,
    ) -> Result<()> {
        let reading = self.reading;
        let mut inflater = reading.inflater();
        let mut show = |header: &Header, batch: &mut [u8]| {
            let mut marker = None;
            if header.is_control()
                && let Ok(inside) = examine(header, batch, &mut inflater)
            {
                marker = inside.marker;
            }
            each(header, batch, marker)
        };
        if let Some(batch) = &run.made {
            return show(&run.head, &mut batch.clone());
        }
        let log = self.file(run.origin)?;
        let mut batch = Vec::new();
        let mut at = run.from;
        let mut next_offset = run.offsets.first;
        log.source.read(|window| {
            while at < run.to {
                window.leave_behind(at);
                // The length of a single batch may be among the things that were corrected.
                let size = if run.is_single() {
                    run.bytes()
                } else {
                    let header = Header::parse(window.get(at, HEADER_BYTES)?);
                    header.ok_or_else(|| changed(log))?.size().min(run.to - at)
                };
                window.get(at, size as usize)?.clone_into(&mut batch);
                if batch.len() as u64 != size {
                    return Err(changed(log));
                }
                for correction in &run.corrections {
                    correction.apply(&mut batch);
                }
                let header = Header::parse(&batch).ok_or_else(|| changed(log))?;
                let is_in_run = (next_offset..=run.offsets.last).contains(&header.last_offset());
                if !is_in_run || header.size() != size || !header.crc_matches(&batch) {
                    return Err(changed(log));
                }
                show(&header, &mut batch)?;
                at = at + size;
                next_offset = header.next_offset();
            }
            Ok(())
        })?;
        log.source.release(run.from, run.to);
        reading.store.pace().passed(run.bytes());
        Ok(())
    }

    /// The first batches of a run, each as a run of its own. Only their headers are read.
    fn first_of(&mut self, run: &Run) -> Result<Vec<Run>> {
        let log = self.file(run.origin)?;
        let mut batches = Vec::new();
        let mut at = run.from;
        let mut next_offset = run.offsets.first;
        for header in far::headers(&log.source, run.from, run.to)? {
            let is_in_run = (next_offset..=run.offsets.last).contains(&header.last_offset());
            if !is_in_run || !header.has_possible_length() || at + header.size() > run.to {
                return Err(changed(log));
            }
            // A legacy wrapper tells only its last offset. It begins after the batch before it.
            let first = if header.is_wrapper() {
                next_offset
            } else {
                header.base_offset
            };
            batches.push(Run::of(run.origin, at, header, first));
            at = at + header.size();
            next_offset = header.next_offset();
        }
        if batches.is_empty() {
            return Err(changed(log));
        }
        Ok(batches)
    }
}

/// The batches of some runs, one at a time, without their records.
pub struct Headers<'a> {
    batches: Batches<'a>,
    /// What has not been listed yet. The first may be the rest of a run, whose `head` is then
    /// stale.
    runs: VecDeque<Run>,
    listed: VecDeque<Run>,
}

impl<'a> Headers<'a> {
    /// The headers of the batches in these runs, in order.
    pub fn new(
        runs: impl IntoIterator<Item = Run>,
        copies: &'a [Partition],
        reading: &'a Reading,
    ) -> Self {
        Self {
            batches: Batches::new(copies, reading),
            runs: runs.into_iter().collect(),
            listed: VecDeque::new(),
        }
    }

    /// The next batch, which stays the next.
    pub fn peek(&mut self) -> Result<Option<&Run>> {
        if self.listed.is_empty()
            && let Some(run) = self.runs.pop_front()
        {
            self.list(run)?;
        }
        Ok(self.listed.front())
    }

    /// Takes the next batch.
    pub fn take(&mut self) -> Result<Option<Run>> {
        self.peek()?;
        Ok(self.listed.pop_front())
    }

    fn list(&mut self, mut run: Run) -> Result<()> {
        // The rest of a run still has the header of the run's first batch, which ends before it.
        let is_rest = run.head.last_offset() < run.offsets.first;
        if run.is_single() && !is_rest {
            self.listed.push_back(run);
            return Ok(());
        }
        self.listed = self.batches.first_of(&run)?.into();
        if let Some(last) = self.listed.back()
            && last.to < run.to
        {
            run.from = last.to;
            run.offsets.first = last.end();
            self.runs.push_front(run);
        }
        Ok(())
    }
}
