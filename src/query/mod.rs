//! One module for each question that can be asked of a broker's files. Nothing here decides what
//! counts as damage, prints, or writes.

pub mod diff;
pub mod dump;
pub mod export;
pub mod filter;
pub mod grep;
pub mod groups;
pub mod kept;
pub mod layout;
pub mod lookup;
pub mod ls;
pub mod merge;
pub mod outlet;
pub mod records;
pub mod remains;
pub mod rows;
pub mod schemas;
pub mod stats;
pub mod transactions;
pub mod undecoded;
pub mod visibility;

/// For `#[serde(serialize_with)]`: a path as every JSON line spells it.
pub fn path_as_text<S: serde::Serializer>(
    path: &std::path::Path,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&crate::store::or_current(path).to_string_lossy())
}
