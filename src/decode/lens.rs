//! The key or the value of a topic's records, as the user asked to see it.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use super::branches::{BranchSink, Branches};
use super::encoding::Encoding;
use super::fault::{Fault, Result};
use super::framing::{Carrier, Framing, Named, Side, Tag, frame, has_apicurio_header};
use super::json::Json;
use super::registry::{Registry, Slot};
use super::schema::Schema;
use super::schema_file::SchemaFile;
use super::shape::Shape;
use super::sink::Sink;
use super::source::Root;
use super::tally::{Seen, Tally};
use crate::internal_topics::InternalTopic;
use crate::wire::Malformed;

/// What `--key-as` or `--value-as` says.
#[derive(Clone, Debug)]
pub enum Decoding {
    Plain(Encoding),
    /// With the schema that each record names.
    Registry(Arc<Registry>),
    /// All with one schema.
    File(Arc<SchemaFile>),
    /// For a topic of an export that has the columns of a decoding, and nothing to put in them.
    Skipped,
}

impl Default for Decoding {
    fn default() -> Self {
        Self::Plain(Encoding::String)
    }
}

impl Decoding {
    /// What was noticed so far, if it reads with schemas.
    #[inline]
    pub fn tally(&self, side: Side) -> Option<&Tally> {
        match self {
            Self::Registry(registry) => Some(&registry.tallies[side as usize]),
            Self::File(file) => Some(&file.tally),
            Self::Plain(_) | Self::Skipped => None,
        }
    }
}

/// What is known of a key or a value that was decoded, besides its content.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decoded<'a> {
    pub named: Named,
    /// The full name of its record or message.
    pub type_name: Option<&'a str>,
    /// Whether it can have [`Branches`].
    has_inner_choices: bool,
}

/// A key or a value that does not decode.
#[derive(Clone, Debug)]
pub struct Failure {
    pub side: Side,
    pub named: Named,
    pub fault: Fault,
    /// Whether an export lacks only one field, and has the rest.
    pub is_partial: bool,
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

/// A type that some record has. A schema file is in the slot 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Used(Slot, Root);

/// A body with the schema that the registry has for it.
struct Body<'s, 'r> {
    slot: Slot,
    root: Root,
    schema: &'s Schema,
    bytes: &'r [u8],
}

/// A decoding, for one side of one topic's records.
#[derive(Clone, Copy, Debug)]
pub struct Lens<'a> {
    pub decoding: &'a Decoding,
    pub side: Side,
    /// It chooses among the contexts that have an id.
    pub topic: Option<&'a str>,
}

impl<'a> Lens<'a> {
    /// For keys and for values. The records of Kafka's own topics start with a zero, and name no
    /// schema.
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

    /// A lens that is for no topic in particular.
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

    /// Whether it reads with a registry or a schema file.
    pub fn has_schemas(self) -> bool {
        !matches!(self.decoding, Decoding::Plain(_))
    }

    /// False if it is plain at a glance that there is nothing to decode.
    #[inline(always)]
    pub fn may_decode(self, record: &impl Carrier) -> bool {
        let Some(payload) = record.payload(self.side) else {
            return false;
        };
        if matches!(self.decoding, Decoding::Registry(_))
            && Framing::possible(payload).is_empty()
            && record.headers().next().is_none()
        {
            self.note(Seen::Unframed);
            return false;
        }
        !self.is_clear()
    }

