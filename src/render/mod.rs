//! Values as text, tables and JSON. Nothing here opens a file or knows a stream.

pub mod buffer;
pub mod cluster;
pub mod coordinators;
pub mod decoder;
pub mod diff;
pub mod entries;
pub mod erase;
pub mod explain;
pub mod export;
pub mod free;
pub mod grep;
pub mod groups;
pub mod json;
pub mod junit;
pub mod kafka;
pub mod kafka_tools;
pub mod kcat;
pub mod lookup;
pub mod ls;
pub mod metrics;
pub mod offset_map;
pub mod problem;
pub mod quorum;
pub mod rebuild;
pub mod record_json;
pub mod record_table;
mod remedy;
pub mod repair;
pub mod replicas;
pub mod salvage;
pub mod schemas;
pub mod screen;
pub mod stats;
pub mod table;
pub mod verdict;
pub mod words;
pub mod write;

/// One result of a command, in each of its forms.
pub trait Report {
    /// Its JSON line.
    fn json(&self) -> crate::lines::JsonLine;
    /// Its text, laid out for a terminal.
    fn show(&self, screen: &mut screen::Screen) {
        for line in self.text().lines() {
            screen.item(0, line);
        }
    }
    /// The title and the content of each cell of its row.
    fn cells(&self) -> Vec<(&'static str, String)>;
    /// Its text, for a pipe.
    fn text(&self) -> String;
}
