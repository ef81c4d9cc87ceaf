//! DescribeTopics. It never creates a topic, and it fills librdkafka's cache of leaders.

use std::collections::HashMap;
use std::sync::Arc;

use rdkafka::bindings as rd;

use super::error::check_borrowed;
use super::owned::{Owned, c_name, items, text};
use super::request::Call;
use crate::kafka::api::{AnyResponse, ErrorCode, TopicMetadata};
use crate::snapshot::{Name, Placement};

pub(super) fn send(call: &Call, names: &[Name]) -> Result<(), ErrorCode> {
    let names: Vec<_> = names.iter().map(|name| c_name(name)).collect();
    let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let Call { client, options } = call;
    // SAFETY: the collection copies the names, and the call copies the collection.
    unsafe {
        let topics = rd::rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
        let topics = Owned::new(topics, rd::rd_kafka_TopicCollection_destroy).ok_or(ErrorCode::INVALID_ARG)?;
        rd::rd_kafka_DescribeTopics(client.handle.get(), topics.get(), options.get(), client.events.get());
    }
    Ok(())
}

/// # Safety
/// `result` is a live DescribeTopics result without an error.
pub(super) unsafe fn parse(result: *const rd::rd_kafka_event_t) -> Result<AnyResponse, ErrorCode> {
    // SAFETY: the descriptions live as long as the result.
    let topics = unsafe {
        let topic = |topic| (text(rd::rd_kafka_TopicDescription_name(topic)).unwrap_or_default().into(), layout(topic));
        items(result, rd::rd_kafka_DescribeTopics_result_topics).into_iter().map(topic).collect()
    };
    Ok(AnyResponse::Metadata(topics))
}

/// # Safety
/// `topic` is a live description.
unsafe fn layout(topic: *const rd::rd_kafka_TopicDescription_t) -> Result<TopicMetadata, ErrorCode> {
    // SAFETY: the error, id, partitions and nodes live as long as the description.
    unsafe {
        check_borrowed(rd::rd_kafka_TopicDescription_error(topic))?;
        let found = items(topic, rd::rd_kafka_TopicDescription_partitions);
        let mut partitions = vec![Arc::default(); found.len()];
        let mut distinct = HashMap::new();
        for partition in found {
            let index = usize::try_from(rd::rd_kafka_TopicPartitionInfo_partition(partition)).ok();
            if let Some(slot) = index.and_then(|index| partitions.get_mut(index)) {
                *slot = Arc::clone(distinct.entry(placement(partition)).or_insert_with_key(|it| Arc::new(it.clone())));
            }
        }
        let uuid = rd::rd_kafka_TopicDescription_topic_id(topic);
        let high = rd::rd_kafka_Uuid_most_significant_bits(uuid).cast_unsigned();
        let low = rd::rd_kafka_Uuid_least_significant_bits(uuid).cast_unsigned();
        let id = u128::from(high) << 64 | u128::from(low);
        Ok(TopicMetadata { id: (id != 0).then_some(id), partitions })
    }
}

/// # Safety
/// `partition` is live.
unsafe fn placement(partition: *const rd::rd_kafka_TopicPartitionInfo_t) -> Placement {
    // SAFETY: the nodes live as long as the partition.
    unsafe {
        let ids = |accessor| items(partition, accessor).into_iter().map(|node| rd::rd_kafka_Node_id(node));
        let replicas: Vec<_> = ids(rd::rd_kafka_TopicPartitionInfo_replicas).collect();
        let in_sync: Vec<_> = ids(rd::rd_kafka_TopicPartitionInfo_isr).collect();
        let leader = rd::rd_kafka_TopicPartitionInfo_leader(partition);
        let is_live = !leader.is_null() && !rd::rd_kafka_Node_host(leader).is_null();
        Placement {
            leader: is_live.then(|| rd::rd_kafka_Node_id(leader)),
            out_of_sync: replicas.iter().copied().filter(|id| !in_sync.contains(id)).collect(),
            replicas,
        }
    }
}
