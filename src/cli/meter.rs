//! A progress bar on a terminal.

use std::io::IsTerminal;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::format::names::FileKind;
use crate::log::partition::Partition;
use crate::store::Store;

/// A run that ends sooner shows no bar, which would only flash.
const QUIET_START: Duration = Duration::from_millis(300);

const TEMPLATE: &str =
    "{wide_bar} {binary_bytes}/{binary_total_bytes}, {binary_bytes_per_sec}, {eta} left";

/// The place on the terminal where a bar is drawn.
static PLACE: OnceLock<MultiProgress> = OnceLock::new();

/// Takes the bar off the terminal while `print` writes there.
pub fn aside<T>(print: impl FnOnce() -> T) -> T {
    match PLACE.get() {
        Some(place) => place.suspend(print),
        None => print(),
    }
}

/// The bar leaves the screen when this is dropped.
pub struct Meter(Option<ProgressBar>);

impl Meter {
    /// Shows how much of these partitions the store has read, if there is a terminal for that.
    pub fn over<'a>(partitions: impl Iterator<Item = &'a Partition>, store: &Store) -> Self {
        if !std::io::stderr().is_terminal() {
            return Self(None);
        }
        let mut all_bytes = 0;
        for partition in partitions {
            for number in partition.selected() {
                all_bytes += store.len_of(&partition.path(number, FileKind::Log));
            }
        }
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is fixed");
        let bar = ProgressBar::new(all_bytes).with_style(style);
        let bar = PLACE.get_or_init(MultiProgress::new).add(bar);
        let shown = bar.clone();
        let read_bytes = AtomicU64::new(0);
        store.pace().watch(move |bytes| {
            let total = read_bytes.fetch_add(bytes, Relaxed) + bytes;
            if shown.elapsed() > QUIET_START && !shown.is_finished() {
                // Some bytes are read twice, as in the search for aborted transactions.
                shown.set_position(total.min(all_bytes));
            }
        });
        Self(Some(bar))
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if let Some(bar) = &self.0
            && bar.elapsed() > QUIET_START
        {
            bar.finish_and_clear();
        }
    }
}
