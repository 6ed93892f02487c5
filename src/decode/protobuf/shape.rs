//! The columns of a message.

use super::table::{Field, Kind, Label, Message, Messages, WellKnown};
use crate::decode::shape::{Shape, Unfolding};
use crate::decode::sink::{Unit, Zone};
use crate::decode::source::Root;

impl Messages {
    /// The type of a column of these messages.
    pub fn shape(&self, root: Root) -> Shape {
        self.shape_of(Kind::Message(root.0), &mut Unfolding::default())
    }

    fn shape_of(&self, kind: Kind, unfolding: &mut Unfolding) -> Shape {
        let number = match kind {
            Kind::Double => return Shape::Double,
            Kind::Float => return Shape::Float,
            Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => return Shape::Int,
            Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 | Kind::Uint32 | Kind::Fixed32 => {
                return Shape::Long;
            }
            Kind::Uint64 | Kind::Fixed64 => return Shape::Unsigned,
            Kind::Bool => return Shape::Bool,
            Kind::String | Kind::Enum(_) => return Shape::Text,
            Kind::Bytes => return Shape::Bytes,
            Kind::Message(number) | Kind::Group(number) => number,
        };
        let Message {
            fields, well_known, ..
        } = &self.all[number];
        match well_known {
            Some(WellKnown::Wrapper) => self.shape_of(fields[0].kind, unfolding),
            Some(WellKnown::Duration | WellKnown::FieldMask) => Shape::Text,
            Some(WellKnown::Timestamp) => Shape::Instant(Unit::Micros, Zone::Utc),
            Some(WellKnown::Any | WellKnown::Container | WellKnown::Value) => Shape::Json,
            None => unfolding.nested(number, fields.len(), |unfolding| {
                Shape::Struct(
                    fields
                        .iter()
                        .map(|it| (it.name.text.to_string(), self.field_shape(it, unfolding)))
                        .collect(),
                )
            }),
        }
    }

    fn field_shape(&self, field: &Field, unfolding: &mut Unfolding) -> Shape {
        match (field.label, field.kind) {
            (Label::Map, Kind::Message(entry)) if self.all[entry].flaw.is_none() => {
                let [key, value] = [0, 1]
                    .map(|place| self.shape_of(self.all[entry].fields[place].kind, unfolding));
                Shape::Map(key.into(), value.into())
            }
            (Label::Repeated, kind) => Shape::List(self.shape_of(kind, unfolding).into()),
            (_, kind) => self.shape_of(kind, unfolding),
        }
    }
}
