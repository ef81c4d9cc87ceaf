//! A guard around `rd_kafka_buf_new_shadow`, which `build.rs` has librdkafka call in its place.
//!
//! librdkafka aborts the process on a member whose assignment is a single byte, which any client of
//! the group can write. Given two bytes instead, it reports the assignment as damaged.

use std::ffi::c_void;

type Free = Option<unsafe extern "C" fn(*mut c_void)>;

unsafe extern "C" {
    fn rd_kafka_buf_new_shadow(bytes: *const u8, size: usize, free: Free) -> *mut c_void;
}

/// # Safety
/// The arguments are valid for `rd_kafka_buf_new_shadow`.
#[unsafe(export_name = "laglens_rd_kafka_buf_new_shadow")]
unsafe extern "C" fn new_shadow(bytes: *const u8, size: usize, free: Free) -> *mut c_void {
    static VERSION_ALONE: [u8; 2] = [0; 2];
    let (bytes, size) = if size == 1 && free.is_none() { (VERSION_ALONE.as_ptr(), 2) } else { (bytes, size) };
    // SAFETY: without `free` the bytes are only borrowed and read, and ours are static.
    unsafe { rd_kafka_buf_new_shadow(bytes, size, free) }
}
