//! ListConsumerGroupOffsets, for one group.
//!
//! Stable offsets are not asked for, so an open transaction gives the last completed commit
//! instead of holding the answer back.

use std::ptr;

use rdkafka::bindings as rd;

use super::error::{Code, Error, check_borrowed, check_field};
use super::owned::{Names, Owned, c_name, items};
use super::partition_list::{build, entries};
use super::request::{Call, Reply};
use crate::snapshot::Name;

/// Partitions without a commit are left out.
pub type CommitReply = (Name, i32, Result<i64, Error>);

pub(super) fn send(call: &Call, group: &str, partitions: Option<&[(Name, i32)]>) -> Result<(), Error> {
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
    let mut names = Names::default();
    let mut commits = Vec::new();
    // SAFETY: the group and its entries live as long as the result.
    unsafe {
        let group = *items(result, rd::rd_kafka_ListConsumerGroupOffsets_result_groups).first().ok_or(Code::PARTIAL)?;
        check_borrowed(rd::rd_kafka_group_result_error(group))?;
        for entry in entries(rd::rd_kafka_group_result_partitions(group)) {
            let commit = check_field(&raw const (*entry).err).map(|()| (*entry).offset);
            if !matches!(commit, Ok(..0)) {
                commits.push((names.copy((*entry).topic), (*entry).partition, commit));
            }
        }
    }
    Ok(Reply::Commits(commits))
}
