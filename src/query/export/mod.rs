//! Records as the files of a table: which columns they get, and the way from rows to files. How a
//! file is encoded, and where it is put, are left to the caller.

#[cfg(feature = "parquet")]
pub mod columns;
mod table;
mod writer;

pub use table::{Exported, Extras, Folder, Table};
pub use writer::{Writer, Written};
