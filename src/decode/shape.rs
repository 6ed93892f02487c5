//! The type of a column, and how the types of several schemas become one.

use std::collections::{HashMap, HashSet};

use super::sink::{Unit, Zone};

/// Engines read no wider decimal.
pub const MOST_DECIMAL_DIGITS: u32 = 38;
const MOST_LEVELS: usize = 24;
/// A few named types that hold each other can unfold into any number of columns.
const MOST_PARTS: usize = 2000;

/// Any value may also be null.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    not(feature = "protobuf"),
    allow(dead_code, reason = "only Protobuf has unsigned numbers")
)]
pub enum Shape {
    /// Nothing but null.
    #[default]
    Null,
    Bool,
    Int,
    Long,
    Unsigned,
    Float,
    Double,
    Text,
    Bytes,
    Decimal {
        precision: u32,
        scale: u32,
    },
    Date,
    Instant(Unit, Zone),
    Struct(Vec<(String, Shape)>),
    List(Box<Shape>),
    Map(Box<Shape>, Box<Shape>),
    /// What has no other type is JSON text.
    Json,
}

impl Shape {
    pub fn decimal(precision: u32, scale: u32) -> Self {
        if precision <= MOST_DECIMAL_DIGITS {
            Self::Decimal { precision, scale }
        } else {
            Self::Text
        }
    }

    /// The type that holds every value of both without loss.
    pub fn merge(self, other: Self) -> Self {
        use Shape::*;
        match (self, other) {
            (Null, shape) | (shape, Null) => shape,
            (Struct(mut fields), Struct(more)) => {
                let places: HashMap<_, _> = fields
                    .iter()
                    .map(|(name, _)| name.clone())
                    .zip(0..)
                    .collect();
                for (name, shape) in more {
                    match places.get(&name).map(|place: &usize| &mut fields[*place].1) {
                        Some(known) => *known = std::mem::take(known).merge(shape),
                        None => fields.push((name, shape)),
                    }
                }
                Struct(fields)
            }
            (List(a), List(b)) => List(a.merge(*b).into()),
            (Map(a_key, a), Map(b_key, b)) => {
                let key = Some(a_key.merge(*b_key))
                    .filter(|key| *key != Json)
                    .unwrap_or(Text);
                Map(key.into(), a.merge(*b).into())
            }
            (Int, Long) | (Long, Int) => Long,
            (Int | Double, Float) | (Float | Double, Int) | (Int | Float, Double) => Double,
            (Instant(a, zone), Instant(b, other)) if zone == other => Instant(a.max(b), zone),
            (
                Decimal {
                    precision: a,
                    scale: a_scale,
                },
                Decimal {
                    precision: b,
                    scale: b_scale,
                },
            ) => {
                let scale = a_scale.max(b_scale);
                Self::decimal((a - a_scale).max(b - b_scale) + scale, scale)
            }
            (a, b) if a == b => a,
            _ => Json,
        }
    }

    /// Makes JSON of the structs that engines refuse: one without fields, and one whose names differ only in case.
    pub fn settled(self) -> Self {
        match self {
            Self::Struct(fields) => {
                let mut names = HashSet::new();
                if fields.is_empty()
                    || !fields
                        .iter()
                        .all(|(name, _)| !name.is_empty() && names.insert(name.to_lowercase()))
                {
                    return Self::Json;
                }
                Self::Struct(
                    fields
                        .into_iter()
                        .map(|(name, shape)| (name, shape.settled()))
                        .collect(),
                )
            }
            Self::List(item) => Self::List(item.settled().into()),
            Self::Map(key, value) => Self::Map(key, value.settled().into()),
            leaf => leaf,
        }
    }
}

/// Unfolds a schema's named types into a tree, within the limits.
#[derive(Default)]
pub(super) struct Unfolding {
    /// The types that are being unfolded.
    path: Vec<usize>,
    parts: usize,
}

impl Unfolding {
    /// The shape of the type `identity`, which has `parts` fields, items or branches.
    pub fn nested(
        &mut self,
        identity: usize,
        parts: usize,
        unfold: impl FnOnce(&mut Self) -> Shape,
    ) -> Shape {
        let is_too_wide = !self.path.is_empty() && self.parts + parts > MOST_PARTS;
        if is_too_wide || self.path.len() >= MOST_LEVELS || self.path.contains(&identity) {
            return Shape::Json;
        }
        self.parts += parts;
        self.path.push(identity);
        let shape = unfold(self);
        self.path.pop();
        shape
    }
}

/// The shape of a value that is one of several. Two structs would lose which of them it is.
pub(super) fn either(branches: impl Iterator<Item = Shape>) -> Shape {
    branches.fold(Shape::Null, |so_far, branch| match (&so_far, &branch) {
        (Shape::Struct(_), Shape::Struct(_)) => Shape::Json,
        _ => so_far.merge(branch),
    })
}
