//! Avro. A schema becomes a table of types, and a body is read by walking it.

mod files;
mod parse;
mod read;
mod table;

pub use table::Types;
