//! The headers of a tar file, as GNU tar and bsdtar write them.
//!
//! | Bytes | Field | Bytes | Field |
//! |---|---|---|---|
//! | 0..100 | name | 157..257 | the target of a link |
//! | 124..136 | size | 257..263 | `ustar\0` in POSIX headers, which have a prefix |
//! | 136..148 | time | 345..500 | prefix of the name |
//! | 148..156 | checksum | 386..495 | GNU sparse: four runs, whether more follow, the real size |
//! | 156 | type | | |
//!
//! Long names and the maps of sparse files come in entries of their own, before the file's.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::error::Error;

/// A tar file is made of blocks of this size.
pub const BLOCK_BYTES: u64 = 512;
const MOST_EXTENSION_BYTES: u64 = 16 << 20;
const MOST_RUNS: usize = 1 << 20;

/// A stretch of a file that the archive holds. Between runs the file has zeros.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub in_file: u64,
    pub len: u64,
    pub in_archive: u64,
}

/// What an entry is.
#[derive(Debug)]
pub enum Content {
    File { len: u64, runs: Vec<Run> },
    Directory,
    HardLink(PathBuf),
    SymbolicLink(PathBuf),
}

/// A header, with all that its extensions say.
#[derive(Debug)]
pub struct Entry {
    pub name: PathBuf,
    pub modified_seconds: u64,
    /// `None` for a device, a pipe or a label.
    pub content: Option<Content>,
    /// Where the next header lies.
    pub end: u64,
}

/// Why an archive cannot be read further.
pub enum Stop {
    CutShort,
    Damaged(String),
    Failed(Error),
}

/// The bytes of a tar file, decompressed if need be.
pub trait Tape {
    fn read(&self, at: u64, buffer: &mut [u8]) -> Result<(), Stop>;
}

type Block = [u8; BLOCK_BYTES as usize];

/// What the entries before a file's header say of it.
#[derive(Default)]
struct Extensions {
    name: Option<PathBuf>,
    sparse_name: Option<PathBuf>,
    link: Option<PathBuf>,
    size: Option<u64>,
    real_size: Option<u64>,
    /// Positions and lengths in turn.
    map: Vec<u64>,
    is_map_in_data: bool,
}

fn damaged(at: u64, what: &str) -> Stop {
    Stop::Damaged(format!("the tar header at byte {at} {what}"))
}

fn path_in(field: &[u8]) -> PathBuf {
    OsStr::from_bytes(field.split(|byte| *byte == 0).next().unwrap_or_default()).into()
}

/// Octal text, or big-endian binary after a set first bit.
fn number(field: &[u8]) -> Option<u64> {
    if field[0] == 0x80 {
        return field[1..].iter().try_fold(0u64, |sum, byte| {
            Some(sum.checked_mul(256)? + u64::from(*byte))
        });
    }
    let text = std::str::from_utf8(field).ok()?.trim_matches([' ', '\0']);
    if text.is_empty() {
        Some(0)
    } else {
        u64::from_str_radix(text, 8).ok()
    }
}

fn decimal(text: &[u8]) -> Option<u64> {
    std::str::from_utf8(text).ok()?.parse().ok()
}

/// Whether the block matches its checksum, which counts its own field as spaces.
pub fn is_header(block: &[u8]) -> bool {
    if block.len() != BLOCK_BYTES as usize {
        return false;
    }
    let others = block[..148].iter().chain(&block[156..]);
    let sum: u64 = others.map(|byte| u64::from(*byte)).sum();
    number(&block[148..156]) == Some(sum + 8 * u64::from(b' '))
}

fn block_at(tape: &impl Tape, at: u64) -> Result<Block, Stop> {
    let mut block = [0; BLOCK_BYTES as usize];
    tape.read(at, &mut block).map(|()| block)
}

