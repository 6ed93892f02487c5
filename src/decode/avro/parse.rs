//! From a schema's JSON to the table of types. Only what reading needs is checked: registries hold
//! schemas with names and defaults that strict parsers refuse.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::table::{Type, TypeId, Types};
use crate::decode::fault::{Fault, Result, fail};
use crate::decode::sink::{Name, Unit, Zone};

/// Postgres, the widest source of decimals, allows as many.
const MOST_DECIMAL_DIGITS: u32 = 1000;
const MOST_NAME_BYTES: usize = 1024;
/// Kafka Connect's name for a decimal, and the precision that it states when it knows none.
const CONNECT_DECIMAL: &str = "org.apache.kafka.connect.data.Decimal";
const CONNECT_PRECISION: u32 = 64;

/// Takes any number of schemas, which may use each other's names in any order.
#[derive(Default)]
pub struct Parser {
    all: Vec<Type>,
    names: Vec<String>,
    defined: HashMap<String, TypeId>,
    /// The full names that were used and are not defined yet. Each has its place already.
    awaited: BTreeMap<String, TypeId>,
}

/// The JSON of a schema. As in Java, it may have comments.
pub fn json_of(text: &str) -> Result<Value> {
    let text = without_comments(text.strip_prefix('\u{feff}').unwrap_or(text));
    serde_json::from_slice(&text)
        .map_err(|cause| Fault::new(format!("the schema is not JSON: {cause}")))
}

/// Comments become spaces, so that an error still has the right line and column.
fn without_comments(text: &str) -> Cow<'_, [u8]> {
    let mut bytes = Cow::Borrowed(text.as_bytes());
    let mut is_in_string = false;
    let mut at = 0;
    while at < bytes.len() {
        let rest = &text.as_bytes()[at..];
        let up_to = |end: &[u8]| {
            memchr::memmem::find(&rest[2..], end).map_or(rest.len(), |len| 2 + len + end.len())
        };
        let comment_len = match rest {
            [b'/', b'/', ..] if !is_in_string => up_to(b"\n"),
            [b'/', b'*', ..] if !is_in_string => up_to(b"*/"),
            _ => 0,
        };
        if comment_len > 0 {
            for byte in &mut bytes.to_mut()[at..at + comment_len] {
                if *byte != b'\n' {
                    *byte = b' ';
                }
            }
            at += comment_len;
            continue;
        }
        is_in_string ^= rest[0] == b'"';
        at += if rest[0] == b'\\' { 2 } else { 1 };
    }
    bytes
}

fn full_name(name: &str, namespace: &str) -> Result<String> {
    let name = match name.strip_prefix('.') {
        Some(name) => name.into(),
        None if name.contains('.') || namespace.is_empty() => name.into(),
        None => format!("{namespace}.{name}"),
    };
    if name.len() > MOST_NAME_BYTES {
        fail!("the schema has a name of more than {MOST_NAME_BYTES} bytes");
    }
    Ok(name)
}

/// A name without its namespace.
pub fn short_name(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, short)| short)
}

fn member<'a, T>(
    schema: &'a Value,
    key: &str,
    kind: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<T> {
    schema
        .get(key)
        .and_then(kind)
        .ok_or_else(|| Fault::new(format!("the schema lacks a valid \"{key}\"")))
}

