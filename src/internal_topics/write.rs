//! The one writer: named values to the bytes of a metadata record, by a table's fields.
//!
//! Every metadata and control record is flexible, so only that encoding is written. The names and
//! the types come from our own code, so one that does not fit the table is a bug, and panics.

use super::table::{Field, RecordType, Role, Type};
use super::{InternalTopic, Value, control_type};
use crate::format::control::ControlType;
use crate::types::{NodeId, Uuid};

/// The value of one field.
#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Null,
    Int(i64),
    Uuid(Uuid),
    Text(String),
    List(Vec<Datum>),
    Struct(Fields),
}

/// The fields of a record by name. One that is left out gets its default.
pub type Fields = Vec<(&'static str, Datum)>;

impl Datum {
    /// A number of any width.
    pub fn int(number: impl Into<i64>) -> Self {
        Self::Int(number.into())
    }

    /// A string.
    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    /// A list of node ids.
    pub fn nodes(nodes: &[NodeId]) -> Self {
        Self::List(nodes.iter().map(|node| Self::int(node.0)).collect())
    }
}

/// The value of a metadata record of this type. Fields that this version lacks are left out.
pub fn metadata(number: i16, version: i16, fields: &Fields) -> Vec<u8> {
    const FRAME_VERSION: usize = 1;
    let table = InternalTopic::ClusterMetadata.table();
    let kind = table.get(Role::Value, number).expect("a known type");
    let mut out = Vec::new();
    put_unsigned(&mut out, FRAME_VERSION);
    put_unsigned(&mut out, number as usize);
    put_unsigned(&mut out, version as usize);
    put_record(&mut out, kind, version, fields);
    out
}

/// The value of a KRaft control record, in version 0.
pub fn control(control: ControlType, fields: &Fields) -> Vec<u8> {
    let kind = control_type(control).expect("a known type");
    let mut out = Vec::new();
    put_record(&mut out, kind, 0, fields);
    out
}

fn put_record(out: &mut Vec<u8>, kind: &'static RecordType, version: i16, given: &Fields) {
    assert!(kind.versions.contains(&version), "{}", kind.name);
    put_struct(out, &kind.fields, version, given);
}

fn put_struct(out: &mut Vec<u8>, fields: &'static [Field], version: i16, given: &Fields) {
    for (name, _) in given {
        assert!(fields.iter().any(|field| field.name == *name), "{name}");
    }
    let mut tagged = Vec::new();
    for field in fields {
        if !field.versions.contains(&version) {
            continue;
        }
        let default = default_of(field);
        let datum = match given.iter().find(|(name, _)| *name == field.name) {
            Some((_, datum)) => Some(datum),
            None => default.as_ref(),
        };
        let Some(tag) = field.tag else {
            put_value(out, &field.kind, version, datum.expect(field.name));
            continue;
        };
        // Like Kafka, we leave out a tagged field that has its default.
        if let Some(datum) = datum
            && Some(datum) != default.as_ref()
        {
            let mut bytes = Vec::new();
            put_value(&mut bytes, &field.kind, version, datum);
            tagged.push((tag, bytes));
        }
    }
    tagged.sort();
    put_unsigned(out, tagged.len());
    for (tag, bytes) in tagged {
        put_unsigned(out, tag as usize);
        put_unsigned(out, bytes.len());
        out.extend(bytes);
    }
}

/// `None` for a field whose value must be given.
fn default_of(field: &'static Field) -> Option<Datum> {
    match field.default_value() {
        Value::Null => Some(Datum::Null),
        Value::Int(number) => Some(Datum::Int(number)),
        Value::List(_) => Some(Datum::List(Vec::new())),
        _ => None,
    }
}

fn put_value(out: &mut Vec<u8>, kind: &'static Type, version: i16, datum: &Datum) {
    match (kind, datum) {
        (Type::I8, Datum::Int(number)) => out.extend(narrow::<i8>(*number).to_be_bytes()),
        (Type::I16, Datum::Int(number)) => out.extend(narrow::<i16>(*number).to_be_bytes()),
        (Type::U16, Datum::Int(number)) => out.extend(narrow::<u16>(*number).to_be_bytes()),
        (Type::I32, Datum::Int(number)) => out.extend(narrow::<i32>(*number).to_be_bytes()),
        (Type::I64, Datum::Int(number)) => out.extend(number.to_be_bytes()),
        (Type::Uuid, Datum::Uuid(id)) => out.extend(id.0),
        (Type::String | Type::List(_), Datum::Null) => put_unsigned(out, 0),
        (Type::String, Datum::Text(text)) => {
            put_unsigned(out, text.len() + 1);
            out.extend(text.as_bytes());
        }
        (Type::List(item_kind), Datum::List(items)) => {
            put_unsigned(out, items.len() + 1);
            for item in items {
                put_value(out, item_kind, version, item);
            }
        }
        (Type::Struct(fields), Datum::Struct(given)) => put_struct(out, fields, version, given),
        _ => panic!("{datum:?} is no {kind:?}"),
    }
}

fn narrow<T: TryFrom<i64>>(number: i64) -> T {
    T::try_from(number).unwrap_or_else(|_| panic!("{number} does not fit its field"))
}

fn put_unsigned(out: &mut Vec<u8>, number: usize) {
    let mut rest = number;
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

#[cfg(test)]
mod tests {
    use super::*;

    const PARTITION: i16 = 3;

    fn partition(version: i16) -> Vec<u8> {
        let fields = vec![
            ("partitionId", Datum::int(4)),
            ("topicId", Datum::Uuid(Uuid([9; 16]))),
            ("replicas", Datum::nodes(&[NodeId(1), NodeId(300)])),
            ("directories", Datum::List(vec![Datum::Uuid(Uuid([7; 16]))])),
            ("lastKnownElr", Datum::nodes(&[NodeId(300)])),
        ];
        metadata(PARTITION, version, &fields)
    }

    #[test]
    fn each_version_gets_its_own_fields() {
        for (version, count) in [(0, 10), (1, 11), (2, 13)] {
            let bytes = partition(version);
            let record = InternalTopic::ClusterMetadata.decode(None, Some(&bytes));
            let data = record.value.unwrap().unwrap().data;
            assert_eq!(data.fields.len(), count);
            assert_eq!(data.get("replicas").list()[1], Value::Int(300));
            assert_eq!(*data.get("leader"), Value::Int(-1));
        }
    }

    #[test]
    fn only_a_tag_that_differs_from_its_default_is_written() {
        assert!(partition(1).ends_with(&[7, 0]));
        assert!(partition(2).ends_with(&[7, 1, 2, 5, 2, 0, 0, 1, 44]));
    }

    #[test]
    #[should_panic(expected = "leaderId")]
    fn a_misspelt_field_is_a_bug() {
        metadata(PARTITION, 0, &vec![("leaderId", Datum::int(1))]);
    }
}
