//! The sink that takes nested values apart into leaf columns, as Parquet stores them.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use serde_json::value::RawValue;

use super::column::{Column, Level, misfit};
use crate::decode::Fault;
use crate::decode::json::Json;
use crate::decode::shape::Shape;
use crate::decode::sink::{Name, Nest, Scalar, Sink};

type Result<T = ()> = std::result::Result<T, Fault>;

/// Each item of a list has a null in every column that it lacks, which costs the body nothing.
const MOST_NULLS_IN_A_VALUE: usize = 8 << 20;

enum Kind {
    Leaf,
    Struct {
        fields: Vec<(Box<str>, usize)>,
        places: HashMap<Box<str>, usize>,
    },
    List {
        item: usize,
    },
    Map {
        key: usize,
        value: usize,
    },
}

struct Node {
    kind: Kind,
    /// The definition level when this node is not null, and the repetition level of its later items.
    defined: Level,
    repeated: Level,
    columns: Range<usize>,
    /// The struct that last had this field.
    seen_in: u64,
}

/// A struct, a list or a map that is being told.
struct Open {
    node: usize,
    repetition: Level,
    count: usize,
    serial: u64,
    /// The field that will most likely come next.
    next_place: usize,
}

/// The columns of one top-level field.
pub struct Shredder {
    /// The root is the last.
    nodes: Vec<Node>,
    pub columns: Vec<Column>,
    rows: usize,
    open: Vec<Open>,
    /// Where the next value goes.
    at: usize,
    repetition: Level,
    /// How deep the value is inside a column of JSON text.
    json_depth: usize,
    serial: u64,
    nulls: usize,
}

impl Shredder {
    pub fn new(shape: &Shape) -> Self {
        let (nodes, columns, open) = Default::default();
        let mut shredder = Self {
            nodes,
            columns,
            open,
            rows: 0,
            at: 0,
            repetition: 0,
            json_depth: 0,
            serial: 0,
            nulls: 0,
        };
        shredder.at = shredder.add(shape, 1, 0);
        shredder
    }

    fn add(&mut self, shape: &Shape, defined: Level, repeated: Level) -> usize {
        let first = self.columns.len();
        let kind = match shape {
            Shape::Struct(fields) => {
                let fields: Vec<(Box<str>, _)> = fields
                    .iter()
                    .map(|(name, shape)| {
                        (name.as_str().into(), self.add(shape, defined + 1, repeated))
                    })
                    .collect();
                Kind::Struct {
                    places: fields
                        .iter()
                        .map(|(name, _)| name.clone())
                        .zip(0..)
                        .collect(),
                    fields,
                }
            }
            Shape::List(item) => Kind::List {
                item: self.add(item, defined + 2, repeated + 1),
            },
            Shape::Map(key, value) => Kind::Map {
                key: self.add(key, defined + 1, repeated + 1),
                value: self.add(value, defined + 2, repeated + 1),
            },
            leaf => {
                self.columns
                    .push(Column::new(leaf.clone(), defined, repeated > 0));
                Kind::Leaf
            }
        };
        self.nodes.push(Node {
            kind,
            defined,
            repeated: repeated + 1,
            columns: first..self.columns.len(),
            seen_in: 0,
        });
        self.nodes.len() - 1
    }

    /// Adds one row. If `tell` gives `None` or fails, the row is null.
    #[inline]
    pub fn row<T, E>(
        &mut self,
        tell: impl FnOnce(&mut Self) -> Option<std::result::Result<T, E>>,
    ) -> Option<std::result::Result<T, E>> {
        (self.at, self.repetition, self.nulls) = (self.nodes.len() - 1, 0, 0);
        let told = tell(self);
        if !matches!(told, Some(Ok(_))) {
            self.open.clear();
            self.json_depth = 0;
            for column in &mut self.columns {
                column.keep_rows(self.rows);
                column.levels(0, 0);
            }
        }
        self.rows += 1;
        told
    }

