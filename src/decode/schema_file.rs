//! Reading with a schema that the user gave as a file. A payload may be a bare body, or have the
//! frame of any registry. Nothing but its bytes tells which.

use std::borrow::Cow;

use super::fault::{Fault, Result, fail};
use super::framing::{Carrier, Frame, Framing, Named, Side, frame, has_apicurio_header};
use super::schema::Schema;
use super::sink::{Discard, Sink};
use super::source::{Explained, Root};
use super::tally::{Seen, Tally};

/// The schema file of the keys, or of the values.
#[derive(Debug)]
pub struct SchemaFile {
    pub(super) schema: Schema,
    /// The type that the user chose, which wins over any that a frame names.
    chosen: Option<Root>,
    /// `None` to find it out for each payload.
    framing: Option<Framing>,
    pub(super) tally: Tally,
}

/// A payload without its frame.
pub(super) struct Opened<'a> {
    pub named: Named,
    pub root: Root,
    framing: Framing,
    rest: Cow<'a, [u8]>,
    /// Where the body starts in `rest`, after what names its message.
    start: usize,
}

impl Opened<'_> {
    /// The payload without its frame.
    pub fn body(&self) -> &[u8] {
        &self.rest[self.start..]
    }
}

impl SchemaFile {
    /// `type_name` is the message or the Avro type that the user chose.
    pub fn new(schema: Schema, type_name: Option<&str>, framing: Option<Framing>) -> Result<Self> {
        let chosen = type_name.map(|name| schema.root_named(name)).transpose()?;
        let file = Self {
            schema,
            chosen,
            framing,
            tally: Tally::default(),
        };
        if let Ok(root) = file.usual_root() {
            file.schema.check(root)?;
        }
        Ok(file)
    }

    /// The type of a body whose frame names none.
    pub fn usual_root(&self) -> Result<Root> {
        match self.chosen {
            Some(root) => Ok(root),
            None => self.schema.only_root(),
        }
    }

    /// Whether frames can name different messages.
    pub(super) fn types_can_differ(&self) -> bool {
        self.chosen.is_none() && self.schema.is_protobuf()
    }

    /// Takes off the frame, if there is one.
    pub(super) fn open<'a>(
        &self,
        record: &'a impl Carrier,
        side: Side,
        payload: &'a [u8],
    ) -> Result<Opened<'a>> {
        if let Some(Ok(header @ Frame { body: Some(_), .. })) = frame(record, side) {
            let mut path = header.rest;
            let framed = self.schema.root_in_frame(Framing::Confluent, &mut path);
            return Ok(Opened {
                named: header.tag.named(),
                root: self.root(framed)?,
                framing: Framing::Confluent,
                rest: payload.into(),
                start: 0,
            });
        }
        // With some settings Apicurio writes headers and a frame too.
        if has_apicurio_header(record, side) && !payload.starts_with(&[0, 0, 0]) {
            return self.after_frame(Named::default(), Framing::Apicurio, payload.into());
        }
        let possible = Framing::possible(payload);
        let framing = match self.framing {
            Some(framing) => framing,
            None if possible.is_empty() => Framing::None,
            None => self.guess(payload, possible),
        };
        self.open_as(framing, payload)
    }

    /// A bare body can start like a frame. So each way is tried, and a bare body wins.
    fn guess(&self, payload: &[u8], possible: &[Framing]) -> Framing {
        let fits = |framing: Framing| {
            let opened = self.open_as(framing, payload);
            opened.is_ok_and(|opened| self.explain(&opened, &mut Discard).is_ok())
        };
        let fitting = possible.iter().copied().find(|framing| fits(*framing));
        if self.usual_root().is_ok() && fits(Framing::None) {
            if fitting.is_some() {
                self.tally.note(Seen::Ambiguous);
            }
            return Framing::None;
        }
        if let Some(framing) = fitting {
            self.tally.note(Seen::Framed);
            return framing;
        }
        // Nothing fits, so this only chooses the error. One byte is a weak sign of a frame.
        match payload {
            [0, 0, ..] | [3 | 0xc3, ..] => possible[0],
            _ => Framing::None,
        }
    }

    fn open_as<'a>(&self, framing: Framing, payload: &'a [u8]) -> Result<Opened<'a>> {
        let (named, rest) = framing.open(payload)?;
        self.after_frame(named, framing, rest)
    }

    fn after_frame<'a>(
        &self,
        named: Named,
        framing: Framing,
        rest: Cow<'a, [u8]>,
    ) -> Result<Opened<'a>> {
        let mut body = &rest[..];
        let mut framed = None;
        if framing != Framing::None {
            framed = self.schema.root_in_frame(framing, &mut body);
        }
        Ok(Opened {
            named,
            root: self.root(framed)?,
            framing,
            start: rest.len() - body.len(),
            rest,
        })
    }

    /// `framed` is the message that the frame names, if it names one.
    fn root(&self, framed: Option<Result<Root>>) -> Result<Root> {
        match (self.chosen, framed) {
            (None, Some(Ok(root))) => Ok(root),
            // The user's file may hold just the one message of a larger schema.
            (None, Some(Err(fault))) => self.schema.only_root().or(Err(fault)),
            _ => self.usual_root().map_err(|_| {
                self.tally.note(Seen::NeedsMessage);
                Fault::new("nothing says which of the schema's messages it is")
            }),
        }
    }

    /// Tells the sink of the body.
    pub(super) fn read(&self, opened: &Opened, sink: &mut impl Sink) -> Result<()> {
        if self.explain(opened, sink)? == Explained::SomeFields {
            self.tally.note(Seen::UnknownFields);
        }
        Ok(())
    }

    /// Where only the user names the schema, what is left over is the one sign of a wrong one.
    fn explain(&self, opened: &Opened, sink: &mut impl Sink) -> Result<Explained> {
        let body = opened.body();
        match self.schema.read(opened.root, opened.framing, body, sink)? {
            Explained::AllButBytes(left) => fail!(
                "the schema accounts for only {} of the body's {} bytes",
                body.len() - left,
                body.len()
            ),
            Explained::NoField => fail!(
                "none of its fields is in the message {}, so the schema seems to be the wrong one",
                self.schema.message_name(opened.root).unwrap_or_default()
            ),
            explained => Ok(explained),
        }
    }
}
