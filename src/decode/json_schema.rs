//! The columns of a JSON Schema. Documents are not checked against it.

use serde_json::Value;

use super::shape::{Shape, Unfolding, either};
use super::source::Source;

struct Documents<'a>(Vec<(&'a str, Value)>);

/// The schema is the last source, and the others are what it refers to.
pub fn shape(sources: &[Source]) -> Shape {
    let parsed = sources.iter().map(|source| {
        (
            source.name,
            serde_json::from_str(source.text).unwrap_or_default(),
        )
    });
    let documents = Documents(parsed.collect());
    documents.0.last().map_or(Shape::Json, |(_, root)| {
        documents.shape(root, root, &mut Unfolding::default())
    })
}

impl Documents<'_> {
    /// The document that a `$ref` names, and the place in it.
    fn target<'a>(&'a self, reference: &str, within: &'a Value) -> Option<(&'a Value, &'a Value)> {
        let (name, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let named = || {
            self.0
                .iter()
                .find(|(known, document)| *known == name || document["$id"] == name)
        };
        let document = if name.is_empty() { within } else { &named()?.1 };
        Some((document, document.pointer(pointer)?))
    }

    fn shape(&self, schema: &Value, document: &Value, unfolding: &mut Unfolding) -> Shape {
        let identity = std::ptr::from_ref(schema).addr();
        if let Some(reference) = schema["$ref"].as_str() {
            let Some((document, target)) = self.target(reference, document) else {
                return Shape::Json;
            };
            return unfolding.nested(identity, 1, |unfolding| {
                self.shape(target, document, unfolding)
            });
        }
        let kinds: Vec<_> = match &schema["type"] {
            Value::String(kind) => vec![kind.as_str()],
            Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).take(8).collect(),
            _ if schema["properties"].is_object() => vec!["object"],
            _ => Vec::new(),
        };
        let choices = schema["oneOf"].as_array().or(schema["anyOf"].as_array());
        let parts = schema["allOf"].as_array();
        let mut shape = either(
            kinds
                .iter()
                .map(|kind| self.of_kind(kind, schema, document, unfolding)),
        );
        if let Some(branches) = choices.or(parts)
            && matches!(shape, Shape::Null | Shape::Struct(_))
        {
            shape = shape.merge(unfolding.nested(identity, branches.len(), |unfolding| {
                let shapes = branches
                    .iter()
                    .map(|branch| self.shape(branch, document, unfolding));
                if choices.is_some() {
                    either(shapes)
                } else {
                    shapes.fold(Shape::Null, Shape::merge)
                }
            }));
        } else if kinds.is_empty() {
            let is_text = schema["enum"]
                .as_array()
                .is_some_and(|values| values.iter().all(Value::is_string));
            shape = if is_text { Shape::Text } else { Shape::Json };
        }
        shape
    }

    fn of_kind(
        &self,
        kind: &str,
        schema: &Value,
        document: &Value,
        unfolding: &mut Unfolding,
    ) -> Shape {
        let identity = std::ptr::from_ref(schema).addr();
        let mut inner = |key| {
            unfolding.nested(identity, 1, |unfolding| {
                self.shape(&schema[key], document, unfolding)
            })
        };
        match (kind, schema["properties"].as_object()) {
            ("null", _) => Shape::Null,
            ("boolean", _) => Shape::Bool,
            ("integer", _) => Shape::Long,
            ("number", _) => Shape::Double,
            ("string", _) => Shape::Text,
            ("array", _) if schema["prefixItems"].is_null() => Shape::List(inner("items").into()),
            ("object", Some(properties)) => {
                unfolding.nested(identity, properties.len(), |unfolding| {
                    let field = |(name, schema): (&String, _)| {
                        (name.clone(), self.shape(schema, document, unfolding))
                    };
                    Shape::Struct(properties.iter().map(field).collect())
                })
            }
            ("object", None) if schema["additionalProperties"].is_object() => {
                Shape::Map(Shape::Text.into(), inner("additionalProperties").into())
            }
            _ => Shape::Json,
        }
    }
}
