//! Running out of memory, as under `ulimit -d`, is a failure with a message and status 2, and no
//! abort.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::Write;

/// The system refused this many bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the system refused {0} bytes of memory; raise `ulimit -d`, `ulimit -v` or the \
     container's limit"
)]
pub struct OutOfMemory(usize);

thread_local!(static MAY_FAIL: Cell<bool> = const { Cell::new(false) });

/// Makes room for `capacity` bytes in all, for a caller who can go on without them.
pub fn reserve(buffer: &mut Vec<u8>, capacity: usize) -> Result<(), OutOfMemory> {
    MAY_FAIL.set(true);
    let reserved = buffer.try_reserve_exact(capacity.saturating_sub(buffer.len()));
    MAY_FAIL.set(false);
    reserved.map_err(|_| OutOfMemory(capacity))
}

#[inline]
fn granted(memory: *mut u8, bytes: usize) -> *mut u8 {
    if memory.is_null() && !MAY_FAIL.get() {
        give_up(bytes);
    }
    memory
}

/// To a repair this is like being killed, which its journal allows for.
#[cold]
fn give_up(bytes: usize) -> ! {
    let _ = writeln!(
        std::io::stderr(),
        "kdump: the command was not finished, because {}",
        OutOfMemory(bytes)
    );
    // SAFETY: this ends the process at once, and runs no code that might allocate.
    unsafe { libc::_exit(2) }
}

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: each call is passed on to the system's allocator, and its result is passed back.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        granted(unsafe { System.realloc(memory, layout, bytes) }, bytes)
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}
