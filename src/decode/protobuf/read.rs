//! A body in the standard JSON mapping, with the .proto's own field names.
//!
//! Fields may come in any order, and more than once. So each message is first cut into its fields,
//! which are then told in the order of their numbers.

use std::ops::Range;

use super::table::{Field, Kind, Label, Message, Messages};
use super::wire::{self, Content, WireType};
use crate::decode::fault::{Fault, Result, fail};
use crate::decode::input::{Budget, Input, VALUE_COST_BYTES, tell_text, unzigzag};
use crate::decode::sink::{Nest, Scalar, Sink};
use crate::decode::source::{Explained, Root};

/// One field on the wire.
#[derive(Clone, Copy)]
pub(super) struct Seen<'a> {
    /// Its place among the message's fields.
    pub place: u32,
    is_packed: bool,
    pub content: Content<'a>,
}

/// Some of the fields that a walk holds.
pub(super) type Run = Range<usize>;

/// The reading of one body.
pub(super) struct Walk<'a, S> {
    pub messages: &'a Messages,
    body: &'a [u8],
    /// The fields of the messages that are being read, the innermost last.
    pub seen: Vec<Seen<'a>>,
    pub budget: Budget,
    pub sink: &'a mut S,
    explained: Explained,
}

impl Messages {
    /// Tells the sink of one body.
    pub fn read(&self, root: Root, body: &[u8], sink: &mut impl Sink) -> Result<Explained> {
        let mut walk = Walk {
            messages: self,
            body,
            seen: Vec::with_capacity(30),
            budget: Budget::for_body(body),
            sink,
            explained: Explained::All,
        };
        let message = &self.all[root.0];
        let content = Content {
            number: 0,
            bytes: body,
        };
        walk.hold(content, |walk, run| {
            walk.message(message, run.clone())?;
            // Few bodies have unknown fields, so those are simply cut a second time.
            if walk.explained != Explained::All && walk.cut(message, run)?.is_empty() {
                walk.explained = Explained::NoField;
            }
            Ok(())
        })?;
        Ok(walk.explained)
    }

    fn symbol(&self, symbols: usize, number: i32) -> Option<&str> {
        let values = &self.enums[symbols].values;
        values
            .binary_search_by_key(&number, |(number, _)| *number)
            .ok()
            .map(|place| values[place].1.as_str())
    }

    #[inline(always)]
    fn is_unknown_symbol(&self, kind: Kind, content: Content) -> bool {
        let Kind::Enum(symbols) = kind else {
            return false;
        };
        self.enums[symbols].is_closed && self.symbol(symbols, content.number as i32).is_none()
    }

    /// The value of any kind but a string or a message.
    #[inline(always)]
    pub(super) fn scalar<'a>(
        &'a self,
        kind: Kind,
        Content { number, bytes }: Content<'a>,
    ) -> Scalar<'a> {
        match kind {
            Kind::Double => Scalar::Double(f64::from_bits(number)),
            Kind::Float => Scalar::Float(f32::from_bits(number as u32)),
            Kind::Int32 | Kind::Sfixed32 => Scalar::Integer((number as i32).into()),
            Kind::Uint32 | Kind::Fixed32 => Scalar::Integer((number as u32).into()),
            Kind::Sint32 => Scalar::Integer(unzigzag((number as u32).into())),
            Kind::Int64 | Kind::Sfixed64 => Scalar::QuotedInteger(number as i64),
            Kind::Sint64 => Scalar::QuotedInteger(unzigzag(number)),
            Kind::Uint64 | Kind::Fixed64 => Scalar::QuotedUnsigned(number),
            Kind::Bool => Scalar::Bool(number != 0),
            Kind::Enum(symbols) if self.enums[symbols].is_null => Scalar::Null,
            Kind::Enum(symbols) => self
                .symbol(symbols, number as i32)
                .map_or(Scalar::Integer((number as i32).into()), Scalar::Text),
            Kind::Bytes | Kind::String | Kind::Message(_) | Kind::Group(_) => Scalar::Bytes(bytes),
        }
    }
}

impl Message {
    #[inline(always)]
    fn place_of(&self, number: u32) -> Option<usize> {
        let usual = number as usize - 1;
        if self
            .fields
            .get(usual)
            .is_some_and(|field| field.number == number)
        {
            return Some(usual);
        }
        self.fields
            .binary_search_by_key(&number, |field| field.number)
            .ok()
    }
}

