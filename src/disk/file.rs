//! Making and replacing files so that they last, and belong to the broker's user.

use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{calls, look};
use crate::error::{At, Error, Result};
use crate::format::names::Stage;
use crate::store::{Owner, Stat, or_current, parent_of};
use crate::types::Position;

const FLUSH_STEP_BYTES: usize = 8 << 20;

/// A directory into which the files of a partition are written. They appear there only later,
/// together.
pub trait Destination {
    /// Starts the file of this name.
    fn create(&mut self, name: &str, owner: Ownership) -> Result<WriteFile>;
}

/// Whose a new file is to be, and who may read it.
#[derive(Clone, Copy, Debug)]
pub struct Ownership {
    user: u32,
    group: u32,
    /// `None` leaves it to the umask.
    mode: Option<u32>,
}

/// The user, the group and the mode of a local file.
pub(super) fn owner_of(metadata: &fs::Metadata) -> Owner {
    Stat::from(metadata)
        .owner
        .expect("a local file has an owner")
}

impl From<Owner> for Ownership {
    fn from(Owner { user, group, mode }: Owner) -> Self {
        Self {
            user,
            group,
            mode: Some(mode),
        }
    }
}

impl Ownership {
    /// That of a file or a directory that exists.
    pub fn of(path: &Path) -> Result<Self> {
        let metadata = calls::read(path, || or_current(path).metadata())?;
        Ok(owner_of(&metadata).into())
    }

    /// For a file that is made in a directory and has no model. Those who may list the directory
    /// may read it.
    pub fn within(dir: &Path) -> Result<Self> {
        let own = Self::of(dir)?;
        Ok(Self {
            mode: own.mode.map(|mode| mode & 0o666),
            ..own
        })
    }

    /// For a copy of a file that had no owner, such as one in an archive.
    pub fn of_this_process() -> Self {
        Self {
            user: rustix::process::geteuid().as_raw(),
            group: rustix::process::getegid().as_raw(),
            mode: None,
        }
    }

    /// For a file that only this user may read.
    pub fn private() -> Self {
        Self {
            mode: Some(0o600),
            ..Self::of_this_process()
        }
    }

    /// Only root can give a file away. Anyone else keeps it, in the right group if they may.
    fn apply(self, file: &File, path: &Path) -> Result<()> {
        let now = calls::read(path, || file.metadata())?;
        if (now.uid(), now.gid()) != (self.user, self.group) {
            let given = fchown(file, Some(self.user), Some(self.group));
            if rustix::process::geteuid().is_root() {
                given.at(path)?;
            } else if given.is_err() {
                let _ = fchown(file, None, Some(self.group));
            }
        }
        if let Some(mode) = self.mode {
            file.set_permissions(Permissions::from_mode(mode))
                .at(path)?;
        }
        Ok(())
    }

    /// Gives a directory this owner and mode.
    pub fn apply_to_dir(self, dir: &Path) -> Result<()> {
        self.apply(&calls::read(dir, || File::open(dir))?, dir)
    }
}

/// A file that is open for writing. Its errors name it.
pub struct WriteFile {
    pub(super) file: File,
    pub(super) path: PathBuf,
    /// What was written since the disk was last told to start on it.
    unflushed_bytes: usize,
}

impl WriteFile {
    /// Opens a file that exists, and cuts it at the place where writing goes on.
    pub fn resume(path: &Path, at: Position) -> Result<Self> {
        let mut resumed = Self {
            file: File::options().write(true).open(path).at(path)?,
            path: path.into(),
            unflushed_bytes: 0,
        };
        resumed.resize(at)?;
        resumed.file.seek(SeekFrom::Start(at.0)).at(path)?;
        Ok(resumed)
    }

