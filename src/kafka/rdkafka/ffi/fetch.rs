//! Reading records by topic, partition and offset, outside any consumer group.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_void};

use std::ptr;
use std::time::Duration;

use jiff::Timestamp;
use rdkafka::bindings::{self as rd, rd_kafka_timestamp_type_t as Kind};

use super::client::Client;
use super::error::check_field;
use super::owned::{Owned, c_name, millis, slice, text};
use crate::kafka::api::{ErrorCode, RawRecord};
use crate::snapshot::{Damage, Name, Read, Record, TimestampType, TopicPartition, WholeRecord};

unsafe extern "C" {
    // Declared again to return the code as an integer.
    fn rd_kafka_last_error() -> c_int;
}

pub struct Fetched {
    pub topic: Name,
    pub partition: i32,
    pub outcome: Result<Read, ErrorCode>,
}

/// The partitions that a client is reading. To drop it stops them all.
pub struct Fetcher<'a> {
    client: &'a Client,
    topics: BTreeMap<Name, Owned<rd::rd_kafka_topic_t>>,
    /// Each with the offset from which it is read.
    started: BTreeMap<TopicPartition, i64>,
}

impl Drop for Fetcher<'_> {
    fn drop(&mut self) {
        while let Some(partition) = self.started.keys().next().cloned() {
            self.stop(&partition);
        }
        // What was fetched ahead holds its buffers until the queue is read.
        while self.next_raw(Duration::ZERO, |_, _, _| {}).is_some() {}
    }
}

impl<'a> Fetcher<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self { client, topics: BTreeMap::new(), started: BTreeMap::new() }
    }

    /// The partition must not be started already.
    pub fn start(&mut self, place @ (topic, partition): &TopicPartition, offset: i64) -> Result<(), ErrorCode> {
        let Client { handle, records, .. } = self.client;
        // SAFETY: the handle and the queue outlive `self`. The topic is a new reference, which is
        // dropped after its partitions have been stopped.
        unsafe {
            if !self.topics.contains_key(topic) {
                let made = rd::rd_kafka_topic_new(handle.get(), c_name(topic).as_ptr(), ptr::null_mut());
                let made = Owned::new(made, rd::rd_kafka_topic_destroy).ok_or(ErrorCode::INVALID_TOPIC)?;
                self.topics.insert(topic.clone(), made);
            }
            if rd::rd_kafka_consume_start_queue(self.topics[topic].get(), *partition, offset, records.get()) != 0 {
                return ErrorCode(rd_kafka_last_error()).check();
            }
        }
        self.started.insert(place.clone(), offset);
        Ok(())
    }

    /// Whatever has been fetched for the partition is dropped.
    pub fn stop(&mut self, place @ (topic, partition): &TopicPartition) {
        if self.started.remove(place).is_some() {
            // SAFETY: the topic is live. The call waits for librdkafka's own thread, and no broker.
            unsafe { rd::rd_kafka_consume_stop(self.topics[topic].get(), *partition) };
        }
    }

    pub fn is_started(&self, place: &TopicPartition) -> bool {
        self.started.contains_key(place)
    }

    /// How many partitions are started.
    pub fn count(&self) -> usize {
        self.started.len()
    }

    /// `None` when the time is up, or for news of no partition.
    pub fn next(&mut self, timeout: Duration) -> Option<Fetched> {
        let (fetched, offset) = self.receive(timeout)?;
        if !fetched.outcome.as_ref().is_err_and(|error| *error == ErrorCode::AUTO_OFFSET_RESET) {
            return Some(fetched);
        }
        // After a batch that fails its CRC check, librdkafka misreads the rest as an offset, and fetches
        // that. The error can outlive a stop, and then ends the partition's next fetch.
        let place = (fetched.topic.clone(), fetched.partition);
        let wanted = *self.started.get(&place)?;
        if offset == wanted {
            return Some(fetched);
        }
        self.stop(&place);
        self.start(&place, wanted).err().map(|error| Fetched { outcome: Err(error), ..fetched })
    }

    /// Like `next` for one topic, and copies nothing. `visit` gets the partition, the offset, and the record or error there.
    pub fn next_raw<T>(
        &self,
        timeout: Duration,
        visit: impl FnOnce(i32, i64, Result<RawRecord, ErrorCode>) -> T,
    ) -> Option<T> {
        let owner = self.message(timeout)?;
        let message = owner.get();
        // SAFETY: the message is live until after the visit, and its key and value have the stated sizes.
        let (partition, offset, record) = unsafe {
            let record = check_field(&raw const (*message).err).map(|()| {
                let (key, value) = key_and_value(message);
                RawRecord { offset: (*message).offset, timestamp: timestamp(message).map(|(time, _)| time), key, value }
            });
            ((*message).partition, (*message).offset, record)
        };
        Some(visit(partition, offset, record))
    }

    /// Like `next` for one partition, and copies everything.
    pub fn next_whole(&self, timeout: Duration) -> Option<Result<WholeRecord, ErrorCode>> {
        let owner = self.message(timeout)?;
        let message = owner.get();
        // SAFETY: the message is live until all is copied, and its key and value have the stated sizes.
        unsafe {
            check_field(&raw const (*message).err)
                .map(|()| {
                    let (key, value) = key_and_value(message);
                    WholeRecord {
                        offset: (*message).offset,
                        key: key.map(<[u8]>::to_vec),
                        value: value.map(<[u8]>::to_vec),
                        headers: headers(message)
                            .map(|(name, value)| (name.to_vec(), value.map(<[u8]>::to_vec)))
                            .collect(),
                    }
                })
                .into()
        }
    }

    /// No reference to a message may be made, as its `err` may be no valid Rust enum.
    fn message(&self, timeout: Duration) -> Option<Owned<rd::rd_kafka_message_t>> {
        // SAFETY: the queue is live, and the message is ours to free.
        unsafe {
            let message = rd::rd_kafka_consume_queue(self.client.records.get(), millis(timeout));
            Owned::new(message, rd::rd_kafka_message_destroy).filter(|message| !(*message.get()).rkt.is_null())
        }
    }

    /// Also gives the offset that it is about.
    fn receive(&self, timeout: Duration) -> Option<(Fetched, i64)> {
        let owner = self.message(timeout)?;
        let message = owner.get();
        // SAFETY: the message is live, and its topic lives as long as it does.
        unsafe {
            let offset = (*message).offset;
            let outcome = match check_field(&raw const (*message).err) {
                Ok(()) => {
                    let (key, value) = key_and_value(message);
                    Ok(Read::Record(Record::new(offset, timestamp(message), key, value, headers(message))))
                }
                Err(error) if error == ErrorCode::PARTITION_EOF => Ok(Read::NothingBefore(offset)),
                Err(error) if error == ErrorCode::BAD_MESSAGE && offset >= 0 => {
                    Ok(Read::Damaged(Damage { first: offset, next: None }))
                }
                Err(error) => Err(error),
            };
            let topic = text(rd::rd_kafka_topic_name((*message).rkt))?.into();
            Some((Fetched { topic, partition: (*message).partition, outcome }, offset))
        }
    }
}

