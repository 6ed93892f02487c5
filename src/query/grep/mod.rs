//! A search of every record on a disk, whether or not a consumer can get it.
//!
//! [`Copies::find`] gives the directories, a [`Matcher`] holds the patterns, and [`Search::run`]
//! searches one directory.

mod clue;
mod copies;
mod hit;
mod inputs;
mod keys;
mod matcher;
mod search;

pub use copies::{Copies, TopicGlobs};
pub use hit::{Fields, Hidden, Hit, Test};
pub use inputs::{decodings_near, patterns_in};
pub use matcher::{Boundary, Matcher, Syntax};
pub use search::{Found, Note, Search};
