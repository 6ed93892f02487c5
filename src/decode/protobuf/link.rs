//! From what some files declare to the table that reading walks.
//!
//! What is wrong with one message is kept as its flaw, and fails only the bodies that hold it.

use std::collections::{HashMap, HashSet};

use super::declared::{self, Features, FieldType, File, Presence, Scope};
use super::table::{Enum, Field, Kind, Label, Message, Messages, WellKnown, Written};
use crate::decode::fault::{Result, fail};
use crate::decode::sink::Name;
use crate::decode::source::Root;

/// A name is looked up once for each part of the scope around it, so both are limited.
const MOST_NAME_BYTES: usize = 1024;
const MOST_PACKAGE_PARTS: usize = 32;
const MOST_IMPORTS_NAMED: usize = 5;

/// A field whose type is still a name.
struct Unlinked<'a> {
    field: &'a declared::Field,
    /// With those that it inherits.
    features: Features,
    owner: Owner<'a>,
}

enum Owner<'a> {
    Message(usize),
    /// An extension, with the name of the message that it extends.
    Extended(&'a str),
}

#[derive(Default)]
struct Linker<'a> {
    table: Messages,
    /// Messages and enums by their full names. Of two definitions, the first counts.
    types: HashMap<String, Kind>,
    map_entries: HashSet<usize>,
    /// Each scope's full name, with its fields.
    unlinked: Vec<(String, Vec<Unlinked<'a>>)>,
    missing_imports: &'a [String],
}

/// `counted` is the place of the file whose messages a frame's path counts.
pub fn link(files: &[File], counted: usize, missing_imports: &[String]) -> Result<Messages> {
    let mut linker = Linker {
        missing_imports,
        ..Linker::default()
    };
    for (place, file) in files.iter().enumerate() {
        if file.package.split('.').count() > MOST_PACKAGE_PARTS {
            fail!("the schema has a package of more than {MOST_PACKAGE_PARTS} parts");
        }
        let first = linker.table.all.len();
        let package = full_name("", &file.package)?;
        let written = linker.declare(&package, &file.scope, file.features)?;
        if place == counted {
            let table = &mut linker.table;
            table.written = written;
            table.by_alphabet = (first..table.all.len()).map(Root).collect();
            table
                .by_alphabet
                .sort_by_key(|root| &table.all[root.0].name);
        }
    }
    for (scope, fields) in std::mem::take(&mut linker.unlinked) {
        for field in fields {
            linker.link_field(&scope, &field);
        }
    }
    for (number, message) in linker.table.all.iter_mut().enumerate() {
        finish(message, linker.map_entries.contains(&number));
    }
    Ok(linker.table)
}

fn joined(scope: &str, name: &str) -> String {
    if scope.is_empty() {
        name.into()
    } else {
        format!("{scope}.{name}")
    }
}

fn full_name(scope: &str, name: &str) -> Result<String> {
    if scope.len() + name.len() > MOST_NAME_BYTES {
        fail!("the schema has a name of more than {MOST_NAME_BYTES} bytes");
    }
    Ok(joined(scope, name))
}

impl<'a> Linker<'a> {
    /// Gives each message and enum of a scope its place. Returns the messages that are written out.
    fn declare(&mut self, name: &str, scope: &'a Scope, outer: Features) -> Result<Vec<Written>> {
        for symbols in &scope.enums {
            let name = full_name(name, &symbols.name)?;
            let kind = Kind::Enum(self.table.enums.len());
            self.table.enums.push(enum_of(&name, symbols, outer));
            self.types.entry(name).or_insert(kind);
        }
        let extensions = scope.extensions.iter().map(|(extended, field)| Unlinked {
            field,
            features: field.features.within(outer),
            owner: Owner::Extended(extended),
        });
        self.unlinked.push((name.into(), extensions.collect()));
        let mut written = Vec::new();
        for message in &scope.messages {
            let name = full_name(name, &message.name)?;
            let number = self.declare_message(&name, message, outer);
            let nested = self.declare(&name, &message.scope, message.features.within(outer))?;
            if !message.is_implied {
                let root = Root(number);
                written.push(Written { root, nested });
            }
        }
        Ok(written)
    }

    fn declare_message(
        &mut self,
        name: &str,
        message: &'a declared::Message,
        outer: Features,
    ) -> usize {
        let number = self.table.all.len();
        self.table.all.push(Message::named(name));
        self.table.by_name.entry(name.into()).or_insert(number);
        self.types
            .entry(name.into())
            .or_insert(Kind::Message(number));
        let mut features = message.features.within(outer);
        if message.is_map_entry {
            self.map_entries.insert(number);
            features.is_delimited = Some(false);
        }
        let fields = message.fields.iter().map(|field| Unlinked {
            field,
            features: field.features.within(features),
            owner: Owner::Message(number),
        });
        self.unlinked.push((name.into(), fields.collect()));
        number
    }

