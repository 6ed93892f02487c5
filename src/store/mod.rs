//! The only way to a byte or a name. A [`Store`] lists directories and opens files for reading,
//! wherever they lie. It knows nothing of Kafka, and never writes.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this is the module that reads disks"
)]

mod anywhere;
mod archive;
mod backend;
mod cache;
mod chunks;
pub mod far;
mod guard;
mod key_source;
#[cfg(feature = "remote")]
mod keys;
mod local;
mod memory;
mod pace;
#[cfg(feature = "remote")]
mod s3;
mod source;
pub mod space;
mod stdin;
mod stream;
#[cfg(not(feature = "remote"))]
mod without_remote;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anywhere::Anywhere;
pub use anywhere::{is_url, require_local};
pub use archive::is_tar_header;
pub use backend::{Access, Identity, Listing, Owner, Stat, file_in, or_current, parent_of};
use backend::{Backend, SMALL_FILE_BYTES, locked};
pub use chunks::{BadChunks, Chunking, Stored};
pub use guard::{is_interrupted, note_interruptions, survive_file_size_limit};
use key_source::KeyFiles;
pub use key_source::WrappedKey;
pub use keys::{Cipher, Keys};
pub use local::OwnLock;
pub use pace::Pace;
pub use source::{Source, Window};
pub use stream::{Reach, Stream};
#[cfg(not(feature = "remote"))]
use without_remote as keys;
#[cfg(not(feature = "remote"))]
use without_remote as s3;

use crate::error::{Error, Result};

/// The most that is read of a file that is parsed in one piece, such as a checkpoint.
const WHOLE_FILE_LIMIT_BYTES: u64 = 256 << 20;

/// Lists names and gives bytes, wherever the files lie.
#[derive(Clone, Debug)]
pub struct Store(Arc<Parts>);

/// What the clones of a store share. Each partition and each open segment has such a clone.
#[derive(Clone, Debug)]
struct Parts {
    backend: Arc<dyn Backend>,
    /// The back end again, if it is the one that has archives and buckets.
    anywhere: Option<Arc<Anywhere>>,
    access: Access,
    pace: Arc<Pace>,
    keys: Arc<Keys>,
}

impl Store {
    fn new(backend: Arc<dyn Backend>, access: Access) -> Self {
        Self(Arc::new(Parts {
            backend,
            anywhere: None,
            access,
            pace: Arc::default(),
            keys: Arc::default(),
        }))
    }

    /// The local disks, buckets, and archives on either. An archive is a directory to it.
    pub fn anywhere(access: Access, keys: Keys) -> Self {
        let anywhere = Arc::new(Anywhere::default());
        Self(Arc::new(Parts {
            backend: anywhere.clone(),
            anywhere: Some(anywhere),
            access,
            pace: Arc::default(),
            keys: Arc::new(keys),
        }))
    }

    /// A store of just these files.
    pub fn in_memory<P: Into<PathBuf>>(files: impl IntoIterator<Item = (P, Vec<u8>)>) -> Self {
        let files = files.into_iter().map(|(path, bytes)| (path.into(), bytes));
        Self::new(Arc::new(memory::Memory(files.collect())), Access::Read)
    }

    /// A store of what one archive holds, below the archive's own path.
    #[cfg(fuzzing)]
    pub fn of_archive(source: Source) -> Result<Self> {
        Ok(Self::new(
            Arc::new(archive::Archive::read(source, Identity::made_of(()))?),
            Access::Read,
        ))
    }

    /// Comes before each read of a local disk. A test can make it fail.
    pub fn before_read(path: &Path) -> Result<()> {
        local::before_read(path)
    }

    /// How many memory maps this machine allows one process. `None` where it does not tell.
    pub fn max_map_count() -> Option<u64> {
        local::max_map_count()
    }

    /// The process that holds the lock on this local file, if it can be seen from here.
    pub fn lock_holder(path: &Path) -> Option<u32> {
        local::lock_holder(path)
    }

    /// The private keys for encrypted tiered storage.
    pub fn keys(&self) -> &Keys {
        &self.0.keys
    }

    fn archive(&self, path: &Path) -> Option<Arc<archive::Archive>> {
        self.0.anywhere.as_ref()?.archive(path).ok()?
    }

