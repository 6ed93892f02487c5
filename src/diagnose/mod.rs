//! The former paths of `facts` and `verdict`.

#![allow(unused_imports)]

pub use crate::facts::{Checker, Run, Sightings, indexes, lone_index, owners};
pub use crate::verdict::{Checked, Diagnosis, Verdict};
