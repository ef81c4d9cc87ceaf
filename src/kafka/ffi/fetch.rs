//! Reading records by plain assignment, which neither joins a group nor commits.

use std::ffi::c_int;
use std::time::Duration;

use jiff::Timestamp;
use rdkafka::bindings::{self as rd, rd_kafka_timestamp_type_t as Kind};

use super::client::Client;
use super::error::{Code, Error, check, check_field};
use super::owned::{Owned, millis, text};
use super::partition_list::build;
use crate::snapshot::{Name, Read, Record, TimestampType};

unsafe extern "C" {
    // Declared again to return the code as an integer.
    fn rd_kafka_assign(client: *mut rd::rd_kafka_t, list: *const rd::rd_kafka_topic_partition_list_t) -> c_int;
}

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
                    Ok(Read::Record(Record { offset, timestamp: timestamp(millis, kind) }))
                }
                Err(error) if error.code == Code::PARTITION_EOF => Ok(Read::NothingBefore(offset)),
                Err(error) => Err(error),
            };
            let topic = text(rd::rd_kafka_topic_name((*message).rkt))?.into();
            Some(Fetched { topic, partition: (*message).partition, outcome })
        }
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
