//! What an export needs of a file format, and of the place that it fills.

use std::io::{self, Write};
use std::path::PathBuf;

use crate::decode::{Failure, Lens};
use crate::log::partition::Partition;
use crate::query::rows::Rows;
use crate::types::{Offset, TopicPartition};

/// The columns that an export has besides those that all have.
#[derive(Clone)]
pub struct Extras<'a> {
    pub decoded: Vec<Lens<'a>>,
    /// Whether records of aborted and open transactions can be among the rows.
    pub has_transactions: bool,
}

/// A file format. Pieces are encoded on any thread, and then appended in turn.
pub trait Table: Sync {
    const EXTENSION: &str;
    type Piece: Send;
    type File<W: Write + Send>;

    /// Encodes some rows. `failed` is told of each that does not decode.
    fn encode(
        &self,
        rows: Rows,
        failed: &mut dyn FnMut(Offset, Failure),
    ) -> io::Result<Self::Piece>;
    /// Writes what comes before the first piece.
    fn start<W: Write + Send>(&self, out: W) -> io::Result<Self::File<W>>;
    /// Writes the next piece.
    fn append<W: Write + Send>(file: &mut Self::File<W>, piece: Self::Piece) -> io::Result<()>;
    /// Writes what comes after the last piece.
    fn finish<W: Write + Send>(file: Self::File<W>) -> io::Result<W>;
}

/// The place that an export fills.
pub trait Folder {
    type File: Write + Send;

    /// Makes the file for a partition's records from this offset on. Also gives the path that the
    /// user will find it under.
    fn create(
        &mut self,
        partition: &Partition,
        first_offset: Offset,
        extension: &str,
    ) -> io::Result<(PathBuf, Self::File)>;
    /// Makes the file last, and gives its size.
    fn close(&mut self, file: Self::File) -> io::Result<u64>;
    /// What messages call a partition.
    fn name_of(partition: &Partition) -> String;
}

/// A file that was written.
pub struct Exported {
    pub name: Option<TopicPartition>,
    pub file: PathBuf,
    pub records: u64,
    pub bytes: u64,
}
