//! Brings the metadata log back.
