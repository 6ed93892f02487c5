//! Reading the batches of kept runs again, as repaired.

use super::piece::{Origin, Run, examine};
use crate::error::{Error, Result};
use crate::format::batch::{HEADER_BYTES, Header};
use crate::format::control::Marker;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::partition::Partition;

/// It keeps the last file open, since runs come in the order of their files.
pub struct Batches<'a> {
    copies: &'a [Partition],
    reading: &'a Reading,
    open: Option<(Origin, LogFile<'a>)>,
}

impl<'a> Batches<'a> {
    pub fn new(copies: &'a [Partition], reading: &'a Reading) -> Self {
        Self {
            copies,
            reading,
            open: None,
        }
    }

    /// Shows each batch with its marker, if it is one. Each is checked again, in case its file has
    /// changed since the plan was made.
    pub fn of(
        &mut self,
        run: &Run,
        mut each: impl FnMut(&Header, &mut [u8], Option<Marker>) -> Result<()>,
    ) -> Result<()> {
        let mut inflater = self.reading.inflater();
        let mut show = |header: &Header, batch: &mut [u8]| {
            let marker = header
                .is_control()
                .then(|| examine(header, batch, &mut inflater).ok()?.marker)
                .flatten();
            each(header, batch, marker)
        };
        if let Some(batch) = &run.made {
            return show(&run.head, &mut batch.clone());
        }
        let log = match self.open.take() {
            Some((origin, log)) if origin == run.origin => log,
            _ => self.copies[run.origin.copy].open_bare(run.origin.segment, self.reading)?,
        };
        let (mut batch, mut at, mut next_offset) = (Vec::new(), run.from, run.offsets.first);
        log.source.read(|window| {
            while at < run.to {
                window.leave_behind(at);
                let stated =
                    Header::parse(window.get(at, HEADER_BYTES)?).map_or(0, |header| header.size());
                let size = if run.is_single() {
                    run.bytes()
                } else {
                    stated.min(run.to - at)
                };
                window.get(at, size as usize)?.clone_into(&mut batch);
                let is_whole = batch.len() as u64 == size;
                run.repairs
                    .iter()
                    .filter(|_| is_whole)
                    .for_each(|repair| repair.apply(&mut batch));
                let is_planned = |header: &Header| {
                    let is_in_run =
                        (next_offset..=run.offsets.last).contains(&header.last_offset());
                    is_in_run && header.size() == batch.len() as u64 && header.crc_matches(&batch)
                };
                let header =
                    Header::parse(&batch)
                        .filter(is_planned)
                        .ok_or_else(|| Error::Changed {
                            path: log.path().into(),
                        })?;
                show(&header, &mut batch)?;
                (at, next_offset) = (at + size, header.next_offset());
            }
            Ok(())
        })?;
        log.source.release(run.from, run.to);
        log.reading.store.pace().passed(run.bytes());
        self.open = Some((run.origin, log));
        Ok(())
    }
}
