//! One file scanned on all cores, with the result of a scan from its start.
//!
//! The file is cut into stretches. A thread guesses the first batch that starts in its stretch,
//! leaves that batch to the stretch before, and scans on from the cursor after it. In turn, its
//! work is kept if the scan so far ended at just that cursor, and is otherwise done again. So a
//! wrong guess costs time and never changes the result.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use super::file::LogFile;
use super::scan::{Cursor, Depth, Entry, Scanner};
use crate::codec::Inflater;
use crate::error::{Error, Result};
use crate::store::Source;
use crate::types::Position;

const FIRST_STRETCH_BYTES: u64 = 128 << 10;
const STRETCH_BYTES: (u64, u64) = (16 << 10, 4 << 20);
/// Stretches grow or shrink to give about this much.
const PART_TARGET_BYTES: usize = 512 << 10;
const PART_LIMIT_BYTES: usize = 2 << 20;
/// Pages are unmapped in whole huge pages, and only once no thread can touch them again.
const RELEASE_STEP_BYTES: u64 = 4 << 20;

/// What a stretch of the file gives.
pub trait Part: Default + Send {
    fn held_bytes(&self) -> usize;
    fn clear(&mut self);
}

type Consume<'a, P> = &'a mut dyn FnMut(&mut P) -> Result<ControlFlow<()>>;

/// Where a visitor puts what it makes of an entry.
pub struct Yield<'a, P> {
    pub part: &'a mut P,
    /// A visitor may take the batches that start before here from the scanner itself.
    pub(super) until: Position,
    /// `None` ahead of the turn.
    consume: Option<Consume<'a, P>>,
    source: &'a Source,
    stopped: bool,
}

impl<P: Part> Yield<'_, P> {
    /// Call it between records, so that no batch needs all its output in memory.
    #[inline]
    pub fn spill_if_full(&mut self) -> Result<()> {
        if self.part.held_bytes() > PART_LIMIT_BYTES {
            self.source.vouch().and_then(|()| self.spill())
        } else {
            Ok(())
        }
    }

    /// Whether the consumer wants no more.
    pub fn is_stopped(&self) -> bool {
        self.stopped
    }

    fn spill(&mut self) -> Result<()> {
        let consume = self.consume.as_mut().ok_or(Error::Abandoned)?;
        self.stopped = self.stopped || consume(self.part)?.is_break();
        self.part.clear();
        Ok(())
    }
}

/// The work to do on each entry, on whichever thread.
pub trait Visitor: Sync {
    type Part: Part;

    /// Break to end the scan after this entry.
    fn visit(
        &self,
        entry: Entry,
        scanner: &mut Scanner,
        inflater: &mut Inflater,
        out: &mut Yield<Self::Part>,
    ) -> Result<ControlFlow<()>>;
}

/// Buffers that go round, so that their pages stay mapped and warm.
struct Tools<P> {
    part: P,
    inflater: Inflater,
}

struct Stretch<P> {
    until: Position,
    /// The cursor guessed, the one reached (`None`: the scan is over), and the result.
    ahead: Option<(Cursor, Option<Cursor>, Tools<P>)>,
}

struct Scan<'a, V: Visitor> {
    log: &'a LogFile<'a>,
    depth: Depth,
    visitor: &'a V,
    spare: Mutex<Vec<Tools<V::Part>>>,
    stretch_bytes: AtomicU64,
}

