//! One owner for every librdkafka object, and copies out of C memory.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::NonNull;
use std::time::Duration;

use crate::snapshot::Name;

/// Frees a librdkafka object on drop.
pub struct Owned<T> {
    pointer: NonNull<T>,
    destroy: unsafe extern "C" fn(*mut T),
}

impl<T> Owned<T> {
    /// # Safety
    /// `pointer` is null, or an object that nothing else owns and that `destroy` frees.
    pub unsafe fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        NonNull::new(pointer).map(|pointer| Self { pointer, destroy })
    }

    pub fn get(&self) -> *mut T {
        self.pointer.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: by the contract of `new`, and a value is dropped once.
        unsafe { (self.destroy)(self.pointer.as_ptr()) }
    }
}

/// # Safety
/// `pointer` is null or a C string.
pub unsafe fn text(pointer: *const c_char) -> Option<String> {
    // SAFETY: not null, so a C string by the contract.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}

/// # Safety
/// `first` is null, or points to `count` values that outlive `'a`.
pub unsafe fn slice<'a, T>(first: *const T, count: impl TryInto<usize>) -> &'a [T] {
    match count.try_into() {
        // SAFETY: not null, so `count` live values by the contract.
        Ok(count) if !first.is_null() => unsafe { std::slice::from_raw_parts(first, count) },
        _ => &[],
    }
}

/// Calls one of librdkafka's accessors that return an array of pointers and its length.
/// Null entries, which a short answer from a broker leaves, are passed over.
///
/// # Safety
/// `owner` is valid for `accessor`, and outlives the use of the result.
pub unsafe fn items<O, T>(
    owner: *const O,
    accessor: unsafe extern "C" fn(*const O, *mut usize) -> *mut *const T,
) -> Vec<*const T> {
    let mut count = 0;
    // SAFETY: the accessor sets `count` to the length of the array that it returns.
    let all = unsafe {
        let first = accessor(owner, &mut count);
        slice(first.cast_const(), count)
    };
    all.iter().copied().filter(|item| !item.is_null()).collect()
}

/// Copies topic names, sharing one allocation along a run of the same name.
#[derive(Default)]
pub struct Names(Option<Name>);

impl Names {
    /// # Safety
    /// `pointer` is null or a C string.
    pub unsafe fn copy(&mut self, pointer: *const c_char) -> Name {
        // SAFETY: not null, so a C string by the contract.
        let name = if pointer.is_null() { c"" } else { unsafe { CStr::from_ptr(pointer) } };
        match &self.0 {
            Some(last) if last.as_bytes() == name.to_bytes() => last.clone(),
            _ => self.0.insert(name.to_string_lossy().into()).clone(),
        }
    }
}

/// The empty name stands in for one that holds a NUL, and is refused by librdkafka or the broker.
pub fn c_name(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

/// Rounded up, so that a wait never ends early and spins. librdkafka allows an hour at most.
pub fn millis(duration: Duration) -> c_int {
    duration.as_micros().div_ceil(1000).min(3_600_000) as c_int
}

/// Room for an error text that librdkafka writes.
pub struct Message([u8; Self::SIZE]);

impl Message {
    pub const SIZE: usize = 512;

    pub fn new() -> Self {
        Self([0; Self::SIZE])
    }

    pub fn get(&mut self) -> *mut c_char {
        self.0.as_mut_ptr().cast()
    }

    pub fn text(&self) -> String {
        CStr::from_bytes_until_nul(&self.0).unwrap_or_default().to_string_lossy().into_owned()
    }
}
