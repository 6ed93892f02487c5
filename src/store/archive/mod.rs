//! A tar file as a directory. One pass over its headers finds its files, and nothing is unpacked.

mod decoder;
pub(super) mod foreign;
mod inflated;
mod tar;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use decoder::Decoder;
use inflated::Inflated;
pub use tar::is_header as is_tar_header;
use tar::{Content, Run, Stop, Tape};

use super::source::Bytes;
use super::{Access, Backend, Identity, Listing, SMALL_FILE_BYTES, Source, Stat};
use crate::error::{At, Error, Result};
use crate::types::Position;

const SUFFIXES: [&str; 5] = [".tar", ".tar.gz", ".tgz", ".tar.zst", ".tzst"];
/// The first pass over a compressed archive keeps its small files, up to this much in all.
const KEPT_BUDGET_BYTES: u64 = 32 << 20;
/// A file this small takes little more room than its name, and is always kept.
const TINY_FILE_BYTES: u64 = 256;
const MOST_LINKS: usize = 40;
const MOST_NAME_BYTES: usize = 4096;
const ROOT: usize = 0;

/// How much of a stream's start tells whether it is an archive.
pub const HEAD_BYTES: usize = tar::BLOCK_BYTES as usize;

/// Whether a stream that starts with these bytes is a tar file, or compressed as one may be.
pub fn is_archive_head(head: &[u8]) -> bool {
    is_tar_header(head) || Decoder::can_read(head)
}

/// Whether a file of this name is taken for an archive.
pub fn is_archive_name(name: &OsStr) -> bool {
    SUFFIXES
        .iter()
        .any(|suffix| name.as_encoded_bytes().ends_with(suffix.as_bytes()))
}

/// The archive's own bytes.
struct Medium {
    source: Arc<Source>,
    inflated: Option<Inflated>,
}

impl Tape for Medium {
    fn read(&self, at: u64, buffer: &mut [u8]) -> Result<(), Stop> {
        let len = buffer.len();
        match &self.inflated {
            Some(inflated) => inflated.read(at, buffer),
            None if self
                .source
                .peek(Position(at), buffer)
                .map_err(Stop::Failed)?
                .len()
                == len =>
            {
                Ok(())
            }
            None => Err(Stop::CutShort),
        }
    }
}

struct File {
    len: u64,
    runs: Vec<Run>,
    /// The bytes of its runs, end to end.
    kept: Option<Vec<u8>>,
    is_whole: bool,
}

enum What {
    Directory(BTreeMap<OsString, usize>),
    File(Arc<File>),
    Link(PathBuf),
}

struct Node {
    what: What,
    parent: usize,
    modified_seconds: u64,
    /// The number of the tar that it came from, where several are joined end to end.
    tar_number: usize,
}

/// The files of one archive.
pub(super) struct Archive {
    path: PathBuf,
    identity: Identity,
    medium: Arc<Medium>,
    /// In the archive's order.
    nodes: Vec<Node>,
    /// The number of the tar that is being read.
    tar_number: usize,
    /// What is wrong with the archive itself.
    flaw: Option<String>,
    /// The directories that may go on beyond the flaw. `None` for all, where their files are mixed.
    unfinished: Option<Vec<usize>>,
}

impl std::fmt::Debug for Archive {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Archive").field(&self.path).finish()
    }
}

