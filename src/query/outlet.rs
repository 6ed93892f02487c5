//! A way out for the output of a huge record, so that it is never held whole.

use std::ops::ControlFlow;

/// A multiple of three, so that base64 can be made piece by piece.
pub const PIECE_BYTES: usize = 48 << 10;

/// It may empty the buffer. It breaks once the rest of the record is not wanted.
type Drain<'a> = &'a dyn Fn(&mut Vec<u8>) -> ControlFlow<()>;

/// A layout that uses it cannot take back what it has appended, and must not split a character.
#[derive(Clone, Copy)]
pub struct Outlet<'a>(pub Option<Drain<'a>>);

impl Outlet<'_> {
    /// For a record of an ordinary size.
    pub const CLOSED: Self = Self(None);

    /// Lets go of what `out` holds so far, if the outlet is open.
    #[inline]
    pub fn drain(self, out: &mut Vec<u8>) -> ControlFlow<()> {
        self.0.map_or(ControlFlow::Continue(()), |drain| drain(out))
    }

    /// Appends each item, and drains after it.
    #[inline]
    pub fn each<T>(
        self,
        out: &mut Vec<u8>,
        items: impl IntoIterator<Item = T>,
        mut put: impl FnMut(&mut Vec<u8>, T),
    ) {
        for item in items {
            put(out, item);
            if self.drain(out).is_break() {
                break;
            }
        }
    }

    /// The same, with commas between the items.
    #[inline]
    pub fn list<T>(
        self,
        out: &mut Vec<u8>,
        items: impl Iterator<Item = T>,
        mut put: impl FnMut(&mut Vec<u8>, T),
    ) {
        self.each(out, items.enumerate(), |out, (number, item)| {
            if number > 0 {
                out.push(b',');
            }
            put(out, item);
        });
    }

    /// Appends bytes that may be UTF-8, in pieces that end between characters.
    #[inline(always)]
    pub fn text(self, out: &mut Vec<u8>, bytes: &[u8], put: impl Fn(&mut Vec<u8>, &[u8])) {
        if bytes.len() <= PIECE_BYTES {
            put(out, bytes)
        } else {
            self.long_text(out, bytes, &put)
        }
    }

    #[cold]
    fn long_text(self, out: &mut Vec<u8>, bytes: &[u8], put: &impl Fn(&mut Vec<u8>, &[u8])) {
        self.each(out, pieces_of_text(bytes), put);
    }
}

fn pieces_of_text(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        // No character has more than three bytes after its first.
        let after = rest.get(PIECE_BYTES..).unwrap_or_default();
        let straddling = after
            .iter()
            .take(3)
            .take_while(|byte| **byte & 0xc0 == 0x80)
            .count();
        rest.split_off(..rest.len() - after.len() + straddling)
            .filter(|piece| !piece.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_piece_ends_inside_a_character() {
        for shift in 0..4 {
            let text = "x".repeat(shift) + &"🙂".repeat(PIECE_BYTES);
            let pieces: Vec<_> = pieces_of_text(text.as_bytes())
                .map(|piece| str::from_utf8(piece).unwrap())
                .collect();
            assert!(pieces.len() >= 4 && pieces.concat() == text);
        }
    }
}
