//! A list of the records to erase in one file. There may be millions, so each takes about three
//! bytes.

use crate::types::{Offset, Position};
use crate::wire::{Reader, put_varint};

/// A record, and where its batch starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Mark {
    pub position: Position,
    pub offset: Offset,
}

/// In the order of the file.
#[derive(Default)]
pub(super) struct Marks {
    /// For each mark, how far its position and its offset lie from those of the one before.
    distances: Vec<u8>,
    last: Mark,
    pub records: u64,
}

impl Marks {
    /// Adds a record to erase. They must come in the order of the file.
    pub fn push(&mut self, mark: Mark) {
        assert!(mark.position >= self.last.position, "hits come in order");
        self.records += 1;
        put_varint(
            &mut self.distances,
            (mark.position - self.last.position) as i64,
        );
        put_varint(
            &mut self.distances,
            mark.offset.0.wrapping_sub(self.last.offset.0),
        );
        self.last = mark;
    }

    /// The records to erase, in the order of the file.
    pub fn iter(&self) -> impl Iterator<Item = Mark> {
        let mut input = Reader(&self.distances);
        let mut mark = Mark::default();
        std::iter::from_fn(move || {
            mark.position = mark.position + input.varlong().ok()? as u64;
            mark.offset = Offset(mark.offset.0.wrapping_add(input.varlong().ok()?));
            Some(mark)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_read_back_whatever_their_offsets_are() {
        let all = [(0, 7), (0, 9), (3 << 32, i64::MAX), (3 << 32, -4)];
        let all = all.map(|(position, offset)| Mark {
            position: Position(position),
            offset: Offset(offset),
        });
        let mut marks = Marks::default();
        for mark in all {
            marks.push(mark);
        }
        assert_eq!(marks.iter().collect::<Vec<_>>(), all);
        assert_eq!(marks.records, 4);
    }
}
