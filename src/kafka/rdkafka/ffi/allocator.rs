//! Keeps a long run from growing with each outage.
//!
//! glibc has up to eight pools of memory for each core, and each pool keeps what was freed in it. An outage ends the
//! clients, and the threads of the next ones take other pools. Other systems' allocators are left as they are.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::c_int;

    pub const M_ARENA_MAX: c_int = -8;

    // SAFETY: these are glibc's signatures. Both calls take any value, and their own locks.
    unsafe extern "C" {
        pub safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
        pub safe fn malloc_trim(keep: usize) -> c_int;
    }
}

/// Threads that start after this share one pool.
pub fn use_one_memory_pool() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::mallopt(glibc::M_ARENA_MAX, 1);
}

pub fn return_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::malloc_trim(0);
}
