//! A library for `LD_PRELOAD` that moves laglens's wall clock by `CLOCK_SHIFT` seconds. Tests build it with `rustc`.
//!
//! libfaketime would also move the end of each of librdkafka's waits, which then lasts minutes.

use std::ffi::{c_char, c_int};

/// The seconds and nanoseconds of a `timespec` on 64-bit Linux.
type Time = [i64; 2];

const RTLD_NEXT: isize = -1;
const CLOCK_REALTIME: c_int = 0;

unsafe extern "C" {
    fn dlsym(handle: isize, name: *const c_char) -> Option<unsafe extern "C" fn(c_int, &mut Time) -> c_int>;
}

#[unsafe(no_mangle)]
pub extern "C" fn clock_gettime(clock: c_int, time: &mut Time) -> c_int {
    // SAFETY: the C library has the function with this signature.
    let result = unsafe { dlsym(RTLD_NEXT, c"clock_gettime".as_ptr()).expect("the C library")(clock, time) };
    if clock == CLOCK_REALTIME {
        time[0] += std::env::var("CLOCK_SHIFT").ok().and_then(|seconds| seconds.parse().ok()).unwrap_or(0);
    }
    result
}
