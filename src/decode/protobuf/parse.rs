//! From `.proto` text to what it declares, for proto2, proto3 and editions.
//!
//! Registries accept much that protoc refuses, and records were written with those schemas. So this
//! checks only the shape of a statement, and passes over all that does not change a body's reading.

use super::declared::{
    Enum, Features, Field, FieldType, File, Import, MOST_LEVELS, Message, Presence, SCALARS, Scope,
};
use super::tokens::{Token, Tokens};
use crate::decode::fault::{Fault, Result, fail};

/// The options that matter here.
#[derive(Default)]
struct Options {
    features: Features,
    is_map_entry: bool,
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    /// How many messages are open.
    levels: usize,
}

/// Parses one file. `name` is what messages call it.
pub fn parse(name: &str, text: &str) -> Result<File> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut parser = Parser {
        tokens: Tokens(text),
        levels: 0,
    };
    parser.file(name).map_err(|cause| {
        let before = &text[..text.len() - parser.tokens.0.len()];
        let line = before.matches('\n').count() + 1;
        Fault::new(format!("line {line} of {name} does not parse: {cause}"))
    })
}

impl<'a> Parser<'a> {
    fn file(&mut self, name: &str) -> Result<File> {
        let mut file = File {
            name: name.into(),
            ..File::default()
        };
        let mut syntax = String::new();
        let mut options = Options::default();
        loop {
            if self.definition(&mut file.scope)? {
                continue;
            }
            match self.tokens.take() {
                Token::End => break,
                Token::Sign(';') => {}
                Token::Word("syntax" | "edition") => {
                    self.expect('=')?;
                    syntax = self.string()?;
                }
                Token::Word("package") => file.package = self.dotted_name()?,
                Token::Word("import") => {
                    let is_public = self.take_word(&["public", "weak", "option"]) == Some("public");
                    let name = self.string()?;
                    file.imports.push(Import { name, is_public });
                }
                Token::Word("option") => self.option(&mut options)?,
                Token::Word("service") => {
                    self.word()?;
                    self.expect('{')?;
                    self.skip_block()?;
                }
                other => fail!("no statement starts with {other}"),
            }
        }
        file.features = options.features.within(Features::of_syntax(&syntax));
        Ok(file)
    }