/// # Safety
/// `message` is a record that stays live for `'a`.
unsafe fn key_and_value<'a>(message: *const rd::rd_kafka_message_t) -> (Option<&'a [u8]>, Option<&'a [u8]>) {
    // SAFETY: the key and the value live as long as the message, and have the stated sizes.
    unsafe {
        let bytes = |start: *mut c_void, size| (!start.is_null()).then(|| slice(start.cast::<u8>(), size));
        (bytes((*message).key, (*message).key_len), bytes((*message).payload, (*message).len))
    }
}

/// Gives the name and the value of each header.
///
/// # Safety
/// `message` is a record that stays live for `'a`.
unsafe fn headers<'a>(message: *const rd::rd_kafka_message_t) -> impl Iterator<Item = (&'a [u8], Option<&'a [u8]>)> {
    let mut headers = ptr::null_mut();
    // SAFETY: the headers live as long as the message, and the pointer stays null if it has none.
    let count = unsafe {
        rd::rd_kafka_message_headers(message, &mut headers);
        if headers.is_null() { 0 } else { rd::rd_kafka_header_cnt(headers) }
    };
    (0..count).map(move |index| {
        let (mut name, mut value, mut size) = (c"".as_ptr(), ptr::null(), 0);
        // SAFETY: the index is below the count. The name ends with a NUL, and the value has the stated size.
        unsafe {
            rd::rd_kafka_header_get_all(headers, index, &mut name, &mut value, &mut size);
            (CStr::from_ptr(name).to_bytes(), (!value.is_null()).then(|| slice(value.cast::<u8>(), size)))
        }
    })
}

/// # Safety
/// `message` is a live record.
unsafe fn timestamp(message: *const rd::rd_kafka_message_t) -> Option<(Timestamp, TimestampType)> {
    let mut kind = Kind::RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
    // SAFETY: live by the contract.
    let millis = unsafe { rd::rd_kafka_message_timestamp(message, &mut kind) };
    match kind {
        Kind::RD_KAFKA_TIMESTAMP_CREATE_TIME => TimestampType::CreateTime.at(millis),
        Kind::RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME => TimestampType::LogAppendTime.at(millis),
        Kind::RD_KAFKA_TIMESTAMP_NOT_AVAILABLE => None,
    }
}
