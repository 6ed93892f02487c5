//! From descriptors, as `protoc --descriptor_set_out` writes them, to what they declare.
//!
//! | Message | Its fields that are read, by number |
//! |---|---|
//! | set | 1 file |
//! | file | 1 name, 2 package, 3 import, 4 message, 5 enum, 7 extension, 8 options, 12 syntax |
//! | | 10 the place of an import that is public |
//! | message | 1 name, 2 field, 3 message, 4 enum, 6 extension, 7 options |
//! | field | 1 name, 2 extendee, 3 number, 4 label, 5 type, 6 type's name, 8 options, 9 oneof |
//! | | 17 whether it is `optional` in proto3 |
//! | enum | 1 name, 2 value (1 name, 2 number), 3 options |
//! | features | 1 presence, 2 enum type, 5 message encoding |

use super::declared::{
    Enum, Features, Field, FieldType, File, Import, MOST_LEVELS, Message, Presence, SCALARS,
};
use super::wire::{self, Content};
use crate::decode::fault::{Result, fail};
use crate::decode::input::Input;

/// Where each kind of options has its features.
const FEATURES_OF_FILE: u32 = 50;
const FEATURES_OF_MESSAGE: u32 = 12;
const FEATURES_OF_FIELD: u32 = 21;
const FEATURES_OF_ENUM: u32 = 7;
const OPTION_MAP_ENTRY: u32 = 7;

const LABEL_REQUIRED: u64 = 2;
const LABEL_REPEATED: u64 = 3;
const TYPE_GROUP: u64 = 10;

/// Calls `each` with the number and the content of every field.
fn for_fields(bytes: &[u8], mut each: impl FnMut(u32, Content) -> Result<()>) -> Result<()> {
    let mut input = Input(bytes);
    while !input.0.is_empty() {
        let (number, _, content) = wire::field(&mut input)?;
        each(number, content)?;
    }
    Ok(())
}

fn text(content: Content) -> String {
    String::from_utf8_lossy(content.bytes).into_owned()
}

/// The files of a descriptor set. protoc puts each after those that it imports.
pub fn set(bytes: &[u8]) -> Result<Vec<File>> {
    let mut files = Vec::new();
    for_fields(bytes, |number, content| {
        if number == 1 {
            files.push(file(content.bytes)?);
        }
        Ok(())
    })?;
    Ok(files)
}

/// The descriptor of one file.
pub fn file(bytes: &[u8]) -> Result<File> {
    let mut file = File::default();
    let mut syntax = String::new();
    for_fields(bytes, |number, content| {
        match number {
            1 => file.name = text(content),
            2 => file.package = text(content),
            3 => file.imports.push(Import {
                name: text(content),
                is_public: false,
            }),
            4 => file.scope.messages.push(message(content.bytes, 1)?),
            5 => file.scope.enums.push(enumeration(content.bytes)?),
            7 => file.scope.extensions.push(field(content.bytes)?),
            8 => file.features = features(content.bytes, FEATURES_OF_FILE)?,
            10 => {
                if let Some(import) = file.imports.get_mut(content.number as usize) {
                    import.is_public = true;
                }
            }
            12 => syntax = text(content),
            _ => {}
        }
        Ok(())
    })?;
    file.features = file.features.within(Features::of_syntax(&syntax));
    Ok(file)
}

fn message(bytes: &[u8], level: usize) -> Result<Message> {
    if level > MOST_LEVELS {
        fail!("the schema is nested more than {MOST_LEVELS} levels deep");
    }
    let mut found = Message::default();
    for_fields(bytes, |number, content| {
        let bytes = content.bytes;
        match number {
            1 => found.name = text(content),
            2 => found.fields.push(field(bytes)?.1),
            3 => found.scope.messages.push(message(bytes, level + 1)?),
            4 => found.scope.enums.push(enumeration(bytes)?),
            6 => found.scope.extensions.push(field(bytes)?),
            7 => {
                found.features = features(bytes, FEATURES_OF_MESSAGE)?;
                for_fields(bytes, |option, value| {
                    found.is_map_entry |= option == OPTION_MAP_ENTRY && value.number != 0;
                    Ok(())
                })?;
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(found)
}

/// Also gives the name of the message that the field extends, or else an empty one.
fn field(bytes: &[u8]) -> Result<(String, Field)> {
    let mut extendee = String::new();
    let mut of_options = Features::default();
    let mut field = Field {
        name: String::new(),
        number: 0,
        kind: FieldType::Named(String::new()),
        is_repeated: false,
        oneof: None,
        features: Features::default(),
    };
    for_fields(bytes, |number, content| {
        match (number, content.number) {
            (1, _) => field.name = text(content),
            (2, _) => extendee = text(content),
            (3, number) => field.number = number as u32,
            (4, LABEL_REQUIRED) => field.features.presence = Some(Presence::Required),
            (4, LABEL_REPEATED) => field.is_repeated = true,
            (5, TYPE_GROUP) => field.features.is_delimited = Some(true),
            (5, kind) => {
                if let Some((kind, ..)) = SCALARS.iter().find(|(.., known)| *known == kind) {
                    field.kind = FieldType::Scalar(*kind);
                }
            }
            (6, _) if !content.bytes.is_empty() => field.kind = FieldType::Named(text(content)),
            (8, _) => of_options = features(content.bytes, FEATURES_OF_FIELD)?,
            (9, oneof) => field.oneof = Some(oneof as usize),
            (17, 1) => field.features.presence = Some(Presence::Explicit),
            _ => {}
        }
        Ok(())
    })?;
    field.features = field.features.within(of_options);
    Ok((extendee, field))
}

fn enumeration(bytes: &[u8]) -> Result<Enum> {
    let mut found = Enum::default();
    for_fields(bytes, |number, content| {
        match number {
            1 => found.name = text(content),
            2 => found.values.push(enum_value(content.bytes)?),
            3 => found.features = features(content.bytes, FEATURES_OF_ENUM)?,
            _ => {}
        }
        Ok(())
    })?;
    Ok(found)
}

fn enum_value(bytes: &[u8]) -> Result<(i32, String)> {
    let mut name = String::new();
    let mut value = 0;
    for_fields(bytes, |number, content| {
        match number {
            1 => name = text(content),
            2 => value = content.number as i32,
            _ => {}
        }
        Ok(())
    })?;
    Ok((value, name))
}

/// The features in the field `place` of some options.
fn features(options: &[u8], place: u32) -> Result<Features> {
    let mut found = Features::default();
    for_fields(options, |option, content| {
        if option != place {
            return Ok(());
        }
        for_fields(content.bytes, |feature, value| {
            match (feature, value.number) {
                (1, 1) => found.presence = Some(Presence::Explicit),
                (1, 2) => found.presence = Some(Presence::Implicit),
                (1, 3) => found.presence = Some(Presence::Required),
                (2, kind) => found.has_closed_enums = Some(kind == 2),
                (5, encoding) => found.is_delimited = Some(encoding == 2),
                _ => {}
            }
            Ok(())
        })
    })?;
    Ok(found)
}