impl<'a, S: Sink> Walk<'a, S> {
    /// Lends `read` a run of just this content.
    pub fn hold(
        &mut self,
        content: Content<'a>,
        read: impl FnOnce(&mut Self, Run) -> Result<()>,
    ) -> Result<()> {
        let start = self.seen.len();
        self.seen.push(Seen {
            place: 0,
            is_packed: false,
            content,
        });
        read(self, start..start + 1)?;
        self.seen.truncate(start);
        Ok(())
    }

    /// Cuts `parts`, which together are one message, into its known fields, and sorts those.
    #[inline]
    pub fn cut(&mut self, message: &Message, parts: Run) -> Result<Run> {
        if let Some(flaw) = &message.flaw {
            fail!("{flaw}");
        }
        let start = self.seen.len();
        let mut last_place = 0;
        let mut is_in_order = true;
        for part in parts {
            let mut input = Input(self.seen[part].content.bytes);
            while !input.0.is_empty() {
                let at = input.0.as_ptr().addr() - self.body.as_ptr().addr();
                let (number, wire_type, content) =
                    wire::field(&mut input).map_err(|fault| fault.at(at))?;
                let Some(place) = message.place_of(number) else {
                    self.explained = Explained::SomeFields;
                    continue;
                };
                let Field { kind, label, .. } = message.fields[place];
                let is_packed = wire_type != kind.wire_type();
                // A field of another wire type than its schema's is an unknown one.
                let is_known = if is_packed {
                    label == Label::Repeated
                        && wire_type == WireType::Delimited
                        && kind.wire_type() != WireType::Group
                } else {
                    !self.messages.is_unknown_symbol(kind, content)
                };
                if !is_known {
                    self.pass_over(&message.fields[place])?;
                    continue;
                }
                self.budget.spend(size_of::<Seen>())?;
                is_in_order &= last_place <= place;
                last_place = place;
                self.seen.push(Seen {
                    place: place as u32,
                    is_packed,
                    content,
                });
            }
        }
        if message.has_oneofs {
            self.settle_oneofs(message, start);
        }
        if !is_in_order {
            self.seen[start..].sort_by_key(|seen| seen.place);
        }
        Ok(start..self.seen.len())
    }

    /// Notes a field that does not have its schema's type. If that type is not defined, it may
    /// well be right, so the field must not vanish.
    #[cold]
    fn pass_over(&mut self, field: &Field) -> Result<()> {
        if let Kind::Message(number) | Kind::Group(number) = field.kind
            && let Some(flaw) = &self.messages.all[number].flaw
        {
            return Err(Fault::new(flaw).within(&field.name.text));
        }
        self.explained = Explained::SomeFields;
        Ok(())
    }

    /// A member of a oneof clears those that came before it.
    fn settle_oneofs(&mut self, message: &Message, start: usize) {
        let oneof = |seen: &Seen| message.fields[seen.place as usize].oneof;
        if self.seen[start..]
            .iter()
            .filter_map(oneof)
            .is_sorted_by(|a, b| a < b)
        {
            return;
        }
        let mut winners = std::collections::HashMap::new();
        let mut kept: Vec<_> = self.seen.drain(start..).rev().collect();
        kept.retain(|seen| {
            let Some(oneof) = oneof(seen) else {
                return true;
            };
            let winner = winners.entry(oneof).or_insert(Some(seen.place));
            *winner = winner.filter(|place| *place == seen.place);
            winner.is_some()
        });
        self.seen.extend(kept.into_iter().rev());
    }

    /// Takes from the start of `all` the occurrences of the field at `place`.
    #[inline(always)]
    pub fn take_run(&self, all: &mut Run, place: usize) -> Run {
        let start = all.start;
        while all.start < all.end && self.seen[all.start].place as usize == place {
            all.start += 1;
        }
        start..all.start
    }

