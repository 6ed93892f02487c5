//! Making room on a full disk, with the broker down.
//!
//! Files go in the order of what they cost: leftovers, then segments that retention would delete at
//! the next start, then the oldest of the other segments. Only as many go as are needed.

mod for_good;
mod freeing;
mod leftovers;
mod oldest;
mod shortage;

pub use for_good::delete_for_good;
pub use freeing::{Freeing, Holder, Reason};
pub use oldest::LeftAlone;
pub use shortage::{Request, Shortage, shortages};
