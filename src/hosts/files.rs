//! The files of other hosts, for a store: both sides of [`Service::Files`].

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::connection::call;
use super::server::{Answer, Asked};
use super::service::Service;
use super::url::{HostPath, is_far};
use crate::error::{Error, Result};
use crate::store::far::{FarFiles, FarStat};
use crate::store::{Listing, Store};
use crate::types::{Position, any_path};

/// A longer read takes several requests.
const MOST_READ_BYTES: usize = 16 << 20;

/// A path or a name on its way. It need not be UTF-8.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AnyPath(#[serde(with = "any_path")] pub PathBuf);

#[derive(Serialize, Deserialize)]
enum Question {
    List,
    Stat,
    Read { from: Position, len: usize },
    RealPath,
    IsLocked,
}

/// Why a host could not do that to a file.
#[derive(Serialize, Deserialize)]
enum Fault {
    NotFound,
    Changed,
    Other(String),
}

/// The same store, which also reads `ssh://` paths. Each look at one is a round trip to its host.
pub fn reaching_hosts(store: &Store) -> Store {
    store.with_far(Arc::new(HostFiles))
}

#[derive(Debug)]
struct HostFiles;

fn ask<T: DeserializeOwned>(url: &Path, question: Question) -> Result<(T, Vec<u8>)> {
    let path = url.to_path_buf();
    let io_error = |cause| Error::Io {
        path: url.into(),
        cause,
    };
    let Some(far) = HostPath::parse(url)? else {
        return Err(io_error(io::ErrorKind::InvalidInput.into()));
    };
    let request = (AnyPath(far.path), question);
    match call(&far.host, Service::Files, &request, Vec::new())? {
        (Ok(reply), raw) => Ok((reply, raw)),
        (Err(Fault::NotFound), _) => Err(io_error(rustix::io::Errno::NOENT.into())),
        (Err(Fault::Changed), _) => Err(Error::Changed { path }),
        (Err(Fault::Other(cause)), _) => Err(io_error(io::Error::other(cause))),
    }
}

/// Refuses a name that would lead out of its directory.
fn names(dir: &Path, listed: Vec<AnyPath>) -> Result<Vec<std::ffi::OsString>> {
    let mut names = Vec::new();
    for AnyPath(name) in listed {
        if name.file_name() != Some(name.as_os_str()) {
            let reason = format!("The host lists {name:?}, which is not the name of a file.");
            return Err(Error::refused(dir, reason));
        }
        names.push(name.into_os_string());
    }
    Ok(names)
}

impl FarFiles for HostFiles {
    fn host_of(&self, path: &Path) -> Option<String> {
        if !is_far(path) {
            return None;
        }
        // A URL that does not parse is far too, and the first question about it says why it fails.
        let far = HostPath::parse(path).ok().flatten();
        Some(far.map(|far| far.host.to_string()).unwrap_or_default())
    }

    fn list(&self, dir: &Path) -> Result<Listing> {
        let ((files, dirs), _) = ask(dir, Question::List)?;
        Ok(Listing {
            files: names(dir, files)?,
            dirs: names(dir, dirs)?,
        })
    }

    fn stat(&self, path: &Path) -> Result<FarStat> {
        Ok(ask(path, Question::Stat)?.0)
    }

    fn read(&self, path: &Path, from: Position, len: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < len {
            let from = from + bytes.len() as u64;
            let len = MOST_READ_BYTES.min(len - bytes.len());
            let ((), part) = ask(path, Question::Read { from, len })?;
            if part.len() != len {
                return Err(Error::Changed { path: path.into() });
            }
            bytes.extend(part);
        }
        Ok(bytes)
    }

    fn real_path(&self, path: &Path) -> Result<PathBuf> {
        let (AnyPath(real), _) = ask(path, Question::RealPath)?;
        match HostPath::parse(path)? {
            Some(far) if real.is_absolute() => Ok(far.host.url_of(&real)),
            _ => Err(Error::refused(
                path,
                "The host gave a path that is not absolute.",
            )),
        }
    }

    fn is_locked(&self, path: &Path) -> Result<bool> {
        Ok(ask(path, Question::IsLocked)?.0)
    }
}

/// Answers a request of [`Service::Files`] from this machine's store.
pub fn answer(asked: &Asked, store: &Store) -> Result<Answer> {
    let (AnyPath(path), question) = asked.body()?;
    let paths = |names: Vec<std::ffi::OsString>| {
        Vec::from_iter(names.into_iter().map(|name| AnyPath(name.into())))
    };
    let answered = match question {
        Question::List => store
            .list(&path)
            .map(|it| done((paths(it.files), paths(it.dirs)), Vec::new())),
        Question::Stat => store
            .stat(&path)
            .map(|stat| done(FarStat::from(stat), Vec::new())),
        Question::Read { from, len } => read(&path, from, len, store).map(|raw| done((), raw)),
        Question::RealPath => store
            .real_path(&path)
            .map(|real| done(AnyPath(real), Vec::new())),
        Question::IsLocked => Ok(done(store.is_locked(&path), Vec::new())),
    };
    Ok(answered.unwrap_or_else(|error| {
        let fault = match error {
            _ if error.is_not_found() => Fault::NotFound,
            Error::Changed { .. } => Fault::Changed,
            Error::Io { cause, .. } => Fault::Other(cause.to_string()),
            other => Fault::Other(other.to_string()),
        };
        Answer::new(&Err::<(), _>(fault), Vec::new())
    }))
}

fn done(reply: impl Serialize, raw: Vec<u8>) -> Answer {
    Answer::new(&Ok::<_, Fault>(reply), raw)
}

fn read(path: &Path, from: Position, len: usize, store: &Store) -> Result<Vec<u8>> {
    let source = store.open_unmapped(path)?;
    let len = len.min(MOST_READ_BYTES);
    if from + len as u64 > source.end() {
        return Err(Error::Changed { path: path.into() });
    }
    source.copy(from, len)
}
