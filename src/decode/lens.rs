//! The key or the value of a topic's records, as the user asked to see it.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use super::encoding::Encoding;
use super::fault::{Fault, Result};
use super::framing::{Carrier, Frame, Guid, SchemaId, Side, Tag, frame};
use super::json::Json;
use super::registry::{Registry, Slot};
use super::schema::{Root, Schema};
use super::shape::Shape;
use super::sink::Sink;
use crate::internal_topics::InternalTopic;
use crate::wire::Malformed;

/// What `--key-as` or `--value-as` says.
#[derive(Clone, Debug)]
pub enum Decoding {
    Plain(Encoding),
    /// With the schema that each record names.
    Registry(Arc<Registry>),
    /// Bodies without a frame, all of one schema.
    Bare(Arc<Schema>, Root),
}

impl Default for Decoding {
    fn default() -> Self {
        Self::Plain(Encoding::String)
    }
}

/// How a record names its schema, as far as that is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Named {
    pub id: Option<SchemaId>,
    pub guid: Option<Guid>,
}

/// A key or a value that does not decode.
#[derive(Clone, Debug)]
pub struct Failure {
    pub side: Side,
    pub named: Named,
    pub fault: Fault,
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.named {
            Named { id: Some(id), .. } => write!(out, "schema {id}: {}", self.fault),
            Named {
                guid: Some(guid), ..
            } => write!(out, "schema {guid}: {}", self.fault),
            _ => self.fault.fmt(out),
        }
    }
}

/// A type of the registry that some record has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Used(Slot, Root);

impl Used {
    /// For its way from a scanning thread.
    pub fn to_bytes(self) -> [u8; 8] {
        ((self.0.0 as u64) << 32 | self.1.0 as u64).to_le_bytes()
    }

    pub fn from_bytes(bytes: [u8; 8]) -> Self {
        let both = u64::from_le_bytes(bytes);
        Self(Slot((both >> 32) as usize), Root(both as u32 as usize))
    }
}

struct Body<'a> {
    used: Used,
    schema: &'a Schema,
    bytes: &'a [u8],
}

#[derive(Clone, Copy, Debug)]
pub struct Lens<'a> {
    pub decoding: &'a Decoding,
    pub side: Side,
    /// It chooses among the contexts that have an id.
    pub topic: Option<&'a str>,
}

impl<'a> Lens<'a> {
    /// For keys and for values. The records of Kafka's own topics start with a zero, and name no schema.
    pub fn both(decodings: &'a [Decoding; 2], topic: Option<&'a str>) -> [Self; 2] {
        let is_internal = topic.and_then(InternalTopic::named).is_some();
        Side::BOTH.map(|side| match &decodings[side as usize] {
            Decoding::Registry(_) if is_internal => {
                Self::plain(&Decoding::Plain(Encoding::String), side)
            }
            decoding => Self {
                decoding,
                side,
                topic,
            },
        })
    }

    pub fn plain(decoding: &'a Decoding, side: Side) -> Self {
        Self {
            decoding,
            side,
            topic: None,
        }
    }

    /// Whether the bytes are shown as they are.
    #[inline]
    pub fn is_clear(self) -> bool {
        matches!(self.decoding, Decoding::Plain(Encoding::String))
    }

    pub fn has_schemas(self) -> bool {
        !matches!(self.decoding, Decoding::Plain(_))
    }

