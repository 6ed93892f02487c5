//! From .proto texts and descriptors to one linked pool of them.

use std::collections::HashMap;

use base64::Engine;
use prost_reflect::DescriptorPool;
use prost_reflect::prost::Message as _;
use prost_reflect::prost_types::{
    DescriptorProto, EnumDescriptorProto, EnumOptions, FileDescriptorProto, FileDescriptorSet,
    MessageOptions,
};

use super::{Messages, built_in};
use crate::decode::fault::{Fault, Result, fail};
use crate::decode::schema::Source;

/// The parser recurses, and has no limit of its own.
const MOST_BRACKETS_DEEP: usize = 32;
const MOST_IMPORTS_DEEP: usize = 100;
/// The name of a registry's schema, which has none and which nothing imports.
const UNNAMED: &str = "(schema)";

/// A message by its full name, and those that are written inside it.
pub(super) struct Outline(pub String, pub Vec<Outline>);

struct Linker<'a> {
    pool: DescriptorPool,
    find: &'a dyn Fn(&str) -> Option<Result<FileDescriptorProto>>,
    /// The files whose imports are being added.
    importing: Vec<String>,
}

impl Messages {
    pub fn from_sources(sources: &[Source]) -> Result<Self> {
        let (own, references) = sources.split_last().expect("there is a source");
        let references: HashMap<_, _> = references
            .iter()
            .map(|source| (source.name, source.text))
            .collect();
        link(vec![stored(UNNAMED, own.text)?], &|name| {
            references.get(name).map(|text| stored(name, text))
        })
    }

    pub fn from_file(
        name: &str,
        file: &[u8],
        import: &dyn Fn(&str) -> Option<Vec<u8>>,
    ) -> Result<Self> {
        let from_disk =
            |name: &str| import(name).map(|bytes| parse(name, &String::from_utf8_lossy(&bytes)));
        let set = match (
            parse(name, &String::from_utf8_lossy(file)),
            FileDescriptorSet::decode(file),
        ) {
            (Ok(file), _) => return link(vec![file], &from_disk),
            (_, Ok(set)) if !set.file.is_empty() => set.file,
            (Err(fault), _) => return Err(fault),
        };
        let known: HashMap<_, _> = set
            .iter()
            .map(|file| (file.name().to_owned(), file.clone()))
            .collect();
        link(set, &|name| {
            known.get(name).cloned().map(Ok).or_else(|| from_disk(name))
        })
    }
}

/// The last of `files` is the schema's own.
fn link(
    files: Vec<FileDescriptorProto>,
    find: &dyn Fn(&str) -> Option<Result<FileDescriptorProto>>,
) -> Result<Messages> {
    let own = files.last().expect("there is a file");
    let outlines = outlines(own.package(), &own.message_type);
    let mut linker = Linker {
        pool: DescriptorPool::global(),
        find,
        importing: Vec::new(),
    };
    files.into_iter().try_for_each(|file| linker.add(file))?;
    Messages::from_pool(&linker.pool, &outlines)
}

/// The entry that a `map<>` implies is not written. One that is written still has its option as text.
fn outlines(scope: &str, messages: &[DescriptorProto]) -> Vec<Outline> {
    let outline = |message: &DescriptorProto| {
        let name = if scope.is_empty() {
            message.name().into()
        } else {
            format!("{scope}.{}", message.name())
        };
        let nested = outlines(&name, &message.nested_type);
        Outline(name, nested)
    };
    messages
        .iter()
        .filter(|message| !message.options.as_ref().is_some_and(is_implied))
        .map(outline)
        .collect()
}

fn is_implied(options: &MessageOptions) -> bool {
    options.map_entry() && options.uninterpreted_option.is_empty()
}

impl Linker<'_> {
    fn add(&mut self, mut file: FileDescriptorProto) -> Result<()> {
        if self.pool.get_file_by_name(file.name()).is_some() {
            return Ok(());
        }
        if self.importing.iter().any(|name| name == file.name()) {
            fail!("{} imports itself", file.name());
        }
        if self.importing.len() >= MOST_IMPORTS_DEEP {
            fail!("the schema's imports are more than {MOST_IMPORTS_DEEP} deep");
        }
        self.importing.push(file.name().into());
        for name in &file.dependency {
            if self.pool.get_file_by_name(name).is_none() {
                let found = (self.find)(name)
                    .or_else(|| built_in::text(name).map(|text| parse(name, &text)));
                self.add(
                    found.unwrap_or_else(|| {
                        fail!("the schema imports {name}, which is not there")
                    })?,
                )?;
            }
        }
        self.importing.pop();
        // Options change nothing on the wire, and many that registries accept do not link.
        (file.options, file.source_code_info, file.service) = (None, None, Vec::new());
        file.extension
            .iter_mut()
            .for_each(|field| field.options = None);
        file.enum_type.iter_mut().for_each(strip_enum);
        file.message_type.iter_mut().for_each(strip_message);
        self.pool
            .add_file_descriptor_proto(file)
            .map_err(|cause| Fault::new(format!("the schema is not valid: {cause}")))
    }
}