impl Archive {
    /// The content, and not the name, tells how it is compressed.
    pub fn read(source: Source, identity: Identity) -> Result<Self> {
        let source = Arc::new(source);
        let mut head = [0; HEAD_BYTES];
        let head = source.peek(Position::START, &mut head)?;
        let mut inflated = None;
        if !is_tar_header(head) {
            foreign::refuse(source.path(), head)?;
            if Decoder::can_read(head) {
                let decoder = Decoder::for_stream(head)
                    .map_err(|reason| Error::refused(source.path(), reason))?;
                inflated = Some(Inflated::new(source.clone(), decoder));
            }
        }
        let mut archive = Self {
            path: source.path().into(),
            identity,
            medium: Arc::new(Medium { source, inflated }),
            nodes: vec![Node {
                what: What::Directory(BTreeMap::new()),
                parent: ROOT,
                modified_seconds: 0,
                tar_number: 0,
            }],
            tar_number: 0,
            flaw: None,
            unfinished: Some(Vec::new()),
        };
        let mut last = None;
        let taken = archive.take_entries(&mut last);
        let finished = match (&taken, &archive.medium.inflated) {
            (Ok(()), Some(inflated)) => inflated.finish(),
            _ => Ok(()),
        };
        let has_all_entries = taken.is_ok();
        let what = match taken.and(finished) {
            Ok(()) => None,
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::CutShort) => Some("the archive is cut short".into()),
            Err(Stop::Damaged(cause)) => Some(format!("the archive is damaged: {cause}")),
        };
        if has_all_entries {
            archive.unfinished = Some(Vec::new());
        }
        archive.flaw = match (what, last) {
            (None, _) => None,
            (Some(what), None) => {
                let reason = format!(
                    "This is not a tar file, plain or compressed with gzip or zstd. If it is one, \
                     {what}."
                );
                return Err(Error::refused(&archive.path, reason));
            }
            (Some(what), _) if has_all_entries => Some(format!(
                "{what}. All its files were found, but their content may be wrong"
            )),
            (Some(what), Some(last)) => Some(format!(
                "{what}. Nothing after {} can be read, and only what comes before is used. \
                 Copy the archive again",
                last.display()
            )),
        };
        Ok(archive)
    }

    /// Reads every header. `last` gets the name of the last entry that was found.
    fn take_entries(&mut self, last: &mut Option<PathBuf>) -> Result<(), Stop> {
        let medium = self.medium.clone();
        let mut at = 0;
        let mut kept_bytes = 0;
        loop {
            let Some(entry) = tar::entry_at(&*medium, at)? else {
                // `cat a.tar b.tar` gives an archive that goes on after its end.
                match tar::next_tar_after(&*medium, at)? {
                    Some(start) => at = start,
                    None => return Ok(()),
                }
                self.tar_number += 1;
                continue;
            };
            if entry.name.as_os_str().len() > MOST_NAME_BYTES {
                return Err(Stop::Damaged(format!(
                    "the name at byte {at} is longer than any path"
                )));
            }
            let mut reached = Ok(());
            let what = match entry.content {
                None => None,
                Some(Content::Directory) => Some(What::Directory(BTreeMap::new())),
                Some(Content::SymbolicLink(target)) => Some(What::Link(target)),
                Some(Content::HardLink(target)) => Some(self.hard_link(&target)),
                Some(Content::File { len, runs }) => {
                    let mut file = File {
                        len,
                        runs,
                        kept: None,
                        is_whole: false,
                    };
                    reached = medium.pass_over(&mut file, &mut kept_bytes);
                    Some(What::File(Arc::new(file)))
                }
            };
            if let Some(what) = what {
                self.insert(&entry.name, what, entry.modified_seconds)
                    .map_err(Stop::Failed)?;
            }
            *last = Some(entry.name);
            at = entry.end;
            reached?;
        }
    }

    /// The earlier file that a hard link stands for, or else a link that leads nowhere.
    fn hard_link(&self, target: &Path) -> What {
        let within = target.strip_prefix("/").unwrap_or(target);
        if let Some(node) = self.walk(ROOT, within, &mut 0)
            && let What::File(file) = &self.nodes[node].what
        {
            return What::File(file.clone());
        }
        What::Link(Path::new("/").join(target))
    }

    /// As in unpacking, a later file replaces an earlier one, and a leading `/` or `../` is
    /// dropped.
    fn insert(&mut self, name: &Path, what: What, modified_seconds: u64) -> Result<()> {
        let mut node = ROOT;
        let mut way = vec![ROOT];
        for part in name.components() {
            if let Component::Normal(part) = part {
                node = self.child(node, part, modified_seconds);
                way.push(node);
            }
        }
        if let Some(unfinished) = &mut self.unfinished {
            *unfinished = way;
        }
        let known = &mut self.nodes[node];
        let are_directories = matches!(
            (&known.what, &what),
            (What::Directory(_), What::Directory(_))
        );
        if node == ROOT || are_directories {
            return Ok(());
        }
        // Two brokers' files, mixed in one directory, would look like one damaged broker.
        if known.tar_number != self.tar_number {
            let reason = format!(
                "Several tar files are joined here, and more than one has {}. Give each as a file \
                 of its own.",
                name.display()
            );
            return Err(Error::refused(&self.path, reason));
        }
        known.what = what;
        known.modified_seconds = modified_seconds;
        Ok(())
    }

    /// The node of this name in `parent`. One that is not there yet starts as a directory.
    fn child(&mut self, parent: usize, name: &OsStr, modified_seconds: u64) -> usize {
        if !matches!(self.nodes[parent].what, What::Directory(_)) {
            self.nodes[parent].what = What::Directory(BTreeMap::new());
        }
        let new = self.nodes.len();
        let What::Directory(children) = &mut self.nodes[parent].what else {
            unreachable!("it was just made one")
        };
        let node = *children.entry(name.into()).or_insert(new);
        if node == new {
            self.nodes.push(Node {
                what: What::Directory(BTreeMap::new()),
                parent,
                modified_seconds,
                tar_number: self.tar_number,
            });
        } else if let Some(unfinished) = &self.unfinished
            && !unfinished.contains(&node)
        {
            // The archive comes back to a directory that it had left, so it may do so for any.
            self.unfinished = None;
        }
        node
    }

    /// Follows links as far as they stay within the archive.
    fn walk(&self, mut node: usize, path: &Path, links: &mut usize) -> Option<usize> {
        for part in path.components() {
            node = match (part, &self.nodes[node].what) {
                (Component::CurDir, _) => node,
                (Component::ParentDir, _) if node != ROOT => self.nodes[node].parent,
                (Component::Normal(name), What::Directory(children)) => {
                    self.follow(*children.get(name)?, links)?
                }
                _ => return None,
            };
        }
        Some(node)
    }

    fn follow(&self, node: usize, links: &mut usize) -> Option<usize> {
        let What::Link(target) = &self.nodes[node].what else {
            return Some(node);
        };
        *links += 1;
        if *links > MOST_LINKS {
            return Some(node);
        }
        self.walk(self.nodes[node].parent, target, links)
            .or(Some(node))
    }

    fn find(&self, path: &Path) -> Result<usize> {
        let within = path.strip_prefix(&self.path).ok();
        within
            .and_then(|within| self.walk(ROOT, within, &mut 0))
            .ok_or(ErrorKind::NotFound)
            .at(path)
    }

    fn leads_outside(path: &Path, target: &Path) -> Error {
        let reason = format!(
            "It is a link to {}, which is not in the archive. `tar -h` follows links.",
            target.display()
        );
        Error::refused(path, reason)
    }

    /// What is wrong with the archive, though some of it can be read.
    pub fn flaw(&self) -> Option<Error> {
        self.flaw
            .as_ref()
            .map(|flaw| Error::refused(&self.path, flaw))
    }

    /// Whether files of this directory may have been lost with the archive's end.
    pub fn is_incomplete(&self, dir: &Path) -> bool {
        self.unfinished
            .as_ref()
            .is_none_or(|open| self.find(dir).is_ok_and(|node| open.contains(&node)))
    }

    /// A number that grows along a compressed archive.
    pub fn place_of(&self, path: &Path) -> Option<usize> {
        self.medium
            .inflated
            .as_ref()
            .and_then(|_| self.find(path).ok())
    }
}