    /// Appends these bytes. The disk starts on them while the work goes on, so that the sync at the
    /// end has little left to wait for.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        calls::write(&self.path, &self.file, |mut file| file.write_all(bytes))?;
        self.unflushed_bytes += bytes.len();
        if self.unflushed_bytes >= FLUSH_STEP_BYTES {
            self.unflushed_bytes = 0;
            calls::start_flush(&self.file);
        }
        Ok(())
    }

    /// How far the writes got.
    pub fn position(&mut self) -> Result<Position> {
        self.file.stream_position().map(Position).at(&self.path)
    }

    /// Cuts the file, or extends it with zeros. It works after an interruption too, to tidy up.
    pub fn resize(&mut self, end: Position) -> Result<()> {
        self.file.set_len(end.0).at(&self.path)
    }

    /// Sets the time of the last change.
    pub fn set_modified(&self, time: SystemTime) -> Result<()> {
        self.file.set_modified(time).at(&self.path)
    }

    /// Makes the bytes last, which is cheaper than [`Self::sync`].
    pub fn sync_bytes(&self) -> Result<()> {
        self.file.sync_data().at(&self.path)
    }

    /// Makes the bytes, the owner and the mode last.
    pub fn sync(&self) -> Result<()> {
        calls::sync(&self.path, &self.file)
    }
}

/// Fails if the name is taken, so it never writes through a link.
pub fn create(path: &Path, owner: Ownership) -> Result<WriteFile> {
    // A kill must not leave a file of root's under a name that the broker opens, so such a file
    // gets its owner under a name that the broker ignores.
    let is_given_away = owner.user != rustix::process::geteuid().as_raw() && !is_temporary(path);
    if is_given_away && !look::is_taken(path)? {
        return replace(path, &[], owner);
    }
    let file = calls::add(path, || File::create_new(path))?;
    owner.apply(&file, path)?;
    Ok(WriteFile {
        file,
        path: path.into(),
        unflushed_bytes: 0,
    })
}

fn is_temporary(path: &Path) -> bool {
    path.as_os_str()
        .as_encoded_bytes()
        .ends_with(Stage::Temporary.suffix().as_bytes())
}

/// The name under which [`replace`] writes a file.
pub(super) fn temporary_name(path: &Path) -> PathBuf {
    let mut name = PathBuf::from(path);
    name.as_mut_os_string().push(Stage::Temporary.suffix());
    name
}

/// Makes a file with these bytes, and syncs it.
pub fn write_new(path: &Path, bytes: &[u8], owner: Ownership) -> Result<WriteFile> {
    let mut file = create(path, owner)?;
    file.write(bytes)?;
    file.sync()?;
    Ok(file)
}

/// Whenever this is cut off, a reader finds either the old file or the new one. The old one's owner
/// and mode stay, and `owner` is for a file that is new. Gives the file, open at its end.
pub fn replace(path: &Path, bytes: &[u8], owner: Ownership) -> Result<WriteFile> {
    let owner = match Ownership::of(path) {
        Err(error) if error.is_not_found() => owner,
        old => old?,
    };
    let temporary = temporary_name(path);
    calls::remove(&temporary)?;
    let written = write_new(&temporary, bytes, owner).and_then(|file| {
        calls::rename(&temporary, path)?;
        Ok(file)
    });
    if written.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    let mut file = written?;
    file.path = path.into();
    calls::sync_dir(&parent_of(path))?;
    Ok(file)
}

/// Makes a directory and those above it that are missing. Those above it last.
pub fn make_dirs(dir: &Path) -> Result<()> {
    if dir.as_os_str().is_empty() {
        return Ok(());
    }
    let parent = parent_of(dir);
    let mut made = calls::make_dir(dir);
    if made.as_ref().is_err_and(Error::is_not_found) && dir.file_name().is_some() {
        make_dirs(&parent)?;
        calls::sync_dir(&parent_of(&parent))?;
        made = calls::make_dir(dir);
    }
    match made {
        Err(Error::Io { cause, .. })
            if cause.kind() == ErrorKind::AlreadyExists && dir.is_dir() =>
        {
            Ok(())
        }
        result => result,
    }
}
