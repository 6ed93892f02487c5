//! The file `journal.jsonl` in an undo directory. `docs/undo.md` describes its format.
//!
//! Each line is synced before the change that it announces.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;

use super::history::{self, History, VERSION};
use super::lines::Line;
use super::moves::MOST_NAME_BYTES;
use super::{calls, file, look};
use crate::error::{At, Error, Result};

/// The journal's name in the undo directory.
pub(super) const NAME: &str = "journal.jsonl";
const SAVED: &str = "saved";
/// The first line is padded to this length, so that it can be rewritten in place.
const FIRST_LINE_BYTES: usize = 64;

/// A journal that is open for writing. No other kdump can open it meanwhile.
pub(super) struct Journal {
    /// The undo directory, with its links resolved.
    pub dir: PathBuf,
    pub history: History,
    file: File,
    /// Where the last whole line ends.
    end: u64,
    /// Whether half a line may follow there.
    is_torn: bool,
    /// Whether the first line has room for the count of lines. In version 1 it has none.
    counts_lines: bool,
}

/// Reads the journal of an undo directory, with no lock. `None` if there is none.
pub(super) fn read(dir: &Path) -> Result<Option<History>> {
    let path = dir.join(NAME);
    if !exists(&path)? {
        return Ok(None);
    }
    let bytes = calls::read(&path, || std::fs::read(&path))?;
    History::parse(&path, whole_lines(&bytes)).map(Some)
}

fn exists(path: &Path) -> Result<bool> {
    match look::metadata(path)? {
        None => Ok(false),
        Some(metadata) if metadata.is_file() => Ok(true),
        Some(_) => Err(Error::refused(path, "The journal is not a regular file.")),
    }
}

/// A line that was cut off has announced nothing yet.
fn whole_lines(bytes: &[u8]) -> &[u8] {
    match memchr::memrchr(b'\n', bytes) {
        Some(last) => &bytes[..=last],
        None => &[],
    }
}

fn encode(line: &Line) -> String {
    serde_json::to_string(line).expect("a line is plain data")
}

fn first_line(lines: usize) -> String {
    let version = VERSION;
    let text = encode(&Line::Journal { version, lines });
    format!("{text:<0$}\n", FIRST_LINE_BYTES - 1)
}

impl Journal {
    /// `None` if the directory has no journal. It writes nothing.
    pub fn open(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(NAME);
        if !exists(&path)? {
            return Ok(None);
        }
        let file = calls::read(&path, || File::options().read(true).write(true).open(&path))?;
        let journal = Self::lock_and_read(dir, file)?;
        journal.check_saved_names()?;
        Ok(Some(journal))
    }

    /// Starts a journal, and makes the undo directory if it is missing.
    pub fn create(dir: &Path) -> Result<Self> {
        file::make_dirs(dir)?;
        let path = dir.join(NAME);
        let file = match calls::add(&path, || File::create_new(&path)) {
            Err(_) if look::is_taken(&path)? => return Err(in_use(dir)),
            file => file?,
        };
        let journal = Self::lock_and_read(dir, file)?;
        if journal.history.lines > 0 {
            return Err(in_use(dir));
        }
        Ok(journal)
    }

    fn lock_and_read(dir: &Path, mut file: File) -> Result<Self> {
        let path = dir.join(NAME);
        match flock(&file, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::WOULDBLOCK) => return Err(in_use(dir)),
            result => result.at(&path)?,
        }
        let mut bytes = Vec::new();
        calls::read(&path, || file.read_to_end(&mut bytes))?;
        let whole = whole_lines(&bytes);
        Ok(Self {
            dir: dir.into(),
            history: History::parse(&path, whole)?,
            file,
            end: whole.len() as u64,
            is_torn: whole.len() < bytes.len(),
            counts_lines: memchr::memchr(b'\n', whole) == Some(FIRST_LINE_BYTES - 1),
        })
    }

    /// A saved file carries the number of its line. That shows a cut journal of any version.
    fn check_saved_names(&self) -> Result<()> {
        for folder in look::entries(&self.dir.join(SAVED))? {
            if !look::is_dir(&folder)? {
                continue;
            }
            for saved in look::entries(&folder)? {
                let name = saved.file_name().unwrap_or_default().to_string_lossy();
                if let Some((number, _)) = name.split_once('-')
                    && let Ok(line) = number.parse()
                    && line > self.history.lines
                {
                    let path = self.dir.join(NAME);
                    return Err(history::cut_short(&path, self.history.lines, line));
                }
            }
        }
        Ok(())
    }

    /// Whether the user of this process started the journal.
    pub fn is_of_this_user(&self) -> Result<bool> {
        let metadata = calls::read(&self.dir, || self.file.metadata())?;
        Ok(metadata.uid() == rustix::process::geteuid().as_raw())
    }

    /// Appends lines, and makes them last.
    pub fn write(&mut self, lines: Vec<Line>) -> Result<()> {
        if self.history.lines == 0 {
            self.start()?;
        }
        // Nothing is forgotten with a last line that only says that all went well.
        let is_needed = !matches!(lines[..], [Line::Commit { .. } | Line::End { .. }]);
        let text: String = lines.iter().map(|line| encode(line) + "\n").collect();
        self.append(&text)?;
        for line in lines {
            self.history.take_in(line);
        }
        // The count follows the sync, so that it never promises a line that a power cut may take.
        if is_needed && self.counts_lines {
            let first = first_line(self.history.lines);
            calls::write(&self.dir.join(NAME), &self.file, |file| {
                file.write_all_at(first.as_bytes(), 0)
            })?;
        }
        Ok(())
    }

    /// Makes the journal itself last, and writes its first line.
    fn start(&mut self) -> Result<()> {
        calls::sync_dir(&self.dir)?;
        calls::sync_dir(&crate::store::parent_of(&self.dir))?;
        self.append(&first_line(1))?;
        self.history.take_in(Line::Journal {
            version: VERSION,
            lines: 1,
        });
        self.counts_lines = true;
        Ok(())
    }

    fn append(&mut self, text: &str) -> Result<()> {
        let path = self.dir.join(NAME);
        if self.is_torn {
            calls::write(&path, &self.file, |file| file.set_len(self.end))?;
        }
        self.is_torn = true;
        calls::write(&path, &self.file, |file| {
            file.write_all_at(text.as_bytes(), self.end)
        })?;
        calls::sync(&path, &self.file)?;
        self.is_torn = false;
        self.end += text.len() as u64;
        Ok(())
    }

    /// Where the file is kept that the change on this line saved. Its last two names stay, for
    /// people who look for it.
    pub fn saved(&self, line: usize, path: &Path) -> PathBuf {
        let mut name = OsString::from(format!("{line}-"));
        let own_name = path.file_name().unwrap_or_default();
        if name.len() + own_name.len() <= MOST_NAME_BYTES {
            name.push(own_name);
        } else {
            name.push("long-name");
        }
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
        self.dir.join(SAVED).join(folder).join(name)
    }
}

fn in_use(dir: &Path) -> Error {
    let reason = "Another kdump is using this undo directory. Wait for it, or choose another one.";
    Error::refused(dir, reason)
}
