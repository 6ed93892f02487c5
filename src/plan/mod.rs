//! From problems to plans that put them right. `disk` carries out each change, so that it can be taken back.

mod checkpoints;
pub mod erase;
pub mod free;
pub mod planner;
pub mod quorum;
pub mod rebuild;
pub mod restore;
pub mod salvage;
pub mod step;
