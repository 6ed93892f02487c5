//! Leaving the page cache as it was found, so that a broker's consumers keep their warm pages.

use std::fs::{File, OpenOptions};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::guard::cached_pages;

/// The stretches of a local file that were not cached when it was opened. They leave the cache
/// as they are passed, and at the latest when this is dropped.
pub(super) struct ColdPages {
    file: File,
    stretches: Vec<Range<u64>>,
}

impl ColdPages {
    /// `None` if nothing of the file is cold, or if it lies on no local disk.
    pub fn of(path: &Path) -> Option<Self> {
        let file = OpenOptions::new()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(path)
            .ok()?;
        let len = file
            .metadata()
            .ok()
            .filter(|metadata| metadata.is_file() && metadata.len() > 0)?
            .len();
        let pages = cached_pages(&file, len).ok()?;
        let page_bytes = rustix::param::page_size() as u64;
        let mut stretches = Vec::new();
        let mut at = 0;
        // The lowest bit of each byte says whether that page is cached.
        for alike in pages.chunk_by(|a, b| a & 1 == b & 1) {
            let end = at + alike.len() as u64 * page_bytes;
            if alike[0] & 1 == 0 {
                stretches.push(at..end);
            }
            at = end;
        }
        if stretches.is_empty() {
            return None;
        }
        Some(Self { file, stretches })
    }

    /// Takes the cold pages within these bytes out of the cache.
    pub fn evict(&self, passed: Range<u64>) {
        let first = self
            .stretches
            .partition_point(|cold| cold.end <= passed.start);
        for cold in self.stretches[first..]
            .iter()
            .take_while(|cold| cold.start < passed.end)
        {
            let start = cold.start.max(passed.start);
            // A length of 0 would mean the whole rest of the file.
            #[cfg(target_os = "linux")]
            if let Some(len) =
                std::num::NonZeroU64::new(cold.end.min(passed.end).saturating_sub(start))
            {
                let _ =
                    rustix::fs::fadvise(&self.file, start, Some(len), rustix::fs::Advice::DontNeed);
            }
        }
    }
}

impl Drop for ColdPages {
    fn drop(&mut self) {
        self.evict(0..u64::MAX);
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::store::{Access, Store};
    use crate::types::Position;

    #[test]
    fn warm_pages_stay_and_cold_ones_go_again() {
        const LEN: u64 = 16 << 20;
        // The temporary directory may be in memory, where no page is ever cold.
        let mut file =
            tempfile::NamedTempFile::new_in(std::env::current_exe().unwrap().parent().unwrap())
                .unwrap();
        for _ in 0..LEN >> 12 {
            file.write_all(&[7; 4096]).unwrap();
        }
        file.as_file().sync_all().unwrap();
        rustix::fs::fadvise(
            &file,
            0,
            std::num::NonZeroU64::new(LEN / 2),
            rustix::fs::Advice::DontNeed,
        )
        .unwrap();
        let cached = || {
            cached_pages(file.as_file(), LEN)
                .unwrap()
                .iter()
                .map(|page| page & 1)
                .collect::<Vec<_>>()
        };
        let before = cached();
        for access in [Access::Map, Access::Read] {
            let store = Store::anywhere(access, Default::default());
            store.pace().spare_cache();
            let source = store.open(file.path()).unwrap();
            assert!(
                source
                    .read(|window| Ok(!window.get(Position::START, LEN as usize)?.contains(&0)))
                    .unwrap()
            );
            drop(source);
            assert!(cached() == before);
        }
    }
}
