//! `s3://bucket/prefix`. A prefix that ends at a `/` is a directory. This only lists and gets.
//!
//! A directory is listed once, and its listing answers all later questions about its files. So a
//! request that fails can never make a file look absent.

mod blocks;
mod client;
mod listing;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use client::Failure;
use object_store::aws::AmazonS3;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStoreExt};
use tokio::runtime::{Handle, Runtime};

use super::{Access, Backend, Identity, Listing, Source, Stat, locked};
use crate::error::{At, Error, Result};

/// After this many requests in a row have used up their retries, the rest fail at once.
const MOST_FAILURES_IN_A_ROW: usize = 8;
const NETWORK_THREADS: usize = 2;

#[derive(Default)]
struct Directory {
    objects: BTreeMap<String, ObjectMeta>,
    dirs: BTreeSet<String>,
}

impl Directory {
    /// Adds a page of the listing of `own`.
    fn add(&mut self, own: &Key, page: object_store::ListResult) {
        for dir in page.common_prefixes {
            if dir != *own
                && let Some(name) = dir.filename()
            {
                self.dirs.insert(name.into());
            }
        }
        for object in page.objects {
            // Some tools mark a folder with an empty object under the folder's own name.
            if object.location != *own
                && let Some(name) = object.location.filename()
            {
                self.objects.insert(name.into(), object);
            }
        }
    }
}

#[derive(Clone)]
enum Found {
    Object(ObjectMeta),
    Directory,
    Nothing,
}

struct Bucket {
    client: AmazonS3,
    runtime: Handle,
    listed: Mutex<HashMap<Key, Arc<Directory>>>,
    /// What was asked for by its name, outside the directories that were listed.
    asked: Mutex<HashMap<Key, Found>>,
    cache: Arc<Mutex<blocks::Cache>>,
    failures_in_a_row: AtomicUsize,
    first_failure: OnceLock<(PathBuf, Failure)>,
}

#[derive(Default)]
pub(super) struct Buckets {
    by_name: Mutex<HashMap<String, Arc<Bucket>>>,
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
                    .ok_or_else(|| Error::refused(url, "a URL must be UTF-8"))?,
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
            "the only URLs that kdump reads are s3://BUCKET and s3://BUCKET/PREFIX",
        )),
    }
}

impl Buckets {
    fn locate(&self, url: &Path) -> Result<(Arc<Bucket>, Key)> {
        let (name, key) = split(url)?;
        let mut by_name = locked(&self.by_name);
        if !by_name.contains_key(name) {
            let mut runtime = locked(&self.runtime);
            let start = || {
                tokio::runtime::Builder::new_multi_thread()
                    .worker_threads(NETWORK_THREADS)
                    .enable_all()
                    .build()
            };
            let started = runtime.take().map_or_else(start, Ok).at(url)?;
            let bucket = Bucket {
                runtime: runtime.insert(started).handle().clone(),
                client: client::connect(name).at(url)?,
                listed: Mutex::default(),
                asked: Mutex::default(),
                cache: Arc::default(),
                failures_in_a_row: AtomicUsize::new(0),
                first_failure: OnceLock::new(),
            };
            by_name.insert(name.into(), Arc::new(bucket));
        }
        Ok((by_name[name].clone(), key))
    }

    pub fn first_failure(&self) -> Option<Error> {
        let (path, failure) = locked(&self.by_name)
            .values()
            .find_map(|bucket| bucket.first_failure.get().cloned())?;
        Err::<(), _>(failure).at(&path).err()
    }
}

impl Bucket {
    /// Keeps track of failures, since not every caller passes one on.
    fn noting<T>(&self, url: &Path, result: Result<T, Failure>) -> Result<T> {
        match &result {
            Ok(_) => self.failures_in_a_row.store(0, Relaxed),
            Err(failure) => {
                self.failures_in_a_row
                    .fetch_add(usize::from(failure.kind == ErrorKind::Other), Relaxed);
                self.first_failure
                    .get_or_init(|| (url.into(), failure.clone()));
            }
        }
        result.at(url)
    }

