//! The sink that writes canonical JSON, on one line.

use super::fault::Result;
use super::sink::{Name, Nest, Scalar, Sink};
use super::text;
use crate::vector::{Special, put_plain, put_short_bytes};

/// A sink that appends JSON text to a buffer.
pub struct Json<'a>(pub &'a mut Vec<u8>);

impl Json<'_> {
    /// No value ends in an opening bracket.
    #[inline(always)]
    fn is_first(&self) -> bool {
        matches!(self.0.last(), Some(b'{' | b'['))
    }

    #[inline(always)]
    fn string(&mut self, text: &str) {
        self.0.push(b'"');
        if put_plain(self.0, text.as_bytes(), Special::EscapedInJson) {
            self.0.push(b'"');
        } else {
            self.0.pop();
            self.escaped_string(text);
        }
    }

    #[inline(never)]
    fn escaped_string(&mut self, text: &str) {
        // The fast one reserves six times the text, which a huge value must not cost.
        if text.len() < 64 << 10 {
            json_escape_simd::escape_into(text, self.0);
        } else {
            serde_json::to_writer(&mut *self.0, text).expect("a Vec takes any bytes");
        }
    }

    #[inline(always)]
    fn quoted(&mut self, value: Scalar) {
        self.0.push(b'"');
        text::put(value, self.0);
        self.0.push(b'"');
    }
}

impl Sink for Json<'_> {
    #[inline(always)]
    fn scalar(&mut self, value: Scalar) -> Result<()> {
        match value {
            Scalar::Text(text) => self.string(text),
            _ if text::is_bare(value) => text::put(value, self.0),
            _ => self.quoted(value),
        }
        Ok(())
    }

    /// The text is kept, so that long numbers stay exact. A line break in JSON is only space.
    fn document(&mut self, json: &str) -> Result<()> {
        self.0.extend(json.bytes().map(|byte| {
            if matches!(byte, b'\n' | b'\r') {
                b' '
            } else {
                byte
            }
        }));
        Ok(())
    }

    #[inline(always)]
    fn open(&mut self, nest: Nest) -> Result<()> {
        self.0.push(if nest == Nest::List { b'[' } else { b'{' });
        Ok(())
    }

    #[inline(always)]
    fn field(&mut self, name: &Name) -> Result<()> {
        let from = usize::from(self.is_first());
        put_short_bytes(self.0, &name.json[from..]);
        Ok(())
    }

    #[inline(always)]
    fn item(&mut self) -> Result<()> {
        if !self.is_first() {
            self.0.push(b',');
        }
        Ok(())
    }

    fn key(&mut self, key: Scalar) -> Result<()> {
        self.item()?;
        match key {
            Scalar::Text(text) => self.string(text),
            _ => self.quoted(key),
        }
        self.0.push(b':');
        Ok(())
    }

    #[inline(always)]
    fn close(&mut self, nest: Nest) -> Result<()> {
        self.0.push(if nest == Nest::List { b']' } else { b'}' });
        Ok(())
    }
}
