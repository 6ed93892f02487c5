//! A file of the export, for writers that want an `io::Write`.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::disk::{self, Ownership, WriteFile};
use crate::store::parent_of;

const BUFFER_BYTES: usize = 256 << 10;

pub struct Unbuffered(WriteFile);

impl Write for Unbuffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .write(bytes)
            .map(|()| bytes.len())
            .map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub type OutFile = BufWriter<Unbuffered>;

pub fn create(path: &Path) -> io::Result<OutFile> {
    let file = Ownership::within(&parent_of(path)).and_then(|owner| disk::create(path, owner));
    Ok(BufWriter::with_capacity(
        BUFFER_BYTES,
        Unbuffered(file.map_err(io::Error::other)?),
    ))
}

/// Makes the file last, and gives its size.
pub fn close(file: OutFile) -> io::Result<u64> {
    let Unbuffered(mut file) = file.into_inner()?;
    file.sync()
        .and_then(|()| file.position())
        .map(|end| end.0)
        .map_err(io::Error::other)
}
