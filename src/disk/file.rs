//! Making and replacing files so that they last, and belong to the broker's user.

use std::fs::{self, File, Permissions};
use std::io::{Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::steps::step;
use crate::error::{At, Result};
use crate::format::names::Stage;
use crate::store::{Owner, Stat, or_current, parent_of};
use crate::types::Position;

/// Whose a new file is to be, and who may read it.
#[derive(Clone, Copy, Debug)]
pub struct Ownership {
    user: u32,
    group: u32,
    /// `None` leaves it to the umask.
    mode: Option<u32>,
}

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
    pub fn of(path: &Path) -> Result<Self> {
        Ok(owner_of(&or_current(path).metadata().at(path)?).into())
    }

    /// For a file that is made in a directory and has no model. Those who may list the directory may read it.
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

    /// Only root can give a file away. Anyone else keeps it, in the right group if they may.
    pub(super) fn apply(self, file: &File, path: &Path) -> Result<()> {
        let now = file.metadata().at(path)?;
        if (now.uid(), now.gid()) != (self.user, self.group) {
            match fchown(file, Some(self.user), Some(self.group)) {
                Err(_) if !rustix::process::geteuid().is_root() => {
                    drop(fchown(file, None, Some(self.group)))
                }
                result => result.at(path)?,
            }
        }
        self.mode.map_or(Ok(()), |mode| {
            file.set_permissions(Permissions::from_mode(mode)).at(path)
        })
    }

    pub fn apply_to_dir(self, dir: &Path) -> Result<()> {
        self.apply(&File::open(dir).at(dir)?, dir)
    }
}

/// A file that is open for writing. Its errors name it.
pub struct WriteFile {
    pub(super) file: File,
    path: PathBuf,
}

impl WriteFile {
    /// Opens a file that exists, and cuts it at the place where writing goes on.
    pub fn resume(path: &Path, at: Position) -> Result<Self> {
        let mut file = File::options().write(true).open(path).at(path)?;
        file.set_len(at.0)
            .and_then(|()| file.seek(SeekFrom::Start(at.0)))
            .at(path)?;
        Ok(Self {
            file,
            path: path.into(),
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        step(&self.path, || self.file.write_all(bytes))
    }

    /// How far the writes got.
    pub fn position(&mut self) -> Result<Position> {
        self.file.stream_position().map(Position).at(&self.path)
    }

    /// Cuts the file, or extends it with zeros.
    pub fn resize(&mut self, end: Position) -> Result<()> {
        self.file.set_len(end.0).at(&self.path)
    }

    pub fn set_modified(&self, time: SystemTime) -> Result<()> {
        self.file.set_modified(time).at(&self.path)
    }

    /// Makes the bytes last, which is cheaper than [`Self::sync`].
    pub fn sync_bytes(&self) -> Result<()> {
        self.file.sync_data().at(&self.path)
    }

    pub fn sync(&self) -> Result<()> {
        step(&self.path, || self.file.sync_all())
    }
}

/// Fails if the name is taken, so it never writes through a link.
pub fn create(path: &Path, owner: Ownership) -> Result<WriteFile> {
    // A kill must not leave a file of root's under a name that the broker opens, so such a file gets
    // its owner under a name that the broker ignores.
    let is_given_away = owner.user != rustix::process::geteuid().as_raw() && !is_scratch(path);
    if is_given_away && path.symlink_metadata().is_err() {
        return replace(path, &[], owner);
    }
    let file = step(path, || File::create_new(path))?;
    owner.apply(&file, path)?;
    Ok(WriteFile {
        file,
        path: path.into(),
    })
}

fn is_scratch(path: &Path) -> bool {
    path.as_os_str()
        .as_encoded_bytes()
        .ends_with(Stage::Temporary.suffix().as_bytes())
}

pub fn write_new(path: &Path, bytes: &[u8], owner: Ownership) -> Result<WriteFile> {
    let mut file = create(path, owner)?;
    file.write(bytes).and_then(|()| file.sync()).map(|()| file)
}

/// Whenever this is cut off, a reader finds either the old file or the new one. The old one's owner
/// and mode stay, and `owner` is for a file that is new. Gives the file, open at its end.
pub fn replace(path: &Path, bytes: &[u8], owner: Ownership) -> Result<WriteFile> {
    let mut scratch = PathBuf::from(path);
    scratch.as_mut_os_string().push(Stage::Temporary.suffix());
    remove(&scratch)?;
    let file = write_new(&scratch, bytes, Ownership::of(path).unwrap_or(owner))
        .and_then(|file| fs::rename(&scratch, path).at(path).map(|()| file))
        .inspect_err(|_| drop(fs::remove_file(&scratch)))?;
    sync_dir(&parent_of(path))?;
    Ok(WriteFile {
        path: path.into(),
        ..file
    })
}

/// Does nothing if there is no such file.
pub fn remove(path: &Path) -> Result<()> {
    match step(path, || fs::remove_file(path)) {
        Err(error) if error.is_not_found() => Ok(()),
        result => result,
    }
}

pub fn make_dirs(dir: &Path) -> Result<()> {
    fs::create_dir_all(dir).at(dir)
}

pub fn sync_dir(dir: &Path) -> Result<()> {
    step(dir, || File::open(or_current(dir))?.sync_all())
}
