//! AlterConsumerGroupOffsets, DeleteConsumerGroupOffsets and DeleteGroups: the only calls that write.

use rdkafka::bindings as rd;

use super::commits;

use super::error::{check_borrowed, check_field};
use super::owned::{Names, Owned, c_name, items};
use super::partition_list::build;
use super::request::Call;
use crate::kafka::api::{AnyResponse, ErrorCode};
use crate::snapshot::{Name, StoredCommit, TopicPartition};

pub(super) fn set(call: &Call, group: &str, commits: &[(Name, i32, StoredCommit)]) -> Result<(), ErrorCode> {
    let list = build(commits.iter().map(|(topic, partition, commit)| (&**topic, *partition, commit.offset)))?;
    let Call { client, options } = call;
    // SAFETY: the list has an entry for each commit. It frees an entry's metadata, which is
    // therefore a copy from librdkafka's allocator. The request and the call copy what they take.
    unsafe {
        for (index, (.., StoredCommit { metadata, leader_epoch, .. })) in commits.iter().enumerate() {
            let entry = (*list.get()).elems.add(index);
            rd::rd_kafka_topic_partition_set_leader_epoch(entry, leader_epoch.unwrap_or(-1));
            if metadata.is_empty() {
                continue;
            }
            let copy = rd::rd_kafka_mem_malloc(client.handle.get(), metadata.len());
            copy.cast::<u8>().copy_from_nonoverlapping(metadata.as_ptr(), metadata.len());
            ((*entry).metadata, (*entry).metadata_size) = (copy, metadata.len());
        }
        let request = rd::rd_kafka_AlterConsumerGroupOffsets_new(c_name(group).as_ptr(), list.get());
        let request =
            Owned::new(request, rd::rd_kafka_AlterConsumerGroupOffsets_destroy).ok_or(ErrorCode::INVALID_ARG)?;
        rd::rd_kafka_AlterConsumerGroupOffsets(
            client.handle.get(),
            &mut request.get(),
            1,
            options.get(),
            client.events.get(),
        );
    }
    Ok(())
}

pub(super) fn delete(call: &Call, group: &str, partitions: &[TopicPartition]) -> Result<(), ErrorCode> {
    let list = build(partitions.iter().map(|(topic, partition)| (&**topic, *partition, 0)))?;
    let Call { client, options } = call;
    // SAFETY: the request copies the name and the list, and the call copies the request.
    unsafe {
        let request = rd::rd_kafka_DeleteConsumerGroupOffsets_new(c_name(group).as_ptr(), list.get());
        let request =
            Owned::new(request, rd::rd_kafka_DeleteConsumerGroupOffsets_destroy).ok_or(ErrorCode::INVALID_ARG)?;
        rd::rd_kafka_DeleteConsumerGroupOffsets(
            client.handle.get(),
            &mut request.get(),
            1,
            options.get(),
            client.events.get(),
        );
    }
    Ok(())
}

pub(super) fn delete_group(Call { client, options }: &Call, group: &str) -> Result<(), ErrorCode> {
    // SAFETY: the request copies the name, and the call copies the request.
    unsafe {
        let request = rd::rd_kafka_DeleteGroup_new(c_name(group).as_ptr());
        let request = Owned::new(request, rd::rd_kafka_DeleteGroup_destroy).ok_or(ErrorCode::INVALID_ARG)?;
        rd::rd_kafka_DeleteGroups(client.handle.get(), &mut request.get(), 1, options.get(), client.events.get());
    }
    Ok(())
}

/// # Safety
/// `result` is a live DeleteGroups result without an error.
pub(super) unsafe fn parse_delete_group(result: *const rd::rd_kafka_event_t) -> Result<AnyResponse, ErrorCode> {
    // SAFETY: the groups and their errors live as long as the result.
    unsafe {
        let group = *items(result, rd::rd_kafka_DeleteGroups_result_groups).first().ok_or(ErrorCode::PARTIAL)?;
        check_borrowed(rd::rd_kafka_group_result_error(group)).map(AnyResponse::DeleteGroup)
    }
}

/// # Safety
/// `result` is a live AlterConsumerGroupOffsets result without an error.
pub(super) unsafe fn parse_set(result: *const rd::rd_kafka_event_t) -> Result<AnyResponse, ErrorCode> {
    // SAFETY: the groups live as long as the result.
    unsafe { failed(items(result, rd::rd_kafka_AlterConsumerGroupOffsets_result_groups)) }
        .map(AnyResponse::OffsetCommit)
}

/// # Safety
/// `result` is a live DeleteConsumerGroupOffsets result without an error.
pub(super) unsafe fn parse_delete(result: *const rd::rd_kafka_event_t) -> Result<AnyResponse, ErrorCode> {
    // SAFETY: the groups live as long as the result.
    unsafe { failed(items(result, rd::rd_kafka_DeleteConsumerGroupOffsets_result_groups)) }
        .map(AnyResponse::OffsetDelete)
}

/// # Safety
/// Each of `groups` is live.
unsafe fn failed(
    groups: Vec<*const rd::rd_kafka_group_result_t>,
) -> Result<Vec<(TopicPartition, ErrorCode)>, ErrorCode> {
    let mut names = Names::default();
    // SAFETY: the entries live as long as the groups.
    unsafe {
        let failure = |entry: *const rd::rd_kafka_topic_partition_t| {
            Some(((names.copy((*entry).topic), (*entry).partition), check_field(&raw const (*entry).err).err()?))
        };
        Ok(commits::of_first(groups)?.filter_map(failure).collect())
    }
}