    /// Reads a message, an enum or a block of extensions, and gives whether one came next.
    fn definition(&mut self, scope: &mut Scope) -> Result<bool> {
        let mut ahead = self.tokens;
        let mut keyword = ahead.take();
        if matches!(keyword, Token::Word("export" | "local")) {
            keyword = ahead.take();
        }
        // Without the brace, the keyword is the name of a field's type.
        let Token::Word(name) = ahead.take() else {
            return Ok(false);
        };
        if ahead.take() != Token::Sign('{') {
            return Ok(false);
        }
        match keyword {
            Token::Word("message") => {
                self.tokens = ahead;
                scope.messages.push(self.message(name)?);
            }
            Token::Word("enum") => {
                self.tokens = ahead;
                scope.enums.push(self.enumeration(name)?);
            }
            Token::Word("extend") => {
                self.tokens = ahead;
                while !self.block_ends() {
                    let field = self.field(scope)?;
                    scope.extensions.push((name.into(), field));
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads from after the opening brace.
    fn message(&mut self, name: &str) -> Result<Message> {
        self.levels += 1;
        if self.levels > MOST_LEVELS {
            fail!("the schema is nested more than {MOST_LEVELS} levels deep");
        }
        let mut message = Message {
            name: name.into(),
            ..Message::default()
        };
        let mut options = Options::default();
        let mut oneofs = 0;
        while !self.block_ends() {
            if self.definition(&mut message.scope)? {
                continue;
            }
            match self.take_word(&["option", "reserved", "extensions", "oneof"]) {
                Some("option") => self.option(&mut options)?,
                Some("oneof") => {
                    self.oneof(oneofs, &mut message)?;
                    oneofs += 1;
                }
                Some(_) => self.skip_statement()?,
                None => message.fields.push(self.field(&mut message.scope)?),
            }
        }
        message.features = options.features;
        message.is_map_entry = options.is_map_entry;
        self.levels -= 1;
        Ok(message)
    }

    fn oneof(&mut self, number: usize, message: &mut Message) -> Result<()> {
        self.word()?;
        self.expect('{')?;
        while !self.block_ends() {
            if self.take_word(&["option"]).is_some() {
                self.option(&mut Options::default())?;
                continue;
            }
            let mut field = self.field(&mut message.scope)?;
            field.oneof = Some(number);
            message.fields.push(field);
        }
        Ok(())
    }

    /// The message that a map or a group implies is added to `scope`.
    fn field(&mut self, scope: &mut Scope) -> Result<Field> {
        let label = self.take_word(&["optional", "required", "repeated"]);
        let type_name = self.dotted_name()?;
        let mut map_types = None;
        if type_name == "map" && self.take_sign('<') {
            let key = self.dotted_name()?;
            self.expect(',')?;
            map_types = Some([key, self.dotted_name()?]);
            self.expect('>')?;
        }
        let name = self.word()?;
        self.expect('=')?;
        let mut field = plain_field(name, self.number()?, &type_name);
        field.features = self.bracketed_options()?.features;
        match label {
            Some("optional") => field.features.presence = Some(Presence::Explicit),
            Some("required") => field.features.presence = Some(Presence::Required),
            Some(_) => field.is_repeated = true,
            None => {}
        }
        if type_name == "group" && self.take_sign('{') {
            let mut group = self.message(name)?;
            group.is_implied = true;
            scope.messages.push(group);
            field.name = name.to_lowercase();
            field.kind = FieldType::Named(name.into());
            field.features.is_delimited = Some(true);
            return Ok(field);
        }
        if let Some([key, value]) = map_types {
            let entry = map_entry(name, &key, &value);
            field.kind = FieldType::Named(entry.name.clone());
            field.is_repeated = true;
            scope.messages.push(entry);
        }
        self.expect(';')?;
        Ok(field)
    }

    /// Reads from after the opening brace.
    fn enumeration(&mut self, name: &str) -> Result<Enum> {
        let mut options = Options::default();
        let mut values = Vec::new();
        while !self.block_ends() {
            let word = self.word()?;
            if self.take_sign('=') {
                values.push((self.number()?, word.to_owned()));
                self.bracketed_options()?;
            } else if word == "option" {
                self.option(&mut options)?;
            } else if word == "reserved" {
                self.skip_statement()?;
            } else {
                self.expect('=')?;
            }
        }
        Ok(Enum {
            name: name.into(),
            values,
            features: options.features,
        })
    }

    /// Reads `NAME = VALUE`.
    fn option(&mut self, options: &mut Options) -> Result<()> {
        // The name of a custom option has parentheses, so it never equals one of ours.
        let mut name = String::new();
        loop {
            match self.tokens.take() {
                Token::Sign('=') => break,
                Token::Word(word) => name.push_str(word),
                Token::Sign(sign @ ('(' | ')')) => name.push(sign),
                other => fail!("'=' should come next, but {other} does"),
            }
        }
        self.take_sign('+');
        match self.tokens.take() {
            Token::Word(value) => options.set(&name, value),
            Token::Sign('{') if name == "features" => self.block_of_features(options)?,
            Token::Sign('{' | '[' | '(') => self.skip_block()?,
            Token::Quoted(_) => {
                while matches!(self.tokens.peek(), Token::Quoted(_)) {
                    self.tokens.take();
                }
            }
            other => fail!("a value should come next, but {other} does"),
        }
        Ok(())
    }

    /// Reads `field_presence: IMPLICIT ... }`.
    fn block_of_features(&mut self, options: &mut Options) -> Result<()> {
        while !self.block_ends() {
            match self.tokens.take() {
                Token::Word(name) => {
                    if self.take_sign(':')
                        && let Token::Word(value) = self.tokens.peek()
                    {
                        options.set(&format!("features.{name}"), value);
                    }
                }
                Token::Sign('{' | '[') => self.skip_block()?,
                Token::End => fail!("a bracket is never closed"),
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads `[NAME = VALUE, ...]`, if that comes next.
    fn bracketed_options(&mut self) -> Result<Options> {
        let mut options = Options::default();
        if self.take_sign('[') {
            while !self.take_sign(']') {
                self.option(&mut options)?;
                self.take_sign(',');
            }
        }
        Ok(options)
    }

    /// Passes over all up to the bracket that closes the one that was just read.
    fn skip_block(&mut self) -> Result<()> {
        let mut open = 1_usize;
        while open > 0 {
            match self.tokens.take() {
                Token::Sign('{' | '[' | '(') => open += 1,
                Token::Sign('}' | ']' | ')') => open -= 1,
                Token::End => fail!("a bracket is never closed"),
                _ => {}
            }
        }
        Ok(())
    }

    fn skip_statement(&mut self) -> Result<()> {
        loop {
            match self.tokens.take() {
                Token::Sign(';') => return Ok(()),
                Token::Sign('[') => self.skip_block()?,
                end @ (Token::End | Token::Sign('}')) => {
                    fail!("';' should come next, but {end} does")
                }
                _ => {}
            }
        }
    }

    /// Passes over empty statements, and takes the closing brace if it comes next.
    fn block_ends(&mut self) -> bool {
        while self.take_sign(';') {}
        self.take_sign('}')
    }

    fn take_sign(&mut self, sign: char) -> bool {
        let is_next = self.tokens.peek() == Token::Sign(sign);
        if is_next {
            self.tokens.take();
        }
        is_next
    }

    fn take_word(&mut self, choices: &[&str]) -> Option<&'a str> {
        match self.tokens.peek() {
            Token::Word(word) if choices.contains(&word) => {
                self.tokens.take();
                Some(word)
            }
            _ => None,
        }
    }

    fn expect(&mut self, sign: char) -> Result<()> {
        match self.tokens.take() {
            Token::Sign(found) if found == sign => Ok(()),
            other => fail!("{sign:?} should come next, but {other} does"),
        }
    }

    fn word(&mut self) -> Result<&'a str> {
        match self.tokens.take() {
            Token::Word(word) => Ok(word),
            other => fail!("a name should come next, but {other} does"),
        }
    }

    /// A long name may be broken at a dot.
    fn dotted_name(&mut self) -> Result<String> {
        let mut name = self.word()?.to_owned();
        while let Token::Word(more) = self.tokens.peek()
            && (name.ends_with('.') || more.starts_with('.'))
        {
            name.push_str(more);
            self.tokens.take();
        }
        Ok(name)
    }

    /// Strings that follow each other are one.
    fn string(&mut self) -> Result<String> {
        let mut text = match self.tokens.take() {
            Token::Quoted(text) => text.to_owned(),
            other => fail!("a string should come next, but {other} does"),
        };
        while let Token::Quoted(more) = self.tokens.peek() {
            text.push_str(more);
            self.tokens.take();
        }
        Ok(text)
    }

    /// A decimal, hexadecimal or octal number.
    fn number<T: TryFrom<i64>>(&mut self) -> Result<T> {
        let mut token = self.tokens.take();
        let mut sign = 1;
        if let Token::Word(word) = token
            && let Some(rest) = word.strip_prefix('-')
        {
            sign = -1;
            token = match rest {
                "" => self.tokens.take(),
                _ => Token::Word(rest),
            };
        }
        if let Token::Word(word) = token
            && let Some(magnitude) = unsigned(word)
            && let Ok(number) = T::try_from(sign * i64::from(magnitude))
        {
            return Ok(number);
        }
        fail!("a number of 32 bits should come next, but {token} does")
    }
}

fn unsigned(word: &str) -> Option<u32> {
    if let Some(hex) = word.strip_prefix("0x").or(word.strip_prefix("0X")) {
        return u32::from_str_radix(hex, 16).ok();
    }
    if word.starts_with('0')
        && let Ok(octal) = u32::from_str_radix(word, 8)
    {
        return Some(octal);
    }
    word.parse().ok()
}

impl Options {
    fn set(&mut self, name: &str, value: &str) {
        let features = &mut self.features;
        match (name, value) {
            ("map_entry", _) => self.is_map_entry = value == "true",
            ("features.field_presence", "IMPLICIT") => features.presence = Some(Presence::Implicit),
            ("features.field_presence", "EXPLICIT") => features.presence = Some(Presence::Explicit),
            ("features.field_presence", "LEGACY_REQUIRED") => {
                features.presence = Some(Presence::Required);
            }
            ("features.enum_type", _) => features.has_closed_enums = Some(value == "CLOSED"),
            ("features.message_encoding", _) => features.is_delimited = Some(value == "DELIMITED"),
            _ => {}
        }
    }
}

fn plain_field(name: &str, number: u32, type_name: &str) -> Field {
    let kind = match SCALARS.iter().find(|(_, known, _)| *known == type_name) {
        Some((kind, ..)) => FieldType::Scalar(*kind),
        None => FieldType::Named(type_name.into()),
    };
    Field {
        name: name.into(),
        number,
        kind,
        is_repeated: false,
        oneof: None,
        features: Features::default(),
    }
}

/// The entry of the map `unit_prices` is `UnitPricesEntry`.
fn map_entry(field_name: &str, key: &str, value: &str) -> Message {
    let mut name = String::new();
    for word in field_name.split('_') {
        let mut letters = word.chars();
        name.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        name.extend(letters);
    }
    Message {
        name: name + "Entry",
        fields: vec![plain_field("key", 1, key), plain_field("value", 2, value)],
        is_map_entry: true,
        is_implied: true,
        ..Message::default()
    }
}
