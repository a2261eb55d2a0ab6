//! The program's allocator: the system's, except that running out of memory is an error and not an abort.
//! Stable Rust has no other hook for that. It is no part of the library, whose users choose their own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

pub struct ExitWhenFull;

#[inline(always)]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() { exit() } else { memory }
}

#[cold]
fn exit() -> ! {
    // Nothing here allocates. The lock is never released, so that only one thread reports.
    let mut errors = std::io::stderr().lock();
    let _ = errors.write_all(
        b"error: the system refused more memory\n\
          help: raise the limit, or lower --memory so that more rows go to disk; failing that, use fewer columns, levels or groups\n",
    );
    std::process::exit(1)
}

// SAFETY: each method passes its arguments to `System` unchanged, returns its result or never returns, and cannot unwind.
unsafe impl GlobalAlloc for ExitWhenFull {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}