impl Extensions {
    /// Takes records of the form `LENGTH KEY=VALUE\n`.
    fn take_pax(&mut self, mut records: &[u8]) -> Option<()> {
        while records.first().is_some_and(|byte| *byte != 0) {
            let space = memchr::memchr(b' ', records)?;
            let (record, rest) =
                records.split_at_checked(decimal(&records[..space])?.try_into().ok()?)?;
            let record = record.get(space + 1..)?.strip_suffix(b"\n")?;
            let (key, value) = record.split_at(memchr::memchr(b'=', record)?);
            let value = &value[1..];
            match key {
                b"path" => self.name = Some(path_in(value)),
                b"linkpath" => self.link = Some(path_in(value)),
                b"size" => self.size = Some(decimal(value)?),
                b"GNU.sparse.name" => self.sparse_name = Some(path_in(value)),
                b"GNU.sparse.size" | b"GNU.sparse.realsize" => {
                    self.real_size = Some(decimal(value)?)
                }
                b"GNU.sparse.major" => self.is_map_in_data = value == b"1",
                b"GNU.sparse.offset" | b"GNU.sparse.numbytes" => self.map.push(decimal(value)?),
                b"GNU.sparse.map" => {
                    self.map = value
                        .split(|byte| *byte == b',')
                        .map(decimal)
                        .collect::<Option<_>>()?
                }
                _ => {}
            }
            records = rest;
        }
        if self.map.len() > 2 * MOST_RUNS {
            return None;
        }
        Some(())
    }

    /// Takes the map in a GNU header and in the blocks after it. Gives the place of the data.
    fn take_gnu_map(&mut self, tape: &impl Tape, header: &Block, at: u64) -> Result<u64, Stop> {
        let bad = || damaged(at, "has a malformed map of a sparse file");
        self.real_size = Some(number(&header[483..495]).ok_or_else(bad)?);
        let mut block = *header;
        let mut fields = 386..482;
        let mut next = at + BLOCK_BYTES;
        loop {
            for field in block[fields.clone()]
                .chunks(12)
                .take_while(|field| field[0] != 0)
            {
                self.map.push(number(field).ok_or_else(bad)?);
            }
            if block[fields.end] == 0 {
                return Ok(next);
            } else if self.map.len() > 2 * MOST_RUNS {
                return Err(bad());
            }
            block = block_at(tape, next)?;
            fields = 0..504;
            next += BLOCK_BYTES;
        }
    }

    /// Takes the map that stands before a file's data as lines of text. Gives the place after it.
    fn take_text_map(&mut self, tape: &impl Tape, at: u64, end: u64) -> Result<u64, Stop> {
        let mut count = None;
        let mut line = Vec::new();
        let mut next = at;
        while next < end && line.len() <= 20 && count.is_none_or(|count| count <= MOST_RUNS as u64)
        {
            for byte in block_at(tape, next)? {
                if byte != b'\n' {
                    line.push(byte);
                    continue;
                }
                let value = decimal(&std::mem::take(&mut line)).unwrap_or(u64::MAX);
                if count.is_none() {
                    count = Some(value)
                } else {
                    self.map.push(value)
                }
                if count.and_then(|count| count.checked_mul(2)) == Some(self.map.len() as u64) {
                    return Ok(next + BLOCK_BYTES);
                }
            }
            next += BLOCK_BYTES;
        }
        Err(damaged(
            at - BLOCK_BYTES,
            "has a malformed map of a sparse file",
        ))
    }

    /// The file whose stored bytes lie from `data` to `end`.
    fn file(&self, data: u64, end: u64) -> Option<Content> {
        let Some(len) = self.real_size else {
            let run = Run {
                in_file: 0,
                len: end - data,
                in_archive: data,
            };
            return Some(Content::File {
                len: run.len,
                runs: vec![run],
            });
        };
        if i64::try_from(len).is_err() {
            return None;
        }
        let mut runs = Vec::new();
        let mut in_archive = data;
        let mut reached = 0;
        for pair in self.map.chunks(2) {
            let run = Run {
                in_file: pair[0],
                len: *pair.get(1)?,
                in_archive,
            };
            reached = run
                .in_file
                .checked_add(run.len)
                .filter(|to| run.in_file >= reached && *to <= len)?;
            in_archive = in_archive.checked_add(run.len).filter(|to| *to <= end)?;
            if run.len > 0 {
                runs.push(run);
            }
        }
        Some(Content::File { len, runs })
    }
}

