//! Which voter can lead the metadata log.
