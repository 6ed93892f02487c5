//! The directory that `--out` names, as the place that an export fills.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::disk::{self, Ownership, Staged, WriteFile};
use crate::log::partition::Partition;
use crate::query::export::Folder;
use crate::render::export::hive_dir;
use crate::render::words::partition_name;
use crate::store::parent_of;
use crate::types::Offset;

const BUFFER_BYTES: usize = 256 << 10;

/// A directory that appears, with all its files, when it is committed.
pub struct OutFolder<'a> {
    staged: Staged,
    /// As the user gave it.
    dir: &'a Path,
    taken: HashSet<PathBuf>,
}

/// A file, for writers that want an `io::Write`.
pub struct Unbuffered(WriteFile);

impl Write for Unbuffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<'a> OutFolder<'a> {
    /// `staged` will become `dir`.
    pub fn new(staged: Staged, dir: &'a Path) -> Self {
        let taken = HashSet::new();
        Self { staged, dir, taken }
    }

    /// Lets the directory appear.
    pub fn commit(self) -> crate::error::Result<()> {
        self.staged.commit(None)
    }
}

impl Folder for OutFolder<'_> {
    type File = BufWriter<Unbuffered>;

    /// A file has the name of its first offset, as a segment has.
    fn create(
        &mut self,
        partition: &Partition,
        Offset(first): Offset,
        extension: &str,
    ) -> io::Result<(PathBuf, Self::File)> {
        let folder = hive_dir(partition.topic_partition());
        let mut name = folder.join(format!("{first:020}.{extension}"));
        // Segments that were named one by one may be copies of each other.
        if self.taken.contains(&name) {
            name = folder.join(format!("{first:020}-{}.{extension}", self.taken.len()));
        }
        self.taken.insert(name.clone());
        let path = self.staged.place(&name).map_err(io::Error::other)?;
        let owner = Ownership::within(&parent_of(&path)).map_err(io::Error::other)?;
        let file = disk::create(&path, owner).map_err(io::Error::other)?;
        let file = BufWriter::with_capacity(BUFFER_BYTES, Unbuffered(file));
        Ok((self.dir.join(name), file))
    }

    fn close(&mut self, file: Self::File) -> io::Result<u64> {
        let Unbuffered(mut file) = file.into_inner()?;
        file.sync().map_err(io::Error::other)?;
        Ok(file.position().map_err(io::Error::other)?.0)
    }

    fn name_of(partition: &Partition) -> String {
        partition_name(partition)
    }
}
