//! The sink that takes nested values apart into leaf columns, as Parquet stores them.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use serde_json::value::RawValue;

use super::column::{Column, Level, misfit};
use crate::decode::Fault;
use crate::decode::json::Json;
use crate::decode::shape::Shape;
use crate::decode::sink::{Instant, Name, Nest, Scalar, Sink};
use crate::decode::text;

type Result<T = ()> = std::result::Result<T, Fault>;

/// Each item of a list has a null in every column that it lacks, which costs the body nothing.
const MOST_NULLS_IN_A_VALUE: usize = 8 << 20;

/// Whether engines can read the time. They count microseconds in 64 bits, and one time beyond that
/// fails a whole query. Postgres's "infinity", in milliseconds, is such a time.
#[inline]
pub fn is_readable_time(time: Instant) -> bool {
    (-9_223_372_022_400..9_223_372_036_854).contains(&time.seconds)
}

/// Says why a time was left out.
#[cold]
pub fn unreadable_time(time: Instant) -> Fault {
    let time = text::string(Scalar::Instant(time));
    Fault::new(format!(
        "readers of Parquet cannot hold the time {time}, so it is null"
    ))
}

/// A field of a struct.
struct Member {
    name: Box<str>,
    node: usize,
    /// The serial of the last [`Name`] that had this text.
    known_serial: u64,
    /// Whether only other topics of the export have it.
    is_foreign: bool,
}

enum Kind {
    Leaf,
    Struct {
        fields: Vec<Member>,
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
    /// The definition level when this node is not null, and the repetition level of its later
    /// items.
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
    /// Why a field of the last row is null, though the rest of the row is there.
    pub left_out: Option<Fault>,
}

impl Shredder {
    /// Empty columns for a settled shape.
    pub fn new(shape: &Shape) -> Self {
        let mut shredder = Self {
            nodes: Vec::new(),
            columns: Vec::new(),
            open: Vec::new(),
            rows: 0,
            at: 0,
            repetition: 0,
            json_depth: 0,
            serial: 0,
            nulls: 0,
            left_out: None,
        };
        shredder.at = shredder.add(shape, 1, 0);
        shredder
    }

