//! The table of messages that reading walks. Types refer to each other by their places in it.

use std::collections::HashMap;

use crate::decode::sink::Name;
use crate::decode::source::Root;

/// The type of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Double,
    Float,
    Int32,
    Int64,
    Uint32,
    Uint64,
    Sint32,
    Sint64,
    Fixed32,
    Fixed64,
    Sfixed32,
    Sfixed64,
    Bool,
    String,
    Bytes,
    Enum(usize),
    Message(usize),
    Group(usize),
}

/// How often a field comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// Unset, it has its default.
    Implicit,
    /// Unset, it is left out.
    Optional,
    Required,
    Repeated,
    Map,
}

/// A field of a message, or an extension of it.
#[derive(Debug)]
pub struct Field {
    pub name: Name,
    pub number: u32,
    pub kind: Kind,
    pub label: Label,
    pub oneof: Option<usize>,
}

/// A message, under its full name.
#[derive(Debug)]
pub struct Message {
    pub name: String,
    /// In the order of their numbers.
    pub fields: Vec<Field>,
    pub has_oneofs: bool,
    pub well_known: Option<WellKnown>,
    /// Why no body that holds this message can be read. It then has no fields.
    pub flaw: Option<String>,
}

impl Message {
    /// A message that has no fields yet.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            fields: Vec::new(),
            has_oneofs: false,
            well_known: None,
            flaw: None,
        }
    }
}

/// The names of an enum's numbers.
#[derive(Debug)]
pub struct Enum {
    /// In the order of their numbers, each number once.
    pub values: Vec<(i32, String)>,
    pub default: i32,
    /// In proto2, a number that has no name makes the field unknown.
    pub is_closed: bool,
    /// Whether it is `google.protobuf.NullValue`.
    pub is_null: bool,
}

/// A message as it stands in the schema's own file, which is what a frame's path counts.
#[derive(Debug)]
pub struct Written {
    pub root: Root,
    pub nested: Vec<Written>,
}

/// A schema, with all that it imports.
#[derive(Debug, Default)]
pub struct Messages {
    pub(super) all: Vec<Message>,
    pub(super) enums: Vec<Enum>,
    pub(super) by_name: HashMap<String, usize>,
    pub(super) written: Vec<Written>,
    /// Every message of the schema's own file, in the order of their names, as AWS Glue counts.
    pub(super) by_alphabet: Vec<Root>,
}

/// The messages of `google.protobuf` that have a JSON form of their own.
#[derive(Clone, Copy, Debug)]
pub enum WellKnown {
    Any,
    Duration,
    FieldMask,
    Timestamp,
    /// `Struct` and `ListValue`, which are their one field.
    Container,
    Value,
    Wrapper,
}

impl WellKnown {
    /// A schema can define these names itself, as Kafka Connect does. They count only if they
    /// have the usual fields.
    pub fn of(message: &Message) -> Option<Self> {
        let name = message.name.strip_prefix("google.protobuf.")?;
        let fields = &message.fields;
        if !fields
            .iter()
            .zip(1..)
            .all(|(it, number)| it.number == number)
        {
            return None;
        }
        let kinds: Vec<_> = fields.iter().map(|field| field.kind).collect();
        Some(match (name, &kinds[..]) {
            ("Any", [Kind::String, Kind::Bytes]) => Self::Any,
            ("Duration", [Kind::Int64, Kind::Int32]) => Self::Duration,
            ("Timestamp", [Kind::Int64, Kind::Int32]) => Self::Timestamp,
            ("FieldMask", [Kind::String]) => Self::FieldMask,
            ("Struct" | "ListValue", [Kind::Message(_)]) => Self::Container,
            ("Value", [Kind::Enum(_), _, _, _, _, _]) => Self::Value,
            ("DoubleValue", [Kind::Double])
            | ("FloatValue", [Kind::Float])
            | ("Int64Value", [Kind::Int64])
            | ("UInt64Value", [Kind::Uint64])
            | ("Int32Value", [Kind::Int32])
            | ("UInt32Value", [Kind::Uint32])
            | ("BoolValue", [Kind::Bool])
            | ("StringValue", [Kind::String])
            | ("BytesValue", [Kind::Bytes]) => Self::Wrapper,
            _ => return None,
        })
    }
}
