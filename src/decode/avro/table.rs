//! The table of types that reading walks, and their columns.

use std::collections::HashMap;

use crate::decode::fault::{Result, fail};
use crate::decode::input::Input;
use crate::decode::shape::{Shape, Unfolding, either};
use crate::decode::sink::{Name, Unit, Zone};
use crate::decode::source::Root;

/// A place in the table.
#[derive(Clone, Copy, Debug)]
pub struct TypeId(pub usize);

/// A type, with its logical type if that is one that kdump knows.
#[derive(Clone, Debug)]
pub enum Type {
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
        scale: i32,
    },
    FixedUuid,
    Date,
    TimeOfDay(Unit),
    Instant(Unit, Zone),
    Enum(Vec<String>),
    Record(Vec<(Name, TypeId)>),
    Array(TypeId),
    Map(TypeId),
    Union {
        branches: Vec<TypeId>,
        /// Whether it has several branches besides null, so that a value may not tell its own.
        has_choice: bool,
    },
}

/// A schema, with all that it refers to.
#[derive(Debug)]
pub struct Types {
    pub(super) all: Vec<Type>,
    /// For each type, its full name, or else its kind, such as `long` or `array`.
    pub(super) names: Vec<String>,
    pub(super) by_name: HashMap<String, TypeId>,
    pub(super) root: TypeId,
    /// Whether a union with a choice can lie inside a value.
    pub(super) has_inner_choices: bool,
}

impl Types {
    /// The type that the schema itself is.
    pub fn own(&self) -> Root {
        Root(self.root.0)
    }

    /// The named type. Its namespace may be left out if that leaves no doubt.
    pub fn named(&self, name: &str) -> Result<Root> {
        if let Some(id) = self.by_name.get(name) {
            return Ok(Root(id.0));
        }
        let ending = format!(".{name}");
        let mut alike = self.by_name.iter().filter(|it| it.0.ends_with(&ending));
        match (alike.next(), alike.next()) {
            (Some((_, id)), None) => Ok(Root(id.0)),
            (Some(_), Some(_)) => {
                fail!("several types have the name {name}, so give its namespace too")
            }
            _ => fail!("the schema has no type {name}"),
        }
    }

    /// The name of the record that a body is, or of the branch if the schema is a union.
    #[inline]
    pub fn name_of_body(&self, root: Root, body: &[u8]) -> Option<&str> {
        let id = match &self.all[root.0] {
            Type::Record(_) => root.0,
            Type::Union { branches, .. } => {
                let number = usize::try_from(Input(body).zigzag().ok()?).ok()?;
                branches.get(number)?.0
            }
            _ => return None,
        };
        match self.all[id] {
            Type::Null => None,
            _ => Some(&self.names[id]),
        }
    }

    /// Whether a union with several branches besides null can lie inside a value.
    #[inline]
    pub fn has_inner_choices(&self) -> bool {
        self.has_inner_choices
    }

    /// The type of a column of these values.
    pub fn shape(&self, root: Root) -> Shape {
        self.shape_of(TypeId(root.0), &mut Unfolding::default())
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
            } => Shape::Decimal {
                precision: *precision,
                scale: (*scale).max(0) as u32,
            },
            Type::Date => Shape::Date,
            Type::Instant(unit, zone) => Shape::Instant(*unit.min(&Unit::Micros), *zone),
            Type::Record(fields) => unfolding.nested(id.0, fields.len(), |unfolding| {
                let mut shapes = Vec::new();
                for (name, id) in fields {
                    shapes.push((name.text.to_string(), self.shape_of(*id, unfolding)));
                }
                Shape::Struct(shapes)
            }),
            Type::Array(item) => unfolding.nested(id.0, 1, |unfolding| {
                Shape::List(self.shape_of(*item, unfolding).into())
            }),
            Type::Map(value) => unfolding.nested(id.0, 2, |unfolding| {
                Shape::Map(Shape::Text.into(), self.shape_of(*value, unfolding).into())
            }),
            // A union holds no union, so this goes no deeper by itself.
            Type::Union { branches, .. } if branches.len() <= 2 => {
                either(branches.iter().map(|id| self.shape_of(*id, unfolding)))
            }
            Type::Union { branches, .. } => unfolding.nested(id.0, branches.len(), |unfolding| {
                either(branches.iter().map(|id| self.shape_of(*id, unfolding)))
            }),
        }
    }
}
