//! The count of the records that did not decode, with an example for each schema.

use crate::decode::Failure;
use crate::types::Offset;

/// Bytes that only look framed can name any number of schemas.
const MOST_GROUPS: usize = 20;

/// The failures of one schema, on one side.
#[derive(Clone, Debug)]
pub struct Group {
    pub records: u64,
    /// The partition, the offset and the cause of the first.
    pub partition: String,
    pub offset: Offset,
    pub failure: Failure,
}

/// All the failures of a run.
#[derive(Clone, Debug, Default)]
pub struct Undecoded {
    /// Those of which an export lacks only a field are not counted here.
    pub records: u64,
    pub groups: Vec<Group>,
}

impl Undecoded {
    fn count(&mut self, records: u64, failure: Failure, place: impl FnOnce() -> (String, Offset)) {
        let is_alike = |group: &Group| {
            group.failure.side == failure.side
                && group.failure.named == failure.named
                && group.failure.is_partial == failure.is_partial
        };
        if let Some(group) = self.groups.iter_mut().find(|group| is_alike(group)) {
            group.records += records;
        } else if self.groups.len() < MOST_GROUPS {
            let (partition, offset) = place();
            self.groups.push(Group {
                records,
                partition,
                offset,
                failure,
            });
        }
    }

    /// Counts one record. `partition` gives the name of its partition.
    pub fn add(&mut self, partition: impl FnOnce() -> String, offset: Offset, failure: Failure) {
        self.records += u64::from(!failure.is_partial);
        self.count(1, failure, || (partition(), offset));
    }

    /// Counts the failures of a later stretch.
    pub fn add_all(&mut self, later: Self) {
        self.records += later.records;
        for group in later.groups {
            self.count(group.records, group.failure, || {
                (group.partition, group.offset)
            });
        }
    }
}
