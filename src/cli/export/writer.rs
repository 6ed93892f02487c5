//! From a stream of rows to files. Rows gather into chunks, a few chunks are encoded at once, and
//! one file is open at a time, so memory does not grow with the data or the partitions.

use std::collections::HashSet;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::file::{self, OutFile};
use crate::disk::Staged;
use crate::log::partition::Partition;
use crate::pipeline::Threads;
use crate::query::layout::Printed;
use crate::query::rows::Rows;
use crate::query::undecoded::Undecoded;
use crate::render::export::{Exported, Table, hive_dir};
use crate::render::words::partition_name;
use crate::types::Offset;

/// A chunk becomes a row group.
const CHUNK_BYTES: usize = 8 << 20;
const MOST_WAITING_BYTES: usize = 48 << 20;
const MOST_WAITING_CHUNKS: usize = 256;
/// Each holds a chunk's columns.
const MOST_ENCODERS: usize = 4;
/// A file's footer is held until it is closed, and grows with each chunk.
const FILE_CHUNKS: usize = 128;

/// The directory that is being filled.
pub struct Destination<'a> {
    pub staged: Staged,
    /// As the user gave it.
    pub dir: &'a Path,
    pub files: Vec<Exported>,
    pub names: HashSet<PathBuf>,
    pub undecoded: Undecoded,
}

struct Chunk<'a> {
    partition: &'a Partition,
    first_offset: Offset,
    records: u64,
    rows: Vec<u8>,
}

struct Open<'a, T: Table> {
    partition: &'a Partition,
    file: T::File<OutFile>,
    chunks: usize,
    exported: Exported,
}

/// Writes the partitions of one topic.
pub struct Writer<'a, 'd, T: Table> {
    table: &'a T,
    destination: &'a mut Destination<'d>,
    /// The scan's own threads wait while these work.
    encoders: Threads,
    waiting: Vec<Chunk<'a>>,
    /// Buffers go round, so that their pages stay mapped.
    spare: Vec<Vec<u8>>,
    open: Option<Open<'a, T>>,
}

impl<'a, 'd, T: Table> Writer<'a, 'd, T> {
    pub fn new(table: &'a T, destination: &'a mut Destination<'d>, threads: &Threads) -> Self {
        let encoders = Threads::new(threads.count().min(MOST_ENCODERS));
        Self {
            table,
            destination,
            encoders,
            waiting: Vec::new(),
            spare: Vec::new(),
            open: None,
        }
    }

    /// Chunks end by their records' sizes alone, so the files are the same for any number of threads.
    pub fn add(&mut self, partition: &'a Partition, part: &Printed) -> io::Result<()> {
        let (mut start, mut records) = (0, &part.records[..]);
        while let Some((first_offset, _)) = records.first() {
            if !self.waiting.last().is_some_and(|it| {
                std::ptr::eq(it.partition, partition) && it.rows.len() < CHUNK_BYTES
            }) {
                let waiting_bytes: usize = self.waiting.iter().map(|chunk| chunk.rows.len()).sum();
                if waiting_bytes >= MOST_WAITING_BYTES || self.waiting.len() >= MOST_WAITING_CHUNKS
                {
                    self.write_waiting()?;
                }
                let rows = self.spare.pop().unwrap_or_default();
                self.waiting.push(Chunk {
                    partition,
                    first_offset: *first_offset,
                    records: 0,
                    rows,
                });
            }
            let chunk = self.waiting.last_mut().expect("there is a chunk with room");
            let fitting =
                records.partition_point(|(_, end)| chunk.rows.len() + (end - start) < CHUNK_BYTES);
            let taken;
            (taken, records) = records.split_at(records.len().min(fitting + 1));
            let end = taken[taken.len() - 1].1;
            chunk
                .rows
                .extend_from_slice(&part.bytes[std::mem::replace(&mut start, end)..end]);
            chunk.records += taken.len() as u64;
        }
        Ok(())
    }

    fn write_waiting(&mut self) -> io::Result<()> {
        let (table, encoders, chunks) = (
            self.table,
            self.encoders.clone(),
            std::mem::take(&mut self.waiting),
        );
        let encode = |chunk: Chunk<'a>| {
            let mut undecoded = Undecoded::default();
            let mut failed = |offset, failure| {
                undecoded.add(|| partition_name(chunk.partition), offset, failure)
            };
            (
                table.encode(Rows(&chunk.rows), &mut failed),
                undecoded,
                chunk,
            )
        };
        self.spare.clear();
        encoders.ordered(
            encoders.count() + 1,
            chunks.into_iter(),
            encode,
            |(piece, undecoded, mut chunk)| {
                self.destination.undecoded.add_all(undecoded);
                self.append(&chunk, piece?)?;
                if (CHUNK_BYTES..2 * CHUNK_BYTES).contains(&chunk.rows.len()) {
                    chunk.rows.clear();
                    self.spare.push(chunk.rows);
                }
                Ok(ControlFlow::Continue(()))
            },
        )
    }

    fn append(&mut self, chunk: &Chunk<'a>, piece: T::Piece) -> io::Result<()> {
        if !self.open.as_ref().is_some_and(|open| {
            std::ptr::eq(open.partition, chunk.partition) && open.chunks < FILE_CHUNKS
        }) {
            self.close()?;
            self.open = Some(self.start(chunk)?);
        }
        let open = self.open.as_mut().expect("a file is open");
        open.chunks += 1;
        open.exported.records += chunk.records;
        T::append(&mut open.file, piece)
    }

    /// A file has the name of its first offset, as a segment has.
    fn start(&mut self, chunk: &Chunk<'a>) -> io::Result<Open<'a, T>> {
        let Destination {
            staged,
            dir,
            names,
            files,
            ..
        } = &mut *self.destination;
        let (partition, name) = (chunk.partition, chunk.partition.topic_partition());
        let named = |suffix: String| {
            hive_dir(name).join(format!(
                "{:020}{suffix}.{}",
                chunk.first_offset.0,
                T::EXTENSION
            ))
        };
        // Segments that were named one by one may be copies of each other.
        let path = Some(named(String::new())).filter(|path| names.insert(path.clone()));
        let path = path.unwrap_or_else(|| named(format!("-{}", files.len())));
        let file = self.table.start(file::create(
            &staged.place(&path).map_err(io::Error::other)?,
        )?)?;
        Ok(Open {
            partition,
            file,
            chunks: 0,
            exported: Exported {
                name: name.cloned(),
                file: dir.join(path),
                records: 0,
                bytes: 0,
            },
        })
    }

    fn close(&mut self) -> io::Result<()> {
        let Some(open) = self.open.take() else {
            return Ok(());
        };
        let bytes = file::close(T::finish(open.file)?)?;
        self.destination.files.push(Exported {
            bytes,
            ..open.exported
        });
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write_waiting().and_then(|()| self.close())
    }
}
