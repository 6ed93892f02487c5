//! Protobuf. Text and descriptors become declarations, and those are linked into a table of
//! messages. A body is read by walking that table, without building a message first.

mod built_in;
mod choose;
mod declared;
mod descriptor;
mod files;
mod link;
mod parse;
mod read;
mod shape;
mod table;
mod tokens;
mod well_known;
mod wire;

pub use table::Messages;