/// Visits each entry from `start` on, and gives `consume` the parts in the file's order.
pub fn scan<V: Visitor>(
    log: &LogFile,
    start: Cursor,
    depth: Depth,
    visitor: &V,
    mut consume: impl FnMut(&mut V::Part) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let scan = Scan {
        log,
        depth,
        visitor,
        spare: Mutex::default(),
        stretch_bytes: AtomicU64::new(FIRST_STRETCH_BYTES),
    };

    // The first stretch is done in turn: most files are no longer, and many scans end there.
    let mut from = start.position + FIRST_STRETCH_BYTES;
    let reached = scan.in_turn(start, from, &mut consume)?;
    let pace = log.reading.store.pace();
    pace.passed(reached.map_or(from.min(log.end()), |cursor| cursor.position) - start.position);
    let Some(mut cursor) = reached else {
        return Ok(());
    };
    let stretches = std::iter::from_fn(|| {
        let stretch = (from, from + scan.stretch_bytes.load(Relaxed));
        from = stretch.1;
        if stretch.0 < log.end() {
            Some(stretch)
        } else {
            None
        }
    });
    let threads = &log.reading.threads;
    let mut released = Position::START;
    // The search after damage may already have gone far beyond a stretch.
    let passed = AtomicU64::new(cursor.position.0);
    let work = |(from, until): (Position, Position)| {
        let is_needed = until.0 >= passed.load(Relaxed);
        Stretch {
            until,
            ahead: if is_needed {
                scan.ahead_of_turn(from, until)
            } else {
                None
            },
        }
    };
    threads.ordered(
        threads.count() + 2,
        stretches,
        work,
        |stretch: Stretch<V::Part>| {
            let reached = match stretch.ahead {
                Some((guessed, reached, mut tools)) if guessed == cursor => {
                    let flow = consume(&mut tools.part)?;
                    scan.put_back(tools);
                    if flow.is_continue() { reached } else { None }
                }
                _ => scan.in_turn(cursor, stretch.until, &mut consume)?,
            };
            pace.passed(
                reached.map_or(stretch.until.min(log.end()), |reached| reached.position)
                    - cursor.position,
            );
            cursor = reached.unwrap_or(cursor);
            passed.store(cursor.position.0, Relaxed);
            let behind = Position(cursor.position.0 / RELEASE_STEP_BYTES * RELEASE_STEP_BYTES);
            if behind > released {
                log.source
                    .release(std::mem::replace(&mut released, behind), behind);
            }
            Ok(if reached.is_some() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            })
        },
    )
}

impl<V: Visitor> Scan<'_, V> {
    fn tools(&self) -> Tools<V::Part> {
        let spare = self
            .spare
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop();
        spare.unwrap_or_else(|| Tools {
            part: V::Part::default(),
            inflater: self.log.reading.inflater(),
        })
    }

    fn put_back(&self, mut tools: Tools<V::Part>) {
        tools.part.clear();
        self.spare
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(tools);
    }

    /// Visits up to and with the first entry that starts at or after `out.until`.
    fn run(
        &self,
        start: Cursor,
        inflater: &mut Inflater,
        out: &mut Yield<V::Part>,
    ) -> Result<Option<Cursor>> {
        self.log.scan(start, self.depth, |scanner| {
            loop {
                let before = scanner.cursor.position;
                let Some(entry) = scanner.next_entry()? else {
                    return Ok(None);
                };
                if self
                    .visitor
                    .visit(entry, scanner, inflater, out)?
                    .is_break()
                {
                    return Ok(None);
                }
                out.spill_if_full()?;
                // A gap takes no bytes. It belongs with the batch after it, or with the end of the
                // file.
                let after = scanner.cursor.position;
                if out.stopped || (before >= out.until && before < after && after < self.log.end())
                {
                    return Ok(Some(scanner.cursor));
                }
            }
        })
    }

    fn in_turn(
        &self,
        start: Cursor,
        until: Position,
        consume: Consume<V::Part>,
    ) -> Result<Option<Cursor>> {
        if start.position > until {
            return Ok(Some(start));
        }
        let mut tools = self.tools();
        let mut out = Yield {
            part: &mut tools.part,
            until,
            consume: Some(&mut *consume),
            source: &self.log.source,
            stopped: false,
        };
        let reached = self.run(start, &mut tools.inflater, &mut out);
        if let Err(error @ (Error::Changed { .. } | Error::Read { .. })) = reached {
            return Err(error);
        }
        // What came before any other failure is true, and is still delivered.
        let reached = out.spill().and(reached)?;
        let reached = if out.stopped { None } else { reached };
        self.put_back(tools);
        Ok(reached)
    }

    fn ahead_of_turn(
        &self,
        from: Position,
        until: Position,
    ) -> Option<(Cursor, Option<Cursor>, Tools<V::Part>)> {
        let guess = self
            .log
            .scan(Cursor::at(from), self.depth, |scanner| {
                scanner.guess_batch(from, until)
            })
            .ok()
            .flatten();
        let Some(first) = guess.filter(|first| {
            first.end() < self.log.end() && self.log.misplacement(&first.header, None).is_none()
        }) else {
            self.log.source.release(from, until);
            return None;
        };
        let guessed = Cursor::after(&first);
        let mut tools = self.tools();
        let mut out = Yield {
            part: &mut tools.part,
            until,
            consume: None,
            source: &self.log.source,
            stopped: false,
        };
        let reached = self.run(guessed, &mut tools.inflater, &mut out);
        let fitting =
            (until - from) * PART_TARGET_BYTES as u64 / tools.part.held_bytes().max(1) as u64;
        let next = fitting.min(4 * (until - from)).max(first.header.size());
        self.stretch_bytes
            .store(next.clamp(STRETCH_BYTES.0, STRETCH_BYTES.1), Relaxed);
        Some((guessed, reached.ok()?, tools))
    }
}
