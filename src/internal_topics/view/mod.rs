//! Typed views of decoded records, for the code that rebuilds a state from them.
//!
//! Only this module names a record's fields in text. A name or a type that the table does not have
//! is a bug, and panics: it never reads as 0. A field that the record's version lacks has the
//! table's default, as in Kafka.

mod fields;
pub mod groups;
pub mod metadata;
pub mod quorum;
pub mod remote;
pub mod transactions;
