//! The type of a column, and how the types of several schemas become one.

use std::collections::{BTreeSet, HashMap, HashSet};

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
/// The type of a decoded value, as a column needs to know it.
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
    /// Undecided: a double if that holds all its integers exactly, and else JSON.
    LongOrDouble,
    Text,
    Bytes,
    /// With more digits than engines read, it is undecided, and ends as text unless its values fit.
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
    /// The type that holds every value of both without loss. Where they clash, that is JSON.
    pub fn merge(self, other: Self) -> Self {
        self.merge_or(other, &Self::Json)
    }

    /// The same for the types of two topics. Two plain values that clash become text, so that the
    /// strings of one topic do not get quotes because of the other.
    pub fn merge_topics(self, other: Self) -> Self {
        self.merge_or(other, &Self::Text)
    }

    fn merge_or(self, other: Self, clash: &Self) -> Self {
        use Shape::*;
        match (self, other) {
            (Null, shape) | (shape, Null) => shape,
            (Struct(fields), Struct(more)) => Struct(merge_fields(fields, more, clash)),
            (List(a), List(b)) => List(a.merge_or(*b, clash).into()),
            (Map(a_key, a), Map(b_key, b)) => {
                let key = match (*a_key, *b_key) {
                    (Int, Long) | (Long, Int) => Long,
                    (a_key, b_key) if a_key == b_key => a_key,
                    _ => Text,
                };
                Map(key.into(), a.merge_or(*b, clash).into())
            }
            (Struct(_) | List(_) | Map(..) | Json, _)
            | (_, Struct(_) | List(_) | Map(..) | Json) => Json,
            (a, b) if a == b => a,
            (Instant(a, zone), Instant(b, other)) if zone == other => Instant(a.max(b), zone),
            (a, b) => wider_number(&a, &b)
                .or_else(|| wider_number(&b, &a))
                .unwrap_or_else(|| clash.clone()),
        }
    }

    /// The digits before and after the point that hold every value of an exact number.
    fn digits(&self) -> Option<(u32, u32)> {
        match *self {
            Self::Int => Some((10, 0)),
            Self::Long => Some((19, 0)),
            Self::Unsigned => Some((20, 0)),
            Self::Decimal { precision, scale } => Some((precision - scale, scale)),
            _ => None,
        }
    }

    /// The type that is written. Columns that are still undecided become text or JSON. So do the
    /// structs that engines refuse: one without fields, and one whose names differ only in case.
    pub fn settled(self) -> Self {
        match self {
            Self::Struct(fields) => {
                let mut names = HashSet::new();
                let mut settled = Vec::new();
                for (name, shape) in fields {
                    if name.is_empty() || !names.insert(name.to_lowercase()) {
                        return Self::Json;
                    }
                    settled.push((name, shape.settled()));
                }
                if settled.is_empty() {
                    return Self::Json;
                }
                Self::Struct(settled)
            }
            Self::List(item) => Self::List(item.settled().into()),
            Self::Map(key, value) => Self::Map(key, value.settled().into()),
            Self::Decimal { precision, .. } if precision > MOST_DECIMAL_DIGITS => Self::Text,
            Self::LongOrDouble => Self::Json,
            leaf => leaf,
        }
    }

    /// How many columns it takes in a file.
    pub fn columns(&self) -> usize {
        match self {
            Self::Struct(fields) => fields.iter().map(|(_, shape)| shape.columns()).sum(),
            Self::List(item) => item.columns(),
            Self::Map(_, value) => 1 + value.columns(),
            _ => 1,
        }
    }

    /// Adds to `lost` the parts that have a type of their own here, and are text or JSON in
    /// `merged`. `path` is the name of this column.
    pub fn find_lost_types(&self, merged: &Self, path: &str, lost: &mut BTreeSet<String>) {
        match (self, merged) {
            (Self::Struct(fields), Self::Struct(all)) => {
                let all: HashMap<_, _> = all.iter().map(|(name, shape)| (name, shape)).collect();
                for (name, shape) in fields {
                    shape.find_lost_types(all[name], &format!("{path}.{name}"), lost);
                }
            }
            (Self::List(own), Self::List(all)) | (Self::Map(_, own), Self::Map(_, all)) => {
                own.find_lost_types(all, path, lost);
            }
            (Self::Null, _) => {}
            (_, Self::Text | Self::Json) if self != merged => _ = lost.insert(path.into()),
            _ => {}
        }
    }
}

/// Fields merge by name, and new ones come last.
fn merge_fields(
    mut fields: Vec<(String, Shape)>,
    more: Vec<(String, Shape)>,
    clash: &Shape,
) -> Vec<(String, Shape)> {
    let names = fields.iter().map(|(name, _)| name.clone());
    let places: HashMap<String, usize> = names.zip(0..).collect();
    for (name, shape) in more {
        match places.get(&name) {
            Some(&place) => {
                let known = std::mem::take(&mut fields[place].1);
                fields[place].1 = known.merge_or(shape, clash);
            }
            None => fields.push((name, shape)),
        }
    }
    fields
}

/// The number that holds both of two different types. It is asked for each order of the two.
fn wider_number(a: &Shape, b: &Shape) -> Option<Shape> {
    use Shape::*;
    match (a, b) {
        (Int, Long) | (Long, Int) => Some(Long),
        (Int, Float) | (Int | Float, Double) => Some(Double),
        (Long | Unsigned, Float | Double) => Some(LongOrDouble),
        (Int | Long | Unsigned | Float | Double, LongOrDouble) => Some(LongOrDouble),
        _ => {
            let (a_whole, a_scale) = a.digits()?;
            let (b_whole, b_scale) = b.digits()?;
            let scale = a_scale.max(b_scale);
            let precision = a_whole.max(b_whole) + scale;
            Some(Decimal { precision, scale })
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

/// The shape of a value that is one of several. Two structs have little in common, so they are
/// JSON.
pub(super) fn either(branches: impl Iterator<Item = Shape>) -> Shape {
    branches.fold(Shape::Null, |so_far, branch| match (&so_far, &branch) {
        (Shape::Struct(_), Shape::Struct(_)) => Shape::Json,
        _ => so_far.merge(branch),
    })
}
