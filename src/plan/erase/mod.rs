//! Taking chosen records out of a log, and leaving every other one as it is.
//!
//! [`Survey::of`] searches one directory for the [`Target`]. Its [`Erasure`] writes the files that
//! hold a match again, and then searches them once more as proof.

mod marks;
mod revivals;
mod rewrite;
mod survey;
mod target;
mod thin;

pub use revivals::{Revival, Revivals};
pub use rewrite::Erasure;
pub use survey::{Remnant, Spared, Survey};
pub use target::{Content, Target};