/// A logical type that is unknown, or does not suit its base type, leaves the base type.
fn logical(base: Type, schema: &Value) -> Type {
    match (schema["logicalType"].as_str().unwrap_or_default(), base) {
        ("date", Type::Int) => Type::Date,
        ("time-millis", Type::Int) => Type::TimeOfDay(Unit::Millis),
        ("time-micros", Type::Long) => Type::TimeOfDay(Unit::Micros),
        ("timestamp-millis", Type::Long) => Type::Instant(Unit::Millis, Zone::Utc),
        ("timestamp-micros", Type::Long) => Type::Instant(Unit::Micros, Zone::Utc),
        ("timestamp-nanos", Type::Long) => Type::Instant(Unit::Nanos, Zone::Utc),
        ("local-timestamp-millis", Type::Long) => Type::Instant(Unit::Millis, Zone::Local),
        ("local-timestamp-micros", Type::Long) => Type::Instant(Unit::Micros, Zone::Local),
        ("local-timestamp-nanos", Type::Long) => Type::Instant(Unit::Nanos, Zone::Local),
        ("uuid", Type::Bytes(Some(16))) => Type::FixedUuid,
        (name, Type::Bytes(size))
            if name == "decimal" || schema["connect.name"] == CONNECT_DECIMAL =>
        {
            decimal(size, schema).unwrap_or(Type::Bytes(size))
        }
        (_, base) => base,
    }
}

/// Connect also writes what Avro forbids: a scale that is negative or above the precision. Its old
/// releases state the scale only among their own parameters.
fn decimal(size: Option<u64>, schema: &Value) -> Option<Type> {
    let scale: i32 = match (&schema["scale"], &schema["connect.parameters"]["scale"]) {
        (Value::Null, Value::Null) => 0,
        (Value::Null, Value::String(scale)) => scale.parse().ok()?,
        (scale, _) => scale.as_i64()?.try_into().ok()?,
    };
    let mut precision: u32 = match &schema["precision"] {
        Value::Null if schema["connect.name"] == CONNECT_DECIMAL => CONNECT_PRECISION,
        precision => precision.as_u64()?.try_into().ok()?,
    };
    if precision.max(scale.unsigned_abs()) > MOST_DECIMAL_DIGITS {
        return None;
    }
    // The precision of such a decimal says nothing of how many digits its values have.
    if precision == 0 || scale < 0 || scale.unsigned_abs() > precision {
        precision = CONNECT_PRECISION + scale.unsigned_abs();
    }
    Some(Type::Decimal {
        size,
        precision,
        scale,
    })
}

impl Parser {
    /// Adds a whole schema, and gives its type.
    pub fn add(&mut self, schema: &Value) -> Result<TypeId> {
        self.parse(schema, "")
    }

    /// The full names that are used, and that no schema so far defines.
    pub fn awaited(&self) -> impl Iterator<Item = &str> {
        self.awaited.keys().map(String::as_str)
    }

    /// The full names that the schemas so far define.
    pub fn defined(&self) -> impl Iterator<Item = &str> {
        self.defined.keys().map(String::as_str)
    }

    /// The name of a type that was added.
    pub fn name(&self, id: TypeId) -> &str {
        &self.names[id.0]
    }

    /// Fails if a name is still not defined.
    pub fn finish(mut self, root: TypeId) -> Result<Types> {
        // A name that its namespace lacks may be that of a type without a namespace.
        let mut stands_for: Vec<_> = (0..self.all.len()).map(TypeId).collect();
        for (name, id) in &self.awaited {
            let Some(other) = self.defined.get(short_name(name)) else {
                fail!("the schema does not define the type {name}");
            };
            stands_for[id.0] = *other;
        }
        let mut has_inner_choices = false;
        for (place, kind) in self.all.iter_mut().enumerate() {
            match kind {
                Type::Array(id) | Type::Map(id) => *id = stands_for[id.0],
                Type::Record(fields) => {
                    for (_, id) in fields {
                        *id = stands_for[id.0];
                    }
                }
                Type::Union {
                    branches,
                    has_choice,
                } => {
                    has_inner_choices |= *has_choice && place != root.0;
                    for id in branches {
                        *id = stands_for[id.0];
                    }
                }
                _ => {}
            }
        }
        Ok(Types {
            all: self.all,
            names: self.names,
            by_name: self.defined,
            root: stands_for[root.0],
            has_inner_choices,
        })
    }