    /// Starts a new row group.
    pub fn clear(&mut self) {
        self.rows = 0;
        self.columns.iter_mut().for_each(Column::clear);
    }

    /// Says in all of a node's columns that nothing is there below this definition level.
    #[inline]
    fn absent(&mut self, node: usize, definition: Level, repetition: Level) -> Result {
        let columns = &mut self.columns[self.nodes[node].columns.clone()];
        columns
            .iter_mut()
            .for_each(|column| column.levels(definition, repetition));
        self.nulls += columns.len();
        if self.nulls > MOST_NULLS_IN_A_VALUE {
            return Err(Fault::new(format!(
                "it needs more than {MOST_NULLS_IN_A_VALUE} nulls in its columns"
            )));
        }
        Ok(())
    }

    #[inline(always)]
    fn column(&mut self) -> &mut Column {
        &mut self.columns[self.nodes[self.at].columns.start]
    }

    #[inline(always)]
    fn json(&mut self) -> Json<'_> {
        Json(&mut self.column().bytes)
    }

    #[inline(always)]
    fn enter_field(&mut self, name: &str) -> Result<bool> {
        let open = self.open.last_mut().ok_or_else(misfit)?;
        let Kind::Struct { fields, places } = &self.nodes[open.node].kind else {
            return Err(misfit());
        };
        let likely = Some(open.next_place).filter(|place| {
            fields
                .get(*place)
                .is_some_and(|(known, _)| **known == *name)
        });
        let Some(place) = likely.or_else(|| places.get(name).copied()) else {
            return Ok(false);
        };
        (self.at, self.repetition) = (fields[place].1, open.repetition);
        (open.next_place, open.count) = (place + 1, open.count + 1);
        self.nodes[self.at].seen_in = open.serial;
        Ok(true)
    }

    /// Starts the next item of the open list or map, and gives its kind.
    #[inline(always)]
    fn next_item(&mut self) -> Result<&Kind> {
        let open = self.open.last_mut().ok_or_else(misfit)?;
        let node = &self.nodes[open.node];
        self.repetition = if open.count == 0 {
            open.repetition
        } else {
            node.repeated
        };
        open.count += 1;
        Ok(&node.kind)
    }

    /// A document is parsed only as deep as its columns go. Members that have no column are passed over.
    fn document_into_columns(&mut self, json: &str) -> Result {
        fn parse<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Result<T> {
            serde_json::from_str(json).map_err(|_| misfit())
        }
        let nest = match self.nodes[self.at].kind {
            Kind::Struct { .. } => Nest::Struct,
            Kind::List { .. } => Nest::List,
            Kind::Map { .. } => Nest::Map,
            Kind::Leaf => {
                // JSON Schema takes 1.0 for an integer.
                let whole = || {
                    parse(json)
                        .ok()
                        .filter(|it: &f64| it.fract() == 0.0 && it.abs() < 9e15)
                        .map(|it| it as i64)
                };
                return match self.column().shape {
                    Shape::Bool => self.scalar(Scalar::Bool(parse(json)?)),
                    Shape::Long => self.scalar(Scalar::Integer(
                        json.parse().ok().or_else(whole).ok_or_else(misfit)?,
                    )),
                    Shape::Double => {
                        self.scalar(Scalar::Double(json.parse().map_err(|_| misfit())?))
                    }
                    Shape::Text => self.scalar(Scalar::Text(&parse::<String>(json)?)),
                    _ => Err(misfit()),
                };
            }
        };
        self.open(nest)?;
        if nest == Nest::List {
            for item in parse::<Vec<&RawValue>>(json)? {
                self.item()?;
                self.document(item.get())?;
            }
        } else {
            for (name, value) in parse::<BTreeMap<String, &RawValue>>(json)? {
                if if nest == Nest::Map {
                    self.key(Scalar::Text(&name)).map(|()| true)?
                } else {
                    self.enter_field(&name)?
                } {
                    self.document(value.get())
                        .map_err(|fault| fault.within(&name))?;
                }
            }
        }
        self.close(nest)
    }
}

