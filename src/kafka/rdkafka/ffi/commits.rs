//! ListConsumerGroupOffsets, for one group.

use std::ptr;

use rdkafka::bindings as rd;

use super::error::{check_borrowed, check_field};
use super::owned::{Names, Owned, c_name, items, slice};
use super::partition_list::{build, entries};
use super::request::Call;
use crate::kafka::api::{AnyResponse, ErrorCode, GroupOffsets};
use crate::snapshot::TopicPartition;

pub(super) fn send(call: &Call, group: &str, partitions: Option<&[TopicPartition]>) -> Result<(), ErrorCode> {
    let list =
        partitions.map(|all| build(all.iter().map(|(topic, partition)| (&**topic, *partition, 0)))).transpose()?;
    let list = list.as_ref().map_or(ptr::null_mut(), Owned::get);
    let Call { client, options } = call;
    // SAFETY: the request copies the name and the list, and the call copies the request.
    unsafe {
        let request = rd::rd_kafka_ListConsumerGroupOffsets_new(c_name(group).as_ptr(), list);
        let request =
            Owned::new(request, rd::rd_kafka_ListConsumerGroupOffsets_destroy).ok_or(ErrorCode::INVALID_ARG)?;
        rd::rd_kafka_ListConsumerGroupOffsets(
            client.handle.get(),
            &mut request.get(),
            1,
            options.get(),
            client.events.get(),
        );
    }
    Ok(())
}

/// # Safety
/// `result` is a live ListConsumerGroupOffsets result without an error.
pub(super) unsafe fn parse(result: *const rd::rd_kafka_event_t) -> Result<AnyResponse, ErrorCode> {
    let (mut names, mut commits) = (Names::default(), GroupOffsets::default());
    // SAFETY: the groups, their entries and the entries' metadata live as long as the result.
    unsafe {
        for entry in of_first(items(result, rd::rd_kafka_ListConsumerGroupOffsets_result_groups))? {
            let (topic, partition) = (names.copy((*entry).topic), (*entry).partition);
            commits.push(&topic, partition, check_field(&raw const (*entry).err).map(|()| (*entry).offset))?;
            if let epoch @ 0.. = rd::rd_kafka_topic_partition_get_leader_epoch(entry) {
                commits.leader_epochs.insert((topic.clone(), partition), epoch);
            }
            if let metadata @ [_, ..] = slice((*entry).metadata.cast::<u8>(), (*entry).metadata_size) {
                commits.metadata.insert((topic, partition), metadata.to_vec());
            }
        }
    }
    Ok(AnyResponse::OffsetFetch(vec![Ok(commits)]))
}

/// Some services say that a group is not found where Kafka gives no commits.
pub(super) fn interpret(error: ErrorCode) -> Result<AnyResponse, ErrorCode> {
    let empty = || AnyResponse::OffsetFetch(vec![Ok(GroupOffsets::default())]);
    (error == ErrorCode::GROUP_ID_NOT_FOUND).then(empty).ok_or(error)
}

/// Gives the partitions of the first group.
///
/// # Safety
/// Each of `groups` is live for as long as the entries are used.
pub(super) unsafe fn of_first(
    groups: Vec<*const rd::rd_kafka_group_result_t>,
) -> Result<impl Iterator<Item = *const rd::rd_kafka_topic_partition_t>, ErrorCode> {
    let group = *groups.first().ok_or(ErrorCode::PARTIAL)?;
    // SAFETY: the error and the entries live as long as the group.
    unsafe {
        check_borrowed(rd::rd_kafka_group_result_error(group))
            .map(|()| entries(rd::rd_kafka_group_result_partitions(group)))
    }
}
