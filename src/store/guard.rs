//! Memory maps that cannot kill the process.
//!
//! Touching a mapped page that was truncated away, or that the disk cannot read, raises SIGBUS.
//! The handler maps zeros over the rest of that mapping and notes where the fault was.
//! `Source::read` asks for that note before it lets a result out, so those zeros never pass for
//! data.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io;
use std::sync::Once;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use memmap2::{Mmap, MmapOptions};

/// Where one mapping lies. The handler can take no lock, so these are plain atomics.
struct Slot {
    /// 0 while the slot is free.
    start: AtomicUsize,
    /// 0 until the slot is ready.
    end: AtomicUsize,
    /// The address of the lowest fault, or `usize::MAX`.
    fault: AtomicUsize,
}

static SLOTS: [Slot; 1024] = [const {
    Slot {
        start: AtomicUsize::new(0),
        end: AtomicUsize::new(0),
        fault: AtomicUsize::new(usize::MAX),
    }
}; 1024];
static PAGE_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Whether a SIGBUS with this code comes from an access of this thread, which is made again when
/// the handler returns. One that another process sent does not, nor does the kernel's early warning
/// of bad memory.
fn is_fault(code: c_int) -> bool {
    // The access met memory that the hardware has found corrupt.
    #[cfg(target_os = "linux")]
    if code == libc::BUS_MCEERR_AR {
        return true;
    }
    [libc::BUS_ADRALN, libc::BUS_ADRERR, libc::BUS_OBJERR].contains(&code)
}

