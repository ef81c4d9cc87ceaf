//! A library for `LD_PRELOAD` that widens races with librdkafka's threads. Tests build it with `rustc`.
//!
//! Each thread of ours sleeps after it lets go of one of librdkafka's read-write locks, as if the
//! scheduler had put it aside just then.

use std::ffi::{c_char, c_int, c_void};
use std::sync::OnceLock;
use std::time::Duration;

type Unlock = unsafe extern "C" fn(*mut c_void) -> c_int;

const RTLD_NEXT: isize = -1;
const PR_GET_NAME: c_int = 16;

unsafe extern "C" {
    fn dlsym(handle: isize, name: *const c_char) -> Option<Unlock>;
    fn prctl(option: c_int, ...) -> c_int;
}

/// # Safety
/// `lock` is valid for the C library's function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pthread_rwlock_unlock(lock: *mut c_void) -> c_int {
    static REAL: OnceLock<Unlock> = OnceLock::new();
    let mut thread = [0_u8; 16];
    // SAFETY: the C library has the function with this signature, and a thread's name takes 16 bytes at most.
    let result = unsafe {
        prctl(PR_GET_NAME, thread.as_mut_ptr());
        REAL.get_or_init(|| dlsym(RTLD_NEXT, c"pthread_rwlock_unlock".as_ptr()).expect("the C library"))(lock)
    };
    if !thread.starts_with(b"rdk:") && is_connecting() {
        std::thread::sleep(Duration::from_millis(5));
    }
    result
}

/// OpenSSL takes thousands of such locks while the first client is made, and no race lies there.
fn is_connecting() -> bool {
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    threads.filter_map(|it| std::fs::read(it.path().join("comm")).ok()).any(|name| name.starts_with(b"rdk:broker"))
}
