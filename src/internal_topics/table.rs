//! The tables that describe internal records, and their parser.
//!
//! A record type starts with `key|value NUMBER Name vVERSIONS [flexible:VERSIONS]`. Its fields
//! follow, indented by two spaces for each level: `name type [options]`. A type in brackets is a
//! list. The options are `vVERSIONS` (all, if absent), `nullable`, `tag:N` and `default:VALUE`.
//! Versions are `2`, `0-4` or `3+`.

use std::iter::Peekable;
use std::ops::RangeInclusive;

/// The versions of a record in which something holds.
pub type Versions = RangeInclusive<i16>;

/// The type of a field.
#[derive(Debug, PartialEq)]
pub enum Type {
    Bool,
    I8,
    I16,
    U16,
    I32,
    I64,
    F64,
    Uuid,
    String,
    Bytes,
    Struct(Vec<Field>),
    List(Box<Type>),
}

/// One field of a record, or of a struct in it.
#[derive(Debug, PartialEq)]
pub struct Field {
    pub name: &'static str,
    pub kind: Type,
    pub versions: Versions,
    pub nullable: bool,
    pub tag: Option<u32>,
    /// `None` is the type's zero.
    pub default: Option<&'static str>,
}

/// Whether a record type describes a key or a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Key,
    Value,
}

/// One of Kafka's record types, with its fields.
#[derive(Debug, PartialEq)]
pub struct RecordType {
    pub role: Role,
    pub number: i16,
    pub name: &'static str,
    pub versions: Versions,
    pub flexible: Option<Versions>,
    pub fields: Vec<Field>,
}

/// The record types of one internal topic.
pub struct Table(Vec<RecordType>);

impl Table {
    /// Panics on a mistake in the text, which is part of the program.
    pub fn parse(text: &'static str) -> Self {
        let mut lines = text
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .peekable();
        let mut types = Vec::new();
        while let Some(line) = lines.next() {
            let words: Vec<_> = line.split(' ').collect();
            types.push(RecordType {
                role: if words[0] == "key" {
                    Role::Key
                } else {
                    Role::Value
                },
                number: words[1].parse().expect(line),
                name: words[2],
                versions: versions(&words[3][1..]),
                flexible: option(&words[4..], "flexible:").map(versions),
                fields: fields(&mut lines, 1),
            });
        }
        Self(types)
    }

    /// `None` for a type that Kafka 4.4.0 does not have.
    pub fn get(&self, role: Role, number: i16) -> Option<&RecordType> {
        self.0
            .iter()
            .find(|kind| kind.role == role && kind.number == number)
    }
}

fn option(words: &[&'static str], prefix: &str) -> Option<&'static str> {
    words.iter().find_map(|word| word.strip_prefix(prefix))
}

fn versions(text: &str) -> Versions {
    let number = |text: &str| text.parse().expect(text);
    match (text.strip_suffix('+'), text.split_once('-')) {
        (Some(first), _) => number(first)..=i16::MAX,
        (_, Some((first, last))) => number(first)..=number(last),
        _ => number(text)..=number(text),
    }
}

fn fields(lines: &mut Peekable<impl Iterator<Item = &'static str>>, depth: usize) -> Vec<Field> {
    let mut found = Vec::new();
    while let Some(line) = lines.next_if(|line| line.len() - line.trim_start().len() == 2 * depth) {
        let words: Vec<_> = line.split_whitespace().collect();
        let kind = match words[1].trim_matches(['[', ']']) {
            "bool" => Type::Bool,
            "i8" => Type::I8,
            "i16" => Type::I16,
            "u16" => Type::U16,
            "i32" => Type::I32,
            "i64" => Type::I64,
            "f64" => Type::F64,
            "uuid" => Type::Uuid,
            "string" => Type::String,
            "bytes" => Type::Bytes,
            "struct" => Type::Struct(fields(lines, depth + 1)),
            _ => panic!("unknown type in {line:?}"),
        };
        let options = &words[2..];
        found.push(Field {
            name: words[0],
            kind: if words[1].starts_with('[') {
                Type::List(kind.into())
            } else {
                kind
            },
            versions: versions(option(options, "v").unwrap_or("0+")),
            nullable: options.contains(&"nullable"),
            tag: option(options, "tag:").map(|tag| tag.parse().expect(line)),
            default: option(options, "default:"),
        });
    }
    found
}