    /// What is wrong with the archive that a path lies in, though some of it can be read.
    pub fn flaw_around(&self, path: &Path) -> Option<Error> {
        self.archive(path)?.flaw()
    }

    /// Whether the directory may have had more files, in an archive that breaks off.
    pub fn is_incomplete(&self, dir: &Path) -> bool {
        self.archive(dir)
            .is_some_and(|archive| archive.is_incomplete(dir))
    }

    /// Paths that have a place are read fastest one after another, in the order of their places.
    pub fn place_of(&self, path: &Path) -> Option<usize> {
        self.archive(path)?.place_of(path)
    }

    /// The first request to a bucket that failed. A run with one is not complete, whoever made do
    /// without it.
    pub fn first_failure(&self) -> Option<Error> {
        self.0.anywhere.as_ref()?.buckets.first_failure()
    }

    /// The limit on how fast is read.
    pub fn pace(&self) -> &Pace {
        &self.0.pace
    }

    /// The names in a directory, sorted.
    pub fn list(&self, dir: &Path) -> Result<Listing> {
        let mut listing = self.0.backend.list(dir)?;
        listing.files.sort_unstable();
        listing.dirs.sort_unstable();
        Ok(listing)
    }

    /// The size, the time and the kind of a file or directory.
    pub fn stat(&self, path: &Path) -> Result<Stat> {
        self.0.backend.stat(path)
    }

    /// False also if the question fails. Use [`Self::stat`] where that must be told apart.
    pub fn exists(&self, path: &Path) -> bool {
        self.stat(path).is_ok()
    }

    /// False also if the question fails.
    pub fn is_dir(&self, path: &Path) -> bool {
        self.stat(path).is_ok_and(|stat| stat.is_dir)
    }

    /// The length of a file, or 0 if it cannot be seen.
    pub fn len_of(&self, path: &Path) -> u64 {
        self.stat(path).map_or(0, |stat| stat.len)
    }

    /// The room that a file takes, or the files directly in a directory, as far as they can be
    /// seen.
    pub fn disk_bytes(&self, path: &Path) -> u64 {
        match self.stat(path) {
            Ok(stat) if !stat.is_dir => stat.disk_bytes.min(stat.len),
            _ => self
                .list(path)
                .iter()
                .flat_map(|it| &it.files)
                .map(|file| self.disk_bytes(&path.join(file)))
                .sum(),
        }
    }

    /// The absolute path, with every link followed.
    pub fn real_path(&self, path: &Path) -> Result<PathBuf> {
        self.0.backend.real_path(path)
    }

    /// Whether another process holds an fcntl lock on the file. This asks without taking the lock.
    pub fn is_locked(&self, path: &Path) -> bool {
        self.0.backend.is_locked(path)
    }

    /// Opens a file that is read from end to end, such as a segment.
    pub fn open(&self, path: &Path) -> Result<Source> {
        self.open_for(path, self.0.access)
    }

    /// Opens a file that a broker may trim at any moment, or of which only a little is wanted.
    pub fn open_unmapped(&self, path: &Path) -> Result<Source> {
        self.open_for(path, Access::Read)
    }

    fn open_for(&self, path: &Path, access: Access) -> Result<Source> {
        let mut cold = None;
        if self.0.pace.is_sparing_cache() {
            cold = cache::ColdPages::of(path);
        }
        Ok(self.0.backend.open(path, access)?.evicting(cold))
    }

    /// Opens what can be read only once, from start to end. `-` names standard input.
    pub fn open_stream<R: Read>(&self, name: &Path, reader: R) -> Stream<R> {
        let mut head = Vec::new();
        if name == Path::new(stdin::PATH) {
            head = stdin::hand_over();
        }
        Stream::new(name, head, reader, self.0.access)
    }

    /// All of a file that is parsed in one piece.
    pub fn read_whole(&self, path: &Path) -> Result<Vec<u8>> {
        let source = self.open_unmapped(path)?;
        let len = source.end().0;
        if len > WHOLE_FILE_LIMIT_BYTES {
            return Err(Error::refused(
                path,
                format!("With {len} bytes, it is too large for a file of this kind."),
            ));
        }
        source.into_bytes()
    }
}

impl KeyFiles for Store {
    fn read_key_file(&self, path: &Path) -> Result<Vec<u8>> {
        self.read_whole(path)
    }
}
