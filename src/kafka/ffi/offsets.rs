//! ListOffsets.

use jiff::Timestamp;
use rdkafka::bindings::{self as rd, rd_kafka_IsolationLevel_t as Level};

use super::error::{Code, Error, check_field, check_owned};
use super::owned::{Names, items};
use super::partition_list::build;
use super::request::{Call, Reply};
use crate::snapshot::{Name, TopicPartition};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OffsetQuery {
    Start,
    /// The high watermark.
    End,
    /// The last stable offset.
    Stable,
}

/// An offset and its record's timestamp, or `None` if no record is that late.
pub type OffsetReply = (Name, i32, Result<Option<(i64, Timestamp)>, Error>);

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const NOT_FOUND: i64 = -1;

pub(super) fn send(call: &Call, query: OffsetQuery, partitions: &[TopicPartition]) -> Result<(), Error> {
    match query {
        OffsetQuery::Start => list(call, EARLIEST, Level::RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED, partitions),
        OffsetQuery::End => list(call, LATEST, Level::RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED, partitions),
        OffsetQuery::Stable => list(call, LATEST, Level::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED, partitions),
    }
}

pub(super) fn search(call: &Call, time: Timestamp, partitions: &[TopicPartition]) -> Result<(), Error> {
    // Negative times have meanings of their own.
    list(call, time.as_millisecond().max(0), Level::RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED, partitions)
}

fn list(call: &Call, wanted: i64, level: Level, partitions: &[TopicPartition]) -> Result<(), Error> {
    let list = build(partitions.iter().map(|(topic, partition)| (&**topic, *partition, wanted)))?;
    let Call { client, options } = call;
    // SAFETY: everything is live for the calls, which copy the list and the options.
    unsafe {
        check_owned(rd::rd_kafka_AdminOptions_set_isolation_level(options.get(), level))?;
        rd::rd_kafka_ListOffsets(client.handle.get(), list.get(), options.get(), client.events.get());
    }
    Ok(())
}

/// # Safety
/// `result` is a live ListOffsets result without an error.
pub(super) unsafe fn parse(result: *const rd::rd_kafka_event_t) -> Result<Reply, Error> {
    let mut names = Names::default();
    // SAFETY: each info, and the entry in it, lives as long as the result.
    let offsets = unsafe {
        let offset = |info| {
            let entry = rd::rd_kafka_ListOffsetsResultInfo_topic_partition(info);
            let time = Timestamp::from_millisecond(rd::rd_kafka_ListOffsetsResultInfo_timestamp(info));
            let found = check_field(&raw const (*entry).err).and_then(|()| match (*entry).offset {
                offset @ 0.. => Ok(Some((offset, time.unwrap_or(Timestamp::MAX)))),
                NOT_FOUND => Ok(None),
                // When the leader could not be asked, there is a sentinel and no error.
                _ => Err(Code::TRANSPORT.into()),
            });
            (names.copy((*entry).topic), (*entry).partition, found)
        };
        items(result, rd::rd_kafka_ListOffsets_result_infos).into_iter().map(offset).collect()
    };
    Ok(Reply::Offsets(offsets))
}
