//! Gathers a schema and the others whose types it uses.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::parse::{Parser, json_of, short_name};
use super::table::Types;
use crate::decode::fault::{Result, fail};
use crate::decode::source::Source;

/// A file that may define what a schema lacks.
struct Other {
    file_name: String,
    json: Value,
    /// The name of the type that the file as a whole is.
    own_name: String,
}

/// The files around a schema, by the names that they define.
#[derive(Default)]
struct Library {
    files: Vec<Other>,
    by_name: HashMap<String, Vec<usize>>,
}

impl Types {
    /// From a registry. The schema is the last source, and the others are what it refers to.
    pub fn from_sources(sources: &[Source]) -> Result<Self> {
        let mut parser = Parser::default();
        let mut root = None;
        for source in sources {
            root = Some(parser.add(&json_of(source.text)?)?);
        }
        parser.finish(root.expect("there is a source"))
    }

    /// From an `.avsc` file. `others` gives the names and the texts of the files around it. It is
    /// called only if the schema uses a type that it does not define.
    pub fn from_file(text: &str, others: &dyn Fn() -> Vec<(String, String)>) -> Result<Self> {
        let mut parser = Parser::default();
        let root = parser.add(&json_of(text)?)?;
        if parser.awaited().next().is_none() {
            return parser.finish(root);
        }
        let library = Library::of(others());
        let mut added = HashSet::new();
        loop {
            let added_before = added.len();
            let awaited: Vec<_> = parser.awaited().map(String::from).collect();
            for name in awaited {
                if let Some(place) = library.find(&name)?
                    && added.insert(place)
                {
                    parser.add(&library.files[place].json)?;
                }
            }
            if added.len() == added_before {
                return parser.finish(root);
            }
        }
    }
}

impl Library {
    /// A file that is no valid schema defines nothing.
    fn of(files: Vec<(String, String)>) -> Self {
        let mut library = Self::default();
        for (file_name, text) in files {
            let mut parser = Parser::default();
            let Ok(json) = json_of(&text) else { continue };
            let Ok(own) = parser.add(&json) else { continue };
            for name in parser.defined() {
                let places = library.by_name.entry(name.into()).or_default();
                places.push(library.files.len());
            }
            library.files.push(Other {
                file_name,
                json,
                own_name: parser.name(own).into(),
            });
        }
        library
    }

    /// The file that is this type, or else the first that has it inside.
    fn find(&self, name: &str) -> Result<Option<usize>> {
        let known = self.by_name.get_key_value(name);
        let Some((name, places)) = known.or(self.by_name.get_key_value(short_name(name))) else {
            return Ok(None);
        };
        let mut whole = places
            .iter()
            .filter(|it| self.files[**it].own_name == *name);
        let Some(&first) = whole.next() else {
            return Ok(Some(places[0]));
        };
        // With the wrong version of a type, a body could give wrong values and no error.
        if let Some(&other) = whole.find(|it| self.files[**it].json != self.files[first].json) {
            fail!(
                "{} and {} both define the type {name}, and they differ. Move one of them away",
                self.files[first].file_name,
                self.files[other].file_name
            );
        }
        Ok(Some(first))
    }
}