extern "C" fn on_sigbus(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t` to a handler installed with `SA_SIGINFO`.
    let (code, address) = unsafe { ((*info).si_code, (*info).si_addr().addr()) };
    // Any other signal must not switch the guard off.
    if !is_fault(code) {
        return;
    }
    for slot in &SLOTS {
        let start = slot.start.load(SeqCst);
        let end = slot.end.load(SeqCst);
        if start != 0 && (start..end).contains(&address) && start == slot.start.load(SeqCst) {
            slot.fault.fetch_min(address, SeqCst);
            let page = address & !(PAGE_BYTES.load(SeqCst) - 1);
            let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_FIXED;
            // SAFETY: the range lies within a mapping of ours, which the faulting thread has
            // borrowed.
            if unsafe {
                libc::mmap(
                    page as *mut c_void,
                    end - page,
                    libc::PROT_READ,
                    flags,
                    -1,
                    0,
                )
            } != libc::MAP_FAILED
            {
                return;
            }
        }
    }
    // The fault is in no map of ours, so it is left to happen again and end the process.
    // SAFETY: `signal` may be called in a handler.
    unsafe { libc::signal(libc::SIGBUS, libc::SIG_DFL) };
}

fn install_handler() {
    PAGE_BYTES.store(rustix::param::page_size(), SeqCst);
    // SAFETY: all zeros is a valid `sigaction`, and the handler uses only atomics and system calls.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_sigbus as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(libc::SIGBUS, &action, std::ptr::null_mut());
    }
}

/// A mapped file whose pages read as zeros, and note a fault, once they cannot be read.
pub(super) struct GuardedMap {
    map: Mmap,
    slot: &'static Slot,
}

impl GuardedMap {
    /// Maps a part of a file, and installs the signal handler at the first use.
    pub fn new(file: &File, from: u64, len: u64) -> io::Result<Self> {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(install_handler);
        // SAFETY: another process may change the file. Every read of the map is bounds-checked
        // against `len`, no result rests on a byte staying the same, and a lost page is handled
        // above.
        let map = unsafe {
            MmapOptions::new()
                .offset(from)
                .len(len.try_into().map_err(io::Error::other)?)
                .map(file)
        }?;
        let start = map.as_ptr().addr();
        let slot = SLOTS.iter().find(|slot| {
            slot.start
                .compare_exchange(0, start, SeqCst, SeqCst)
                .is_ok()
        });
        let slot = slot.ok_or_else(|| io::Error::other("too many files are mapped"))?;
        slot.fault.store(usize::MAX, SeqCst);
        slot.end.store(start + map.len(), SeqCst);
        Ok(Self { map, slot })
    }

    /// The mapped bytes. They count only if no fault is noted afterwards.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    /// The first byte that could not be read. From its page on, the map shows zeros.
    pub fn fault(&self) -> Option<u64> {
        let address = self.slot.fault.load(SeqCst);
        if address == usize::MAX {
            return None;
        }
        Some((address - self.map.as_ptr().addr()) as u64)
    }

    /// Unmaps the pages of a stretch that has been read. That keeps the resident size flat, and
    /// shares among threads what would be one long `munmap` at the end.
    pub fn release(&self, start: usize, len: usize) {
        // Beyond the map, this advice would wipe out other memory of the process.
        let len = len.min(self.map.len().saturating_sub(start));
        if len == 0 {
            return;
        }
        // SAFETY: the range lies within the mapping. That is read-only and shared, so a later read
        // finds the same bytes again.
        let _ = unsafe {
            self.map
                .unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, start, len)
        };
    }
}

impl Drop for GuardedMap {
    fn drop(&mut self) {
        self.slot.end.store(0, SeqCst);
        self.slot.start.store(0, SeqCst);
    }
}

/// A byte for each page of the file, whose lowest bit says whether the page is cached. Linux calls
/// every page cached for a user who neither owns the file nor may write to it.
pub(super) fn cached_pages(file: &File, len: u64) -> io::Result<Vec<u8>> {
    // SAFETY: no byte of this map is ever read.
    let map = unsafe {
        MmapOptions::new()
            .len(len.try_into().map_err(io::Error::other)?)
            .map(file)
    }?;
    let mut pages = vec![0; map.len().div_ceil(rustix::param::page_size())];
    // SAFETY: the range is the map's, and `pages` has a byte for each of its pages.
    match unsafe {
        libc::mincore(
            map.as_ptr().cast_mut().cast(),
            map.len(),
            pages.as_mut_ptr().cast(),
        )
    } {
        0 => Ok(pages),
        _ => Err(io::Error::last_os_error()),
    }
}

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on, a first SIGINT or SIGTERM is only noted, so that a writer can tidy up. A second
/// ends the process.
pub fn note_interruptions() {
    extern "C" fn note(_: c_int) {
        IS_INTERRUPTED.store(true, SeqCst);
    }
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: all zeros is a valid `sigaction`, and the handler only stores to an atomic.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = note as *const () as usize;
            action.sa_flags = libc::SA_RESETHAND | libc::SA_RESTART;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// Whether such a signal has come.
pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(SeqCst)
}

/// Makes a write beyond `ulimit -f` fail as on a full disk, where it would kill the process.
pub fn survive_file_size_limit() {
    // SAFETY: ignoring a signal installs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn corrupt_memory_under_an_access_is_a_fault_and_a_sent_signal_is_none() {
        assert!(is_fault(libc::BUS_MCEERR_AR) && is_fault(libc::BUS_ADRERR));
        assert!(!is_fault(libc::BUS_MCEERR_AO) && !is_fault(libc::SI_USER));
    }

    #[test]
    fn a_release_beyond_the_map_touches_nothing_else() {
        const LEN: usize = 1 << 20;
        // The kernel usually puts a new map right below the one before it.
        let mut neighbour = memmap2::MmapMut::map_anon(LEN).unwrap();
        neighbour.fill(7);
        let file = tempfile::tempfile().unwrap();
        file.set_len(LEN as u64).unwrap();
        let map = GuardedMap::new(&file, 0, LEN as u64).unwrap();
        map.release(0, 2 * LEN);
        map.release(LEN + 4096, 4096);
        map.release(usize::MAX, usize::MAX);
        assert!(neighbour.iter().all(|byte| *byte == 7));
    }
}
