//! Error codes as integers.
//!
//! rdkafka's enum lacks codes that brokers send, and to hold one of those in a Rust enum is
//! undefined behaviour. So every function that passes on a broker's code is declared again here.

use std::ffi::{c_char, c_int};

use rdkafka::bindings as rd;

use super::owned::{Owned, text};
use crate::kafka::api::ErrorCode;

unsafe extern "C" {
    fn rd_kafka_err2str(code: c_int) -> *const c_char;
    fn rd_kafka_error_code(error: *const rd::rd_kafka_error_t) -> c_int;
    fn rd_kafka_event_error(event: *mut rd::rd_kafka_event_t) -> c_int;
}

pub fn error_text(code: ErrorCode) -> String {
    // SAFETY: it takes any integer, and returns a static or thread-local C string.
    unsafe { text(rd_kafka_err2str(code.0)) }.unwrap_or_default()
}

/// # Safety
/// `field` points to the `err` field of a live struct.
pub unsafe fn check_field(field: *const rd::rd_kafka_resp_err_t) -> Result<(), ErrorCode> {
    // SAFETY: the enum is `repr(i32)`, and reading it as an integer accepts every value.
    ErrorCode(unsafe { field.cast::<i32>().read() }).check()
}

/// # Safety
/// `error` is null or a live error object.
pub unsafe fn check_borrowed(error: *const rd::rd_kafka_error_t) -> Result<(), ErrorCode> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: live by the contract.
    ErrorCode(unsafe { rd_kafka_error_code(error) }).check()
}

/// # Safety
/// `error` is null or an error object that the caller owns.
pub unsafe fn check_owned(error: *mut rd::rd_kafka_error_t) -> Result<(), ErrorCode> {
    // SAFETY: ours to free by the contract, and live until the owner drops.
    unsafe {
        let _owner = Owned::new(error, rd::rd_kafka_error_destroy);
        check_borrowed(error)
    }
}

pub fn check_event(event: &Owned<rd::rd_kafka_event_t>) -> Result<(), ErrorCode> {
    // SAFETY: the event is live.
    ErrorCode(unsafe { rd_kafka_event_error(event.get()) }).check()
}
