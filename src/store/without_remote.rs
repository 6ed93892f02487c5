//! What stands in for the S3 client and the ciphers in a build without the `remote` feature.

use std::path::{Path, PathBuf};

use super::{Access, Backend, KeyFiles, Listing, Source, Stat};
use crate::error::{Error, Result};

fn lacks(path: &Path, what: &str) -> Error {
    Error::refused(
        path,
        format!("This kdump was built without {what}. Build it with the Cargo feature `remote`."),
    )
}

#[derive(Debug, Default)]
pub(super) struct Buckets {}

impl Buckets {
    /// No request is ever made, so none has failed.
    pub fn first_failure(&self) -> Option<Error> {
        None
    }
}

impl Backend for Buckets {
    fn list(&self, dir: &Path) -> Result<Listing> {
        Err(lacks(dir, "the S3 client"))
    }

    fn stat(&self, path: &Path) -> Result<Stat> {
        Err(lacks(path, "the S3 client"))
    }

    fn open(&self, path: &Path, _: Access) -> Result<Source> {
        Err(lacks(path, "the S3 client"))
    }
}

/// The key files that were given, which this build cannot use.
#[derive(Debug, Default)]
pub struct Keys(Vec<PathBuf>);

impl Keys {
    /// Keeps the names only, so that a refusal can name the file.
    pub fn in_files(files: Vec<PathBuf>) -> Self {
        Self(files)
    }

    /// Refuses if any key file was given.
    pub fn check(&self, _: &impl KeyFiles) -> Result<()> {
        self.0
            .first()
            .map_or(Ok(()), |file| Err(lacks(file, "the ciphers")))
    }

    /// Always refuses, and names the key that would be needed.
    pub fn unwrap(
        &self,
        key: &super::WrappedKey,
        owner: &Path,
        _: &impl KeyFiles,
    ) -> Result<Cipher> {
        Err(lacks(
            owner,
            &format!(
                "the ciphers, so it cannot read what is encrypted with the key {:?}",
                key.id
            ),
        ))
    }
}

/// This build decrypts nothing, so no value of this type exists.
#[derive(Clone)]
pub enum Cipher {}

impl Cipher {
    /// Can never be called.
    pub fn decrypt(&self, _: &[u8]) -> Option<Vec<u8>> {
        match *self {}
    }
}