    /// Looks in the scope, and then in each around it. A dot at the start means a full name.
    fn resolve(&self, mut scope: &str, name: &str) -> Option<Kind> {
        if let Some(full) = name.strip_prefix('.') {
            return self.types.get(full).copied();
        }
        loop {
            let found = self.types.get(&joined(scope, name));
            if found.is_some() || scope.is_empty() {
                return found.copied();
            }
            scope = scope.rsplit_once('.').map_or("", |(outer, _)| outer);
        }
    }

    /// A message that stands for a type which no file defines.
    fn undefined(&mut self, name: &str) -> Kind {
        let mut flaw = format!("the schema does not define the type {name:.200}");
        match self.missing_imports {
            [] => {}
            [import] => flaw += &format!(". It imports {import:.200}, which is not there"),
            imports => {
                flaw += ". These of its imports are not there:";
                for import in imports.iter().take(MOST_IMPORTS_NAMED) {
                    flaw += &format!(" {import:.200}");
                }
            }
        }
        self.table.all.push(Message {
            flaw: Some(flaw),
            ..Message::named(name)
        });
        Kind::Message(self.table.all.len() - 1)
    }

    fn link_field(&mut self, scope: &str, unlinked: &Unlinked) {
        let declared = unlinked.field;
        let (owner, name) = match unlinked.owner {
            Owner::Message(owner) => (owner, declared.name.clone()),
            Owner::Extended(extended) => {
                // Most extensions are custom options, whose messages no record holds.
                let Some(Kind::Message(owner)) = self.resolve(scope, extended) else {
                    return;
                };
                (owner, format!("[{}]", joined(scope, &declared.name)))
            }
        };
        let mut kind = match &declared.kind {
            FieldType::Scalar(kind) => *kind,
            FieldType::Named(name) => match self.resolve(scope, name) {
                Some(kind) => kind,
                None => self.undefined(name),
            },
        };
        let mut label = label_of(unlinked, kind);
        if let Kind::Message(number) = kind {
            if label == Label::Repeated && self.map_entries.contains(&number) {
                label = Label::Map;
            } else if unlinked.features.is_delimited == Some(true) {
                kind = Kind::Group(number);
            }
        }
        self.table.all[owner].fields.push(Field {
            name: Name::new(&name),
            number: declared.number,
            kind,
            label,
            oneof: declared.oneof,
        });
    }
}

fn label_of(unlinked: &Unlinked, kind: Kind) -> Label {
    let always_has_presence = matches!(kind, Kind::Message(_))
        || matches!(unlinked.owner, Owner::Extended(_))
        || unlinked.field.oneof.is_some();
    match unlinked.features.presence {
        _ if unlinked.field.is_repeated => Label::Repeated,
        Some(Presence::Required) => Label::Required,
        Some(Presence::Implicit) if !always_has_presence => Label::Implicit,
        _ => Label::Optional,
    }
}

fn enum_of(name: &str, symbols: &declared::Enum, outer: Features) -> Enum {
    let mut values = symbols.values.clone();
    let default = values.first().map_or(0, |(number, _)| *number);
    // Of several names for a number, the first counts.
    values.sort_by_key(|(number, _)| *number);
    values.dedup_by_key(|(number, _)| *number);
    Enum {
        values,
        default,
        is_closed: symbols.features.within(outer).has_closed_enums == Some(true),
        is_null: name == "google.protobuf.NullValue",
    }
}

/// Puts a message's fields in order, and checks what reading relies on.
fn finish(message: &mut Message, is_map_entry: bool) {
    message.fields.sort_by_key(|field| field.number);
    let mut names = HashSet::new();
    let mut numbers = HashSet::new();
    let mut oneofs = HashSet::new();
    for field in &message.fields {
        if !names.insert(&field.name.text) || !numbers.insert(field.number) {
            message.flaw = Some(format!(
                "the schema gives the name or the number of {}.{} to another field too",
                message.name, field.name.text
            ));
        }
        // A oneof with a single member has nothing to clear.
        if let Some(oneof) = field.oneof {
            message.has_oneofs |= !oneofs.insert(oneof);
        }
    }
    if is_map_entry && !is_key_and_value(&message.fields) {
        message.flaw = Some(format!(
            "the schema marks {} as the entry of a map, but it is not a key and a value",
            message.name
        ));
    }
    if message.flaw.is_some() {
        message.fields.clear();
    }
    message.well_known = WellKnown::of(message);
}

fn is_key_and_value(fields: &[Field]) -> bool {
    let [key, value] = fields else {
        return false;
    };
    let is_bad_key = matches!(
        key.kind,
        Kind::Message(_) | Kind::Group(_) | Kind::Bytes | Kind::Float | Kind::Double
    );
    !is_bad_key && key.number == 1 && value.number == 2
}
