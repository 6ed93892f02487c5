//! Users' payloads: Avro, Protobuf and JSON, and the registry that holds their schemas.
//!
//! A reader walks a body once and tells a [`Sink`] what it meets. One sink writes JSON, and another
//! fills the columns of an export, so the two cannot disagree.

mod avro;
mod branches;
mod encoding;
mod fault;
mod framing;
mod input;
pub mod json;
mod json_schema;
mod lens;
#[cfg_attr(not(feature = "protobuf"), path = "protobuf/absent.rs")]
mod protobuf;
pub mod registry;
mod schema;
mod schema_file;
pub mod shape;
pub mod sink;
mod source;
mod tally;
pub mod text;
pub mod trial;

pub use branches::Branches;
pub use encoding::Encoding;
pub use fault::Fault;
pub use framing::{Carrier, Framing, Named, SchemaId, Side, looks_framed};
#[cfg(feature = "parquet")]
pub use lens::Used;
pub use lens::{Decoding, Failure, Lens, Unshown};
pub use schema::Schema;
pub use schema_file::SchemaFile;
pub use tally::{Seen, Tally};
