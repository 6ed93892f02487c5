//! Standard input as an archive, under the path `-`.
//!
//! It can be read only once, and a process can have several stores. So what was read is kept here,
//! for all of them.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::archive::{self, Archive};
use super::{Access, Identity, local, locked};
use crate::error::{At, Error, Result};

/// The path that stands for standard input.
pub const PATH: &str = "-";

/// Whether a path names standard input, or a file in the archive that comes on it.
pub fn holds(path: &Path) -> bool {
    let rest = path
        .as_os_str()
        .as_encoded_bytes()
        .strip_prefix(PATH.as_bytes());
    matches!(rest, Some([] | [b'/', ..]))
}

enum State {
    Unread,
    Archive(Arc<Archive>),
    /// It holds something else, and starts with these bytes. The rest has not been read.
    Other(Vec<u8>),
    /// It cannot be read as an archive, for this reason.
    Failed(String),
}

static STATE: Mutex<State> = Mutex::new(State::Unread);

const NO_ARCHIVE: &str = "standard input holds no tar file. Pipe one in, as in \
    `tar c data | kdump verify -`. Only `kdump dump -` reads a single segment from a pipe";

/// The archive on standard input. The first call reads all of it.
pub fn archive() -> Result<Arc<Archive>> {
    let mut state = locked(&STATE);
    if matches!(*state, State::Unread) {
        *state = read().unwrap_or_else(|error| {
            let words = error.to_string();
            State::Failed(words.strip_prefix("-: ").unwrap_or(&words).into())
        });
    }
    match &*state {
        State::Archive(archive) => Ok(archive.clone()),
        State::Failed(reason) => Err(Error::refused(Path::new(PATH), reason)),
        State::Unread | State::Other(_) => Err(Error::refused(Path::new(PATH), NO_ARCHIVE)),
    }
}

/// Hands standard input to a reader of streams. Gives the bytes that were read from it already.
pub fn hand_over() -> Vec<u8> {
    let mut state = locked(&STATE);
    if matches!(*state, State::Unread) {
        *state = State::Other(Vec::new());
    }
    match &mut *state {
        State::Other(head) => std::mem::take(head),
        _ => Vec::new(),
    }
}

fn read() -> Result<State> {
    let path = Path::new(PATH);
    if io::stdin().is_terminal() {
        return Ok(State::Other(Vec::new()));
    }
    let mut input = File::from(io::stdin().as_fd().try_clone_to_owned().at(path)?);
    let is_whole_file =
        input.metadata().at(path)?.is_file() && input.stream_position().at(path)? == 0;
    let mut head = Vec::new();
    let mut start = (&input).take(archive::HEAD_BYTES as u64);
    start.read_to_end(&mut head).at(path)?;
    if !archive::is_archive_head(&head) {
        archive::foreign::refuse(path, &head)?;
        return Ok(State::Other(head));
    }
    let file = if is_whole_file {
        input
    } else {
        copy_to_temporary_file(head.chain(input))?
    };
    let source = local::source_of(path, file, Access::Read)?;
    let archive = Archive::read(source, Identity::made_of(PATH))?;
    Ok(State::Archive(Arc::new(archive)))
}

/// Files are read in any order, and a pipe cannot go back. The copy has no name, so the system
/// removes it however kdump ends.
fn copy_to_temporary_file(mut input: impl Read) -> Result<File> {
    let folder = std::env::temp_dir();
    let failed = |cause: io::Error| {
        let reason = format!(
            "The archive could not be copied to {}: {cause}. Set TMPDIR to a directory that has \
             room for it.",
            folder.display()
        );
        Error::refused(Path::new(PATH), reason)
    };
    let mut file = tempfile::tempfile_in(&folder).map_err(failed)?;
    io::copy(&mut input, &mut file).map_err(failed)?;
    Ok(file)
}
