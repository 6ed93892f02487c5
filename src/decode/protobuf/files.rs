//! Gathers a schema's own file and all that it imports.

use std::collections::{HashMap, HashSet};

use base64::Engine;

use super::declared::File;
use super::link::link;
use super::parse::parse;
use super::table::Messages;
use super::{built_in, descriptor};
use crate::decode::fault::{Result, fail};
use crate::decode::source::Source;

/// A file can import itself under ever new spellings of its path.
const MOST_FILES: usize = 5000;
/// The name of a registry's schema, which has none and which nothing imports.
const UNNAMED: &str = "the schema";
/// An `Any` may hold these types even where the schema does not import them.
const ALWAYS_KNOWN: [&str; 7] = [
    "any",
    "duration",
    "empty",
    "field_mask",
    "struct",
    "timestamp",
    "wrappers",
];

impl Messages {
    /// From a registry. The schema is the last source, and the others are what it refers to.
    pub fn from_sources(sources: &[Source]) -> Result<Self> {
        let (own, references) = sources.split_last().expect("there is a source");
        let references: HashMap<_, _> = references
            .iter()
            .map(|source| (source.name, source.text))
            .collect();
        let find = |name: &str| references.get(name).map(|text| stored(name, text));
        with_imports(vec![stored(UNNAMED, own.text)?], &find)
    }

    /// From the content of a `.proto` file or of a descriptor set. `import` reads another file.
    pub fn from_file(
        name: &str,
        content: &[u8],
        import: &dyn Fn(&str) -> Option<Vec<u8>>,
    ) -> Result<Self> {
        let files = match parse(name, &String::from_utf8_lossy(content)) {
            Ok(file) => vec![file],
            Err(fault) => match descriptor::set(content) {
                // The set's own file is its last.
                Ok(set) if !set.is_empty() => set.into_iter().rev().collect(),
                _ => return Err(fault),
            },
        };
        let find = |name: &str| Some(parse(name, &String::from_utf8_lossy(&import(name)?)));
        with_imports(files, &find)
    }
}

/// The first of `files` is the schema's own. An import that is not there is no error yet, since
/// many are needed only for options.
fn with_imports(
    mut files: Vec<File>,
    find: &dyn Fn(&str) -> Option<Result<File>>,
) -> Result<Messages> {
    let mut asked_for: HashSet<_> = files.iter().map(|file| file.name.clone()).collect();
    let mut missing = Vec::new();
    let mut next = 0;
    while let Some(file) = files.get(next) {
        for import in file.imports.clone() {
            if !asked_for.insert(import.name.clone()) {
                continue;
            }
            match find(&import.name).or_else(|| built_in::file(&import.name)) {
                Some(found) => files.push(found?),
                None => missing.push(import.name),
            }
            if files.len() > MOST_FILES {
                fail!("the schema imports more than {MOST_FILES} files");
            }
        }
        next += 1;
    }
    for name in ALWAYS_KNOWN {
        let name = format!("google/protobuf/{name}.proto");
        if !asked_for.contains(&name) {
            files.extend(built_in::file(&name).transpose()?);
        }
    }
    link(&files, counted_file(&files), &missing)
}

/// The place of the file whose messages a frame's path counts. For the registry, a schema that only
/// passes on one public import stands for that file.
fn counted_file(files: &[File]) -> usize {
    let own = &files[0];
    let mut public = own.imports.iter().filter(|import| import.is_public);
    if own.scope.messages.is_empty()
        && let Some(import) = public.next()
        && public.next().is_none()
        && let Some(place) = files.iter().position(|file| file.name == import.name)
    {
        return place;
    }
    0
}

/// A registry takes a descriptor in base64 where the text does not parse.
fn stored(name: &str, text: &str) -> Result<File> {
    let fault = match parse(name, text) {
        Ok(file) => return Ok(file),
        Err(fault) => fault,
    };
    if let Ok(bytes) = base64::engine::general_purpose::STANDARD.decode(text)
        && let Ok(mut file) = descriptor::file(&bytes)
    {
        file.name = name.into();
        return Ok(file);
    }
    Err(fault)
}