impl Sink for Shredder {
    #[inline(always)]
    fn scalar(&mut self, value: Scalar) -> Result {
        let (node, repetition) = (&self.nodes[self.at], self.repetition);
        match (value, &node.kind) {
            _ if self.json_depth > 0 => scalar_as_json(self, value),
            (Scalar::Null, _) => self.absent(self.at, node.defined - 1, repetition),
            (_, Kind::Leaf) => self.column().push(value, repetition),
            _ => Err(misfit()),
        }
    }

    fn document(&mut self, json: &str) -> Result {
        if json == "null" {
            return self.scalar(Scalar::Null);
        }
        if !matches!(self.nodes[self.at].kind, Kind::Leaf) || self.column().shape != Shape::Json {
            return self.document_into_columns(json);
        }
        let repetition = self.repetition;
        self.json()
            .document(json)
            .map(|()| self.column().end_bytes(repetition))
    }

    #[inline]
    fn open(&mut self, nest: Nest) -> Result {
        match (&self.nodes[self.at].kind, nest) {
            (Kind::Struct { .. }, Nest::Struct)
            | (Kind::List { .. }, Nest::List)
            | (Kind::Map { .. }, Nest::Map) => {
                self.serial += 1;
                self.open.push(Open {
                    node: self.at,
                    repetition: self.repetition,
                    count: 0,
                    serial: self.serial,
                    next_place: 0,
                });
                Ok(())
            }
            (Kind::Leaf, _)
                if self.columns[self.nodes[self.at].columns.start].shape == Shape::Json =>
            {
                self.json_depth += 1;
                self.json().open(nest)
            }
            _ => Err(misfit()),
        }
    }

    #[inline(always)]
    fn field(&mut self, name: &Name) -> Result {
        if self.json_depth > 0 {
            return self.json().field(name);
        }
        if self.enter_field(&name.text)? {
            Ok(())
        } else {
            Err(misfit())
        }
    }

    #[inline]
    fn item(&mut self) -> Result {
        if self.json_depth > 0 {
            return self.json().item();
        }
        let &Kind::List { item } = self.next_item()? else {
            return Err(misfit());
        };
        self.at = item;
        Ok(())
    }

    fn key(&mut self, name: Scalar) -> Result {
        if self.json_depth > 0 {
            return self.json().key(name);
        }
        let &Kind::Map { key, value } = self.next_item()? else {
            return Err(misfit());
        };
        self.at = value;
        self.columns[self.nodes[key].columns.start].push(name, self.repetition)
    }

    #[inline]
    fn close(&mut self, nest: Nest) -> Result {
        if self.json_depth > 0 {
            self.json_depth -= 1;
            self.json().close(nest)?;
            let (is_whole, repetition) = (self.json_depth == 0, self.repetition);
            if is_whole {
                self.column().end_bytes(repetition);
            }
            return Ok(());
        }
        let open = self.open.pop().ok_or_else(misfit)?;
        let Node { kind, defined, .. } = &self.nodes[open.node];
        let defined = *defined;
        match kind {
            Kind::Struct { fields, .. } if open.count < fields.len() => {
                let lacking = fields
                    .iter()
                    .map(|(_, node)| *node)
                    .filter(|node| self.nodes[*node].seen_in != open.serial);
                lacking
                    .collect::<Vec<_>>()
                    .into_iter()
                    .try_for_each(|node| self.absent(node, defined, open.repetition))
            }
            Kind::List { .. } | Kind::Map { .. } if open.count == 0 => {
                self.absent(open.node, defined, open.repetition)
            }
            // Engines refuse the whole file for it.
            Kind::Map { key, .. }
                if self.columns[self.nodes[*key].columns.start].has_twins(open.count) =>
            {
                Err(Fault::new("a map has the same key twice"))
            }
            _ => Ok(()),
        }
    }
}

/// Kept out of line, since the usual case is inlined into every reader.
#[inline(never)]
fn scalar_as_json(shredder: &mut Shredder, value: Scalar) -> Result {
    shredder.json().scalar(value)
}
