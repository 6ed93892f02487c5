//! A schema of any of the three formats, ready to read bodies.

use super::fault::{Fault, Result, fail};
use super::shape::Shape;
use super::sink::Sink;
use super::{avro, encoding, json_schema, protobuf};

/// Far above what a registry can store in one record.
const MOST_SCHEMA_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Avro,
    Protobuf,
    Json,
}

/// The text of a schema, under the name that others refer to it by.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

/// Which of a schema's types a body has. Only Protobuf has a choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Root(pub(super) usize);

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
    /// The schema is the last source. Those before it are what it refers to, each after what it needs itself.
    pub(super) fn compile(format: Format, sources: &[Source]) -> Result<Self> {
        check_size(sources.iter().map(|source| source.text.len()).sum())?;
        Ok(Self(match format {
            Format::Avro => Kind::Avro(avro::Types::parse(sources)?),
            Format::Protobuf => Kind::Protobuf(protobuf::Messages::from_sources(sources)?),
            Format::Json => Kind::Json(json_schema::shape(sources)),
        }))
    }

    /// The content of an .avsc file.
    pub fn avro(file: &[u8]) -> Result<Self> {
        let file = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
        let text = str::from_utf8(file)
            .map_err(|_| Fault::new("an Avro schema is JSON in UTF-8, and this is not"))?;
        Self::compile(Format::Avro, &[Source { name: "", text }])
    }

    /// The content of a .proto file or of a descriptor set. `import` gives the content of a file that it imports.
    pub fn protobuf(
        name: &str,
        file: &[u8],
        import: &dyn Fn(&str) -> Option<Vec<u8>>,
    ) -> Result<Self> {
        check_size(file.len())?;
        protobuf::Messages::from_file(name, file, import)
            .map(|messages| Self(Kind::Protobuf(messages)))
    }

    /// Takes the path to a message from the start of `rest`, if the format has one.
    #[inline]
    pub(super) fn root_at(&self, rest: &mut &[u8]) -> Result<Root> {
        let Kind::Protobuf(messages) = &self.0 else {
            return Ok(Root::default());
        };
        messages.at_path(rest)
    }

    /// The message of this name, or the only one.
    pub fn root_named(&self, name: Option<&str>) -> Result<Root> {
        let Kind::Protobuf(messages) = &self.0 else {
            return Ok(Root::default());
        };
        messages.named(name)
    }

    pub(super) fn root_name(&self, root: Root) -> Option<&str> {
        let Kind::Protobuf(messages) = &self.0 else {
            return None;
        };
        Some(messages.name(root))
    }

    /// Gives the number of bytes that are left over, which the registry's deserializers ignore.
    #[inline]
    pub(super) fn read(&self, root: Root, body: &[u8], sink: &mut impl Sink) -> Result<usize> {
        match &self.0 {
            Kind::Avro(types) => types.read_framed(body, sink),
            Kind::Protobuf(messages) => messages.read(root, body, sink).map(|()| 0),
            Kind::Json(_) => sink
                .document(encoding::document(body).map_err(|cause| Fault::new(cause.0))?)
                .map(|()| 0),
        }
    }

    /// Where only the user names the schema, bytes that are left over are the one sign that it is the wrong one.
    pub(super) fn read_bare(&self, root: Root, body: &[u8], sink: &mut impl Sink) -> Result<()> {
        let left = match &self.0 {
            Kind::Avro(types) => types.read(body, sink)?,
            _ => self.read(root, body, sink)?,
        };
        if left > 0 {
            fail!(
                "the schema accounts for only {} of the body's {} bytes",
                body.len() - left,
                body.len()
            );
        }
        Ok(())
    }

    pub(super) fn shape(&self, root: Root) -> Shape {
        match &self.0 {
            Kind::Avro(types) => types.shape(),
            Kind::Protobuf(messages) => messages.shape(root),
            Kind::Json(shape) => shape.clone(),
        }
    }
}
