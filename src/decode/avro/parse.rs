//! From a schema's JSON to the table of types. Only what reading needs is checked: registries hold
//! schemas with names and defaults that strict parsers refuse.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{Type, TypeId, Types};
use crate::decode::fault::{Fault, Result, fail};
use crate::decode::schema::Source;
use crate::decode::sink::{Name, Unit, Zone};

/// Postgres, the widest source of decimals, allows as many.
const MOST_DECIMAL_DIGITS: u64 = 1000;
const MOST_NAME_BYTES: usize = 1024;

#[derive(Default)]
struct Parser {
    all: Vec<Type>,
    named: HashMap<String, TypeId>,
}

impl Types {
    pub fn parse(sources: &[Source]) -> Result<Self> {
        let (mut parser, mut root) = (Parser::default(), None);
        for source in sources {
            let json = serde_json::from_str(source.text)
                .map_err(|cause| Fault::new(format!("the schema is not JSON: {cause}")))?;
            root = Some(parser.parse(&json, "")?);
        }
        Ok(Self {
            all: parser.all,
            root: root.expect("there is a source"),
        })
    }
}

fn full_name(name: &str, namespace: &str) -> String {
    match name.strip_prefix('.') {
        Some(name) => name.into(),
        None if name.contains('.') || namespace.is_empty() => name.into(),
        None => format!("{namespace}.{name}"),
    }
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
        ("decimal", Type::Bytes(size)) => {
            match (
                schema["precision"].as_u64(),
                schema.get("scale").map_or(Some(0), Value::as_u64),
            ) {
                (Some(precision @ 1..=MOST_DECIMAL_DIGITS), Some(scale)) if scale <= precision => {
                    Type::Decimal {
                        size,
                        precision: precision as u32,
                        scale: scale as u32,
                    }
                }
                _ => Type::Bytes(size),
            }
        }
        (_, base) => base,
    }
}

impl Parser {
    fn add(&mut self, kind: Type) -> TypeId {
        self.all.push(kind);
        TypeId(self.all.len() - 1)
    }

    /// serde_json has limited the nesting already.
    fn parse(&mut self, schema: &Value, namespace: &str) -> Result<TypeId> {
        if let Some(branches) = schema.as_array() {
            let branches = branches
                .iter()
                .map(|branch| self.parse(branch, namespace))
                .collect::<Result<Vec<_>>>()?;
            if branches
                .iter()
                .any(|branch| matches!(self.all[branch.0], Type::Union(_)))
            {
                fail!("the schema has a union directly inside a union");
            }
            return Ok(self.add(Type::Union(branches)));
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
            name => {
                let known = self
                    .named
                    .get(&full_name(name, namespace))
                    .or_else(|| self.named.get(name));
                return known.copied().ok_or_else(|| {
                    Fault::new(format!("the schema does not define the type {name}"))
                });
            }
        };
        Ok(self.add(logical(base, schema)))
    }

    fn define(&mut self, kind: &str, schema: &Value, namespace: &str) -> Result<TypeId> {
        let name = full_name(
            member(schema, "name", Value::as_str)?,
            schema["namespace"].as_str().unwrap_or(namespace),
        );
        if name.len() > MOST_NAME_BYTES {
            fail!("the schema has a name of more than {MOST_NAME_BYTES} bytes");
        }
        // The name is known before the fields are read, since they may use it.
        let id = self.add(Type::Null);
        self.named.insert(name.clone(), id);
        self.all[id.0] = match kind {
            "fixed" => logical(
                Type::Bytes(Some(member(schema, "size", Value::as_u64)?)),
                schema,
            ),
            "enum" => Type::Enum(member(schema, "symbols", |symbols| {
                symbols
                    .as_array()?
                    .iter()
                    .map(|symbol| symbol.as_str().map(String::from))
                    .collect()
            })?),
            _ => {
                let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
                let (mut fields, mut names) = (Vec::new(), HashSet::new());
                for field in member(schema, "fields", Value::as_array)? {
                    let name = member(field, "name", Value::as_str)?;
                    if !names.insert(name) {
                        fail!("the schema has two fields with the name {name}");
                    }
                    let kind =
                        member(field, "type", Some).and_then(|kind| self.parse(kind, namespace));
                    fields.push((Name::new(name), kind.map_err(|fault| fault.within(name))?));
                }
                Type::Record(fields)
            }
        };
        Ok(id)
    }
}
