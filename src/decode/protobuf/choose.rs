//! Which of a schema's messages a body is: the one that its frame names, or that the user does.

use super::table::{Kind, Messages};
use crate::decode::fault::{Fault, Result, fail};
use crate::decode::framing::Framing;
use crate::decode::input::Input;
use crate::decode::source::Root;

impl Messages {
    /// Takes a count and that many indexes from `rest`. A count of 0 means the first message.
    #[inline]
    pub fn at_path(&self, rest: &mut &[u8]) -> Result<Root> {
        let mut input = Input(rest);
        let cut_short = |_| Fault::new("the path to the message is cut short");
        let count = input.zigzag().map_err(cut_short)?;
        if count < 0 {
            fail!("the path to the message has a negative length");
        }
        let mut level = &self.written;
        let mut root = Root::default();
        for _ in 0..count.max(1) {
            let mut index = 0;
            if count > 0 {
                index = input.zigzag().map_err(cut_short)?;
            }
            let Some(message) = usize::try_from(index).ok().and_then(|it| level.get(it)) else {
                fail!(
                    "the path asks for message number {index} where the schema has {}",
                    level.len()
                );
            };
            level = &message.nested;
            root = message.root;
        }
        *rest = input.0;
        Ok(root)
    }

    /// Takes from `rest` what names the message in a frame, even if this schema has no such
    /// message. `None` if the frame names none.
    pub fn named_in_frame(&self, framing: Framing, rest: &mut &[u8]) -> Option<Result<Root>> {
        match framing {
            Framing::Glue => Some(self.at_glue_index(rest)),
            Framing::Confluent => match take_apicurio_name(rest) {
                Some(name) => Some(self.apicurio_named(name)),
                None => {
                    let root = self.at_path(&mut &**rest);
                    skip_path(rest);
                    Some(root)
                }
            },
            // Apicurio also names the message where the id is in a header.
            _ => take_apicurio_name(rest).map(|name| self.apicurio_named(name)),
        }
    }

    fn at_glue_index(&self, rest: &mut &[u8]) -> Result<Root> {
        let mut input = Input(rest);
        let index = input.varint()?;
        *rest = input.0;
        match self.by_alphabet.get(index as usize) {
            Some(root) => Ok(*root),
            None => fail!(
                "the frame asks for message number {index} where the schema has {}",
                self.by_alphabet.len()
            ),
        }
    }

    /// Apicurio writes the name without its package.
    fn apicurio_named(&self, name: &str) -> Result<Root> {
        let is_it = |root: &&Root| self.name(**root).rsplit('.').next() == Some(name);
        let outermost = self.written.iter().map(|message| &message.root);
        match outermost.chain(&self.by_alphabet).find(is_it) {
            Some(root) => Ok(*root),
            None => self.named(name),
        }
    }

    /// The message of a schema that has just one, besides those nested in it.
    pub fn only(&self) -> Result<Root> {
        match &self.written[..] {
            [only] => Ok(only.root),
            [] => fail!("the schema has no message"),
            _ => fail!("the schema has several messages: {}", self.own_names()),
        }
    }

    /// The package may be left out if that leaves no doubt.
    pub fn named(&self, name: &str) -> Result<Root> {
        let name = name.trim_start_matches('.');
        if let Some(number) = self.by_name.get(name) {
            return Ok(Root(*number));
        }
        let ending = format!(".{name}");
        let mut alike = self
            .by_name
            .iter()
            .filter(|(known, _)| known.ends_with(&ending) && !known.starts_with("google."));
        match (alike.next(), alike.next()) {
            (Some((_, number)), None) => Ok(Root(*number)),
            (Some(_), Some(_)) => {
                fail!("several messages have the name {name}, so give its package too")
            }
            _ => fail!(
                "the schema has no message {name}, but it has {}",
                self.own_names()
            ),
        }
    }

    fn own_names(&self) -> String {
        const MOST_NAMED: usize = 30;
        let first = self.written.iter().take(MOST_NAMED);
        let mut names: Vec<_> = first.map(|message| self.name(message.root)).collect();
        if self.written.len() > MOST_NAMED {
            names.push("and more");
        }
        names.join(", ")
    }

    /// The full name of a message.
    #[inline]
    pub fn name(&self, root: Root) -> &str {
        &self.all[root.0].name
    }

    /// Fails if the message, or any that it can hold, cannot be read.
    pub fn check(&self, root: Root) -> Result<()> {
        let mut is_reached = vec![false; self.all.len()];
        let mut waiting = vec![root.0];
        while let Some(number) = waiting.pop() {
            if std::mem::replace(&mut is_reached[number], true) {
                continue;
            }
            if let Some(flaw) = &self.all[number].flaw {
                fail!("{flaw}");
            }
            for field in &self.all[number].fields {
                if let Kind::Message(inner) | Kind::Group(inner) = field.kind {
                    waiting.push(inner);
                }
            }
        }
        Ok(())
    }
}

fn skip_path(rest: &mut &[u8]) {
    let mut input = Input(rest);
    let count = input.zigzag().unwrap_or(0);
    for _ in 0..count {
        if input.zigzag().is_err() {
            break;
        }
    }
    *rest = input.0;
}

/// Apicurio puts a small message before the body: its length, and then the name as field 1.
fn take_apicurio_name<'a>(rest: &mut &'a [u8]) -> Option<&'a str> {
    const FIELD_1_WITH_LENGTH: u64 = 0x0a;
    let mut input = Input(rest);
    let len = input.varint().ok()?;
    let mut inner = Input(input.take(len).ok()?);
    if inner.varint().ok()? != FIELD_1_WITH_LENGTH || inner.varint().ok()? != inner.0.len() as u64 {
        return None;
    }
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte);
    if inner.0.is_empty() || !inner.0.iter().all(is_in_name) {
        return None;
    }
    *rest = input.0;
    str::from_utf8(inner.0).ok()
}
