//! The plan of an erasure.
