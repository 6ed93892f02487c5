//! Records through a format string with kcat's tokens.

use super::buffer::{put, size_of_field};
use super::decoder::{Encoding, put_all};
use crate::format::record::Record;
use crate::query::layout::{Layout, Misread, Shown};
use crate::types::TopicPartition;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Token {
    Literal(Vec<u8>),
    Value,
    ValueSize,
    ValueSizeBinary,
    Key,
    KeySize,
    Timestamp,
    Headers,
    Topic,
    Partition,
    Offset,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template(Vec<Token>);

impl Default for Template {
    fn default() -> Self {
        Self(vec![Token::Value, Token::Literal(b"\n".into())])
    }
}

impl std::str::FromStr for Template {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut tokens, mut bytes) = (Vec::new(), text.bytes());
        while let Some(byte) = bytes.next() {
            let literal = |byte: u8| Token::Literal(vec![byte]);
            let token = match (byte, matches!(byte, b'%' | b'\\').then(|| bytes.next()).flatten()) {
                (b'%', Some(b's')) => Token::Value,
                (b'%', Some(b'S')) => Token::ValueSize,
                (b'%', Some(b'R')) => Token::ValueSizeBinary,
                (b'%', Some(b'k')) => Token::Key,
                (b'%', Some(b'K')) => Token::KeySize,
                (b'%', Some(b'T')) => Token::Timestamp,
                (b'%', Some(b'h')) => Token::Headers,
                (b'%', Some(b't')) => Token::Topic,
                (b'%', Some(b'p')) => Token::Partition,
                (b'%', Some(b'o')) => Token::Offset,
                (b'%', Some(b'%')) => literal(b'%'),
                (b'%', other) => {
                    let token = other.map(|byte| byte.escape_ascii().to_string()).unwrap_or_default();
                    return Err(format!("%{token} is no token; there are %s %S %R %k %K %T %h %t %p %o and %%"));
                }
                (_, Some(b'n')) => literal(b'\n'),
                (_, Some(b'r')) => literal(b'\r'),
                (_, Some(b't')) => literal(b'\t'),
                (_, Some(b'x')) => {
                    let mut digit = || char::from(bytes.next()?).to_digit(16);
                    literal(
                        digit()
                            .zip(digit())
                            .map(|(high, low)| (high * 16 + low) as u8)
                            .ok_or("\\x needs two hexadecimal digits")?,
                    )
                }
                (byte, escaped) => literal(escaped.unwrap_or(byte)),
            };
            match (tokens.last_mut(), token) {
                (Some(Token::Literal(so_far)), Token::Literal(more)) => so_far.extend(more),
                (_, token) => tokens.push(token),
            }
        }
        Ok(Self(tokens))
    }
}

pub(super) fn headers(out: &mut Vec<u8>, record: &Record) {
    put_all(out, ["", ""], record.headers.clone(), |out, header| {
        put!(out, header.key, "=", header.value.unwrap_or(b"NULL"))
    });
}

pub struct TemplateLayout<'a> {
    pub template: &'a Template,
    pub name: Option<&'a TopicPartition>,
    pub key: Encoding,
    pub value: Encoding,
    pub for_terminal: bool,
}

impl Layout for TemplateLayout<'_> {
    #[inline]
    fn record(&self, out: &mut Vec<u8>, _: Shown, record: &Record) -> Result<(), Misread> {
        let mut result = Ok(());
        let mut text = |out: &mut Vec<u8>, encoding: Encoding, bytes: Option<&[u8]>| {
            result = result.and(bytes.map_or(Ok(()), |bytes| encoding.text(bytes, self.for_terminal, out)));
        };
        for token in &self.template.0 {
            match token {
                Token::Literal(bytes) => put!(out, bytes.as_slice()),
                Token::Value => text(out, self.value, record.value),
                Token::ValueSize => put!(out, size_of_field(record.value)),
                Token::ValueSizeBinary => text(out, Encoding::String, Some(&size_of_field(record.value).to_be_bytes())),
                Token::Key => text(out, self.key, record.key),
                Token::KeySize => put!(out, size_of_field(record.key)),
                Token::Timestamp => put!(out, record.timestamp),
                Token::Topic => text(out, Encoding::String, self.name.map(|name| name.topic.as_bytes())),
                Token::Partition => put!(out, self.name.map_or(-1, |name| name.partition)),
                Token::Offset => put!(out, record.offset),
                Token::Headers => {
                    let mut all = Vec::new();
                    headers(&mut all, record);
                    text(out, Encoding::String, Some(&all));
                }
            }
        }
        result
    }
}
