//! Every command must tell the same story about a damaged partition, and that story must be true.

mod answers;
mod changing;
mod faults;
mod harm;
mod random;
mod story;