    fn push(&mut self, kind: Type, name: &str) -> TypeId {
        self.all.push(kind);
        self.names.push(name.into());
        TypeId(self.all.len() - 1)
    }

    /// serde_json has limited the nesting already.
    fn parse(&mut self, schema: &Value, namespace: &str) -> Result<TypeId> {
        if let Some(branches) = schema.as_array() {
            return self.union(branches, namespace);
        }
        let kind = match schema.as_str() {
            Some(kind) => kind,
            None => match member(schema, "type", Some)? {
                Value::String(kind) => kind,
                inner => return self.parse(inner, namespace),
            },
        };
        let base = match kind {
            "null" => Type::Null,
            "boolean" => Type::Boolean,
            "int" => Type::Int,
            "long" => Type::Long,
            "float" => Type::Float,
            "double" => Type::Double,
            "string" => Type::String,
            "bytes" => Type::Bytes(None),
            "array" if schema.is_object() => {
                Type::Array(self.parse(member(schema, "items", Some)?, namespace)?)
            }
            "map" if schema.is_object() => {
                Type::Map(self.parse(member(schema, "values", Some)?, namespace)?)
            }
            "record" | "error" | "enum" | "fixed" if schema.is_object() => {
                return self.define(kind, schema, namespace);
            }
            name => return self.refer(name, namespace),
        };
        Ok(self.push(logical(base, schema), kind))
    }

    fn union(&mut self, schemas: &[Value], namespace: &str) -> Result<TypeId> {
        let mut branches = Vec::new();
        let mut choices = 0;
        for schema in schemas {
            let id = self.parse(schema, namespace)?;
            if matches!(self.all[id.0], Type::Union { .. }) {
                fail!("the schema has a union directly inside a union");
            }
            choices += usize::from(self.name(id) != "null");
            branches.push(id);
        }
        let has_choice = choices > 1;
        let union = Type::Union {
            branches,
            has_choice,
        };
        Ok(self.push(union, "union"))
    }

    fn refer(&mut self, name: &str, namespace: &str) -> Result<TypeId> {
        let full = full_name(name, namespace)?;
        let known = self.defined.get(&full).or(self.defined.get(name));
        if let Some(id) = known.or(self.awaited.get(&full)) {
            return Ok(*id);
        }
        let id = self.push(Type::Null, &full);
        self.awaited.insert(full, id);
        Ok(id)
    }

    fn define(&mut self, kind: &str, schema: &Value, namespace: &str) -> Result<TypeId> {
        let name = full_name(
            member(schema, "name", Value::as_str)?,
            schema["namespace"].as_str().unwrap_or(namespace),
        )?;
        // The name is known before the fields are read, since they may use it.
        let id = match self.awaited.remove(&name) {
            Some(id) => id,
            None => self.push(Type::Null, &name),
        };
        self.defined.insert(name.clone(), id);
        self.all[id.0] = match kind {
            "fixed" => {
                let size = member(schema, "size", Value::as_u64)?;
                logical(Type::Bytes(Some(size)), schema)
            }
            "enum" => Type::Enum(member(schema, "symbols", |symbols| {
                let symbols = symbols.as_array()?.iter();
                symbols.map(|it| it.as_str().map(String::from)).collect()
            })?),
            _ => {
                let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
                self.record(schema, namespace)?
            }
        };
        Ok(id)
    }

    fn record(&mut self, schema: &Value, namespace: &str) -> Result<Type> {
        let mut fields = Vec::new();
        let mut names = HashSet::new();
        for field in member(schema, "fields", Value::as_array)? {
            let name = member(field, "name", Value::as_str)?;
            if !names.insert(name) {
                fail!("the schema has two fields with the name {name}");
            }
            let kind = member(field, "type", Some).and_then(|kind| self.parse(kind, namespace));
            fields.push((Name::new(name), kind.map_err(|fault| fault.within(name))?));
        }
        Ok(Type::Record(fields))
    }
}
