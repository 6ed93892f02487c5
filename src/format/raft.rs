//! The metadata quorum's own files and control records.
