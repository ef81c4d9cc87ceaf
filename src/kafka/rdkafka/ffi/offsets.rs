//! ListOffsets.

use jiff::Timestamp;
use rdkafka::bindings::{self as rd, rd_kafka_IsolationLevel_t as Level};

use super::error::{check_field, check_owned};
use super::owned::{Names, items};
use super::partition_list::build;
use super::request::Call;
use crate::kafka::api::{AnyResponse, ErrorCode, ListOffsets, OffsetSpec};

const NOT_FOUND: i64 = -1;

pub(super) fn send(Call { client, options }: Call, request: &ListOffsets) -> Result<(), ErrorCode> {
    let level = match request.spec {
        OffsetSpec::LastStable => Level::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED,
        _ => Level::RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED,
    };
    let wanted = request.spec.timestamp();
    let list = build(request.partitions.iter().map(|(topic, partition)| (&**topic, *partition, wanted)))?;
    let events = client.events.get();
    // SAFETY: the job owns the list and the options, which belong to no thread. The queue outlives the jobs.
    unsafe {
        check_owned(rd::rd_kafka_AdminOptions_set_isolation_level(options.get(), level))?;
        let job = move |handle| rd::rd_kafka_ListOffsets(handle, list.get(), options.get(), events);
        client.main_thread.run(client.handle.get(), job);
    }
    Ok(())
}

/// # Safety
/// `result` is a live ListOffsets result without an error.
pub(super) unsafe fn parse(result: *const rd::rd_kafka_event_t) -> Result<AnyResponse, ErrorCode> {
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
                _ => Err(ErrorCode::TRANSPORT),
            });
            ((names.copy((*entry).topic), (*entry).partition), found)
        };
        items(result, rd::rd_kafka_ListOffsets_result_infos).into_iter().map(offset).collect()
    };
    Ok(AnyResponse::ListOffsets(offsets))
}
