//! Takes records out of a log.
