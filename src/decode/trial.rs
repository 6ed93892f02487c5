//! Columns whose type only their values can decide.
//!
//! Kafka Connect states 64 digits for a price, and engines read at most 38. Such a column stays a
//! number if all its values fit, so the records are read once to find out.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::fault::Result;
use super::shape::{MOST_DECIMAL_DIGITS, Shape};
use super::sink::{Name, Nest, Scalar, Sink};
use super::text;

/// A double holds every integer up to this one exactly.
const LARGEST_EXACT_INTEGER: u64 = 1 << 53;
/// What stands in a column's path for any item of a list, or any value of a map.
const ANY_ITEM: &str = "";

/// The undecided columns of a shape.
#[derive(Debug, Default)]
pub struct Trial {
    /// Each one's place in `hoped_for`, by its path.
    by_path: HashMap<String, usize>,
    /// The type that each gets if its values fit.
    hoped_for: Vec<Shape>,
    /// The paths of the maps, whose JSON documents look like those of structs.
    maps: BTreeSet<String>,
}

fn push_step(path: &mut String, step: &str) {
    path.push('\0');
    path.push_str(step);
}

/// Calls `each` with the path and the type of every part of a shape.
fn visit(shape: &mut Shape, path: &mut String, each: &mut impl FnMut(&str, &mut Shape)) {
    each(path, shape);
    let len = path.len();
    match shape {
        Shape::Struct(fields) => {
            for (name, field) in fields {
                push_step(path, name);
                visit(field, path, each);
                path.truncate(len);
            }
        }
        Shape::List(item) | Shape::Map(_, item) => {
            push_step(path, ANY_ITEM);
            visit(item, path, each);
            path.truncate(len);
        }
        _ => {}
    }
}

impl Trial {
    /// Finds the undecided columns.
    pub fn of(shape: &Shape) -> Self {
        let mut trial = Self::default();
        visit(&mut shape.clone(), &mut String::new(), &mut |path, part| {
            let hoped_for = match *part {
                Shape::LongOrDouble => Shape::Double,
                Shape::Decimal { precision, scale }
                    if precision > MOST_DECIMAL_DIGITS && scale <= MOST_DECIMAL_DIGITS =>
                {
                    let precision = MOST_DECIMAL_DIGITS;
                    Shape::Decimal { precision, scale }
                }
                Shape::Map(..) => {
                    trial.maps.insert(path.into());
                    return;
                }
                _ => return,
            };
            trial.by_path.insert(path.into(), trial.hoped_for.len());
            trial.hoped_for.push(hoped_for);
        });
        trial
    }

    /// Whether the shape's types are all known without reading a record.
    pub fn is_empty(&self) -> bool {
        self.hoped_for.is_empty()
    }

    /// A sink for one value.
    pub fn sink(&self) -> TrialSink<'_> {
        TrialSink {
            trial: self,
            misfits: BTreeSet::new(),
            path: String::new(),
            open: Vec::new(),
        }
    }

    /// Gives their types to the columns that are not among the `misfits`.
    pub fn decide(&self, shape: &mut Shape, misfits: &BTreeSet<usize>) {
        visit(shape, &mut String::new(), &mut |path, part| {
            if let Some(column) = self.by_path.get(path)
                && !misfits.contains(column)
            {
                *part = self.hoped_for[*column].clone();
            }
        });
    }
}

/// Finds the undecided columns that a value does not fit.
pub struct TrialSink<'a> {
    trial: &'a Trial,
    /// The numbers of those columns.
    pub misfits: BTreeSet<usize>,
    path: String,
    /// The length of the path to each struct, list or map that is open.
    open: Vec<usize>,
}

impl TrialSink<'_> {
    fn step_to(&mut self, step: &str) -> Result<()> {
        self.path.truncate(self.open.last().copied().unwrap_or(0));
        push_step(&mut self.path, step);
        Ok(())
    }

    /// serde_json has limited the nesting already.
    fn json(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Number(number) => {
                if let Some(integer) = number.as_i64() {
                    self.scalar(Scalar::Integer(integer))?;
                } else if let Some(integer) = number.as_u64() {
                    self.scalar(Scalar::QuotedUnsigned(integer))?;
                }
            }
            Value::Array(items) => {
                self.open(Nest::List)?;
                for item in items {
                    self.item()?;
                    self.json(item)?;
                }
                self.close(Nest::List)?;
            }
            Value::Object(members) => {
                let is_map = self.trial.maps.contains(&self.path);
                self.open(Nest::Struct)?;
                for (name, member) in members {
                    self.step_to(if is_map { ANY_ITEM } else { name })?;
                    self.json(member)?;
                }
                self.close(Nest::Struct)?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn fits(value: Scalar, column: &Shape) -> bool {
    match (column, value) {
        (&Shape::Decimal { precision, scale }, _) => {
            text::as_decimal(value, precision, scale).is_some()
        }
        (_, Scalar::Integer(number) | Scalar::QuotedInteger(number)) => {
            number.unsigned_abs() <= LARGEST_EXACT_INTEGER
        }
        (_, Scalar::QuotedUnsigned(number)) => number <= LARGEST_EXACT_INTEGER,
        _ => true,
    }
}

impl Sink for TrialSink<'_> {
    fn scalar(&mut self, value: Scalar) -> Result<()> {
        let is_exact_number = matches!(
            value,
            Scalar::Integer(_)
                | Scalar::QuotedInteger(_)
                | Scalar::QuotedUnsigned(_)
                | Scalar::Decimal { .. }
        );
        if is_exact_number
            && let Some(&column) = self.trial.by_path.get(&self.path)
            && !fits(value, &self.trial.hoped_for[column])
        {
            self.misfits.insert(column);
        }
        Ok(())
    }

    fn document(&mut self, json: &str) -> Result<()> {
        self.json(&serde_json::from_str(json).unwrap_or_default())
    }

    fn open(&mut self, _: Nest) -> Result<()> {
        self.open.push(self.path.len());
        Ok(())
    }

    fn field(&mut self, name: &Name) -> Result<()> {
        self.step_to(&name.text)
    }

    fn item(&mut self) -> Result<()> {
        self.step_to(ANY_ITEM)
    }

    fn key(&mut self, _: Scalar) -> Result<()> {
        self.step_to(ANY_ITEM)
    }

    fn close(&mut self, _: Nest) -> Result<()> {
        self.open.pop();
        Ok(())
    }
}
