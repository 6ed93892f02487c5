//! Protobuf. protox parses the text and prost-reflect links it. The result becomes a table of
//! messages, and a body is read by walking that, without building a message first.

mod built_in;
mod files;
mod read;
mod table;
mod well_known;
mod wire;

use std::collections::HashMap;

use well_known::WellKnown;

use super::fault::{Fault, Result, fail};
use super::input::Input;
use super::schema::Root;
use super::shape::{Shape, Unfolding};
use super::sink::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Double,
    Float,
    Int32,
    Int64,
    Uint32,
    Uint64,
    Sint32,
    Sint64,
    Fixed32,
    Fixed64,
    Sfixed32,
    Sfixed64,
    Bool,
    String,
    Bytes,
    Enum(usize),
    Message(usize),
    Group(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Label {
    /// Unset, it has its default.
    Implicit,
    /// Unset, it is left out.
    Optional,
    Required,
    Repeated,
    Map,
}

#[derive(Debug)]
struct Field {
    name: Name,
    number: u32,
    kind: Kind,
    label: Label,
    oneof: Option<usize>,
}

#[derive(Debug)]
struct Message {
    name: String,
    /// In the order of their numbers.
    fields: Vec<Field>,
    has_oneofs: bool,
    well_known: Option<WellKnown>,
}

#[derive(Debug)]
struct Enum {
    /// In the order of their numbers, each number once.
    values: Vec<(i32, String)>,
    default: i32,
    /// In proto2, a number that has no name makes the field unknown.
    is_closed: bool,
    is_null: bool,
}

/// A message as it stands in the schema's own file, which is what a frame's path counts.
#[derive(Debug)]
struct Written {
    root: Root,
    nested: Vec<Written>,
}

#[derive(Debug)]
pub struct Messages {
    all: Vec<Message>,
    enums: Vec<Enum>,
    by_name: HashMap<String, usize>,
    written: Vec<Written>,
}

impl Messages {
    /// Takes a count and that many indexes from `rest`. A count of 0 means the first message.
    #[inline]
    pub fn at_path(&self, rest: &mut &[u8]) -> Result<Root> {
        let mut input = Input(rest);
        let mut next = || {
            input
                .zigzag()
                .map_err(|_| Fault::new("the path to the message is cut short"))
        };
        let (count, mut level, mut found) = (next()?, &self.written, None);
        for _ in 0..if count == 0 { 1 } else { count } {
            let index = if count == 0 { 0 } else { next()? };
            let Some(message) = usize::try_from(index)
                .ok()
                .and_then(|index| level.get(index))
            else {
                fail!(
                    "the path asks for message number {index} where the schema has {}",
                    level.len()
                );
            };
            (level, found) = (&message.nested, Some(message.root));
        }
        *rest = input.0;
        found.ok_or_else(|| Fault::new("the path to the message has a negative length"))
    }

    /// The package may be left out if that leaves no doubt.
    pub fn named(&self, name: Option<&str>) -> Result<Root> {
        let own = || {
            self.written
                .iter()
                .map(|message| self.name(message.root))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let Some(name) = name.map(|name| name.trim_start_matches('.')) else {
            return match &self.written[..] {
                [only] => Ok(only.root),
                [] => fail!("the schema has no message"),
                _ => fail!("the schema has several messages: {}", own()),
            };
        };
        let ending = format!(".{name}");
        let mut alike = self
            .by_name
            .iter()
            .filter(|(known, _)| known.ends_with(&ending) && !known.starts_with("google."));
        match (self.by_name.get(name), alike.next(), alike.next()) {
            (Some(number), ..) | (None, Some((_, number)), None) => Ok(Root(*number)),
            (None, Some(_), Some(_)) => {
                fail!("several messages have the name {name}, so give its package too")
            }
            _ => fail!("the schema has no message {name}, but it has {}", own()),
        }
    }

    pub fn name(&self, root: Root) -> &str {
        &self.all[root.0].name
    }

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
            Some(other) => other.shape(),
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
            (Label::Map, Kind::Message(entry)) => {
                let [key, value] = [0, 1]
                    .map(|place| self.shape_of(self.all[entry].fields[place].kind, unfolding));
                Shape::Map(key.into(), value.into())
            }
            (Label::Repeated, kind) => Shape::List(self.shape_of(kind, unfolding).into()),
            (_, kind) => self.shape_of(kind, unfolding),
        }
    }
}
