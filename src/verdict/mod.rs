//! What is wrong in a broker's directories, and what its next start does about it.

pub use crate::facts::{Checked, Diagnosis, Verdict};
