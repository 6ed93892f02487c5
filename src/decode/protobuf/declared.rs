//! What a file declares, whether it came as text or as a descriptor. Names are not resolved yet,
//! and only what changes the reading of a body is kept.

use super::table::Kind;

/// Parsers recurse once for each level of messages.
pub const MOST_LEVELS: usize = 32;

/// One `.proto` file.
#[derive(Clone, Debug, Default)]
pub struct File {
    pub name: String,
    pub package: String,
    pub imports: Vec<Import>,
    /// Its own, and for the rest those of its syntax or edition.
    pub features: Features,
    pub scope: Scope,
}

/// An `import` statement.
#[derive(Clone, Debug)]
pub struct Import {
    pub name: String,
    pub is_public: bool,
}

/// What stands directly in a file or in a message, besides fields.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub messages: Vec<Message>,
    pub enums: Vec<Enum>,
    /// Each has the name of the message that it extends.
    pub extensions: Vec<(String, Field)>,
}

/// A message, and all that is nested in it.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub name: String,
    pub fields: Vec<Field>,
    pub scope: Scope,
    pub features: Features,
    pub is_map_entry: bool,
    /// Whether a `map<>` or a `group` stands for it. The path in a frame does not count those.
    pub is_implied: bool,
}

/// A field, or an extension.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub number: u32,
    pub kind: FieldType,
    pub is_repeated: bool,
    /// The number of its oneof within the message.
    pub oneof: Option<usize>,
    /// The words `optional`, `required` and `group` are kept as the features that they mean.
    pub features: Features,
}

/// The type of a field.
#[derive(Clone, Debug)]
pub enum FieldType {
    Scalar(Kind),
    /// A message or an enum, as the file spells it.
    Named(String),
}

/// An enum, with its values in the file's order.
#[derive(Clone, Debug, Default)]
pub struct Enum {
    pub name: String,
    pub values: Vec<(i32, String)>,
    pub features: Features,
}

/// Whether a field that is not on the wire has its default, is left out, or is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Implicit,
    Explicit,
    Required,
}

/// The features of editions that change how a body is read. `None` takes the enclosing one's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    pub presence: Option<Presence>,
    pub has_closed_enums: Option<bool>,
    /// Whether a message stands between two tags, as a group does, and has no length.
    pub is_delimited: Option<bool>,
}

impl Features {
    /// What a file of this `syntax` starts from. Every edition so far has the same defaults.
    pub fn of_syntax(syntax: &str) -> Self {
        let presence = if syntax == "proto3" {
            Presence::Implicit
        } else {
            Presence::Explicit
        };
        Self {
            presence: Some(presence),
            has_closed_enums: Some(matches!(syntax, "" | "proto2")),
            is_delimited: Some(false),
        }
    }

    /// These features, and for the rest those of what encloses them.
    pub fn within(self, outer: Self) -> Self {
        Self {
            presence: self.presence.or(outer.presence),
            has_closed_enums: self.has_closed_enums.or(outer.has_closed_enums),
            is_delimited: self.is_delimited.or(outer.is_delimited),
        }
    }
}

/// The types that need no definition, with their names in text and their numbers in a descriptor.
pub const SCALARS: [(Kind, &str, u64); 15] = [
    (Kind::Double, "double", 1),
    (Kind::Float, "float", 2),
    (Kind::Int64, "int64", 3),
    (Kind::Uint64, "uint64", 4),
    (Kind::Int32, "int32", 5),
    (Kind::Fixed64, "fixed64", 6),
    (Kind::Fixed32, "fixed32", 7),
    (Kind::Bool, "bool", 8),
    (Kind::String, "string", 9),
    (Kind::Bytes, "bytes", 12),
    (Kind::Uint32, "uint32", 13),
    (Kind::Sfixed32, "sfixed32", 15),
    (Kind::Sfixed64, "sfixed64", 16),
    (Kind::Sint32, "sint32", 17),
    (Kind::Sint64, "sint64", 18),
];
