//! A lost metadata log or quorum.
