//! The sizes of topics, partitions and segments, and what holds their data back.

pub mod advice;
pub mod answer;
pub mod items;
mod lines;
mod words;