impl Medium {
    /// Finds out whether all of a file is there, and prepares for reading it later.
    fn pass_over(&self, file: &mut File, kept_bytes: &mut u64) -> Result<(), Stop> {
        let start = file.runs.first().map_or(0, |run| run.in_archive);
        let stored = file.stored_bytes();
        let fits = stored <= TINY_FILE_BYTES
            || (stored <= SMALL_FILE_BYTES && *kept_bytes < KEPT_BUDGET_BYTES);
        match &self.inflated {
            None if Position(start + stored) > self.source.end() => return Err(Stop::CutShort),
            None => {}
            Some(_) if fits => {
                *kept_bytes += stored;
                self.read(start, file.kept.insert(vec![0; stored as usize]))?;
            }
            Some(inflated) => {
                inflated.mark();
                self.read(start + stored - 1, &mut [0])?;
            }
        }
        file.is_whole = true;
        Ok(())
    }
}

impl File {
    fn stored_bytes(&self) -> u64 {
        self.runs.iter().map(|run| run.len).sum()
    }
}

impl Backend for Archive {
    fn list(&self, dir: &Path) -> Result<Listing> {
        let children = match &self.nodes[self.find(dir)?].what {
            What::Directory(children) => children,
            What::Link(target) => return Err(Self::leads_outside(dir, target)),
            What::File(_) => return Err(ErrorKind::NotADirectory).at(dir),
        };
        let mut listing = Listing::default();
        for (name, child) in children {
            // What a link out of the archive stood for is unknown. If it is listed as a
            // directory, a reader tries it and gets an error.
            let is_dir = match self
                .follow(*child, &mut 0)
                .map(|node| &self.nodes[node].what)
            {
                Some(What::Link(_)) => Path::new(name).extension().is_none(),
                what => matches!(what, Some(What::Directory(_))),
            };
            if is_dir {
                listing.dirs.push(name.clone());
            } else {
                listing.files.push(name.clone());
            }
        }
        Ok(listing)
    }

