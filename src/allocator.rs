//! The program's allocator: the system's, but running out ends Cinder with a message and exit code 2 instead of an abort.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

const MESSAGE: &[u8] =
    b"error: Cinder ran out of memory; raise its limit, or use a shorter recording. Any target has been let go of\n";

struct Exiting;

#[global_allocator]
static ALLOCATOR: Exiting = Exiting;

fn or_exit(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        // Standard error has no buffer, so this allocates nothing. Exiting closes the connections to a target.
        _ = std::io::stderr().write_all(MESSAGE);
        std::process::exit(2);
    }
    block
}

// SAFETY: every call goes to the system's allocator unchanged, and none unwinds.
unsafe impl GlobalAlloc for Exiting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        or_exit(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
