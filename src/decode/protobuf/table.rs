//! From a linked pool to the table that reading walks.

use std::collections::HashMap;

use prost_reflect::{
    Cardinality, DescriptorPool, EnumDescriptor, Kind as Described, MessageDescriptor, Syntax,
};

use super::files::Outline;
use super::well_known::WellKnown;
use super::{Enum, Field, Kind, Label, Message, Messages, Written};
use crate::decode::fault::{Result, fail};
use crate::decode::schema::Root;
use crate::decode::sink::Name;

struct Numbers {
    messages: HashMap<String, usize>,
    enums: HashMap<String, usize>,
}

impl Messages {
    pub(super) fn from_pool(pool: &DescriptorPool, outlines: &[Outline]) -> Result<Self> {
        let numbers = Numbers {
            messages: pool
                .all_messages()
                .map(|message| message.full_name().into())
                .zip(0..)
                .collect(),
            enums: pool
                .all_enums()
                .map(|symbols| symbols.full_name().into())
                .zip(0..)
                .collect(),
        };
        Ok(Self {
            all: pool
                .all_messages()
                .map(|message| numbers.message(&message))
                .collect::<Result<_>>()?,
            enums: pool.all_enums().map(|symbols| enum_of(&symbols)).collect(),
            written: numbers.written(outlines),
            by_name: numbers.messages,
        })
    }
}

fn enum_of(symbols: &EnumDescriptor) -> Enum {
    let written = &symbols.enum_descriptor_proto().value;
    let mut values: Vec<_> = written
        .iter()
        .map(|value| (value.number(), value.name().to_owned()))
        .collect();
    let default = values.first().map_or(0, |(number, _)| *number);
    // Of several names for a number, the first counts.
    values.sort_by_key(|(number, _)| *number);
    values.dedup_by_key(|(number, _)| *number);
    let is_closed = symbols.parent_file().syntax() == Syntax::Proto2;
    Enum {
        values,
        default,
        is_closed,
        is_null: symbols.full_name() == "google.protobuf.NullValue",
    }
}

impl Numbers {
    fn written(&self, outlines: &[Outline]) -> Vec<Written> {
        let written = |Outline(name, nested): &Outline| {
            Some(Written {
                root: Root(*self.messages.get(name)?),
                nested: self.written(nested),
            })
        };
        outlines.iter().filter_map(written).collect()
    }

    fn kind(&self, kind: Described, is_group: bool) -> Kind {
        match kind {
            Described::Double => Kind::Double,
            Described::Float => Kind::Float,
            Described::Int32 => Kind::Int32,
            Described::Int64 => Kind::Int64,
            Described::Uint32 => Kind::Uint32,
            Described::Uint64 => Kind::Uint64,
            Described::Sint32 => Kind::Sint32,
            Described::Sint64 => Kind::Sint64,
            Described::Fixed32 => Kind::Fixed32,
            Described::Fixed64 => Kind::Fixed64,
            Described::Sfixed32 => Kind::Sfixed32,
            Described::Sfixed64 => Kind::Sfixed64,
            Described::Bool => Kind::Bool,
            Described::String => Kind::String,
            Described::Bytes => Kind::Bytes,
            Described::Enum(symbols) => Kind::Enum(self.enums[symbols.full_name()]),
            Described::Message(message) if is_group => {
                Kind::Group(self.messages[message.full_name()])
            }
            Described::Message(message) => Kind::Message(self.messages[message.full_name()]),
        }
    }

    fn message(&self, message: &MessageDescriptor) -> Result<Message> {
        let real_oneofs = message
            .oneofs()
            .filter(|oneof| oneof.fields().len() > 1)
            .enumerate();
        let oneofs: HashMap<_, _> = real_oneofs
            .flat_map(|(place, oneof)| {
                oneof
                    .fields()
                    .map(|field| (field.number(), place))
                    .collect::<Vec<_>>()
            })
            .collect();
        let own = message.fields().map(|field| Field {
            name: Name::new(field.name()),
            number: field.number(),
            kind: self.kind(field.kind(), field.is_group()),
            label: match field.cardinality() {
                Cardinality::Repeated if field.is_map() && !field.is_group() => Label::Map,
                Cardinality::Repeated => Label::Repeated,
                Cardinality::Required => Label::Required,
                Cardinality::Optional if field.supports_presence() => Label::Optional,
                Cardinality::Optional => Label::Implicit,
            },
            oneof: oneofs.get(&field.number()).copied(),
        });
        let extensions = message.extensions().map(|field| Field {
            name: Name::new(&format!("[{}]", field.full_name())),
            number: field.number(),
            kind: self.kind(field.kind(), field.is_group()),
            label: if field.cardinality() == Cardinality::Repeated {
                Label::Repeated
            } else {
                Label::Optional
            },
            oneof: None,
        });
        let mut fields: Vec<_> = own.chain(extensions).collect();
        fields.sort_by_key(|field| field.number);
        let is_key = |kind| {
            !matches!(
                kind,
                Kind::Message(_) | Kind::Group(_) | Kind::Bytes | Kind::Float | Kind::Double
            )
        };
        if message.is_map_entry()
            && !matches!(&fields[..], [key, value] if is_key(key.kind) && value.number == 2)
        {
            fail!(
                "the schema marks {} as the entry of a map, but it is not a key and a value",
                message.full_name()
            );
        }
        // prost-reflect has these files, and a second definition of a name does not link.
        let well_known = WellKnown::named(message.full_name());
        Ok(Message {
            name: message.full_name().into(),
            fields,
            has_oneofs: !oneofs.is_empty(),
            well_known,
        })
    }
}
