//! `s3://bucket/prefix`. A prefix that ends at a `/` is a directory. This only lists and gets.
//!
//! A directory is listed once, and its listing answers all later questions about its files. So a
//! request that fails can never make a file look absent.

mod blocks;
mod bucket;
mod client;
mod listing;

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Component, Path};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use bucket::{Bucket, Found};
use object_store::path::Path as Key;
use tokio::runtime::Runtime;

use super::{Access, Backend, Identity, Listing, Source, Stat, locked};
use crate::error::{At, Error, Result};

const NETWORK_THREADS: usize = 2;

/// A bucket, and the blocks that were fetched from it.
type Opened = (Arc<Bucket>, Arc<Mutex<blocks::Cache>>);

/// Every bucket that a run has met.
#[derive(Default)]
pub(super) struct Buckets {
    by_name: Mutex<HashMap<String, Opened>>,
    runtime: Mutex<Option<Runtime>>,
}

impl std::fmt::Debug for Buckets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Buckets")
    }
}

impl Drop for Buckets {
    /// Blocks that were fetched ahead are not waited for.
    fn drop(&mut self) {
        if let Some(runtime) = locked(&self.runtime).take() {
            runtime.shutdown_background();
        }
    }
}

/// The bucket's name and the key within it.
fn split(url: &Path) -> Result<(&str, Key)> {
    let mut parts = Vec::new();
    for part in url.components() {
        match part {
            Component::ParentDir => drop(parts.pop()),
            part => parts.push(
                part.as_os_str()
                    .to_str()
                    .ok_or_else(|| Error::refused(url, "A URL must be UTF-8."))?,
            ),
        }
    }
    let is_name = |name: &str| {
        name.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    };
    match &parts[..] {
        ["s3:", bucket, key @ ..] if is_name(bucket) => Ok((
            bucket,
            Key::parse(key.join("/")).map_err(|cause| Error::refused(url, cause.to_string()))?,
        )),
        _ => Err(Error::refused(
            url,
            "The only URLs that kdump reads are s3://BUCKET and s3://BUCKET/PREFIX.",
        )),
    }
}

impl Buckets {
    /// Connects to the URL's bucket, unless that was done before.
    fn locate(&self, url: &Path) -> Result<(Opened, Key)> {
        let (name, key) = split(url)?;
        let mut by_name = locked(&self.by_name);
        if !by_name.contains_key(name) {
            let mut runtime = locked(&self.runtime);
            let runtime = match &mut *runtime {
                Some(started) => started,
                none => none.insert(start_runtime().at(url)?),
            };
            let bucket = Bucket::new(client::connect(name).at(url)?, runtime.handle().clone());
            by_name.insert(name.into(), (Arc::new(bucket), Arc::default()));
        }
        Ok((by_name[name].clone(), key))
    }

    /// The first request that failed, to any bucket.
    pub fn first_failure(&self) -> Option<Error> {
        let (path, failure) = locked(&self.by_name)
            .values()
            .find_map(|(bucket, _)| bucket.first_failure.get().cloned())?;
        Err::<(), _>(failure).at(&path).err()
    }
}

fn start_runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(NETWORK_THREADS)
        .enable_all()
        .build()
}

fn nothing_at<T>(url: &Path) -> Result<T> {
    Err(std::io::Error::new(
        ErrorKind::NotFound,
        "the bucket has no such object, and nothing under this prefix",
    ))
    .at(url)
}

impl Backend for Buckets {
    fn list(&self, dir: &Path) -> Result<Listing> {
        let ((bucket, _), key) = self.locate(dir)?;
        bucket.check_alive(dir)?;
        let directory = bucket.noting(dir, bucket.directory(dir, &key))?;
        let files: Vec<_> = directory
            .objects
            .keys()
            .filter(|name| !directory.dirs.contains(*name))
            .map(Into::into)
            .collect();
        if files.is_empty() && !matches!(bucket.find(dir, &key)?, Found::Directory) {
            return nothing_at(dir);
        }
        Ok(Listing {
            files,
            dirs: directory.dirs.iter().map(Into::into).collect(),
        })
    }

    fn stat(&self, path: &Path) -> Result<Stat> {
        let ((bucket, _), key) = self.locate(path)?;
        let (is_dir, len, modified) = match bucket.find(path, &key)? {
            Found::Object(meta) => (false, meta.size, meta.last_modified.into()),
            Found::Directory => (true, 0, SystemTime::UNIX_EPOCH),
            Found::Nothing => return nothing_at(path),
        };
        Ok(Stat {
            is_dir,
            len,
            disk_bytes: len,
            modified,
            owner: None,
            identity: Identity::made_of(split(path)?),
        })
    }

    fn open(&self, path: &Path, _: Access) -> Result<Source> {
        let ((bucket, cache), key) = self.locate(path)?;
        match bucket.find(path, &key)? {
            Found::Object(meta) => Ok(Source::new(
                path,
                meta.size,
                blocks::Object {
                    cache,
                    bucket,
                    meta,
                },
                None,
            )),
            Found::Directory => Err(ErrorKind::IsADirectory).at(path),
            Found::Nothing => nothing_at(path),
        }
    }
}