    fn add(&mut self, shape: &Shape, defined: Level, repeated: Level) -> usize {
        let first = self.columns.len();
        let kind = match shape {
            Shape::Struct(shapes) => {
                let mut fields = Vec::new();
                let mut places = HashMap::new();
                for (name, shape) in shapes {
                    places.insert(name.as_str().into(), fields.len());
                    fields.push(Member {
                        name: name.as_str().into(),
                        node: self.add(shape, defined + 1, repeated),
                        known_serial: 0,
                        is_foreign: false,
                    });
                }
                Kind::Struct { fields, places }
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

    /// Marks the fields that the topic's `own` type lacks. A JSON document can have members that
    /// its schema does not name, and such a member must not go into another topic's column.
    pub fn mark_foreign_fields(&mut self, own: &Shape) {
        let mut waiting = vec![(self.nodes.len() - 1, own)];
        while let Some((node, own)) = waiting.pop() {
            match (&mut self.nodes[node].kind, own) {
                (Kind::Struct { fields, places }, Shape::Struct(own_fields)) => {
                    for field in fields.iter_mut() {
                        field.is_foreign = true;
                    }
                    for (name, shape) in own_fields {
                        let field = &mut fields[places[name.as_str()]];
                        field.is_foreign = false;
                        waiting.push((field.node, shape));
                    }
                }
                (Kind::List { item }, Shape::List(own)) => waiting.push((*item, own)),
                (Kind::Map { value, .. }, Shape::Map(_, own)) => waiting.push((*value, own)),
                _ => {}
            }
        }
    }

    /// Adds one row. If `tell` gives `None` or fails, the row is null.
    #[inline]
    pub fn row<T, E>(
        &mut self,
        tell: impl FnOnce(&mut Self) -> Option<std::result::Result<T, E>>,
    ) -> Option<std::result::Result<T, E>> {
        self.at = self.nodes.len() - 1;
        self.repetition = 0;
        self.nulls = 0;
        let told = tell(self);
        if !matches!(told, Some(Ok(_))) {
            self.open.clear();
            self.json_depth = 0;
            self.left_out = None;
            for column in &mut self.columns {
                column.keep_rows(self.rows);
                column.levels(0, 0);
            }
        }
        self.rows += 1;
        told
    }

    /// Adds a row to a field that is one column, of this very type.
    #[inline(always)]
    pub fn flat_row(&mut self, value: Option<Scalar>) {
        let column = &mut self.columns[0];
        match value {
            Some(value) => column.push(value, 0).expect("the column has this type"),
            None => column.levels(0, 0),
        }
        self.rows += 1;
    }

    /// Adds a row to a field that is one column of 64-bit numbers, or of times in their unit.
    #[inline(always)]
    pub fn long_row(&mut self, number: i64) {
        let column = &mut self.columns[0];
        column.longs.push(number);
        column.levels(column.defined, 0);
        self.rows += 1;
    }

    /// Adds a row that is null.
    #[inline]
    pub fn null_row(&mut self) {
        self.row_without_values(0);
    }

    /// Adds a row that is an empty list.
    #[inline]
    pub fn empty_row(&mut self) {
        self.row_without_values(1);
    }

    #[inline]
    fn row_without_values(&mut self, definition: Level) {
        for column in &mut self.columns {
            column.levels(definition, 0);
        }
        self.rows += 1;
    }

    /// Starts a new row group.
    pub fn clear(&mut self) {
        self.rows = 0;
        for column in &mut self.columns {
            column.clear();
        }
    }

    /// Says in all of a node's columns that nothing is there below this definition level.
    #[inline]
    fn absent(&mut self, node: usize, definition: Level, repetition: Level) -> Result {
        let columns = &mut self.columns[self.nodes[node].columns.clone()];
        for column in columns.iter_mut() {
            column.levels(definition, repetition);
        }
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

    /// Moves to a field of the open struct, and gives whether it has one of this name. `serial` is
    /// that of the [`Name`], if there is one.
    #[inline(always)]
    fn enter_field(&mut self, name: &str, serial: Option<u64>) -> Result<bool> {
        let open = self.open.last_mut().ok_or_else(misfit)?;
        let Kind::Struct { fields, places } = &mut self.nodes[open.node].kind else {
            return Err(misfit());
        };
        let mut place = open.next_place;
        let likely = fields.get(place);
        if likely.is_none_or(|it| Some(it.known_serial) != serial) {
            if likely.is_none_or(|it| *it.name != *name) {
                let Some(found) = places.get(name) else {
                    return Ok(false);
                };
                place = *found;
            }
            if fields[place].is_foreign && serial.is_none() {
                return Ok(false);
            }
            fields[place].known_serial = serial.unwrap_or(0);
        }
        self.at = fields[place].node;
        self.repetition = open.repetition;
        open.next_place = place + 1;
        open.count += 1;
        self.nodes[self.at].seen_in = open.serial;
        Ok(true)
    }

    /// Makes a null of a time that engines cannot read, unless its column is text.
    #[cold]
    fn leave_out_time(&mut self, time: Instant) -> Result {
        let repetition = self.repetition;
        if !matches!(self.column().shape, Shape::Instant(..)) {
            return self.column().push(Scalar::Instant(time), repetition);
        }
        let mut fault = unreadable_time(time);
        for open in self.open.iter().rev() {
            if let Kind::Struct { fields, .. } = &self.nodes[open.node].kind {
                fault = fault.within(&fields[open.next_place - 1].name);
            }
        }
        self.left_out.get_or_insert(fault);
        self.absent(self.at, self.nodes[self.at].defined - 1, repetition)
    }

    /// Adds a null for each field that the struct which ends was not told.
    fn fill_lacking_fields(&mut self, open: &Open) -> Result {
        let defined = self.nodes[open.node].defined;
        for place in 0.. {
            let Kind::Struct { fields, .. } = &self.nodes[open.node].kind else {
                break;
            };
            let Some(&Member { node, .. }) = fields.get(place) else {
                break;
            };
            if self.nodes[node].seen_in != open.serial {
                self.absent(node, defined, open.repetition)?;
            }
        }
        Ok(())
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

    /// A document is parsed only as deep as its columns go. Members without one are passed over.
    fn document_into_columns(&mut self, json: &str) -> Result {
        match self.nodes[self.at].kind {
            Kind::Leaf => self.document_into_leaf(json),
            Kind::List { .. } => {
                self.open(Nest::List)?;
                for item in parse::<Vec<&RawValue>>(json)? {
                    self.item()?;
                    self.document(item.get())?;
                }
                self.close(Nest::List)
            }
            Kind::Struct { .. } => self.members_into_columns(json, Nest::Struct),
            Kind::Map { .. } => self.members_into_columns(json, Nest::Map),
        }
    }

    fn members_into_columns(&mut self, json: &str, nest: Nest) -> Result {
        self.open(nest)?;
        for (name, value) in parse::<BTreeMap<String, &RawValue>>(json)? {
            if nest == Nest::Map {
                self.key(Scalar::Text(&name))?;
            } else if !self.enter_field(&name, None)? {
                continue;
            }
            self.document(value.get())
                .map_err(|fault| fault.within(&name))?;
        }
        self.close(nest)
    }

    fn document_into_leaf(&mut self, json: &str) -> Result {
        match self.column().shape {
            Shape::Bool => self.scalar(Scalar::Bool(parse(json)?)),
            Shape::Long | Shape::Decimal { .. } => self.scalar(Scalar::Integer(integer(json)?)),
            Shape::Double => self.scalar(Scalar::Double(json.parse().map_err(|_| misfit())?)),
            Shape::Text if json.starts_with(['"', '[', '{']) => {
                self.scalar(Scalar::Text(&parse::<String>(json)?))
            }
            // A number is in a column of text where another topic has text there.
            Shape::Text => self.scalar(Scalar::Text(json)),
            _ => Err(misfit()),
        }
    }
}

fn parse<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|_| misfit())
}

/// JSON Schema takes 1.0 for an integer.
fn integer(json: &str) -> Result<i64> {
    if let Ok(number) = json.parse() {
        return Ok(number);
    }
    let number: f64 = parse(json)?;
    if number.fract() != 0.0 || number.abs() >= 9e15 {
        return Err(misfit());
    }
    Ok(number as i64)
}

impl Sink for Shredder {
    #[inline(always)]
    fn scalar(&mut self, value: Scalar) -> Result {
        let node = &self.nodes[self.at];
        let repetition = self.repetition;
        match (value, &node.kind) {
            _ if self.json_depth > 0 => scalar_as_json(self, value),
            (Scalar::Null, _) => self.absent(self.at, node.defined - 1, repetition),
            (Scalar::Instant(time), Kind::Leaf) if !is_readable_time(time) => {
                self.leave_out_time(time)
            }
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
        self.column().start_bytes();
        self.json().document(json)?;
        self.column().end_bytes(repetition);
        Ok(())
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
                if self.json_depth == 0 {
                    self.column().start_bytes();
                }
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
        if self.enter_field(&name.text, Some(name.serial))? {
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
            if self.json_depth == 0 {
                let repetition = self.repetition;
                self.column().end_bytes(repetition);
            }
            return Ok(());
        }
        let open = self.open.pop().ok_or_else(misfit)?;
        let Node { kind, defined, .. } = &self.nodes[open.node];
        let defined = *defined;
        match kind {
            Kind::Struct { fields, .. } if open.count < fields.len() => {
                self.fill_lacking_fields(&open)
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