    fn check_alive(&self, url: &Path) -> Result<()> {
        match self.failures_in_a_row.load(Relaxed) {
            ..MOST_FAILURES_IN_A_ROW => Ok(()),
            _ => Err(std::io::Error::other(
                "it was not read, because the requests to S3 keep failing",
            ))
            .at(url),
        }
    }

    /// Lists a directory, page by page, unless that was done before.
    fn directory(&self, url: &Path, key: &Key) -> Result<Arc<Directory>, Failure> {
        if let Some(known) = locked(&self.listed).get(key) {
            return Ok(known.clone());
        }
        let prefix = key.filename().map(|_| format!("{key}/"));
        let mut options = PaginatedListOptions {
            delimiter: Some("/".into()),
            ..Default::default()
        };
        let mut directory = Directory::default();
        let mut tokens = HashSet::new();
        loop {
            let request = self
                .client
                .list_paginated(prefix.as_deref(), options.clone());
            let page = self.runtime.block_on(request)?;
            if let Some(listing::OddKeys(keys)) = page.result.extensions.get()
                && let Some(odd) = keys.first()
            {
                self.note_odd_key(url, odd);
            }
            directory.add(key, page.result);
            let token = page.page_token.unwrap_or_default();
            if token.is_empty() {
                break;
            }
            if !tokens.insert(token.clone()) {
                let words = "the server sends the same page of the listing again and again";
                return Err(Failure::new(ErrorKind::Other, words));
            }
            options.page_token = Some(token);
        }
        let directory = Arc::new(directory);
        locked(&self.listed).insert(key.clone(), directory.clone());
        Ok(directory)
    }

    /// The rest of the directory is read, but the run is not complete.
    fn note_odd_key(&self, url: &Path, key: &str) {
        let words = format!(
            "what is stored under {key:?} was not read. A name with two slashes in a row, a part \
             that is only dots, or a control character cannot be asked for. Rename or remove it"
        );
        let failure = Failure::new(ErrorKind::InvalidData, words);
        self.first_failure.get_or_init(|| (url.into(), failure));
    }

    fn find(&self, url: &Path, key: &Key) -> Result<Found> {
        let above = Key::parse(key.as_ref().rsplit_once('/').map_or("", |(above, _)| above))
            .unwrap_or_default();
        if let Some((name, above)) = key.filename().zip(locked(&self.listed).get(&above)) {
            let object = || {
                above
                    .objects
                    .get(name)
                    .cloned()
                    .map_or(Found::Nothing, Found::Object)
            };
            return Ok(if above.dirs.contains(name) {
                Found::Directory
            } else {
                object()
            });
        }
        if let Some(found) = locked(&self.asked).get(key) {
            return Ok(found.clone());
        }
        self.check_alive(url)?;
        let found = match (self.directory(url, key), key.filename()) {
            (Ok(it), name) if name.is_none() || !it.objects.is_empty() || !it.dirs.is_empty() => {
                Ok(Found::Directory)
            }
            (Err(failure), name)
                if name.is_none() || failure.kind != ErrorKind::PermissionDenied =>
            {
                Err(failure)
            }
            // One who may not list can still be allowed to get.
            (listed, _) => match self
                .runtime
                .block_on(self.client.head(key))
                .map_err(Failure::from)
            {
                Ok(meta) => Ok(Found::Object(meta)),
                Err(failure) if failure.kind == ErrorKind::NotFound => {
                    listed.map(|_| Found::Nothing)
                }
                Err(failure) => listed.and(Err(failure)),
            },
        };
        let found = match found {
            // A policy may keep us from looking around the prefix that we were given, as the
            // permissions of a local directory may.
            Err(failure) if failure.kind == ErrorKind::PermissionDenied => Err(failure).at(url),
            found => self.noting(url, found),
        }?;
        locked(&self.asked).insert(key.clone(), found.clone());
        Ok(found)
    }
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
        let (bucket, key) = self.locate(dir)?;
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
        let (bucket, key) = self.locate(path)?;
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
        let (bucket, key) = self.locate(path)?;
        match bucket.find(path, &key)? {
            Found::Object(meta) => Ok(Source::new(
                path,
                meta.size,
                blocks::Object {
                    cache: bucket.cache.clone(),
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
