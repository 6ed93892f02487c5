//! Plans that put a partition right. `disk` carries them out.

pub mod rebuild;
pub mod salvage;
