//! A progress bar on a terminal, and a brake on the rate of reading.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub struct Meter {
    bar: Option<ProgressBar>,
    bytes_per_second: Option<u64>,
    bytes: AtomicU64,
    started: Instant,
}

impl Meter {
    /// `total_bytes` is asked only if there is a terminal to show it on.
    pub fn new(bytes_per_second: Option<u64>, total_bytes: impl FnOnce() -> u64) -> Self {
        let bar = std::io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template(
                "{wide_bar} {binary_bytes}/{binary_total_bytes}, {binary_bytes_per_sec}, {eta} left",
            );
            ProgressBar::new(total_bytes())
                .with_style(style.expect("the template is fixed"))
                .with_finish(ProgressFinish::AndClear)
        });
        Self { bar, bytes_per_second, bytes: AtomicU64::new(0), started: Instant::now() }
    }

    pub fn count(&self, bytes: u64) {
        self.bar.iter().for_each(|bar| bar.inc(bytes));
        if let Some(rate) = self.bytes_per_second {
            let due = Duration::from_secs_f64((self.bytes.fetch_add(bytes, Relaxed) + bytes) as f64 / rate as f64);
            std::thread::sleep(due.saturating_sub(self.started.elapsed()));
        }
    }
}