    /// `None` for a null, and for what is not framed.
    #[inline(always)]
    fn body<'r>(
        self,
        registry: &'a Registry,
        record: &'r impl Carrier,
    ) -> Option<(Named, Result<Body<'a, 'r>>)> {
        let mut frame = match frame(record, self.side)? {
            Ok(frame) => frame,
            Err(fault) => return Some((Named::default(), Err(fault))),
        };
        let slot = registry.find(frame.tag, self.topic, self.side);
        let mut named = frame.tag.named();
        if let Tag::Guid(_) = frame.tag {
            match &slot {
                Ok(slot) => named.id = Some(registry.version(*slot).id),
                // Any binary value may start with a 1. Only a guid that is known makes it a frame.
                Err(_) if frame.body.is_none() => return None,
                Err(_) => {}
            }
        }
        let found = slot.and_then(|slot| {
            let schema = registry.schema(slot)?;
            let root = schema.root_at(&mut frame.rest)?;
            Ok(Body {
                slot,
                root,
                schema,
                bytes: frame.body.unwrap_or(frame.rest),
            })
        });
        Some((named, found))
    }

    /// Gives `None`, and tells the sink nothing, for a null and for what is not framed. After a
    /// failure the sink has been told a part of the value.
    #[inline]
    pub fn read(
        self,
        record: &impl Carrier,
        sink: &mut impl Sink,
    ) -> Option<Result<Decoded<'a>, Failure>> {
        let payload = record.payload(self.side)?;
        let mut decoded = Decoded::default();
        let result = match self.decoding {
            Decoding::Skipped => return None,
            Decoding::Plain(encoding) => encoding.read(payload, sink),
            Decoding::File(file) => file.open(record, self.side, payload).and_then(|opened| {
                decoded.named = opened.named;
                decoded.type_name = file.schema.type_name(opened.root, opened.body());
                decoded.has_inner_choices = file.schema.has_inner_choices();
                file.read(&opened, sink)
            }),
            Decoding::Registry(registry) => {
                let Some((named, body)) = self.body(registry, record) else {
                    self.note(Seen::Unframed);
                    self.note_foreign_frame(record, payload);
                    return None;
                };
                decoded.named = named;
                if body.is_err() {
                    self.note_foreign_frame(record, payload);
                }
                body.and_then(
                    |Body {
                         root,
                         schema,
                         bytes,
                         ..
                     }| {
                        decoded.type_name = schema.type_name(root, bytes);
                        decoded.has_inner_choices = schema.has_inner_choices();
                        // The registry's deserializers ignore what is left over.
                        schema.read(root, Framing::Confluent, bytes, sink).map(drop)
                    },
                )
            }
        };
        if let Err(fault) = result {
            return Some(Err(self.failure(decoded.named, fault)));
        }
        self.note(Seen::Decoded);
        Some(Ok(decoded))
    }

    fn failure(self, named: Named, fault: Fault) -> Failure {
        Failure {
            side: self.side,
            named,
            fault,
            is_partial: false,
        }
    }

    #[inline]
    fn note(self, seen: Seen) {
        if let Some(tally) = self.decoding.tally(self.side) {
            tally.note(seen);
        }
    }

    /// Notes the frames of registries that keep their schemas elsewhere.
    fn note_foreign_frame(self, record: &impl Carrier, payload: &[u8]) {
        match Framing::possible(payload).first() {
            Some(Framing::Glue) => self.note(Seen::GlueFrame),
            Some(Framing::SingleObject) => self.note(Seen::SingleObjectFrame),
            Some(Framing::Apicurio) => self.note(Seen::ApicurioFrame),
            _ if has_apicurio_header(record, self.side) => self.note(Seen::ApicurioFrame),
            _ => {}
        }
    }

    /// The branches of the unions inside what was just decoded. Few schemas have such unions, so
    /// this simply reads the body a second time.
    #[inline]
    pub fn branches(self, record: &impl Carrier, decoded: Decoded) -> Result<Branches, Failure> {
        if !decoded.has_inner_choices {
            return Ok(Branches::new());
        }
        let mut sink = BranchSink::default();
        self.read(record, &mut sink).transpose()?;
        Ok(sink.found)
    }

    /// Appends the JSON, or nothing.
    pub fn json(
        self,
        record: &impl Carrier,
        out: &mut Vec<u8>,
    ) -> Option<Result<Decoded<'a>, Failure>> {
        let start = out.len();
        let read = self.read(record, &mut Json(out))?;
        if read.is_err() {
            out.truncate(start);
        }
        Some(read)
    }

    /// Appends what the user sees as text: nothing for a null, and the bytes themselves if they do
    /// not decode.
    #[inline]
    pub fn text(self, record: &impl Carrier, out: &mut Vec<u8>) -> Result<(), Unshown> {
        let Some(bytes) = record.payload(self.side) else {
            return Ok(());
        };
        let result = match self.decoding {
            Decoding::Plain(encoding) => match encoding.text(bytes, out) {
                Ok(()) => return Ok(()),
                Err(cause) => Err(Unshown::Misfit(cause)),
            },
            _ => match self.json(record, out) {
                Some(Ok(_)) => return Ok(()),
                Some(Err(failure)) => Err(Unshown::Failed(failure.into())),
                None => Ok(()),
            },
        };
        out.extend_from_slice(bytes);
        result
    }

    /// The type that the record names, without reading its body.
    pub fn used(self, record: &impl Carrier) -> Option<Used> {
        match self.decoding {
            Decoding::Registry(registry) => {
                let body = self.body(registry, record)?.1.ok()?;
                Some(Used(body.slot, body.root))
            }
            Decoding::File(file) => {
                let payload = record.payload(self.side)?;
                let opened = file.open(record, self.side, payload).ok()?;
                Some(Used(Slot(0), opened.root))
            }
            Decoding::Plain(_) | Decoding::Skipped => None,
        }
    }

    /// Whether records can differ in their types, so that a column needs [`Self::used`] of each.
    pub fn types_can_differ(self) -> bool {
        match self.decoding {
            Decoding::Registry(_) => true,
            Decoding::File(file) => file.types_can_differ(),
            Decoding::Plain(_) | Decoding::Skipped => false,
        }
    }

    /// The type of a column for records that use these types.
    pub fn shape(self, used: &BTreeSet<Used>) -> Shape {
        match self.decoding {
            Decoding::Plain(encoding) => encoding.shape(),
            Decoding::Skipped => Shape::Null,
            Decoding::Registry(registry) => self.shape_in(registry, used),
            Decoding::File(file) => {
                let mut roots: BTreeSet<_> = used.iter().map(|Used(_, root)| *root).collect();
                if roots.is_empty() {
                    roots.extend(file.usual_root());
                }
                let shapes = roots.into_iter().map(|root| file.schema.shape(root));
                shapes.fold(Shape::Null, Shape::merge)
            }
        }
    }

    /// The other versions of the topic's subject count too, so that exports of different partitions
    /// or days have the same columns.
    fn shape_in(self, registry: &Registry, used: &BTreeSet<Used>) -> Shape {
        let mut message_names = BTreeSet::new();
        for Used(slot, root) in used {
            if let Ok(schema) = registry.schema(*slot) {
                message_names.extend(schema.message_name(*root));
            }
        }
        let mut types = Vec::new();
        let slots = used.iter().map(|Used(slot, _)| *slot);
        for slot in registry.versions_of_topic(slots, self.topic, self.side) {
            let Ok(schema) = registry.schema(slot) else {
                continue;
            };
            let count_before = types.len();
            for name in &message_names {
                if let Ok(root) = schema.root_named(name)
                    && schema.message_name(root).is_some()
                {
                    types.push(Used(slot, root));
                }
            }
            // The path of a lone 0 leads to the first message.
            if types.len() == count_before
                && let Ok(root) = schema.root_at(&mut &[0][..])
            {
                types.push(Used(slot, root));
            }
        }
        let mut shape = Shape::Null;
        for Used(slot, root) in types.iter().chain(used) {
            if let Ok(schema) = registry.schema(*slot) {
                shape = shape.merge(schema.shape(*root));
            }
        }
        shape
    }
}

/// Why bytes were shown as they are.
pub enum Unshown {
    Misfit(Malformed),
    Failed(Box<Failure>),
}