    fn stat(&self, path: &Path) -> Result<Stat> {
        let number = self.find(path)?;
        let node = &self.nodes[number];
        let (len, disk_bytes) = match &node.what {
            What::Directory(_) => (0, 0),
            What::File(file) => (file.len, file.stored_bytes()),
            What::Link(target) => return Err(Self::leads_outside(path, target)),
        };
        let modified =
            SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(node.modified_seconds));
        Ok(Stat {
            is_dir: matches!(node.what, What::Directory(_)),
            len,
            disk_bytes,
            modified: modified.unwrap_or(SystemTime::UNIX_EPOCH),
            owner: None,
            identity: Identity::made_of((&self.identity, number)),
        })
    }

    fn open(&self, path: &Path, access: Access) -> Result<Source> {
        let file = match &self.nodes[self.find(path)?].what {
            What::File(file) if file.is_whole => file.clone(),
            What::File(_) => {
                return Err(Error::refused(
                    path,
                    "The archive breaks off within this file.",
                ));
            }
            What::Link(target) => return Err(Self::leads_outside(path, target)),
            What::Directory(_) => return Err(ErrorKind::IsADirectory).at(path),
        };
        let len = file.len;
        let member = Member {
            medium: self.medium.clone(),
            file,
        };
        if len <= SMALL_FILE_BYTES {
            let mut bytes = vec![0; len as usize];
            return member
                .read_at(path, Position::START, &mut bytes)
                .map(|()| Source::from_bytes(path, bytes));
        }
        let map = match member.file.runs[..] {
            [run] if run.len == len && access == Access::Map && self.medium.inflated.is_none() => {
                self.medium.source.map_part(Position(run.in_archive), len)
            }
            _ => None,
        };
        Ok(Source::new(path, len, member, map))
    }
}

/// An open file of an archive.
struct Member {
    medium: Arc<Medium>,
    file: Arc<File>,
}

impl Bytes for Member {
    fn read_at(&self, path: &Path, Position(start): Position, buffer: &mut [u8]) -> Result<()> {
        let runs = &self.file.runs;
        let end = start + buffer.len() as u64;
        let first = runs.partition_point(|run| run.in_file + run.len <= start);
        let mut filled = 0;
        for run in runs[first..].iter().take_while(|run| run.in_file < end) {
            let from = run.in_file.max(start);
            let to = (run.in_file + run.len).min(end);
            buffer[filled..(from - start) as usize].fill(0);
            filled = (to - start) as usize;
            let part = &mut buffer[(from - start) as usize..filled];
            let at = run.in_archive + (from - run.in_file);
            match &self.file.kept {
                Some(kept) => {
                    part.copy_from_slice(&kept[(at - runs[0].in_archive) as usize..][..part.len()])
                }
                // These bytes were there in the first pass.
                None => self.medium.read(at, part).map_err(|stop| match stop {
                    Stop::Failed(error) => error,
                    Stop::CutShort | Stop::Damaged(_) => Error::Changed { path: path.into() },
                })?,
            }
        }
        buffer[filled..].fill(0);
        Ok(())
    }

    fn has_changed(&self, _: &Path) -> Result<bool> {
        self.medium.source.vouch().map(|()| false)
    }
}
