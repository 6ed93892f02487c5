//! Reads the fields of one decoded struct by name, and holds each name and type against the table.

use std::borrow::Cow;

use crate::internal_topics::table::{Field, RecordType, Type};
use crate::internal_topics::value::{Struct, Value};
use crate::types::Uuid;

/// A decoded struct, with the rows of the table that describe it.
#[derive(Clone, Copy)]
pub(super) struct Fields<'r, 'a> {
    table: &'static [Field],
    data: &'r Struct<'a>,
}

impl<'r, 'a> Fields<'r, 'a> {
    /// The fields of a record of this kind.
    pub fn new(kind: &'static RecordType, data: &'r Struct<'a>) -> Self {
        Self {
            table: &kind.fields,
            data,
        }
    }

    fn row(&self, name: &str) -> &'static Field {
        match self.table.iter().find(|field| field.name == name) {
            Some(field) => field,
            None => panic!("the table has no field {name}"),
        }
    }

    /// `None` if the record's version lacks the field.
    fn stored(&self, name: &str) -> Option<&'r Value<'a>> {
        let mut fields = self.data.fields.iter();
        let (_, value) = fields.find(|(field, _)| field.name == name)?;
        Some(value)
    }

    /// The field's value, or its default where this version does not store it.
    pub fn value(&self, name: &str) -> Cow<'r, Value<'a>> {
        match self.stored(name) {
            Some(value) => Cow::Borrowed(value),
            None => Cow::Owned(self.row(name).default_value()),
        }
    }

    /// A field that the table declares as a boolean.
    pub fn flag(&self, name: &str) -> bool {
        match *self.value(name) {
            Value::Bool(flag) => flag,
            _ => panic!("{name} is no flag"),
        }
    }

    /// `N` must be as wide as the table says that the field is.
    pub fn number<N: TryFrom<i64>>(&self, name: &str) -> N {
        number(&self.value(name), name)
    }

    /// A field that the table declares as a UUID.
    pub fn id(&self, name: &str) -> Uuid {
        id(&self.value(name), name)
    }

    /// A field that the table declares as a string.
    pub fn text(&self, name: &str) -> String {
        text(&self.value(name), name)
    }

    /// A string field that may be null.
    pub fn nullable_text(&self, name: &str) -> Option<String> {
        match &*self.value(name) {
            Value::Null => None,
            value => Some(text(value, name)),
        }
    }

    /// `None` if the list is null.
    fn list<T>(&self, name: &str, read: impl Fn(&Value, &str) -> T) -> Option<Vec<T>> {
        match &*self.value(name) {
            Value::Null => None,
            Value::List(items) => Some(items.iter().map(|item| read(item, name)).collect()),
            _ => panic!("{name} is no list"),
        }
    }

    /// `None` if the list is null.
    pub fn numbers(&self, name: &str) -> Option<Vec<i32>> {
        self.list(name, number)
    }

    /// `None` if the list is null.
    pub fn ids(&self, name: &str) -> Option<Vec<Uuid>> {
        self.list(name, id)
    }

    /// `None` if the list is null.
    pub fn texts(&self, name: &str) -> Option<Vec<String>> {
        self.list(name, text)
    }

    /// A struct that is always there.
    pub fn inner(&self, name: &str) -> Self {
        match (&self.row(name).kind, self.stored(name)) {
            (Type::Struct(table), Some(Value::Struct(data))) => Self { table, data },
            _ => panic!("{name} is no struct"),
        }
    }

    /// Bytes that hold a struct of another table. `None` if they could not be read as one.
    pub fn embedded(&self, name: &str, kind: &'static RecordType) -> Option<Self> {
        assert_eq!(self.row(name).kind, Type::Bytes);
        match self.stored(name)? {
            Value::Struct(data) => Some(Self::new(kind, data)),
            _ => None,
        }
    }

    /// The structs in a list. A null list has none.
    pub fn structs(&self, name: &str) -> Vec<Self> {
        let Type::List(item) = &self.row(name).kind else {
            panic!("{name} is no list");
        };
        let Type::Struct(table) = &**item else {
            panic!("{name} is no list of structs");
        };
        let mut structs = Vec::new();
        if let Some(Value::List(items)) = self.stored(name) {
            for item in items {
                if let Value::Struct(data) = item {
                    structs.push(Self { table, data });
                }
            }
        }
        structs
    }
}

fn number<N: TryFrom<i64>>(value: &Value, name: &str) -> N {
    let Value::Int(number) = value else {
        panic!("{name} is no number");
    };
    match N::try_from(*number) {
        Ok(number) => number,
        Err(_) => panic!("{name} is wider than the view takes it to be"),
    }
}

fn text(value: &Value, name: &str) -> String {
    match value {
        Value::Text(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        _ => panic!("{name} is no text"),
    }
}

fn id(value: &Value, name: &str) -> Uuid {
    match value {
        Value::Uuid(id) => *id,
        _ => panic!("{name} is no id"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::internal_topics::{InternalTopic, Message};

    /// A `ProducerIdsRecord`: broker 1, epoch 2, next id 3.
    #[rustfmt::skip]
    const RECORD: [u8; 24] = [
        1, 15, 0,
        0, 0, 0, 1,
        0, 0, 0, 0, 0, 0, 0, 2,
        0, 0, 0, 0, 0, 0, 0, 3,
        0,
    ];

    fn message() -> Message<'static> {
        let record = InternalTopic::ClusterMetadata.decode(None, Some(&RECORD));
        record.value.unwrap().unwrap()
    }

    #[test]
    fn a_field_is_read_by_its_name() {
        let message = message();
        let fields = Fields::new(message.kind, &message.data);
        assert_eq!(fields.number::<i64>("nextProducerId"), 3);
    }

    #[test]
    #[should_panic(expected = "the table has no field nextProducerID")]
    fn a_misspelt_field_is_a_bug_and_not_zero() {
        let message = message();
        Fields::new(message.kind, &message.data).number::<i64>("nextProducerID");
    }
}
