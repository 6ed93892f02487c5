//! Big-endian fields and varints, from and to byte slices.

/// Why bytes do not parse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

const SHORT: Malformed = Malformed("a field runs past the end");

/// Takes fields off the front of a slice.
#[derive(Clone, Debug)]
pub struct Reader<'a>(pub &'a [u8]);

macro_rules! big_endian {
    ($($name:ident),*) => {$(
        #[inline]
        pub fn $name(&mut self) -> Result<$name, Malformed> {
            self.array().map($name::from_be_bytes)
        }
    )*};
}

impl<'a> Reader<'a> {
    big_endian!(i8, u8, i16, u16, i32, u32, i64, f64);

    /// Whether every byte has been read.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The next N bytes.
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (head, rest) = self.0.split_first_chunk().ok_or(SHORT)?;
        self.0 = rest;
        Ok(*head)
    }

    /// The next `len` bytes.
    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..len).ok_or(SHORT)
    }

    /// `len` bytes, or null for any negative length.
    #[inline]
    pub fn nullable(&mut self, len: i32) -> Result<Option<&'a [u8]>, Malformed> {
        usize::try_from(len)
            .ok()
            .map(|len| self.take(len))
            .transpose()
    }

    /// Like Kafka, accepts padding and drops the bits that overflow.
    #[inline(always)]
    fn base128(&mut self, max_bytes: u32) -> Result<u64, Malformed> {
        let (value, rest) = match self.0 {
            [only @ ..0x80, rest @ ..] => (u64::from(*only), rest),
            [low, high @ ..0x80, rest @ ..] => {
                (u64::from(low & 0x7f) | u64::from(*high) << 7, rest)
            }
            _ => self.clone().long_base128(max_bytes)?,
        };
        self.0 = rest;
        Ok(value)
    }

    /// Gives the number and the rest. It takes a copy of the reader, so that the caller's own can
    /// stay in registers.
    #[inline]
    fn long_base128(mut self, max_bytes: u32) -> Result<(u64, &'a [u8]), Malformed> {
        let mut value = 0;
        for n in 0..max_bytes {
            let byte = self.u8()?;
            value |= u64::from(byte & 0x7f) << (7 * n);
            if byte < 0x80 {
                return Ok((value, self.0));
            }
        }
        Err(Malformed("a varint is too long"))
    }

    /// A number of up to five bytes, with seven bits in each.
    #[inline(always)]
    pub fn unsigned_varint(&mut self) -> Result<u32, Malformed> {
        self.base128(5).map(|n| n as u32)
    }

    /// A signed number in zigzag form, of up to five bytes.
    #[inline(always)]
    pub fn varint(&mut self) -> Result<i32, Malformed> {
        self.unsigned_varint()
            .map(|n| (n >> 1) as i32 ^ -((n & 1) as i32))
    }

    /// A signed number in zigzag form, of up to ten bytes.
    #[inline(always)]
    pub fn varlong(&mut self) -> Result<i64, Malformed> {
        self.base128(10)
            .map(|n| (n >> 1) as i64 ^ -((n & 1) as i64))
    }
}

/// The `N` bytes at `at` of a structure whose length the caller has checked.
#[inline]
pub fn field<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    *bytes[at..]
        .first_chunk()
        .expect("the caller checks the length")
}

fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

/// Appends a zigzag varint. A value that fits 32 bits has the same bytes at either width.
#[inline]
pub fn put_varint(out: &mut Vec<u8>, value: i64) {
    put_unsigned_varint(out, zigzag(value));
}

/// Appends seven bits to a byte, the lowest first.
#[inline]
pub fn put_unsigned_varint(out: &mut Vec<u8>, mut rest: u64) {
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

/// How many bytes the number takes in zigzag form.
#[inline]
pub fn varint_len(value: i64) -> usize {
    (zigzag(value) | 1).ilog2() as usize / 7 + 1
}

/// How many zeros `bytes` starts with.
pub fn leading_zeros(bytes: &[u8]) -> usize {
    let blocks = bytes
        .as_chunks::<64>()
        .0
        .iter()
        .take_while(|block| **block == [0; 64])
        .count()
        * 64;
    blocks
        + bytes[blocks..]
            .iter()
            .take_while(|byte| **byte == 0)
            .count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn varints_read_back_at_every_width() {
        for value in (0..63)
            .flat_map(|bit| [1 << bit, (1 << bit) - 1, -(1 << bit)])
            .chain([i64::MIN, i64::MAX])
        {
            let mut bytes = Vec::new();
            put_varint(&mut bytes, value);
            assert_eq!(bytes.len(), varint_len(value));
            assert_eq!(Reader(&bytes).varlong(), Ok(value));
            assert!(Reader(&bytes[..bytes.len() - 1]).varlong().is_err());
        }
    }

    #[test]
    fn a_varint_may_be_padded_to_five_bytes_and_no_further() {
        assert_eq!(Reader(&[0x82, 0x80, 0x80, 0x80, 0x70]).varint(), Ok(1));
        assert!(Reader(&[0x82, 0x80, 0x80, 0x80, 0x80, 0]).varint().is_err());
    }
}
