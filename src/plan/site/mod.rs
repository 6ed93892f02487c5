//! The machines on which a plan is carried out. Each has its own locks and its own journal.
//!
//! With nodes on other hosts, the undo directory has one folder for each machine, which lies on
//! that machine. Each stage of a run is done on all machines before the next begins: the locks, the
//! guards, each commit, and the end.

mod far;
mod local;
mod roster;
mod serving;
mod shipping;
mod sites;
mod undoing;

pub use local::{Ending, Guarding, Order};
pub use serving::Server;
pub use sites::Sites;
pub use undoing::undo;
