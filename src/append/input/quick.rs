//! The common shape of a record's line, parsed faster than serde does it.
//!
//! It gives up on whatever is unusual or wrong, so serde still decides what a line may be and
//! words every error.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::json::{Bytes, HeaderField, RecordLine};
use crate::types::{Offset, Timestamp};

const WORD: usize = 8;

struct Text<'a>(&'a [u8]);

/// How many bytes of a word precede its first quote, backslash or control character.
#[inline(always)]
fn plain_prefix(word: [u8; WORD]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let word = u64::from_le_bytes(word);
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    ((equal(b'"') | equal(b'\\') | below(word, b' ')) & (ONES << 7)).trailing_zeros() as usize / 8
}

impl<'a> Text<'a> {
    /// The next bytes, with control characters for those beyond the end.
    #[inline(always)]
    fn word(&self) -> [u8; WORD] {
        self.0
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| self.0.get(at).copied().unwrap_or(0)))
    }

    /// Takes this token, and a space after it, if it is next.
    #[inline(always)]
    fn eat<const N: usize>(&mut self, token: &[u8; N]) -> Option<()> {
        let (_, rest) = self
            .0
            .split_first_chunk()
            .filter(|(head, _)| *head == token)?;
        self.0 = rest.strip_prefix(b" ").unwrap_or(rest);
        Some(())
    }

    /// From an opening quote up to the first byte that is not plain.
    #[inline(always)]
    fn plain(&mut self) -> Option<&'a [u8]> {
        self.0 = self.0.strip_prefix(b"\"")?;
        let start = self.0;
        loop {
            let count = plain_prefix(self.word());
            self.0 = &self.0[count..];
            if count < WORD {
                return Some(&start[..start.len() - self.0.len()]);
            }
        }
    }

    #[inline(always)]
    fn string(&mut self) -> Option<Bytes<'a>> {
        let plain = self.plain()?;
        if self.eat(b"\"").is_some() {
            Some(Bytes(plain.into()))
        } else {
            self.escaped(plain)
        }
    }

    fn escaped(&mut self, start: &[u8]) -> Option<Bytes<'a>> {
        let mut out = Vec::with_capacity(start.len() + self.0.len().min(1000) + WORD);
        out.extend_from_slice(start);
        loop {
            let word = self.word();
            let count = plain_prefix(word);
            out.extend_from_slice(&word);
            if count == WORD {
                self.0 = &self.0[WORD..];
                continue;
            }
            out.truncate(out.len() - WORD + count);
            self.0 = match &self.0[count..] {
                [b'\\', byte @ (b'"' | b'\\' | b'/'), rest @ ..] => (out.push(*byte), rest).1,
                [b'\\', b'u', rest @ ..] => {
                    let (digits, rest) = rest.split_first_chunk::<4>()?;
                    let code = digits.iter().try_fold(0, |code, digit| {
                        Some(code * 16 + char::from(*digit).to_digit(16)?)
                    })?;
                    out.extend_from_slice(
                        char::from_u32(code)?.encode_utf8(&mut [0; 4]).as_bytes(),
                    );
                    rest
                }
                [b'\\', letter, rest @ ..] => {
                    out.push(b"\n\t\r\x08\x0c"[b"ntrbf".iter().position(|known| known == letter)?]);
                    rest
                }
                rest => {
                    self.0 = rest;
                    return self.eat(b"\"").map(|()| Bytes(out.into()));
                }
            };
        }
    }

    #[inline(always)]
    fn bytes(&mut self) -> Option<Option<Bytes<'a>>> {
        if self.eat(b"null").is_some() {
            return Some(None);
        }
        if self.eat(b"{\"base64\":").is_none() {
            return self.string().map(Some);
        }
        let decoded = STANDARD.decode(self.plain()?).ok()?;
        self.eat(b"\"}").map(|()| Some(Bytes(decoded.into())))
    }

    /// One that is not negative, and too short to overflow.
    #[inline(always)]
    fn number(&mut self) -> Option<i64> {
        let digits = self.0.split_off(
            ..self
                .0
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .count(),
        )?;
        let is_usual = matches!(digits, [b'0'] | [b'1'..=b'9', ..]) && digits.len() <= 18;
        is_usual.then(|| {
            digits
                .iter()
                .fold(0, |number, digit| number * 10 + i64::from(digit - b'0'))
        })
    }

    fn headers(&mut self) -> Option<Vec<HeaderField<'a>>> {
        let mut headers = Vec::new();
        self.eat(b"[")?;
        while self.eat(b"]").is_none() {
            if !headers.is_empty() {
                self.eat(b",")?;
            }
            let key = self.eat(b"{\"key\":").and_then(|()| self.bytes())??;
            let value = self
                .eat(b",")
                .and_then(|()| self.eat(b"\"value\":"))
                .and_then(|()| self.bytes())?;
            self.eat(b"}")?;
            headers.push(HeaderField { key, value });
        }
        Some(headers)
    }
}

