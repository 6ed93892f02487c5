//! Avro. A schema becomes a table of types, and a body is read by walking it.

mod parse;
mod read;

use super::shape::{Shape, Unfolding, either};
use super::sink::{Name, Unit, Zone};

/// A place in the table.
#[derive(Clone, Copy, Debug)]
struct TypeId(usize);

#[derive(Debug)]
enum Type {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    String,
    /// With a size, it is a `fixed`.
    Bytes(Option<u64>),
    Decimal {
        size: Option<u64>,
        precision: u32,
        scale: u32,
    },
    FixedUuid,
    Date,
    TimeOfDay(Unit),
    Instant(Unit, Zone),
    Enum(Vec<String>),
    Record(Vec<(Name, TypeId)>),
    Array(TypeId),
    Map(TypeId),
    Union(Vec<TypeId>),
}

#[derive(Debug)]
pub struct Types {
    all: Vec<Type>,
    root: TypeId,
}

impl Types {
    pub fn shape(&self) -> Shape {
        self.shape_of(self.root, &mut Unfolding::default())
    }

    fn shape_of(&self, id: TypeId, unfolding: &mut Unfolding) -> Shape {
        match &self.all[id.0] {
            Type::Null => Shape::Null,
            Type::Boolean => Shape::Bool,
            Type::Int => Shape::Int,
            Type::Long => Shape::Long,
            Type::Float => Shape::Float,
            Type::Double => Shape::Double,
            // Spark refuses a file that has Parquet's type for a time of day.
            Type::String | Type::Enum(_) | Type::FixedUuid | Type::TimeOfDay(_) => Shape::Text,
            Type::Bytes(_) => Shape::Bytes,
            Type::Decimal {
                precision, scale, ..
            } => Shape::decimal(*precision, *scale),
            Type::Date => Shape::Date,
            Type::Instant(unit, zone) => Shape::Instant(*unit.min(&Unit::Micros), *zone),
            Type::Record(fields) => unfolding.nested(id.0, fields.len(), |unfolding| {
                Shape::Struct(
                    fields
                        .iter()
                        .map(|(name, id)| (name.text.to_string(), self.shape_of(*id, unfolding)))
                        .collect(),
                )
            }),
            Type::Array(item) => unfolding.nested(id.0, 1, |unfolding| {
                Shape::List(self.shape_of(*item, unfolding).into())
            }),
            Type::Map(value) => unfolding.nested(id.0, 2, |unfolding| {
                Shape::Map(Shape::Text.into(), self.shape_of(*value, unfolding).into())
            }),
            // A union holds no union, so this goes no deeper by itself.
            Type::Union(branches) if branches.len() <= 2 => {
                either(branches.iter().map(|id| self.shape_of(*id, unfolding)))
            }
            Type::Union(branches) => unfolding.nested(id.0, branches.len(), |unfolding| {
                either(branches.iter().map(|id| self.shape_of(*id, unfolding)))
            }),
        }
    }
}
