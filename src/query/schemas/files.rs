//! The files around a schema file, in which it finds the types that it does not define.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::store::{Store, parent_of};

/// A schema file can lie in a home directory, so the search below it is limited.
const MOST_DIRECTORIES: usize = 2000;
const MOST_AVRO_BYTES: usize = 64 << 20;

/// The directories to look in.
pub struct Surroundings<'a> {
    file: PathBuf,
    /// Those that the user named.
    others: &'a [PathBuf],
    store: &'a Store,
}

impl<'a> Surroundings<'a> {
    /// Fails if one of the `others` is not a directory.
    pub fn of(file: &Path, others: &'a [PathBuf], store: &'a Store) -> Result<Self> {
        for dir in others {
            if !store.stat(dir)?.is_dir {
                return Err(Error::refused(dir, "--schema-path needs a directory."));
            }
        }
        Ok(Self {
            file: store.real_path(file).unwrap_or(file.into()),
            others,
            store,
        })
    }

    /// The content of the file that a `.proto` imports. It is looked for in the user's directories,
    /// beside the schema, and in each directory above that. Last comes a file of the same name
    /// beside the schema, since schemas that were saved from a registry lose their folders.
    pub fn import(&self, name: &str) -> Option<Vec<u8>> {
        let own_dir = parent_of(&self.file);
        let roots = self.others.iter().map(PathBuf::as_path);
        for root in roots.chain(own_dir.ancestors()) {
            if let Ok(content) = self.store.read_whole(&root.join(name)) {
                return Some(content);
            }
        }
        // These are built in, and a user's `date.proto` is not Google's.
        if name.starts_with("google/") || name.starts_with("confluent/") {
            return None;
        }
        let beside = own_dir.join(Path::new(name).file_name()?);
        if beside == self.file {
            return None;
        }
        self.store.read_whole(&beside).ok()
    }

    /// The path and the text of each other `.avsc` file in or below the schema's directory and the
    /// user's. One that cannot be read is left out, and a type that is then missing is an error.
    pub fn avro_files(&self) -> Vec<(String, String)> {
        let mut dirs = VecDeque::from(self.others.to_vec());
        dirs.push_back(parent_of(&self.file));
        let mut files = Vec::new();
        let mut bytes = 0;
        for _ in 0..MOST_DIRECTORIES {
            let Some(dir) = dirs.pop_front() else {
                break;
            };
            let listing = self.store.list(&dir).unwrap_or_default();
            for name in listing.files {
                let path = dir.join(name);
                if path.extension().is_some_and(|it| it == "avsc")
                    && path != self.file
                    && bytes < MOST_AVRO_BYTES
                    && let Ok(content) = self.store.read_whole(&path)
                {
                    bytes += content.len();
                    let text = String::from_utf8_lossy(&content).into_owned();
                    files.push((path.display().to_string(), text));
                }
            }
            for name in listing.dirs {
                if !name.as_encoded_bytes().starts_with(b".") {
                    dirs.push_back(dir.join(name));
                }
            }
        }
        files
    }
}
