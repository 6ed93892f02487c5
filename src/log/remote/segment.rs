//! One segment in tiered storage: its objects, and the files of Kafka's that they hold.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::description::Description;
use super::folder::{Folder, INDEXES, Layout, MANIFEST};
use super::manifest::{self, Manifest, Part};
use crate::error::{Error, Result};
use crate::format::checkpoint::parse_epochs;
use crate::format::names::FileKind;
use crate::log::Reading;
use crate::log::file::LogFile;
use crate::log::scan::{Cursor, Depth, Entry};
use crate::rules::epochs::Epochs;
use crate::store::{BadChunks, Chunking, Cipher, Source, Store, Stored};
use crate::types::{Offset, OffsetRange, Position, Timestamp, Uuid};

const MOST_INDEX_BYTES: u32 = 256 << 20;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// The largest chunk that is looked for where no manifest tells.
const MOST_FRAME_BYTES: usize = 32 << 20;

/// A segment's state in `__remote_log_metadata`. Only a finished copy is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    CopyStarted,
    CopyFinished,
    DeleteStarted,
    DeleteFinished,
}

/// What `__remote_log_metadata` says of a segment.
#[derive(Clone, Debug)]
pub struct Record {
    pub state: State,
    pub changed_at: Timestamp,
    /// `None` if only updates are left.
    pub description: Option<Description>,
}

/// One upload of a segment.
#[derive(Debug)]
pub struct RemoteSegment {
    pub folder: Arc<Folder>,
    pub base: Offset,
    pub id: Uuid,
    pub record: Option<Record>,
    /// `None` for one that does not count, or of which nothing tells.
    pub description: Option<Description>,
    pub bad_chunks: BadChunks,
    manifest: OnceLock<Result<Manifest, String>>,
    cipher: OnceLock<Option<CipherOf>>,
}

struct CipherOf(Cipher);

impl std::fmt::Debug for CipherOf {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Cipher")
    }
}

impl RemoteSegment {
    /// `record` is what `__remote_log_metadata` says of it, if anything.
    pub fn new(folder: Arc<Folder>, base: Offset, id: Uuid, record: Option<Record>) -> Self {
        let (bad_chunks, manifest, cipher) = Default::default();
        Self {
            folder,
            base,
            id,
            record,
            description: None,
            bad_chunks,
            manifest,
            cipher,
        }
    }

    /// How the names of its objects end.
    pub fn suffixes(&self) -> &[String] {
        self.folder
            .stems
            .get(&(self.base, self.id))
            .map_or(&[], Vec::as_slice)
    }

    /// Whether it has an object whose name ends like this.
    pub fn has(&self, suffix: &str) -> bool {
        self.suffixes().iter().any(|found| found == suffix)
    }

    /// The path of one of its objects.
    pub fn object(&self, suffix: &str) -> PathBuf {
        self.folder
            .dir
            .join(format!("{:020}-{}{suffix}", self.base.0, self.id))
    }