    /// Of a scalar that came several times, the last counts.
    #[inline(always)]
    pub fn last(&self, run: Run) -> Option<Content<'a>> {
        self.seen[run].last().map(|seen| seen.content)
    }

    /// Tells the sink of the message that `parts` make.
    pub fn message(&mut self, message: &'a Message, parts: Run) -> Result<()> {
        self.budget.enter()?;
        let all = self.cut(message, parts)?;
        let start = all.start;
        match message.well_known {
            Some(well_known) => self.well_known(well_known, message, all)?,
            None => {
                self.sink.open(Nest::Struct)?;
                self.fields(message, all)?;
                self.sink.close(Nest::Struct)?;
            }
        }
        self.seen.truncate(start);
        self.budget.leave();
        Ok(())
    }

    /// Tells the sink of each field of a message that was cut.
    pub fn fields(&mut self, message: &'a Message, mut all: Run) -> Result<()> {
        for (place, field) in message.fields.iter().enumerate() {
            let run = self.take_run(&mut all, place);
            match field.label {
                Label::Optional if run.is_empty() => self.budget.spend(1)?,
                Label::Required if run.is_empty() => {
                    fail!("the required field {} is missing", field.name.text)
                }
                _ => {
                    self.budget
                        .spend(field.name.text.len() + VALUE_COST_BYTES)?;
                    let told = self
                        .sink
                        .field(&field.name)
                        .and_then(|()| self.field(field, run));
                    told.map_err(|fault| fault.within(&field.name.text))?;
                }
            }
        }
        Ok(())
    }

    /// Tells the sink of the value that a field's occurrences make.
    #[inline(always)]
    pub fn field(&mut self, field: &'a Field, run: Run) -> Result<()> {
        match (field.label, field.kind) {
            (Label::Map, Kind::Message(entry)) => self.map(&self.messages.all[entry], run),
            (Label::Repeated, kind) => self.list(kind, run),
            (_, kind) => self.single(kind, run),
        }
    }

    #[inline(always)]
    fn single(&mut self, kind: Kind, run: Run) -> Result<()> {
        let content = match (kind, self.last(run.clone())) {
            (Kind::Message(number) | Kind::Group(number), _) => {
                return self.message(&self.messages.all[number], run);
            }
            (Kind::Enum(symbols), None) => Content {
                number: self.messages.enums[symbols].default as u64,
                bytes: &[],
            },
            (_, content) => content.unwrap_or_default(),
        };
        self.scalar(kind, content)
    }

    #[inline(always)]
    fn scalar(&mut self, kind: Kind, content: Content<'a>) -> Result<()> {
        if kind == Kind::String {
            return tell_text(content.bytes, self.sink);
        }
        let value = self.messages.scalar(kind, content);
        if let (Kind::Enum(_), Scalar::Text(symbol)) = (kind, value) {
            self.budget.spend(symbol.len())?;
        }
        self.sink.scalar(value)
    }

    fn list(&mut self, kind: Kind, run: Run) -> Result<()> {
        self.budget.enter()?;
        self.sink.open(Nest::List)?;
        for place in run {
            let Seen {
                is_packed, content, ..
            } = self.seen[place];
            if !is_packed {
                self.sink.item()?;
                self.single(kind, place..place + 1)?;
                continue;
            }
            let mut input = Input(content.bytes);
            while !input.0.is_empty() {
                let content = wire::content(&mut input, kind.wire_type())?;
                if !self.messages.is_unknown_symbol(kind, content) {
                    self.budget.spend(VALUE_COST_BYTES)?;
                    self.sink.item()?;
                    self.scalar(kind, content)?;
                }
            }
        }
        self.budget.leave();
        self.sink.close(Nest::List)
    }

    /// Of the entries with one key, the last counts.
    fn map(&mut self, entry: &'a Message, run: Run) -> Result<()> {
        self.budget.enter()?;
        self.sink.open(Nest::Map)?;
        let start = self.seen.len();
        let mut entries = Vec::with_capacity(run.len());
        for place in run.rev() {
            let mut all = self.cut(entry, place..place + 1)?;
            let mut key = self.last(self.take_run(&mut all, 0)).unwrap_or_default();
            key.number = match entry.fields[0].kind {
                Kind::Bool => u64::from(key.number != 0),
                Kind::Int32 | Kind::Uint32 | Kind::Sint32 | Kind::Enum(_) => {
                    key.number & u64::from(u32::MAX)
                }
                _ => key.number,
            };
            entries.push((key, all));
        }
        entries.sort_by_key(|(key, _)| (key.number, key.bytes));
        entries.dedup_by_key(|(key, _)| (key.number, key.bytes));
        for (key, value) in entries {
            match entry.fields[0].kind {
                Kind::String => self
                    .sink
                    .key(Scalar::Text(&String::from_utf8_lossy(key.bytes)))?,
                kind => self.sink.key(self.messages.scalar(kind, key))?,
            }
            self.single(entry.fields[1].kind, value)?;
        }
        self.seen.truncate(start);
        self.budget.leave();
        self.sink.close(Nest::Map)
    }
}
