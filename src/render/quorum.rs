//! The plan that brings the metadata log back.
