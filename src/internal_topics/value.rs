//! A decoded record: a tree that borrows the record's bytes.

use super::table::{Field, Type};
use crate::types::Uuid;

/// The value of one field.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Uuid(Uuid),
    /// Not always valid UTF-8.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    List(Vec<Value<'a>>),
    Struct(Struct<'a>),
}

/// A key, a value or a part of one, decoded by its table of fields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Struct<'a> {
    /// The fields of this version in the table's order, absent tags at their defaults.
    pub fields: Vec<(&'static Field, Value<'a>)>,
    pub unknown_tags: Vec<(u32, &'a [u8])>,
}

impl Field {
    /// What the field holds where a record leaves it out.
    pub fn default_value(&'static self) -> Value<'static> {
        match (&self.kind, self.default) {
            (_, Some("null")) => Value::Null,
            (Type::Bool, default) => Value::Bool(default == Some("true")),
            (Type::F64, _) => Value::Float(0.0),
            (Type::Uuid, _) => Value::Uuid(Uuid::ZERO),
            (Type::String, default) => Value::Text(default.unwrap_or_default().as_bytes()),
            (Type::Bytes, _) => Value::Bytes(&[]),
            (Type::List(_), _) => Value::List(Vec::new()),
            (Type::Struct(fields), _) => {
                let fields = fields
                    .iter()
                    .map(|field| (field, field.default_value()))
                    .collect();
                Value::Struct(Struct {
                    fields,
                    unknown_tags: Vec::new(),
                })
            }
            (_, default) => Value::Int(default.map_or(0, |number| number.parse().expect(number))),
        }
    }
}

impl<'a> Struct<'a> {
    /// Null for a field that this version lacks. A replay reads through `view` instead.
    pub fn get(&self, name: &str) -> &Value<'a> {
        self.fields
            .iter()
            .find(|(field, _)| field.name == name)
            .map_or(&Value::Null, |(_, value)| value)
    }

    /// `None` for a field that this version lacks.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Value<'a>> {
        self.fields
            .iter_mut()
            .find(|(field, _)| field.name == name)
            .map(|(_, value)| value)
    }
}

impl Value<'_> {
    /// The items of a list. Anything else has none.
    pub fn list(&self) -> &[Self] {
        if let Self::List(items) = self {
            items
        } else {
            &[]
        }
    }
}
