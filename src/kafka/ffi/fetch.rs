//! Reading records by plain assignment, which neither joins a group nor commits.

use std::ffi::{CStr, c_int, c_void};
use std::ptr;
use std::time::Duration;

use jiff::Timestamp;
use rdkafka::bindings::{self as rd, rd_kafka_timestamp_type_t as Kind};

use super::client::Client;
use super::error::{Code, Error, check, check_field};
use super::owned::{Owned, millis, slice, text};
use super::partition_list::build;
use crate::snapshot::{Content, Excerpt, Name, Read, Record, TimestampType};

unsafe extern "C" {
    // Declared again to return the code as an integer.
    fn rd_kafka_assign(client: *mut rd::rd_kafka_t, list: *const rd::rd_kafka_topic_partition_list_t) -> c_int;
}

/// How much of a record is copied out.
const NAME_BYTES: usize = 128;
const VALUE_BYTES: usize = 512;
const MOST_HEADERS: usize = 20;

pub struct Fetched {
    pub topic: Name,
    pub partition: i32,
    pub outcome: Result<Read, Error>,
}

impl Client {
    /// Replaces what is being read. Whatever was fetched for the old assignment is dropped.
    pub fn assign(&self, starts: &[(Name, i32, i64)]) -> Result<(), Error> {
        let list = build(starts.iter().map(|(topic, partition, offset)| (&**topic, *partition, *offset)))?;
        // SAFETY: the handle and the list are live, and both calls copy what they need.
        unsafe {
            // A pause outlasts the assignment in which it was made.
            rd::rd_kafka_resume_partitions(self.handle.get(), list.get());
            check(rd_kafka_assign(self.handle.get(), list.get()))
        }
    }

    pub fn pause(&self, topic: &str, partition: i32) {
        if let Ok(list) = build([(topic, partition, 0)].into_iter()) {
            // SAFETY: the handle and the list are live. The result is always success.
            unsafe { rd::rd_kafka_pause_partitions(self.handle.get(), list.get()) };
        }
    }

    /// `None` when the time is up, or for news of no partition, such as that the broker will
    /// not let us use the private group.
    pub fn fetch(&self, timeout: Duration) -> Option<Fetched> {
        // SAFETY: the queue is live. The message is ours to free, and its topic lives as long
        // as it does. No reference to it is made, as its `err` may be no valid Rust enum.
        unsafe {
            let message = rd::rd_kafka_consume_queue(self.records.get(), millis(timeout));
            let _owner = Owned::new(message, rd::rd_kafka_message_destroy)?;
            if (*message).rkt.is_null() {
                return None;
            }
            let offset = (*message).offset;
            let outcome = match check_field(&raw const (*message).err) {
                Ok(()) => {
                    let mut kind = Kind::RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
                    let millis = rd::rd_kafka_message_timestamp(message, &mut kind);
                    let (content, size) = content(message);
                    Ok(Read::Record(Record {
                        offset,
                        timestamp: timestamp(millis, kind),
                        size,
                        content: Some(content.into()),
                    }))
                }
                Err(error) if error.code == Code::PARTITION_EOF => Ok(Read::NothingBefore(offset)),
                Err(error) => Err(error),
            };
            let topic = text(rd::rd_kafka_topic_name((*message).rkt))?.into();
            Some(Fetched { topic, partition: (*message).partition, outcome })
        }
    }
}

/// Also gives the record's size.
///
/// # Safety
/// `message` is a live record.
unsafe fn content(message: *const rd::rd_kafka_message_t) -> (Content, usize) {
    // SAFETY: the key, value and headers live as long as the message, and have the stated sizes.
    unsafe {
        let excerpt = |bytes: *mut c_void, size: usize, limit| {
            (!bytes.is_null()).then(|| Excerpt::of(slice(bytes.cast(), size), limit))
        };
        let mut content = Content {
            key: excerpt((*message).key, (*message).key_len, NAME_BYTES),
            value: excerpt((*message).payload, (*message).len, VALUE_BYTES),
            header_names: Vec::new(),
        };
        let mut size = (*message).key_len + (*message).len;
        let mut headers = ptr::null_mut();
        rd::rd_kafka_message_headers(message, &mut headers);
        for index in 0..if headers.is_null() { 0 } else { rd::rd_kafka_header_cnt(headers) } {
            let (mut name, mut value, mut value_size) = (c"".as_ptr(), ptr::null(), 0);
            rd::rd_kafka_header_get_all(headers, index, &mut name, &mut value, &mut value_size);
            let name = CStr::from_ptr(name).to_bytes();
            size += name.len() + value_size;
            content.header_names.extend((index < MOST_HEADERS).then(|| Excerpt::of(name, NAME_BYTES)));
        }
        (content, size)
    }
}

/// Producers that set no time send -1, and some send 0.
fn timestamp(millis: i64, kind: Kind) -> Option<(Timestamp, TimestampType)> {
    let kind = match kind {
        Kind::RD_KAFKA_TIMESTAMP_CREATE_TIME => TimestampType::CreateTime,
        Kind::RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME => TimestampType::LogAppendTime,
        Kind::RD_KAFKA_TIMESTAMP_NOT_AVAILABLE => return None,
    };
    let time = Timestamp::from_millisecond(millis).ok().filter(|_| millis > 0)?;
    Some((time, kind))
}
