//! `write`, `rebuild-index` and `salvage`.
