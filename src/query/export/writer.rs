//! From a stream of rows to files. Rows gather into chunks, a few chunks are encoded at once, and
//! one file is open at a time, so memory does not grow with the data or the partitions.

use std::io;
use std::ops::ControlFlow;

use super::table::{Exported, Folder, Table};
use crate::log::partition::Partition;
use crate::pipeline::Threads;
use crate::query::layout::Printed;
use crate::query::rows::Rows;
use crate::query::undecoded::Undecoded;
use crate::types::Offset;

/// A chunk becomes a row group.
const CHUNK_BYTES: usize = 8 << 20;
const MOST_WAITING_BYTES: usize = 48 << 20;
const MOST_WAITING_CHUNKS: usize = 256;
/// Each holds a chunk's columns.
const MOST_ENCODERS: usize = 4;
/// A file's footer is held until it is closed, and grows with each chunk.
const FILE_CHUNKS: usize = 128;

/// What an export has written so far.
#[derive(Default)]
pub struct Written {
    pub files: Vec<Exported>,
    pub undecoded: Undecoded,
}

/// Rows of one partition that are encoded together.
struct Chunk<'a> {
    partition: &'a Partition,
    first_offset: Offset,
    records: u64,
    rows: Vec<u8>,
}

/// The file that is being written.
struct Open<'a, File> {
    partition: &'a Partition,
    file: File,
    chunks: usize,
    exported: Exported,
}

/// Writes the partitions of one topic.
pub struct Writer<'a, T: Table, F: Folder> {
    table: &'a T,
    folder: &'a mut F,
    written: &'a mut Written,
    /// The scan's own threads wait while these work.
    encoders: Threads,
    waiting: Vec<Chunk<'a>>,
    /// Buffers go round, so that their pages stay mapped.
    spare: Vec<Vec<u8>>,
    open: Option<Open<'a, T::File<F::File>>>,
}

impl<'a, T: Table, F: Folder> Writer<'a, T, F> {
    /// A writer that adds its files to `written`.
    pub fn new(
        table: &'a T,
        folder: &'a mut F,
        written: &'a mut Written,
        threads: &Threads,
    ) -> Self {
        Self {
            table,
            folder,
            written,
            encoders: Threads::new(threads.count().min(MOST_ENCODERS)),
            waiting: Vec::new(),
            spare: Vec::new(),
            open: None,
        }
    }

    /// Takes the next rows. Chunks end by their records' sizes alone, so the files are the same for
    /// any number of threads.
    pub fn add(&mut self, partition: &'a Partition, part: &Printed) -> io::Result<()> {
        let mut start = 0;
        let mut records = &part.records[..];
        while let Some((first_offset, _)) = records.first() {
            let chunk = self.chunk_with_room(partition, *first_offset)?;
            let room = CHUNK_BYTES - chunk.rows.len();
            // The record that fills a chunk is still part of it.
            let fitting = records.partition_point(|(_, end)| end - start < room);
            let count = records.len().min(fitting + 1);
            let end = records[count - 1].1;
            chunk.rows.extend_from_slice(&part.bytes[start..end]);
            chunk.records += count as u64;
            records = &records[count..];
            start = end;
        }
        Ok(())
    }

    fn chunk_with_room(
        &mut self,
        partition: &'a Partition,
        first_offset: Offset,
    ) -> io::Result<&mut Chunk<'a>> {
        let has_room = self.waiting.last().is_some_and(|chunk| {
            std::ptr::eq(chunk.partition, partition) && chunk.rows.len() < CHUNK_BYTES
        });
        if !has_room {
            let waiting_bytes: usize = self.waiting.iter().map(|chunk| chunk.rows.len()).sum();
            if waiting_bytes >= MOST_WAITING_BYTES || self.waiting.len() >= MOST_WAITING_CHUNKS {
                self.write_waiting()?;
            }
            self.waiting.push(Chunk {
                partition,
                first_offset,
                records: 0,
                rows: self.spare.pop().unwrap_or_default(),
            });
        }
        Ok(self.waiting.last_mut().expect("there is a chunk with room"))
    }

    fn write_waiting(&mut self) -> io::Result<()> {
        let table = self.table;
        let encoders = self.encoders.clone();
        let chunks = std::mem::take(&mut self.waiting);
        let encode = |chunk: Chunk<'a>| {
            let mut undecoded = Undecoded::default();
            let mut failed = |offset, failure| {
                undecoded.add(|| F::name_of(chunk.partition), offset, failure);
            };
            let piece = table.encode(Rows(&chunk.rows), &mut failed);
            (piece, undecoded, chunk)
        };
        self.spare.clear();
        encoders.ordered(
            encoders.count() + 1,
            chunks.into_iter(),
            encode,
            |(piece, undecoded, mut chunk)| {
                self.written.undecoded.add_all(undecoded);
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
        let goes_on = self.open.as_ref().is_some_and(|open| {
            std::ptr::eq(open.partition, chunk.partition) && open.chunks < FILE_CHUNKS
        });
        if !goes_on {
            self.close()?;
            self.start(chunk)?;
        }
        let open = self.open.as_mut().expect("a file is open");
        open.chunks += 1;
        open.exported.records += chunk.records;
        T::append(&mut open.file, piece)
    }

    fn start(&mut self, chunk: &Chunk<'a>) -> io::Result<()> {
        let partition = chunk.partition;
        let (path, file) = self
            .folder
            .create(partition, chunk.first_offset, T::EXTENSION)?;
        self.open = Some(Open {
            partition,
            file: self.table.start(file)?,
            chunks: 0,
            exported: Exported {
                name: partition.topic_partition().cloned(),
                file: path,
                records: 0,
                bytes: 0,
            },
        });
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        if let Some(mut open) = self.open.take() {
            open.exported.bytes = self.folder.close(T::finish(open.file)?)?;
            self.written.files.push(open.exported);
        }
        Ok(())
    }

    /// Writes the rows that still wait, and closes the last file.
    pub fn finish(mut self) -> io::Result<()> {
        self.write_waiting()?;
        self.close()
    }
}