/// Where another tar starts, after the mark at `end` that ends one and the zeros that pad it.
pub fn next_tar_after(tape: &impl Tape, end: u64) -> Result<Option<u64>, Stop> {
    let mut at = end + BLOCK_BYTES;
    let block = loop {
        match block_at(tape, at) {
            Ok(block) if block == [0; BLOCK_BYTES as usize] => at += BLOCK_BYTES,
            Ok(block) => break block,
            Err(Stop::Failed(error)) => return Err(Stop::Failed(error)),
            // A compressed stream that ends badly is reported when it is finished.
            Err(Stop::CutShort | Stop::Damaged(_)) => return Ok(None),
        }
    };
    // The mark is at least two blocks of zeros. With anything but a tar after it, it is no mark.
    if at < end + 2 * BLOCK_BYTES || !is_header(&block) {
        return Err(damaged(end, "is all zeros"));
    }
    Ok(Some(at))
}

/// The entry at `at`, or `None` at the mark that ends an archive.
pub fn entry_at(tape: &impl Tape, mut at: u64) -> Result<Option<Entry>, Stop> {
    let mut more = Extensions::default();
    loop {
        let header = block_at(tape, at)?;
        if header == [0; BLOCK_BYTES as usize] {
            return Ok(None);
        } else if !is_header(&header) {
            return Err(damaged(at, "does not match its checksum"));
        }
        let kind = header[156];
        let mut data = at + BLOCK_BYTES;
        let is_extension = b"LKxXg".contains(&kind);
        let size = match more.size {
            Some(size) if !is_extension => Some(size),
            _ => number(&header[124..136]),
        };
        let most = if is_extension {
            MOST_EXTENSION_BYTES
        } else {
            1 << 60
        };
        let size = size
            .filter(|size| *size <= most)
            .ok_or_else(|| damaged(at, "has an impossible size"))?;
        if is_extension {
            let mut text = vec![0; size as usize];
            tape.read(data, &mut text)?;
            match kind {
                b'L' => more.name = Some(path_in(&text)),
                b'K' => more.link = Some(path_in(&text)),
                b'g' => {}
                _ => more
                    .take_pax(&text)
                    .ok_or_else(|| damaged(at, "has a malformed extension"))?,
            }
            at = data + size.next_multiple_of(BLOCK_BYTES);
            continue;
        }
        if kind == b'S' {
            data = more.take_gnu_map(tape, &header, at)?;
        }
        let size = if kind == b'5' { 0 } else { size };
        let data_end = data + size;
        let end = data + size.next_multiple_of(BLOCK_BYTES);
        if more.is_map_in_data {
            data = more.take_text_map(tape, data, data_end)?.min(data_end);
        }
        let prefix = if &header[257..263] == b"ustar\0" {
            path_in(&header[345..500])
        } else {
            PathBuf::new()
        };
        let name = more
            .sparse_name
            .take()
            .or(more.name.take())
            .unwrap_or_else(|| prefix.join(path_in(&header[..100])));
        let link = more
            .link
            .take()
            .unwrap_or_else(|| path_in(&header[157..257]));
        let content = match kind {
            b'5' | b'D' => Some(Content::Directory),
            b'0' | 0 if name.as_os_str().as_bytes().ends_with(b"/") => Some(Content::Directory),
            b'0' | 0 | b'7' | b'S' => Some(
                more.file(data, data_end)
                    .ok_or_else(|| damaged(at, "has an impossible map of a sparse file"))?,
            ),
            b'1' => Some(Content::HardLink(link)),
            b'2' => Some(Content::SymbolicLink(link)),
            b'M' => return Err(damaged(at, "continues a file from another volume")),
            _ => None,
        };
        return Ok(Some(Entry {
            name,
            modified_seconds: number(&header[136..148]).unwrap_or(0),
            content,
            end,
        }));
    }
}
