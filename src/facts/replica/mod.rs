//! A copy of a partition in outline, so that it can be compared with the other replicas.

mod copy;
mod keys;
mod outline;
mod records;

pub use copy::{Replica, outliner_for, while_it_changes};
pub use keys::{KeyState, Keys};
#[cfg(test)]
pub use outline::EpochStart;
pub use outline::{HoleCause, Mark, Outline, Outliner};
pub use records::RecordDiff;
