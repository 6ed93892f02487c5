//! Making and replacing files so that they last, and belong to the broker's user.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use crate::error::{At, Result};
use crate::format::names::Stage;
use crate::log::log_dir::{or_current, parent_of};

/// Whose a file is, and who may read it.
#[derive(Clone, Copy, Debug)]
pub struct Owner {
    user: u32,
    group: u32,
    /// `None` leaves it to the umask.
    mode: Option<u32>,
}

impl From<&Metadata> for Owner {
    fn from(metadata: &Metadata) -> Self {
        Self { user: metadata.uid(), group: metadata.gid(), mode: Some(metadata.mode() & 0o7777) }
    }
}

impl Owner {
    pub fn of(path: &Path) -> Result<Self> {
        Ok(Self::from(&or_current(path).metadata().at(path)?))
    }

    /// For what is made in a directory and has no model.
    pub fn within(dir: &Path) -> Result<Self> {
        Ok(Self { mode: None, ..Self::of(dir)? })
    }

    /// Only root can give a file away. Anyone else keeps it, in the right group if they may.
    pub fn apply(self, file: &File, path: &Path) -> Result<()> {
        let now = file.metadata().at(path)?;
        if (now.uid(), now.gid()) != (self.user, self.group) {
            match fchown(file, Some(self.user), Some(self.group)) {
                Err(_) if !rustix::process::geteuid().is_root() => drop(fchown(file, None, Some(self.group))),
                result => result.at(path)?,
            }
        }
        self.mode.map_or(Ok(()), |mode| file.set_permissions(Permissions::from_mode(mode)).at(path))
    }

    pub fn apply_to_dir(self, dir: &Path) -> Result<()> {
        self.apply(&File::open(dir).at(dir)?, dir)
    }
}

/// Fails if the name is taken, so it never writes through a link.
pub fn create(path: &Path, owner: Owner) -> Result<File> {
    let file = File::create_new(path).at(path)?;
    owner.apply(&file, path)?;
    Ok(file)
}

pub fn write_new(path: &Path, bytes: &[u8], owner: Owner) -> Result<File> {
    let mut file = create(path, owner)?;
    file.write_all(bytes).and_then(|()| file.sync_all()).at(path)?;
    Ok(file)
}

/// A reader finds the old file or the new one, whenever this is cut off. The old one's owner and
/// mode stay; `owner` is for a file that is new. Gives the file, open at its end.
pub fn replace(path: &Path, bytes: &[u8], owner: Owner) -> Result<File> {
    let mut scratch = PathBuf::from(path);
    scratch.as_mut_os_string().push(Stage::Temporary.suffix());
    remove(&scratch)?;
    let file = write_new(&scratch, bytes, Owner::of(path).unwrap_or(owner))
        .and_then(|file| fs::rename(&scratch, path).at(path).map(|()| file))
        .inspect_err(|_| drop(fs::remove_file(&scratch)))?;
    sync_dir(&parent_of(path))?;
    Ok(file)
}

/// Does nothing if there is no such file.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        result => result.at(path),
    }
}

pub fn sync_dir(dir: &Path) -> Result<()> {
    File::open(or_current(dir)).and_then(|dir| dir.sync_all()).at(dir)
}
