//! What a new log corrects, takes from other copies, leaves out and loses, and what to do with the
//! copy that `salvage` has written.

mod detail;
mod summary;

pub use detail::{Fact, corrections, details, divergences, endings, fills, gap_words};
pub use summary::Summary;