fn strip_enum(symbols: &mut EnumDescriptorProto) {
    symbols.options = Some(EnumOptions {
        allow_alias: Some(true),
        ..EnumOptions::default()
    });
    symbols
        .value
        .iter_mut()
        .for_each(|value| value.options = None);
}

fn strip_message(message: &mut DescriptorProto) {
    let is_entry = message.options.take().is_some_and(|options| {
        let mut written = options.uninterpreted_option.iter();
        options.map_entry()
            || written.any(|it| {
                matches!(&it.name[..], [name] if name.name_part == "map_entry")
                    && it.identifier_value() == "true"
            })
    });
    message.options = is_entry.then(|| MessageOptions {
        map_entry: Some(true),
        ..MessageOptions::default()
    });
    for field in message.field.iter_mut().chain(&mut message.extension) {
        // Fields print under their own names, so a clash of their JSON names, which proto2 allows, does no harm.
        (field.options, field.json_name) = (None, field.name.clone());
    }
    message
        .oneof_decl
        .iter_mut()
        .for_each(|oneof| oneof.options = None);
    message
        .extension_range
        .iter_mut()
        .for_each(|range| range.options = None);
    message.enum_type.iter_mut().for_each(strip_enum);
    message.nested_type.iter_mut().for_each(strip_message);
}

/// A registry takes a descriptor in base64 where the text does not parse.
fn stored(name: &str, text: &str) -> Result<FileDescriptorProto> {
    parse(name, text).or_else(|fault| {
        let bytes = base64::engine::general_purpose::STANDARD.decode(text).ok();
        let mut file = bytes
            .and_then(|bytes| FileDescriptorProto::decode(&bytes[..]).ok())
            .ok_or(fault)?;
        file.name = Some(name.into());
        file.message_type.iter_mut().for_each(count_as_written);
        Ok(file)
    })
}

/// In a descriptor, the entry of a map is a message like any other.
fn count_as_written(message: &mut DescriptorProto) {
    message
        .options
        .iter_mut()
        .for_each(|options| options.uninterpreted_option.push(Default::default()));
    message.nested_type.iter_mut().for_each(count_as_written);
}

fn parse(name: &str, text: &str) -> Result<FileDescriptorProto> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if deepest_bracket(text.as_bytes()) > MOST_BRACKETS_DEEP {
        fail!("the schema is nested more than {MOST_BRACKETS_DEEP} levels deep");
    }
    protox_parse::parse(name, text).map_err(|cause| {
        let before = cause
            .span()
            .and_then(|span| text.as_bytes().get(..span.start))
            .unwrap_or_default();
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        Fault::new(format!(
            "line {line} of {} does not parse: {cause}",
            if name == UNNAMED { "the schema" } else { name }
        ))
    })
}

/// Brackets in comments and strings do not count.
fn deepest_bracket(mut text: &[u8]) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    let after = |text: &[u8], end: &[u8]| {
        memchr::memmem::find(text, end).map_or(text.len(), |at| at + end.len())
    };
    while let Some((first, rest)) = text.split_first() {
        let skipped = match (first, rest) {
            (b'/', [b'/', ..]) => after(rest, b"\n"),
            (b'/', [b'*', comment @ ..]) => 1 + after(comment, b"*/"),
            (b'"' | b'\'', _) => {
                let mut is_escaped = false;
                let is_end = |byte: &u8| {
                    let is_end = *byte == b'\n' || (byte == first && !is_escaped);
                    is_escaped = *byte == b'\\' && !is_escaped;
                    is_end
                };
                rest.iter().position(is_end).map_or(rest.len(), |at| at + 1)
            }
            _ => {
                depth = (depth + usize::from(b"{<[".contains(first)))
                    .saturating_sub(usize::from(b"}>]".contains(first)));
                deepest = deepest.max(depth);
                0
            }
        };
        text = &rest[skipped..];
    }
    deepest
}