/// `None` leaves the line to serde.
pub fn record(line: &str) -> Option<RecordLine<'_>> {
    /// serde refuses a field that comes twice.
    #[inline(always)]
    fn once<T>(field: &mut Option<T>, value: T) -> Option<()> {
        field.replace(value).is_none().then_some(())
    }
    let (mut text, mut record) = (Text(line.as_bytes()), RecordLine::default());
    let (mut key, mut value) = (None, None);
    text.eat(b"{")?;
    loop {
        let name = text.plain()?;
        text.eat(b"\":")?;
        match name {
            b"type" => once(
                &mut record.kind,
                text.string().filter(|kind| *kind.0 == *b"record")?,
            )?,
            b"topic" => once(&mut record.topic, text.string()?)?,
            b"partition" => once(&mut record.partition, text.number()?.try_into().ok()?)?,
            b"offset" => once(&mut record.offset, Offset(text.number()?))?,
            b"timestamp" => once(&mut record.timestamp, Timestamp(text.number()?))?,
            b"key" => once(&mut key, text.bytes()?)?,
            b"value" => once(&mut value, text.bytes()?)?,
            b"headers" => once(&mut record.headers, text.headers()?)?,
            b"transaction" | b"crc_valid" => return None,
            _ if text.0.starts_with(b"\"") => drop(text.string()?),
            _ => drop(text.number()?),
        }
        if text.eat(b",").is_none() {
            (record.key, record.value) = (key.flatten(), value?);
            return matches!(text.0, b"}" | b"}\r").then_some(record);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINES: [&str; 3] = [
        r#"{"type":"record","topic":"t","partition":0,"file":"a\\b","offset":10,"timestamp":5,"key":null,"value":"","headers":[]}"#,
        r#"{"key": " é", "value": "{\"a long name\":\n\t\r\b\f\/\u00e9\u0000 1}", "sequence": 7}"#,
        r#"{"value":{"base64":"/wA="},"headers":[{"key":"h","value":null},{"key":{"base64":"/w=="},"value":"v"}]}"#,
    ];

    #[test]
    fn whatever_it_takes_serde_reads_the_same() {
        let agrees = |line: &str| {
            record(line)
                .inspect(|ours| {
                    assert_eq!(
                        Some(ours),
                        serde_json::from_str(line).ok().as_ref(),
                        "{line}"
                    )
                })
                .is_some()
        };
        for line in LINES {
            assert!(agrees(line), "{line}");
            agrees(&format!("{},{}", &line[..line.len() - 1], &line[1..]));
            for (at, replaced) in line.char_indices() {
                let (head, tail) = (&line[..at], &line[at + replaced.len_utf8()..]);
                agrees(head);
                agrees(&format!("{head}{tail}"));
                for other in (0..128u8).map(char::from).chain(['¢', '\u{71c}']) {
                    agrees(&format!("{head}{other}{tail}"));
                    agrees(&format!("{head}{other}{replaced}{tail}"));
                }
            }
        }
    }
}