    /// The suffix of the object that holds this kind of file.
    pub fn suffix_of(&self, kind: FileKind) -> &'static str {
        if kind == FileKind::Log || self.folder.layout == Layout::Plain {
            kind.suffix()
        } else {
            INDEXES
        }
    }

    /// `None` if it has none. The inner error says how the manifest is damaged.
    pub fn manifest(&self, store: &Store) -> Result<Option<&Result<Manifest, String>>> {
        if self.has(MANIFEST) && self.manifest.get().is_none() {
            let source = store.open_unmapped(&self.object(MANIFEST))?;
            let parsed = match source.end().0 {
                len @ ..=manifest::MOST_BYTES => {
                    Manifest::parse(&source.copy(Position::START, len as usize)?)
                }
                _ => Err("it is larger than any manifest".into()),
            };
            let is_its_own = |it: &Manifest| {
                it.segment_id.parse() == Ok(self.id) && it.description.offsets.first == self.base
            };
            let parsed = parsed.and_then(|it| {
                if is_its_own(&it) {
                    Ok(it)
                } else {
                    Err("it is another segment's".into())
                }
            });
            self.manifest.get_or_init(|| parsed);
        }
        Ok(self.manifest.get())
    }

    /// Its manifest, unless that is absent or damaged.
    pub fn sound_manifest(&self, store: &Store) -> Result<Option<&Manifest>> {
        Ok(self
            .manifest(store)?
            .and_then(|manifest| manifest.as_ref().ok()))
    }

    fn cipher(&self, manifest: &Manifest, store: &Store) -> Result<Option<Cipher>> {
        if self.cipher.get().is_none() {
            let cipher = manifest
                .key
                .as_ref()
                .map(|key| store.keys().unwrap(key, &self.folder.dir, store))
                .transpose()?;
            self.cipher.get_or_init(|| cipher.map(CipherOf));
        }
        Ok(self.cipher.wait().as_ref().map(|cipher| cipher.0.clone()))
    }

    /// The segment as the broker wrote it.
    pub fn open_log(&self, store: &Store) -> Result<Source> {
        let stored = store.open(&self.object(FileKind::Log.suffix()))?;
        match self.sound_manifest(store)? {
            Some(manifest) if manifest.key.is_some() || manifest.chunking.is_compressed => {
                Ok(stored.unchunked(
                    manifest.chunking.clone(),
                    self.cipher(manifest, store)?,
                    self.bad_chunks.clone(),
                ))
            }
            None if self.folder.layout == Layout::Aiven => self.open_without_manifest(stored),
            _ => Ok(stored),
        }
    }

    /// Only a key is lost with the manifest. Compressed chunks tell their own sizes.
    fn open_without_manifest(&self, stored: Source) -> Result<Source> {
        let head = stored.copy(Position::START, 8)?;
        let first = head
            .first_chunk()
            .map(|bytes| Offset(i64::from_be_bytes(*bytes)));
        if first.is_some_and(|first| first.relative_to(self.base).is_some()) {
            return Ok(stored);
        }
        let chunking = if head.starts_with(&ZSTD_MAGIC) {
            chunking_of_frames(&stored)?
        } else {
            None
        };
        let reason = "It cannot be read without its manifest, which is missing or damaged and \
            holds its key.";
        let chunking = chunking.ok_or_else(|| Error::refused(stored.path(), reason))?;
        Ok(stored.unchunked(chunking, None, self.bad_chunks.clone()))
    }

    fn part(
        &self,
        pick: impl Fn(&Manifest) -> Option<Part>,
        store: &Store,
    ) -> Result<Option<Result<Vec<u8>, ()>>> {
        let Some(manifest) = self.sound_manifest(store)?.filter(|_| self.has(INDEXES)) else {
            return Ok(None);
        };
        let Some(Part { position, size }) = pick(manifest) else {
            return Ok(None);
        };
        let source = store.open_unmapped(&self.object(INDEXES))?;
        let stored = source.copy(
            Position(position.into()),
            size.min(MOST_INDEX_BYTES) as usize,
        )?;
        Ok(Some(match self.cipher(manifest, store)? {
            _ if stored.len() != size as usize => Err(()),
            Some(cipher) if size > 0 => cipher.decrypt(&stored).ok_or(()),
            _ => Ok(stored),
        }))
    }

    /// One of its indexes, or the producer snapshot from its end. The inner error says that it is
    /// there and cannot be decoded.
    pub fn file(&self, kind: FileKind, store: &Store) -> Result<Option<Result<Vec<u8>, ()>>> {
        if self.folder.layout == Layout::Plain {
            if !self.has(kind.suffix()) {
                return Ok(None);
            }
            return Ok(Some(Ok(store.read_whole(&self.object(kind.suffix()))?)));
        }
        let pick = |Manifest { parts, .. }: &Manifest| match kind {
            FileKind::OffsetIndex => Some(parts.offset),
            FileKind::TimeIndex => Some(parts.timestamp),
            FileKind::TransactionIndex => parts.transaction,
            FileKind::ProducerSnapshot => Some(parts.producer_snapshot),
            FileKind::Log | FileKind::KraftSnapshot => None,
        };
        self.part(pick, store)
    }

    /// The partition's leader epochs up to this segment's end.
    pub fn lineage(&self, store: &Store) -> Result<Option<Epochs>> {
        let text = self
            .part(|manifest| Some(manifest.parts.leader_epoch), store)?
            .and_then(Result::ok);
        Ok(text
            .and_then(|text| parse_epochs(&String::from_utf8_lossy(&text)).ok())
            .map(Epochs::load))
    }

    /// From its record, its manifest or, for a plain copy, its batches.
    pub(super) fn describe(&self, reading: &Reading) -> Result<Option<Description>> {
        if let Some(description) = self
            .record
            .as_ref()
            .and_then(|record| record.description.clone())
        {
            return Ok(Some(description));
        } else if self.folder.layout == Layout::Aiven && self.record.is_none() || self.has(MANIFEST)
        {
            return Ok(self
                .sound_manifest(&reading.store)?
                .map(|manifest| manifest.description.clone()));
        } else if !self.has(FileKind::Log.suffix()) {
            return Ok(None);
        }
        let log = LogFile::new(self.open_log(&reading.store)?, reading);
        let mut epochs = Epochs::default();
        let mut last = self.base;
        log.scan(Cursor::default(), Depth::Headers, |scanner| {
            while let Some(entry) = scanner.next_entry()? {
                if let Entry::Sound(batch) = entry {
                    epochs.append(&batch.header);
                    last = last.max(batch.header.last_offset());
                }
            }
            Ok(())
        })?;
        let offsets = OffsetRange {
            first: self.base,
            last,
        };
        Ok(Some(Description {
            offsets,
            max_timestamp: None,
            epochs: epochs.entries().into(),
            bytes: log.end().0,
        }))
    }
}

/// The chunks of a file of zstd frames, as far as they are whole and of one size.
fn chunking_of_frames(stored: &Source) -> Result<Option<Chunking>> {
    let mut ends = Vec::new();
    let mut sizes = Vec::<u64>::new();
    let mut window = stored.buffered();
    let mut at = Position::START;
    let mut look_bytes = 64 << 10;
    while at < stored.end() && sizes.first() == sizes.last() && look_bytes <= MOST_FRAME_BYTES {
        let bytes = window.get(at, look_bytes)?;
        let Ok(len) = zstd::zstd_safe::find_frame_compressed_size(bytes) else {
            look_bytes *= 2;
            continue;
        };
        let most = sizes.first().copied().unwrap_or(MOST_FRAME_BYTES as u64);
        let size = zstd::zstd_safe::get_frame_content_size(bytes)
            .ok()
            .flatten();
        let Some(size) = size.filter(|size| (1..=most).contains(size)) else {
            break;
        };
        at = at + len as u64;
        sizes.push(size);
        ends.push(at.0);
    }
    let original_bytes = sizes.iter().sum();
    if original_bytes > i32::MAX as u64 {
        return Ok(None);
    }
    let chunk_bytes = sizes.first().copied();
    let stored = Stored::Ends(ends.into());
    Ok(chunk_bytes.map(|chunk_bytes| Chunking {
        original_bytes,
        chunk_bytes,
        stored,
        is_compressed: true,
    }))
}
