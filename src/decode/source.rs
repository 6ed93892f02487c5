//! What the readers of all three formats start from.

/// Far above what a registry can store in one record.
pub const MOST_SCHEMA_BYTES: usize = 16 << 20;

/// The text of a schema, under the name that others refer to it by.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

/// Which of a schema's types a body has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Root(pub(super) usize);

/// How much of a body its schema explains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    not(feature = "protobuf"),
    allow(dead_code, reason = "only Protobuf has fields that are unknown")
)]
pub enum Explained {
    All,
    /// An Avro body goes on for this many bytes after its value.
    AllButBytes(usize),
    /// A Protobuf body has fields that its message lacks.
    SomeFields,
    /// It has fields, and its message has none of them.
    NoField,
}
