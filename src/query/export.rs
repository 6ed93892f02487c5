//! Records on their way to files.
