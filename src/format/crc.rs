//! The two checksums of a log, and the algebra that lets us reason about them.

/// The two checksums that batches have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crc {
    /// CRC-32, of magic 0 and 1.
    Ieee,
    /// CRC-32C, of magic 2 and producer snapshots.
    Castagnoli,
}

/// The polynomial 1. Bits are reflected: the top one is the lowest power.
const ONE: u32 = 1 << 31;

impl Crc {
    /// The checksum of these bytes.
    #[inline]
    pub fn of(self, bytes: &[u8]) -> u32 {
        self.append(0, bytes)
    }

    /// The checksum of what gave `crc`, followed by `bytes`.
    #[inline(always)]
    pub fn append(self, crc: u32, bytes: &[u8]) -> u32 {
        #[inline(never)]
        fn ieee(crc: u32, bytes: &[u8]) -> u32 {
            let mut hasher = crc32fast::Hasher::new_with_initial(crc);
            hasher.update(bytes);
            hasher.finalize()
        }
        match self {
            Self::Castagnoli => crate::vector::crc32c_append(crc, bytes),
            Self::Ieee => ieee(crc, bytes),
        }
    }

    fn times_x(self, value: u32) -> u32 {
        let polynomial = match self {
            Self::Ieee => 0xedb8_8320,
            Self::Castagnoli => 0x82f6_3b78,
        };
        (value >> 1) ^ (polynomial * (value & 1))
    }

    fn multiply(self, a: u32, mut b: u32) -> u32 {
        let mut product = 0;
        for bit in (0..32).rev() {
            product ^= b * (a >> bit & 1);
            b = self.times_x(b);
        }
        product
    }

    /// The checksum of the last `len` bytes of some data, from the checksums of the whole and of
    /// what precedes them.
    pub fn of_suffix(self, whole: u32, mut prefix: u32, mut len: u64) -> u32 {
        let mut power = ONE >> 8;
        while len != 0 {
            if len & 1 != 0 {
                prefix = self.multiply(prefix, power);
            }
            power = self.multiply(power, power);
            len >>= 1;
        }
        whole ^ prefix
    }

    /// The place and mask of the one wrong byte in `len` bytes that changes their checksum by
    /// `difference`, if just one byte can.
    pub fn locate_byte(self, difference: u32, len: usize) -> Option<(usize, u8)> {
        // Undoing a byte's worth of shifts at a time leads back to where the difference fitted in
        // one byte.
        let polynomial = self.times_x(1);
        let undo_shift = |value: u32| {
            if value >> 31 == 1 {
                (value ^ polynomial) << 1 | 1
            } else {
                value << 1
            }
        };
        let mut value = difference;
        let mut found = None;
        for at in (0..len).rev() {
            value = (0..8).fold(value, |value, _| undo_shift(value));
            if let Ok(mask @ 1..) = u8::try_from(value)
                && found.replace((at, mask)).is_some()
            {
                return None;
            }
        }
        found
    }

    /// The byte and mask of the one bit in `len` bytes whose flip changes their checksum by
    /// `difference`. Both polynomials give each bit of up to 256 MiB a difference of its own.
    pub fn locate_flip(self, difference: u32, len: usize) -> Option<(usize, u8)> {
        let mut effect = 1;
        for bit in (0..len * 8).rev() {
            effect = self.times_x(effect);
            if effect == difference {
                return Some((bit / 8, 1 << (bit % 8)));
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DATA: &[u8] = b"123456789";

    #[test]
    fn check_values() {
        assert_eq!(Crc::Ieee.of(DATA), 0xcbf4_3926);
        assert_eq!(Crc::Castagnoli.of(DATA), 0xe306_9283);
    }

    #[test]
    fn any_suffix_and_any_flipped_bit_follow_from_checksums() {
        for crc in [Crc::Ieee, Crc::Castagnoli] {
            for at in 0..DATA.len() {
                let (head, tail) = DATA.split_at(at);
                assert_eq!(
                    crc.of_suffix(crc.of(DATA), crc.of(head), tail.len() as u64),
                    crc.of(tail)
                );
                for mask in (0..8).map(|bit| 1 << bit) {
                    let mut flipped = DATA.to_vec();
                    flipped[at] ^= mask;
                    assert_eq!(
                        crc.locate_flip(crc.of(DATA) ^ crc.of(&flipped), DATA.len()),
                        Some((at, mask))
                    );
                }
            }
        }
    }
}
