//! Error codes as integers.
//!
//! rdkafka's enum lacks codes that brokers send, and to hold one of those in a Rust enum is
//! undefined behaviour. So every function that passes on a broker's code is declared again here.

use std::ffi::{c_char, c_int};

use rdkafka::bindings as rd;

use super::owned::{Owned, text};

unsafe extern "C" {
    fn rd_kafka_err2str(code: c_int) -> *const c_char;
    fn rd_kafka_error_code(error: *const rd::rd_kafka_error_t) -> c_int;
    fn rd_kafka_event_error(event: *mut rd::rd_kafka_event_t) -> c_int;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Code(pub i32);

impl Code {
    pub const BAD_MESSAGE: Self = Self(-199);
    pub const BAD_COMPRESSION: Self = Self(-198);
    pub const DESTROY: Self = Self(-197);
    pub const TRANSPORT: Self = Self(-195);
    pub const PARTITION_EOF: Self = Self(-191);
    pub const UNKNOWN_PARTITION: Self = Self(-190);
    pub const INVALID_ARG: Self = Self(-186);
    pub const TIMED_OUT: Self = Self(-185);
    pub const NOT_IMPLEMENTED: Self = Self(-170);
    pub const TIMED_OUT_QUEUE: Self = Self(-166);
    pub const UNSUPPORTED_FEATURE: Self = Self(-165);
    pub const PARTIAL: Self = Self(-158);
    pub const NO_ENTRY: Self = Self(-156);
    pub const UNDERFLOW: Self = Self(-155);
    pub const AUTO_OFFSET_RESET: Self = Self(-140);
    pub const DESTROY_BROKER: Self = Self(-137);
    pub const UNKNOWN_TOPIC_OR_PARTITION: Self = Self(3);
    pub const LEADER_NOT_AVAILABLE: Self = Self(5);
    pub const NOT_LEADER: Self = Self(6);
    pub const REQUEST_TIMED_OUT: Self = Self(7);
    pub const REPLICA_NOT_AVAILABLE: Self = Self(9);
    pub const COORDINATOR_LOADING: Self = Self(14);
    pub const COORDINATOR_NOT_AVAILABLE: Self = Self(15);
    pub const NOT_COORDINATOR: Self = Self(16);
    pub const INVALID_TOPIC: Self = Self(17);
    pub const UNKNOWN_MEMBER: Self = Self(25);
    pub const REBALANCE_IN_PROGRESS: Self = Self(27);
    pub const TOPIC_DENIED: Self = Self(29);
    pub const GROUP_DENIED: Self = Self(30);
    pub const CLUSTER_DENIED: Self = Self(31);
    pub const UNSUPPORTED_VERSION: Self = Self(35);
    pub const GROUP_NOT_FOUND: Self = Self(69);
    pub const FENCED_LEADER_EPOCH: Self = Self(74);
    pub const UNKNOWN_LEADER_EPOCH: Self = Self(75);
    pub const OFFSET_NOT_AVAILABLE: Self = Self(78);
    pub const GROUP_SUBSCRIBED: Self = Self(86);

    /// librdkafka's own codes are below -1, which is Kafka's UNKNOWN_SERVER_ERROR.
    pub fn is_local(self) -> bool {
        self.0 < -1
    }

    /// Whether librdkafka could not decode what it was sent.
    pub fn is_undecodable(self) -> bool {
        matches!(self, Self::BAD_MESSAGE | Self::BAD_COMPRESSION | Self::NOT_IMPLEMENTED | Self::UNDERFLOW)
    }

    /// Whether it shows that the broker answered. What is unsupported is known from the broker too.
    pub fn came_from_broker(self) -> bool {
        !self.is_local() || self.is_undecodable() || self == Self::UNSUPPORTED_FEATURE
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub code: Code,
    pub text: String,
}

impl From<Code> for Error {
    fn from(code: Code) -> Self {
        // SAFETY: takes any integer, and returns a static or thread-local C string.
        let text = unsafe { text(rd_kafka_err2str(code.0)) };
        Self { code, text: text.unwrap_or_default() }
    }
}

pub fn check(code: c_int) -> Result<(), Error> {
    if code == 0 { Ok(()) } else { Err(Code(code).into()) }
}

/// # Safety
/// `field` points to the `err` field of a live struct.
pub unsafe fn check_field(field: *const rd::rd_kafka_resp_err_t) -> Result<(), Error> {
    // SAFETY: the enum is `repr(i32)`, and reading it as an integer accepts every value.
    check(unsafe { field.cast::<i32>().read() })
}

/// # Safety
/// `error` is null or a live error object.
pub unsafe fn check_borrowed(error: *const rd::rd_kafka_error_t) -> Result<(), Error> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: live by the contract.
    unsafe { worded(rd_kafka_error_code(error), text(rd::rd_kafka_error_string(error))) }
}

/// # Safety
/// `error` is null or an error object that the caller owns.
pub unsafe fn check_owned(error: *mut rd::rd_kafka_error_t) -> Result<(), Error> {
    // SAFETY: ours to free by the contract, and live until the owner drops.
    unsafe {
        let _owner = Owned::new(error, rd::rd_kafka_error_destroy);
        check_borrowed(error)
    }
}

pub fn check_event(event: &Owned<rd::rd_kafka_event_t>) -> Result<(), Error> {
    // SAFETY: the event is live.
    unsafe {
        let code = rd_kafka_event_error(event.get());
        if code == 0 { Ok(()) } else { worded(code, text(rd::rd_kafka_event_error_string(event.get()))) }
    }
}

fn worded(code: c_int, text: Option<String>) -> Result<(), Error> {
    check(code).map_err(|error| match text {
        Some(text) if !text.is_empty() => Error { text, ..error },
        _ => error,
    })
}