    #[inline]
    fn body<'b>(
        self,
        registry: &'b Registry,
        record: &'b impl Carrier,
    ) -> Option<(Named, Result<Body<'b>>)> {
        let Frame {
            tag,
            mut rest,
            body,
        } = match frame(record, self.side)? {
            Ok(frame) => frame,
            Err(fault) => return Some((Named::default(), Err(fault))),
        };
        let slot = registry.find(tag, self.topic, self.side);
        let named = match tag {
            Tag::Id(id) => Named {
                id: Some(id),
                guid: None,
            },
            // Any binary value may start with a 1. Only a guid that is known makes it a frame.
            Tag::Guid(_) if body.is_none() && slot.is_err() => return None,
            Tag::Guid(guid) => Named {
                id: slot.as_ref().ok().map(|slot| registry.version(*slot).id),
                guid: Some(guid),
            },
        };
        let found = slot.and_then(|slot| {
            let schema = registry.schema(slot)?;
            let root = schema.root_at(&mut rest)?;
            Ok(Body {
                used: Used(slot, root),
                schema,
                bytes: body.unwrap_or(rest),
            })
        });
        Some((named, found))
    }

    /// `None`, with nothing told to the sink, for a null and for what is not framed. After a failure
    /// the sink has been told a part of the value.
    #[inline]
    pub fn read(
        self,
        record: &impl Carrier,
        sink: &mut impl Sink,
    ) -> Option<Result<Named, Failure>> {
        let (named, result) = match self.decoding {
            Decoding::Plain(encoding) => (
                Named::default(),
                encoding.read(record.payload(self.side)?, sink),
            ),
            Decoding::Bare(schema, root) => (
                Named::default(),
                schema.read_bare(*root, record.payload(self.side)?, sink),
            ),
            Decoding::Registry(registry) => {
                let (named, body) = self.body(registry, record)?;
                (
                    named,
                    body.and_then(|body| body.schema.read(body.used.1, body.bytes, sink).map(drop)),
                )
            }
        };
        Some(result.map(|()| named).map_err(|fault| Failure {
            side: self.side,
            named,
            fault,
        }))
    }

    /// Appends the JSON, or nothing.
    pub fn json(self, record: &impl Carrier, out: &mut Vec<u8>) -> Option<Result<Named, Failure>> {
        let start = out.len();
        Some(
            self.read(record, &mut Json(out))?
                .inspect_err(|_| out.truncate(start)),
        )
    }

    /// Appends what the user sees as text: nothing for a null, and the bytes themselves if they do not decode.
    #[inline]
    pub fn text(self, record: &impl Carrier, out: &mut Vec<u8>) -> Result<(), Unshown> {
        let Some(bytes) = record.payload(self.side) else {
            return Ok(());
        };
        let result = match self.decoding {
            Decoding::Plain(encoding) => Some(encoding.text(bytes, out).map_err(Unshown::Misfit)),
            _ => self.json(record, out).map(|read| {
                read.map(drop)
                    .map_err(|failure| Unshown::Failed(failure.into()))
            }),
        };
        if !matches!(result, Some(Ok(()))) {
            out.extend_from_slice(bytes);
        }
        result.unwrap_or(Ok(()))
    }

    pub fn used(self, record: &impl Carrier) -> Option<Used> {
        let Decoding::Registry(registry) = self.decoding else {
            return None;
        };
        Some(self.body(registry, record)?.1.ok()?.used)
    }

    /// The type of a column for records that use these types. The other versions of the topic's subject
    /// count too, so that exports of different partitions or days have the same columns.
    pub fn shape(self, used: &BTreeSet<Used>) -> Shape {
        let registry = match self.decoding {
            Decoding::Plain(encoding) => return encoding.shape(),
            Decoding::Bare(schema, root) => return schema.shape(*root).settled(),
            Decoding::Registry(registry) => registry,
        };
        let used: Vec<_> = used
            .iter()
            .filter_map(|Used(slot, root)| Some((*slot, registry.schema(*slot).ok()?, *root)))
            .collect();
        let names: BTreeSet<_> = used
            .iter()
            .filter_map(|(_, schema, root)| schema.root_name(*root))
            .collect();
        let mut types: BTreeSet<_> = used.iter().map(|(slot, _, root)| (*slot, *root)).collect();
        for slot in registry.kin(used.iter().map(|(slot, ..)| *slot), self.topic, self.side) {
            let Ok(schema) = registry.schema(slot) else {
                continue;
            };
            let mut roots: Vec<_> = names
                .iter()
                .filter_map(|name| schema.root_named(Some(name)).ok())
                .collect();
            roots.extend(
                schema
                    .root_at(&mut &[0][..])
                    .ok()
                    .filter(|_| roots.is_empty()),
            );
            types.extend(roots.into_iter().map(|root| (slot, root)));
        }
        let shapes = types
            .into_iter()
            .filter_map(|(slot, root)| Some(registry.schema(slot).ok()?.shape(root)));
        shapes.fold(Shape::Null, Shape::merge).settled()
    }
}

/// Why bytes were shown as they are.
pub enum Unshown {
    Misfit(Malformed),
    Failed(Box<Failure>),
}
