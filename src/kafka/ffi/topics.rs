//! DescribeTopics. It never creates a topic, and it fills librdkafka's cache of leaders.

use rdkafka::bindings as rd;

use super::error::{Code, Error, check_borrowed};
use super::owned::{Owned, c_name, items, text};
use super::request::{Call, Reply};
use crate::snapshot::Name;

pub type TopicReply = (Name, Result<TopicLayout, Error>);

#[derive(Debug, Clone)]
pub struct TopicLayout {
    pub id: Option<u128>,
    /// Indexed by partition number. A leader that is not among the live brokers is `None`.
    pub leaders: Vec<Option<i32>>,
}

pub(super) fn send(call: &Call, names: &[Name]) -> Result<(), Error> {
    let names: Vec<_> = names.iter().map(|name| c_name(name)).collect();
    let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let Call { client, options } = call;
    // SAFETY: the collection copies the names, and the call copies the collection.
    unsafe {
        let topics = rd::rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
        let topics = Owned::new(topics, rd::rd_kafka_TopicCollection_destroy).ok_or(Code::INVALID_ARG)?;
        rd::rd_kafka_DescribeTopics(client.handle.get(), topics.get(), options.get(), client.events.get());
    }
    Ok(())
}

/// # Safety
/// `result` is a live DescribeTopics result without an error.
pub(super) unsafe fn parse(result: *const rd::rd_kafka_event_t) -> Result<Reply, Error> {
    // SAFETY: the descriptions live as long as the result.
    let topics = unsafe {
        let topic = |topic| (text(rd::rd_kafka_TopicDescription_name(topic)).unwrap_or_default().into(), layout(topic));
        items(result, rd::rd_kafka_DescribeTopics_result_topics).into_iter().map(topic).collect()
    };
    Ok(Reply::Topics(topics))
}

/// # Safety
/// `topic` is a live description.
unsafe fn layout(topic: *const rd::rd_kafka_TopicDescription_t) -> Result<TopicLayout, Error> {
    // SAFETY: the error, id, partitions and nodes live as long as the description.
    unsafe {
        check_borrowed(rd::rd_kafka_TopicDescription_error(topic))?;
        let partitions = items(topic, rd::rd_kafka_TopicDescription_partitions);
        let mut leaders = vec![None; partitions.len()];
        for partition in partitions {
            let leader = rd::rd_kafka_TopicPartitionInfo_leader(partition);
            let index = usize::try_from(rd::rd_kafka_TopicPartitionInfo_partition(partition)).ok();
            if let Some(slot) = index.and_then(|index| leaders.get_mut(index))
                && !leader.is_null()
                && !rd::rd_kafka_Node_host(leader).is_null()
            {
                *slot = Some(rd::rd_kafka_Node_id(leader));
            }
        }
        let uuid = rd::rd_kafka_TopicDescription_topic_id(topic);
        let high = rd::rd_kafka_Uuid_most_significant_bits(uuid).cast_unsigned();
        let low = rd::rd_kafka_Uuid_least_significant_bits(uuid).cast_unsigned();
        let id = u128::from(high) << 64 | u128::from(low);
        Ok(TopicLayout { id: (id != 0).then_some(id), leaders })
    }
}
