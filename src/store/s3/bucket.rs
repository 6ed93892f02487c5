//! The names in one bucket: its listings, and what is known of single keys.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use object_store::aws::AmazonS3;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStoreExt};
use tokio::runtime::Handle;

use super::client::Failure;
use super::listing::OddKeys;
use crate::error::{At, Result};
use crate::store::locked;

/// After this many requests in a row have used up their retries, the rest fail at once.
const MOST_FAILURES_IN_A_ROW: usize = 8;

/// What lies directly under a prefix.
#[derive(Default)]
pub struct Directory {
    pub objects: BTreeMap<String, ObjectMeta>,
    pub dirs: BTreeSet<String>,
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

/// What a key stands for.
#[derive(Clone)]
pub enum Found {
    Object(ObjectMeta),
    Directory,
    Nothing,
}

/// A client, and what it has learned.
pub struct Bucket {
    pub client: AmazonS3,
    pub runtime: Handle,
    listed: Mutex<HashMap<Key, Arc<Directory>>>,
    /// What was asked for by its name, outside the directories that were listed.
    asked: Mutex<HashMap<Key, Found>>,
    failures_in_a_row: AtomicUsize,
    pub first_failure: OnceLock<(PathBuf, Failure)>,
}

impl Bucket {
    /// A bucket of which nothing is known yet.
    pub fn new(client: AmazonS3, runtime: Handle) -> Self {
        Self {
            client,
            runtime,
            listed: Mutex::default(),
            asked: Mutex::default(),
            failures_in_a_row: AtomicUsize::new(0),
            first_failure: OnceLock::new(),
        }
    }

    /// Keeps track of failures, since not every caller passes one on.
    pub fn noting<T>(&self, url: &Path, result: Result<T, Failure>) -> Result<T> {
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

    /// Fails at once if the requests keep failing.
    pub fn check_alive(&self, url: &Path) -> Result<()> {
        match self.failures_in_a_row.load(Relaxed) {
            ..MOST_FAILURES_IN_A_ROW => Ok(()),
            _ => Err(std::io::Error::other(
                "it was not read, because the requests to S3 keep failing",
            ))
            .at(url),
        }
    }

    /// Lists a directory, page by page, unless that was done before.
    pub fn directory(&self, url: &Path, key: &Key) -> Result<Arc<Directory>, Failure> {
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
            if let Some(OddKeys(keys)) = page.result.extensions.get()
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

    /// Takes the answer from the listing of the directory above, if that is known.
    pub fn find(&self, url: &Path, key: &Key) -> Result<Found> {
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
