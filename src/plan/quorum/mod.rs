//! Brings a cluster back when its metadata log or its quorum is lost.
//!
//! [`gather`] reads one node. [`plan`] is a pure function from all nodes' facts to the changes of
//! files on each. It takes the first of these ways that works:
//!
//! | Method | When | What each node gets |
//! |---|---|---|
//! | Mend | The copies have every record between them | The newest snapshot, and the log after it |
//! | Replay | A stretch is lost on all copies | One new snapshot, of what is left and of the disks |
//! | Rebuild | No copy is left | One new snapshot, of the disks |
//!
//! A mended log also becomes one new snapshot if the voters change, or a node has lost its
//! replicas.

mod changes;
mod correction;
mod decide;
mod disks;
mod facts;
mod gather;
mod image;
mod merge;
mod outcome;
mod read_data;
mod read_log;
mod records;
mod snapshot;
mod survey;

pub use decide::{is_needed, plan};
pub use facts::{Detail, NodeFacts};
pub use gather::{gather, gather_source};
pub use outcome::{FileChange, Method, NodeChanges, Note, Obstacle, Outcome, Plan, Work};
pub use survey::Options;
