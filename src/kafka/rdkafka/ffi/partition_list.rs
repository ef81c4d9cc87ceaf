//! librdkafka's list of topic, partition and offset.

use rdkafka::bindings as rd;

use super::owned::{Owned, c_name};
use crate::kafka::api::ErrorCode;

pub(super) type PartitionList = Owned<rd::rd_kafka_topic_partition_list_t>;

pub(super) fn build<'a>(
    entries: impl ExactSizeIterator<Item = (&'a str, i32, i64)>,
) -> Result<PartitionList, ErrorCode> {
    let capacity = entries.len().try_into().map_err(|_| ErrorCode::INVALID_ARG)?;
    // SAFETY: the list is new and ours. `add` copies the name and returns the new entry.
    unsafe {
        let list = rd::rd_kafka_topic_partition_list_new(capacity);
        let list = Owned::new(list, rd::rd_kafka_topic_partition_list_destroy).ok_or(ErrorCode::INVALID_ARG)?;
        for (topic, partition, offset) in entries {
            (*rd::rd_kafka_topic_partition_list_add(list.get(), c_name(topic).as_ptr(), partition)).offset = offset;
        }
        Ok(list)
    }
}

/// Pointers rather than references, since an entry's `err` may be no valid Rust enum.
///
/// # Safety
/// `list` is null, or live for as long as the entries are used.
pub(super) unsafe fn entries(
    list: *const rd::rd_kafka_topic_partition_list_t,
) -> impl Iterator<Item = *const rd::rd_kafka_topic_partition_t> {
    // SAFETY: null or live by the contract.
    let list = unsafe { list.as_ref() };
    list.into_iter().flat_map(|list| {
        let count = usize::try_from(list.cnt).unwrap_or(0);
        (0..count).map(|index| list.elems.cast_const().wrapping_add(index))
    })
}
