//! ListConsumerGroupOffsets, for one group.
//!
//! Stable offsets are not asked for, so an open transaction gives the last completed commit
//! instead of holding the answer back.

use std::collections::HashMap;
use std::ptr;

use rdkafka::bindings as rd;

use super::error::{Code, Error, check_borrowed, check_field};
use super::owned::{Names, Owned, c_name, items, slice};
use super::partition_list::{build, entries};
use super::request::{Call, Reply};
use crate::snapshot::{Name, TopicPartition};

/// Partitions without a commit are left out.
pub type CommitReply = (Name, i32, Result<i64, Error>);

#[derive(Debug, Default)]
pub struct Commits {
    pub offsets: Vec<CommitReply>,
    /// By topic and partition. Few commits have any.
    pub metadata: HashMap<TopicPartition, Vec<u8>>,
}

pub(super) fn send(call: &Call, group: &str, partitions: Option<&[TopicPartition]>) -> Result<(), Error> {
    let list =
        partitions.map(|all| build(all.iter().map(|(topic, partition)| (&**topic, *partition, 0)))).transpose()?;
    let list = list.as_ref().map_or(ptr::null_mut(), Owned::get);
    let Call { client, options } = call;
    // SAFETY: the request copies the name and the list, and the call copies the request.
    unsafe {
        let request = rd::rd_kafka_ListConsumerGroupOffsets_new(c_name(group).as_ptr(), list);
        let request = Owned::new(request, rd::rd_kafka_ListConsumerGroupOffsets_destroy).ok_or(Code::INVALID_ARG)?;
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
pub(super) unsafe fn parse(result: *const rd::rd_kafka_event_t) -> Result<Reply, Error> {
    // SAFETY: the groups live as long as the result.
    unsafe { of_first(items(result, rd::rd_kafka_ListConsumerGroupOffsets_result_groups)) }
}

/// # Safety
/// Each of `groups` is live.
pub(super) unsafe fn of_first(groups: Vec<*const rd::rd_kafka_group_result_t>) -> Result<Reply, Error> {
    let (mut names, mut commits) = (Names::default(), Commits::default());
    let group = *groups.first().ok_or(Code::PARTIAL)?;
    // SAFETY: the entries and their metadata live as long as the group.
    unsafe {
        check_borrowed(rd::rd_kafka_group_result_error(group))?;
        for entry in entries(rd::rd_kafka_group_result_partitions(group)) {
            let commit = check_field(&raw const (*entry).err).map(|()| (*entry).offset);
            if !matches!(commit, Ok(..0)) {
                commits.offsets.push((names.copy((*entry).topic), (*entry).partition, commit));
            }
            if let metadata @ [_, ..] = slice((*entry).metadata.cast::<u8>(), (*entry).metadata_size) {
                commits.metadata.insert((names.copy((*entry).topic), (*entry).partition), metadata.to_vec());
            }
        }
    }
    Ok(Reply::Commits(commits))
}
