//! Records through a format string with kcat's tokens.

use super::buffer::{put, size_of_field};
use super::decoder::{put_shown, put_text};
use crate::decode::Lens;
use crate::format::record::Record;
use crate::query::layout::{Layout, Misread, Shown};
use crate::query::outlet::Outlet;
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

/// The argument of `cat -f`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template(Vec<Token>);

impl Default for Template {
    fn default() -> Self {
        Self(vec![Token::Value, Token::Literal(b"\n".into())])
    }
}

/// A byte from up to two more digits.
fn number(
    bytes: &mut std::iter::Peekable<std::str::Bytes>,
    radix: u32,
    first: Option<u8>,
) -> Option<u8> {
    let digit = |byte: u8| char::from(byte).to_digit(radix);
    let more =
        std::iter::from_fn(|| bytes.next_if(|byte| digit(*byte).is_some()).and_then(digit)).take(2);
    first
        .map(u32::from)
        .into_iter()
        .chain(more)
        .reduce(|so_far, digit| so_far * radix + digit)?
        .try_into()
        .ok()
}

impl std::str::FromStr for Template {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if ["json", "table", "text", "csv"].contains(&text) {
            return Err(format!(
                "-f takes a template such as '%o %s\\n'. You may mean --format {text}."
            ));
        }
        let mut tokens = Vec::new();
        let mut bytes = text.bytes().peekable();
        while let Some(byte) = bytes.next() {
            let literal = |byte: u8| Token::Literal(vec![byte]);
            let second = match byte {
                b'%' | b'\\' => bytes.next(),
                _ => None,
            };
            let token = match (byte, second) {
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
                    let token = other
                        .map(|byte| byte.escape_ascii().to_string())
                        .unwrap_or_default();
                    return Err(format!(
                        "%{token} is no token. The tokens are %s %S %R %k %K %T %h %t %p %o and %%."
                    ));
                }
                (_, Some(b'n')) => literal(b'\n'),
                (_, Some(b'r')) => literal(b'\r'),
                (_, Some(b't')) => literal(b'\t'),
                (_, Some(b'a')) => literal(0x07),
                (_, Some(b'b')) => literal(0x08),
                (_, Some(b'v')) => literal(0x0b),
                (_, Some(b'f')) => literal(0x0c),
                (_, Some(b'x')) => literal(
                    number(&mut bytes, 16, None)
                        .ok_or("\\x needs one or two hexadecimal digits.")?,
                ),
                (_, Some(first @ b'0'..=b'7')) => literal(
                    number(&mut bytes, 8, Some(first - b'0'))
                        .ok_or("An octal escape is at most \\377.")?,
                ),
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

pub(super) fn headers(out: &mut Vec<u8>, outlet: Outlet, record: &Record) {
    let text = |out: &mut Vec<u8>, bytes| outlet.text(out, bytes, |out, piece| put!(out, piece));
    outlet.list(out, record.headers.clone(), |out, header| {
        text(out, header.key);
        out.push(b'=');
        text(out, header.value.unwrap_or(b"NULL"));
    });
}

/// Prints each record through a template.
pub struct TemplateLayout<'a> {
    pub template: &'a Template,
    pub name: Option<&'a TopicPartition>,
    pub lenses: [Lens<'a>; 2],
    pub for_terminal: bool,
}

impl Layout for TemplateLayout<'_> {
    #[inline]
    fn record(
        &self,
        out: &mut Vec<u8>,
        Shown { outlet, .. }: Shown,
        record: &Record,
    ) -> Result<(), Misread> {
        let [key, value] = self.lenses;
        let mut result = Ok(());
        let mut shown = |out: &mut Vec<u8>, lens: Lens| {
            let put = put_text(out, outlet, self.for_terminal, |out, outlet| {
                put_shown(out, outlet, lens, record)
            });
            if put.is_err() && result.is_ok() {
                result = put;
            }
        };
        let text = |out: &mut Vec<u8>, bytes: &[u8]| {
            put_text(out, outlet, self.for_terminal, |out, _| put!(out, bytes))
        };
        for token in &self.template.0 {
            match token {
                Token::Literal(bytes) => put!(out, bytes.as_slice()),
                Token::Value => shown(out, value),
                Token::ValueSize => put!(out, size_of_field(record.value)),
                Token::ValueSizeBinary => text(out, &size_of_field(record.value).to_be_bytes()),
                Token::Key => shown(out, key),
                Token::KeySize => put!(out, size_of_field(record.key)),
                Token::Timestamp => put!(out, record.timestamp),
                Token::Topic => text(out, self.name.map_or(b"", |name| name.topic.as_bytes())),
                Token::Partition => put!(out, self.name.map_or(-1, |name| name.partition)),
                Token::Offset => put!(out, record.offset),
                Token::Headers => put_text(out, outlet, self.for_terminal, |out, outlet| {
                    headers(out, outlet, record)
                }),
            }
        }
        result
    }
}
