//! A schema of any of the three formats, ready to read bodies.

use super::fault::{Fault, Result, fail};
use super::framing::Framing;
use super::shape::Shape;
use super::sink::Sink;
use super::source::{Explained, MOST_SCHEMA_BYTES, Root, Source};
use super::{avro, encoding, json_schema, protobuf};

/// The language of a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Avro,
    Protobuf,
    Json,
}

/// A schema with all that it refers to.
#[derive(Debug)]
pub struct Schema(Kind);

#[derive(Debug)]
enum Kind {
    Avro(avro::Types),
    Protobuf(protobuf::Messages),
    /// A document needs no schema to be read, but its columns do.
    Json(Shape),
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > MOST_SCHEMA_BYTES {
        fail!(
            "the schema is larger than the limit of {} MiB",
            MOST_SCHEMA_BYTES >> 20
        );
    }
    Ok(())
}

impl Schema {
    /// The schema is the last source. Those before it are what it refers to.
    pub(super) fn compile(format: Format, sources: &[Source]) -> Result<Self> {
        check_size(sources.iter().map(|source| source.text.len()).sum())?;
        Ok(Self(match format {
            Format::Avro => Kind::Avro(avro::Types::from_sources(sources)?),
            Format::Protobuf => Kind::Protobuf(protobuf::Messages::from_sources(sources)?),
            Format::Json => Kind::Json(json_schema::shape(sources)),
        }))
    }

    /// From the content of an .avsc file. `others` gives the names and the texts of the files that
    /// may define the types which it lacks.
    pub fn avro(file: &[u8], others: &dyn Fn() -> Vec<(String, String)>) -> Result<Self> {
        check_size(file.len())?;
        let text = str::from_utf8(file)
            .map_err(|_| Fault::new("an Avro schema is JSON in UTF-8, and this is not"))?;
        Ok(Self(Kind::Avro(avro::Types::from_file(text, others)?)))
    }

    /// From the content of a .proto file or of a descriptor set. `import` reads a file that it
    /// imports.
    pub fn protobuf(
        name: &str,
        file: &[u8],
        import: &dyn Fn(&str) -> Option<Vec<u8>>,
    ) -> Result<Self> {
        check_size(file.len())?;
        let messages = protobuf::Messages::from_file(name, file, import)?;
        Ok(Self(Kind::Protobuf(messages)))
    }

    /// Takes the path to a message from the start of `rest`, if the format has one.
    #[inline]
    pub(super) fn root_at(&self, rest: &mut &[u8]) -> Result<Root> {
        match &self.0 {
            Kind::Protobuf(messages) => messages.at_path(rest),
            _ => self.only_root(),
        }
    }

    /// Takes what names a message from the start of `rest`. `None` if nothing does.
    pub(super) fn root_in_frame(&self, framing: Framing, rest: &mut &[u8]) -> Option<Result<Root>> {
        match &self.0 {
            Kind::Protobuf(messages) => messages.named_in_frame(framing, rest),
            _ => None,
        }
    }

    /// The type that bodies have, unless the schema has several messages.
    #[inline]
    pub(super) fn only_root(&self) -> Result<Root> {
        match &self.0 {
            Kind::Avro(types) => Ok(types.own()),
            Kind::Protobuf(messages) => messages.only(),
            Kind::Json(_) => Ok(Root::default()),
        }
    }

    /// The message or the Avro type of this name.
    pub(super) fn root_named(&self, name: &str) -> Result<Root> {
        match &self.0 {
            Kind::Avro(types) => types.named(name),
            Kind::Protobuf(messages) => messages.named(name),
            Kind::Json(_) => Ok(Root::default()),
        }
    }

    /// Fails if some bodies of this type could not be read, for a fault in the schema.
    pub(super) fn check(&self, root: Root) -> Result<()> {
        match &self.0 {
            Kind::Protobuf(messages) => messages.check(root),
            _ => Ok(()),
        }
    }

    pub(super) fn is_protobuf(&self) -> bool {
        matches!(self.0, Kind::Protobuf(_))
    }

    /// The full name of a Protobuf message.
    pub(super) fn message_name(&self, root: Root) -> Option<&str> {
        match &self.0 {
            Kind::Protobuf(messages) => Some(messages.name(root)),
            _ => None,
        }
    }

    /// The full name of the record or the message that a body is.
    #[inline]
    pub(super) fn type_name(&self, root: Root, body: &[u8]) -> Option<&str> {
        match &self.0 {
            Kind::Avro(types) => types.name_of_body(root, body),
            Kind::Protobuf(messages) => Some(messages.name(root)),
            Kind::Json(_) => None,
        }
    }

    /// Whether a value can hold a union whose branch its JSON does not tell.
    #[inline]
    pub(super) fn has_inner_choices(&self) -> bool {
        matches!(&self.0, Kind::Avro(types) if types.has_inner_choices())
    }

    /// Tells the sink of a body that came in such a frame.
    #[inline]
    pub(super) fn read(
        &self,
        root: Root,
        framing: Framing,
        body: &[u8],
        sink: &mut impl Sink,
    ) -> Result<Explained> {
        match &self.0 {
            Kind::Avro(types) if framing == Framing::Confluent => {
                types.read_confluent(root, body, sink)
            }
            Kind::Avro(types) => types.read(root, body, sink),
            Kind::Protobuf(messages) => messages.read(root, body, sink),
            Kind::Json(_) => read_document(body, sink).map(|()| Explained::All),
        }
    }

    /// The type of a column of these values.
    pub(super) fn shape(&self, root: Root) -> Shape {
        match &self.0 {
            Kind::Avro(types) => types.shape(root),
            Kind::Protobuf(messages) => messages.shape(root),
            Kind::Json(shape) => shape.clone(),
        }
    }
}

fn read_document(body: &[u8], sink: &mut impl Sink) -> Result<()> {
    if let Ok(json) = encoding::document(body) {
        return sink.document(json);
    }
    // A byte that is not UTF-8, inside a string, must not cost the whole record.
    let mended = String::from_utf8_lossy(body);
    sink.document(encoding::document(mended.as_bytes()).map_err(|cause| Fault::new(cause.0))?)
}
